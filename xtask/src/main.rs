//! Upkeep of the project, run as `cargo xtask COMMAND`.

mod cargo;
mod ci;
mod standard_library;
#[allow(dead_code)]
mod swift;

use clap::Parser;

/// Upkeep of ossa.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Checks formatting, lints and docs, and runs every test. Needs only Rust.
    Ci,
    /// Regenerates the built-in table of library types from the Swift toolchain on PATH.
    StandardLibrary,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Ci => ci::run(),
        Task::StandardLibrary => standard_library::run(),
    }
}
