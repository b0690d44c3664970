//! The back end: native code does what the interpreter does, and leaks nothing.

mod builtins;
mod command;
mod corners;
mod embedding;
mod generated;
mod programs;

use ossa::codegen::{Call, Jit, JitOptions, Options};
use ossa::ir::{Module, PassManager, Source};

/// What `ossa build` runs, with and without `-O`, and no pass at all.
const PIPELINES: [&[&str]; 3] = [&[], &["lower"], &["O", "lower"]];

fn read(text: &str) -> Module {
    let source = Source::new("test.sil", text.to_owned());
    let mut module = ossa::text::read(source, &Default::default()).into_result().unwrap();
    module.whole_module = true;
    module
}

fn run_passes(module: &mut Module, passes: &[&str]) {
    let registry = ossa::registry();
    let mut manager = PassManager { checks: registry.checks(), ..Default::default() };
    manager.run(module, &registry.resolve(passes).unwrap()).unwrap();
}

fn checking_leaks() -> Options {
    Options { check_leaks: true, ..Options::default() }
}

fn compile(module: &Module, entry: &str, code: Options) -> Jit {
    Jit::compile(module, JitOptions { code, ..JitOptions::entry(entry) })
        .unwrap_or_else(|error| panic!("{error}"))
}

#[allow(unsafe_code)]
fn call(jit: &mut Jit, entry: &str, arguments: &[i64]) -> Call {
    // SAFETY: the programs of these tests have no undefined behavior.
    unsafe { jit.call(entry, arguments) }
}
