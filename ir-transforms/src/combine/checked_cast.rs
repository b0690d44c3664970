//! A checked cast that is certain to succeed needs no check. One that may fail stays, used or not.

use ir_core::inst::{UncheckedRefCastAddr, UnconditionalCheckedCast, UnconditionalCheckedCastAddr};
use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{Editor, Flag, InstId, Opcode, ValueId};

use super::Rewritten;
use super::cast::convert;
use crate::tools::casts::{outcome_by_type, outcome_for_object};
use crate::tools::memory::{self, Loading, Storing};
use crate::tools::types::{is_class, is_subclass};

pub(super) fn of_value(editor: &mut Editor<'_>, cast: UnconditionalCheckedCast) -> Rewritten {
    let (view, ty) = (editor.view(), editor.written_type(editor.result(cast.id)));
    let is_same =
        view.ty(cast.value) == ty.ty && !ty.ty.is_unknown() && cast.target_type == ty.ty.ty();
    (cast.flags.ownership.is_none()
        && (is_same || outcome_for_object(view, cast.value, ty.ty.ty(), false)?))
    .then(|| {
        let value = convert(&mut editor.before(cast.id), Opcode::UncheckedRefCast, cast.value, ty);
        editor.replace_inst(cast.id, value);
    })
}

pub(super) fn of_address(editor: &mut Editor<'_>, cast: UnconditionalCheckedCastAddr) -> Rewritten {
    outcome_by_type(editor.types(), cast.source_type, cast.target_type)
        .filter(|&succeeds| succeeds)?;
    transfer(editor, cast.id, cast.source, cast.destination, true).map(|()| editor.erase(cast.id))
}

/// An unchecked cast between references in memory casts the loaded reference.
pub(super) fn of_reference_in_memory(
    editor: &mut Editor<'_>,
    cast: UncheckedRefCastAddr,
) -> Rewritten {
    let (types, to) = (editor.types(), editor.ty(cast.destination).to_object());
    let is_object = |ty| match types.kind(ty) {
        TypeKind::Existential(constraints) => {
            matches!(constraints[..], [only] if *types.kind(only) == TypeKind::Builtin(BuiltinType::AnyObject))
        }
        _ => is_class(types, ty),
    };
    (is_object(editor.ty(cast.source).ty()) && is_object(to.ty())).then(|| {
        let cursor = &mut editor.before(cast.id);
        let object = memory::load(cursor, cast.source, Loading::Take);
        let object = convert(cursor, Opcode::UncheckedRefCast, object, to.into());
        memory::store(cursor, object, cast.destination, Storing::Init);
        editor.erase(cast.id);
    })
}

/// Does before `cast` what that does on success, if it keeps the type or casts up.
pub(crate) fn transfer(
    editor: &mut Editor<'_>,
    cast: InstId,
    source: ValueId,
    destination: ValueId,
    takes: bool,
) -> Rewritten {
    let (types, from, to) = (editor.types(), editor.ty(source), editor.ty(destination));
    let cursor = &mut editor.before(cast);
    if from == to {
        cursor
            .flags(takes.then_some(Flag::Take).into_iter().chain([Flag::Init]).collect())
            .copy_addr(source, destination);
    } else if is_subclass(types, from.ty(), to.ty()) {
        let object =
            memory::load(cursor, source, if takes { Loading::Take } else { Loading::Copy });
        let object = cursor.upcast(object, to.to_object());
        memory::store(cursor, object, destination, Storing::Init);
    } else {
        return None;
    }
    Some(())
}
