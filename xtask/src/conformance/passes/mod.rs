//! The passes, one by one: that they keep programs right, and how much they achieve.

pub mod catalogue;
pub mod counts;

use anyhow::Result;
use rayon::prelude::*;

use super::optimizer::require_behaves;
use super::sil_text::require_same_code;
use crate::rig::Rig;
use crate::rig::corpus::{Class, Input, Program, Stage};
use crate::rig::process::read_text;
use crate::rig::report::{Report, Tally};

/// What these write is not meant for Swift.
const LOWERINGS: [&str; 4] = [
    "contract-strong-stores",
    "lower-aggregate-copies",
    "lower-error-slots",
    "promote-error-slots",
];

/// These also work on the instructions that only raw SIL has.
const FOR_RAW_SIL: [&str; 1] = ["allocbox-to-stack"];

/// Each pass alone on each program, and the passes under `--verify-each` on all valid SIL.
pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let (passes, valid) = (rig.chosen_passes()?, valid_inputs(rig)?);
    let mut programs = rig.corpus.programs()?;
    programs.retain(|program| program.expected_output.is_some());
    for pass in passes.iter().filter(|pass| !LOWERINGS.contains(&pass.as_str())) {
        let tally = still_right(rig, report, pass, &programs);
        report.share(&format!("programs that print the same after {pass}"), &tally, 100.0)?;
    }
    for pass in passes.iter().filter(|pass| FOR_RAW_SIL.contains(&pass.as_str())) {
        let raw = raw_programs(rig, report)?;
        let tally = still_right(rig, report, pass, &raw);
        report.share(&format!("raw programs that print the same after {pass}"), &tally, 100.0)?;
    }
    let list = rig.passes.join(",");
    let choices: &[&[&str]] =
        if list.is_empty() { &[&["-O"], &["--passes", "lower"]] } else { &[&["--passes", &list]] };
    for which in choices {
        let arguments = [&["opt", "--verify-each"], *which].concat();
        let tally = Tally::of(&valid, Input::to_string, |input| {
            rig.ossa.run(&arguments, &input.path).map(drop)
        });
        let figure = format!("canonical files on which `{}` is clean", arguments.join(" "));
        report.share(&figure, &tally, 100.0)?;
    }
    Ok(())
}

fn still_right(rig: &Rig, report: &Report, pass: &str, programs: &[Program]) -> Tally {
    let check = |program: &Program| {
        let optimized = rig.ossa.run(&["opt", "--passes", pass], &program.sil.path)?;
        let (original, optimized) = (program.sil.text()?, optimized.stdout()?);
        // The original is judged in its place, so that Swift's answer is found in the cache.
        let is_same = require_same_code(&original, &optimized).is_ok();
        let text = if is_same { &original } else { &optimized };
        require_behaves_as(rig, text, program).or_else(|error| {
            let saved = report.save(&format!("{pass}.{}.sil", program.sil.name), text)?;
            Err(error.context(saved.display().to_string()))
        })
    };
    Tally::of(programs, |program| program.sil.to_string(), check)
}

fn require_behaves_as(rig: &Rig, text: &str, program: &Program) -> Result<()> {
    let expected = program.expected_output.as_deref().map(read_text).transpose()?;
    require_behaves(rig, text, &expected.unwrap_or_default())
}

/// The programs that Swift can compile from their raw SIL. It lists the others.
fn raw_programs(rig: &Rig, report: &mut Report) -> Result<Vec<Program>> {
    let mut programs = rig.corpus.programs_at(Stage::Raw)?;
    programs.retain(|program| program.expected_output.is_some());
    let (usable, others): (Vec<_>, Vec<_>) = programs.into_par_iter().partition(|program| {
        program.sil.text().and_then(|text| require_behaves_as(rig, &text, program)).is_ok()
    });
    let names: Vec<_> = others.iter().map(|program| program.sil.to_string()).collect();
    report.list("programs that Swift does not compile from its own raw SIL", &names)?;
    Ok(usable)
}

/// The library dumps, and the valid files of the suite and the cases that say they are canonical.
fn valid_inputs(rig: &Rig) -> Result<Vec<Input>> {
    let suite = rig.corpus.suite()?.into_iter();
    let valid = suite.filter(|(_, class)| matches!(class, Class::Valid { .. }));
    let cases = rig.corpus.cases()?.into_iter().filter(|case| case.name.starts_with("valid_"));
    let mut inputs = rig.corpus.libraries()?;
    for input in valid.map(|(input, _)| input).chain(cases) {
        if input.text()?.lines().any(|line| line.starts_with("sil_stage canonical")) {
            inputs.push(input);
        }
    }
    Ok(inputs)
}
