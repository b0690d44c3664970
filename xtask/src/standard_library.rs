//! Regenerates the built-in table of library types from the toolchain on `PATH`.

use std::fs;

use anyhow::{Context, Result, anyhow};

use crate::cargo;
use crate::swift::Toolchain;

/// The modules that ship with every toolchain and that programs import.
const MODULES: [&str; 8] = [
    "Swift",
    "_Concurrency",
    "_StringProcessing",
    "Synchronization",
    "Distributed",
    "Observation",
    "RegexBuilder",
    "_Differentiation",
];

const TABLE: &str = "ir-text/src/library/standard.txt";

pub fn run() -> Result<()> {
    let toolchain = Toolchain::find()?;
    let mut texts = Vec::new();
    for module in MODULES {
        let path = toolchain.library_file(module, "swiftinterface")?;
        texts.push(
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?,
        );
    }
    let interfaces: Vec<_> = MODULES.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let table = ir_text::derive_library_table(&interfaces).map_err(|error| {
        let module = error.source.as_ref().map_or("", |source| source.name());
        let (line, _) = error.line_and_column().unwrap_or_default();
        anyhow!("line {line} of the interface of {module}: {}", error.message)
    })?;
    let version = toolchain.version()?.replace('\n', ", ");
    let header = format!("// Written by `cargo xtask standard-library` from {version}\n");
    let path = cargo::workspace_root().join(TABLE);
    fs::write(&path, header + &table)
        .with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {} lines to {TABLE}", table.lines().count() + 1);
    Ok(())
}
