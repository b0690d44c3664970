//! Facts about the graph of blocks.

mod dead_ends;
mod dominators;
mod loops;
mod post_dominators;

pub use dead_ends::DeadEnds;
pub use dominators::Dominators;
use ir_core::{BlockId, Function, IdSet, ValueId, View};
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

/// The values that `picks` holds for, those of reachable blocks first and each of these after all
/// that dominate it.
pub(crate) fn values_in_flow_order(
    view: View<'_>,
    picks: impl Fn(ValueId) -> bool,
) -> Vec<ValueId> {
    let mut values = Vec::with_capacity(view.value_capacity() / 2);
    for block in view.definition_order() {
        values.extend(view.args(block).iter().copied().filter(|&arg| picks(arg)));
        for inst in view.insts(block) {
            view.results(inst).filter(|&result| picks(result)).for_each(|it| values.push(it));
        }
    }
    values
}
