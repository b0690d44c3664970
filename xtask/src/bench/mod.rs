//! Times `ossa` beside Swift, and prints each figure beside its target.
//!
//! `docs/performance.md` gives the method of each.

pub mod features;
mod larger;
mod native;
pub mod peer;
pub mod scaling;
mod shapes;
mod threads;

use anyhow::Result;
use clap::ValueEnum;

use crate::rig::report::Report;
use crate::rig::{Measure, Rig};

/// The parts of `cargo xtask bench`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Section {
    /// Reading, verifying and printing the standard library, beside sil-opt.
    Library,
    /// The same for each program.
    Programs,
    /// A list of passes on each program, beside sil-opt.
    Pipeline,
    /// `-O` on the standard library with one thread and with two.
    Threads,
    /// Every command, on a small and a large input.
    Commands,
    /// The time that each analysis adds to reading.
    Analyses,
    /// The time of each pass, on a small and a large input.
    Passes,
    /// Ten times the size of a shape takes about ten times the time and memory.
    Scaling,
    /// The same for ten times the standard library.
    Larger,
    /// The benchmarks as native programs, beside those of `swiftc -O`.
    Native,
}

impl Measure for Section {
    const NAME: &str = "bench";

    fn measure(self, rig: &Rig, report: &mut Report) -> Result<()> {
        match self {
            Self::Library => peer::standard_library(rig, report),
            Self::Programs => peer::programs(rig, report),
            Self::Pipeline => peer::pipeline(rig, report),
            Self::Threads => threads::measure(rig, report),
            Self::Commands => features::commands(rig, report),
            Self::Analyses => features::analyses(rig, report),
            Self::Passes => features::passes(rig, report),
            Self::Scaling => scaling::verify(rig, report).and(scaling::optimize(rig, report)),
            Self::Native => native::measure(rig, report),
            Self::Larger => larger::measure(rig, report),
        }
    }
}
