//! Asks Swift, and keeps each answer on disk under a hash of its version and the question.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::process::Outcome;
use crate::swift::Toolchain;

const TOOL_LIMIT: Duration = Duration::from_secs(3600);
const PROGRAM_LIMIT: Duration = Duration::from_secs(120);

/// A file for Swift to read. Swift sees it under `name` in its working folder, so that no answer
/// depends on where the file came from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    /// The SIL of the module `main`.
    pub fn main(text: &'a str) -> Self {
        Self { name: "main.sil", text }
    }
}

/// Swift, with a memory.
pub struct Oracle {
    pub toolchain: Toolchain,
    pub version: String,
    cache: PathBuf,
}

impl Oracle {
    pub fn new(cache: &Path) -> Result<Self> {
        let toolchain = Toolchain::find()?;
        fs::create_dir_all(cache)?;
        Ok(Self { version: toolchain.version()?, toolchain, cache: cache.canonicalize()? })
    }

    pub fn sil_opt(&self, source: Source<'_>, arguments: &[&str]) -> Result<Outcome> {
        self.ask("sil-opt", self.toolchain.sil_opt(), source, arguments)
    }

    /// Fails unless `sil-opt` accepts the SIL of the module `main`.
    pub fn require_valid(&self, text: &str) -> Result<()> {
        let arguments = ["-enable-sil-verify-all", "-module-name", "main", "-o", "/dev/null"];
        self.sil_opt(Source::main(text), &arguments)?.require_success("sil-opt").map(drop)
    }

    pub fn swiftc(&self, source: Source<'_>, arguments: &[&str]) -> Result<Outcome> {
        self.ask("swiftc", self.toolchain.swiftc(), source, arguments)
    }

    /// The command with which `sil-opt` reads the compiled library `name`.
    pub fn library_command(&self, name: &str) -> Result<Command> {
        let mut command = self.toolchain.sil_opt();
        command.arg(self.toolchain.library_file(name, "swiftmodule")?);
        command.args(["-module-name", name]);
        Ok(command)
    }

    pub fn sil_opt_on_library(&self, name: &str, arguments: &[&str]) -> Result<Outcome> {
        let folder = self.entry(&[&["library", name], arguments].concat(), |folder| {
            let mut command = self.library_command(name)?;
            Outcome::record(command.args(arguments).current_dir(folder), folder, TOOL_LIMIT)?;
            Ok(())
        })?;
        Outcome::load(&folder)
    }

    /// What the module `main` prints when it is compiled with `options`. It must succeed.
    pub fn output_of(&self, source: Source<'_>, options: &[&str]) -> Result<String> {
        let arguments = [&["-module-name", "main", "-o", "program"], options].concat();
        let built = self.swiftc(source, &arguments)?;
        let program = built.require_success("swiftc")?.file("program");
        let folder =
            self.entry(&[&["run", source.name, source.text], options].concat(), |folder| {
                Outcome::record(&mut self.toolchain.program(&program), folder, PROGRAM_LIMIT)
                    .map(drop)
            })?;
        Outcome::load(&folder)?.require_success("the program")?.stdout()
    }

    fn ask(
        &self,
        tool: &str,
        mut command: Command,
        source: Source<'_>,
        arguments: &[&str],
    ) -> Result<Outcome> {
        let question = [&[tool, source.name, source.text], arguments].concat();
        let folder = self.entry(&question, |folder| {
            let input = folder.join(source.name);
            fs::write(&input, source.text)?;
            command.arg(source.name).args(arguments).current_dir(folder);
            Outcome::record(&mut command, folder, TOOL_LIMIT)?;
            Ok(fs::remove_file(input)?)
        })?;
        Outcome::load(&folder)
    }

    /// The folder that holds the answer to `question`, which `fill` writes if it is new.
    fn entry(&self, question: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let mut hasher = Sha256::new();
        for part in [self.version.as_str()].iter().chain(question) {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        let key: String =
            hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = self.cache.join(key);
        if !folder.is_dir() {
            // An entry appears whole or not at all, so that runs can share a cache.
            let draft = tempfile::tempdir_in(&self.cache)?;
            fill(draft.path())?;
            fs::rename(draft.path(), &folder)
                .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
        }
        Ok(folder)
    }
}
