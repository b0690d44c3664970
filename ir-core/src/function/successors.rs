//! The edges of a function, for searches that follow them.

use crate::{BlockId, EdgeId, Function, Id, IdRange};

/// Answers [`Function::successors`] for a search of the whole graph.
///
/// In a large function each step from a block over its terminator to an edge waits for memory,
/// one after the other. So there the edges are first copied to dense tables, in one sweep.
pub struct Successors<'a> {
    function: &'a Function,
    outgoing: Vec<IdRange<EdgeId>>,
    targets: Vec<BlockId>,
}

impl<'a> Successors<'a> {
    /// Takes time linear in the blocks and edges of `function`.
    #[inline]
    pub fn new(function: &'a Function) -> Self {
        let (mut outgoing, mut targets) = (Vec::new(), Vec::new());
        if function.is_large() {
            outgoing.extend(function.blocks.iter().map(|(block, _)| function.outgoing(block)));
            targets.extend(function.edges.iter().map(|(_, edge)| edge.target));
        }
        Self { function, outgoing, targets }
    }

    /// The target of each edge that leaves `block`.
    #[inline]
    pub fn of(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + '_ {
        let edges = self.outgoing.get(block.index()).copied();
        edges.unwrap_or_else(|| self.function.outgoing(block)).map(|edge| {
            self.targets.get(edge.index()).copied().unwrap_or_else(|| self.function.target(edge))
        })
    }
}
