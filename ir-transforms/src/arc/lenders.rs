//! A copy of a borrow is a copy of the owner, which may then be moved in its place.
//!
//! ```text
//! %b = begin_borrow [lexical] %x         %m = move_value [lexical] %x
//! %c = copy_value %b                =>   %c = copy_value %m
//! consume %c                             consume %c
//! end_borrow %b                          destroy_value %m
//! destroy_value %x
//! ```
//!
//! The owner outlives the scope, so it can stand for the variable: from there on its own end may
//! not move above a deinit barrier. What is left of the scope then ends at its last use.

use ir_analysis::Dominators;
use ir_analysis::lifetime::LifetimeUses;
use ir_core::types::TypeKind;
use ir_core::{Editor, Flag, Flags, InstId, Opcode, OperandId, Ownership, ValueId, View};

use super::web::paid_uses;
use super::{can_be_lent, is_lexical, markers};
use crate::tools::complete::complete_lifetime;
use crate::tools::fuel::Fuel;

/// Makes the copies of the scope that `begin` opens copy its owner.
pub(super) fn copy_the_owner(
    editor: &mut Editor<'_>,
    fuel: &mut Fuel,
    begin: InstId,
) -> Option<()> {
    let (view, flags) = (editor.view(), editor.flags(begin));
    let (scope, mut owner) = (view.result(begin), view.operand(begin, 0));
    let using = |opcode| view.uses(scope).filter(move |&it| view.opcode(view.user(it)) == opcode);
    let copied: Vec<OperandId> = using(Opcode::CopyValue).collect();
    let is_plain = flags.iter().all(|flag| matches!(flag, Flag::Lexical | Flag::VarDecl));
    let is_lent = view.ownership(owner) == Ownership::Owned && can_be_lent(view, owner);
    (!copied.is_empty() && is_plain && is_lent).then_some(())?;
    followed_uses(view, fuel, scope)?;
    let ends: Vec<InstId> = using(Opcode::EndBorrow).map(|end| view.user(end)).collect();
    fuel.live_range(&view, scope, ends.iter().copied())?;

    if flags.has(Flag::Lexical) && !is_lexical(view, owner) {
        // Other lexical borrows of a box need to see where it comes from.
        (!matches!(view.types().kind(view.ty(owner).ty()), TypeKind::Box(_))).then_some(())?;
        let taken_over = uses_from(view, fuel, begin)?;
        owner = editor.before(begin).flags(flags).move_value(owner);
        taken_over.into_iter().for_each(|operand| editor.set_operand(operand, owner));
    }
    editor.set_flags(begin, Flags::default());
    copied.into_iter().for_each(|operand| editor.set_operand(operand, owner));
    if markers::remove_borrow(editor, fuel, begin).is_none() {
        editor.erase_all(ends);
        complete_lifetime(editor, scope);
    }
    Some(())
}

/// All that needs `value` alive, unless a pointer or a phi carries it out of sight.
fn followed_uses(view: View<'_>, fuel: &mut Fuel, value: ValueId) -> Option<LifetimeUses> {
    paid_uses(view, fuel, value).filter(|uses| !uses.escapes)
}

/// The uses of the owner of `begin` from there on, if a move can take them all over.
fn uses_from(view: View<'_>, fuel: &mut Fuel, begin: InstId) -> Option<Vec<OperandId>> {
    let (owner, dominators) = (view.operand(begin, 0), view.analysis::<Dominators>());
    let is_below = |inst| inst == begin || dominators.inst_dominates(&view, begin, inst);
    let stays_behind = |&operand: &OperandId| match view.value(operand) {
        value if value == owner => !is_below(view.user(operand)),
        value => dominators.value_dominates(&view, value, begin) || !is_below(view.user(operand)),
    };
    let uses = followed_uses(view, fuel, owner)?;
    // With `begin` among them, a loop around it shows as a later use.
    let others = uses.all().filter(stays_behind).map(|operand| view.user(operand)).chain([begin]);
    let range = fuel.live_range(&view, owner, others)?;
    (!range.is_live_after(&view, begin))
        .then(|| view.uses(owner).filter(|&operand| is_below(view.user(operand))).collect())
}
