//! Upkeep of the project, run as `cargo xtask COMMAND`.

mod cargo;
mod ci;
#[allow(dead_code)]
mod swift;

use clap::Parser;

/// Upkeep of ossa.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Checks formatting, lints and docs, and runs every test. Needs only Rust.
    Ci,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Ci => ci::run(),
    }
}
