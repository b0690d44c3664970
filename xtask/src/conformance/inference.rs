//! Programs that are stripped of their reference counting come back whole from `infer-ownership`.

use anyhow::{Result, anyhow, ensure};

use super::generated::tally;
use super::interpreter::scaled_down;
use crate::rig::Rig;
use crate::rig::corpus::{Input, Stage};
use crate::rig::oracle::Source;
use crate::rig::process::{require_same_output, temporary_sil};
use crate::rig::report::{Report, Tally};

const GENERATED: u64 = 1000;

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let options = generator::Options { observes_lifetimes: false, ..Default::default() };
    let restored = tally(report, GENERATED, options, |text, _| retains(rig, text).map(drop));
    report.share("stripped generated programs that are restored", &restored, 100.0)?;

    for program in &rig.corpus.benchmarks()? {
        let text = scaled_down(&program.text()?)?;
        let sil = rig
            .corpus
            .compile_text(Source { name: &program.name, text: &text }, Stage::CanonicalOssa)?;
        let (measured, is_met) = match retains(rig, &sil.text()?) {
            Ok([before, after]) => (format!("{after}, from {before}"), true),
            Err(error) => (format!("{error:#}"), false),
        };
        report.bound(&format!("retains in {}", program.name), measured, "no more", is_met);
    }

    let programs: Vec<Input> = rig.corpus.programs()?.into_iter().map(|it| it.sil).collect();
    let valid = Tally::of(&programs, Input::to_string, |it| inferred(rig, &it.text()?).map(drop));
    report.share("stripped Swift programs that both verifiers accept again", &valid, 100.0)
}

/// `text` stripped and inferred anew, if ossa and `sil-opt` both accept that.
fn inferred(rig: &Rig, text: &str) -> Result<String> {
    let source = ir_core::Source::new("main.sil", text.to_owned());
    let reading = ir_text::read(source, &Default::default()).into_result();
    let mut module = reading.map_err(|errors| anyhow!("{}", errors[0]))?;
    ir_transforms::infer::strip_ownership(&mut module);
    let stripped = temporary_sil(&ir_text::to_string(&module))?;
    let text = rig.ossa.run(&["opt", "--passes", "infer-ownership"], stripped.path())?.stdout()?;
    rig.swift.require_valid(&text)?;
    Ok(text)
}

/// The retains of a run before and after, if it prints the same, leaks nothing and has no more.
fn retains(rig: &Rig, text: &str) -> Result<[u64; 2]> {
    let run = |text: &str| -> Result<(String, u64)> {
        let run = rig.ossa.run(&["run", "--stats"], temporary_sil(text)?.path())?;
        Ok((run.stdout()?, run.count("retains")?))
    };
    let ((expected, before), (printed, after)) = (run(text)?, run(&inferred(rig, text)?)?);
    require_same_output(&printed, &expected)?;
    ensure!(after <= before, "it retains {after} times, and did {before} times");
    Ok([before, after])
}
