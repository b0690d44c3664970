//! Reference counting for immutable data, in the manner of Perceus and Lean.
//!
//! A *cell* is the box of an indirect enum case, or an instance of a class. `place-copies` decides
//! anew where data is copied and destroyed, so that a cell dies right where its fields are needed.
//! `reuse-cells` then moves the fields out of a cell that turns out to be unique, and builds the
//! next cell in its memory.

pub(crate) mod cells;
mod observers;
mod paths;
pub(crate) mod place;
