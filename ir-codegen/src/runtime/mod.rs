//! The runtime, which is generated with the program and holds only what that uses.

mod casts;
pub mod closures;
mod deinit;
mod drop;
mod existentials;
mod external;
mod globals;
pub mod heap;
mod leaks;
mod library;
mod numbers;
pub mod objects;
mod output;
mod start;

use cranelift_codegen::ir::Value;

use crate::emit::Emitter;
use crate::routine::Datum;

/// The words of the runtime's state. The heads of the free lists come after them.
#[derive(Clone, Copy)]
pub enum Word {
    /// The part of the newest chunk that no free list has had yet.
    Cursor,
    Limit,
    /// The newest chunk, whose first word leads to the one before.
    Chunks,
    /// How many bytes all chunks have.
    Reserved,
    /// How many objects there are, if they are counted.
    Live,
    /// How many of them the globals keep alive.
    Reachable,
    /// The number of the latest search for those, with which it marks objects.
    Search,
    HasStarted,
    FreeLists,
}

impl Word {
    pub const fn offset(self) -> i32 {
        8 * self as i32
    }
}

impl Emitter<'_, '_> {
    /// The address of the runtime's state.
    pub fn state(&mut self) -> Value {
        self.address_of(Datum::State, Word::FreeLists.offset() as u32 + heap::LARGEST_CELL + 8)
    }
}
