//! `ossa opt`.

use std::path::PathBuf;

use ossa::ir::display::{self, OperandTypes};
use ossa::ir::{
    AnalysisPrinter, Diagnostic, FunctionId, Module, PassError, PassManager, PassStats, Registry,
    Stage,
};
use ossa::transforms::infer;

use super::check_each;
use super::input::{Common, select_functions};
use super::load::canonical_sil_command;
use super::output::{remark, report, write_to};
use super::status::{Failure, Outcome, Status};

#[derive(clap::Args)]
pub struct Opt {
    /// The SIL file, or - for standard input
    pub file: PathBuf,
    /// Runs the standard pipeline
    #[arg(short = 'O', conflicts_with = "passes")]
    optimize: bool,
    /// Runs these passes, in order; `ossa passes` lists them
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    passes: Vec<String>,
    /// Writes to OUT, which is replaced only on success
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    output: Option<PathBuf>,
    /// Verifies neither the input nor what the passes change
    #[arg(long, conflicts_with = "verify_each")]
    no_verify: bool,
    /// Verifies after every pass, to name the one that breaks a function
    #[arg(long)]
    verify_each: bool,
    /// Runs the program after every pass, to name the pass and function that change its behavior
    #[arg(long)]
    check_each: bool,
    /// The function that --check-each calls [default: main]
    #[arg(long, value_name = "NAME", requires = "check_each")]
    entry: Option<String>,
    /// Prints the functions to standard error after each run of these passes
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    print_after: Vec<String>,
    /// Runs the passes only on this function
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Says on standard error what each pass did, and how long it took
    #[arg(long)]
    stats: bool,
    /// Says on standard error, for each copy that remains, what keeps it
    #[arg(long)]
    remarks: bool,
    /// Whether operands are printed with their types
    #[arg(long, value_enum, default_value = "keep")]
    operand_types: OperandTypesChoice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OperandTypesChoice {
    /// As they were read
    Keep,
    /// Always, as Swift 6.0 needs
    Always,
    /// Only where nothing else tells the type, as Swift 6.1 prints
    Never,
}

impl Opt {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        let passes =
            if self.optimize { registry.resolve(["O"]) } else { registry.resolve(&self.passes) }?;
        for name in &self.print_after {
            if registry.pass(name).map(|_| passes.iter().all(|pass| pass.name() != name))? {
                return Err(Failure::message(
                    Status::Unusable,
                    format!("`--print-after {name}` names a pass that does not run"),
                ));
            }
        }
        let mut module = common.read_whole(&self.file)?;
        if self.optimize {
            refuse_raw(&module)?;
        }
        let only = select_functions(&module, &self.functions)?;
        let only = (!self.functions.is_empty()).then_some(&only[..]);
        let checks = if self.no_verify { &[] } else { registry.checks() };
        let infers = passes.first().is_some_and(|first| first.name() == infer::PASS.name);
        let (verdict, mut stats) = if infers {
            let mut manager = PassManager { checks, only, ..PassManager::default() };
            ossa::infer_ownership(&mut module, &mut manager)?
        } else if self.no_verify {
            Default::default()
        } else {
            (ossa::verify(&module, registry)?, Vec::new())
        };
        stats.iter().for_each(|pass| self.print_after(&module, pass, only));
        report(&verdict.diagnostics);
        if verdict.has_errors() {
            return Ok(Status::of(&verdict.diagnostics));
        }
        module.set_aside(&verdict.tolerated);
        let start_watch = || check_each::start(&module, self.entry.as_deref());
        let mut watch = self.check_each.then(start_watch).transpose()?;
        let mut divergence = None;
        let mut after_pass = |module: &Module, pass: &PassStats| {
            self.print_after(module, pass, only);
            divergence = watch.as_mut().and_then(|watch| watch.after_pass(module, pass).err());
            // The error only stops the manager; `divergence` is what is reported.
            if divergence.is_some() { Err(PassError::Input(Vec::new())) } else { Ok(()) }
        };
        let is_watched = self.check_each || !self.print_after.is_empty();
        let mut manager = PassManager {
            checks,
            verify_each: self.verify_each,
            only,
            after_pass: if is_watched { Some(&mut after_pass) } else { None },
        };
        let outcome = manager.run(&mut module, &passes[usize::from(infers)..]);
        stats.extend(
            outcome.map_err(|error| divergence.map_or_else(|| error.into(), Failure::from))?,
        );
        if self.stats {
            print_stats(&stats);
        }
        if self.remarks {
            print_remarks(&module, registry.analysis("copies")?, only);
        }
        let operand_types = match self.operand_types {
            OperandTypesChoice::Keep => OperandTypes::Keep,
            OperandTypesChoice::Always => OperandTypes::Always,
            OperandTypesChoice::Never => OperandTypes::Never,
        };
        write_to(self.output.as_deref(), |mut out| {
            ossa::text::print(&module, operand_types, &mut out)
        })?;
        Ok(Status::Done)
    }

    fn print_after(&self, module: &Module, pass: &PassStats, only: Option<&[FunctionId]>) {
        if self.print_after.iter().any(|name| name == pass.name) {
            remark(format_args!("// after {}", pass.name));
            for (id, view) in
                module.bodies().filter(|(id, _)| only.is_none_or(|only| only.contains(id)))
            {
                remark(display::to_string(module, |printer| {
                    printer.function(module.header(id), Some(view.function), None)
                }));
            }
        }
    }
}

pub fn refuse_raw(module: &Module) -> Result<(), Failure> {
    let Some(header) = module
        .bodies()
        .map(|(id, _)| module.header(id))
        .find(|header| module.stage_of(header) == Stage::Raw)
    else {
        return Ok(());
    };
    let mut error = Diagnostic::error(
        "raw-sil",
        format!("`-O` needs canonical SIL, and @{} is raw", &module.cx[header.name]),
    );
    if let Some((source, offset)) = module.source.as_ref().zip(header.offset) {
        error = error.at(source, source.token_span(offset as usize));
    }
    error.notes.push("a module without the line `sil_stage canonical` is raw".to_owned());
    let help =
        format!("this prints canonical SIL:\n{}", canonical_sil_command("FILE.swift".as_ref()));
    Err(Failure { status: Status::Unusable, diagnostics: vec![error.with_help(help)] })
}

fn print_remarks(module: &Module, copies: AnalysisPrinter, only: Option<&[FunctionId]>) {
    (copies.prepare)(module);
    for (_, view) in module.bodies().filter(|(id, _)| only.is_none_or(|only| only.contains(id))) {
        for record in (copies.records)(view, Default::default()) {
            remark(format_args!("remark: in @{}: {}", &module.cx[view.name()], record.text));
        }
    }
}

fn print_stats(stats: &[PassStats]) {
    remark(format_args!("{:<28} {:>9} {:>10}  rewrites", "pass", "functions", "ms"));
    for pass in stats {
        let counters: Vec<String> =
            pass.counters.iter().map(|(what, count)| format!("{what} {count}")).collect();
        let milliseconds = pass.time.as_secs_f64() * 1e3;
        remark(
            format!(
                "{:<28} {:>9} {milliseconds:>10.2}  {}",
                pass.name,
                pass.changed.len(),
                counters.join(", ")
            )
            .trim_end(),
        );
    }
}
