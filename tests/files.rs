//! Runs every `.sil` file under `tests/files`. The `file-test` crate describes the directives.

use std::path::Path;

fn run(path: &Path, text: String) -> datatest_stable::Result<()> {
    let ossa = Path::new(env!("CARGO_BIN_EXE_ossa"));
    file_test::run(ossa, path, &text).map_err(Into::into)
}

datatest_stable::harness! {
    { test = run, root = "tests/files", pattern = r"\.sil$" },
}
