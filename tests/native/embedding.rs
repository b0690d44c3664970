//! What an embedder sees of the JIT and of object files.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ossa::codegen::{Error, Jit, JitOptions, Object, ObjectOptions, Options, Runtime, Stop};
use ossa::ir::Module;

use crate::{call, checking_leaks, compile, read};

fn module() -> Module {
    read(include_str!("entries.sil"))
}

fn trap(message: &str) -> Result<i64, Stop> {
    Err(Stop::Trap(message.to_owned()))
}

#[test]
fn globals_last_from_call_to_call_and_past_a_trap() {
    let mut jit = compile(&module(), "accumulate", Options::default());
    let mut add = |number| call(&mut jit, "accumulate", &[number]).outcome;
    assert_eq!(add(2), Ok(42));
    assert_eq!(add(i64::MAX), trap("the total is too large, in @accumulate"));
    assert_eq!(add(-50), Ok(-8));
    assert!(matches!(call(&mut jit, "accumulate", &[]).outcome, Err(Stop::NotCalled(_))));
    assert!(matches!(call(&mut jit, "other", &[]).outcome, Err(Stop::NotCalled(_))));
}

#[test]
fn a_host_function_gets_the_arguments_and_may_trap() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let options = JitOptions::entry("asks").with_host("oracle", move |args| {
        record.lock().unwrap().extend_from_slice(args);
        if args[0] < 0 { Err("no answer".to_owned()) } else { Ok(args[0] * 3) }
    });
    let mut jit = Jit::compile(&module(), options).unwrap();
    assert_eq!(call(&mut jit, "asks", &[5]).outcome, Ok(15));
    assert_eq!(call(&mut jit, "asks", &[-1]).outcome, trap("no answer"));
    assert_eq!(*seen.lock().unwrap(), [5, -1]);
}

#[test]
fn what_cannot_be_compiled_is_an_error_that_names_the_function() {
    for (entry, words) in [
        ("asks", "cannot compile @asks: @oracle has no body"),
        (
            "prints",
            "cannot compile @prints: @$ss5printyyF has no body; Swift's library is not linked",
        ),
        ("waits", "cannot compile @waits: async functions cannot be compiled"),
        ("acumulate", "there is no function @acumulate; did you mean @accumulate?"),
    ] {
        let Err(Error::Unsupported(errors)) = Jit::compile(&module(), JitOptions::entry(entry))
        else {
            panic!("@{entry} is not refused");
        };
        assert_eq!(errors.iter().map(|error| &error.message).collect::<Vec<_>>(), [words]);
    }
}

#[test]
fn on_the_way_to_a_trap_it_is_only_a_warning() {
    let mut jit = compile(&module(), "complains", Options::default());
    assert_eq!(jit.warnings.len(), 1);
    assert_eq!(call(&mut jit, "complains", &[0]).outcome, Ok(0));
    let message = &jit.warnings[0].message.clone();
    assert_eq!(call(&mut jit, "complains", &[1]).outcome, trap(message));
}

#[test]
fn an_object_leaks_unless_a_global_keeps_it() {
    let outcome =
        |entry| call(&mut compile(&module(), entry, checking_leaks()), entry, &[]).outcome;
    assert_eq!(outcome("forgets"), trap("objects that leaked: 1"));
    assert_eq!(outcome("keeps"), Ok(0));
}

#[test]
fn the_embedder_may_replace_the_allocator() {
    static REQUESTED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn take(size: usize) -> *mut u64 {
        REQUESTED.fetch_add(size, Ordering::Relaxed);
        vec![0; size.div_ceil(8)].leak().as_mut_ptr()
    }
    extern "C" fn give_back(_: *mut u64) {}

    let runtime =
        Runtime { allocate: "take".to_owned(), free: "give_back".to_owned(), ..Runtime::default() };
    let code = Options { runtime, free_lists: false, ..Options::default() };
    let without_addresses = JitOptions { code: code.clone(), ..JitOptions::entry("keeps") };
    assert!(matches!(Jit::compile(&module(), without_addresses), Err(Error::System(_))));

    let symbols = vec![
        ("take".to_owned(), take as *const u8),
        ("give_back".to_owned(), give_back as *const u8),
    ];
    let mut jit =
        Jit::compile(&module(), JitOptions { code, symbols, ..JitOptions::entry("keeps") })
            .unwrap();
    assert_eq!(call(&mut jit, "keeps", &[]).outcome, Ok(0));
    assert_eq!(REQUESTED.load(Ordering::Relaxed), 16, "a header and one word");
}

#[test]
fn c_calls_exported_functions_and_replaces_the_runtime() {
    let runtime = Runtime {
        report: Some("report".to_owned()),
        stop: Some("stop".to_owned()),
        ..Runtime::default()
    };
    let exports = vec!["accumulate".to_owned(), "asks".to_owned()];
    let options =
        ObjectOptions { entry: None, exports, code: Options { runtime, ..Options::default() } };
    let folder = tempfile::tempdir().unwrap();
    let [source, program] = ["host.c", "program"].map(|name| folder.path().join(name));
    let host = r#"
        #include <stdio.h>
        #include <stdlib.h>
        long accumulate(long), asks(long);
        long oracle(long n) { return n + 1; }
        void report(const char *text, size_t length) { printf("[%.*s]", (int)length, text); }
        void stop(void) { exit(7); }
        int main(void) { printf("%ld", accumulate(asks(1))); accumulate(~0UL >> 1); }"#;
    std::fs::write(&source, host).unwrap();
    Object::compile(&module(), &options).unwrap().link(&program, &[source.into()]).unwrap();
    let ran = Command::new(program).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "42[the total is too large, in @accumulate]");
    assert_eq!(ran.status.code(), Some(7));
}
