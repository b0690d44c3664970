//! Asks the processor for memory before it is needed.
//!
//! A large module does not stay in any cache, and a walk along links waits for each part in turn.
//! These hints do not wait, so the next function arrives while one is being worked on.

use std::ops::Range;

use id_arena::ArenaBehavior;

use crate::arena::Arena;
use crate::{Function, Id};

const CACHE_LINE: usize = 64;
/// How much of each array is asked for a function ahead. More would hold up the one at hand.
const HEAD: usize = 24 * CACHE_LINE;

/// Asks for the `bytes` from `start` on, as far as `count` items reach.
#[inline(always)]
fn hint<T>(start: Option<&T>, count: usize, bytes: Range<usize>) {
    let Some(start) = start.map(|start| std::ptr::from_ref(start).cast::<u8>()) else { return };
    let (mut at, end) = (bytes.start, bytes.end.min(count * size_of::<T>()));
    while at < end {
        branches::prefetch_read_data::<_, 0>(start.wrapping_add(at));
        at += CACHE_LINE;
    }
}

/// Asks for `item` itself, and not for what it points to.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    hint(Some(item), 1, 0..usize::MAX);
}

impl Function {
    /// Asks for the start of a body that is to be worked on next.
    pub(crate) fn prefetch_head(&self) {
        self.prefetch(0..HEAD);
    }

    /// Asks for the rest of a body, as far as a cache can hold it.
    pub(crate) fn prefetch_rest(&self) {
        self.prefetch(HEAD..128 << 10);
    }

    /// Asks for the room that the next few instructions will be written to.
    #[inline(always)]
    pub(crate) fn prefetch_room(&self) {
        fn past<T>(first: Option<&T>, count: usize) {
            let end = count * size_of::<T>() + 16 * CACHE_LINE;
            hint(first, usize::MAX / size_of::<T>(), end..end + 1);
        }
        past(self.blocks.get(Id::new(0)), self.blocks.len());
        past(self.insts.get(Id::new(0)), self.insts.len());
        past(self.values.get(Id::new(0)), self.values.len());
        past(self.operands.get(Id::new(0)), self.operands.len());
        past(self.imms.first(), self.imms.len());
    }

    #[inline(always)]
    fn prefetch(&self, bytes: Range<usize>) {
        fn of<T, I: Id + ArenaBehavior<Id = I>>(arena: &Arena<T, I>, bytes: &Range<usize>) {
            hint(arena.get(Id::new(0)), arena.len(), bytes.clone());
        }
        of(&self.blocks, &bytes);
        of(&self.insts, &bytes);
        of(&self.values, &bytes);
        of(&self.operands, &bytes);
        of(&self.edges, &bytes);
        hint(self.imms.first(), self.imms.len(), bytes);
    }
}
