//! Builds the fuzzer with optimizations, and runs it.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo;

/// Passes `arguments` on to the fuzzer, which explains them.
pub fn run(arguments: &[OsString]) -> Result<()> {
    cargo::run("build --profile quick --package properties --bin fuzz", &[])?;
    let mut fuzzer = Command::new(cargo::target_folder().join("quick/fuzz"));
    let status = fuzzer.args(arguments).current_dir(cargo::workspace_root()).status();
    ensure!(status.context("cannot start the fuzzer")?.success(), "the fuzzer has failed");
    Ok(())
}
