//! Swift accepts generated programs, and compiles them to what the interpreter says they do.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::rig::Rig;
use crate::rig::oracle::Source;
use crate::rig::process::{require_same_output, temporary_sil};
use crate::rig::report::{Report, Tally};

const VERIFIED: u64 = 1000;
const COMPILED: u64 = 100;
/// Many programs share a file, since Swift spends most of a small run starting up.
const PROGRAMS_PER_FILE: u64 = 20;
/// This pass of Swift 6.0 overlooks reborrows, and leaves about one program in a hundred invalid.
const COMPILER_OPTIONS: [&str; 2] = ["-Xllvm", "-sil-disable-pass=mandatory-arc-opts"];

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let accepted =
        tally(report, VERIFIED, Default::default(), |text, _| rig.swift.require_valid(text));
    report.share("generated programs that sil-opt accepts", &accepted, 100.0)?;

    let same = tally(report, COMPILED, Default::default(), |text, count| {
        let interpreted = rig.ossa.run(&["run"], temporary_sil(text)?.path())?.stdout()?;
        let printed = rig.swift.output_of(Source::main(text), &COMPILER_OPTIONS)?;
        ensure!(printed.lines().count() == count, "not every program has printed its line");
        require_same_output(&interpreted, &printed)
    });
    report.share("of these, compiled by Swift, that print what `ossa run` does", &same, 100.0)?;

    let module = generator::programs(0..COMPILED, Default::default());
    let covered: BTreeSet<_> = generator::coverage(&module).iter().map(|o| o.mnemonic()).collect();
    let covered: Vec<String> = covered.into_iter().map(String::from).collect();
    report.list("kinds of instruction in them", &covered)
}

/// Checks the first `total` programs a file at a time, and those of a file that fails one by one.
/// `check` gets the text, and how many programs it holds.
pub(super) fn tally(
    report: &Report,
    total: u64,
    options: generator::Options,
    check: impl Fn(&str, usize) -> Result<()> + Sync,
) -> Tally {
    let check = |seeds: Range<u64>| {
        let text = ir_text::to_string(&generator::programs(seeds.clone(), options));
        check(&text, seeds.clone().count()).or_else(|error| {
            let saved = report.save(&format!("{}-{}.sil", seeds.start, seeds.end), &text)?;
            Err(error.context(saved.display().to_string()))
        })
    };
    let failures = (0..total / PROGRAMS_PER_FILE).into_par_iter().flat_map_iter(|file| {
        let seeds = file * PROGRAMS_PER_FILE..(file + 1) * PROGRAMS_PER_FILE;
        let Err(together) = check(seeds.clone()) else { return Vec::new() };
        let alone: Vec<_> = seeds.filter_map(|seed| check(seed..seed + 1).err()).collect();
        if alone.is_empty() { vec![together] } else { alone }
    });
    let details: Vec<String> = failures.map(|error| format!("{error:#}")).collect();
    Tally { total: total as usize, failed: details.len(), details }
}
