//! The verifier is silent on what is valid, and reports what is not.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::rig::Rig;
use crate::rig::corpus::{Class, Input, STANDARD_LIBRARY};
use crate::rig::ossa::Verification;
use crate::rig::report::{Report, Tally};

const MAX_UNCHECKED_PERCENT: f64 = 0.1;

/// A valid input, and what the verifier made of it.
type Verified = (Input, Result<Verification>);

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let (mut valid, mut invalid) = (Vec::new(), Vec::new());
    for (input, class) in rig.corpus.suite()? {
        match class {
            Class::Valid { .. } => valid.push(input),
            Class::Invalid { must_report, may_report } => {
                invalid.push((input, must_report, may_report));
            }
            Class::Newer => {}
        }
    }
    let verify_all = |inputs: Vec<Input>| -> Vec<Verified> {
        let results: Vec<_> = inputs.par_iter().map(|file| rig.ossa.verify(&file.path)).collect();
        inputs.into_iter().zip(results).collect()
    };
    let libraries = verify_all(rig.corpus.libraries()?);
    let programs = verify_all(rig.corpus.program_stages()?.0);
    let dialects = verify_all(rig.corpus.dialects()?);
    let valid = verify_all(valid);

    report.share("library dumps without an error", &silence(&libraries), 100.0)?;
    report.share("programs without an error, at each stage", &silence(&programs), 100.0)?;
    report.share("dialects without an error", &silence(&dialects), 100.0)?;
    report.share("valid files of the suite without an error", &silence(&valid), 99.0)?;
    warnings([&libraries, &programs, &dialects, &valid].into_iter().flatten(), report)?;

    let is_standard_library =
        |(input, _): &&Verified| input.name == STANDARD_LIBRARY || input.name.contains("stdlib");
    for library in libraries.iter().chain(&dialects).filter(is_standard_library) {
        unchecked_values(&library.0.name, std::slice::from_ref(library), report)?;
    }
    unchecked_values("the programs", &programs, report)?;

    let tally = Tally::of(
        &invalid,
        |(input, ..)| input.name.clone(),
        |(input, must, may)| require_reports(&rig.ossa.verify(&input.path)?, must, may),
    );
    report.share("invalid files of the suite with the right functions reported", &tally, 100.0)?;

    let tally = Tally::of(&rig.corpus.cases()?, Input::to_string, |input| {
        require_reports(&rig.ossa.verify(&input.path)?, &faulty_functions(&input.text()?)?, &[])
    });
    report.share("cases with their stated verdict", &tally, 100.0)
}

fn silence(verified: &[Verified]) -> Tally {
    let mut tally = Tally { total: verified.len(), ..Tally::default() };
    for (input, result) in verified {
        let errors = match result {
            Ok(found) => found.errors().map(|error| format!("{input}: {error}")).collect(),
            Err(error) => vec![format!("{input}: {error:#}")],
        };
        tally.failed += usize::from(!errors.is_empty());
        tally.details.extend(errors);
    }
    tally
}

fn warnings<'a>(verified: impl Iterator<Item = &'a Verified>, report: &mut Report) -> Result<()> {
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for (input, result) in verified {
        let findings = result.iter().flat_map(|found| &found.findings);
        for warning in findings.filter(|finding| !finding.is_error) {
            by_kind.entry(&warning.kind).or_default().push(format!("{input}: {warning}"));
        }
    }
    by_kind.iter().try_for_each(|(kind, list)| {
        report.list(&format!("`{kind}` warnings on valid input"), list)
    })
}

fn unchecked_values(name: &str, verified: &[Verified], report: &mut Report) -> Result<()> {
    if verified.is_empty() {
        return Ok(());
    }
    let sum = |key: &str| -> Option<u64> {
        verified.iter().map(|(_, result)| result.as_ref().ok()?.stats[key].as_u64()).sum()
    };
    let figure = format!("values unchecked in {name}");
    let target = format!("< {MAX_UNCHECKED_PERCENT}%");
    match ["values", "unchecked_values", "values_on_evidence", "unread_functions"].map(sum) {
        [Some(values), Some(unchecked), Some(on_evidence), Some(0)] => {
            let percent = 100.0 * unchecked as f64 / values as f64;
            let measured =
                format!("{unchecked} of {values} ({percent:.3}%); {on_evidence} on evidence");
            report.bound(&figure, measured, &target, percent < MAX_UNCHECKED_PERCENT);
        }
        _ => report.bound(&figure, "not all is read".into(), &target, false),
    }
    Ok(())
}

/// Fails unless every function in `must` has an error, and no other but those in `may`.
fn require_reports(found: &Verification, must: &[String], may: &[String]) -> Result<()> {
    let reported: BTreeSet<_> = found.errors().map(|error| &error.function).collect();
    let missed = must.iter().filter(|name| !reported.contains(name));
    let alarms = found
        .errors()
        .filter(|error| !must.contains(&error.function) && !may.contains(&error.function));
    let problems: Vec<_> = missed
        .map(|name| format!("@{name} is not reported"))
        .chain(alarms.map(|error| format!("false alarm at {error}")))
        .collect();
    ensure!(problems.is_empty(), "{}", problems.join("; "));
    Ok(())
}

/// Reads the verdict that a case opens with: `// Valid` or `// Invalid: @function …`.
fn faulty_functions(case: &str) -> Result<Vec<String>> {
    for line in case.lines() {
        if let Some(rest) = line.strip_prefix("// Invalid: @") {
            let name = rest.split([' ', ',', '.']).next().context("no function is named")?;
            return Ok(vec![name.to_owned()]);
        } else if line.starts_with("// Valid") {
            return Ok(Vec::new());
        }
    }
    bail!("the file states no verdict")
}
