//! What a second thread gains.

use anyhow::Result;

use crate::rig::Rig;
use crate::rig::corpus::STANDARD_LIBRARY;
use crate::rig::cost::Cost;
use crate::rig::report::Report;

const LEAST_GAIN: f64 = 1.7;

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let Some(library) = rig.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    let with = |threads| rig.ossa.command(&["opt", "-O", "-j", threads], &library.path);
    let [one, two] = Cost::in_turn([&with("1"), &with("2")])?;
    let gain = one.seconds / two.seconds;
    report.bound(
        "-O on the standard library, two threads against one",
        format!("{gain:.2}× ({two}; {one})"),
        &format!("≥ {LEAST_GAIN}×"),
        gain >= LEAST_GAIN,
    );
    // Amdahl's law, solved for the serial share. It also holds what the threads cost each other.
    let serial = 2.0 / gain - 1.0;
    report.note("the serial share that this implies", format!("{:.1}%", serial * 100.0));
    Ok(())
}
