//! Addresses that take a detour, through a raw pointer or by several steps of an index, go directly.

use ir_core::inst::{AddressToPointer, BuiltinCall, IndexAddr, IndexRawPointer, PointerToAddress};
use ir_core::{Builtin, Editor, Flag, InstId, InstView, Opcode, Type, ValueId, View};

use super::Rewritten;
use super::cast::convert;
use super::forwarding::real_users;
use super::stored_case::{base_of, is_slot};
use crate::tools::integer::{Bits, width_of};
use crate::tools::known;
use crate::tools::replacements::replace_with;

/// For `index_addr` and `index_raw_pointer`.
pub(super) fn of_index(editor: &mut Editor<'_>, inst: InstId) -> Rewritten {
    let (view, base, index) = (editor.view(), editor.operand(inst, 0), editor.operand(inst, 1));
    let offset = Bits::of(view, index)?;
    if offset.unsigned() == 0 {
        editor.replace_inst(inst, base);
        return Some(());
    }
    let inner = view.def_inst(base).filter(|&def| view.opcode(def) == view.opcode(inst))?;
    let sum = Bits::of(view, view.operand(inner, 1))?.signed().checked_add(offset.signed())?;
    let bits =
        Some(Bits::new(sum.cast_unsigned(), offset.width())).filter(|bits| bits.signed() == sum)?;
    let (ty, mut spec) = (view.ty(index).ty(), view.spec(inst));
    if view.flags(inner).has(Flag::StackProtection) {
        spec.flags = spec.flags.with(Flag::StackProtection);
    }
    spec.operands[0] = view.operand(inner, 0);
    let cursor = &mut editor.before(inst);
    spec.operands[1] = bits.insert(cursor, ty);
    replace_with(editor, inst, &spec);
    Some(())
}

pub(super) fn of_pointer(editor: &mut Editor<'_>, cast: PointerToAddress) -> Rewritten {
    round_trip(editor, &cast)
        .or_else(|| take_alignment(editor, &cast))
        .or_else(|| index_by_stride(editor, cast))
}

fn round_trip(editor: &mut Editor<'_>, cast: &PointerToAddress) -> Rewritten {
    let view = editor.view();
    let address = view.def_as::<AddressToPointer>(cast.pointer)?.address;
    let (base, is_same) = (base_of(view, address), view.ty(address) == cast.ty);
    // A pointer may outlive the scope that its address came from, and is free of the rules on
    // which memory holds a value.
    let is_unscoped = is_slot(view, base) && is_used_before_free(view, cast, base) == Some(true)
        || view.is_parameter(base)
        || view.def_inst(base).is_some_and(|def| {
            matches!(view.opcode(def), Opcode::GlobalAddr | Opcode::PointerToAddress)
        });
    let is_free = !view.has_ownership() || is_same && view.types().is_trivial(cast.ty.ty());
    (is_unscoped && is_free && cast.flags.has(Flag::Strict) && cast.alignment.is_none()).then(
        || {
            let address = convert(
                &mut editor.before(cast.id),
                Opcode::UncheckedAddrCast,
                address,
                cast.ty.into(),
            );
            editor.replace_inst(cast.id, address);
        },
    )
}

/// Whether the result of `cast` is only loaded and stored to, in the block that takes the pointer
/// and before that frees `slot`.
fn is_used_before_free(view: View<'_>, cast: &PointerToAddress, slot: ValueId) -> Option<bool> {
    let block = view.def_block(cast.pointer)?;
    let is_free =
        |&user: &InstId| view.opcode(user) == Opcode::DeallocStack && view.block_of(user) == block;
    let free = real_users(view, slot)?.into_iter().find(is_free);
    Some(view.users(view.result(cast.id)).all(|user| {
        matches!(view.opcode(user), Opcode::Load | Opcode::Store)
            && view.block_of(user) == block
            && free.is_none_or(|free| view.order(user) < view.order(free))
    }))
}

/// An assumption about the alignment of the pointer is said by the cast itself.
fn take_alignment(editor: &mut Editor<'_>, cast: &PointerToAddress) -> Rewritten {
    let call = editor.def_as::<BuiltinCall>(cast.pointer)?;
    let (Some(Builtin::AssumeAlignment), &[pointer, alignment]) =
        (call.name.builtin, &call.args[..])
    else {
        return None;
    };
    // Zero stands for the alignment of the type.
    let alignment = match u32::try_from(Bits::of(editor.view(), alignment)?.unsigned()).ok()? {
        0 => None,
        bytes => Some(bytes.is_power_of_two().then_some(i64::from(bytes))?.into()),
    };
    replace_with(
        editor,
        cast.id,
        &PointerToAddress { pointer, alignment, ..cast.clone() }.to_spec(),
    );
    Some(())
}

/// An offset of `n` times the stride of the element type is the index `n`.
fn index_by_stride(editor: &mut Editor<'_>, cast: PointerToAddress) -> Rewritten {
    let view = editor.view();
    let indexed = view.def_as::<IndexRawPointer>(cast.pointer)?;
    let offset = without_bit_casts(view, indexed.offset);
    let product = match known::extracted_from(view, offset) {
        Some((pair, 0)) => pair,
        _ => offset,
    };
    let product = view.def_as::<BuiltinCall>(product)?;
    let (Some(Builtin::Mul | Builtin::SMulWithOverflow), &[left, right, ..]) =
        (product.name.builtin, &product.args[..])
    else {
        return None;
    };
    let count = [(left, right), (right, left)]
        .into_iter()
        .find_map(|(count, stride)| (stride_of(view, stride)? == cast.ty.ty()).then_some(count))?;
    let count = without_bit_casts(view, count);
    let cursor = &mut editor.before(cast.id);
    let base = cursor.insert(&PointerToAddress { pointer: indexed.base, ..cast.clone() }.to_spec());
    let base = cursor.function().result(base);
    let element = cursor.insert(
        &IndexAddr { id: cast.id, flags: Flag::StackProtection.into(), base, index: count }
            .to_spec(),
    );
    editor.replace_inst(cast.id, editor.result(element));
    Some(())
}

fn stride_of(view: View<'_>, value: ValueId) -> Option<Type> {
    let call = view.def_as::<BuiltinCall>(without_bit_casts(view, value))?;
    let ty = view.cx()[call.substitutions]
        .first()
        .filter(|_| call.name.builtin == Some(Builtin::StrideOf))?;
    Some(view.types().lower_opaque(ty.ty.ty()))
}

/// Looks through a conversion between a word and an integer of the same width.
fn without_bit_casts(view: View<'_>, value: ValueId) -> ValueId {
    use Builtin::*;
    let width = |value| width_of(view.types(), view.ty(value).ty());
    view.def_as::<BuiltinCall>(value)
        .filter(|call| {
            matches!(call.name.builtin, Some(TruncOrBitCast | ZExtOrBitCast | SExtOrBitCast))
        })
        .and_then(|call| call.args.first().copied())
        .filter(|&source| width(source) == width(value))
        .unwrap_or(value)
}
