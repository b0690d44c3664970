//! Links the `ossa` command so that it starts sooner.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = env::var("TARGET").unwrap_or_default();
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    // Only of the machine's own GNU toolchain is it known that it has the archive.
    if target.ends_with("-linux-gnu") && env::var("HOST") == Ok(target) && !is_static {
        // Loading then neither patches ten thousand addresses nor opens a library for unwinding.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
}
