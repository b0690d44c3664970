//! Runs cargo on the workspace.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The root of the workspace.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// Cargo with space-separated `arguments`.
pub fn command(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments.split(' ')).current_dir(workspace_root());
    command
}

/// Runs cargo with space-separated `arguments` and extra `variables`, showing its output.
pub fn run(arguments: &str, variables: &[(&str, &str)]) -> Result<()> {
    eprintln!("$ cargo {arguments}");
    let status = command(arguments)
        .envs(variables.iter().copied())
        .status()
        .context("cannot start cargo")?;
    ensure!(status.success(), "`cargo {arguments}` failed");
    Ok(())
}

/// Where cargo puts what it builds.
pub fn target_folder() -> PathBuf {
    workspace_root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}
