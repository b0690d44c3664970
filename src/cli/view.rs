//! `ossa view`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::ValueEnum;
use ossa::ir::{Diagnostic, FunctionId, Module, Pass, PassManager, PassStats, Registry};
use ossa::view::{Page, to_dot, to_svg};

use super::input::{Common, select_functions};
use super::output::{remark, write_to};
use super::pipeline::{Pipeline, run_passes};
use super::progress::Phase;
use super::status::{Failure, Outcome, Status};

/// How many instructions may be drawn again and again, after each pass that changes them.
const MAX_FOLLOWED: usize = 100_000;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ossa view Module.sil -o page.html
  ossa view Module.sil --passes mem2reg,dce -o page.html
  ossa view Module.sil --function main -o main.svg")]
pub struct View {
    /// The SIL file, or - for standard input
    pub file: PathBuf,
    /// Writes to OUT, whose extension gives the format
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: by the extension of OUT, or else html]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Draws only this function
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    #[command(flatten)]
    pipeline: Pipeline,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A page with all functions, before and after each pass
    #[value(alias = "htm")]
    Html,
    /// The graph of one function, after the last pass
    Svg,
    /// The same for Graphviz
    #[value(alias = "gv")]
    Dot,
}

impl View {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        let (format, passes) = (self.format()?, self.pipeline.resolve(registry)?);
        let mut module = common.read_whole(&self.file)?;
        let mut ids = select_functions(&module, &self.functions)?;
        if let Some(&id) = ids.iter().find(|&&id| module.body(id).is_none())
            && !self.functions.is_empty()
        {
            let message = format!("@{} has no body to draw", &module.cx[module.header(id).name]);
            return Err(Failure::message(Status::Unusable, message));
        }
        ids.retain(|&id| module.body(id).is_some());
        match (format, &ids[..]) {
            (Format::Html, _) => self.page(&mut module, &ids, &passes, registry),
            (_, &[id]) => self.graph(&mut module, id, &passes, registry, format),
            _ => Err(choose_function(format!("a graph shows one function, not {}", ids.len()))),
        }
    }

    fn format(&self) -> Result<Format, Failure> {
        let extension = self.output.as_ref().and_then(|path| path.extension());
        match (self.format, extension.map(|extension| extension.to_string_lossy())) {
            (Some(format), _) => Ok(format),
            (None, Some(extension)) => Format::from_str(&extension, true).map_err(|_| {
                let message = format!("cannot write .{extension}; use .html, .svg or .dot");
                Failure::message(Status::Unusable, message)
            }),
            (None, None) if self.output.is_none() && io::stdout().is_terminal() => {
                Err(Failure::message(Status::Unusable, "say where the page goes: `-o page.html`"))
            }
            (None, None) => Ok(Format::Html),
        }
    }

    fn page(
        &self,
        module: &mut Module,
        ids: &[FunctionId],
        passes: &[Pass],
        registry: &Registry,
    ) -> Outcome {
        let size: usize =
            ids.iter().filter_map(|&id| module.body(id)).map(|it| it.inst_capacity()).sum();
        if size > MAX_FOLLOWED && !passes.is_empty() && self.functions.is_empty() {
            return Err(choose_function(format!(
                "{size} instructions are too many to draw after each pass"
            )));
        }
        let title = self.file.file_name().filter(|&name| name != "-").unwrap_or("<stdin>".as_ref());
        let checks = registry.checks();
        let mut page = Page::new(title.to_string_lossy(), checks);
        let phase = Phase::of_spans("drawing", || ids.len() * checks.len());
        page.add("input", module, ids)?;
        drop(phase);

        let mut outcome = Ok(Status::Done);
        if !passes.is_empty() {
            // All functions are optimized, so that those drawn look as `ossa opt` leaves them.
            let mut draw = |module: &Module, pass: &PassStats| {
                let is_chosen = |id: &&FunctionId| self.functions.is_empty() || ids.contains(id);
                let changed: Vec<_> = pass.changed.iter().filter(is_chosen).copied().collect();
                Ok(page.add(pass.name, module, &changed)?)
            };
            let mut manager =
                PassManager { checks, verify_each: true, keep_ids: true, ..Default::default() };
            let done = self.pipeline.admit(module, passes, &mut manager)?;
            done.iter().try_for_each(|pass| draw(module, pass))?;
            manager.after_pass = Some(&mut draw);
            // A pass that breaks a function is worth seeing, so the page is written all the same.
            let stats = run_passes(module, &passes[done.len()..], &mut manager);
            outcome = stats.map(|_| Status::Done).map_err(Failure::from);
        }
        write_to(self.output.as_deref(), |out| page.write(out))?;
        mention_errors(page.errors());
        outcome
    }

    fn graph(
        &self,
        module: &mut Module,
        id: FunctionId,
        passes: &[Pass],
        registry: &Registry,
        format: Format,
    ) -> Outcome {
        let (checks, name) = (registry.checks(), module.header(id).name);
        if !passes.is_empty() {
            let mut manager = PassManager { checks, ..Default::default() };
            let done = self.pipeline.admit(module, passes, &mut manager)?;
            run_passes(module, &passes[done.len()..], &mut manager)?;
        }
        let Some(view) = module.find_function(name).and_then(|id| module.body(id)) else {
            let message = format!("the passes have removed @{}", &module.cx[name]);
            return Err(Failure::message(Status::Unusable, message));
        };
        let findings = ossa::ir::verify(module, &[id], checks)?.diagnostics;
        let text = if format == Format::Svg { to_svg } else { to_dot }(view, &findings);
        write_to(self.output.as_deref(), |out| out.write_all(text.as_bytes()))?;
        mention_errors(findings.iter().filter(|finding| finding.is_error()).count());
        Ok(Status::Done)
    }
}

fn choose_function(message: String) -> Failure {
    Failure::unusable(
        Diagnostic::error("usage", message).with_help("choose with `--function NAME`"),
    )
}

fn mention_errors(count: usize) {
    match count {
        0 => {}
        1 => remark("note: 1 error is drawn"),
        _ => remark(format_args!("note: {count} errors are drawn")),
    }
}
