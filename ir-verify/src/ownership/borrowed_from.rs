//! Checks that a `borrowed … from` lists all that encloses its phi.
//!
//! Each list is checked against the inputs of its phi and their own lists, so nothing is followed
//! further than one branch.

use hashbrown::{HashMap, HashSet};
use ir_analysis::lifetime::opens_scope;
use ir_core::{Findings, InstId, Opcode, OperandId, OperandOwnership, Ownership, ValueId, View};
use smallvec::{SmallVec, smallvec};

/// How many forwarding instructions are looked through for one input.
const MAX_STEPS: usize = 32;

/// Checks the lists of `restatements`, which are the `borrowed … from` instructions of a function.
pub(super) fn check<'a>(view: View<'a>, restatements: &[InstId], findings: &mut Findings<'a>) {
    if restatements.is_empty() {
        return;
    }
    let branches = view.blocks().filter_map(|block| view.terminator(block));
    let ends = branches.flat_map(|it| view.operands(it)).filter(|&it| view.ends_lifetime(it));
    let heirs = ends.filter_map(|end| {
        Some(((view.user(end), view.underlying_phi(view.value(end))), view.phi_fed_by(end)?))
    });
    let heirs = heirs.collect();
    restatements.iter().for_each(|&inst| check_list(view, inst, &heirs, findings));
}

/// The phi that takes over each lifetime that a branch ends.
type Heirs = HashMap<(InstId, ValueId), ValueId>;

fn check_list<'a>(view: View<'a>, inst: InstId, heirs: &Heirs, findings: &mut Findings<'a>) {
    let phi = view.operand(inst, 0);
    if !view.is_phi(phi) {
        return;
    }
    let listed: HashSet<ValueId> = list(view, inst).collect();
    for input in view.function.phi_inputs(phi) {
        let unlisted = enclosing(view, view.value(input), view.is_reborrow(phi))
            .into_iter()
            .map(|owner| heirs.get(&(view.user(input), owner)).copied().unwrap_or(owner))
            .find(|owner| *owner != phi && !listed.contains(owner));
        if let Some(owner) = unlisted {
            let (name, missing) = (view.value_label(phi), view.value_label(owner));
            let message = format!("{name} is borrowed from {missing}, which is not in its list");
            findings
                .warning("incomplete-borrowed-from", inst, message)
                .about(phi)
                .label(input, format!("this input lives only as long as {missing}"))
                .help(format!("add {missing} to the list"));
            return;
        }
    }
}

fn list(view: View<'_>, borrowed_from: InstId) -> impl Iterator<Item = ValueId> {
    view.function.operand_values(borrowed_from).skip(1).map(move |value| view.underlying_phi(value))
}

/// The owned values and scopes that keep `input` alive: around its own scope, if that is passed on.
fn enclosing(view: View<'_>, input: ValueId, is_passed_on: bool) -> SmallVec<[ValueId; 2]> {
    let start = match view.def_inst(input).map(|def| (def, view.opcode(def))) {
        Some((def, Opcode::BorrowedFrom)) if is_passed_on => {
            return list(view, def).filter(|&it| can_end(view, it)).collect();
        }
        Some((def, Opcode::BeginBorrow)) if is_passed_on => view.operand(def, 0),
        _ if is_passed_on || opens_scope(view, view.underlying_phi(input)) => return smallvec![],
        _ => input,
    };
    let mut found = SmallVec::new();
    let mut pending: SmallVec<[ValueId; 4]> = smallvec![start];
    for _ in 0..MAX_STEPS {
        let Some(value) = pending.pop() else { break };
        let named = view.underlying_phi(value);
        if can_end(view, named) {
            found.push(named);
        } else if let Some(def) = view.def_inst(value) {
            let forwards = |&it: &OperandId| {
                view.operand_ownership(it) == OperandOwnership::GuaranteedForwarding
                    && view.ownership(view.value(it)) == Ownership::Guaranteed
            };
            match view.opcode(def) {
                Opcode::BorrowedFrom => {
                    found.extend(list(view, def).filter(|&it| can_end(view, it)))
                }
                _ => pending.extend(view.operands(def).filter(forwards).map(|it| view.value(it))),
            }
        }
    }
    found
}

/// A guaranteed parameter outlasts everything, so nothing is lost where a list leaves it out.
fn can_end(view: View<'_>, value: ValueId) -> bool {
    view.ownership(value) == Ownership::Owned || opens_scope(view, value)
}
