//! The README's first command optimizes its example, which then still prints the same.

use std::process::{Command, Output};

const README: &str = include_str!("../README.md");

fn ossa(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ossa"));
    command.args(arguments.split(' ')).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap()
}

fn line_after(prefix: &str) -> &'static str {
    README.lines().find_map(|line| line.strip_prefix(prefix)).unwrap()
}

#[test]
fn the_first_command_optimizes_the_example() {
    let optimized = ossa(line_after("cargo run --release -- "));
    assert!(optimized.status.success(), "{}", String::from_utf8_lossy(&optimized.stderr));
    let text = String::from_utf8(optimized.stdout).unwrap();
    let slots = |text: &str| text.matches("alloc_stack").count();
    assert!(slots(&text) < slots(include_str!("../examples/linked_list.sil")), "{text}");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let run =
        Command::new(env!("CARGO_BIN_EXE_ossa")).arg("run").arg(file.path()).output().unwrap();
    assert_eq!(run.stdout, b"6\n");
}
