//! Joins blocks that always run one after the other, and branches past those that do nothing.

use ir_core::inst::Br;
use ir_core::{BlockId, Editor, Opcode, Ownership, ValueId};

use crate::tools::blocks::replace_phi;

/// Moves the successor of `block` into it, if nothing else leads there.
pub(crate) fn absorb_successor(editor: &mut Editor<'_>, block: BlockId) -> Option<()> {
    let branch = editor.terminator(block).filter(|&last| editor.opcode(last) == Opcode::Br)?;
    let next = editor.target(editor.edges(branch).get(0)?);
    editor.sole_incoming(next).filter(|_| next != block && next != editor.entry())?;
    let Br { id, target, .. } = editor.get(branch)?;
    // A block that has just become unreachable may be passed its own values.
    if target.args.iter().any(|&arg| editor.def_block(arg) == Some(target.block)) {
        return None;
    }
    for (phi, input) in editor.args(target.block).to_vec().into_iter().zip(target.args) {
        replace_phi(editor, phi, input);
    }
    editor.erase(id);
    editor.move_tail(editor.first_inst(target.block)?, block);
    editor.erase_blocks(&[target.block]);
    editor.count("merged blocks");
    Some(())
}

/// Makes each `br` to a block that only branches on go there directly.
pub(super) fn bypass_trampolines(editor: &mut Editor<'_>) -> bool {
    let only_branches =
        |block| editor.first_inst(block).is_some_and(|it| editor.opcode(it) == Opcode::Br);
    let is_reached_by_branch = |block| {
        editor.incoming(block).any(|edge| editor.opcode(editor.edge_terminator(edge)) == Opcode::Br)
    };
    if !editor.blocks().any(|block| only_branches(block) && is_reached_by_branch(block)) {
        return false;
    }
    let mut changed = false;
    // Backwards, so that each branch of a chain is redirected once.
    for block in editor.reverse_postorder().into_iter().rev() {
        let Some(Br { id, target, .. }) =
            editor.first_inst(block).and_then(|only| editor.get(only))
        else {
            continue;
        };
        let only_passed_on = |&arg: &ValueId| {
            editor.ownership(arg) != Ownership::Guaranteed
                && editor.users(arg).all(|user| user == id)
        };
        if target.block == block || !editor.args(block).iter().all(only_passed_on) {
            continue;
        }
        let edges = editor
            .incoming(block)
            .filter(|&edge| editor.opcode(editor.edge_terminator(edge)) == Opcode::Br);
        for edge in edges.collect::<Vec<_>>() {
            let passed = |&value: &ValueId| match editor.def(value) == ir_core::Def::Argument(block)
            {
                true => editor
                    .edge_args(edge)
                    .get(editor.position(value))
                    .map_or(value, |input| editor.value(input)),
                false => value,
            };
            let args: Vec<ValueId> = target.args.iter().map(passed).collect();
            editor.set_edge_args(edge, &args);
            editor.redirect(edge, target.block);
            editor.count("bypassed blocks");
            changed = true;
        }
    }
    changed
}
