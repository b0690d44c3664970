//! Where the output goes, and what is left there when a run fails.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

fn opt(example: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ossa"));
    command.arg("opt").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example));
    command
}

#[test]
fn a_file_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.sil");
    fs::write(&out, "old").unwrap();

    assert_eq!(
        opt("use_after_free.sil").arg("-o").arg(&out).output().unwrap().status.code(),
        Some(1)
    );
    assert_eq!(fs::read_to_string(&out).unwrap(), "old");

    assert!(opt("linked_list.sil").arg("-o").arg(&out).status().unwrap().success());
    assert!(fs::read_to_string(&out).unwrap().starts_with("sil_stage canonical"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = opt("linked_list.sil").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_thread_count_changes_no_byte() {
    let [one, many] = ["-j1", "-j5"]
        .map(|jobs| opt("linked_list.sil").args(["-O", jobs]).output().unwrap().stdout);
    assert!(!one.is_empty() && one == many);
}
