//! Native programs print what they should, with and without `-O`, and leak nothing.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::generated;
use super::interpreter::STAGES;
use crate::cargo;
use crate::rig::Rig;
use crate::rig::corpus::Input;
use crate::rig::oracle::Source;
use crate::rig::process::{require_same_output, temporary_sil};
use crate::rig::report::{Report, Tally};

const GENERATED: u64 = 1000;
const FUNCTIONAL: u64 = 200;

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let programs = rig.corpus.freestanding()?;
    for (stage, name) in STAGES {
        let tally = Tally::of(&programs, Input::to_string, |program| {
            let source = Source { name: &program.name, text: &program.text()? };
            let expected = rig.swift.output_of(source, &[])?;
            prints(rig, &rig.corpus.compile_text(source, stage)?.path, &expected)
        });
        report.share(&format!("programs that print the same from {name}"), &tally, 100.0)?;
    }
    example_language(rig, report)?;

    let tally =
        generated::tally(report, GENERATED, Default::default(), |text, _| agrees(rig, text));
    report.share("generated programs that print what `ossa run` does", &tally, 100.0)?;
    let seeds: Vec<u64> = (0..FUNCTIONAL).collect();
    let text = |seed| ir_text::to_string(&generator::functional_program(seed, Default::default()));
    let tally = Tally::of(&seeds, |seed| format!("seed {seed}"), |&seed| agrees(rig, &text(seed)));
    report.share("generated functional programs that do", &tally, 100.0)
}

fn agrees(rig: &Rig, text: &str) -> Result<()> {
    let file = temporary_sil(text)?;
    let expected = rig.ossa.run(&["run"], file.path())?.stdout()?;
    ensure!(!expected.is_empty(), "it prints nothing");
    prints(rig, file.path(), &expected)
}

/// Builds `sil` both ways, with the check of leaks.
fn prints(rig: &Rig, sil: &Path, expected: &str) -> Result<()> {
    for options in [&["--check-leaks"][..], &["--check-leaks", "-O"]] {
        let printed = rig.ossa.build(options, sil)?.output()?;
        require_same_output(&printed, expected).with_context(|| format!("with {options:?}"))?;
    }
    Ok(())
}

fn example_language(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(cargo::workspace_root().join("examples/lang/programs"))? {
        let path = entry?.path();
        let is_wanted =
            path.file_name().is_some_and(|name| rig.corpus.includes(&name.to_string_lossy()));
        sources
            .extend((is_wanted && path.extension().is_some_and(|it| it == "fun")).then_some(path));
    }
    sources.sort();
    let tally = Tally::of(
        &sources,
        |path| path.display().to_string(),
        |source| {
            let sil = temporary_sil("")?;
            let mut translate = cargo::command("run --quiet --locked --example lang --");
            let translated = translate.arg(source).arg("--sil").stdout(sil.reopen()?).status()?;
            ensure!(translated.success(), "the example has failed: {translated}");
            prints(rig, sil.path(), &fs::read_to_string(source.with_extension("out"))?)
        },
    );
    report.share("programs of the example language that print their output", &tally, 100.0)
}
