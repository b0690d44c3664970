//! The benchmarks, compiled by `ossa build -O` and by `swiftc -O`.

use anyhow::{Result, ensure};

use crate::rig::Rig;
use crate::rig::corpus::Stage;
use crate::rig::cost::{Cost, geometric_mean};
use crate::rig::oracle::Source;
use crate::rig::report::Report;

/// Swift at its best on one thread.
const SWIFT_OPTIONS: [&str; 5] =
    ["-O", "-wmo", "-Xfrontend", "-assume-single-threaded", "-enforce-exclusivity=unchecked"];
const LEAST_MEAN_SPEEDUP: f64 = 2.0;

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut speedups = Vec::new();
    for program in &rig.corpus.benchmarks()? {
        let source = Source { name: &program.name, text: &program.text()? };
        let sil = rig.corpus.compile_text(source, Stage::CanonicalOssa)?;
        let ours = rig.ossa.build(&["-O"], &sil.path)?;
        let expected = rig.swift.output_of(source, &SWIFT_OPTIONS)?;
        ensure!(ours.output()? == expected, "{program} prints something else");

        let folder = tempfile::tempdir()?;
        let (toolchain, theirs) = (&rig.swift.toolchain, folder.path().join("program"));
        let [mut swiftc, mut front_end] = [(); 2].map(|()| toolchain.swiftc());
        swiftc.arg(&program.path).args(SWIFT_OPTIONS).arg("-o").arg(&theirs);
        front_end.arg(&program.path).args(Stage::CanonicalOssa.name_and_flags().1);
        let [build, front_end, compile] = Cost::in_turn([&ours.build, &front_end, &swiftc])?;
        let [fast, slow] = Cost::in_turn([&ours.command(), &toolchain.program(&theirs)])?;

        let (name, speedup) =
            (program.name.trim_end_matches(".swift"), slow.seconds / fast.seconds);
        let measured = format!("{speedup:.1}× ({fast}; Swift: {slow})");
        report.bound(&format!("{name} runs"), measured, "≥ 1×", speedup >= 1.0);
        let measured = format!("{build}, after Swift's front end: {front_end}; swiftc: {compile}");
        report.note(&format!("{name} compiles"), measured);
        speedups.push(speedup);
    }
    if speedups.is_empty() {
        report.note("speed beside Swift's", "no input".to_owned());
        return Ok(());
    }
    let (mean, target) = (geometric_mean(&speedups), format!("≥ {LEAST_MEAN_SPEEDUP}×"));
    report.bound(
        "speed beside Swift's, geometric mean",
        format!("{mean:.2}×"),
        &target,
        mean >= LEAST_MEAN_SPEEDUP,
    );
    Ok(())
}
