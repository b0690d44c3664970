//! Facts about the graph of blocks.

mod dead_ends;
mod dominators;
mod loops;
mod post_dominators;

pub use dead_ends::DeadEnds;
pub use dominators::Dominators;
use ir_core::{BlockId, Function, IdSet, ValueId};
pub use loops::{Loop, LoopId, Loops};
pub use post_dominators::PostDominators;

/// The blocks from which some path leads to one of `targets`, these included.
fn blocks_reaching(function: &Function, targets: impl Iterator<Item = BlockId>) -> IdSet<BlockId> {
    let mut reaching = IdSet::default();
    let mut pending: Vec<_> = targets.filter(|&block| reaching.insert(block)).collect();
    while let Some(block) = pending.pop() {
        pending.extend(function.predecessors(block).filter(|&before| reaching.insert(before)));
    }
    reaching
}

/// Every value, those of reachable blocks first and each of these after all that dominate it.
pub(crate) fn values_in_flow_order(function: &Function) -> impl Iterator<Item = ValueId> + '_ {
    let blocks = function.definition_order();
    blocks.into_iter().flat_map(|block| {
        let results = function.insts(block).flat_map(|inst| function.results(inst));
        function.args(block).iter().copied().chain(results)
    })
}
