//! No text makes the reader, the verifier, a diagnostic or the printer panic, hang or run out of
//! memory.

#![no_main]

#[path = "../../tests/properties/src/damage.rs"]
mod damage;

use std::hint::black_box;
use std::sync::LazyLock;

use ir_core::{Registry, Source};
use ir_text::ReadOptions;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    // On one thread, the same text always takes the same path.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let mut registry = Registry::default();
    ir_verify::register(&mut registry);
    registry
});

fn read_and_verify(text: &str) {
    let checks = REGISTRY.checks();
    let options = ReadOptions { allow_unknown: text.len().is_multiple_of(8), ..Default::default() };
    let reading = ir_text::read(Source::new("input.sil", text.to_owned()), &options);
    let module = &reading.module;
    let verdict = ir_core::verify_module(module, checks).unwrap();
    for diagnostic in reading.diagnostics.iter().take(1).chain(verdict.diagnostics.iter().take(2)) {
        black_box((diagnostic.render(false), diagnostic.to_json()));
    }
    if !reading.has_errors() {
        black_box(ir_text::to_string(module));
    }
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let Ok(text) = str::from_utf8(bytes) else { return Corpus::Reject };
    read_and_verify(text);
    Corpus::Keep
});

// A changed byte mostly ends in a syntax error. Changed words and lines reach the verifier.
fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match str::from_utf8(&bytes[..size]) {
        Ok(text) if seed.is_multiple_of(2) => {
            let damaged = damage::damage(text, seed.into());
            let size = damaged.floor_char_boundary(max_size);
            bytes[..size].copy_from_slice(&damaged.as_bytes()[..size]);
            size
        }
        _ => fuzzer_mutate(bytes, size, max_size),
    }
});
