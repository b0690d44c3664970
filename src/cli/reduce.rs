//! `ossa reduce`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ossa::ir::Registry;
use ossa::reduce::Reducer;
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::input::Common;
use super::load::load_copy;
use super::output::{remark, write_to};
use super::progress::Phase;
use super::status::{Failure, Outcome, Status};

/// Without `--timeout`, a run may take this many times as long as the first, and a little more.
const SLOWDOWN: u32 = 10;
const SPARE_TIME: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ossa reduce Faulty.sil -o Small.sil -- ossa verify {}")]
pub struct Reduce {
    /// The SIL file, or - for standard input
    pub file: PathBuf,
    /// Writes to OUT, which is replaced only on success
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    output: Option<PathBuf>,
    /// Takes a failure to be the same if it prints TEXT [default: if its first error is the same]
    #[arg(long = "match", value_name = "TEXT")]
    wanted: Option<String>,
    /// Stops the command after this many seconds; a hang can then be reduced like any failure
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The command. Each candidate's path stands for `{}` and for FILE, or else is added at its end
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("it is not a positive number")
}

/// How a command has ended, without what changes as its input shrinks.
#[derive(Clone, PartialEq, Eq)]
struct Symptom {
    /// There is none if it ran out of time.
    status: Option<ExitStatus>,
    /// The wanted text if it was printed, or else the gist of the first error.
    message: Option<String>,
}

/// The first line that speaks of an error, without numbers and the names of values.
fn gist(printed: &str) -> Option<String> {
    let speaks_of_error = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "fail", "panic"].iter().any(|word| line.contains(word))
    };
    let line = printed.lines().find(speaks_of_error)?;
    let words = line.split_whitespace().filter(|word| !word.contains(['%', '@', '"']));
    Some(words.collect::<Vec<_>>().join(" ").replace(|c: char| c.is_ascii_digit(), ""))
}

/// Runs the command on candidates, each of which has the same path.
struct Tester<'a> {
    options: &'a Reduce,
    folder: TempDir,
    limit: Option<Duration>,
    runs: u64,
}

impl Tester<'_> {
    fn command(&self, candidate: &Path) -> Command {
        let Reduce { command: words, file, .. } = self.options;
        let mut arguments = words[1..].to_vec();
        for argument in &mut arguments {
            match argument.to_str() {
                _ if argument == file.as_os_str() => *argument = candidate.into(),
                Some(text) => *argument = text.replace("{}", &candidate.to_string_lossy()).into(),
                None => {}
            }
        }
        let mut command = Command::new(&words[0]);
        command.args(&arguments).args((arguments == words[1..]).then_some(candidate));
        command
    }

    fn run(&mut self, text: &str) -> io::Result<Symptom> {
        self.runs += 1;
        let name = self.options.file.file_name().filter(|&name| name != "-");
        let candidate = self.folder.path().join(name.unwrap_or(OsStr::new("input.sil")));
        fs::write(&candidate, text)?;
        let [out, err] = [(); 2].map(|()| tempfile::NamedTempFile::new_in(&self.folder));
        let (out, err) = (out?, err?);
        let mut child = (self.command(&candidate).stdin(Stdio::null()))
            .stdout(File::create(&out)?)
            .stderr(File::create(&err)?)
            .spawn()?;
        let status = match self.limit {
            Some(limit) => child.wait_timeout(limit)?,
            None => Some(child.wait()?),
        };
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let [out, err] = [fs::read(out)?, fs::read(err)?];
        let [out, err] = [&out, &err].map(|bytes| String::from_utf8_lossy(bytes));
        let message = match &self.options.wanted {
            Some(text) => (out.contains(text) || err.contains(text)).then(|| text.clone()),
            None => gist(&err),
        };
        Ok(Symptom { status, message })
    }
}

impl Reduce {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        // A reduction may take hours, in which the file may be edited.
        let (read, source) = (common.read_options()?, load_copy(&self.file)?);
        let program = self.command[0].to_string_lossy();
        let cannot_run = |error| Failure::io(format_args!("run `{program}`"), &error);
        let folder = TempDir::new().map_err(cannot_run)?;
        let mut tester = Tester { options: self, folder, limit: self.timeout, runs: 0 };
        let start = Instant::now();
        let symptom = tester.run(source.text()).map_err(cannot_run)?;
        tester.limit = self.timeout.or(Some(start.elapsed() * SLOWDOWN + SPARE_TIME));
        let refusal = match (&self.wanted, &symptom.message) {
            (Some(text), None) => Some(format!("does not print `{text}`")),
            (None, _) if symptom.status.is_some_and(|status| status.success()) => {
                Some("does not fail".to_owned())
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            let message = format!("`{program}` {refusal} on {}", source.name());
            return Err(Failure::message(Status::Unusable, message));
        }

        let mut trouble = None;
        let phase = Phase::open("reducing");
        let reducer = Reducer { read: &read, checks: registry.checks() };
        let reduced = reducer.reduce(source.text(), &mut |candidate| {
            trouble.is_none()
                && tester.run(candidate).map_err(|error| trouble = Some(error))
                    == Ok(symptom.clone())
        });
        drop(phase);
        trouble.map_or(Ok(()), |error| Err(cannot_run(error)))?;
        write_to(self.output.as_deref(), |out| out.write_all(reduced.as_bytes()))?;
        let [before, after] = [source.text(), &reduced]
            .map(|text| text.lines().filter(|line| !line.trim().is_empty()).count());
        remark(format_args!("reduced {before} lines to {after} in {} runs", tester.runs));
        Ok(Status::Done)
    }
}
