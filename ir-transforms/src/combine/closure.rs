//! A closure that captures nothing needs no context, and one that is never called is not made.
//!
//! What a dead closure has captured is retained, released and destroyed wherever it was, so no
//! lifetime changes.

use ir_core::inst::{ConvertEscapeToNoEscape, PartialApply, ThinToThickFunction};
use ir_core::types::Representation;
use ir_core::{Editor, Flag, InstId, Opcode, Ownership, Release};

use super::Rewritten;
use crate::tools::closures::erase_dead_closure;

pub(super) fn of_partial_apply(editor: &mut Editor<'_>, closure: PartialApply) -> Rewritten {
    erase_dead_closure(editor, closure.id).then_some(()).or_else(|| drop_context(editor, &closure))
}

fn drop_context(editor: &mut Editor<'_>, closure: &PartialApply) -> Rewritten {
    let (view, result) = (editor.view(), editor.result(closure.id));
    let callee = view.callee_type(closure.id).filter(|_| closure.args.is_empty())?;
    if callee.repr != Representation::Thin
        || callee.generics.is_some()
        || closure.flags.has(Flag::IsolatedAny)
    {
        return None;
    }
    let frees: Vec<InstId> =
        view.users(result).filter(|&user| view.opcode(user) == Opcode::DeallocStack).collect();
    let ty = view.written_type(result);
    editor.erase_all(frees);
    let thick = editor.before(closure.id).thin_to_thick_function(closure.callee, ty.ty);
    editor.replace_inst(closure.id, thick);
    Some(())
}

/// A function without a context cannot escape.
pub(super) fn of_noescape(editor: &mut Editor<'_>, convert: ConvertEscapeToNoEscape) -> Rewritten {
    let thick = editor.def_as::<ThinToThickFunction>(convert.value)?;
    let is_known = editor.ownership(editor.result(convert.id)) != Ownership::Unknown;
    (is_known && editor.module().dialect.release > Release::Swift5).then(|| {
        let direct = editor.before(convert.id).thin_to_thick_function(thick.function, convert.ty);
        editor.replace_inst(convert.id, direct);
    })
}
