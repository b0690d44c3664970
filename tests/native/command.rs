//! `ossa build`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

const ENTRIES: &str = "tests/native/entries.sil";

/// A folder with the file that is built, which holds `old` at first.
struct Target(TempDir);

impl Target {
    fn new() -> Self {
        let target = Self(tempfile::tempdir().unwrap());
        fs::write(target.path(), "old").unwrap();
        target
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("a program")
    }

    fn command(&self, file: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ossa"));
        command.arg("build").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(file));
        command.args(arguments).arg("-o").arg(self.path());
        command
    }

    fn build_and_run(&self, file: &str, arguments: &[&str]) -> (Option<i32>, String, String) {
        assert_eq!(
            parts(self.command(file, arguments).output().unwrap()),
            (Some(0), "".into(), "".into())
        );
        parts(Command::new(self.path()).output().unwrap())
    }
}

fn parts(output: Output) -> (Option<i32>, String, String) {
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), out, errors)
}

#[test]
fn the_program_prints_what_the_interpreter_does() {
    let (target, file) = (Target::new(), "examples/linked_list.sil");
    let mut run = Command::new(env!("CARGO_BIN_EXE_ossa"));
    let expected =
        parts(run.args(["run", file]).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap());
    assert!(expected.0 == Some(0) && !expected.1.is_empty());
    assert_eq!(target.build_and_run(file, &["--check-leaks"]), expected);
    assert_eq!(target.build_and_run(file, &["--check-leaks", "-O"]), expected);
}

#[test]
fn another_entry_prints_its_result() {
    let ran = Target::new().build_and_run(ENTRIES, &["-O", "--entry", "negative"]);
    assert_eq!(ran, (Some(0), "-960\n".into(), "".into()));
}

#[test]
fn a_trap_has_a_message_and_keeps_the_output() {
    let ran = Target::new().build_and_run(ENTRIES, &["--entry", "overflows"]);
    assert_eq!(
        ran,
        (Some(1), "!".into(), "Fatal error: the total is too large, in @accumulate\n".into())
    );
}

#[test]
fn a_failure_says_why_and_leaves_the_old_file() {
    let target = Target::new();
    let mut without_linker = target.command(ENTRIES, &["--entry", "negative"]);
    without_linker.env("CC", target.0.path().join("missing"));
    for (mut command, status, words) in [
        (target.command("examples/use_after_free.sil", &[]), 1, "error"),
        (target.command(ENTRIES, &[]), 2, "there is no function @main"),
        (target.command(ENTRIES, &["--entry", "prints"]), 2, "cannot compile @prints"),
        (target.command(ENTRIES, &["--entry", "asks"]), 2, "takes no arguments"),
        (target.command(ENTRIES, &["--entry", "asks_one"]), 2, "oracle"),
        (without_linker, 2, "cannot run the linker"),
    ] {
        let (code, _, errors) = parts(command.output().unwrap());
        assert!(code == Some(status) && errors.contains(words), "{command:?}: {code:?}, {errors}");
        assert_eq!(fs::read_to_string(target.path()).unwrap(), "old");
        assert_eq!(fs::read_dir(target.0.path()).unwrap().count(), 1);
    }
}

#[test]
fn the_thread_count_changes_no_byte() {
    let [one, many] = ["-j1", "-j5"].map(|threads| {
        let target = Target::new();
        let mut command = target.command("tests/native/programs/values.sil", &["-c", threads]);
        assert!(command.output().unwrap().status.success());
        fs::read(target.path()).unwrap()
    });
    assert!(one == many && one.len() > 1000);
}
