//! What people expect of any command line: several files, color, completions and a timeline.

use std::fs;
use std::process::Command;

use serde_json::Value;

const VALID: &str = "examples/linked_list.sil";
const FAULTY: &str = "examples/use_after_free.sil";

/// The exit status, standard output and standard error.
fn ossa(arguments: &[&str]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ossa"));
    let output = command.args(arguments).env_remove("CLICOLOR_FORCE").output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn several_files_go_into_a_folder_and_one_failure_stops_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().to_str().unwrap();
    assert_eq!(ossa(&["opt", "-O", FAULTY, VALID, "-o", out]).0, 1);
    assert_eq!(fs::read_dir(out).unwrap().count(), 1);
    let written = fs::read_to_string(folder.path().join("linked_list.sil")).unwrap();
    assert_eq!(written, ossa(&["opt", "-O", VALID]).1);

    assert!(ossa(&["opt", VALID, VALID, "-o", out]).2.contains("two files would be written to"));
    assert!(ossa(&["opt", FAULTY, VALID]).2.contains("`-o` must name a folder"));
}

#[test]
fn the_facts_about_several_files_name_their_file() {
    let (status, out, _) =
        ossa(&["analyze", "ownership", "--format=json", FAULTY, "none.sil", VALID]);
    let file = |line| serde_json::from_str::<Value>(line).unwrap()["file"].take();
    let mut files: Vec<_> = out.lines().map(file).collect();
    files.dedup();
    assert_eq!((status, files), (2, vec![FAULTY.into(), VALID.into()]));
}

#[test]
fn a_pipe_gets_color_only_on_request() {
    assert!(!ossa(&["verify", FAULTY]).2.contains('\x1B'));
    assert!(ossa(&["verify", FAULTY, "--color=always"]).2.contains("\x1B["));
}

#[test]
fn completions_know_the_registry() {
    for shell in ["bash", "zsh", "fish"] {
        let script = ossa(&["completions", shell]).1;
        assert!(script.contains("mem2reg") && script.contains("verify-each"), "{shell}");
    }
    assert!(ossa(&["completions", "bash"]).1.contains("rc-identity"));
}

#[test]
fn a_part_of_a_swift_name_leads_to_the_symbol() {
    let (status, _, err) = ossa(&["opt", VALID, "--function", "sum"]);
    assert!(status == 2 && err.contains("$s4main3sumySiAA4NodeCSgF is sum(_:)"), "{err}");
}

#[test]
fn swift_source_gets_the_command_that_makes_sil() {
    let (status, _, err) = ossa(&["verify", "My App.swift"]);
    assert!(
        status == 2 && err.contains("swiftc -emit-sil 'My App.swift' -o 'My App.sil'"),
        "{err}"
    );
}

#[test]
fn the_trace_has_a_span_for_each_pass_on_each_function() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let traced = ossa(&["opt", "--passes=dce", "-j2", VALID, "--trace", path.to_str().unwrap()]);
    assert_eq!(traced, ossa(&["opt", "--passes=dce", VALID]));
    let events: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let count = |name: &str, phase: &str| {
        events.iter().filter(|event| event["name"] == name && event["ph"] == phase).count()
    };
    let bodies = traced.1.lines().filter(|it| it.starts_with("sil ") && it.ends_with('{')).count();
    assert_eq!([count("read", "B"), count("dce", "B"), count("dce", "E")], [1, bodies, bodies]);
    assert!(events.iter().any(|event| event["args"]["function"] == "\"main\""));
}
