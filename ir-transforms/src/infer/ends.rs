//! Copies each value that is consumed while it is borrowed or still needed, and ends each lifetime
//! where it stops being needed.

use ir_analysis::sets::{Set, Sets};
use ir_core::{
    BlockId, Editor, Id, IdMap, IdSet, InstId, Opcode, OperandId, Ownership, Traits, ValueId, View,
};

use super::faults::{Copier, Reason};
use super::heirs::Heirs;
use super::live::{Liveness, members, without};
use super::needs::Needs;
use super::order::Order;
use super::scopes::{Handovers, is_scope_end};
use super::uses::{is_counted, is_use, may_hide_consume};
use crate::tools::complete::end_lifetime;

pub(super) fn insert(
    editor: &mut Editor<'_>,
    order: &Order,
    handovers: &Handovers,
    copier: &mut Copier,
) {
    copy_borrowed(editor, copier);
    let view = editor.view();
    let Needs { mut sets, of, heirs, .. } = Needs::of_function(view, order, handovers);
    let uses = Uses { needs: of, declarations: declarations(view) };
    let live = Liveness::of(view, order, &mut sets, |sets, inst, live| {
        let Effect { held, ended } = uses.effect(view, inst, sets);
        let live = sets.union(live, held);
        sets.union(live, ended)
    });
    let mut planner = Planner::new(view, order, sets, uses, live);
    order.blocks.iter().for_each(|&block| planner.plan_block(block));
    let Planner { copies, ends, stale, .. } = planner;
    // What dies before an instruction does so before the copies for that instruction are made.
    for (place, values) in ends {
        let previous = editor.prev(place);
        let mut cursor = match previous {
            Some(previous) => editor.after(previous),
            None => editor.before(place),
        };
        values.into_iter().for_each(|value| end_lifetime(&mut cursor, value));
    }
    copies.into_iter().for_each(|operand| copy_needed(editor, operand, &heirs, copier));
    editor.erase_all(stale);
}

/// Gives each consuming use of a guaranteed value a copy. As an instruction of its own, that lets
/// the owner die before the consumer runs.
fn copy_borrowed(editor: &mut Editor<'_>, copier: &mut Copier) {
    let view = editor.view();
    let consumes_borrowed = |&operand: &OperandId| {
        view.ownership(view.value(operand)) == Ownership::Guaranteed
            && takes_any_reference(view, operand)
    };
    let operands = view.all_insts().flat_map(|inst| view.operands(inst));
    for operand in operands.filter(consumes_borrowed).collect::<Vec<_>>() {
        copier.copy_operand(editor, operand, Reason::Borrowed(editor.user(operand)));
    }
}

/// Whether `operand` consumes, and is as content with a copy. Freeing an object takes the last one.
fn takes_any_reference(view: View<'_>, operand: OperandId) -> bool {
    use Opcode::*;
    let frees = matches!(
        view.opcode(view.user(operand)),
        DeallocRef | DeallocPartialRef | DeallocBox | DeallocExistentialBox
    );
    view.operand_ownership(operand).consumes() && !frees
}

/// A borrow that a branch passes beside its owner must be one of the copy that is passed.
fn copy_needed(editor: &mut Editor<'_>, operand: OperandId, heirs: &Heirs, copier: &mut Copier) {
    let (user, value) = (editor.user(operand), editor.value(operand));
    let heir = editor.edge_of(operand).and_then(|edge| heirs.of(edge, value));
    let mut companions = Vec::new();
    if heir.is_some() && heir == editor.phi_fed_by(operand) {
        let above = std::iter::successors(editor.prev(user), |&inst| editor.prev(inst));
        companions.extend(above.take(2 * editor.operands(user).len()).filter(|&inst| {
            editor.opcode(inst) == Opcode::BeginBorrow
                && editor.operand(inst, 0) == value
                && editor.users(editor.result(inst)).all(|it| it == user)
        }));
    }
    let place = companions.last().copied().unwrap_or(user);
    let copy = copier.copy_before(editor, place, value, Reason::StillNeeded(user));
    editor.relink(operand, copy);
    for borrow in companions {
        editor.operands(borrow).for_each(|lender| editor.relink(lender, copy));
    }
}

/// The `debug_value`s that directly follow the definition of their value. They cost no copy and
/// delay nothing, so they count as uses. Any other is dropped if its value is dead.
fn declarations(view: View<'_>) -> IdSet<InstId> {
    let mut declarations = IdSet::default();
    for block in view.blocks() {
        let mut last = None;
        for inst in view.insts(block) {
            if !view.opcode(inst).is(Traits::DEBUG) {
                last = Some(inst);
            } else if (view.operand_values(inst))
                .all(|value| view.def_inst(value) == last && view.def_block(value) == Some(block))
            {
                declarations.insert(inst);
            }
        }
    }
    declarations
}

struct Uses {
    needs: IdMap<ValueId, Set>,
    declarations: IdSet<InstId>,
}

/// What one instruction does to lifetimes.
struct Effect {
    /// Those that must last until it is done.
    held: Set,
    /// Those that it would end, given the original and no copy.
    ended: Set,
}

impl Uses {
    fn effect(&self, view: View<'_>, inst: InstId, sets: &mut Sets) -> Effect {
        let (mut held, mut ended, mut pointed_into) = (Set::EMPTY, Set::EMPTY, Set::EMPTY);
        for operand in view.operands(inst) {
            let value = view.value(operand);
            let mut needed = self.needs[value];
            if needed.is_empty() || !(is_use(view, operand) || self.declarations.contains(inst)) {
                continue;
            }
            if view.ends_lifetime(operand) || is_scope_end(&view, operand) {
                ended = sets.with(ended, value.index());
                needed = sets.without(needed, value.index());
            }
            // Nothing can be destroyed after an exit, and a branch is seen to below.
            if view.edge_of(operand).is_none() && !view.opcode(inst).is(Traits::EXIT) {
                let is_pointer = !is_counted(&view, value) && !view.ty(value).is_address();
                let set = if is_pointer { &mut pointed_into } else { &mut held };
                *set = sets.union(*set, needed);
            }
        }
        // A pointer may be handed over together with its owner.
        let pointed_into = sets.difference(pointed_into, ended);
        held = sets.union(held, pointed_into);
        // What the phis lean on lasts into their block, whichever input has brought it.
        for edge in view.edges(inst).filter(|&edge| !view.edge_args(edge).is_empty()) {
            let phis = view.args(view.target(edge));
            let needed = phis.iter().fold(Set::EMPTY, |all, &phi| sets.union(all, self.needs[phi]));
            let needed = without(sets, needed, phis.iter().copied());
            held = sets.union(held, needed);
        }
        Effect { held, ended }
    }
}

struct Planner<'a> {
    view: View<'a>,
    sets: Sets,
    uses: Uses,
    live: Liveness,
    /// A value that leans on another has the higher rank, and so ends first.
    ranks: IdMap<ValueId, u32>,
    /// The lifetimes that get no end from us.
    exempt: IdSet<ValueId>,
    /// What the one predecessor of each block leaves alive.
    arriving: IdMap<BlockId, Set>,
    copies: Vec<OperandId>,
    /// The values that end just before each instruction.
    ends: Vec<(InstId, Vec<ValueId>)>,
    stale: Vec<InstId>,
}

impl<'a> Planner<'a> {
    fn new(view: View<'a>, order: &Order, sets: Sets, uses: Uses, live: Liveness) -> Self {
        let (mut ranks, mut exempt) = (IdMap::filled(view.value_capacity(), 0), IdSet::default());
        let mut next = 0;
        for &block in &order.blocks {
            let owned = |&arg: &ValueId| view.ownership(arg) == Ownership::Owned;
            let args = view.args(block).iter().copied();
            let args = args.clone().filter(owned).chain(args.filter(|arg| !owned(arg)));
            for value in args.chain(view.insts(block).flat_map(|inst| view.results(inst))) {
                next += 1;
                ranks[value] = next;
                let is_settled = |it| is_scope_end(&view, it) || may_hide_consume(view, it);
                if !uses.needs[value].is_empty()
                    && (view.ty(value).ty() == ir_core::Type::TOKEN
                        || view.uses(value).any(is_settled))
                {
                    exempt.insert(value);
                }
            }
        }
        let (arriving, copies, ends, stale) = Default::default();
        Self { view, sets, uses, live, ranks, exempt, arriving, copies, ends, stale }
    }

    fn plan_block(&mut self, block: BlockId) {
        let view = self.view;
        let Some(first) = view.first_inst(block) else { return };
        let alive = self.with_needs(self.arriving[block], view.args(block).iter().copied());
        let Effect { held, ended } = self.uses.effect(view, first, &mut self.sets);
        let needed = without(&mut self.sets, self.live.after[first], view.results(first));
        let needed = self.sets.union(needed, held);
        let needed = self.sets.union(needed, ended);
        self.end_before(first, alive, needed);
        view.insts(block).for_each(|inst| self.plan_inst(inst));
    }

    fn with_needs(&mut self, set: Set, values: impl Iterator<Item = ValueId>) -> Set {
        values.fold(set, |all, value| self.sets.union(all, self.uses.needs[value]))
    }

    fn plan_inst(&mut self, inst: InstId) {
        let (view, after) = (self.view, self.live.after[inst]);
        if view.opcode(inst).is(Traits::DEBUG) && !self.uses.declarations.contains(inst) {
            let needed = self.with_needs(Set::EMPTY, view.operand_values(inst));
            self.stale.extend((!self.sets.difference(needed, after).is_empty()).then_some(inst));
            return;
        }
        let Effect { held, .. } = self.uses.effect(view, inst, &mut self.sets);
        let mut given = Set::EMPTY;
        for operand in view.operands(inst) {
            let value = view.value(operand);
            if view.ownership(value) != Ownership::Owned || !takes_any_reference(view, operand) {
                continue;
            }
            if [after, held, given].iter().any(|&set| self.sets.contains(set, value.index())) {
                self.copies.push(operand);
            } else {
                given = self.sets.with(given, value.index());
            }
        }
        let alive = self.with_needs(held, view.results(inst));
        match view.next(inst) {
            Some(next) => self.end_before(next, alive, after),
            None if view.opcode(inst) == Opcode::Br => {}
            None => {
                let alive = self.sets.union(alive, after);
                view.successors(view.block_of(inst)).for_each(|next| self.arriving[next] = alive);
            }
        }
    }

    /// Ends what is `alive` but not `needed`. Nothing is worth freeing just before the program stops.
    fn end_before(&mut self, place: InstId, alive: Set, needed: Set) {
        if self.view.opcode(place) == Opcode::Unreachable {
            return;
        }
        let dying = self.sets.difference(alive, needed);
        let mut values: Vec<ValueId> =
            members(&mut self.sets, dying).filter(|&it| !self.exempt.contains(it)).collect();
        if !values.is_empty() {
            values.sort_unstable_by_key(|&value| std::cmp::Reverse(self.ranks[value]));
            self.ends.push((place, values));
        }
    }
}
