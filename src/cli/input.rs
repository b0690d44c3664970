//! The options that every command takes, and reading its files.

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use ossa::ir::{FunctionId, Module, UnknownName};
use ossa::text::{ReadOptions, Reading};

use super::load::load;
use super::output::report;
use super::progress::Phase;
use super::status::{Failure, Outcome, Status};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Looks in DIR for the .swiftinterface files of imported modules
    #[arg(short = 'I', value_name = "DIR", global = true)]
    search_paths: Vec<PathBuf>,
    /// The number of threads [default: one for each core]
    #[arg(short = 'j', long = "jobs", value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
    /// Carries a function with an unknown instruction through as text, unchecked
    #[arg(long, global = true)]
    allow_unknown: bool,
    /// Takes the file to be its whole module, so that hidden things have no other users
    #[arg(long, global = true)]
    wmo: bool,
    /// Writes a timeline of each thread to FILE, for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE", global = true)]
    pub trace: Option<PathBuf>,
    /// Whether messages have color; with `auto`, only on a terminal
    #[arg(long, value_name = "WHEN", default_value = "auto", global = true)]
    pub color: clap::ColorChoice,
}

impl Common {
    pub fn read_options(&self) -> Result<ReadOptions, Failure> {
        if let Some(missing) = self.search_paths.iter().find(|path| !path.is_dir()) {
            return Err(Failure::message(
                Status::Unusable,
                format!("`-I {}` is not a folder", missing.display()),
            ));
        }
        Ok(ReadOptions {
            search_paths: self.search_paths.clone(),
            allow_unknown: self.allow_unknown,
        })
    }

    /// Reads as much of `file` as can be read.
    pub fn read(&self, file: &Path) -> Result<Reading, Failure> {
        let options = self.read_options()?;
        let source = load(file)?;
        let _phase = Phase::open("reading");
        let mut reading = ossa::text::read(source, &options);
        reading.module.whole_module = self.wmo;
        Ok(reading)
    }

    /// Reads all of `file`. The module is never freed, since exiting does that faster.
    pub fn read_whole(&self, file: &Path) -> Result<ManuallyDrop<Module>, Failure> {
        let reading = self.read(file)?;
        if reading.has_errors() {
            return Err(Failure { status: Status::Unusable, diagnostics: reading.diagnostics });
        }
        report(&reading.diagnostics);
        Ok(ManuallyDrop::new(reading.module))
    }

    /// Gives `work` the position and the module of each of `files`, going on after a failure.
    pub fn each_module(
        &self,
        files: &[PathBuf],
        mut work: impl FnMut(usize, &mut Module) -> Outcome,
    ) -> Outcome {
        if let [file] = files {
            return work(0, &mut *self.read_whole(file)?);
        }
        let one = |(position, file): (usize, &PathBuf)| {
            let module = self.read_whole(file).map(ManuallyDrop::into_inner);
            module.and_then(|mut module| work(position, &mut module)).unwrap_or_else(
                |mut failure| {
                    let placeless = failure.diagnostics.iter_mut().filter(|it| it.source.is_none());
                    placeless.for_each(|error| error.notes.push(format!("in {}", file.display())));
                    failure.report()
                },
            )
        };
        Ok(files.iter().enumerate().map(one).max().unwrap_or(Status::Done))
    }
}

/// The functions called `names`, with or without the `@`; or all, if there are no names.
pub fn select_functions(module: &Module, names: &[String]) -> Result<Vec<FunctionId>, Failure> {
    if names.is_empty() {
        return Ok(module.functions().collect());
    }
    let find = |name: &String| {
        let name = name.strip_prefix('@').unwrap_or(name);
        module.function_named(name).ok_or_else(|| unknown_function(module, name))
    };
    let mut ids = names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

/// Suggests the nearest name, or those that hold `name`, as a mangled name holds the one in Swift.
fn unknown_function(module: &Module, name: &str) -> Failure {
    const SHOWN: usize = 5;
    let symbol = |id| &module.cx[module.header(id).name];
    let mut failure =
        Failure::from(UnknownName::new("function", name, module.functions().map(symbol)));
    let holders = module.bodies().filter_map(|(id, view)| {
        let line = match view.demangled_name() {
            Some(readable) => format!("{} is {readable}", symbol(id)),
            None => symbol(id).to_owned(),
        };
        line.contains(name).then_some(line)
    });
    let holders: Vec<_> = holders.take(SHOWN).collect();
    if !holders.is_empty() {
        failure.diagnostics[0].help =
            Some(format!("did you mean one of these?\n{}", holders.join("\n")));
    }
    failure
}
