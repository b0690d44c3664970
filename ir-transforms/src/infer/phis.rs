//! Makes each guaranteed phi valid.
//!
//! One that is fed parts of borrowed values needs nothing. One that is fed an owned value or a
//! scope is a reborrow, and gets a scope from each branch. Either way, what it leans on must
//! dominate it or be passed along beside it. Where that is not so, nothing could keep it alive, and
//! it becomes owned.

use hashbrown::HashSet;
use ir_analysis::lifetime::opens_scope;
use ir_analysis::sets::Set;
use ir_core::{
    Def, Editor, Flag, Id, IdSet, Opcode, OperandId, OperandOwnership, Ownership, ValueId, View,
};

use super::arguments::set_ownership;
use super::faults::{Copier, Reason};
use super::live::members;
use super::needs::Needs;
use super::order::Order;
use super::scopes::{Handovers, Outlasting, is_scope_end};
use super::uses::{Demand, demand};

/// Only phis that feed each other round a loop in a long chain need more. They all become owned.
const MAX_ROUNDS: usize = 32;

/// In a large function they do so sooner: once the average phi has been revised this often.
const REVISIONS_PER_PHI: usize = 2;
const SPARE_REVISIONS: usize = 4096;

/// Gives the phis that remain guaranteed.
pub(super) fn give_scopes(
    editor: &mut Editor<'_>,
    order: &Order,
    outlasting: &Outlasting,
    handovers: &mut Handovers,
    copier: &mut Copier,
) -> Vec<ValueId> {
    let is_guaranteed = |editor: &Editor<'_>, arg| {
        editor.ownership(arg) == Ownership::Guaranteed && editor.is_phi(arg)
    };
    let args = order.blocks.iter().flat_map(|&block| editor.args(block)).copied();
    let mut phis: Vec<ValueId> = args.filter(|&arg| is_guaranteed(editor, arg)).collect();
    if phis.is_empty() {
        return phis;
    }
    let room = phis.iter().map(|&phi| editor.phi_inputs(phi).count() + 1).sum::<usize>();
    let capacity = editor.value_capacity() + room;
    let needs = Needs::with_capacity(capacity);
    let mut search = Search { order, outlasting, needs, fixed: Set::EMPTY, revisions: 0 };
    let handed = handovers.operands.iter().map(|operand| editor.value(operand));
    for scope in handovers.ended.iter().chain(handed) {
        search.fixed = search.needs.sets.with(search.fixed, scope.index());
    }
    let mut handed_over = IdSet::default();
    let (mut is_settled, mut rounds) = (false, 0);
    while !std::mem::replace(&mut is_settled, true) {
        rounds += 1;
        let gives_up = rounds > MAX_ROUNDS
            || search.revisions > SPARE_REVISIONS + REVISIONS_PER_PHI * phis.len();
        handed_over = IdSet::default();
        let mut has_lost_phi = false;
        for &block in &order.blocks {
            search.needs.heirs.find(editor.view(), order, handovers, block);
            let mut seen = HashSet::new();
            for phi in editor.args(block).to_vec() {
                if !is_guaranteed(editor, phi) {
                    continue;
                }
                is_settled &= !mark_as_reborrow(editor, phi);
                let view = editor.view();
                for input in view.function.phi_inputs(phi) {
                    if hands_over(view, order, handovers, input)
                        && seen.insert((view.user(input), view.value(input)))
                    {
                        handed_over.insert(input);
                    }
                }
                match (!gives_up).then(|| search.lenders(view, phi, &handed_over)).flatten() {
                    Some(lenders) => is_settled &= !search.learn(phi, lenders),
                    None => {
                        make_owned_behind_walk(editor, phi, handovers, copier);
                        (search.needs.of[phi], has_lost_phi) = (Set::EMPTY, true);
                    }
                }
            }
            search.needs.walk(editor.view(), order, block);
        }
        if has_lost_phi {
            // What was learned through the lost phis no longer holds.
            search.needs.of = Default::default();
        }
        is_settled &= !has_lost_phi && !search.misses_back_edge(editor.view(), &phis, &handed_over);
    }
    phis.retain(|&phi| is_guaranteed(editor, phi));
    for &phi in &phis {
        open_scopes(editor, phi, &handed_over);
    }
    phis
}

struct Search<'o> {
    order: &'o Order,
    outlasting: &'o Outlasting,
    needs: Needs,
    /// The scopes that the input ends.
    fixed: Set,
    /// How often a phi has turned out to have more lenders than those found before.
    revisions: usize,
}

impl Search<'_> {
    /// The lifetimes that `phi` leans on, if its block can name them all.
    fn lenders(
        &mut self,
        view: View<'_>,
        phi: ValueId,
        handed_over: &IdSet<OperandId>,
    ) -> Option<Set> {
        let (mut entering, mut returning) = (Set::EMPTY, Set::EMPTY);
        for input in view.function.phi_inputs(phi) {
            let inherited =
                self.needs.inheritance(view, self.order, input, handed_over.contains(input));
            let is_forward = self.order.leads_forward(&view, view.edge_of(input)?);
            let all = if is_forward { &mut entering } else { &mut returning };
            *all = self.needs.sets.union(*all, inherited.kept);
            if inherited.is_incomplete {
                return None;
            }
        }
        // The uses of the phi have been checked only against the scopes that it enters with.
        let sets = &mut self.needs.sets;
        let unchecked = sets.difference(returning, entering);
        let unchecked = sets.intersection(unchecked, self.fixed);
        let ends_too_soon = members(sets, unchecked).any(|it| self.outlasting.outlasts(phi, it));
        (!ends_too_soon).then(|| sets.union(entering, returning))
    }

    /// Says whether that is news.
    fn learn(&mut self, phi: ValueId, lenders: Set) -> bool {
        let known = self.needs.of[phi];
        self.needs.of[phi] = self.needs.sets.union(known, lenders);
        let is_news = !self.needs.sets.difference(lenders, known).is_empty();
        self.revisions += usize::from(is_news && !known.is_empty());
        is_news
    }

    /// Whether another round would learn more, now that the inputs on back edges are known.
    fn misses_back_edge(
        &mut self,
        view: View<'_>,
        phis: &[ValueId],
        handed_over: &IdSet<OperandId>,
    ) -> bool {
        let mut guaranteed = phis.iter().filter(|&&it| view.ownership(it) == Ownership::Guaranteed);
        guaranteed.any(|&phi| {
            lacks_reborrow_mark(view, phi)
                || self.lenders(view, phi, handed_over).is_none_or(|all| self.learn(phi, all))
        })
    }
}

fn lacks_reborrow_mark(view: View<'_>, phi: ValueId) -> bool {
    let needs_scope = |value| view.ownership(value) == Ownership::Owned || opens_scope(view, value);
    let inputs = || view.function.phi_inputs(phi).map(|input| view.value(input));
    // Before Swift 6.1, a phi forwards only if one of its inputs does.
    let is_forwarded = |value| {
        let forwards =
            |def| matches!(view.opcode(def), Opcode::Enum | Opcode::Struct | Opcode::Tuple);
        view.ownership(value) != Ownership::None || view.def_inst(value).is_none_or(forwards)
    };
    !view.is_reborrow(phi) && (inputs().any(needs_scope) || !inputs().any(is_forwarded))
}

/// Says whether `phi` has become a reborrow.
fn mark_as_reborrow(editor: &mut Editor<'_>, phi: ValueId) -> bool {
    let lacks_mark = lacks_reborrow_mark(editor.view(), phi);
    if lacks_mark {
        editor.set_argument_flags(phi, editor.argument_flags(phi).with(Flag::Reborrow));
    }
    lacks_mark
}

/// Whether the branch ends the scope that it passes. One of our own is handed over if it could not
/// last around the phi.
fn hands_over(view: View<'_>, order: &Order, handovers: &Handovers, input: OperandId) -> bool {
    let value = view.value(input);
    let lasts_around =
        || view.edge_of(input).is_some_and(|it| order.lasts_into(&view, value, view.target(it)));
    handovers.operands.contains(input)
        || (view.is_reborrow(value) && !handovers.ended.contains(value) && !lasts_around())
}

fn open_scopes(editor: &mut Editor<'_>, phi: ValueId, handed_over: &IdSet<OperandId>) {
    let inputs = editor.phi_inputs(phi).filter(|_| editor.is_reborrow(phi));
    // Swift takes a phi for no reborrow if even an empty case is passed to it without a scope.
    let lacks_scope = |&input: &OperandId| {
        let value = editor.value(input);
        !handed_over.contains(input)
            && editor.def(value) != Def::Undef
            && editor.ownership(value) != Ownership::Unknown
    };
    for input in inputs.filter(lacks_scope).collect::<Vec<_>>() {
        let (branch, value) = (editor.user(input), editor.value(input));
        let borrow = editor.before(branch).begin_borrow(value);
        editor.relink(input, borrow);
    }
}

/// Makes the guaranteed `phi` owned. The scopes that it has carried on end before its branches.
pub(super) fn make_owned(
    editor: &mut Editor<'_>,
    phi: ValueId,
    handovers: &mut Handovers,
    copier: &mut Copier,
) {
    let ends = editor.uses(phi).filter(|&operand| is_scope_end(editor, operand));
    editor.erase_all(ends.map(|end| editor.user(end)).collect::<Vec<_>>());
    handovers.ended.remove(phi);
    editor.uses(phi).for_each(|operand| _ = handovers.operands.remove(operand));
    for input in editor.phi_inputs(phi).collect::<Vec<_>>() {
        let (branch, scope) = (editor.user(input), editor.value(input));
        if handovers.operands.remove(input) {
            copier.copy_operand(editor, input, Reason::OutlivesScope(branch));
            if handovers.ended.contains(scope) {
                editor.before(branch).end_borrow(scope);
            }
        }
    }
    set_ownership(editor, phi, Ownership::Owned);
}

/// The same, once the uses of `phi` have come to rely on its being guaranteed.
fn make_owned_behind_walk(
    editor: &mut Editor<'_>,
    phi: ValueId,
    handovers: &mut Handovers,
    copier: &mut Copier,
) {
    let view = editor.view();
    let borrows = |&operand: &OperandId| match demand(view, operand) {
        Demand::Borrowed => true,
        Demand::Forwarded => view.operand_ownership(operand) != OperandOwnership::ForwardingConsume,
        _ => false,
    };
    let borrowers: Vec<OperandId> = view.uses(phi).filter(borrows).collect();
    if let Some(block) = view.def_block(phi).filter(|_| !borrowers.is_empty()) {
        let borrow = editor.at_start(block).begin_borrow(phi);
        borrowers.into_iter().for_each(|operand| editor.relink(operand, borrow));
    }
    make_owned(editor, phi, handovers, copier);
}
