//! The passes that work across calls.

mod classes;
pub(crate) mod dead_functions;
pub(crate) mod devirtualize;
pub(crate) mod inline;
mod inliner;
pub(crate) mod linkage;
pub(crate) mod mandatory;
pub(crate) mod parameters;
mod sole_calls;
pub(crate) mod specialize;
mod template;
