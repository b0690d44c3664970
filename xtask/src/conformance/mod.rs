//! Measures `ossa` against Swift, and prints each figure beside its target.
//!
//! `docs/conformance.md` gives the method of each.

mod analyses;
mod corpus;
mod faults;
mod generated;
mod interpreter;
mod optimizer;
mod oracle;
mod ossa;
mod passes;
mod process;
mod report;
mod round_trip;
mod scaling;
mod sil_text;
mod speed;
mod verifier;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use self::corpus::Corpus;
use self::oracle::Oracle;
use self::ossa::Ossa;
use self::report::Report;
use crate::cargo;

/// The command line of `cargo xtask conformance`.
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    folders: corpus::Folders,
    /// Runs only these sections.
    #[arg(long, value_name = "SECTION,..", value_delimiter = ',')]
    only: Vec<Section>,
    /// Takes only the inputs whose name contains this text.
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Takes only these passes in the sections `passes` and `catalogue`.
    #[arg(long, value_name = "PASS,..", value_delimiter = ',')]
    passes: Vec<String>,
    /// The program to measure. By default it is built in release mode.
    #[arg(long, value_name = "PATH")]
    ossa: Option<PathBuf>,
    /// Where Swift's answers are kept between runs [default: target/conformance-cache].
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Where the full lists of misses, and inputs that show them, go [default: target/conformance].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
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
    /// Each pass changes the functions that Swift's changes in its tests.
    Catalogue,
    /// Swift accepts generated programs, and they print what the interpreter says.
    Generated,
    /// The output is the same for every number of threads.
    Threads,
    /// Time beside sil-opt's.
    Speed,
    /// The time that each analysis adds to reading.
    AnalysisSpeed,
    /// Verifying takes time linear in the function.
    Scaling,
}

impl Section {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    fn measure(self, bench: &Bench, report: &mut Report) -> Result<()> {
        match self {
            Self::RoundTrip => round_trip::compiler_output(bench, report),
            Self::Suite => round_trip::suite(bench, report),
            Self::OperandTypes => round_trip::operand_types(bench, report),
            Self::Verify => verifier::measure(bench, report),
            Self::Faults => faults::measure(bench, report),
            Self::Analyses => analyses::measure(bench, report),
            Self::Interpreter => interpreter::measure(bench, report),
            Self::Optimize => optimizer::programs(bench, report),
            Self::Passes => passes::measure(bench, report),
            Self::Counts => passes::counts::measure(bench, report),
            Self::Catalogue => passes::catalogue::measure(bench, report),
            Self::Generated => generated::measure(bench, report),
            Self::Threads => optimizer::thread_counts(bench, report),
            Self::Speed => speed::against_swift(bench, report),
            Self::AnalysisSpeed => speed::analyses(bench, report),
            Self::Scaling => scaling::measure(bench, report),
        }
    }
}

/// What every section works with.
struct Bench<'a> {
    ossa: Ossa,
    swift: &'a Oracle,
    corpus: Corpus<'a>,
    /// The passes to measure; all if it is empty.
    passes: Vec<String>,
}

/// Runs the chosen sections, and fails if a figure misses its target.
pub fn run(options: Options) -> Result<()> {
    let target = cargo::target_folder();
    let swift = Oracle::new(&options.cache.unwrap_or_else(|| target.join("conformance-cache")))?;
    let ossa = match options.ossa {
        Some(path) => path,
        None => {
            cargo::run("build --release --locked --package ossa", &[])?;
            target.join("release/ossa")
        }
    };
    let corpus = Corpus::new(options.folders, options.filter, &swift)?;
    let bench = Bench { ossa: Ossa::new(&ossa)?, swift: &swift, corpus, passes: options.passes };
    let mut report = Report::new(options.out.unwrap_or_else(|| target.join("conformance")));
    let sections = if options.only.is_empty() { Section::value_variants() } else { &options.only };
    for section in sections {
        report.section(&section.name(), |report| section.measure(&bench, report))?;
    }
    println!("{}\n", swift.version);
    report.finish()
}
