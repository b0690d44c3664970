//! Arithmetic that one operand decides, or that undoes itself: `x + 0`, `x & x`, `(x ^ y) ^ y`.

use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, Editor, InstView, ValueId, View};

use super::{Rewritten, defined_by, fold, replace_checked};
use crate::tools::integer::{Bits, width_of};

enum Answer {
    Value(ValueId),
    Zero,
}

pub(super) fn simplify(editor: &mut Editor<'_>, call: &BuiltinCall, builtin: Builtin) -> Rewritten {
    use Builtin::*;
    let (view, &[left, right, ..]) = (editor.view(), &call.args[..]) else { return None };
    let ty = view.ty(left).ty();
    let width = width_of(view.types(), ty)?;
    let (operation, is_checked) = match builtin {
        SAddWithOverflow | UAddWithOverflow => (Add, true),
        SSubWithOverflow | USubWithOverflow => (Sub, true),
        // In one bit, the signed 1 is -1.
        SMulWithOverflow | UMulWithOverflow if width > 1 => (Mul, true),
        other => (other, false),
    };
    let commutes = matches!(operation, Add | Mul | And | Or | Xor);
    let attempt = |left, right| {
        by_operand(view, operation, left, right)
            .or_else(|| by_inverse(view, builtin, left, right).map(Answer::Value))
    };
    let Some(answer) = attempt(left, right).or_else(|| attempt(right, left).filter(|_| commutes))
    else {
        return join_constants(editor, call, builtin);
    };
    let value = match answer {
        Answer::Value(value) => value,
        Answer::Zero => Bits::new(0, width).insert(&mut editor.before(call.id), ty),
    };
    if is_checked {
        return replace_checked(editor, call.id, value, false);
    }
    editor.replace_inst(call.id, value);
    Some(())
}

/// None of these overflows. A division of `x` by itself is undefined for zero, so any result will do.
fn by_operand(view: View<'_>, operation: Builtin, left: ValueId, right: ValueId) -> Option<Answer> {
    use Builtin::*;
    match operation {
        And | Or if left == right => return Some(Answer::Value(left)),
        Sub | Xor | SRem | URem if left == right => return Some(Answer::Zero),
        _ => {}
    }
    let constant = Bits::of(view, right)?;
    Some(match (operation, constant.signed()) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr | StringObjectOr, 0)
        | (Mul | SDiv | UDiv | SDivExact | UDivExact, 1)
        | (And, -1) => Answer::Value(left),
        (Mul | And, 0) | (Or, -1) => Answer::Value(right),
        (SRem | URem, 1) => Answer::Zero,
        _ => return None,
    })
}

fn by_inverse(view: View<'_>, outer: Builtin, left: ValueId, right: ValueId) -> Option<ValueId> {
    use Builtin::*;
    let (inner, call) = defined_by(view, left)?;
    let &[first, second] = &call.args[..] else { return None };
    let is_right = |value| {
        value == right
            || Bits::of(view, value).is_some_and(|bits| Some(bits) == Bits::of(view, right))
    };
    match (outer, inner) {
        (Xor, Xor) | (Sub, Add) | (Add, Sub) if is_right(second) => Some(first),
        (Xor, Xor) | (Sub, Add) if is_right(first) => Some(second),
        (And, And) | (Or, Or) if is_right(first) || is_right(second) => Some(left),
        _ => None,
    }
}

/// `(x & a) & b` is `x & (a & b)`, and so for the other operations that associate.
fn join_constants(editor: &mut Editor<'_>, outer: &BuiltinCall, builtin: Builtin) -> Rewritten {
    use Builtin::*;
    let view = editor.view();
    let split = |call: &BuiltinCall| {
        let &[left, right] = &call.args[..] else { return None };
        let with_constant = |value, constant| Some((value, Bits::of(view, constant)?));
        with_constant(left, right).or_else(|| with_constant(right, left))
    };
    let (middle, second) =
        split(outer).filter(|_| matches!(builtin, Add | Mul | And | Or | Xor))?;
    let (value, first) = split(&defined_by(view, middle).filter(|inner| inner.0 == builtin)?.1)?;
    let both = Bits::new(fold(builtin, &[first, second])?, first.width());
    let cursor = &mut editor.before(outer.id);
    let args = [value, both.insert(cursor, outer.ty.ty())].into_iter().collect();
    let joined = cursor.insert(&BuiltinCall { args, ..outer.clone() }.to_spec());
    editor.replace_inst(outer.id, editor.result(joined));
    Some(())
}
