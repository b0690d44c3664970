//! A cast to the type that a value has is nothing, and two unchecked casts are one or none.

use ir_core::inst::InitExistentialRef;
use ir_core::{
    Cursor, Editor, Flag, Imm, InstId, InstSpec, Opcode, Ownership, ValueId, View, Written,
};

use super::Rewritten;
use super::extract::can_stand_for;
use super::forwarding::{bypass, dissolve, drop_if_only_destroyed};
use crate::tools::dead::sole_real_use;
use crate::tools::types::{is_class, is_local, is_subclass};

pub(super) fn simplify(editor: &mut Editor<'_>, cast: InstId) -> Rewritten {
    let (view, source, result) = (editor.view(), editor.operand(cast, 0), editor.result(cast));
    if view.flags(cast).has(Flag::WithoutActuallyEscaping) || view.ty(result).is_unknown() {
        return None;
    }
    if can_stand_for(view, source, result) {
        editor.replace_inst(cast, source);
        return Some(());
    }
    compose(editor, cast)
        .or_else(|| skip_existential(editor, cast))
        .or_else(|| weaken(editor, cast))
        .or_else(|| drop_if_only_destroyed(editor, cast))
}

/// Inserts the cast `opcode` of `value` to `ty`, unless it has that type.
pub(super) fn convert(
    cursor: &mut Cursor<'_, '_>,
    opcode: Opcode,
    value: ValueId,
    ty: Written,
) -> ValueId {
    if cursor.function().ty(value) == ty.ty {
        return value;
    }
    let (operands, imms) = ([value].into_iter().collect(), [Imm::Type(ty)].into_iter().collect());
    let cast = cursor.insert(&InstSpec { operands, imms, ..InstSpec::new(opcode) });
    cursor.function().result(cast)
}

fn compose(editor: &mut Editor<'_>, outer: InstId) -> Rewritten {
    let (view, ty) = (editor.view(), editor.written_type(editor.result(outer)));
    let inner = view.def_inst(view.operand(outer, 0))?;
    let opcode = composed(view, outer, inner)?;
    bypass(editor, outer, inner, |cursor, source| convert(cursor, opcode, source, ty))
}

/// The cast that does what `inner` and then `outer` do.
fn composed(view: View<'_>, outer: InstId, inner: InstId) -> Option<Opcode> {
    use Opcode::*;
    let (types, source) = (view.types(), view.operand_values(inner).next()?);
    let (from, to) = (view.ty(source), view.ty(view.result(outer)));
    let is_reference = !from.is_address() && !types.is_trivial(from.ty());
    let is_plain = !view.has_ownership();
    let opcode = view.opcode(outer);
    match (opcode, view.opcode(inner)) {
        (Upcast, Upcast) | (UncheckedAddrCast, UncheckedAddrCast) => Some(opcode),
        (ConvertFunction, ConvertFunction)
            if !view.flags(inner).has(Flag::WithoutActuallyEscaping) =>
        {
            Some(opcode)
        }
        (Upcast | UncheckedRefCast, Upcast | UncheckedRefCast) if is_reference => {
            Some(UncheckedRefCast)
        }
        (UncheckedRefCast, InitExistentialRef) if is_class(types, from.ty()) => Some(opcode),
        (RefToRawPointer, Upcast | UncheckedRefCast)
            if is_class(types, from.ty()) || from.ty() == ir_core::Type::NATIVE_OBJECT =>
        {
            Some(opcode)
        }
        (RefToRawPointer, UncheckedRefCast)
            if types.optional_payload(from.ty()).is_some_and(|ty| is_class(types, ty)) =>
        {
            Some(UncheckedTrivialBitCast)
        }
        // A bit cast never gives more bits than it takes, so the first loses none that the second keeps.
        (UncheckedTrivialBitCast, UncheckedTrivialBitCast) => Some(opcode),
        (UncheckedTrivialBitCast, Upcast | UncheckedRefCast) if !from.is_address() => Some(opcode),
        (UncheckedTrivialBitCast | UncheckedBitwiseCast, UncheckedBitwiseCast) if is_plain => {
            Some(opcode)
        }
        (UncheckedValueCast, UncheckedValueCast) if from == to => Some(opcode),
        // These let go of the object on the way, which matters only with ownership.
        (RawPointerToRef, RefToRawPointer) if is_plain => Some(UncheckedRefCast),
        (UnownedToRef, RefToUnowned) | (UnmanagedToRef, RefToUnmanaged)
            if is_plain && from == to =>
        {
            Some(opcode)
        }
        (RefToUnowned, UnownedToRef) if is_plain && from == to => Some(opcode),
        (RefToRawPointer, RawPointerToRef)
        | (RefToUnmanaged, UnmanagedToRef)
        | (ThickToObjCMetatype, ObjCToThickMetatype)
        | (ObjCToThickMetatype, ThickToObjCMetatype)
        | (AddressToPointer, PointerToAddress)
            if from == to =>
        {
            Some(opcode)
        }
        _ => None,
    }
}

/// A cast of an object that has been wrapped in an existential and opened again casts the object.
fn skip_existential(editor: &mut Editor<'_>, cast: InstId) -> Rewritten {
    let (view, opened, opcode) = (editor.view(), editor.operand(cast, 0), editor.opcode(cast));
    let open =
        view.def_inst(opened).filter(|&def| view.opcode(def) == Opcode::OpenExistentialRef)?;
    let init = view.def_as::<InitExistentialRef>(view.operand(open, 0))?;
    let ty = view.written_type(view.result(cast));
    if !matches!(opcode, Opcode::UncheckedRefCast | Opcode::RefToRawPointer) {
        return None;
    }
    match (view.ownership(init.object), opcode) {
        (Ownership::Owned, Opcode::UncheckedRefCast) => {
            sole_real_use(view, opened).and(sole_real_use(view, view.result(init.id)))?;
            (!is_local(view.types(), ty.ty.ty())).then_some(())?;
            let value = convert(&mut editor.before(cast), opcode, init.object, ty);
            editor.replace_inst(cast, value);
            dissolve(editor, open, &[]);
            dissolve(editor, init.id, &[]);
            Some(())
        }
        _ => bypass(editor, cast, init.id, |cursor, object| convert(cursor, opcode, object, ty)),
    }
}

/// Replaces a cast by one that tells other passes more.
fn weaken(editor: &mut Editor<'_>, cast: InstId) -> Rewritten {
    let (types, source) = (editor.types(), editor.operand(cast, 0));
    let (from, to) = (editor.ty(source).ty(), editor.written_type(editor.result(cast)));
    let opcode = match editor.opcode(cast) {
        _ if editor.flags(cast).ownership.is_some() || from == to.ty.ty() => return None,
        Opcode::UncheckedRefCast if is_subclass(types, from, to.ty.ty()) => Opcode::Upcast,
        Opcode::UncheckedBitwiseCast if types.is_trivial(to.ty.ty()) => {
            Opcode::UncheckedTrivialBitCast
        }
        Opcode::UncheckedBitwiseCast
            if !editor.has_ownership() && is_class(types, from) && is_class(types, to.ty.ty()) =>
        {
            Opcode::UncheckedRefCast
        }
        _ => return None,
    };
    let value = convert(&mut editor.before(cast), opcode, source, to);
    editor.replace_inst(cast, value);
    Some(())
}
