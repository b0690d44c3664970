//! Which blocks lie on every path from another to an end of the function.

use ir_core::{Analysis, BlockId, Changes, Id, View};

use super::blocks_reaching;
use crate::tree::Tree;

/// The post-dominator tree. A path ends at a block without successors, `unreachable` included,
/// and at any block from which it can only loop forever.
#[derive(Debug)]
pub struct PostDominators {
    /// The node that stands for "after the function", numbered past all blocks.
    end: usize,
    tree: Tree,
}

impl Analysis for PostDominators {
    const DEPENDS_ON: Changes = Changes::BRANCHES;

    fn compute(view: View<'_>) -> Self {
        let (function, end) = (view.function, view.block_capacity());
        let is_sink = |block| function.outgoing(block).is_empty();
        let finite = blocks_reaching(function, function.blocks().filter(|&block| is_sink(block)));
        let is_last = |block| is_sink(block) || !finite.contains(block);
        let block_of = |node| (node != end).then(|| BlockId::new(node));
        let backward = |node| {
            let last = (node == end).then(|| function.blocks().filter(|&block| is_last(block)));
            let before = block_of(node).map(|block| function.predecessors(block));
            last.into_iter().flatten().chain(before.into_iter().flatten()).map(Id::index)
        };
        Self { end, tree: Tree::build(end + 1, end, backward) }
    }
}

impl PostDominators {
    fn block(&self, node: usize) -> Option<BlockId> {
        (node != self.end).then(|| BlockId::new(node))
    }

    /// Whether every path from `earlier` to an end goes through `later`, which may be `earlier`.
    #[inline]
    pub fn post_dominates(&self, later: BlockId, earlier: BlockId) -> bool {
        self.tree.is_ancestor(later.index(), earlier.index())
    }

    /// The immediate post-dominator of `block`, unless its paths end without meeting.
    pub fn ipdom(&self, block: BlockId) -> Option<BlockId> {
        self.block(self.tree.parent(block.index())?)
    }

    /// The blocks whose immediate post-dominator is `block`.
    pub fn children(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone + '_ {
        self.tree.children(block.index()).map(BlockId::new)
    }

    /// The first block that post-dominates both, if there is one.
    pub fn nearest_common(&self, first: BlockId, second: BlockId) -> Option<BlockId> {
        self.block(self.tree.common_ancestor(first.index(), second.index())?)
    }
}
