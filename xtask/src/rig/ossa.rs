//! Runs the `ossa` under test.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use super::process::Outcome;

const LIMIT: Duration = Duration::from_secs(300);

/// The program.
pub struct Ossa(PathBuf);

/// An outcome whose files last as long as this value.
pub struct Run {
    outcome: Outcome,
    _folder: TempDir,
}

impl Deref for Run {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        &self.outcome
    }
}

impl Run {
    /// One of the counts that `--stats` has printed.
    pub fn count(&self, field: &str) -> Result<u64> {
        let stats: Value = serde_json::from_str(self.stderr()?.lines().last().unwrap_or_default())?;
        stats[field].as_u64().with_context(|| format!("no count of {field}"))
    }
}

/// A native program, which lasts as long as this value.
pub struct Built {
    /// The command that has built it.
    pub build: Command,
    folder: TempDir,
}

impl Built {
    pub fn command(&self) -> Command {
        Command::new(self.folder.path().join("program"))
    }

    /// What it prints. It must succeed.
    pub fn output(&self) -> Result<String> {
        Outcome::record(&mut self.command(), self.folder.path(), LIMIT)?
            .require_success("the program")?
            .stdout()
    }
}

/// One line of `ossa verify --format json`.
pub struct Finding {
    pub is_error: bool,
    pub kind: String,
    pub function: String,
    pub line: u64,
    pub message: String,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kind, function, line, message, .. } = self;
        write!(out, "line {line}: [{kind}] {message} (@{function})")
    }
}

/// What the verifier says of one file.
pub struct Verification {
    pub findings: Vec<Finding>,
    /// The counts of `--stats`; null if the file could not be read.
    pub stats: Value,
}

impl Verification {
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error)
    }
}

impl Ossa {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self(path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?))
    }

    /// `ossa ARGUMENTS FILE`, with an empty `PATH` so that it cannot lean on Swift.
    pub fn command(&self, arguments: &[&str], file: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command.args(arguments).arg(file).env("PATH", "");
        command
    }

    /// Runs a command that may fail.
    pub fn attempt(&self, arguments: &[&str], file: &Path) -> Result<Run> {
        let folder = tempfile::tempdir()?;
        let outcome = Outcome::record(&mut self.command(arguments, file), folder.path(), LIMIT)?;
        Ok(Run { outcome, _folder: folder })
    }

    /// Runs a command that must succeed.
    pub fn run(&self, arguments: &[&str], file: &Path) -> Result<Run> {
        let run = self.attempt(arguments, file)?;
        run.require_success("ossa")?;
        Ok(run)
    }

    /// `ossa build OPTIONS FILE`, which must succeed. It needs `PATH`, to find the linker.
    pub fn build(&self, options: &[&str], file: &Path) -> Result<Built> {
        let (mut build, folder) = (Command::new(&self.0), tempfile::tempdir()?);
        build.arg("build").args(options).arg(file).arg("-o").arg(folder.path().join("program"));
        Outcome::record(&mut build, folder.path(), LIMIT)?.require_success("ossa")?;
        Ok(Built { build, folder })
    }

    /// The names of the analyses in the registry.
    pub fn analyses(&self) -> Result<Vec<String>> {
        self.listed("`ossa analyze`:\n")
    }

    /// The names of the passes in the registry.
    pub fn passes(&self) -> Result<Vec<String>> {
        self.listed("--passes`:\n")
    }

    fn listed(&self, heading: &str) -> Result<Vec<String>> {
        let listing = String::from_utf8(Command::new(&self.0).arg("passes").output()?.stdout)?;
        let (_, section) =
            listing.split_once(heading).with_context(|| format!("no list under {heading:?}"))?;
        let names = section.lines().map_while(|line| line.split_whitespace().next());
        Ok(names.map(String::from).collect())
    }

    /// Verifies `file`. Faults in it are no failure; a crash is.
    pub fn verify(&self, file: &Path) -> Result<Verification> {
        let run = self.attempt(&["verify", "--format", "json", "--stats"], file)?;
        ensure!(matches!(run.code, Some(0..=2)), "ossa {}", run.complaint()?);
        let finding = |line| {
            let object: Value = serde_json::from_str(line)?;
            let text = |key| object[key].as_str().unwrap_or_default().to_owned();
            Ok(Finding {
                is_error: object["severity"] == "error",
                kind: text("kind"),
                function: text("function"),
                line: object["line"].as_u64().unwrap_or(0),
                message: text("message"),
            })
        };
        let findings = run.stdout()?.lines().map(finding).collect::<Result<_>>()?;
        let stats = run.stderr()?.lines().last().and_then(|line| serde_json::from_str(line).ok());
        let verification = Verification { findings, stats: stats.unwrap_or_default() };
        let is_clean = verification.errors().next().is_none();
        ensure!(is_clean == run.succeeded(), "ossa {}", run.complaint()?);
        Ok(verification)
    }
}
