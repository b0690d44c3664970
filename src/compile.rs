//! From plain SSA to a verified module, in one call.

use std::fmt;

use ir_core::build::{BuildError, ModuleBuilder};
use ir_core::{
    Check, Crash, Diagnostic, FunctionId, Module, Pass, PassError, PassManager, PassStats,
    Registry, UnknownName, Verdict,
};
use ir_transforms::infer;

/// Why there is no valid module. `Debug` prints what `Display` does, so `main` can return it.
#[derive(thiserror::Error)]
pub enum Error {
    /// The builder was misused.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The program has faults, such as a noncopyable value that is used twice.
    #[error("{}", rendered(.0))]
    Faults(Vec<Diagnostic>),
    /// A pass is not registered.
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    /// A pass or check has panicked, or a pass has made a valid function invalid.
    #[error("{}", with_findings(.0))]
    Pass(PassError),
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl From<PassError> for Error {
    fn from(error: PassError) -> Self {
        match error {
            PassError::Input(faults) => Self::Faults(faults),
            other => Self::Pass(other),
        }
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(faults: Vec<Diagnostic>) -> Self {
        Self::Faults(faults)
    }
}

impl From<Crash> for Error {
    fn from(crash: Crash) -> Self {
        Self::Pass(crash.into())
    }
}

fn rendered(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n")
}

fn with_findings(error: &PassError) -> String {
    match error {
        PassError::Broke { diagnostics, .. } => format!("{error}\n{}", rendered(diagnostics)),
        _ => error.to_string(),
    }
}

/// Finishes what `builder` has built, infers its ownership, and verifies it.
#[track_caller]
pub fn complete(builder: ModuleBuilder) -> Result<Module, Error> {
    finish(builder, &[])
}

/// Does what [`complete`] does, and then optimizes.
#[track_caller]
pub fn compile(builder: ModuleBuilder) -> Result<Module, Error> {
    finish(builder, &["O"])
}

#[track_caller]
fn finish(builder: ModuleBuilder, passes: &[&str]) -> Result<Module, Error> {
    let mut module = builder.finish()?;
    compile_with(&mut module, &crate::registry(), passes)?;
    Ok(module)
}

/// Runs `infer-ownership` through `manager`, on a module that need not verify yet, and then verifies
/// the module with the manager's checks. Whatever they find is a fault of the input, and is in the
/// verdict.
pub fn infer_ownership(
    module: &mut Module,
    manager: &mut PassManager<'_>,
) -> Result<(Verdict, Vec<PassStats>), PassError> {
    let checks = std::mem::take(&mut manager.checks);
    let outcome = infer_and_verify(module, manager, checks);
    manager.checks = checks;
    outcome
}

fn infer_and_verify(
    module: &mut Module,
    manager: &mut PassManager<'_>,
    checks: &[Check],
) -> Result<(Verdict, Vec<PassStats>), PassError> {
    let awaiting = module.bodies().filter(|(_, view)| infer::awaits_inference(view));
    let awaiting: Vec<FunctionId> = awaiting.map(|(id, _)| id).collect();
    let unsound = ir_core::verify(module, &awaiting, &ir_verify::WELL_FORMED)?;
    if unsound.has_errors() {
        return Err(PassError::Input(unsound.diagnostics));
    }
    // Only before a function is edited can a finding point into the text that it was read from.
    let is_independent = |check: &&Check| check.name != "ownership" && module.source.is_some();
    let independent: Vec<Check> = checks.iter().filter(is_independent).copied().collect();
    let early = ir_core::verify(module, &awaiting, &independent)?.diagnostics;

    let stats = manager.run(module, &[Pass::Module(infer::PASS)])?;
    let mut verdict = ir_core::verify_module(module, checks)?;
    let mut twins = std::collections::HashMap::<_, Vec<Diagnostic>>::new();
    for finding in early.into_iter().rev() {
        twins.entry((finding.kind, finding.function.clone())).or_default().push(finding);
    }
    for finding in &mut verdict.diagnostics {
        let key = (finding.kind, finding.function.clone());
        if let Some(twin) = twins.get_mut(&key).and_then(Vec::pop) {
            *finding = twin;
        }
    }
    Ok((verdict, stats))
}

/// Infers the ownership of `module`, verifies it with the checks of `registry`, runs `passes`, and
/// verifies what they have changed. Gives the warnings.
pub fn compile_with(
    module: &mut Module,
    registry: &Registry,
    passes: &[&str],
) -> Result<Vec<Diagnostic>, Error> {
    let passes = registry.resolve(passes)?;
    let mut manager = PassManager { checks: registry.checks(), ..PassManager::default() };
    let (verdict, _) = infer_ownership(module, &mut manager)?;
    if verdict.has_errors() {
        return Err(Error::Faults(verdict.diagnostics));
    }
    module.set_aside(&verdict.tolerated);
    manager.run(module, &passes)?;
    Ok(verdict.diagnostics)
}
