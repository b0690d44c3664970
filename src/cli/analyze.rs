//! `ossa analyze`.

use std::path::PathBuf;
use std::time::Instant;

use ossa::ir::{AnalysisOptions, FunctionId, Registry, Tier};
use rayon::prelude::*;

use super::input::{Common, select_functions};
use super::output::{report, write_to};
use super::status::{Failure, Outcome, Status};

/// How many functions' facts are held in memory at a time.
const WINDOW: usize = 512;

#[derive(clap::Args)]
pub struct Analyze {
    /// The analysis; `ossa passes` lists them
    name: String,
    /// The SIL file, or - for standard input
    pub file: PathBuf,
    /// How to print the facts
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Prints only the facts about this function
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Gives the storage of an address inside a `begin_access` as `nested`
    #[arg(long)]
    stop_at_access: bool,
    /// Pairs each address or instruction with every address of its function, not only nearby ones
    #[arg(long)]
    all_pairs: bool,
    /// Writes to OUT, which is replaced only on success
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// For people
    Text,
    /// One object on each line
    Json,
    /// A graph for Graphviz, if the analysis makes one
    Dot,
    /// Only the seconds that it takes to compute the facts
    Time,
}

impl Analyze {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        let analysis = registry.analysis(&self.name)?;
        if self.format == Format::Dot && analysis.dot.is_none() {
            return Err(Failure::message(
                Status::Unusable,
                format!("the analysis `{}` makes no graph", self.name),
            ));
        }
        let module = common.read_whole(&self.file)?;
        let ids = select_functions(&module, &self.functions)?;
        // An analysis can describe faulty ownership, but not a broken graph.
        let structure: Vec<_> = registry
            .checks()
            .iter()
            .filter(|check| check.tier == Tier::Structure)
            .copied()
            .collect();
        let verdict =
            ossa::ir::verify(&module, &module.functions().collect::<Vec<_>>(), &structure)?;
        if verdict.has_errors() {
            report(&verdict.diagnostics);
            return Ok(Status::of(&verdict.diagnostics));
        }
        let start = Instant::now();
        (analysis.prepare)(&module);
        let options =
            AnalysisOptions { stop_at_access: self.stop_at_access, all_pairs: self.all_pairs };
        if self.format == Format::Time {
            ids.par_iter().filter_map(|&id| module.body(id)).for_each(|view| {
                match analysis.compute {
                    Some(compute) => compute(view),
                    None => drop((analysis.records)(view, options)),
                }
            });
            let seconds = start.elapsed().as_secs_f64();
            write_to(self.output.as_deref(), |out| writeln!(out, "{seconds:.6}"))?;
            return Ok(Status::Done);
        }
        let facts = |&id: &FunctionId| {
            let name = &module.cx[module.header(id).name];
            let records =
                module.body(id).map(|view| (analysis.records)(view, options)).unwrap_or_default();
            let mut text = if self.format == Format::Text && !records.is_empty() {
                format!("@{name}\n")
            } else {
                String::new()
            };
            for mut record in records {
                if self.format == Format::Json {
                    record.fields["function"] = name.into();
                    text.extend([&record.fields.to_string(), "\n"]);
                } else {
                    text.extend(["  ", &record.text, "\n"]);
                }
            }
            text
        };
        write_to(self.output.as_deref(), |out| {
            match analysis.dot.filter(|_| self.format == Format::Dot) {
                Some(dot) => out.write_all(dot(&module).as_bytes()),
                None => ids.chunks(WINDOW).try_for_each(|window| {
                    window
                        .par_iter()
                        .map(facts)
                        .collect::<Vec<_>>()
                        .iter()
                        .try_for_each(|text| out.write_all(text.as_bytes()))
                }),
            }
        })?;
        Ok(Status::Done)
    }
}
