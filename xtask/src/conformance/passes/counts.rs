//! What one list of passes leaves in the programs, beside what the same list of Swift's leaves.

use std::ops::Add;

use anyhow::Result;
use rayon::prelude::*;

use crate::conformance::sil_text::{function_bodies, is_label, opcode, split_results};
use crate::rig::Rig;
use crate::rig::corpus::Input;
use crate::rig::oracle::Source;
use crate::rig::report::Report;

const PASSES: [&str; 10] = [
    "allocbox-to-stack",
    "sroa",
    "mem2reg",
    "sil-combine",
    "simplify-cfg",
    "cse",
    "redundant-load-elimination",
    "semantic-arc-opts",
    "copy-propagation",
    "dce",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    copies: usize,
    slots: usize,
    instructions: usize,
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            copies: self.copies + other.copies,
            slots: self.slots + other.slots,
            instructions: self.instructions + other.instructions,
        }
    }
}

impl Counts {
    fn of(text: &str) -> Self {
        let bodies = function_bodies(text);
        let lines = bodies.values().flatten().filter(|line| !is_label(line));
        lines.map(|line| Self::of_instruction(line)).fold(Self::default(), Add::add)
    }

    fn of_instruction(line: &str) -> Self {
        let text = split_results(line).1;
        let copies = opcode(line) == "copy_value"
            || text.starts_with("load [copy]")
            || (opcode(line) == "copy_addr" && !text.starts_with("copy_addr [take]"));
        let slots = opcode(line) == "alloc_stack";
        Self { copies: copies.into(), slots: slots.into(), instructions: 1 }
    }
}

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let ours = PASSES.repeat(2).join(",");
    let theirs: Vec<String> = PASSES.repeat(2).iter().map(|pass| format!("-{pass}")).collect();
    let arguments: Vec<&str> =
        theirs.iter().map(String::as_str).chain(["-module-name", "main"]).collect();
    let count = |input: &Input| -> Result<[Counts; 3]> {
        let text = input.text()?;
        let ours = rig.ossa.run(&["opt", "--passes", &ours], &input.path)?.stdout()?;
        let theirs = rig.swift.sil_opt(Source::main(&text), &arguments)?;
        let theirs = theirs.require_success("sil-opt")?.stdout()?;
        report.save(&format!("{}.ours.sil", input.name), &ours)?;
        report.save(&format!("{}.swift.sil", input.name), &theirs)?;
        Ok([&text, &ours, &theirs].map(|text| Counts::of(text)))
    };
    let programs = rig.corpus.programs_of_first_folder()?;
    let counted: Vec<_> = programs.par_iter().map(count).collect::<Result<_>>()?;
    if counted.is_empty() {
        report.note("copies, slots and instructions", "no input".into());
        return Ok(());
    }
    let totals =
        [0, 1, 2].map(|at| counted.iter().fold(Counts::default(), |sum, row| sum + row[at]));
    for (figure, percent, [before, ours, theirs]) in [
        ("copies", 90, totals.map(|counts| counts.copies)),
        ("slots", 100, totals.map(|counts| counts.slots)),
        ("instructions", 100, totals.map(|counts| counts.instructions)),
    ] {
        let target = format!("≤ {percent}% of sil-opt's {theirs}");
        let is_met = 100 * ours <= percent * theirs;
        report.bound(&format!("{figure} left"), format!("{ours} of {before}"), &target, is_met);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_are_not_copies() {
        let text = "sil @f : $() -> () {\n[global: read]\nbb0:\n  %0 = alloc_stack $T\n  // note\n  \
                    copy_addr [take] %1 to %0\n  copy_addr %1 to %0\n  %2 = load [take] %0\n  \
                    %3 = load [copy] %0\n  %4 = copy_value %3\n}\n";
        assert_eq!(Counts::of(text), Counts { copies: 3, slots: 1, instructions: 6 });
    }
}
