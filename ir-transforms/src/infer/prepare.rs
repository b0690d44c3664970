//! Brings a function into the shape that the other steps assume.

use ir_core::{Editor, InstId, Opcode};

use super::uses::{has_counted_type, is_counted};
use crate::tools::blocks::erase_unreachable_blocks;

/// Afterwards every block is reachable, every edge of a fork has a block of its own, and no marker
/// is left that describes lifetimes which are yet to be worked out.
pub(super) fn run(editor: &mut Editor<'_>) {
    if editor.reverse_postorder().len() < editor.blocks().count() {
        erase_unreachable_blocks(editor);
    }
    for block in editor.blocks().collect::<Vec<_>>() {
        for edge in editor.outgoing(block) {
            let view = editor.view();
            let passes_counted =
                view.edge_args(edge).any(|arg| has_counted_type(view, view.value(arg)));
            let is_shared = view.sole_incoming(view.target(edge)).is_none();
            if view.opcode(view.edge_terminator(edge)) != Opcode::Br
                && (is_shared || passes_counted)
            {
                editor.split_edge(edge);
            }
        }
    }
    let is_marker =
        |&it: &InstId| matches!(editor.opcode(it), Opcode::BorrowedFrom | Opcode::ExtendLifetime);
    for marker in editor.all_insts().filter(is_marker).collect::<Vec<_>>() {
        let value = editor.operand(marker, 0);
        if editor.opcode(marker) == Opcode::BorrowedFrom {
            editor.replace_inst(marker, value);
        } else if is_counted(editor, value) {
            editor.before(marker).fix_lifetime(value);
            editor.erase(marker);
        }
    }
}
