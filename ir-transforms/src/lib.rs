//! The optimization passes.

/// Registers every pass, and the pipeline `O`.
pub fn register(_: &mut ir_core::Registry) {}
