//! Reading, verifying and printing the standard library, beside `sil-opt`.

use anyhow::Result;

use super::Bench;
use super::corpus::STANDARD_LIBRARY;
use super::process::best_time;
use super::report::Report;

const MIN_SPEEDUP: f64 = 10.0;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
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
