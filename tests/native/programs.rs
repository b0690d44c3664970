//! What Swift has compiled: each `.sil` file in `programs/` prints its `.out` file.
//!
//! The comment at the top of each says how it is made from its source.

use std::fs;
use std::path::Path;

use ossa::codegen::Options;

use crate::{PIPELINES, call, checking_leaks, compile, read, run_passes};

/// Far less than a call for each link of a chain would take.
const SMALL_STACK: u64 = 256 << 10;

fn prints_its_output(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/native/programs").join(name);
    let [text, expected] =
        ["sil", "out"].map(|extension| fs::read_to_string(path.with_extension(extension)).unwrap());
    for passes in PIPELINES {
        let mut module = read(&text);
        run_passes(&mut module, passes);
        let code = Options { stack: SMALL_STACK, atomic: passes.is_empty(), ..checking_leaks() };
        let found = call(&mut compile(&module, "main", code), "main", &[]);
        assert_eq!(found.outcome, Ok(0), "{passes:?}");
        assert!(
            String::from_utf8_lossy(&found.output).lines().eq(expected.lines()),
            "{passes:?}: {found:?}"
        );
    }
}

#[test]
fn long_chains_and_tail_calls_take_no_stack() {
    prints_its_output("chains");
}

#[test]
fn objects_die_in_swifts_order() {
    prints_its_output("deaths");
}

#[test]
fn layouts_casts_errors_and_weak_references() {
    prints_its_output("values");
}
