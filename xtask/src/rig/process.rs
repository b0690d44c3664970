//! Runs a program with its output in files, since some of it is too large to hold.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

/// A folder with the files `stdout`, `stderr` and `status` of a finished program.
pub struct Outcome {
    folder: PathBuf,
    /// The exit status, unless a signal ended the program.
    pub code: Option<i32>,
}

impl Outcome {
    /// Runs `command`. To reach `limit` is an error, not an outcome.
    pub fn record(command: &mut Command, folder: &Path, limit: Duration) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::null())
            .stdout(File::create(folder.join("stdout"))?)
            .stderr(File::create(folder.join("stderr"))?)
            .spawn()
            .with_context(|| format!("cannot start {command:?}"))?;
        let Some(status) = child.wait_timeout(limit)? else {
            child.kill()?;
            child.wait()?;
            bail!("stopped after {limit:?}: {command:?}");
        };
        fs::write(folder.join("status"), status.code().map_or("signal".into(), |n| n.to_string()))?;
        Self::load(folder)
    }

    /// What `record` left in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let code = fs::read_to_string(folder.join("status"))?.parse().ok();
        Ok(Self { folder: folder.to_owned(), code })
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// A file that the program wrote, or `stdout`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn stdout(&self) -> Result<String> {
        read_text(&self.file("stdout"))
    }

    pub fn stderr(&self) -> Result<String> {
        read_text(&self.file("stderr"))
    }

    /// Fails with the program's first complaint, unless it succeeded.
    pub fn require_success(&self, program: &str) -> Result<&Self> {
        ensure!(self.succeeded(), "{program} {}", self.complaint()?);
        Ok(self)
    }

    /// How the program ended, and the start of what it said.
    pub fn complaint(&self) -> Result<String> {
        let stderr = self.stderr()?;
        let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let from_error = lines.clone().skip_while(|line| !line.starts_with("error"));
        let mut shown: Vec<_> = from_error.take(2).collect();
        if shown.is_empty() {
            shown = lines.filter(|line| !line.contains("warning:")).take(3).collect();
        }
        let end = self.code.map_or("crashed".into(), |code| format!("ended with status {code}"));
        Ok(format!("{end}: {}", shown.join(" ")))
    }
}

/// The content of a file, with replacements for bytes that are not UTF-8.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// A file that holds `text` for as long as the result lasts.
pub fn temporary_sil(text: &str) -> Result<NamedTempFile> {
    let file = tempfile::Builder::new().suffix(".sil").tempfile()?;
    fs::write(&file, text)?;
    Ok(file)
}

/// Fails at the first line in which a program has printed something else.
pub fn require_same_output(printed: &str, expected: &str) -> Result<()> {
    let same_lines = printed.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    ensure!(printed == expected, "the output differs at line {}", same_lines + 1);
    Ok(())
}
