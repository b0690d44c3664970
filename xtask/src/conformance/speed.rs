//! Times on the standard library.

use anyhow::Result;

use super::Bench;
use super::corpus::STANDARD_LIBRARY;
use super::process::{best_time, least_of_runs};
use super::report::Report;

const MIN_SPEEDUP: f64 = 10.0;
const MAX_ANALYSIS_SECONDS: f64 = 0.3;

pub fn against_swift(bench: &Bench, report: &mut Report) -> Result<()> {
    let Some(library) = bench.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    let swift = best_time(&mut bench.swift.library_command(STANDARD_LIBRARY)?)?;
    let ours = best_time(&mut bench.ossa.command(&["opt"], &library.path))?;
    let one_thread = best_time(&mut bench.ossa.command(&["opt", "-j", "1"], &library.path))?;
    let speedup = swift / ours;
    report.bound(
        "read, verify and print the standard library, against sil-opt",
        format!("{speedup:.1}× ({ours:.2} s, {one_thread:.2} s with -j 1; sil-opt {swift:.2} s)"),
        &format!("≥ {MIN_SPEEDUP}×"),
        speedup >= MIN_SPEEDUP,
    );
    Ok(())
}

pub fn analyses(bench: &Bench, report: &mut Report) -> Result<()> {
    let Some(library) = bench.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    for analysis in bench.ossa.analyses()? {
        let added = least_of_runs(|| {
            let run = bench.ossa.run(&["analyze", &analysis, "--format", "time"], &library.path)?;
            Ok(run.stdout()?.trim().parse()?)
        })?;
        let target = format!("≤ {MAX_ANALYSIS_SECONDS} s");
        let is_met = added <= MAX_ANALYSIS_SECONDS;
        report.bound(&format!("added by {analysis}"), format!("{added:.3} s"), &target, is_met);
    }
    Ok(())
}
