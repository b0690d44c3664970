//! Finds the Swift toolchain on `PATH`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Where the compiled libraries may lie, seen from the folder of `sil-opt`.
const MODULE_FOLDERS: [&str; 2] = ["modules", "../lib/swift/linux"];

/// The programs and libraries of one Swift installation.
pub struct Toolchain {
    sil_opt: PathBuf,
    swiftc: PathBuf,
    /// Starts compiled programs where they find the Swift runtime, if the installation needs that.
    launcher: Option<PathBuf>,
    modules: PathBuf,
}

impl Toolchain {
    /// The toolchain whose `sil-opt` and `swiftc` are on `PATH`.
    pub fn find() -> Result<Self> {
        let tool = |name| which::which(name).with_context(|| format!("`{name}` is not on PATH"));
        let sil_opt = tool("sil-opt")?;
        let modules = [sil_opt.clone(), sil_opt.canonicalize()?]
            .iter()
            .flat_map(|program| MODULE_FOLDERS.map(|folder| program.with_file_name(folder)))
            .find(|folder| folder.join("Swift.swiftmodule").is_dir())
            .with_context(|| format!("no Swift.swiftmodule near {}", sil_opt.display()))?;
        Ok(Self { sil_opt, swiftc: tool("swiftc")?, launcher: tool("swift-run").ok(), modules })
    }

    /// A command that runs `sil-opt`.
    pub fn sil_opt(&self) -> Command {
        Command::new(&self.sil_opt)
    }

    /// A command that runs `swiftc`.
    pub fn swiftc(&self) -> Command {
        Command::new(&self.swiftc)
    }

    /// A command that runs a program that `swiftc` built.
    pub fn program(&self, path: &Path) -> Command {
        let Some(launcher) = &self.launcher else { return Command::new(path) };
        let mut command = Command::new(launcher);
        command.arg(path);
        command
    }

    /// What `swiftc --version` prints.
    pub fn version(&self) -> Result<String> {
        let output = self.swiftc().arg("--version").output().context("cannot start swiftc")?;
        ensure!(output.status.success(), "`swiftc --version` failed");
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// The file of the library `name` that has the given extension: `swiftmodule` or
    /// `swiftinterface`.
    pub fn library_file(&self, name: &str, extension: &str) -> Result<PathBuf> {
        let folder = self.modules.join(format!("{name}.swiftmodule"));
        let entries =
            fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
        // The shortest name passes over `.private.swiftinterface`.
        entries
            .filter_map(|entry| Some(entry.ok()?.path()))
            .filter(|path| path.extension().is_some_and(|found| found == extension))
            .min_by_key(|path| (path.as_os_str().len(), path.clone()))
            .with_context(|| format!("no .{extension} file in {}", folder.display()))
    }
}
