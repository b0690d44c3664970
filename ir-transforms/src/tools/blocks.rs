//! Walks and edits of the control-flow graph that several passes make.

use ir_core::inst::BorrowedFrom;
use ir_core::{BlockId, EdgeId, Editor, IdRange, IdSet, InstId, Target, ValueId, View};
use smallvec::SmallVec;

use super::dead::erase_with_dead_inputs;

/// The instructions that the entry reaches and `picks` holds for, each after those that dominate it.
pub fn reachable_insts(view: View<'_>, picks: impl Fn(InstId) -> bool) -> Vec<InstId> {
    let mut picked = Vec::new();
    for block in view.reverse_postorder() {
        for inst in view.insts(block).filter(|&inst| picks(inst)) {
            if picked.is_empty() {
                picked.reserve(view.inst_capacity().min(256));
            }
            picked.push(inst);
        }
    }
    picked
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

/// Erases the blocks that only the erased `edges` have led to, and those that only these lead to.
pub fn erase_orphans(editor: &mut Editor<'_>, edges: IdRange<EdgeId>) {
    let mut pending: SmallVec<[EdgeId; 8]> = edges.collect();
    while let Some(block) = pending.pop().map(|edge| editor.target(edge)) {
        if editor.has_block(block)
            && block != editor.entry()
            && editor.incoming(block).next().is_none()
        {
            pending.extend(editor.outgoing(block));
            editor.erase_blocks(&[block]);
            editor.count("unreachable blocks");
        }
    }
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
