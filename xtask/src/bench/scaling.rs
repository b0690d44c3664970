//! Ten times the input takes about ten times the time and memory.

use std::path::Path;

use anyhow::Result;

use super::shapes::SHAPES;
use crate::rig::Rig;
use crate::rig::cost::Cost;
use crate::rig::report::Report;

const SMALL: usize = 4_000;
const LARGE: usize = 40_000;
/// Linear work gives 10 and quadratic work 100. The slack is for the processor's caches.
const MAX_RATIO: f64 = 15.0;

pub fn verify(rig: &Rig, report: &mut Report) -> Result<()> {
    each_shape(rig, report, &["verify"])
}

/// `-O`, or each of the passes that were asked for alone.
pub fn optimize(rig: &Rig, report: &mut Report) -> Result<()> {
    if rig.passes.is_empty() {
        return each_shape(rig, report, &["opt", "-O"]);
    }
    rig.passes.iter().try_for_each(|pass| each_shape(rig, report, &["opt", "--passes", pass]))
}

fn each_shape(rig: &Rig, report: &mut Report, arguments: &[&str]) -> Result<()> {
    for (name, shape) in SHAPES.iter().filter(|(name, _)| rig.corpus.includes(name)) {
        let save =
            |size| report.save(&format!("{}-{size}.sil", name.replace(' ', "-")), &shape(size));
        let (small, large) = (save(SMALL)?, save(LARGE)?);
        compare(rig, report, arguments, name, [&small, &large]);
    }
    Ok(())
}

/// Runs `ossa ARGUMENTS` on an input, and on one of ten times its size.
pub fn compare(rig: &Rig, report: &mut Report, arguments: &[&str], name: &str, files: [&Path; 2]) {
    let [small, large] = files.map(|file| rig.ossa.command(arguments, file));
    let (measured, is_met) = match Cost::in_turn([&small, &large]) {
        Ok([small, large]) => {
            let (time, memory) = (large.seconds / small.seconds, large.megabytes / small.megabytes);
            (
                format!("{time:.1}× time, {memory:.1}× memory ({large})"),
                time.max(memory) <= MAX_RATIO,
            )
        }
        Err(error) => (format!("{error:#}").replace('\n', " "), false),
    };
    let figure = format!("{}, {name}", arguments.join(" "));
    report.bound(&figure, measured, &format!("≤ {MAX_RATIO}×"), is_met);
}
