//! The retains and releases that the benchmarks execute, after our optimizer and after Swift's.

use anyhow::{Result, ensure};

use super::interpreter::scaled_down;
use crate::rig::Rig;
use crate::rig::corpus::{Input, Stage};
use crate::rig::cost::geometric_mean;
use crate::rig::oracle::Source;
use crate::rig::report::Report;

const REUSE: [&str; 2] = ["place-copies", "reuse-cells"];

/// What one run has printed and counted.
struct Counts {
    printed: String,
    counting: u64,
    allocations: u64,
}

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let (mut without_reuse, mut with_reuse) = (Vec::new(), Vec::new());
    for program in &rig.corpus.benchmarks()? {
        let [swift, plain, reused] = runs(rig, report, program)?;
        let share = |ours: &Counts| ours.counting.max(1) as f64 / swift.counting.max(1) as f64;
        report.note(
            &format!("retains and releases in {}: Swift; -O without reuse; -O", program.name),
            format!("{}; {}; {}", swift.counting, plain.counting, reused.counting),
        );
        report.note(
            &format!("allocations in {}: Swift; -O", program.name),
            format!("{}; {}", swift.allocations, reused.allocations),
        );
        without_reuse.push(share(&plain));
        with_reuse.push(share(&reused));
    }
    for (name, shares, most) in [("-O without reuse", without_reuse, 1.0), ("-O", with_reuse, 0.5)]
    {
        if !shares.is_empty() {
            let (figure, mean) =
                (format!("share of Swift's after {name}"), geometric_mean(&shares));
            report.bound(&figure, format!("{mean:.3}"), &format!("≤ {most}"), mean <= most);
        }
    }
    Ok(())
}

/// The runs after `swiftc -O -wmo`, after our `-O` without reuse, and after all of it.
fn runs(rig: &Rig, report: &Report, program: &Input) -> Result<[Counts; 3]> {
    let text = scaled_down(&program.text()?)?;
    let source = Source { name: &program.name, text: &text };
    let swift = run(rig, &rig.corpus.compile_text(source, Stage::OptimizedWholeModule)?.path)?;
    let input = rig.corpus.compile_text(source, Stage::CanonicalOssa)?;
    let ours = |name: &str, passes: &str| {
        let optimized =
            rig.ossa.run(&["opt", "--wmo", "--passes", passes], &input.path)?.stdout()?;
        let counts = run(rig, &report.save(&format!("{}.{name}.sil", program.name), &optimized)?)?;
        ensure!(counts.printed == swift.printed, "{program} prints something else after {passes}");
        Ok(counts)
    };
    let (plain, reused) = (ours("no-reuse", &without_reuse()?)?, ours("O", "O")?);
    Ok([swift, plain, reused])
}

/// The passes of `-O` apart from those for reuse, with commas between.
fn without_reuse() -> Result<String> {
    let mut registry = ir_core::Registry::default();
    ir_transforms::register(&mut registry);
    let names = registry.resolve(["O"])?.into_iter().map(|pass| pass.name());
    Ok(names.filter(|name| !REUSE.contains(name)).collect::<Vec<_>>().join(","))
}

fn run(rig: &Rig, file: &std::path::Path) -> Result<Counts> {
    let run = rig.ossa.run(&["run", "--stats"], file)?;
    let counting = run.count("retains")? + run.count("releases")?;
    Ok(Counts { printed: run.stdout()?, counting, allocations: run.count("allocations")? })
}
