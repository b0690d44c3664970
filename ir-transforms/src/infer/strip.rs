//! The inverse of inference, which turns valid functions into its input.

use ir_core::{Editor, InstId, Module, Opcode};

use crate::tools::bodies::edit_bodies;

/// Erases every `copy_value`, `move_value`, `destroy_value` and `begin_borrow` of `module`, and the
/// ends of those borrows. What is left is plain SSA, which `infer-ownership` makes valid again.
///
/// Lexical lifetimes are lost, so a program that observes when objects die may then behave otherwise.
pub fn strip_ownership(module: &mut Module) {
    let ids: Vec<_> = module.functions().collect();
    edit_bodies(module, &ids, |editor, _| strip(editor));
}

fn strip(editor: &mut Editor<'_>) {
    use Opcode::{BeginBorrow, CopyValue, DestroyValue, EndBorrow, MoveValue};
    let is_end = |&inst: &InstId| match editor.opcode(inst) {
        EndBorrow => {
            let scope = editor.def_inst(editor.operand(inst, 0));
            scope.is_some_and(|scope| editor.opcode(scope) == BeginBorrow)
        }
        opcode => opcode == DestroyValue,
    };
    editor.erase_all(editor.all_insts().filter(is_end).collect::<Vec<_>>());
    let is_alias =
        |&inst: &InstId| matches!(editor.opcode(inst), BeginBorrow | CopyValue | MoveValue);
    for alias in editor.all_insts().filter(is_alias).collect::<Vec<_>>() {
        editor.replace_inst(alias, editor.operand(alias, 0));
    }
}
