//! Decides what a guaranteed phi borrows from, when a branch also passes its owner to an owned phi.
//!
//! ```text
//! br next(%x, %x)          next(%heir : @owned, %borrow : @guaranteed):
//! ```
//!
//! If it borrows from the heir, the branch needs no copy, but the heir cannot be consumed while the
//! borrow lasts. If it borrows from `%x`, the heir gets a copy and is free.

use hashbrown::{HashMap, HashSet};
use ir_analysis::Loops;
use ir_analysis::sets::Set;
use ir_core::{BlockId, EdgeId, Id, InstId, OperandId, Ownership, ValueId, View};

use super::forwarding::Walk;
use super::order::Order;
use super::scopes::Handovers;
use super::uses::{Demand, demand, products};

/// For each owned value that dies on an edge, the phi that takes it over.
#[derive(Default)]
pub(super) struct Heirs(HashMap<(EdgeId, ValueId), ValueId>);

impl Heirs {
    /// Notes which owned values the edges into `block` hand to its phis.
    pub fn find(&mut self, view: View<'_>, order: &Order, handovers: &Handovers, block: BlockId) {
        for &phi in view.args(block).iter().rev() {
            for input in view.function.phi_inputs(phi) {
                let value = view.value(input);
                if let Some(edge) = view.edge_of(input)
                    && [phi, value].map(|it| view.ownership(it)) == [Ownership::Owned; 2]
                    && (handovers.owners.contains(input) || !order.lasts_into(&view, value, block))
                {
                    self.0.insert((edge, value), phi);
                }
            }
        }
    }

    pub fn of(&self, edge: EdgeId, owner: ValueId) -> Option<ValueId> {
        self.0.get(&(edge, owner)).copied()
    }
}

impl Walk<'_, '_> {
    /// The operands of `branch` that must not be handed over: the copy that this saves would be
    /// made on each turn of a loop instead.
    pub fn owners_to_keep(&mut self, branch: InstId) -> HashSet<OperandId> {
        let view = self.editor.view();
        let feeds =
            |input, kind| view.phi_fed_by(input).is_some_and(|it| view.ownership(it) == kind);
        let inputs = view.operands(branch);
        if !inputs.clone().any(|input| feeds(input, Ownership::Guaranteed)) {
            return HashSet::new();
        }
        let owners: Vec<_> = inputs.filter(|&input| feeds(input, Ownership::Owned)).collect();
        let is_kept = |&input: &_| self.is_consumed_under_borrow_in_loop(input) == Some(true);
        owners.into_iter().filter(is_kept).collect()
    }

    /// Whether `input` enters a loop that consumes its phi while a borrow that enters with it lasts.
    fn is_consumed_under_borrow_in_loop(&mut self, input: OperandId) -> Option<bool> {
        let view = self.editor.view();
        let (owner, heir, edge) =
            (view.value(input), view.phi_fed_by(input)?, view.edge_of(input)?);
        self.fuel.spend(view.edge_args(edge).len())?;
        let mut borrows = Set::EMPTY;
        for beside in view.edge_args(edge) {
            let phi = view.phi_fed_by(beside)?;
            if view.ownership(phi) == Ownership::Guaranteed
                && self.leaners.lenders(view.value(beside)).any(|it| it == owner)
            {
                borrows = self.sets.with(borrows, phi.index());
            }
        }
        if borrows.is_empty() {
            return Some(false);
        }
        let loops = view.analysis::<Loops>();
        let entered = loops.innermost(view.target(edge))?;
        if loops.contains(entered, view.source(edge)) {
            return Some(false);
        }
        for operand in view.uses(heir) {
            let user = view.user(operand);
            self.fuel.spend(view.operands(user).len())?;
            let is_taken = match demand(view, operand) {
                Demand::Forwarded => products(&view, user).any(|it| self.wanted.contains(it)),
                demand => demand == Demand::Consumed,
            };
            let is_lent = |it: ValueId| self.sets.contains(borrows, it.index());
            let is_lent = view.edge_of(operand).is_none() && view.operand_values(user).any(is_lent);
            if is_taken
                && self.dies_at(heir, user)
                && loops.contains(entered, view.block_of(user))
                && (is_lent || !self.sets.intersection(borrows, self.live.after[user]).is_empty())
            {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Notes that the guaranteed `phi` leans on the heirs of all that `input` leans on.
    pub fn lean_on_heirs(&mut self, phi: ValueId, input: OperandId) {
        let view = self.editor.view();
        let Some(edge) = view.edge_of(input) else { return };
        let lenders = self.leaners.lenders(view.value(input));
        for heir in lenders.filter_map(|it| self.heirs.of(edge, it)).collect::<Vec<_>>() {
            self.leaners.inherit(view, heir, phi, &mut self.sets);
        }
    }
}
