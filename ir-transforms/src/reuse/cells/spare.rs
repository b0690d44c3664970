//! Chooses the allocations that get the memory of a dead cell.

use hashbrown::{HashMap, HashSet};
use ir_analysis::Dominators;
use ir_core::{BlockId, IdMap, InstId, Type, View};

use crate::reuse::paths::allocated_cell;
use crate::tools::fuel::Fuel;

/// The allocations that have not been given a cell, by type and from the top down.
pub(super) struct Allocations {
    by_type: HashMap<Type, Vec<InstId>>,
    /// Where each block comes from the top down.
    ranks: IdMap<BlockId, usize>,
}

impl Allocations {
    pub fn of(view: View<'_>, order: &[BlockId]) -> Self {
        let mut by_type = HashMap::<_, Vec<_>>::new();
        for inst in order.iter().flat_map(|&block| view.function.insts(block)) {
            allocated_cell(view, inst)
                .into_iter()
                .for_each(|ty| by_type.entry(ty).or_default().push(inst));
        }
        let mut ranks = IdMap::default();
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        Self { by_type, ranks }
    }

    pub fn is_empty(&self) -> bool {
        self.by_type.is_empty()
    }

    /// Takes allocations of `ty` that come after `death`, and of which no path from there meets two.
    pub fn claim(
        &mut self,
        view: View<'_>,
        dominators: &Dominators,
        fuel: &mut Fuel,
        death: InstId,
        ty: Type,
    ) -> Vec<InstId> {
        let (mut heirs, home) = (Vec::new(), view.block_of(death));
        let Some(open) = self.by_type.get_mut(&ty).filter(|open| fuel.spend(open.len()).is_some())
        else {
            return heirs;
        };
        // The blocks in which the cell may have been used up.
        let mut spent = HashSet::new();
        open.retain(|&inst| {
            let block = view.block_of(inst);
            let is_heir = dominators.inst_dominates(&view, death, inst)
                && !spent.contains(&block)
                // The cell has to be followed through the blocks between.
                && fuel.spend(self.ranks[block] - self.ranks[home]).is_some()
                && beyond(view, dominators, fuel, home, block).is_some_and(|after| {
                    spent.extend(after.into_iter().chain([block]));
                    true
                });
            heirs.extend(is_heir.then_some(inst));
            !is_heir
        });
        heirs
    }
}

/// The blocks that `start` leads to without coming by `home` again, unless it is one of them.
fn beyond(
    view: View<'_>,
    dominators: &Dominators,
    fuel: &mut Fuel,
    home: BlockId,
    start: BlockId,
) -> Option<HashSet<BlockId>> {
    let (mut seen, mut pending) = (HashSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        fuel.spend(1 + view.outgoing(block).len())?;
        let inside =
            view.successors(block).filter(|&next| dominators.strictly_dominates(home, next));
        pending.extend(inside.filter(|&next| seen.insert(next)));
    }
    (!seen.contains(&start)).then_some(seen)
}
