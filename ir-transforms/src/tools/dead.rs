//! Finds and erases instructions that nothing needs.

use ir_core::{Editor, Effects, Flag, InstId, Opcode, OperandId, Ownership, Traits, ValueId, View};
use smallvec::SmallVec;

use super::types::is_copyable;

/// Whether `inst` matters only through its results and through what ends them.
pub fn is_removable(view: View<'_>, inst: InstId) -> bool {
    let (opcode, flags) = (view.opcode(inst), view.flags(inst));
    let mut results = view.results(inst);
    if results.is_empty() || results.any(|result| view.ownership(result) == Ownership::Unknown) {
        return false;
    }
    match opcode {
        Opcode::CopyValue | Opcode::LoadBorrow | Opcode::AllocStack => true,
        Opcode::Load => !flags.has(Flag::Take),
        Opcode::BeginBorrow | Opcode::MoveValue => !flags.has(Flag::Lexical),
        Opcode::BeginAccess => !view.effects(inst).contains(Effects::TRAP),
        // Without ownership, a closure on the heap takes references that nothing else would drop.
        Opcode::PartialApply => view.has_ownership() && view.effects(inst) == Effects::ALLOCATE,
        // The result may be all that keeps the base alive until it is destroyed.
        Opcode::MarkDependence => view.ownership(view.result(inst)) != Ownership::Owned,
        _ => (view.effects(inst) - Effects::READ).is_empty(),
    }
}

/// Whether `operand` only ends or describes its value, and so can go when that goes.
#[inline]
pub fn is_incidental(view: View<'_>, operand: OperandId) -> bool {
    let (user, value) = (view.user(operand), view.value(operand));
    let only_attends = match view.opcode(user) {
        // Destroying a noncopyable value may run a `deinit`, even if its fields are trivial.
        Opcode::DestroyValue => {
            view.ownership(value) == Ownership::Owned && is_copyable(view, value)
        }
        Opcode::EndBorrow | Opcode::EndAccess | Opcode::ExtendLifetime | Opcode::DeallocStack => {
            true
        }
        opcode => opcode.is(Traits::DEBUG),
    };
    only_attends && view.operand_position(operand).is_some()
}

/// The uses of `value`, apart from those that only inform the debugger.
pub fn real_uses(view: View<'_>, value: ValueId) -> impl Iterator<Item = OperandId> + '_ {
    let is_debug = move |operand| view.opcode(view.user(operand)).is(Traits::DEBUG);
    view.function.uses(value).filter(move |&operand| !is_debug(operand))
}

/// The one use of `value`, not counting those that only inform the debugger.
pub fn sole_real_use(view: View<'_>, value: ValueId) -> Option<OperandId> {
    let mut uses = real_uses(view, value);
    uses.next().filter(|_| uses.next().is_none())
}

/// Erases `inst` together with all the users of its results.
pub fn erase_with_users(editor: &mut Editor<'_>, inst: InstId) {
    let users = editor.results(inst).flat_map(|result| editor.users(result));
    let doomed: SmallVec<[InstId; 8]> = users.chain([inst]).collect();
    editor.erase_all(doomed);
}

/// Erases `inst` with its incidental uses, if it has no others and consumes nothing.
pub fn erase_if_dead(editor: &mut Editor<'_>, inst: InstId) -> bool {
    let view = editor.view();
    let is_unneeded = |result| view.uses(result).all(|operand| is_incidental(view, operand));
    let dead = !view.results(inst).is_empty()
        && view.results(inst).all(is_unneeded)
        && is_removable(view, inst)
        && !view.operands(inst).any(|operand| view.ends_lifetime(operand))
        // A guaranteed phi needs its `borrowed … from` for as long as it is there.
        && view.opcode(inst) != Opcode::BorrowedFrom;
    if dead {
        erase_with_users(editor, inst);
    }
    dead
}

/// Erases `inst` if it is dead, and then whatever that leaves dead in turn.
pub fn erase_dead_chain(editor: &mut Editor<'_>, inst: InstId) {
    let mut pending = vec![inst];
    while let Some(inst) = pending.pop() {
        if editor.has_inst(inst) {
            let inputs: SmallVec<[InstId; 4]> = editor
                .all_operands(inst)
                .filter_map(|operand| editor.def_inst(editor.value(operand)))
                .collect();
            if erase_if_dead(editor, inst) {
                pending.extend(inputs);
            }
        }
    }
}

/// Erases `inst`, whose results are unused, and whatever that leaves dead.
pub fn erase_with_dead_inputs(editor: &mut Editor<'_>, inst: InstId) {
    let inputs: SmallVec<[InstId; 4]> =
        editor.operand_values(inst).filter_map(|value| editor.def_inst(value)).collect();
    editor.erase(inst);
    inputs.into_iter().for_each(|input| erase_dead_chain(editor, input));
}
