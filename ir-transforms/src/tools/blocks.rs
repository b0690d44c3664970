//! Walks and edits of the control-flow graph that several passes make.

use ir_core::inst::BorrowedFrom;
use ir_core::{BlockId, Editor, Function, IdSet, InstId, Target, ValueId};

use super::dead::erase_with_dead_inputs;

/// The instructions that the entry reaches, each after those that dominate it.
pub fn reachable_insts(function: &Function) -> impl Iterator<Item = InstId> + '_ {
    function.reverse_postorder().into_iter().flat_map(|block| function.insts(block))
}

/// Erases the blocks that no path from the entry reaches.
pub fn erase_unreachable_blocks(editor: &mut Editor<'_>) {
    let (mut reachable, order) = (IdSet::default(), editor.reverse_postorder());
    if editor.blocks().nth(order.len()).is_none() {
        return;
    }
    for block in order {
        reachable.insert(block);
    }
    let doomed: Vec<BlockId> =
        editor.blocks().filter(|&block| !reachable.contains(block)).collect();
    doomed.iter().for_each(|_| editor.count("unreachable blocks"));
    editor.erase_blocks(&doomed);
}

/// Replaces `terminator` by a plain branch, and erases what only it has used.
pub fn replace_with_branch(editor: &mut Editor<'_>, terminator: InstId, target: Target) {
    editor.before(terminator).br(target);
    erase_with_dead_inputs(editor, terminator);
}

/// Makes the uses of the block argument `phi` use `value`, which needs no `borrowed … from`.
pub fn replace_phi(editor: &mut Editor<'_>, phi: ValueId, value: ValueId) {
    let marks = editor.users(phi).filter_map(|user| editor.get::<BorrowedFrom>(user));
    for mark in marks.filter(|mark| mark.value == phi).collect::<Vec<_>>() {
        if editor.has_inst(mark.id) {
            editor.replace_inst(mark.id, phi);
        }
    }
    editor.replace_uses(phi, value);
}
