//! `ossa verify`.

use std::path::{Path, PathBuf};

use ossa::ir::{Check, Coverage, Diagnostic, Registry};
use serde_json::json;

use super::input::{Common, select_functions};
use super::output::{Format, remark, report, write_to};
use super::pipeline::verify;
use super::status::{Failure, Outcome, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ossa verify First.sil Second.sil
  ossa verify Module.sil --function main --format json
  swiftc -emit-silgen Program.swift | ossa verify -")]
pub struct Verify {
    /// The SIL files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// How to report: text goes to standard error, and JSON to standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Runs only these checks, and those of the structure that they rely on
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    checks: Vec<String>,
    /// Checks only this function
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Ends standard error with a JSON object that counts what was checked
    #[arg(long)]
    stats: bool,
}

impl Verify {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        let checks = self.chosen_checks(registry)?;
        let (mut status, mut total) = (Status::Done, Coverage::default());
        for (position, file) in self.files.iter().enumerate() {
            let is_last = position + 1 == self.files.len();
            let (outcome, diagnostics, coverage) =
                self.verify_file(common, file, &checks, is_last).unwrap_or_else(|failure| {
                    (failure.status, failure.diagnostics, Coverage::default())
                });
            status = status.max(outcome);
            total += coverage;
            if self.format == Format::Text {
                report(&diagnostics);
                report_gaps(file, coverage);
            } else if let Err(failure) = write_to(None, |out| {
                diagnostics.iter().try_for_each(|one| writeln!(out, "{}", one.to_json()))
            }) {
                return Ok(status.max(failure.report()));
            }
        }
        if self.stats {
            let Coverage {
                functions,
                unread_functions,
                values,
                unchecked_values,
                values_on_evidence,
            } = total;
            remark(json!({
                "functions": functions,
                "unread_functions": unread_functions,
                "values": values,
                "unchecked_values": unchecked_values,
                "values_on_evidence": values_on_evidence,
            }));
        }
        Ok(status)
    }

    fn chosen_checks(&self, registry: &Registry) -> Result<Vec<Check>, Failure> {
        self.checks.iter().try_for_each(|name| registry.check(name).map(drop))?;
        let chosen = |check: &&Check| {
            self.checks.is_empty()
                || check.tier == ossa::ir::Tier::Structure
                || self.checks.iter().any(|name| name == check.name)
        };
        Ok(registry.checks().iter().filter(chosen).copied().collect())
    }

    fn verify_file(
        &self,
        common: &Common,
        file: &Path,
        checks: &[Check],
        is_last: bool,
    ) -> Result<(Status, Vec<Diagnostic>, Coverage), Failure> {
        let mut reading = common.read(file)?;
        let ids = select_functions(&reading.module, &self.functions)?;
        let verdict =
            verify(&reading.module, (!self.functions.is_empty()).then_some(&ids), checks)?;
        let status =
            if reading.has_errors() { Status::Unusable } else { Status::of(&verdict.diagnostics) };
        reading.diagnostics.extend(verdict.diagnostics);
        // The reader and the verifier may both have met the same limit.
        reading.diagnostics.dedup_by(|a, b| a.kind == "limit" && a.message == b.message);
        if is_last {
            // Exiting frees it faster.
            std::mem::forget(reading.module);
        }
        Ok((status, reading.diagnostics, verdict.coverage))
    }
}

/// Says what a clean verdict does not cover.
fn report_gaps(file: &Path, coverage: Coverage) {
    let Coverage { values, unchecked_values, values_on_evidence, .. } = coverage;
    if unchecked_values + values_on_evidence > 0 {
        remark(format_args!(
            "note: {}: of {values} values, {unchecked_values} could not be checked for want of a type, and \
             {values_on_evidence} were checked on the evidence of their uses alone",
            file.display()
        ));
    }
}
