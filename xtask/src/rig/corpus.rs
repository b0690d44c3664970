//! The inputs: library dumps, programs at each stage, dialects, Swift's test suite and cases.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use lzma_rust2::XzReader;
use rayon::prelude::*;
use tempfile::TempDir;

use super::oracle::{Oracle, Source};
use super::process::read_text;

pub const STANDARD_LIBRARY: &str = "Swift";

/// The libraries of the toolchain that `sil-opt` can print.
const LIBRARIES: [&str; 13] = [
    STANDARD_LIBRARY,
    "Foundation",
    "FoundationEssentials",
    "FoundationInternationalization",
    "_FoundationCollections",
    "_Differentiation",
    "RegexBuilder",
    "Synchronization",
    "SwiftOnoneSupport",
    "Glibc",
    "Distributed",
    "_StringProcessing",
    "_RegexParser",
];

/// Where the inputs are. A figure without inputs is not measured.
#[derive(Args)]
pub struct Folders {
    /// SIL tests of Swift, with a manifest.tsv. The folders `dialects`, `programs`, `freestanding`
    /// and `cases` beside it are the defaults of the options below.
    #[arg(long, value_name = "DIR")]
    suite: Option<PathBuf>,
    /// What other compilers printed, as .sil or .sil.xz.
    #[arg(long, value_name = "DIR")]
    dialects: Option<PathBuf>,
    /// Swift programs, each NAME.swift with its output in NAME.out. May be repeated.
    #[arg(long, value_name = "DIR")]
    programs: Vec<PathBuf>,
    /// Swift programs for the interpreter, beside those of ir-interp/programs.
    #[arg(long, value_name = "DIR")]
    freestanding: Option<PathBuf>,
    /// Files named valid_*.sil and invalid_*.sil, and more Swift programs.
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
}

/// A file of SIL or Swift, and what a report calls it.
pub struct Input {
    pub name: String,
    pub path: PathBuf,
}

impl Input {
    pub fn text(&self) -> Result<String> {
        read_text(&self.path)
    }

    pub fn is_benchmark(&self) -> bool {
        self.name.starts_with("bench_")
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} ({})", self.name, self.path.display())
    }
}

/// A point of compilation at which `swiftc` can print a program.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Raw,
    CanonicalOssa,
    NoOwnership,
    OptimizedWithDebugInfo,
    Optimized,
    OptimizedWholeModule,
}

impl Stage {
    /// The stages whose text differs in kind.
    const ALL: [Self; 4] =
        [Self::Raw, Self::CanonicalOssa, Self::NoOwnership, Self::OptimizedWithDebugInfo];

    pub fn name_and_flags(self) -> (&'static str, &'static [&'static str]) {
        const KEEP_OWNERSHIP: &str =
            "-sil-disable-pass=ownership-model-eliminator,use-prespecialized,serialize-sil";
        match self {
            Self::Raw => ("raw", &["-emit-silgen"]),
            Self::CanonicalOssa => ("ossa", &["-emit-sil", "-Xllvm", KEEP_OWNERSHIP]),
            Self::NoOwnership => ("plain", &["-emit-sil"]),
            Self::Optimized => ("O", &["-emit-sil", "-O"]),
            Self::OptimizedWholeModule => ("wmo", &["-emit-sil", "-O", "-wmo"]),
            Self::OptimizedWithDebugInfo => {
                ("debug", &["-emit-sil", "-O", "-g", "-Xllvm", "-sil-print-debuginfo"])
            }
        }
    }
}

/// A program as canonical OSSA.
pub struct Program {
    pub sil: Input,
    /// The file with what it prints.
    pub expected_output: Option<PathBuf>,
}

/// What Swift makes of a file of its test suite.
#[derive(PartialEq)]
pub enum Class {
    Valid {
        flags: Vec<String>,
    },
    /// Swift cannot read it, so it has no verdict.
    Newer,
    Invalid {
        must_report: Vec<String>,
        may_report: Vec<String>,
    },
}

/// Every input, made or unpacked when it is asked for.
pub struct Corpus<'a> {
    folders: Folders,
    filter: String,
    swift: &'a Oracle,
    unpacked: TempDir,
}

impl<'a> Corpus<'a> {
    pub fn new(mut folders: Folders, filter: Option<String>, swift: &'a Oracle) -> Result<Self> {
        if let Some(suite) = &folders.suite {
            let suite = suite.canonicalize().context("cannot find the suite")?;
            let beside = |name| Some(suite.with_file_name(name)).filter(|folder| folder.is_dir());
            folders.dialects = folders.dialects.or_else(|| beside("dialects"));
            folders.cases = folders.cases.or_else(|| beside("cases"));
            folders.freestanding = folders.freestanding.or_else(|| beside("freestanding"));
            if folders.programs.is_empty() {
                folders.programs.extend(["programs", "freestanding"].into_iter().flat_map(beside));
            }
        }
        let filter = filter.unwrap_or_default();
        Ok(Self { folders, filter, swift, unpacked: tempfile::tempdir()? })
    }

    /// Whether the input called `name` passes the filter.
    pub fn includes(&self, name: &str) -> bool {
        name.contains(&self.filter)
    }

    pub fn libraries(&self) -> Result<Vec<Input>> {
        LIBRARIES.par_iter().filter_map(|name| self.library(name).transpose()).collect()
    }

    /// The dump of a library, unless the filter leaves it out.
    pub fn library(&self, name: &str) -> Result<Option<Input>> {
        if !self.includes(name) {
            return Ok(None);
        }
        let dump = self.swift.sil_opt_on_library(name, &["-o", "out.sil"])?;
        let path = dump.require_success("sil-opt")?.file("out.sil");
        Ok(Some(Input { name: name.to_owned(), path }))
    }

    /// Each program at each stage, and the names of those that `swiftc` fails to print.
    pub fn program_stages(&self) -> Result<(Vec<Input>, Vec<String>)> {
        let sources = self.swift_sources()?;
        let jobs: Vec<_> =
            sources.iter().flat_map(|file| Stage::ALL.map(|at| (file, at))).collect();
        Ok(jobs.par_iter().partition_map(|&(file, stage)| match self.compile(file, stage) {
            Ok(input) => rayon::iter::Either::Left(input),
            Err(error) => rayon::iter::Either::Right(format!("{error:#}")),
        }))
    }

    pub fn programs(&self) -> Result<Vec<Program>> {
        self.programs_at(Stage::CanonicalOssa)
    }

    pub fn programs_at(&self, stage: Stage) -> Result<Vec<Program>> {
        let program = |file: &Input| {
            let expected_output = Some(file.path.with_extension("out")).filter(|out| out.is_file());
            Ok(Program { sil: self.compile(file, stage)?, expected_output })
        };
        self.swift_sources()?.par_iter().map(program).collect()
    }

    /// The programs of the first folder that is given, as canonical OSSA.
    pub fn programs_of_first_folder(&self) -> Result<Vec<Input>> {
        let sources = self.files(self.folders.programs.first(), ".swift")?;
        sources.par_iter().map(|file| self.compile(file, Stage::CanonicalOssa)).collect()
    }

    /// The sources of the programs that need no library.
    pub fn freestanding(&self) -> Result<Vec<Input>> {
        let own = crate::cargo::workspace_root().join("ir-interp/programs");
        self.files(self.folders.freestanding.iter().chain([&own]), ".swift")
    }

    /// Those of them that are benchmarks.
    pub fn benchmarks(&self) -> Result<Vec<Input>> {
        Ok(self.freestanding()?.into_iter().filter(Input::is_benchmark).collect())
    }

    fn swift_sources(&self) -> Result<Vec<Input>> {
        self.files(self.folders.programs.iter().chain(&self.folders.cases), ".swift")
    }

    fn compile(&self, file: &Input, stage: Stage) -> Result<Input> {
        self.compile_text(Source { name: &file.name, text: &file.text()? }, stage)
    }

    pub fn compile_text(&self, source: Source<'_>, stage: Stage) -> Result<Input> {
        let (stage, flags) = stage.name_and_flags();
        let name = format!("{}.{stage}", source.name.trim_end_matches(".swift"));
        let arguments = [flags, &["-module-name", "main", "-o", "out.sil"]].concat();
        let outcome = self.swift.swiftc(source, &arguments)?;
        let path = outcome.require_success("swiftc").context(name.clone())?.file("out.sil");
        Ok(Input { name, path })
    }

    pub fn dialects(&self) -> Result<Vec<Input>> {
        let mut inputs = self.files(&self.folders.dialects, ".sil")?;
        for packed in self.files(&self.folders.dialects, ".sil.xz")? {
            let name = packed.name.trim_end_matches(".xz").to_owned();
            let path = self.unpacked.path().join(&name);
            if !path.exists() {
                let mut reader = XzReader::new(BufReader::new(File::open(&packed.path)?), true);
                io::copy(&mut reader, &mut File::create(&path)?).context(packed.name)?;
            }
            inputs.push(Input { name, path });
        }
        Ok(inputs)
    }

    pub fn cases(&self) -> Result<Vec<Input>> {
        self.files(&self.folders.cases, ".sil")
    }

    pub fn suite(&self) -> Result<Vec<(Input, Class)>> {
        let Some(folder) = &self.folders.suite else { return Ok(Vec::new()) };
        let manifest = read_text(&folder.join("manifest.tsv"))?;
        let rows = manifest.lines().skip(1).map(|row| parse_manifest_row(folder, row));
        let mut files = rows.collect::<Result<Vec<_>>>()?;
        files.retain(|(input, _)| self.includes(&input.name));
        Ok(files)
    }

    fn files<'p>(
        &self,
        folders: impl IntoIterator<Item = &'p PathBuf>,
        suffix: &str,
    ) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for folder in folders {
            for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.ends_with(suffix) && self.includes(&name) {
                    inputs.push(Input { name, path: entry.path() });
                }
            }
        }
        inputs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(inputs)
    }
}

fn parse_manifest_row(folder: &Path, row: &str) -> Result<(Input, Class)> {
    let columns: Vec<_> = row.split('\t').collect();
    let words = |column: usize| {
        columns.get(column).unwrap_or(&"").split_whitespace().map(String::from).collect()
    };
    let class = match columns.get(1).copied() {
        Some("valid") => Class::Valid { flags: words(2) },
        Some("newer") => Class::Newer,
        Some("invalid") => Class::Invalid { must_report: words(3), may_report: words(4) },
        _ => bail!("manifest.tsv: no class in `{row}`"),
    };
    Ok((Input { name: columns[0].to_owned(), path: folder.join(columns[0]) }, class))
}
