//! Copies a part out of a value that is about to be consumed, where that is cheaper than copying
//! the value.
//!
//! ```text
//! %f = struct_extract %s        %f = struct_extract %s; %c = copy_value %f
//! consume %s; return %f         consume %s; return %c
//! ```
//!
//! This only saves copies. Where it gives up, `ends` copies the whole.

use hashbrown::HashSet;
use ir_analysis::sets::{Set, Sets};
use ir_core::{Id, IdMap, IdSet, InstId, Opcode, OperandId, Ownership, ValueId, View};
use smallvec::SmallVec;

use super::faults::Reason;
use super::forwarding::Walk;
use super::live::members;
use super::scopes::{can_be_copied_out, first_place};
use super::uses::{Demand, demand, is_counted, is_use};

/// How many owners are remembered for one value, and how many parts are copied out of one.
const LIMIT: usize = 8;

type Few = SmallVec<[ValueId; 2]>;

/// Which values lean on which owned ones.
#[derive(Default)]
pub(super) struct Leaners {
    owners: IdMap<ValueId, Few>,
    on: IdMap<ValueId, Set>,
    /// The values that may hold more references than any one of their owners does.
    composite: IdSet<ValueId>,
}

impl Leaners {
    pub fn note_borrow(&mut self, owner: ValueId, borrow: ValueId) {
        self.owners[borrow] = self.lenders(owner).collect();
    }

    /// `value` itself, and the owned values that it is known to lean on.
    pub fn lenders(&self, value: ValueId) -> impl Iterator<Item = ValueId> + '_ {
        std::iter::once(value).chain(self.owners[value].iter().copied())
    }

    /// Notes that `product` is valid only while `value` is.
    pub fn inherit(&mut self, view: View<'_>, value: ValueId, product: ValueId, sets: &mut Sets) {
        if view.ownership(value) == Ownership::Owned {
            self.add(value, product, sets);
        }
        self.succeed(value, product, sets);
        let gathers = |def| {
            matches!(view.opcode(def), Opcode::Struct | Opcode::Tuple)
                && view.operands(def).len() > 1
        };
        if self.composite.contains(value) || view.def_inst(product).is_some_and(gathers) {
            self.composite.insert(product);
        }
    }

    /// Notes that `product` leans on all that `value` does.
    pub fn succeed(&mut self, value: ValueId, product: ValueId, sets: &mut Sets) {
        self.owners[value].clone().into_iter().for_each(|owner| self.add(owner, product, sets));
    }

    fn add(&mut self, owner: ValueId, product: ValueId, sets: &mut Sets) {
        self.on[owner] = sets.with(self.on[owner], product.index());
        if self.owners[product].len() < LIMIT && !self.owners[product].contains(&owner) {
            self.owners[product].push(owner);
        }
    }

    /// Notes that `value` leans on nothing from here on.
    pub fn forget(&mut self, value: ValueId, sets: &mut Sets) {
        for owner in std::mem::take(&mut self.owners[value]) {
            self.on[owner] = sets.without(self.on[owner], value.index());
        }
    }
}

impl Walk<'_, '_> {
    /// Whether `value` is owned, and has no use of its own after `inst`.
    pub fn dies_at(&self, value: ValueId, inst: InstId) -> bool {
        let name = self.originals[value].unwrap_or(value);
        self.editor.ownership(value) == Ownership::Owned
            && !self.sets.contains(self.live.after[inst], name.index())
    }

    fn leaners_after(&mut self, owner: ValueId, inst: InstId) -> Set {
        self.sets.intersection(self.leaners.on[owner], self.live.after[inst])
    }

    /// Whether `inst` can consume `value` without a copy of it. With `may_detach`, parts may be copied.
    pub fn can_give_away(&mut self, value: ValueId, inst: InstId, may_detach: bool) -> bool {
        self.dies_at(value, inst) && {
            let leaners = self.leaners_after(value, inst);
            leaners.is_empty() || (may_detach && self.worth_detaching(leaners).is_some())
        }
    }

    /// The members of `leaners`, if copying them costs no more than copying their owner. One that
    /// is consumed later needs its copy anyway.
    fn worth_detaching(&mut self, leaners: Set) -> Option<Few> {
        let view = self.editor.view();
        let parts: Few = members(&mut self.sets, leaners).take(LIMIT + 1).collect();
        let can_detach = |&part: &ValueId| {
            view.ownership(part) == Ownership::Guaranteed
                && can_be_copied_out(view, part)
                && !ir_analysis::lifetime::opens_scope(view, part)
                && (self.wanted.contains(part) || !self.leaners.composite.contains(part))
        };
        let extra = parts.iter().filter(|&&part| !self.wanted.contains(part)).count();
        (parts.len() <= LIMIT && extra <= 1 && parts.iter().all(can_detach)).then_some(parts)
    }

    /// Frees the value that `operand` consumes of the parts that are needed during or after that.
    /// Gives nothing if it has not.
    pub fn detach_leaners(
        &mut self,
        operand: OperandId,
        demands: &[(OperandId, Demand)],
    ) -> Option<()> {
        let (owner, inst) = (self.editor.value(operand), self.editor.user(operand));
        if self.leaners.on[owner].is_empty() || !self.dies_at(owner, inst) {
            return None;
        }
        self.fuel.spend(demands.len())?;
        let mut leaners = self.leaners_after(owner, inst);
        let lent: Vec<OperandId> =
            demands.iter().filter(|it| it.1 != Demand::Consumed).map(|it| it.0).collect();
        for value in self.editor.operands(inst).map(|it| self.editor.value(it)) {
            let is_lent = !is_counted(self.editor, value)
                || lent.iter().any(|&it| self.editor.value(it) == value);
            if value == owner && is_lent {
                return None;
            }
            let is_input = self.originals[value].is_none();
            if is_lent && is_input && self.sets.contains(self.leaners.on[owner], value.index()) {
                leaners = self.sets.with(leaners, value.index());
            }
        }
        let parts = self.worth_detaching(leaners)?;
        let plans: Vec<_> =
            parts.iter().map(|&part| self.plan(part, inst, &lent)).collect::<Option<_>>()?;
        for (part, (place, uses)) in parts.into_iter().zip(plans) {
            // Its later uses may all have gone to a copy out of a scope.
            if !uses.iter().any(|&operand| is_use(self.editor.view(), operand)) {
                continue;
            }
            let copy = self.copier.copy_before(self.editor, place, part, Reason::Borrowed(inst));
            self.originals[copy] = Some(part);
            uses.into_iter().for_each(|operand| self.editor.relink(operand, copy));
            if place != inst {
                self.leaners.forget(part, &mut self.sets);
            }
        }
        Some(())
    }

    /// Where to copy `part` for it to outlive `consumer`, and the uses that then take the copy.
    fn plan(
        &mut self,
        part: ValueId,
        consumer: InstId,
        lent: &[OperandId],
    ) -> Option<(InstId, Vec<OperandId>)> {
        let is_local = self.is_only_needed_below(part, consumer)?;
        let (view, order) = (self.editor.view(), self.order);
        self.fuel.spend(view.uses(part).count())?;
        let takes_copy = |&operand: &OperandId| match view.user(operand) {
            _ if view.operand_position(operand).is_none() => false,
            user if user == consumer => lent.contains(&operand),
            user if is_local => order.dominates(&view, consumer, user),
            user if order.key(&view, consumer) < order.key(&view, user) => true,
            // The copy is made on this path too, so a use here need not make another.
            _ => !view.is_forwarding(operand) && demand(view, operand) == Demand::Consumed,
        };
        let place = if is_local { consumer } else { first_place(&view, part) };
        let uses = view.uses(part).filter(takes_copy);
        (is_local || self.wanted.contains(part)).then(|| (place, uses.collect()))
    }

    /// Whether `consumer` dominates every use of `part` that can follow it.
    fn is_only_needed_below(&mut self, part: ValueId, consumer: InstId) -> Option<bool> {
        let top = self.editor.block_of(consumer);
        let (mut pending, mut seen) = (vec![top], HashSet::new());
        while let Some(block) = pending.pop() {
            for next in self.editor.successors(block) {
                self.fuel.spend(1)?;
                if self.sets.contains(self.live.entering[next], part.index()) && seen.insert(next) {
                    if !self.order.dominators.strictly_dominates(top, next) {
                        return Some(false);
                    }
                    pending.push(next);
                }
            }
        }
        Some(true)
    }
}
