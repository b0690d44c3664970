//! Replaces a copy that every arm of a branch makes by one before the branch. As many run as before.

use std::collections::BTreeMap;

use ir_core::{BlockId, Editor, IdMap, InstId, Opcode, Traits, ValueId};

use super::order::Order;

pub(super) fn merge_copies(editor: &mut Editor<'_>, order: &Order) {
    // The first copy of each value in each block.
    let mut copies = IdMap::<BlockId, BTreeMap<ValueId, InstId>>::default();
    for &block in order.blocks.iter().rev() {
        if let Some(branch) = editor.terminator(block)
            && editor.edges(branch).len() > 1
            && !editor.opcode(branch).is(Traits::CALL)
            && editor.opcode(branch) != Opcode::Yield
        {
            let arms: Vec<_> =
                editor.successors(block).map(|arm| std::mem::take(&mut copies[arm])).collect();
            for value in arms[0].keys() {
                let twins = arms.iter().map(|arm| arm.get(value).copied());
                let Some(twins) = twins.collect::<Option<Vec<InstId>>>() else { continue };
                editor.move_before(twins[0], branch);
                editor.set_debug_info(twins[0], editor.debug_info(branch));
                for &twin in &twins[1..] {
                    editor.replace_inst(twin, editor.result(twins[0]));
                }
            }
        }
        for copy in editor.insts_rev(block).filter(|&it| editor.opcode(it) == Opcode::CopyValue) {
            copies[block].insert(editor.operand(copy, 0), copy);
        }
    }
}
