//! Compares what `ossa analyze` says with what the dumping passes of `sil-opt` say.

mod agreement;
mod callees;
mod harmless;
mod listing;
mod memory_behavior;
mod ownership;
mod rc_identity;
mod side_effects;
mod storage;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::Value;

use self::agreement::{Agreement, Difference, Measure};
use self::listing::{Line, Listing, Number};
use crate::rig::Rig;
use crate::rig::corpus::{Input, STANDARD_LIBRARY};
use crate::rig::oracle::Source;
use crate::rig::process::{Outcome, read_text};
use crate::rig::report::Report;

type Comparison = fn(&Subject<'_>, &mut Agreement) -> Result<()>;

const COMPARISONS: [Comparison; 6] = [
    ownership::compare,
    rc_identity::compare,
    storage::compare,
    callees::compare,
    memory_behavior::compare,
    side_effects::compare,
];

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut inputs = Vec::from_iter(rig.corpus.library(STANDARD_LIBRARY)?);
    inputs.extend(rig.corpus.programs()?.into_iter().map(|program| program.sil));
    let crashes = Mutex::default();
    let compare_all = |input: &Input| -> Result<Vec<Agreement>> {
        let text = input.text()?;
        let subject =
            Subject { rig, input, text: &text, listing: Listing::new(&text), crashes: &crashes };
        let compare = |comparison: &Comparison| {
            let mut agreement = Agreement::default();
            comparison(&subject, &mut agreement).with_context(|| input.to_string())?;
            Ok(agreement)
        };
        COMPARISONS.par_iter().map(compare).collect()
    };
    let agreements = inputs.par_iter().map(compare_all).collect::<Result<Vec<_>>>()?;
    agreements.into_iter().flatten().fold(Agreement::default(), Agreement::merge).report(report)?;
    let mut crashes = crashes.into_inner()?;
    crashes.sort();
    report.list("dumps compared only in part, as sil-opt crashes", &crashes)
}

/// A module that both sides analyze.
struct Subject<'a> {
    rig: &'a Rig<'a>,
    input: &'a Input,
    text: &'a str,
    listing: Listing<'a>,
    crashes: &'a Mutex<Vec<String>>,
}

impl Subject<'_> {
    /// Runs a pass of `sil-opt`, which prints the module to `output`.
    fn run_swift(&self, pass: &str, output: &str) -> Result<Outcome> {
        let swift = self.rig.swift;
        // It cannot read its own dump of a library, so it gets the library itself.
        if self.input.name == STANDARD_LIBRARY {
            swift.sil_opt_on_library(STANDARD_LIBRARY, &[pass, "-o", output])
        } else {
            swift.sil_opt(Source::main(self.text), &[pass, "-module-name", "main", "-o", output])
        }
    }

    /// The outcome of a pass of `sil-opt`, and the module after it.
    fn transform(&self, pass: &str) -> Result<(Outcome, String)> {
        let outcome = self.run_swift(pass, "out.sil")?;
        let printed = read_text(&outcome.require_success("sil-opt")?.file("out.sil"))?;
        Ok((outcome, printed))
    }

    /// Streams what a dumping pass of `sil-opt` prints, as far as it gets before a crash.
    fn read_dump(&self, pass: &str, visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let outcome = self.run_swift(pass, "/dev/null")?;
        if outcome.code.is_some() {
            outcome.require_success("sil-opt")?;
        } else {
            let crash = format!("{}: {pass} {}", self.input.name, outcome.complaint()?);
            self.crashes.lock().expect("no thread panics").push(crash);
        }
        for_each_line(&outcome.file("stdout"), visit)
    }

    /// Streams the records of `ossa analyze ARGUMENTS`, each with its function.
    fn read_ours(
        &self,
        arguments: &[&str],
        mut visit: impl FnMut(&str, &Value) -> Option<()>,
    ) -> Result<()> {
        let arguments = [&["analyze", "--format", "json"], arguments].concat();
        for_each_line(&self.rig.ossa.run(&arguments, &self.input.path)?.file("stdout"), |line| {
            let record: Value = serde_json::from_str(line)?;
            let visited = record["function"].as_str().and_then(|name| visit(name, &record));
            visited.with_context(|| format!("a field is missing from {line}"))
        })
    }

    fn line(&self, function: &str, number: Number) -> Result<Line<'_>> {
        let line = self.listing.line(function, number);
        line.with_context(|| format!("sil-opt speaks of %{number}, which @{function} lacks"))
    }

    /// A line for a list of differences. It starts with `answers`, so that sorting groups the list.
    fn describe(&self, answers: std::fmt::Arguments<'_>, function: &str, line: Line<'_>) -> String {
        let opcode = super::sil_text::opcode(line.text);
        let Line { position, text } = line;
        format!("{opcode}: {answers}\t{}:{position} @{function}\t{text:.200}", self.input.name)
    }
}

/// Our facts about the values of each function.
struct ValueFacts<T>(HashMap<String, HashMap<Number, T>>);

impl<T> ValueFacts<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    /// Notes `fact` about the value that `record` names, unless the text gives it no number.
    fn insert(&mut self, function: &str, record: &Value, fact: T) -> Option<()> {
        if let Some(value) = listing::number(record["value"].as_str()?) {
            self.0.entry(function.to_owned()).or_default().insert(value, fact);
        }
        Some(())
    }

    fn get(&self, function: &str, value: Number) -> Option<&T> {
        self.0.get(function)?.get(&value)
    }
}

fn value_field(record: &Value, field: &str) -> Option<Number> {
    listing::number(record[field].as_str()?)
}

fn text_field(record: &Value, field: &str) -> Option<String> {
    record[field].as_str().map(String::from)
}

fn list_field<'a>(
    record: &'a Value,
    field: &str,
) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
    Some(record[field].as_array()?.iter().filter_map(Value::as_str))
}

/// Visits the lines of a file, but for a last one that was cut short.
fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut reader = BufReader::new(File::open(path)?);
    let mut line = String::new();
    while reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
        visit(line.trim_end())?;
        line.clear();
    }
    Ok(())
}
