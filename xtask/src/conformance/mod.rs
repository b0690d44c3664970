//! Measures `ossa` against Swift, and prints each figure beside its target.
//!
//! `docs/conformance.md` gives the method of each.

mod analyses;
mod counting;
mod faults;
mod generated;
mod inference;
mod interpreter;
mod native;
mod optimizer;
mod passes;
mod round_trip;
mod sil_text;
mod verifier;

use anyhow::Result;
use clap::ValueEnum;

use crate::bench;
use crate::rig::report::Report;
use crate::rig::{Measure, Rig};

/// The parts of `cargo xtask conformance`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Section {
    /// What compilers print is printed back unchanged.
    RoundTrip,
    /// Swift's test suite means the same after we print it.
    Suite,
    /// Operand types are recovered where the text omits them.
    OperandTypes,
    /// The verifier is silent on valid input, and reports invalid input.
    Verify,
    /// The verifier finds the planted faults that sil-opt finds.
    Faults,
    /// The analyses agree with those of sil-opt.
    Analyses,
    /// Interpreted programs print what compiled ones do, and fast enough.
    Interpreter,
    /// Optimized programs still compile and behave.
    Optimize,
    /// Each pass alone keeps programs right, and `-O` keeps valid SIL valid.
    Passes,
    /// Copies, slots and instructions left, beside sil-opt's.
    Counts,
    /// The retains and releases that the benchmarks execute, beside Swift's.
    Counting,
    /// Each pass changes the functions that Swift's changes in its tests.
    Catalogue,
    /// Swift accepts generated programs, and they print what the interpreter says.
    Generated,
    /// `infer-ownership` restores stripped programs, with no more retains.
    Inference,
    /// Native programs print what they should, and leak nothing.
    Native,
    /// The output is the same for every number of threads.
    Threads,
    /// Time beside sil-opt's.
    Speed,
    /// The time that each analysis adds to reading.
    AnalysisSpeed,
    /// Verifying takes time linear in the function.
    Scaling,
}

impl Measure for Section {
    const NAME: &str = "conformance";

    fn measure(self, rig: &Rig, report: &mut Report) -> Result<()> {
        match self {
            Self::RoundTrip => round_trip::compiler_output(rig, report),
            Self::Suite => round_trip::suite(rig, report),
            Self::OperandTypes => round_trip::operand_types(rig, report),
            Self::Verify => verifier::measure(rig, report),
            Self::Faults => faults::measure(rig, report),
            Self::Analyses => analyses::measure(rig, report),
            Self::Interpreter => interpreter::measure(rig, report),
            Self::Optimize => optimizer::programs(rig, report),
            Self::Passes => passes::measure(rig, report),
            Self::Counts => passes::counts::measure(rig, report),
            Self::Counting => counting::measure(rig, report),
            Self::Catalogue => passes::catalogue::measure(rig, report),
            Self::Inference => inference::measure(rig, report),
            Self::Generated => generated::measure(rig, report),
            Self::Native => native::measure(rig, report),
            Self::Threads => optimizer::thread_counts(rig, report),
            Self::Speed => bench::peer::standard_library(rig, report),
            Self::AnalysisSpeed => bench::features::analyses(rig, report),
            Self::Scaling => bench::scaling::verify(rig, report),
        }
    }
}
