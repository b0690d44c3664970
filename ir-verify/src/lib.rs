//! The checks of ossa. Each reports every fault that it finds and changes nothing.
//!
//! This crate must not depend on the reader or on any pass.

mod exclusivity;
mod flow;
mod legality;
mod memory;
mod ownership;
mod scopes;
mod stack;
mod structure;
mod tables;
mod types;
mod words;

use ir_core::Registry;

/// The checks of structure and types, which plain SSA passes before its ownership is inferred.
pub const WELL_FORMED: [ir_core::Check; 2] = [structure::CHECK, types::CHECK];

/// Adds every check to `registry`.
pub fn register(registry: &mut Registry) {
    registry.add_check(structure::CHECK);
    registry.add_check(legality::CHECK);
    registry.add_check(types::CHECK);
    registry.add_check(stack::CHECK);
    registry.add_check(scopes::CHECK);
    registry.add_check(ownership::CHECK);
    registry.add_check(memory::CHECK);
    registry.add_check(memory::IMMUTABLE_CHECK);
    registry.add_check(exclusivity::CHECK);
    registry.add_check(tables::CHECK);
    registry.add_check(types::INITIALIZERS_CHECK);
}
