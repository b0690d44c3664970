//! What `conformance` and `bench` both measure with: the two tools, the inputs and the report.

pub mod corpus;
pub mod cost;
pub mod oracle;
pub mod ossa;
pub mod process;
pub mod report;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use self::corpus::Corpus;
use self::oracle::Oracle;
use self::ossa::Ossa;
use self::report::Report;
use crate::cargo;

/// The sections of a command that measures.
pub trait Measure: ValueEnum + Copy + Send + Sync + 'static {
    /// The name of the command.
    const NAME: &str;

    /// Adds the figures of this section to the report.
    fn measure(self, rig: &Rig, report: &mut Report) -> Result<()>;
}

/// What every section works with.
pub struct Rig<'a> {
    pub ossa: Ossa,
    pub swift: &'a Oracle,
    pub corpus: Corpus<'a>,
    /// The passes to measure; all if it is empty.
    pub passes: Vec<String>,
}

/// The options of a command whose sections are `S`.
#[derive(Args)]
pub struct Options<S: Measure> {
    #[command(flatten)]
    folders: corpus::Folders,
    /// Runs only these sections.
    #[arg(long, value_name = "SECTION,..", value_delimiter = ',', value_enum)]
    only: Vec<S>,
    /// Takes only the inputs whose name contains this text.
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Takes only these passes, in the sections that go through passes.
    #[arg(long, value_name = "PASS,..", value_delimiter = ',')]
    passes: Vec<String>,
    /// The program to measure. By default it is built in release mode.
    #[arg(long, value_name = "PATH")]
    ossa: Option<PathBuf>,
    /// Where Swift's answers are kept between runs [default: target/conformance-cache].
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Where the full lists of misses, and inputs that show them, go [default: target/COMMAND].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl<S: Measure> Options<S> {
    /// Runs the chosen sections, and fails if a figure misses its target.
    pub fn run(self) -> Result<()> {
        let target = cargo::target_folder();
        let swift = Oracle::new(&self.cache.unwrap_or_else(|| target.join("conformance-cache")))?;
        let ossa = match self.ossa {
            Some(path) => path,
            None => {
                cargo::run("build --release --locked --package ossa", &[])?;
                target.join("release/ossa")
            }
        };
        let corpus = Corpus::new(self.folders, self.filter, &swift)?;
        let rig = Rig { ossa: Ossa::new(&ossa)?, swift: &swift, corpus, passes: self.passes };
        let mut report = Report::new(self.out.unwrap_or_else(|| target.join(S::NAME)));
        let sections = if self.only.is_empty() { S::value_variants() } else { &self.only };
        for section in sections {
            let name = section.to_possible_value().unwrap_or_default();
            report.section(name.get_name(), |report| section.measure(&rig, report))?;
        }
        println!("{}\n", swift.version);
        report.finish()
    }
}

impl Rig<'_> {
    /// The passes that were asked for, or else all of the registry.
    pub fn chosen_passes(&self) -> Result<Vec<String>> {
        let mut passes = self.ossa.passes()?;
        if let Some(unknown) = self.passes.iter().find(|name| !passes.contains(name)) {
            bail!("there is no pass `{unknown}`");
        }
        passes.retain(|name| self.passes.is_empty() || self.passes.contains(name));
        Ok(passes)
    }
}
