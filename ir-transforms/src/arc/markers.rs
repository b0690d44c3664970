//! Removes borrow scopes and moves that say nothing new.

use ir_core::{Editor, Flag, InstId, Opcode, OperandOwnership, Ownership};

use super::is_lexical;
use super::web::{is_tied_to_phi, paid_uses};
use crate::tools::fuel::Fuel;
use crate::tools::known::introducers;

/// A borrow of a guaranteed value lies inside a scope already, and one of an owned value is needed
/// only by uses that cannot take an owned value. A lexical one must be covered by another.
pub(super) fn remove_borrow(editor: &mut Editor<'_>, fuel: &mut Fuel, begin: InstId) -> Option<()> {
    let (view, flags) = (editor.view(), editor.flags(begin));
    let (scope, lender) = (view.result(begin), view.operand(begin, 0));
    fuel.spend(1).and_then(|()| fuel.spend(view.uses(scope).count()))?;
    let is_covered = || match view.ownership(lender) {
        Ownership::Guaranteed => {
            introducers(view, lender).is_some_and(|all| all.iter().all(|&it| is_lexical(view, it)))
        }
        ownership => ownership == Ownership::None,
    };
    if flags.has(Flag::PointerEscape)
        || flags.has(Flag::Fixed)
        || (flags.has(Flag::Lexical) && !is_covered())
    {
        return None;
    }
    let accepts_lender = |operand| match view.operand_ownership(operand) {
        _ if is_tied_to_phi(view, operand) => false,
        OperandOwnership::EndBorrow => true,
        OperandOwnership::InstantaneousUse
        | OperandOwnership::UnownedInstantaneousUse
        | OperandOwnership::BitwiseEscape
        | OperandOwnership::Borrow => true,
        _ => view.ownership(lender) == Ownership::Guaranteed,
    };
    let is_known = matches!(
        view.ownership(lender),
        Ownership::Owned | Ownership::Guaranteed | Ownership::None
    );
    if !is_known || !view.uses(scope).all(accepts_lender) {
        return None;
    }
    // An inner scope that is reborrowed needs its owner to travel with it.
    if view.ownership(lender) == Ownership::Owned
        && view
            .uses(scope)
            .any(|operand| view.operand_ownership(operand) == OperandOwnership::Borrow)
    {
        paid_uses(view, fuel, scope)?;
    }
    let ends: Vec<InstId> =
        view.users(scope).filter(|&user| view.opcode(user) == Opcode::EndBorrow).collect();
    editor.erase_all(ends);
    editor.replace_inst(begin, lender);
    Some(())
}

/// A move matters only if it makes a lifetime lexical that was not.
pub(super) fn remove_move(editor: &mut Editor<'_>, inst: InstId) -> Option<()> {
    let (view, flags) = (editor.view(), editor.flags(inst));
    let (source, result) = (view.operand(inst, 0), view.result(inst));
    let is_needed = flags.has(Flag::PointerEscape)
        || view.ownership(result) == Ownership::Unknown
        || (flags.has(Flag::Lexical)
            && view.ownership(source) != Ownership::None
            && !is_lexical(view, source))
        || (view.ownership(source) != view.ownership(result)
            && view.users(result).any(|user| view.opcode(user).is_terminator()));
    (!is_needed).then(|| editor.replace_inst(inst, source))
}
