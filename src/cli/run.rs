//! `ossa run`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use ossa::interp::{Execution, FaultKind, Limits, RunOptions, Stats, Value};
use ossa::ir::Registry;

use super::input::Common;
use super::output::{remark, report};
use super::pipeline::require_valid;
use super::status::{Failure, Outcome, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ossa run Program.sil
  ossa run Program.sil --entry main --fuel 1000000 --stats")]
pub struct Run {
    /// The SIL file, or - for standard input
    pub file: PathBuf,
    /// The function to call. The result of any but `main` is printed
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Runs the module without verifying it first
    #[arg(long)]
    no_verify: bool,
    /// Ends standard error with the counts of instructions, allocations, retains and releases
    #[arg(long)]
    stats: bool,
    /// Stops after so many instructions [default: never]
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Stops when so many calls are under way
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth)]
    max_depth: usize,
    /// Stops when the interpreter holds so much memory for the program
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().heap >> 20)]
    max_heap: usize,
}

impl Run {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        let mut module = common.read_whole(&self.file)?;
        module.whole_module = true;
        require_valid(&mut module, if self.no_verify { &[] } else { registry.checks() })?;
        let limits = Limits {
            fuel: self.fuel.unwrap_or(u64::MAX),
            depth: self.max_depth,
            heap: self.max_heap.saturating_mul(1 << 20),
        };
        let options = RunOptions { limits, ..RunOptions::entry(&self.entry) };
        let stdout = io::stdout().lock();
        let capacity = if stdout.is_terminal() { 0 } else { 8 << 10 };
        let mut out = BufWriter::with_capacity(capacity, stdout);
        let execution = ossa::interp::run_to(&module, &options, &mut out);
        let result = execution
            .outcome
            .as_ref()
            .ok()
            .filter(|_| self.entry.trim_start_matches('@') != "main");
        let printed = match result {
            Some(value) if *value != Value::UNIT => writeln!(out, "{value}"),
            _ => Ok(()),
        };
        let flushed = printed.and_then(|()| out.flush());
        flushed.map_err(|error| Failure::io(format_args!("write the output"), &error))?;
        let status = judge(&execution);
        if self.stats {
            let Stats { instructions, allocations, retains, releases } = execution.stats;
            remark(serde_json::json!({
                "instructions": instructions,
                "allocations": allocations,
                "retains": retains,
                "releases": releases,
            }));
        }
        Ok(status)
    }
}

/// Reports the fault or the leaks of a run.
fn judge(execution: &Execution) -> Status {
    report(&execution.leaks);
    match &execution.outcome {
        Ok(_) if execution.has_leaks() => Status::Faulty,
        Ok(_) => Status::Done,
        Err(fault) => {
            report(std::slice::from_ref(&fault.diagnostic));
            status_of(fault.kind)
        }
    }
}

pub fn status_of(fault: FaultKind) -> Status {
    if fault.is_inability() { Status::Unusable } else { Status::Faulty }
}
