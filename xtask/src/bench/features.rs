//! Every command, analysis and pass, timed alone.

use anyhow::{Context, Result};

use crate::cargo::workspace_root;
use crate::rig::Rig;
use crate::rig::corpus::STANDARD_LIBRARY;
use crate::rig::cost::Cost;
use crate::rig::report::Report;

const MAX_START_SECONDS: f64 = 0.005;
const MAX_ANALYSIS_SECONDS: f64 = 0.3;
/// A program that the interpreter can run.
const SMALL: &str = "examples/linked_list.sil";
const FAULTY: &str = "examples/use_after_free.sil";
const PROGRAMS: u64 = 200;
/// How often ossa times a step itself. The least time counts.
const RUNS: usize = 3;

const TEN_LINES: &str = "\
sil_stage canonical
import Swift
class Node {}
sil [ossa] @count : $@convention(thin) (@guaranteed Node, Int) -> Int {
bb0(%0 : @guaranteed $Node, %1 : $Int):
  %2 = copy_value %0 : $Node
  %3 = struct_extract %1 : $Int, #Int._value
  destroy_value %2 : $Node
  return %1 : $Int
}
";

pub fn commands(rig: &Rig, report: &mut Report) -> Result<()> {
    let ten_lines = report.save("ten-lines.sil", TEN_LINES)?;
    for arguments in [&["verify"][..], &["opt", "-O"]] {
        let cost = Cost::of(&rig.ossa.command(arguments, &ten_lines))?;
        let figure = format!("{}, ten lines", arguments.join(" "));
        let target = format!("< {} ms", MAX_START_SECONDS * 1e3);
        report.bound(&figure, cost.to_string(), &target, cost.seconds < MAX_START_SECONDS);
    }
    let small = workspace_root().join(SMALL);
    let library = rig.corpus.library(STANDARD_LIBRARY)?;
    for arguments in [&["verify"][..], &["opt"], &["opt", "-O"], &["analyze", "ownership"]] {
        let name = arguments.join(" ");
        let cost = Cost::of(&rig.ossa.command(arguments, &small))?;
        report.note(&format!("{name}, {SMALL}"), cost.to_string());
        if let Some(library) = &library {
            let cost = Cost::of(&rig.ossa.command(arguments, &library.path))?;
            report.note(&format!("{name}, the standard library"), cost.to_string());
        }
    }
    whole_programs(rig, report)
}

/// The commands that need a program to run, or take long on a library.
fn whole_programs(rig: &Rig, report: &mut Report) -> Result<()> {
    let generated = generator::programs(0..PROGRAMS, generator::Options::default());
    let large = report.save("generated.sil", &ir_text::to_string(&generated))?;
    let scratch = tempfile::tempdir()?;
    let [page, program] = ["page.html", "program"].map(|name| scratch.path().join(name));
    let large_name = format!("{PROGRAMS} generated programs");
    for (name, file) in [(SMALL, &workspace_root().join(SMALL)), (&large_name, &large)] {
        for (verb, output) in [("run", None), ("view", Some(&page)), ("build", Some(&program))] {
            let mut command = rig.ossa.command(&[verb], file);
            command.args(output.iter().flat_map(|path| ["-o".as_ref(), path.as_os_str()]));
            // Linking needs `cc`.
            command.env_remove("PATH");
            report.note(&format!("{verb}, {name}"), Cost::of(&command)?.to_string());
        }
    }
    let mut reduce = rig.ossa.command(&["reduce"], &workspace_root().join(FAULTY));
    let ossa = reduce.get_program().to_owned();
    reduce.arg("--").arg(ossa).arg("verify");
    report.note(&format!("reduce, {FAULTY}"), Cost::of(&reduce)?.to_string());
    Ok(())
}

pub fn analyses(rig: &Rig, report: &mut Report) -> Result<()> {
    let Some(library) = rig.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    for analysis in rig.ossa.analyses()? {
        let [small, large] = [&workspace_root().join(SMALL), &library.path].map(|file| {
            least_of_runs(|| {
                let run = rig.ossa.run(&["analyze", &analysis, "--format", "time"], file)?;
                Ok(run.stdout()?.trim().parse()?)
            })
        });
        let (small, large) = (small? * 1e3, large?);
        let measured = format!("{:.0} ms; {small:.2} ms on {SMALL}", large * 1e3);
        let target = format!("≤ {MAX_ANALYSIS_SECONDS} s");
        report.bound(&analysis, measured, &target, large <= MAX_ANALYSIS_SECONDS);
    }
    Ok(())
}

pub fn passes(rig: &Rig, report: &mut Report) -> Result<()> {
    let Some(library) = rig.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    for pass in rig.chosen_passes()? {
        let [small, large] = [&workspace_root().join(SMALL), &library.path].map(|file| {
            least_of_runs(|| {
                let arguments =
                    ["opt", "--no-verify", "--stats", "-o", "/dev/null", "--passes", &pass];
                let table = rig.ossa.run(&arguments, file)?.stderr()?;
                let row = table.lines().find(|row| row.starts_with(&format!("{pass} ")));
                let milliseconds = row.and_then(|row| row.split_whitespace().nth(2));
                Ok(milliseconds.context("`--stats` has no time for the pass")?.parse()?)
            })
        });
        report.note(&pass, format!("{:.0} ms; {:.2} ms on {SMALL}", large?, small?));
    }
    Ok(())
}

fn least_of_runs(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..RUNS).try_fold(f64::INFINITY, |least, _| Ok(least.min(measure()?)))
}
