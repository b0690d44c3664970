//! The passes: inference of ownership, optimizations and lowerings.
//!
//! Each pass keeps a valid function valid, and changes nothing that a program can observe.

mod arc;
mod box_to_stack;
mod calls;
mod combine;
mod cse;
mod dce;
mod dead_copies;
mod dead_stores;
mod globals;
pub mod infer;
mod licm;
mod lower;
mod mem2reg;
mod pipeline;
mod redundant_loads;
mod reuse;
mod simplify_cfg;
mod sroa;
mod temp_lvalue;
mod temp_rvalue;
mod tools;

// For the reducer, and no part of the API.
#[doc(hidden)]
pub use tools::blocks::{erase_unreachable_blocks, replace_phi};

/// Registers every pass, and the pipelines `O` and `lower`.
pub fn register(registry: &mut ir_core::Registry) {
    registry.add_pass(infer::PASS);
    registry.add_pass(combine::PASS);
    registry.add_pass(simplify_cfg::PASS);
    registry.add_pass(cse::PASS);
    registry.add_pass(licm::PASS);
    registry.add_pass(globals::hoist::PASS);
    registry.add_pass(globals::make_static::PASS);
    registry.add_pass(arc::semantic::PASS);
    registry.add_pass(arc::copy_propagation::PASS);
    registry.add_pass(arc::eliminate_ownership::PASS);
    registry.add_pass(arc::pairing::PASS);
    registry.add_pass(dce::PASS);
    registry.add_pass(sroa::PASS);
    registry.add_pass(mem2reg::PASS);
    registry.add_pass(box_to_stack::PASS);
    registry.add_pass(temp_rvalue::PASS);
    registry.add_pass(temp_lvalue::PASS);
    registry.add_pass(redundant_loads::PASS);
    registry.add_pass(dead_stores::PASS);
    registry.add_pass(dead_copies::PASS);
    registry.add_analysis(arc::remarks::PRINTER);
    registry.add_pass(calls::mandatory::PASS);
    registry.add_pass(calls::inline::PASS);
    registry.add_pass(calls::devirtualize::PASS);
    registry.add_pass(calls::specialize::PASS);
    registry.add_pass(calls::dead_functions::PASS);
    registry.add_pass(calls::parameters::PASS);
    registry.add_pass(reuse::place::PASS);
    registry.add_pass(reuse::cells::PASS);
    registry.add_pass(lower::strong_stores::PASS);
    registry.add_pass(lower::copies::PASS);
    registry.add_pass(lower::error_slots::PASS);
    registry.add_pass(lower::promote_slots::PASS);
    registry.add_pipeline(pipeline::OPTIMIZE);
    registry.add_pipeline(pipeline::LOWER);
}
