//! Drops a copy that is only ever destroyed: nothing reads it, so nothing needs it alive.
//!
//! `%c = copy_value %v; destroy_value %c` becomes nothing, and so does an unused `load [copy]`.

use ir_core::{Editor, Flag, FunctionPass, Opcode};

use crate::tools::blocks::reachable_insts;
use crate::tools::dead::erase_if_dead;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("dead-copies", "Removes copies that are only destroyed", run)
        .needs_ownership()
        .keeps_behavior();

pub(crate) fn run(editor: &mut Editor<'_>) {
    if !editor.may_hold(&[Opcode::CopyValue, Opcode::Load]) {
        return;
    }
    let is_copy =
        |inst| editor.opcode(inst) == Opcode::CopyValue || editor.flags(inst).has(Flag::Copy);
    let copies = reachable_insts(editor.view(), is_copy);
    // Backwards, so that a copy of a copy goes first.
    for copy in copies.into_iter().rev() {
        if erase_if_dead(editor, copy) {
            editor.count("copies");
        }
    }
}
