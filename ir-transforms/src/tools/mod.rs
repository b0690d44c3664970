//! Edits and queries that several passes need.

pub mod blocks;
pub mod bodies;
pub mod calls;
pub mod casts;
pub mod closures;
pub mod complete;
pub mod dead;
pub mod fuel;
pub mod integer;
pub mod known;
pub mod location;
pub mod memory;
pub mod parts;
pub mod projections;
pub mod replacements;
pub mod scopes;
pub mod ssa;
pub mod stack;
pub mod types;
pub mod variables;
