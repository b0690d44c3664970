//! Passes over lazily initialized globals.

pub(crate) mod hoist;
mod initializers;
pub(crate) mod make_static;
