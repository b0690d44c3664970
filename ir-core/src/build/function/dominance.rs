//! A dominator tree that grows a leaf at a time, so that a use can be checked as it is made.
//!
//! Each node has a pointer that skips ahead as in a skew-binary list (Myers, "An applicative
//! random-access stack", 1983), which makes questions about ancestors logarithmic.

use crate::{BlockId, Function, IdMap};

#[derive(Clone, Copy)]
struct Node {
    parent: BlockId,
    skip: BlockId,
    depth: u32,
}

pub(super) struct DominatorTree(IdMap<BlockId, Option<Node>>);

impl DominatorTree {
    /// A tree of only `entry`, with room for so many `blocks`.
    pub fn rooted_at(entry: BlockId, blocks: usize) -> Self {
        let mut nodes = IdMap::filled(blocks, None);
        nodes[entry] = Some(Node { parent: entry, skip: entry, depth: 0 });
        Self(nodes)
    }

    /// Adds the blocks of `order` that are missing, and says whether the tree is then exact.
    pub fn complete(&mut self, function: &Function, order: &[BlockId]) -> bool {
        for &block in order.iter().filter(|&&block| self.0[block].is_none()).collect::<Vec<_>>() {
            self.place(block, function.predecessors(block));
        }
        order[1..].iter().all(|&block| {
            let parent = self.parent(block);
            function
                .predecessors(block)
                .all(|it| it == parent || self.dominates(parent, it) == Some(true))
        })
    }

    /// The exact tree of `function`, whose reachable blocks are `order`, in reverse postorder.
    pub fn of(function: &Function, order: &[BlockId]) -> Self {
        // Only an edge into the middle of a loop can prove a first guess wrong.
        let mut bounds = IdMap::<BlockId, Option<BlockId>>::default();
        loop {
            let mut tree = Self::rooted_at(function.entry(), function.block_capacity());
            for &block in &order[1..] {
                tree.place(block, function.predecessors(block).chain(bounds[block]));
            }
            let mut is_exact = true;
            for &block in &order[1..] {
                let parent = tree.parent(block);
                let bound = tree.common(function.predecessors(block).chain([parent]));
                if bound != Some(parent) {
                    (bounds[block], is_exact) = (bound, false);
                }
            }
            if is_exact {
                return tree;
            }
        }
    }

    /// Adds `block` below what dominates those of its `predecessors` that are in the tree, if any is.
    pub fn place(&mut self, block: BlockId, predecessors: impl Iterator<Item = BlockId>) {
        let Some(parent) = self.common(predecessors).filter(|_| !self.has(block)) else { return };
        let above = self.node(parent);
        let (once, twice) = (self.node(above.skip), self.node(self.node(above.skip).skip));
        let is_even = above.depth - once.depth == once.depth - twice.depth;
        let skip = if is_even { once.skip } else { parent };
        self.0[block] = Some(Node { parent, skip, depth: above.depth + 1 });
    }

    #[inline]
    pub fn has(&self, block: BlockId) -> bool {
        self.0[block].is_some()
    }

    #[inline]
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.node(block).parent
    }

    /// There is no answer unless both are in the tree.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> Option<bool> {
        let (depth, parent) = (self.0[above]?.depth, self.0[below]?.parent);
        Some(parent == above || self.ancestor(below, depth) == above)
    }

    #[inline]
    fn node(&self, block: BlockId) -> Node {
        self.0[block].expect("the block is in the tree")
    }

    fn ancestor(&self, mut block: BlockId, depth: u32) -> BlockId {
        while self.node(block).depth > depth {
            let Node { parent, skip, .. } = self.node(block);
            block = if self.node(skip).depth >= depth { skip } else { parent };
        }
        block
    }

    fn common(&self, blocks: impl Iterator<Item = BlockId>) -> Option<BlockId> {
        blocks.filter(|&block| self.has(block)).reduce(|first, second| {
            let depth = self.node(first).depth.min(self.node(second).depth);
            let mut pair = [first, second].map(|block| self.ancestor(block, depth));
            while pair[0] != pair[1] {
                let skips = pair.map(|block| self.node(block).skip);
                pair = if skips[0] == skips[1] { pair.map(|it| self.parent(it)) } else { skips };
            }
            pair[0]
        })
    }
}
