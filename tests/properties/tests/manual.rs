//! The fuzzer has the options that the manual gives it.

use std::path::Path;
use std::process::Command;

#[test]
fn the_options_in_the_manual_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut tasks = file_test::manual::tasks(&root).unwrap();
    tasks.retain(|words| words[0] == "fuzz");
    assert!(!tasks.is_empty());
    for words in tasks {
        // With this, it prints one program and checks nothing.
        let mut fuzzer = Command::new(env!("CARGO_BIN_EXE_fuzz"));
        let output = fuzzer.args(&words[1..]).arg("--print").current_dir(&root).output().unwrap();
        assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
