//! Everything that a change must pass, the quickest check first.

use anyhow::Result;

use crate::cargo;

/// Runs the checks, and stops at the first that fails.
pub fn run() -> Result<()> {
    cargo::run("fmt --all --check", &[])?;
    cargo::run("check --workspace --locked", &[])?;
    cargo::run("clippy --workspace --locked --all-targets -- --deny warnings", &[])?;
    cargo::run("doc --workspace --locked --no-deps", &[("RUSTDOCFLAGS", "--deny warnings")])?;
    cargo::run("test --workspace --locked --no-fail-fast", &[])
}
