//! The passes, one by one: that they keep programs right, and how much they achieve.

pub mod catalogue;
pub mod counts;

use anyhow::Result;

use super::Bench;
use super::corpus::{Class, Input};
use super::optimizer::require_behaves;
use super::process::read_text;
use super::report::{Report, Tally};
use super::sil_text::require_same_code;

/// The passes in the registry that the command line has chosen.
fn chosen(bench: &Bench) -> Result<Vec<String>> {
    let mut passes = bench.ossa.passes()?;
    if let Some(unknown) = bench.passes.iter().find(|name| !passes.contains(name)) {
        anyhow::bail!("there is no pass `{unknown}`");
    }
    passes.retain(|name| bench.passes.is_empty() || bench.passes.contains(name));
    Ok(passes)
}

/// Each pass alone on each program, and the passes under `--verify-each` on all valid SIL.
pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (passes, valid) = (chosen(bench)?, valid_inputs(bench)?);
    let mut programs = bench.corpus.programs()?;
    programs.retain(|program| program.expected_output.is_some());
    for pass in &passes {
        let tally = Tally::of(
            &programs,
            |program| program.sil.to_string(),
            |program| {
                let optimized = bench.ossa.run(&["opt", "--passes", pass], &program.sil.path)?;
                let (original, optimized) = (program.sil.text()?, optimized.stdout()?);
                let expected = program.expected_output.as_deref().map(read_text).transpose()?;
                // The original is judged in its place, so that Swift's answer is found in the cache.
                let is_same = require_same_code(&original, &optimized).is_ok();
                let text = if is_same { &original } else { &optimized };
                require_behaves(bench, text, &expected.unwrap_or_default()).or_else(|error| {
                    let saved = report.save(&format!("{pass}.{}.sil", program.sil.name), text)?;
                    Err(error.context(saved.display().to_string()))
                })
            },
        );
        report.share(&format!("programs that print the same after {pass}"), &tally, 100.0)?;
    }
    let list = bench.passes.join(",");
    let which: &[&str] = if list.is_empty() { &["-O"] } else { &["--passes", &list] };
    let arguments = [&["opt", "--verify-each"], which].concat();
    let tally = Tally::of(&valid, Input::to_string, |input| {
        bench.ossa.run(&arguments, &input.path).map(drop)
    });
    report.share(
        &format!("canonical files on which `{}` is clean", arguments.join(" ")),
        &tally,
        100.0,
    )
}

/// The library dumps, and the valid files of the suite and the cases that say they are canonical.
fn valid_inputs(bench: &Bench) -> Result<Vec<Input>> {
    let suite = bench.corpus.suite()?.into_iter();
    let valid = suite.filter(|(_, class)| matches!(class, Class::Valid { .. }));
    let cases = bench.corpus.cases()?.into_iter().filter(|case| case.name.starts_with("valid_"));
    let mut inputs = bench.corpus.libraries()?;
    for input in valid.map(|(input, _)| input).chain(cases) {
        if input.text()?.lines().any(|line| line.starts_with("sil_stage canonical")) {
            inputs.push(input);
        }
    }
    Ok(inputs)
}
