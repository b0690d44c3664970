//! Reading and printing lose nothing.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

use super::sil_text::{code_lines, describe_change, require_same_code};
use crate::rig::Rig;
use crate::rig::corpus::{Class, Input, STANDARD_LIBRARY};
use crate::rig::oracle::Source;
use crate::rig::report::{Report, Tally};

/// Reads and prints, and leaves the verifier to its own figures.
const REPRINT: [&str; 2] = ["opt", "--no-verify"];

/// The name under which Swift sees a file of the suite, and our print-out of it.
const SUITE_FILE: &str = "input.sil";

pub fn compiler_output(rig: &Rig, report: &mut Report) -> Result<()> {
    let (programs, unprintable) = rig.corpus.program_stages()?;
    for (figure, inputs) in [
        ("library dumps unchanged", rig.corpus.libraries()?),
        ("programs unchanged, at each stage", programs),
        ("dialects unchanged", rig.corpus.dialects()?),
    ] {
        let tally = Tally::of(&inputs, Input::to_string, |input| {
            require_same_code(&input.text()?, &rig.ossa.run(&["opt"], &input.path)?.stdout()?)
        });
        report.share(figure, &tally, 100.0)?;
    }
    report.list("stages left out, as swiftc cannot print them", &unprintable)
}

pub fn suite(rig: &Rig, report: &mut Report) -> Result<()> {
    let (mut valid, mut newer) = (Vec::new(), Vec::new());
    for (input, class) in rig.corpus.suite()? {
        match class {
            Class::Valid { flags } => valid.push((input, flags)),
            Class::Newer => newer.push(input),
            Class::Invalid { .. } => {}
        }
    }
    let same_to_swift = |(input, flags): &(Input, Vec<String>)| {
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let as_swift_prints = |text: String| {
            let outcome = rig.swift.sil_opt(Source { name: SUITE_FILE, text: &text }, &flags)?;
            anyhow::Ok(without_accidents(&outcome.require_success("sil-opt")?.stdout()?))
        };
        let original = as_swift_prints(input.text()?).context("on the original")?;
        let printed = as_swift_prints(rig.ossa.run(&REPRINT, &input.path)?.stdout()?)?;
        require_same_code(&original, &printed).context("in what sil-opt prints")
    };
    let tally = Tally::of(&valid, |(input, _)| input.name.clone(), same_to_swift);
    report.share("valid files that sil-opt prints the same", &tally, 99.0)?;

    let reaches_fixed_point = |input: &Input| {
        let first = rig.ossa.run(&REPRINT, &input.path)?;
        let second = rig.ossa.run(&REPRINT, &first.file("stdout")).context("on our print-out")?;
        let (first, second) = (first.stdout()?, second.stdout()?);
        require_same_code(&first, &second)?;
        ensure!(first == second, "comments or spacing change on the second printing");
        Ok(())
    };
    let tally = Tally::of(&newer, |input| input.name.clone(), reaches_fixed_point);
    report.share("newer files that print to a fixed point", &tally, 97.0)
}

/// `text` without positions in the input file, and with its UUIDs numbered in order of appearance,
/// since `sil-opt` makes fresh ones.
fn without_accidents(text: &str) -> String {
    static ACCIDENT: LazyLock<Regex> = LazyLock::new(|| {
        let uuid = "[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}";
        let position = format!(r#"{}"?:\d+:\d+"#, regex::escape(SUITE_FILE));
        Regex::new(&format!("({uuid})|{position}")).expect("the regex is valid")
    });
    let mut uuids = std::collections::HashMap::new();
    let replace = |found: &Captures<'_>| match found.get(1) {
        Some(uuid) => {
            let next = uuids.len();
            uuids.entry(uuid.as_str().to_owned()).or_insert(next).to_string()
        }
        None => found[0].trim_end_matches(|c: char| c.is_ascii_digit() || c == ':').to_owned(),
    };
    ACCIDENT.replace_all(text, replace).into_owned()
}

pub fn operand_types(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut tally = Tally::default();
    if let Some(library) = rig.corpus.library(STANDARD_LIBRARY)? {
        let print = |mode, path: &std::path::Path| {
            rig.ossa.run(&[&REPRINT[..], &["--operand-types", mode]].concat(), path)
        };
        let original = library.text()?;
        let untyped = print("never", &library.path)?;
        ensure!(require_same_code(&original, &untyped.stdout()?).is_err(), "no type is left out");
        let typed = code_lines(&print("always", &untyped.file("stdout"))?.stdout()?);
        let original = code_lines(&original);
        ensure!(original.len() == typed.len(), "{} lines became {}", original.len(), typed.len());
        for (before, after) in original.iter().zip(&typed) {
            tally.count((before.code != after.code).then(|| describe_change(before, after)));
        }
    }
    report.share("lines of the standard library restored", &tally, 99.9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_positions_in_the_input_and_the_spelling_of_uuids_are_accidents() {
        let [a, b] = ["A", "B"].map(|digit| format!("{digit}0000000-0000-0000-0000-000000000000"));
        let text = format!(r#"{b} {a} {b} "input.sil":3:4 "other.swift":5:6"#);
        assert_eq!(without_accidents(&text), r#"0 1 0 "input.sil" "other.swift":5:6"#);
    }
}
