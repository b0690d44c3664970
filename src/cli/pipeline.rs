//! The choice of passes, and what a module goes through before they run.

use ossa::ir::{
    Check, Crash, Diagnostic, FunctionId, Module, Pass, PassError, PassManager, PassStats,
    Registry, Stage, Verdict,
};
use ossa::transforms::infer;

use super::load::canonical_sil_command;
use super::output::report;
use super::progress::Phase;
use super::status::Failure;

#[derive(clap::Args)]
pub struct Pipeline {
    /// Runs the standard pipeline
    #[arg(short = 'O', conflicts_with = "passes")]
    optimize: bool,
    /// Runs these passes, in order; `ossa passes` lists them
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    passes: Vec<String>,
}

impl Pipeline {
    pub fn has_passes(&self) -> bool {
        self.optimize || !self.passes.is_empty()
    }

    pub fn resolve(&self, registry: &Registry) -> Result<Vec<Pass>, Failure> {
        Ok(if self.optimize { registry.resolve(["O"]) } else { registry.resolve(&self.passes) }?)
    }

    /// Refuses a module that `passes` cannot work on. If the first of them infers the ownership
    /// that the checks need, it is run here, and what it did is returned.
    pub fn admit(
        &self,
        module: &mut Module,
        passes: &[Pass],
        manager: &mut PassManager<'_>,
    ) -> Result<Vec<PassStats>, Failure> {
        if self.optimize {
            refuse_raw(module)?;
        }
        if passes.first().is_none_or(|first| first.name() != infer::PASS.name) {
            return require_valid(module, manager.checks).map(|()| Vec::new());
        }
        let (verdict, stats) = ossa::infer_ownership(module, manager)?;
        accept(module, verdict).map(|()| stats)
    }
}

/// Runs `checks` on all of `module`, and fails if they find an error.
pub fn require_valid(module: &mut Module, checks: &[Check]) -> Result<(), Failure> {
    if checks.is_empty() {
        return Ok(());
    }
    let verdict = verify(module, None, checks)?;
    accept(module, verdict)
}

/// Runs `checks` on `only` these functions, or else on all of `module`.
pub fn verify(
    module: &Module,
    only: Option<&[FunctionId]>,
    checks: &[Check],
) -> Result<Verdict, Crash> {
    let bodies = || only.map_or_else(|| module.bodies().count(), <[_]>::len);
    let _phase = Phase::of_spans("verifying", || bodies() * checks.len());
    match only {
        Some(ids) => ossa::ir::verify(module, ids, checks),
        None => ossa::ir::verify_module(module, checks),
    }
}

pub fn run_passes(
    module: &mut Module,
    passes: &[Pass],
    manager: &mut PassManager<'_>,
) -> Result<Vec<PassStats>, PassError> {
    let _phase = Phase::of_spans("running passes", || {
        let bodies = manager.only.map_or_else(|| module.bodies().count(), <[_]>::len);
        let on_functions = passes.iter().filter(|pass| matches!(pass, Pass::Function(_))).count();
        let verifications = if manager.verify_each { passes.len() / 2 } else { 1 };
        bodies * (on_functions + verifications * manager.checks.len())
    });
    manager.run(module, passes)
}

fn accept(module: &mut Module, verdict: Verdict) -> Result<(), Failure> {
    if verdict.has_errors() {
        return Err(Failure::found(verdict.diagnostics));
    }
    report(&verdict.diagnostics);
    module.set_aside(&verdict.tolerated);
    Ok(())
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
    Err(Failure::unusable(error.with_help(help)))
}
