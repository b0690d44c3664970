//! Keeps definitions above their uses in the text of a function.
//!
//! Swift 6.0 gives a value that it has not read yet no ownership, and a forwarding instruction
//! keeps that for good, so it rejects a valid function whose blocks are in another order.

use crate::{BlockId, Editor, IdSet};

/// Reorders the blocks, but only if one uses a value of a later one.
pub(super) fn put_definitions_first(editor: &mut Editor<'_>) {
    let (view, mut above) = (editor.view(), IdSet::default());
    let is_in_order = |block: BlockId| {
        above.insert(block);
        let is_above = |value| view.def_block(value).is_none_or(|def| above.contains(def));
        view.insts(block).all(|inst| view.operand_values(inst).all(is_above))
    };
    if view.block_capacity() > 1 && !view.blocks().all(is_in_order) {
        for pair in editor.definition_order().windows(2) {
            editor.move_block_after(pair[1], pair[0]);
        }
    }
}
