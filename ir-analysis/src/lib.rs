//! Facts about the IR. Each errs only toward "may", and none changes anything.
//!
//! Ask for those about a function with `view.analysis::<Dominators>()`, and for those about a
//! module with `module.analysis::<A>()`. Both are cached until an edit outdates them.
//!
//! This crate depends on `ir-core` alone.

mod access;
mod adjacency;
mod alias;
mod calls;
mod cfg;
mod contents;
pub mod dataflow;
mod effects;
pub mod lifetime;
mod liveness;
mod print;
mod rc_identity;
mod tree;
mod walk;
mod zero;

// For the other crates of ossa, and no part of the API.
#[doc(hidden)]
pub mod sets;
#[doc(hidden)]
pub mod stack;

pub use access::{
    Access, AccessPath, Accesses, Offset, Overlap, Projection, Storage, StorageKind,
    accessed_addresses, is_local_initialization,
};
pub use alias::{Aliasing, DeinitBarriers};
pub use calls::{CallGraph, CalleeList, Callees, Dispatch, DispatchTables, is_full_call};
pub use cfg::{DeadEnds, Dominators, Loop, LoopId, Loops, PostDominators};
pub use effects::{Escape, FunctionEffects, ParameterEffects, SideEffects};
use ir_core::Registry;
pub use liveness::{Boundary, LiveRange};
pub use rc_identity::RcIdentity;
pub use walk::{Origins, Through};
pub use zero::{ZeroValues, Zeroness};

/// Registers every analysis under the name that `ossa analyze` takes.
pub fn register(registry: &mut Registry) {
    for &printer in print::PRINTERS {
        registry.add_analysis(printer);
    }
}
