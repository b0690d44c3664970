//! `ossa analyze`.

use std::path::PathBuf;
use std::time::Instant;

use ossa::ir::{AnalysisOptions, AnalysisPrinter, FunctionId, Module, Registry, Tier};
use rayon::prelude::*;

use super::input::{Common, select_functions};
use super::output::write_to;
use super::pipeline::verify;
use super::status::{Failure, Outcome, Status};

/// How many functions' facts are held in memory at a time.
const WINDOW: usize = 512;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ossa analyze liveness Module.sil --function main
  ossa analyze ownership First.sil Second.sil --format json
  ossa analyze call-graph Module.sil --format dot -o calls.dot")]
pub struct Analyze {
    /// The analysis; `ossa passes` lists them
    analysis: String,
    /// The SIL files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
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
        let analysis = registry.analysis(&self.analysis)?;
        if self.format == Format::Dot && analysis.dot.is_none() {
            return Err(Failure::message(
                Status::Unusable,
                format!("the analysis `{}` makes no graph", self.analysis),
            ));
        }
        if self.files.len() > 1 && self.output.is_some() {
            let message = "the facts about several files go only to standard output";
            return Err(Failure::message(Status::Unusable, message));
        }
        common.each_module(&self.files, |position, module| {
            let file = (self.files.len() > 1).then(|| self.files[position].display().to_string());
            self.analyze(module, analysis, registry, file.as_deref())
        })
    }

    /// `file` is named in the output, if there is one.
    fn analyze(
        &self,
        module: &Module,
        analysis: AnalysisPrinter,
        registry: &Registry,
        file: Option<&str>,
    ) -> Outcome {
        let ids = select_functions(module, &self.functions)?;
        // An analysis can describe faulty ownership, but not a broken graph.
        let mut structure = registry.checks().to_vec();
        structure.retain(|check| check.tier == Tier::Structure);
        let verdict = verify(module, None, &structure)?;
        if verdict.has_errors() {
            return Err(Failure::found(verdict.diagnostics));
        }
        let start = Instant::now();
        (analysis.prepare)(module);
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
                    file.inspect(|&file| record.fields["file"] = file.into());
                    text.extend([&record.fields.to_string(), "\n"]);
                } else {
                    text.extend(["  ", &record.text, "\n"]);
                }
            }
            text
        };
        write_to(self.output.as_deref(), |out| {
            if let Some(file) = file.filter(|_| self.format == Format::Text) {
                writeln!(out, "// {file}")?;
            }
            match analysis.dot.filter(|_| self.format == Format::Dot) {
                Some(dot) => out.write_all(dot(module).as_bytes()),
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
