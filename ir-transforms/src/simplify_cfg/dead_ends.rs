//! Branches to blocks that cannot be reached, or that only trap.
//!
//! A program never gets to an `unreachable` without a trap or a call that does not return, so the
//! edge to a block with nothing else is never taken. A side that only traps is a `cond_fail`.

use ir_core::inst::{CondBr, CondFail};
use ir_core::{BlockId, Editor, Effects, InstId, Opcode, View};

use super::branches::take_edge;
use crate::combine::apply::drop_error_edge;
use crate::combine::builtin::negate;
use crate::tools::blocks::replace_with_branch;
use crate::tools::integer::Bits;

/// How many instructions of a block are looked at.
const MAX_SIZE: usize = 16;

pub(super) fn simplify(editor: &mut Editor<'_>, terminator: InstId) -> Option<()> {
    use Opcode::*;
    let view = editor.view();
    let is_possible = |edge| {
        let block = view.target(edge);
        !view.outgoing(block).is_empty()
            || first_effect(view, block).is_none_or(|inst| view.opcode(inst) != Unreachable)
    };
    match view.opcode(terminator) {
        CondBr | SwitchEnum | SwitchEnumAddr | SwitchValue => {
            let mut possible =
                view.edges(terminator).enumerate().filter(|&(_, edge)| is_possible(edge));
            match (possible.next(), possible.next()) {
                // The switch may be all that shows that the memory needs no destroy.
                _ if view.opcode(terminator) == SwitchEnumAddr && view.has_ownership() => None,
                (only, None) => {
                    take_edge(editor, terminator, only.map_or(0, |(position, _)| position))
                }
                _ if view.opcode(terminator) == CondBr => form_check(editor, terminator),
                _ => None,
            }
        }
        TryApply if !is_possible(view.edges(terminator).get(1)?) => {
            drop_error_edge(editor, terminator).map(|()| editor.count("calls that cannot throw"))
        }
        _ => None,
    }
}

/// The first instruction of `block` that a program could notice, or its terminator.
fn first_effect(view: View<'_>, block: BlockId) -> Option<InstId> {
    use Opcode::*;
    view.insts(block).take(MAX_SIZE).find(|&inst| {
        let only_tidies =
            matches!(view.opcode(inst), DeallocStack | EndBorrow | EndAccess | EndLifetime);
        view.opcode(inst).is_terminator()
            || !(only_tidies || (view.effects(inst) - Effects::READ).is_empty())
    })
}

fn always_traps(view: View<'_>, inst: InstId) -> Option<CondFail> {
    view.get::<CondFail>(inst).filter(|check| Bits::of(view, check.condition) == Some(true.into()))
}

fn form_check(editor: &mut Editor<'_>, branch: InstId) -> Option<()> {
    let view = editor.view();
    view.may_hold(&[Opcode::CondFail]).then_some(())?;
    let trap_on = |edge| always_traps(view, first_effect(view, view.target(edge))?);
    let mut sides = view.edges(branch).zip([true, false]);
    let (trap, side) = sides.find_map(|(edge, side)| Some((trap_on(edge)?, side)))?;
    let branch = view.get::<CondBr>(branch)?;
    let (onward, condition) = match side {
        true => (branch.on_false, branch.condition),
        false => (branch.on_true, negate(&mut editor.before(branch.id), branch.condition)),
    };
    let debug = editor.debug_info(trap.id);
    editor.before(branch.id).located(debug).cond_fail(condition, trap.message);
    replace_with_branch(editor, branch.id, onward);
    editor.count("checks");
    Some(())
}

/// Ends `block` after a check that always fails.
pub(super) fn cut_after_trap(editor: &mut Editor<'_>, block: BlockId) -> Option<()> {
    let view = editor.view();
    view.may_hold(&[Opcode::CondFail]).then_some(())?;
    let is_trap = |&inst: &InstId| {
        view.opcode(inst) == Opcode::CondFail && always_traps(view, inst).is_some()
    };
    let trap = view.insts(block).find(is_trap)?;
    let first = view.next(trap).filter(|&next| view.opcode(next) != Opcode::Unreachable)?;
    editor.split_block(first);
    editor.at_end(block).unreachable();
    editor.count("code after traps");
    Some(())
}
