//! Builds the libFuzzer target in `fuzz/`, seeds it from the file tests, and runs it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::cargo;

/// Short inputs are quick, and a change to one is more often a change that matters.
const MAX_BYTES: usize = 2048;
const SAMPLES: [&str; 2] = ["tests/files", "ir-text/tests/samples"];
const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=3 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table";

/// Fuzzes for `seconds`, or until the first find.
pub fn run(seconds: u32) -> Result<()> {
    let folder = cargo::target_folder().join("fuzz-reader");
    fs::create_dir_all(folder.join("corpus"))?;
    let mut seeds = BTreeSet::new();
    for samples in SAMPLES {
        gather_seeds(&cargo::workspace_root().join(samples), &mut seeds)?;
    }
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{number}")), seed)?;
    }
    let word = Regex::new(r"\[[a-z_]+\]|@?[a-z_]{3,40}|Builtin\.[A-Za-z0-9]+")?;
    let words = seeds.iter().flat_map(|seed| word.find_iter(seed));
    let entries: BTreeSet<_> = words.map(|word| format!("\"{}\"\n", word.as_str())).collect();
    fs::write(folder.join("dictionary"), String::from_iter(entries))?;

    // With a target, build scripts are not instrumented.
    let host = Command::new("rustc").arg("--print=host-tuple").output()?.stdout;
    let host = str::from_utf8(&host)?.trim();
    cargo::run(
        &format!("build --release --manifest-path fuzz/Cargo.toml --target {host}"),
        &[("RUSTFLAGS", COVERAGE), ("CARGO_TARGET_DIR", &folder.to_string_lossy())],
    )?;
    let status = Command::new(folder.join(host).join("release/read_and_verify"))
        .args(["corpus", "-dict=dictionary", "-timeout=10", "-print_final_stats=1"])
        .args([format!("-max_len={MAX_BYTES}"), format!("-max_total_time={seconds}")])
        .current_dir(&folder)
        .status()
        .context("cannot start the fuzzer")?;
    ensure!(status.success(), "the fuzzer has left a find in {}", folder.display());
    Ok(())
}

fn gather_seeds(path: &Path, seeds: &mut BTreeSet<String>) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| gather_seeds(&entry?.path(), seeds));
    }
    let text = fs::read_to_string(path)?;
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with("//");
    let text = text.lines().filter(is_code).collect::<Vec<_>>().join("\n");
    let mut entities = text.split("\nsil ");
    let declarations = entities.next().unwrap_or_default();
    for function in entities {
        let seed = format!("{declarations}\nsil {function}\n");
        seeds.insert(seed[..seed.floor_char_boundary(MAX_BYTES)].to_owned());
    }
    Ok(())
}
