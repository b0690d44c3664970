//! Edits and queries that several passes need.

pub mod dead;
pub mod integer;
