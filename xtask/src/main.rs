//! Upkeep of the project, run as `cargo xtask COMMAND`.

mod cargo;
mod ci;
mod conformance;
mod fuzz;
mod standard_library;
mod swift;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

/// Upkeep of ossa.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Checks formatting, lints and docs, and runs every test. Needs only Rust.
    Ci,
    /// Compares ossa with the Swift toolchain on PATH, and prints each figure beside its target.
    Conformance(Box<conformance::Options>),
    /// Checks the properties on generated programs. `cargo xtask fuzz --help` lists its options.
    #[command(disable_help_flag = true)]
    Fuzz {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Regenerates the built-in table of library types from the Swift toolchain on PATH.
    StandardLibrary,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Ci => ci::run(),
        Task::Conformance(options) => conformance::run(*options),
        Task::Fuzz { arguments } => fuzz::run(&arguments),
        Task::StandardLibrary => standard_library::run(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
