//! Which values are live where, for all values at once.
//!
//! In SSA, what is live into the header of a loop is live all over it (Boissinot and others,
//! "Computing liveness sets for SSA-form programs", 2011). So one sweep that ignores back edges and
//! one down the loops settle a reducible graph. Further sweeps are for the others.

use ir_analysis::Loops;
use ir_analysis::sets::{Set, Sets};
use ir_core::{BlockId, Id, IdMap, InstId, OperandId, ValueId, View};

use super::order::Order;

/// Sets of values, by their indices.
pub(super) struct Liveness {
    /// What is live on entry to each block, before its arguments are defined.
    pub entering: IdMap<BlockId, Set>,
    /// What is live once each instruction has run.
    pub after: IdMap<InstId, Set>,
}

impl Liveness {
    /// The liveness of the values of the operands that `counts` picks.
    pub fn of_operands(
        view: View<'_>,
        order: &Order,
        sets: &mut Sets,
        counts: impl Fn(OperandId) -> bool,
    ) -> Self {
        Self::of(view, order, sets, |sets, inst, live| {
            let operands = view.operands(inst).filter(|&operand| counts(operand));
            operands.fold(live, |live, operand| sets.with(live, view.value(operand).index()))
        })
    }

    /// `add_needs` adds to a set what an instruction needs alive.
    pub fn of(
        view: View<'_>,
        order: &Order,
        sets: &mut Sets,
        add_needs: impl Fn(&mut Sets, InstId, Set) -> Set,
    ) -> Self {
        let mut liveness = Self {
            entering: IdMap::filled(view.block_capacity(), Set::EMPTY),
            after: IdMap::filled(view.inst_capacity(), Set::EMPTY),
        };
        liveness.sweep(view, order, sets, &add_needs);
        let loops = view.analysis::<Loops>();
        if !loops.is_empty() {
            liveness.spread_over_loops(order, sets, &loops);
            while liveness.sweep(view, order, sets, &add_needs) {}
        }
        liveness
    }

    /// Goes once through the blocks backwards, and says whether any set has grown.
    fn sweep(
        &mut self,
        view: View<'_>,
        order: &Order,
        sets: &mut Sets,
        add_needs: &impl Fn(&mut Sets, InstId, Set) -> Set,
    ) -> bool {
        let mut has_grown = false;
        for &block in order.blocks.iter().rev() {
            let successors = view.successors(block).map(|next| self.entering[next]);
            let mut live = successors.fold(Set::EMPTY, |all, more| sets.union(all, more));
            for inst in view.insts_rev(block) {
                self.after[inst] = live;
                live = without(sets, live, view.results(inst));
                live = add_needs(sets, inst, live);
            }
            live = without(sets, live, view.args(block).iter().copied());
            if !sets.difference(live, self.entering[block]).is_empty() {
                has_grown = true;
                self.entering[block] = live;
            }
        }
        has_grown
    }

    fn spread_over_loops(&mut self, order: &Order, sets: &mut Sets, loops: &Loops) {
        for &block in &order.blocks {
            let around = loops.innermost(block).and_then(|id| match loops[id].header == block {
                true => loops[id].parent,
                false => Some(id),
            });
            if let Some(id) = around.filter(|&id| loops[id].is_reducible) {
                let carried = self.entering[loops[id].header];
                self.entering[block] = sets.union(self.entering[block], carried);
            }
        }
    }
}

/// `set` less `values`.
pub(super) fn without(sets: &mut Sets, set: Set, values: impl IntoIterator<Item = ValueId>) -> Set {
    sets.put_all(set, values.into_iter().map(Id::index), false)
}

/// The members of `set`, the newest first.
pub(super) fn members(sets: &mut Sets, mut set: Set) -> impl Iterator<Item = ValueId> + '_ {
    std::iter::from_fn(move || sets.pop(&mut set).map(ValueId::new))
}
