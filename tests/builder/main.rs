//! The builder, as a front end uses it.

mod misuse;
mod programs;
mod random;

use ossa::interp::{Execution, RunOptions};
use ossa::ir::build::{BuildError, FunctionBuilder, ModuleBuilder, Signature, Value};
use ossa::ir::{Module, Source, Type};

type Result<T = ()> = std::result::Result<T, BuildError>;

/// Defines `run`, which returns the integer that `body` gives.
fn define_run(
    module: &mut ModuleBuilder,
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<Value>,
) -> Result {
    let run = module.declare_function("run", Signature::new().returns(Type::INT64))?;
    let mut f = module.define(run)?;
    let result = body(&mut f)?;
    f.ret(result)?;
    f.finish()
}

fn read_back(module: &Module) -> Module {
    let text = ossa::text::to_string(module);
    let reading = ossa::text::read(Source::new("built.sil", text.clone()), &Default::default());
    let module = reading.into_result().unwrap_or_else(|errors| panic!("{errors:#?}\n{text}"));
    assert_eq!(ossa::text::to_string(&module), text);
    module
}

fn run_cleanly(module: &Module) -> Execution {
    let execution = ossa::interp::run(module, &RunOptions::entry("run"));
    let fault = execution.outcome.as_ref().err().map(|fault| &*fault.diagnostic);
    if let Some(fault) = fault.or(execution.leaks.first()) {
        panic!("{fault}\n{}", ossa::text::to_string(module));
    }
    execution
}

/// What `run` returns and how often it retains. The result must be the same when the plain SSA is
/// printed and read back, and when it is optimized.
fn outcome(builder: ModuleBuilder) -> (i128, u64) {
    let mut built = builder.finish().unwrap();
    let mut read = read_back(&built);
    let registry = ossa::registry();
    let warnings = ossa::compile_with(&mut built, &registry, &[]).unwrap();
    assert!(warnings.is_empty(), "{warnings:#?}");
    let execution = run_cleanly(&read_back(&built));
    ossa::compile_with(&mut read, &registry, &["O"]).unwrap();
    assert_eq!(run_cleanly(&read).difference_from(&execution), None);
    (execution.outcome.unwrap().as_int().unwrap(), execution.stats.retains)
}
