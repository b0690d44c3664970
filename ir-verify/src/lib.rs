//! The checks of ossa. Each reports every fault that it finds and changes nothing.
//!
//! This crate must not depend on the reader or on any pass.

mod ownership;

use ir_core::Registry;

/// Adds every check to `registry`.
pub fn register(registry: &mut Registry) {
    registry.add_check(ownership::CHECK);
}
