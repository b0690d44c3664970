//! Facts about the IR. Each errs only toward "may", and none changes anything.
//!
//! Ask for those about a function with `view.analysis::<Dominators>()`, and for those about a
//! module with `module.analysis::<A>()`. Both are cached until an edit outdates them.
//!
//! This crate depends on `ir-core` alone.

mod cfg;
pub mod dataflow;
pub mod lifetime;
mod print;

pub use cfg::{DeadEnds, Dominators, Loop, LoopId, Loops, PostDominators};
use ir_core::Registry;

/// Registers every analysis under the name that `ossa analyze` takes.
pub fn register(registry: &mut Registry) {
    for printer in print::printers() {
        registry.add_analysis(printer);
    }
}
