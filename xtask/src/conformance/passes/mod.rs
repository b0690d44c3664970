//! The passes, one by one: that they keep programs right, and how much they achieve.

pub mod catalogue;
pub mod counts;

use anyhow::Result;

use super::optimizer::require_behaves;
use super::sil_text::require_same_code;
use crate::rig::Rig;
use crate::rig::corpus::{Class, Input};
use crate::rig::process::read_text;
use crate::rig::report::{Report, Tally};

/// What these write is not meant for Swift.
const LOWERINGS: [&str; 4] = [
    "contract-strong-stores",
    "lower-aggregate-copies",
    "lower-error-slots",
    "promote-error-slots",
];

/// Each pass alone on each program, and the passes under `--verify-each` on all valid SIL.
pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let (passes, valid) = (rig.chosen_passes()?, valid_inputs(rig)?);
    let mut programs = rig.corpus.programs()?;
    programs.retain(|program| program.expected_output.is_some());
    for pass in passes.iter().filter(|pass| !LOWERINGS.contains(&pass.as_str())) {
        let tally = Tally::of(
            &programs,
            |program| program.sil.to_string(),
            |program| {
                let optimized = rig.ossa.run(&["opt", "--passes", pass], &program.sil.path)?;
                let (original, optimized) = (program.sil.text()?, optimized.stdout()?);
                let expected = program.expected_output.as_deref().map(read_text).transpose()?;
                // The original is judged in its place, so that Swift's answer is found in the cache.
                let is_same = require_same_code(&original, &optimized).is_ok();
                let text = if is_same { &original } else { &optimized };
                require_behaves(rig, text, &expected.unwrap_or_default()).or_else(|error| {
                    let saved = report.save(&format!("{pass}.{}.sil", program.sil.name), text)?;
                    Err(error.context(saved.display().to_string()))
                })
            },
        );
        report.share(&format!("programs that print the same after {pass}"), &tally, 100.0)?;
    }
    let list = rig.passes.join(",");
    let choices: &[&[&str]] =
        if list.is_empty() { &[&["-O"], &["--passes", "lower"]] } else { &[&["--passes", &list]] };
    for which in choices {
        let arguments = [&["opt", "--verify-each"], *which].concat();
        let tally = Tally::of(&valid, Input::to_string, |input| {
            rig.ossa.run(&arguments, &input.path).map(drop)
        });
        let figure = format!("canonical files on which `{}` is clean", arguments.join(" "));
        report.share(&figure, &tally, 100.0)?;
    }
    Ok(())
}

/// The library dumps, and the valid files of the suite and the cases that say they are canonical.
fn valid_inputs(rig: &Rig) -> Result<Vec<Input>> {
    let suite = rig.corpus.suite()?.into_iter();
    let valid = suite.filter(|(_, class)| matches!(class, Class::Valid { .. }));
    let cases = rig.corpus.cases()?.into_iter().filter(|case| case.name.starts_with("valid_"));
    let mut inputs = rig.corpus.libraries()?;
    for input in valid.map(|(input, _)| input).chain(cases) {
        if input.text()?.lines().any(|line| line.starts_with("sil_stage canonical")) {
            inputs.push(input);
        }
    }
    Ok(inputs)
}
