//! `ossa opt`.

use std::path::{Path, PathBuf};

use ossa::ir::display::{self, OperandTypes};
use ossa::ir::{
    AnalysisPrinter, FunctionId, Module, Pass, PassError, PassManager, PassStats, Registry,
};

use super::check_each;
use super::input::{Common, select_functions};
use super::output::{destinations, remark, write_to};
use super::pipeline::{Pipeline, run_passes};
use super::status::{Failure, Outcome, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ossa opt -O Module.sil -o Optimized.sil
  ossa opt --passes mem2reg,dce --print-after mem2reg Module.sil
  ossa opt -O First.sil Second.sil -o optimized/")]
pub struct Opt {
    /// The SIL files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub pipeline: Pipeline,
    /// Writes to OUT, which is replaced only on success; or into it, if it is a folder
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
        let passes = self.pipeline.resolve(registry)?;
        for name in &self.print_after {
            if registry.pass(name).map(|_| passes.iter().all(|pass| pass.name() != name))? {
                return Err(Failure::message(
                    Status::Unusable,
                    format!("`--print-after {name}` names a pass that does not run"),
                ));
            }
        }
        let outputs = destinations(&self.files, self.output.as_deref())?;
        common.each_module(&self.files, |position, module| {
            self.optimize(module, &passes, registry, outputs[position].as_deref())
        })
    }

    fn optimize(
        &self,
        module: &mut Module,
        passes: &[Pass],
        registry: &Registry,
        output: Option<&Path>,
    ) -> Outcome {
        let only = select_functions(module, &self.functions)?;
        let only = (!self.functions.is_empty()).then_some(&only[..]);
        let checks = if self.no_verify { &[] } else { registry.checks() };
        let mut manager = PassManager { checks, only, ..PassManager::default() };
        let mut stats = self.pipeline.admit(module, passes, &mut manager)?;
        stats.iter().for_each(|pass| self.print_after(module, pass, only));
        let start_watch = || check_each::start(module, self.entry.as_deref());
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
            ..PassManager::default()
        };
        let outcome = run_passes(module, &passes[stats.len()..], &mut manager);
        stats.extend(
            outcome.map_err(|error| divergence.map_or_else(|| error.into(), Failure::from))?,
        );
        if self.stats {
            print_stats(&stats);
        }
        if self.remarks {
            print_remarks(module, registry.analysis("copies")?, only);
        }
        let operand_types = match self.operand_types {
            OperandTypesChoice::Keep => OperandTypes::Keep,
            OperandTypesChoice::Always => OperandTypes::Always,
            OperandTypesChoice::Never => OperandTypes::Never,
        };
        write_to(output, |mut out| ossa::text::print(module, operand_types, &mut out))?;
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
