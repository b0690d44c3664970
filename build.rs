//! Links the `ossa` command so that it starts sooner.
//!
//! Loading the C library takes a seventh of a run on a small file, so a release build takes it in,
//! where the machine has its archives. Cargo cannot ask for `crt-static` for one program alone.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The libraries that Rust links by name, and the archives that stand in for each.
const ARCHIVES: [(&str, &[&str]); 7] = [
    ("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
    ("gcc_s", &["libgcc_eh.a"]),
    ("m", &["libm.a"]),
    ("dl", &["libdl.a"]),
    ("pthread", &["libpthread.a"]),
    ("rt", &["librt.a"]),
    ("util", &["libutil.a"]),
];
/// It ends well if threads and unwinding work.
const PROBE: &str = "fn main() { std::thread::spawn(|| panic!()).join().unwrap_err(); }";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value: &str| env::var(name).is_ok_and(|it| it == value);
    let target = env::var("TARGET").unwrap_or_default();
    let is_native = target.ends_with("-linux-gnu") && is("HOST", &target);
    // Whoever passes flags or names a linker has plans of their own.
    let is_plain = is("CARGO_ENCODED_RUSTFLAGS", "") && env::var_os("RUSTC_LINKER").is_none();
    let is_command = env::var_os("CARGO_FEATURE_CLI").is_some() && is("PROFILE", "release");
    if is_native && is_plain && is_command {
        for argument in static_arguments().into_iter().flatten() {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

/// What makes the linker take archives, if a program linked that way works here.
fn static_arguments() -> Option<[String; 3]> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    for (library, archives) in ARCHIVES {
        let paths = archives.iter().map(|archive| Some(format!("\"{}\" ", locate(archive)?)));
        let script = format!("GROUP({})", paths.collect::<Option<String>>()?);
        fs::write(folder.join(format!("lib{library}.a")), script).ok()?;
    }
    let arguments = [format!("-L{}", folder.to_str()?), "-static".into(), "-no-pie".into()];
    works(&folder, &arguments)?.then_some(arguments)
}

fn locate(archive: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    let path = String::from_utf8(answer.stdout).ok()?.trim().to_owned();
    Path::new(&path).is_absolute().then_some(path)
}

fn works(folder: &Path, arguments: &[String]) -> Option<bool> {
    fs::write(folder.join("probe.rs"), PROBE).ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(folder.join("probe.rs")).arg("-o").arg(folder.join("probe"));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|it| it.status.success());
    Some(succeeds(&mut rustc) && succeeds(&mut Command::new(folder.join("probe"))))
}
