//! Optimized programs behave as before, and no output depends on the number of threads.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::sil_text::require_same_code;
use crate::rig::Rig;
use crate::rig::corpus::{Input, STANDARD_LIBRARY};
use crate::rig::oracle::Source;
use crate::rig::process::{read_text, require_same_output};
use crate::rig::report::{Report, Tally};

const THREAD_COUNTS: [&str; 3] = ["1", "2", "7"];

pub fn programs(rig: &Rig, report: &mut Report) -> Result<()> {
    let programs = rig.corpus.programs()?;
    let with_output: Vec<_> = programs
        .iter()
        .filter_map(|program| Some((&program.sil, program.expected_output.as_ref()?)))
        .collect();
    let check = |input: &Input, expected: &str| {
        let optimized = rig.ossa.run(&["opt", "-O"], &input.path)?.stdout()?;
        require_faithful(rig, &input.text()?, &optimized, expected).or_else(|error| {
            let saved = report.save(&format!("{}.sil", input.name), &optimized)?;
            Err(error.context(saved.display().to_string()))
        })
    };
    let tally = Tally::of(
        &with_output,
        |(input, _)| input.to_string(),
        |(input, expected)| check(input, &read_text(expected)?),
    );
    report.share("programs that -O changes, Swift compiles, and that print the same", &tally, 100.0)
}

fn require_faithful(rig: &Rig, original: &str, optimized: &str, expected: &str) -> Result<()> {
    ensure!(require_same_code(original, optimized).is_err(), "-O changes nothing");
    require_behaves(rig, optimized, expected)
}

/// Fails unless `sil-opt` accepts the module, and the program that `swiftc` makes prints `expected`.
pub fn require_behaves(rig: &Rig, optimized: &str, expected: &str) -> Result<()> {
    rig.swift.require_valid(optimized)?;
    require_same_output(&rig.swift.output_of(Source::main(optimized), &[])?, expected)
}

pub fn thread_counts(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut inputs: Vec<_> = rig.corpus.programs()?.into_iter().map(|found| found.sil).collect();
    inputs.extend(rig.corpus.library(STANDARD_LIBRARY)?);
    for command in [&["opt"][..], &["opt", "-O"]] {
        let tally = Tally::of(&inputs, Input::to_string, |input| {
            let print = |threads| {
                rig.ossa.run(&[command, &["-j", threads]].concat(), &input.path)?.stdout()
            };
            let outputs = THREAD_COUNTS.into_par_iter().map(print).collect::<Result<Vec<_>>>()?;
            ensure!(outputs.iter().all(|output| *output == outputs[0]), "the outputs differ");
            Ok(())
        });
        let (command, counts) = (command.join(" "), THREAD_COUNTS.join(", "));
        report.share(
            &format!("`{command}` prints the same bytes with -j {counts}"),
            &tally,
            100.0,
        )?;
    }
    Ok(())
}
