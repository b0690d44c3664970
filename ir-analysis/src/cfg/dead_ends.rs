//! The blocks that never get back to the caller.

use ir_core::{Analysis, BlockId, Changes, IdSet, Traits, View};

use super::blocks_reaching;

/// The blocks from which no `return`, `throw` or `unwind` can be reached. Values may leak there.
#[derive(Debug)]
pub struct DeadEnds {
    reach_exit: IdSet<BlockId>,
}

impl DeadEnds {
    /// Whether every path from `block` ends in `unreachable` or loops forever.
    #[inline]
    pub fn contains(&self, block: BlockId) -> bool {
        !self.reach_exit.contains(block)
    }
}

impl Analysis for DeadEnds {
    const DEPENDS_ON: Changes = Changes::BRANCHES;

    fn compute(view: View<'_>) -> Self {
        let exits = view.blocks().filter(|&block| {
            view.terminator(block).is_some_and(|last| view.opcode(last).is(Traits::EXIT))
        });
        Self { reach_exit: blocks_reaching(&view, exits) }
    }
}
