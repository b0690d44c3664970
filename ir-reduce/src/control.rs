//! Steps that remove control flow.

use ir_core::inst::{Br, TryApply};
use ir_core::{
    BlockId, Editor, Flag, Inst, InstId, Opcode, Ownership, SilType, Target, Type, ValueId,
    ValueList, View,
};
use ir_transforms::{erase_unreachable_blocks, replace_phi};

use crate::Rewrite;

/// Leaves nothing of a function but `unreachable`.
pub const EMPTY_FUNCTION: Rewrite = Rewrite {
    applies: |view, inst| view.block_of(inst) == view.entry() && starts_code(view, inst),
    apply: cut,
};

/// Leaves nothing of a block but `unreachable`.
pub const CUT: Rewrite = Rewrite { applies: starts_code, apply: cut };

/// Stops the program right after a call, which undoes the loops around it.
pub const TRAP_AFTER_CALL: Rewrite = Rewrite {
    applies: |view, inst| {
        let follows_call = view.prev(inst).is_some_and(|call| view.opcode(call) == Opcode::Apply);
        follows_call && !view.outgoing(view.block_of(inst)).is_empty()
    },
    apply: |editor, inst| {
        let block = editor.block_of(inst);
        editor.split_block(inst);
        let mut cursor = editor.at_end(block);
        let always = cursor.integer_literal(SilType::object(Type::INT1), -1);
        cursor.cond_fail(always, None);
        cursor.unreachable();
    },
};

fn starts_code(view: View<'_>, inst: InstId) -> bool {
    view.prev(inst).is_none() && view.opcode(inst) != Opcode::Unreachable
}

fn cut(editor: &mut Editor<'_>, first: InstId) {
    let block = editor.block_of(first);
    editor.split_block(first);
    editor.at_end(block).unreachable();
}

/// Makes a terminator always go to its successor at `POSITION`.
pub const fn fold<const POSITION: usize>() -> Rewrite {
    Rewrite {
        applies: |view, inst| {
            view.edges(inst).len() > POSITION.max(1) && view.opcode(inst) != Opcode::Yield
        },
        apply: |editor, inst| fold_to(editor, inst, POSITION),
    }
}

fn fold_to(editor: &mut Editor<'_>, terminator: InstId, position: usize) {
    let Some(edge) = editor.edges(terminator).get(position) else { return };
    let target = editor.target(edge);
    let mut args: ValueList = editor.edge_args(edge).map(|arg| editor.value(arg)).collect();
    if let Some(&produced) = editor.args(target).get(args.len()) {
        let Some(value) = produce(editor, terminator, position, produced) else { return };
        args.push(value);
    } else if let Some(switch) = editor.get::<ir_core::inst::SwitchEnum>(terminator)
        && editor.ownership(switch.value) == Ownership::Owned
    {
        editor.before(terminator).destroy_value(switch.value);
    }
    editor.before(terminator).br(Target::new(target, args));
    editor.erase(terminator);
}

/// Computes before `terminator` the argument that it gives its successor at `position`.
fn produce(
    editor: &mut Editor<'_>,
    terminator: InstId,
    position: usize,
    argument: ValueId,
) -> Option<ValueId> {
    let (cx, ty, decoded) = (&editor.module().cx, editor.ty(argument), editor.decode(terminator)?);
    let mut cursor = editor.before(terminator);
    match decoded {
        Inst::SwitchEnum(switch) => Some(match cx[switch.cases].get(position) {
            Some(&case) => cursor.unchecked_enum_data(switch.value, case),
            None if cursor.function().ty(switch.value) == ty => switch.value,
            None => return None,
        }),
        Inst::CheckedCastBr(cast) if position == 0 => {
            Some(cursor.unchecked_ref_cast(cast.value, ty))
        }
        Inst::CheckedCastBr(cast) => Some(cast.value),
        Inst::TryApply(TryApply { callee, args, substitutions, callee_type, .. })
            if position == 0 =>
        {
            cursor.flag(Flag::NoThrow);
            Some(cursor.apply(callee, args, substitutions, callee_type, None, None))
        }
        _ => None,
    }
}

/// Erases unreachable blocks, and joins each block to the one that alone branches to it.
pub fn tidy(editor: &mut Editor<'_>) {
    erase_unreachable_blocks(editor);
    for block in editor.reverse_postorder() {
        let Some(edge) = editor.sole_incoming(block) else { continue };
        if let Some(branch) = editor.get::<Br>(editor.edge_terminator(edge)) {
            merge(editor, branch, block);
        }
    }
}

fn merge(editor: &mut Editor<'_>, branch: Br, block: BlockId) {
    let (predecessor, Some(first)) = (editor.block_of(branch.id), editor.first_inst(block)) else {
        return;
    };
    editor.erase(branch.id);
    editor.move_tail(first, predecessor);
    for (phi, value) in editor.args(block).to_vec().into_iter().zip(branch.target.args) {
        replace_phi(editor, phi, value);
    }
    editor.erase_blocks(&[block]);
}
