//! Interpreted programs print what compiled ones do, and the interpreter is fast enough.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

use crate::rig::Rig;
use crate::rig::corpus::{Input, Stage};
use crate::rig::oracle::Source;
use crate::rig::process::require_same_output;
use crate::rig::report::{Report, Tally};

pub const STAGES: [(Stage, &str); 4] = [
    (Stage::CanonicalOssa, "canonical OSSA"),
    (Stage::NoOwnership, "-emit-sil"),
    (Stage::Optimized, "-O -emit-sil"),
    (Stage::OptimizedWholeModule, "-O -wmo -emit-sil"),
];
/// How many instructions of a benchmark are timed.
const TIMED_INSTRUCTIONS: &str = "200000000";
const LEAST_MILLIONS_A_SECOND: f64 = 20.0;

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let programs = rig.corpus.freestanding()?;
    for (stage, name) in STAGES {
        let check = |program: &Input| prints_the_same(rig, program, stage);
        let tally = Tally::of(&programs, Input::to_string, check);
        report.share(&format!("programs that print the same from {name}"), &tally, 100.0)?;
    }
    stated_results(rig, report)?;
    for program in &rig.corpus.benchmarks()? {
        let speed = slowest_stage(rig, program)?;
        report.bound(
            &format!("million instructions a second in {}", program.name),
            format!("{speed:.0}"),
            &format!("≥ {LEAST_MILLIONS_A_SECOND}"),
            speed >= LEAST_MILLIONS_A_SECOND,
        );
    }
    Ok(())
}

/// A small size is an exponent, and is halved. A large one is a count.
pub(super) fn scaled_down(text: &str) -> Result<String> {
    let smaller = |found: &Captures<'_>| {
        let size: u64 = found[1].parse().unwrap_or_default();
        format!("let size = {}", if size < 1000 { size / 2 } else { size / 40 })
    };
    Ok(Regex::new(r"let size = (\d+)")?.replace(text, smaller).into_owned())
}

fn prints_the_same(rig: &Rig, program: &Input, stage: Stage) -> Result<()> {
    let text = program.text()?;
    let text = if program.is_benchmark() { scaled_down(&text)? } else { text };
    let source = Source { name: &program.name, text: &text };
    let expected = rig.swift.output_of(source, &[])?;
    let sil = rig.corpus.compile_text(source, stage)?;
    let printed = rig.ossa.run(&["run"], &sil.path)?.stdout()?;
    require_same_output(&printed, &expected).with_context(|| sil.to_string())
}

/// The cases that say `@run returns N`.
fn stated_results(rig: &Rig, report: &mut Report) -> Result<()> {
    let statement = Regex::new(r"@run returns (-?\d+)")?;
    let mut cases = Vec::new();
    for case in rig.corpus.cases()? {
        let stated = statement.captures(&case.text()?).map(|found| found[1].to_owned());
        cases.extend(stated.map(|stated| (case, stated)));
    }
    let check = |(case, stated): &(Input, String)| {
        let result = rig.ossa.run(&["run", "--entry", "run"], &case.path)?.stdout()?;
        ensure!(result.trim() == stated, "it returns {}, not {stated}", result.trim());
        Ok(())
    };
    let tally = Tally::of(&cases, |(case, _)| case.to_string(), check);
    report.share("cases that return their stated value", &tally, 100.0)
}

/// Millions of instructions a second at full size, with the time to read and verify.
fn slowest_stage(rig: &Rig, program: &Input) -> Result<f64> {
    let source = Source { name: &program.name, text: &program.text()? };
    let mut slowest = f64::INFINITY;
    for (stage, _) in &STAGES[..3] {
        let sil = rig.corpus.compile_text(source, *stage)?;
        let start = Instant::now();
        let run = rig.ossa.attempt(&["run", "--stats", "--fuel", TIMED_INSTRUCTIONS], &sil.path)?;
        let seconds = start.elapsed().as_secs_f64();
        let stderr = run.stderr()?;
        ensure!(
            run.succeeded() || stderr.contains("out-of-fuel"),
            "{sil}: ossa {}",
            run.complaint()?
        );
        slowest = slowest.min(run.count("instructions")? as f64 / seconds / 1e6);
    }
    Ok(slowest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponents_and_counts_are_scaled_down() {
        assert_eq!(scaled_down("    let size = 16\n").unwrap(), "    let size = 8\n");
        assert_eq!(scaled_down("let size = 400000").unwrap(), "let size = 10000");
    }
}
