//! Upkeep of the project, run as `cargo xtask COMMAND`.

mod bench;
mod browser;
mod cargo;
mod ci;
mod conformance;
mod fuzz;
mod fuzz_reader;
mod rig;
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
    /// Tests the pages of `ossa view` in headless Chromium, and leaves screenshots.
    Browser(browser::Options),
    /// Compares ossa with the Swift toolchain on PATH, and prints each figure beside its target.
    Conformance(Box<rig::Options<conformance::Section>>),
    /// Times ossa and the Swift toolchain on PATH in turn, and prints ratios and peak memory.
    Bench(Box<rig::Options<bench::Section>>),
    /// Runs a command once, and prints its time and peak memory.
    #[command(hide = true)]
    Weigh {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, required = true)]
        command: Vec<OsString>,
    },
    /// Checks the properties on generated programs. `cargo xtask fuzz --help` lists its options.
    #[command(disable_help_flag = true)]
    Fuzz {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Fuzzes the reader and the verifier with libFuzzer. Needs a C++ compiler.
    FuzzReader {
        /// How long to go on
        #[arg(long, default_value_t = 60)]
        seconds: u32,
    },
    /// Regenerates the built-in table of library types from the Swift toolchain on PATH.
    StandardLibrary,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Browser(options) => browser::run(&options),
        Task::Ci => ci::run(),
        Task::Conformance(options) => options.run(),
        Task::Bench(options) => options.run(),
        Task::Weigh { command } => rig::cost::weigh(&command),
        Task::Fuzz { arguments } => fuzz::run(&arguments),
        Task::FuzzReader { seconds } => fuzz_reader::run(seconds),
        Task::StandardLibrary => standard_library::run(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

#[test]
fn the_tasks_in_the_manual_exist_with_their_options() {
    let tasks = file_test::manual::tasks(cargo::workspace_root()).unwrap();
    assert!(!tasks.is_empty());
    for words in tasks {
        let parsed = Task::try_parse_from(["xtask".to_owned()].iter().chain(&words));
        assert_eq!(parsed.err().map(|error| error.to_string()), None, "{words:?}");
    }
}
