//! `ossa reduce`, with `ossa` itself as the command that fails.

use std::fs;
use std::process::{Command, Output};

use ossa::reduce::Reducer;

const OSSA: &str = env!("CARGO_BIN_EXE_ossa");

/// Valid, and traps in `@check`.
const TRAPS: &str = r#"
sil_stage canonical

import Builtin

class Node {}

// Nothing calls this.
sil [ossa] @unused : $@convention(thin) (@owned Node) -> @owned Node {
bb0(%0 : @owned $Node):
  return %0 : $Node
}

sil [ossa] @check : $@convention(thin) (@guaranteed Node, Builtin.Int1) -> () {
bb0(%0 : @guaranteed $Node, %1 : $Builtin.Int1):
  %2 = copy_value %0 : $Node
  cond_br %1, bb1, bb2
bb1:
  cond_fail %1 : $Builtin.Int1, "the wanted trap"
  br bb3
bb2:
  br bb3
bb3:
  destroy_value %2 : $Node
  %3 = integer_literal $Builtin.Int1, -1
  cond_fail %3 : $Builtin.Int1, "a later check"
  %4 = tuple ()
  return %4 : $()
}

sil [ossa] @main : $@convention(thin) () -> () {
bb0:
  %0 = alloc_ref $Node
  %1 = integer_literal $Builtin.Int1, -1
  %2 = function_ref @check : $@convention(thin) (@guaranteed Node, Builtin.Int1) -> ()
  %3 = apply %2(%0, %1) : $@convention(thin) (@guaranteed Node, Builtin.Int1) -> ()
  destroy_value %0 : $Node
  return %3 : $()
}
"#;

/// Runs `ossa reduce input.sil ARGUMENTS`, which must leave the input as it is.
fn reduce(text: &str, arguments: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input.sil");
    fs::write(&input, text).unwrap();
    let mut command = Command::new(OSSA);
    let output =
        command.current_dir(&folder).args(["reduce", "input.sil"]).args(arguments).output();
    assert_eq!(fs::read_to_string(input).unwrap(), text);
    output.unwrap()
}

fn reduced(text: &str, arguments: &[&str]) -> String {
    let output = reduce(text, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn instructions(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| line.starts_with("  "));
    lines.filter_map(|line| line.rsplit(" = ").next()?.split_whitespace().next()).collect()
}

#[test]
fn a_valid_module_stays_valid_and_keeps_its_failure() {
    let text = reduced(TRAPS, &["--", OSSA, "run", "--no-verify"]);
    assert_eq!(instructions(&text), ["integer_literal", "cond_fail", "tuple", "return"], "{text}");
    assert!(text.contains("the wanted trap") && !text.contains("Node"), "{text}");
}

#[test]
fn what_lies_outside_functions_stays_valid_too() {
    let text = "sil_stage canonical
import Builtin
struct Pair {
  @_hasStorage var first: Builtin.Int64 { get set }
  @_hasStorage var second: Builtin.Int64 { get set }
}
sil_global @origin : $Pair = {
  %0 = integer_literal $Builtin.Int64, 0
  %initval = struct $Pair (%0 : $Builtin.Int64, %0 : $Builtin.Int64)
}
";
    // Only the initializer needs the second field.
    let registry = ossa::registry();
    let reducer = Reducer { read: &Default::default(), checks: registry.checks() };
    let text = reducer.reduce(text, &mut |it| it.contains("%initval") && it.contains("var first"));
    assert!(text.contains("var second"), "{text}");
}

#[test]
fn the_candidate_stands_for_braces_and_for_the_file() {
    let appended = reduced(TRAPS, &["--", OSSA, "run"]);
    assert_eq!(reduced(TRAPS, &["--", OSSA, "run", "{}", "--wmo"]), appended);
    assert_eq!(reduced(TRAPS, &["--", OSSA, "run", "input.sil", "--wmo"]), appended);
}

#[test]
fn an_invalid_module_keeps_its_fault() {
    let leaks = TRAPS.replace("  destroy_value %2 : $Node\n", "");
    let text = reduced(&leaks, &["--", OSSA, "verify"]);
    assert_eq!(instructions(&text), ["copy_value", "tuple", "return"], "{text}");
}

#[test]
fn text_that_cannot_be_read_is_reduced_by_lines() {
    let text = reduced(&TRAPS.replace("copy_value", "copy_valeu"), &["--", OSSA, "verify"]);
    assert_eq!(instructions(&text), ["copy_valeu"], "{text}");
}

#[test]
fn a_command_that_succeeds_can_be_matched_by_what_it_prints() {
    let text = reduced(TRAPS, &["--match", "alloc_ref", "--", OSSA, "opt"]);
    assert!(instructions(&text).contains(&"alloc_ref") && !text.contains("@check"), "{text}");
}

#[test]
fn a_command_that_shows_nothing_is_refused() {
    for (arguments, complaint) in [
        (&["--", OSSA, "verify"][..], "does not fail on input.sil"),
        (&["--match", "no such text", "--", OSSA, "run"], "does not print `no such text`"),
        (&["--", "./no-such-program"], "cannot run `./no-such-program`"),
        (&["--timeout", "0", "--", OSSA, "run"], "not a positive number"),
    ] {
        let output = reduce(TRAPS, arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(complaint), "{stderr}");
        assert!(output.stdout.is_empty());
    }
}
