//! The time and the peak memory of a command.
//!
//! The peak of a process includes that of its parent when it started, so each run is started by
//! a fresh `xtask weigh`, which holds nothing.

use std::ffi::OsString;
use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use wait_timeout::ChildExt;

const LIMIT: Duration = Duration::from_secs(120);
/// Every command runs at least this often, and quick ones until they have taken `PATIENCE`.
const RUNS: std::ops::RangeInclusive<usize> = 3..=15;
const PATIENCE: Duration = Duration::from_secs(2);

/// What a run costs.
#[derive(Clone, Copy)]
pub struct Cost {
    /// By the wall clock, from start to exit.
    pub seconds: f64,
    /// The most memory that was resident.
    pub megabytes: f64,
}

impl Cost {
    /// The least of several runs of `command`, which must succeed. Its output is discarded.
    pub fn of(command: &Command) -> Result<Self> {
        Self::in_turn([command]).map(|[cost]| cost)
    }

    /// The same for several commands, which take turns so that a busy machine slows all alike.
    pub fn in_turn<const N: usize>(commands: [&Command; N]) -> Result<[Self; N]> {
        let mut least = [Self { seconds: f64::INFINITY, megabytes: f64::INFINITY }; N];
        let start = Instant::now();
        for run in 0..*RUNS.end() {
            if run >= *RUNS.start() && start.elapsed() > PATIENCE {
                break;
            }
            for (command, least) in commands.iter().zip(&mut least) {
                let cost = Self::of_one_run(command)?;
                least.seconds = least.seconds.min(cost.seconds);
                least.megabytes = least.megabytes.min(cost.megabytes);
            }
        }
        Ok(least)
    }

    /// One run of `command`, for work that is too slow to repeat.
    pub fn of_one_run(command: &Command) -> Result<Self> {
        let mut weigh = Command::new(std::env::current_exe()?);
        weigh.arg("weigh").arg(command.get_program()).args(command.get_args());
        weigh.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = weigh.output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{command:?}: {:.600}", complaint.trim());
        let (seconds, megabytes) = serde_json::from_slice(&output.stdout)?;
        Ok(Self { seconds, megabytes })
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.seconds {
            ..0.1 => write!(out, "{:.1} ms", self.seconds * 1e3)?,
            _ => write!(out, "{:.2} s", self.seconds)?,
        }
        write!(out, ", {:.0} MB", self.megabytes)
    }
}

/// Runs `command`, and prints its seconds and megabytes for [`Cost::of_one_run`].
pub fn weigh(command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    let start = Instant::now();
    let mut child =
        Command::new(program).args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    let Some(status) = child.wait_timeout(LIMIT)? else {
        child.kill()?;
        child.wait()?;
        bail!("stopped after {LIMIT:?}");
    };
    let seconds = start.elapsed().as_secs_f64();
    ensure!(status.success(), "{status}");
    let bytes_per_unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let bytes = getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() * bytes_per_unit;
    println!("{}", serde_json::json!([seconds, bytes as f64 / 1e6]));
    Ok(())
}

/// The geometric mean, which is the mean for ratios.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
