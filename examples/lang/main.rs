//! A small functional language with closures and algebraic data types.
//!
//! ```sh
//! cargo run --example lang -- examples/lang/programs/queens.fun          # runs it
//! cargo run --example lang -- examples/lang/programs/queens.fun --sil    # prints it as SIL
//! ```

mod compile;
mod syntax;

use std::process::ExitCode;

use ossa::interp::RunOptions;
use ossa::ir::Module;

/// The verified module of a program.
pub(crate) fn translate(file: &str, source: &str) -> Result<Module, String> {
    let located = |((line, column), message)| format!("{file}:{line}:{column}: {message}");
    let mut items = syntax::parse(include_str!("prelude.fun")).map_err(located)?;
    items.extend(syntax::parse(source).map_err(located)?);
    let builder = compile::program(file, &items).map_err(located)?;
    ossa::complete(builder).map_err(|error| error.to_string())
}

/// What `module` prints, if it runs to its end and leaves nothing on the heap.
pub(crate) fn run(module: &Module) -> Result<String, String> {
    let execution = ossa::interp::run(module, &RunOptions::default());
    let fault = execution.outcome.err().map(|fault| *fault.diagnostic);
    match fault.into_iter().chain(execution.leaks).next() {
        Some(fault) => Err(fault.to_string()),
        None => Ok(String::from_utf8_lossy(&execution.output).into_owned()),
    }
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let read = |file: &str| {
        let source = std::fs::read_to_string(file).map_err(|error| format!("{file}: {error}"))?;
        translate(file, &source)
    };
    let outcome = match &args[..] {
        [file] => read(file).and_then(|module| run(&module)),
        [file, flag] if flag == "--sil" => read(file).map(|module| ossa::text::to_string(&module)),
        _ => Err("usage: lang FILE [--sil]".to_owned()),
    };
    outcome
        .inspect(|text| print!("{text}"))
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}
