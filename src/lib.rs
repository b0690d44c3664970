//! Swift's ownership SSA: read it, verify it, analyze it, optimize it and print it.
//!
//! This crate gathers the others. Each of them can also be used alone.
//!
//! A front end emits plain SSA through [`ir::build`], and [`complete`] or [`compile`] gives it back
//! with verified reference counting; `docs/embedding.md` walks through that. This reads text:
//!
//! ```
//! use ossa::ir::{PassManager, Source};
//!
//! let text = "
//! sil_stage canonical
//! sil [ossa] @keep : $@convention(thin) (@guaranteed Builtin.NativeObject) -> () {
//! bb0(%0 : @guaranteed $Builtin.NativeObject):
//!   %1 = copy_value %0 : $Builtin.NativeObject
//!   destroy_value %1 : $Builtin.NativeObject
//!   %3 = tuple ()
//!   return %3 : $()
//! }";
//! let reading = ossa::text::read(Source::new("keep.sil", text), &Default::default());
//! let mut module = reading.into_result().unwrap();
//!
//! let registry = ossa::registry();
//! assert!(!ossa::verify(&module, &registry).unwrap().has_errors());
//!
//! let passes = registry.resolve(["O"]).unwrap();
//! PassManager { checks: registry.checks(), ..Default::default() }.run(&mut module, &passes).unwrap();
//! assert!(!ossa::text::to_string(&module).contains("copy_value"));
//! ```

mod compile;

pub use compile::{Error, compile, compile_with, complete, infer_ownership};
use ir::{Crash, Module, Registry, Verdict};
#[cfg(feature = "native")]
pub use ir_codegen as codegen;
pub use {
    ir_analysis as analysis, ir_core as ir, ir_interp as interp, ir_reduce as reduce,
    ir_text as text, ir_transforms as transforms, ir_verify as checks, ir_view as view,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingPage;

/// A registry with every pass, check and analysis of ossa.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    ir_analysis::register(&mut registry);
    ir_verify::register(&mut registry);
    ir_transforms::register(&mut registry);
    registry
}

/// Runs every check of `registry` on `module`.
pub fn verify(module: &Module, registry: &Registry) -> Result<Verdict, Crash> {
    ir::verify_module(module, registry.checks())
}
