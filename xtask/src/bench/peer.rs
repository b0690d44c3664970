//! The same work in `ossa` and in `sil-opt`.

use anyhow::Result;

use crate::rig::Rig;
use crate::rig::corpus::STANDARD_LIBRARY;
use crate::rig::cost::{Cost, geometric_mean};
use crate::rig::report::Report;

const LIBRARY_SPEEDUP: f64 = 20.0;
const PROGRAM_SPEEDUP: f64 = 30.0;
const PIPELINE_SPEEDUP: f64 = 20.0;
const PIPELINE: &str =
    "mem2reg,sil-combine,simplify-cfg,cse,semantic-arc-opts,copy-propagation,dce";

pub fn standard_library(rig: &Rig, report: &mut Report) -> Result<()> {
    let Some(library) = rig.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    let [swift, ours, one_thread] = Cost::in_turn([
        &rig.swift.library_command(STANDARD_LIBRARY)?,
        &rig.ossa.command(&["opt"], &library.path),
        &rig.ossa.command(&["opt", "-j", "1"], &library.path),
    ])?;
    let speedup = swift.seconds / ours.seconds;
    report.bound(
        "read, verify and print the standard library",
        format!("{speedup:.1}× ({ours}; with -j 1 {one_thread}; sil-opt {swift})"),
        &format!("≥ {LIBRARY_SPEEDUP}×"),
        speedup >= LIBRARY_SPEEDUP,
    );
    let share = ours.megabytes / swift.megabytes;
    report.bound("its share of sil-opt's memory", format!("{share:.2}"), "< 1", share < 1.0);
    Ok(())
}

pub fn programs(rig: &Rig, report: &mut Report) -> Result<()> {
    each_program(rig, report, &[], PROGRAM_SPEEDUP)
}

pub fn pipeline(rig: &Rig, report: &mut Report) -> Result<()> {
    each_program(rig, report, &PIPELINE.split(',').collect::<Vec<_>>(), PIPELINE_SPEEDUP)
}

fn each_program(rig: &Rig, report: &mut Report, passes: &[&str], target: f64) -> Result<()> {
    let list = passes.join(",");
    let arguments = if passes.is_empty() { vec!["opt"] } else { vec!["opt", "--passes", &list] };
    let mut rows = Vec::new();
    for program in rig.corpus.programs()? {
        let mut sil_opt = rig.swift.toolchain.sil_opt();
        // `sil-opt` tells the kind of a file by its extension, which the cache keeps.
        sil_opt.arg(&program.sil.path).args(["-module-name", "main"]);
        sil_opt.args(passes.iter().map(|pass| format!("-{pass}")));
        let ossa = rig.ossa.command(&arguments, &program.sil.path);
        let [swift, ours] = Cost::in_turn([&sil_opt, &ossa])?;
        let speedup = swift.seconds / ours.seconds;
        rows.push((
            speedup,
            format!("{speedup:.1}× {} ({ours}; sil-opt {swift})", program.sil.name),
        ));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (speedups, lines): (Vec<f64>, Vec<String>) = rows.into_iter().unzip();
    let Some(least) = lines.first() else { return Ok(()) };
    report.bound("the least gain", least.clone(), &format!("≥ {target}×"), speedups[0] >= target);
    let mean = format!("{:.1}× over {} programs", geometric_mean(&speedups), speedups.len());
    report.note("the geometric mean", mean);
    report.details("each program", &lines)
}
