//! What must hold for every generated program. The tests of this crate check it on a few, and
//! `cargo xtask fuzz` for as long as it is asked to.

mod analyses;
mod damage;
mod inference;
mod judge;
mod passes;
mod plant;
mod trial;

pub use analyses::{Confirmed, confirm_analyses};
pub use damage::damage;
pub use judge::{Find, Judge, Property, Violation};
pub use passes::{Census, Order};
pub use plant::Plant;
pub use trial::{Trial, seeded};
