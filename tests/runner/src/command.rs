//! Runs the commands of a `RUN` line, without a shell.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

/// How a command is to end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Exactly(i32),
    /// The input has faults or cannot be used. A crash does not count.
    Refused,
}

/// The arguments of one `ossa` command.
#[derive(Debug, PartialEq)]
pub struct Invocation(pub Vec<String>);

impl Invocation {
    /// `ossa verify` with these arguments, reporting in JSON.
    pub fn verify_as_json(mut arguments: Vec<String>) -> Self {
        if let Some(at) = arguments.iter().position(|argument| argument == "--format") {
            arguments.drain(at..arguments.len().min(at + 2));
        }
        arguments.retain(|argument| !argument.starts_with("--format="));
        arguments.splice(0..0, ["verify", "--format", "json"].map(String::from));
        Self(arguments)
    }
}

/// What the last command of a pipeline did.
pub struct Output {
    pub stdout: String,
    /// Of every command in the pipeline.
    pub stderr: String,
    status: ExitStatus,
}

impl Output {
    pub fn require(&self, status: Status) -> Result<()> {
        let (met, wanted) = match status {
            Status::Exactly(code) => (self.status.code() == Some(code), code.to_string()),
            Status::Refused => (matches!(self.status.code(), Some(1 | 2)), "1 or 2".to_owned()),
        };
        ensure!(met, "wanted status {wanted}, got {}\n{}{}", self.status, self.stdout, self.stderr);
        Ok(())
    }
}

/// The commands of one test file.
pub struct Session<'a> {
    ossa: &'a Path,
    file: &'a Path,
    scratch: TempDir,
}

impl<'a> Session<'a> {
    pub fn new(ossa: &'a Path, file: &'a Path) -> Result<Self> {
        Ok(Self { ossa, file, scratch: TempDir::new()? })
    }

    /// Runs each command on the output of the one before. All but the last must succeed.
    pub fn run(&self, pipeline: &[Invocation]) -> Result<Output> {
        let pipe = self.scratch.path().join("pipe");
        let mut previous: Option<Output> = None;
        for Invocation(arguments) in pipeline {
            let mut command = Command::new(self.ossa);
            command.args(arguments.iter().map(|argument| self.substitute(argument)));
            let mut stderr = String::new();
            if let Some(previous) = previous {
                previous.require(Status::Exactly(0))?;
                fs::write(&pipe, previous.stdout)?;
                command.stdin(File::open(&pipe)?);
                stderr = previous.stderr;
            }
            let output = command.env("NO_COLOR", "1").output().context("cannot start ossa")?;
            stderr += &String::from_utf8(output.stderr)?;
            let stdout = String::from_utf8(output.stdout)?;
            previous = Some(Output { stdout, stderr, status: output.status });
        }
        previous.context("no command")
    }

    fn substitute(&self, argument: &str) -> String {
        let folder = self.file.parent().unwrap_or(Path::new("."));
        argument
            .replace("%s", &self.file.to_string_lossy())
            .replace("%S", &folder.to_string_lossy())
            .replace("%t", &self.scratch.path().join("scratch").to_string_lossy())
    }
}

/// Splits the text of a `RUN` line into commands. `not` before the last gives a status.
pub fn parse_pipeline(text: &str) -> Result<(Vec<Invocation>, Option<Status>)> {
    let words = shlex::split(text).context("a quote is not closed")?;
    let mut status = None;
    let mut pipeline = Vec::new();
    for mut command in words.split(|word| word == "|") {
        ensure!(status.is_none(), "only the last command may start with `not`");
        if command.first().is_some_and(|word| word == "not") {
            status = Some(Status::Refused);
            command = &command[1..];
        }
        match command {
            [program, arguments @ ..] if program == "ossa" => {
                pipeline.push(Invocation(arguments.to_vec()));
            }
            _ => bail!("every command starts with `ossa`"),
        }
    }
    Ok((pipeline, status))
}
