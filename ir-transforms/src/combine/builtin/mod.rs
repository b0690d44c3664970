//! The peepholes of `builtin`, by what they know about its operands.

mod compare;
mod conversion;
mod float;
mod identity;
mod integer;
mod range;
mod type_query;

pub(crate) use integer::fold;
use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, BuiltinName, Cursor, Editor, InstId, SilType, Type, ValueId, View};

use super::{Facts, Rewritten};
use crate::tools::integer::{Bits, width_of};
pub(super) use range::never_overflows;

pub(super) fn simplify(editor: &mut Editor<'_>, call: BuiltinCall, facts: &mut Facts) -> Rewritten {
    use Builtin::*;
    let builtin = match call.name.builtin? {
        IntrinsicSAddWithOverflow => SAddWithOverflow,
        IntrinsicUAddWithOverflow => UAddWithOverflow,
        IntrinsicSSubWithOverflow => SSubWithOverflow,
        IntrinsicUSubWithOverflow => USubWithOverflow,
        IntrinsicSMulWithOverflow => SMulWithOverflow,
        IntrinsicUMulWithOverflow => UMulWithOverflow,
        other => other,
    };
    integer::simplify(editor, &call, builtin)
        .or_else(|| identity::simplify(editor, &call, builtin))
        .or_else(|| compare::simplify(editor, &call, builtin, facts))
        .or_else(|| conversion::simplify(editor, &call, builtin))
        .or_else(|| float::simplify(editor, &call, builtin))
        .or_else(|| type_query::simplify(editor, &call, builtin))
}

/// The builtin that defines `value`, with its call.
fn defined_by(view: View<'_>, value: ValueId) -> Option<(Builtin, BuiltinCall)> {
    let call = view.def_as::<BuiltinCall>(value)?;
    Some((call.name.builtin?, call))
}

/// Replaces the integer result of `inst` by a literal of the low bits of `value`.
pub(super) fn replace_with_integer(
    editor: &mut Editor<'_>,
    inst: InstId,
    value: u128,
) -> Rewritten {
    let ty = editor.ty(editor.result(inst)).ty();
    let literal =
        Bits::new(value, width_of(editor.types(), ty)?).insert(&mut editor.before(inst), ty);
    editor.replace_inst(inst, literal);
    Some(())
}

/// Replaces the checked operation `inst` by its result and its overflow bit.
fn replace_checked(
    editor: &mut Editor<'_>,
    inst: InstId,
    value: ValueId,
    overflow: bool,
) -> Rewritten {
    let cursor = &mut editor.before(inst);
    let elements = [value, Bits::from(overflow).insert(cursor, Type::INT1)];
    let pair = cursor.tuple(&elements[..], None);
    editor.replace_inst(inst, pair);
    Some(())
}

/// Inserts a call of `builtin`, whose name ends with the builtin types `suffixes`.
fn insert(
    cursor: &mut Cursor<'_, '_>,
    builtin: Builtin,
    suffixes: &[Type],
    args: &[ValueId],
    result: Type,
) -> ValueId {
    let types = cursor.editor().types();
    let mut name = builtin.stem().to_owned();
    for &ty in suffixes {
        name.push('_');
        name.push_str(types.display(SilType::object(ty)).trim_start_matches("Builtin."));
    }
    let (name, none) = (BuiltinName::new(&name, types.cx()), types.cx().type_list(&[]));
    cursor.builtin(args, name, none, SilType::object(result))
}

/// Inserts the opposite of the `Builtin.Int1` value `condition`.
pub(crate) fn negate(cursor: &mut Cursor<'_, '_>, condition: ValueId) -> ValueId {
    let all = Bits::from(true).insert(cursor, Type::INT1);
    insert(cursor, Builtin::Xor, &[Type::INT1], &[condition, all], Type::INT1)
}
