//! The one order in which every step visits the blocks.

use std::sync::Arc;

use ir_analysis::Dominators;
use ir_core::{BlockId, EdgeId, Function, IdMap, InstId, ValueId, View};

/// A preorder of the dominator tree in which only the edges that close a cycle lead backwards.
///
/// So among places that are visited in this order, the latest that is remembered either dominates
/// the current one, or dominates none that is still to come.
pub(super) struct Order {
    pub blocks: Vec<BlockId>,
    pub dominators: Arc<Dominators>,
    ranks: IdMap<BlockId, u32>,
}

impl Order {
    pub fn of(view: View<'_>) -> Self {
        let dominators = view.analysis::<Dominators>();
        let mut ranks = ranked(&view.reverse_postorder());
        let (mut blocks, mut pending) = (Vec::new(), vec![view.entry()]);
        while let Some(block) = pending.pop() {
            blocks.push(block);
            let siblings = pending.len();
            pending.extend(dominators.children(block));
            pending[siblings..].sort_unstable_by_key(|&child| std::cmp::Reverse(ranks[child]));
        }
        ranks = ranked(&blocks);
        Self { blocks, dominators, ranks }
    }

    /// A key that sorts instructions in this order.
    pub fn key(&self, function: &Function, inst: InstId) -> (u32, u64) {
        (self.ranks[function.block_of(inst)], function.order(inst))
    }

    /// Whether the source of `edge` is visited before its target.
    pub fn leads_forward(&self, function: &Function, edge: EdgeId) -> bool {
        self.ranks[function.source(edge)] < self.ranks[function.target(edge)]
    }

    /// Whether `first` has run whenever `second` does.
    pub fn dominates(&self, function: &Function, first: InstId, second: InstId) -> bool {
        self.dominators.inst_dominates(function, first, second)
    }

    /// Whether `block` can name `value` without its being passed in.
    pub fn lasts_into(&self, function: &Function, value: ValueId, block: BlockId) -> bool {
        let home = function.def_block(value);
        home.is_some_and(|home| self.dominators.strictly_dominates(home, block))
    }

    /// All instructions, last to first.
    pub fn insts_rev<'f>(&'f self, function: &'f Function) -> impl Iterator<Item = InstId> + 'f {
        self.blocks.iter().rev().flat_map(|&block| function.insts_rev(block))
    }
}

fn ranked(blocks: &[BlockId]) -> IdMap<BlockId, u32> {
    let mut ranks = IdMap::filled(blocks.len(), 0);
    blocks.iter().zip(0..).for_each(|(&block, rank)| ranks[block] = rank);
    ranks
}
