//! Which blocks lie on every path from the entry to another.

use ir_core::{Analysis, BlockId, Changes, Def, Function, Id, InstId, Successors, ValueId, View};

use crate::tree::Tree;

/// The dominator tree. A block that the entry does not reach is not in it: it dominates nothing,
/// not even itself, and nothing dominates it.
#[derive(Debug)]
pub struct Dominators {
    entry: BlockId,
    tree: Tree,
}

impl Analysis for Dominators {
    const DEPENDS_ON: Changes = Changes::BRANCHES;

    fn compute(view: View<'_>) -> Self {
        let (function, entry) = (view.function, view.entry());
        let tree = if function.outgoing(entry).is_empty() {
            Tree::leaf(entry.index())
        } else {
            let successors = Successors::new(function);
            let successors = |block| successors.of(BlockId::new(block)).map(Id::index);
            Tree::build(function.block_capacity(), entry.index(), successors)
        };
        Self { entry, tree }
    }
}

impl Dominators {
    /// Whether some path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank(block).is_some()
    }

    /// Whether every path from the entry to `below` goes through `above`, which may be `below`.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.tree.is_ancestor(above.index(), below.index())
    }

    /// Whether `above` dominates `below` and is another block.
    #[inline]
    pub fn strictly_dominates(&self, above: BlockId, below: BlockId) -> bool {
        above != below && self.dominates(above, below)
    }

    /// Whether `first` has always run when `second` is about to. Within one block, reachable or
    /// not, that is whether it comes earlier.
    #[inline]
    pub fn inst_dominates(&self, function: &Function, first: InstId, second: InstId) -> bool {
        let (above, below) = (function.block_of(first), function.block_of(second));
        if above == below {
            function.order(first) < function.order(second)
        } else {
            self.dominates(above, below)
        }
    }

    /// Whether `value` is always defined when `user` is about to run.
    #[inline]
    pub fn value_dominates(&self, function: &Function, value: ValueId, user: InstId) -> bool {
        match function.def(value) {
            Def::Result(inst) => self.inst_dominates(function, inst, user),
            Def::Argument(block) => {
                block == function.block_of(user) || self.dominates(block, function.block_of(user))
            }
            Def::Undef => true,
            Def::Erased => false,
        }
    }

    /// The immediate dominator of `block`. The entry has none.
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.tree.parent(block.index()).map(BlockId::new)
    }

    /// The blocks whose immediate dominator is `block`.
    pub fn children(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone + '_ {
        self.tree.children(block.index()).map(BlockId::new)
    }

    /// The reachable blocks, each directly followed by all that it dominates.
    pub fn preorder(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + '_ {
        self.dominated_by(self.entry)
    }

    /// `block` and all that it dominates, in preorder.
    pub fn dominated_by(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = BlockId> + Clone + '_ {
        self.tree.subtree(block.index()).map(BlockId::new)
    }

    /// The position of `block` in [`Self::preorder`].
    #[inline]
    pub fn rank(&self, block: BlockId) -> Option<usize> {
        self.tree.rank(block.index())
    }

    /// The ranks of `block` and all that it dominates.
    #[inline]
    pub fn ranks_below(&self, block: BlockId) -> std::ops::Range<usize> {
        self.tree.subtree_ranks(block.index()).unwrap_or_default()
    }

    /// How many blocks strictly dominate `block`.
    pub fn depth(&self, block: BlockId) -> Option<usize> {
        self.tree.depth(block.index())
    }

    /// The last block that dominates both, found in logarithmic time.
    pub fn nearest_common(&self, first: BlockId, second: BlockId) -> Option<BlockId> {
        self.tree.common_ancestor(first.index(), second.index()).map(BlockId::new)
    }
}
