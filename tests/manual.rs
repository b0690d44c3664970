//! Runs every command in the README, in `docs/` and in the examples of `--help`.

#![cfg(unix)]

use std::env;
use std::path::Path;
use std::process::{Command, Output};

use file_test::manual::{Example, blocks};
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const OSSA: &str = env!("CARGO_BIN_EXE_ossa");
/// Programs that need not be installed.
const OPTIONAL: [&str; 3] = ["swiftc", "sil-opt", "dot"];
/// Puts a folder in the state that the examples take for granted.
const SETUP: &str = "mkdir -p tests optimized .local/share/bash-completion/completions .zfunc \
    .config/fish/completions && cp -R \"$ROOT/examples\" . && cp -R \"$ROOT/tests/files\" tests &&
    for name in Module Program First Second; do cp examples/linked_list.sil $name.sil; done &&
    cp examples/linked_list.swift Program.swift && cp examples/use_after_free.sil Faulty.sil";

/// `command` with the programs in the folder `own` in the place of `cargo run`.
fn with_what_is_built(command: &str, own: &Path) -> String {
    let Some((before, run)) = command.split_once("cargo run ") else { return command.to_owned() };
    let (options, arguments) = run.split_once(" -- ").unwrap_or((run, ""));
    let profile = own.file_name().unwrap().to_string_lossy().replace("debug", "dev");
    let program = match options.split(' ').skip_while(|&word| word != "--example").nth(1) {
        None => "ossa".to_owned(),
        Some(name) if own.join("examples").join(name).exists() => {
            format!("\"$OWN\"/examples/{name}")
        }
        // Only a run of all tests builds the examples.
        Some(_) => format!(
            "\"$CARGO\" run -q --manifest-path \"$ROOT/Cargo.toml\" --profile {profile} {} --",
            options.replace("--release", "")
        ),
    };
    format!("{before}{program} {arguments}")
}

/// Runs `command` in `folder`, with what it prints to standard error in its output.
fn shell(command: &str, folder: &Path) -> Output {
    let own = Path::new(OSSA).parent().unwrap();
    let path = format!("{}:{}", own.display(), env::var("PATH").unwrap());
    let command = with_what_is_built(&command.replace("~/", "./"), own);
    (Command::new("sh").arg("-c").arg(format!("exec 2>&1\n{command}")).current_dir(folder))
        .envs([("PATH", &*path), ("ROOT", ROOT), ("CARGO", env!("CARGO"))])
        .env("OWN", own)
        .output()
        .unwrap()
}

/// Runs the examples in order, and says what is wrong with the first that fails.
fn fault_in(block: &[Example], runs: &mut usize) -> Option<String> {
    let folder = TempDir::new().unwrap();
    assert!(shell(SETUP, folder.path()).status.success());
    let is_missing = |word: &str| {
        OPTIONAL.contains(&word)
            && !shell(&format!("command -v {word}"), folder.path()).status.success()
    };
    for Example { command, shown } in block {
        let needs_back_end =
            command.contains("ossa build") || command.contains("--features native");
        if command.split(' ').any(is_missing) || (needs_back_end && !cfg!(feature = "native")) {
            break;
        }
        // These build and test the project itself. `xtask` checks the arguments of its own.
        if ["cargo xtask", "cargo test", "cargo bench", "cargo install"]
            .iter()
            .any(|it| command.contains(it))
        {
            continue;
        }
        *runs += 1;
        let output = shell(command, folder.path());
        let printed = String::from_utf8_lossy(&output.stdout);
        if output.status.success() == shown.iter().any(|line| line.starts_with("error[")) {
            return Some(format!("`{command}` ends with {}:\n{printed}", output.status));
        }
        let mut lines = printed.lines().map(str::trim_end);
        let mut wanted = shown.iter().filter(|line| !["", "...", "…"].contains(&line.trim()));
        if let Some(missing) = wanted.find(|&wanted| !lines.any(|line| line == wanted)) {
            return Some(format!("`{command}` does not print\n{missing}\nbut\n{printed}"));
        }
    }
    None
}

#[test]
fn the_commands_of_the_manual_do_what_it_shows() {
    let mut runs = 0;
    let fault =
        |(page, block): (String, Vec<_>)| Some(format!("{page}: {}", fault_in(&block, &mut runs)?));
    let faults: Vec<_> = blocks(ROOT.as_ref()).unwrap().into_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(runs >= 20, "only {runs} commands were found");
}

#[test]
fn the_examples_in_the_help_work() {
    let section = |command: &str, title: &str| -> Vec<String> {
        let help =
            String::from_utf8(shell(&format!("ossa {command} --help"), ROOT.as_ref()).stdout)
                .unwrap();
        let lines = help.lines().skip_while(|&line| line != title).skip(1);
        lines.map_while(|line| line.strip_prefix("  ")).map(String::from).collect()
    };
    let commands = section("", "Commands:");
    let names = commands.iter().filter_map(|line| line.split(' ').next());
    for name in names.filter(|name| !["help", "passes"].contains(name)).chain([""]) {
        let examples = section(name, "Examples:").into_iter();
        let block: Vec<_> =
            examples.map(|command| Example { command, shown: Vec::new() }).collect();
        assert!(!block.is_empty(), "`ossa {name} --help` has no examples");
        assert_eq!(fault_in(&block, &mut 0), None);
    }
}

#[test]
fn a_wrong_example_is_noticed() {
    let example =
        |command: &str, shown: &str| Example { command: command.into(), shown: vec![shown.into()] };
    assert_eq!(fault_in(&[example("ossa run Program.sil", "6")], &mut 0), None);
    for wrong in [example("ossa run Program.sil", "7"), example("ossa verify Faulty.sil", "")] {
        assert!(fault_in(&[wrong], &mut 0).is_some());
    }
}
