//! An integer builtin on literals is a literal.
//!
//! What is undefined, such as a division by zero or a shift past the width, is left alone. A
//! checked operation gives its overflow bit as a literal, so a trap that depends on it stays.

use ir_core::inst::{BuiltinCall, IntegerLiteral};
use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{Builtin, Editor, ValueId, View};
use smallvec::SmallVec;

use super::{Rewritten, replace_checked, replace_with_integer};
use crate::tools::integer::{Bits, width_of};

pub(super) fn simplify(editor: &mut Editor<'_>, call: &BuiltinCall, builtin: Builtin) -> Rewritten {
    let view = editor.view();
    let constant = |&arg: &ValueId| match builtin {
        Builtin::SToSCheckedTrunc | Builtin::SToUCheckedTrunc | Builtin::LiteralIsNegative => {
            signed_constant(view, arg)
        }
        _ => Bits::of(view, arg),
    };
    // The third argument of checked arithmetic only says whether to diagnose.
    let args = call.args.iter().take(2).map(constant).collect::<Option<SmallVec<[Bits; 2]>>>()?;
    let Some(element) = view.types().tuple_element(call.ty.ty(), 0) else {
        return replace_with_integer(editor, call.id, fold(builtin, &args)?);
    };
    let (bits, overflow) = fold_checked(builtin, &args, width_of(view.types(), element)?)?;
    let value = bits.insert(&mut editor.before(call.id), element);
    replace_checked(editor, call.id, value, overflow)
}

/// The constant `value`, which may be a `Builtin.IntLiteral` that fits 128 bits.
pub(super) fn signed_constant(view: View<'_>, value: ValueId) -> Option<Bits> {
    let literal = view.def_as::<IntegerLiteral>(value)?;
    if *view.types().kind(literal.ty.ty()) != TypeKind::Builtin(BuiltinType::IntLiteral) {
        return Bits::of(view, value);
    }
    Some(Bits::new(i128::try_from(literal.value.to_big(view.cx())).ok()?.cast_unsigned(), 128))
}

/// The result of an unchecked operation, before it is cut to its width.
pub(crate) fn fold(builtin: Builtin, args: &[Bits]) -> Option<u128> {
    use Builtin::*;
    let a = *args.first()?;
    match builtin {
        Trunc | TruncOrBitCast | ZExt | ZExtOrBitCast | AssumeNonNegative | Expect => {
            return Some(a.unsigned());
        }
        SExt | SExtOrBitCast => return Some(a.signed().cast_unsigned()),
        LiteralIsNegative => return Some((a.signed() < 0).into()),
        ByteSwap if a.width() % 16 == 0 => {
            return Some(a.unsigned().swap_bytes() >> (128 - a.width()));
        }
        CountOnes => return Some(a.unsigned().count_ones().into()),
        CountLeadingZeros if a.unsigned() != 0 => {
            return Some((a.unsigned().leading_zeros() - (128 - a.width())).into());
        }
        CountTrailingZeros if a.unsigned() != 0 => {
            return Some(a.unsigned().trailing_zeros().into());
        }
        _ => {}
    }
    let b = *args.get(1).filter(|b| b.width() == a.width())?;
    let ((x, y), (i, j)) = ((a.unsigned(), b.unsigned()), (a.signed(), b.signed()));
    let shift = u32::try_from(y).ok().filter(|&shift| shift < a.width());
    let divides = || {
        i.checked_div(j)
            .filter(|&quotient| Bits::new(quotient.cast_unsigned(), a.width()).signed() == quotient)
    };
    Some(match builtin {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        And => x & y,
        Or | StringObjectOr => x | y,
        Xor => x ^ y,
        Shl => x << shift?,
        LShr => x >> shift?,
        AShr => (i >> shift?).cast_unsigned(),
        UDivExact if x.checked_rem(y)? == 0 => x / y,
        SDivExact if divides()? * j == i => divides()?.cast_unsigned(),
        UDiv => x.checked_div(y)?,
        URem => x.checked_rem(y)?,
        SDiv => divides()?.cast_unsigned(),
        SRem => (i - divides()? * j).cast_unsigned(),
        CmpEq => (x == y).into(),
        CmpNe => (x != y).into(),
        CmpUlt => (x < y).into(),
        CmpUle => (x <= y).into(),
        CmpUgt => (x > y).into(),
        CmpUge => (x >= y).into(),
        CmpSlt => (i < j).into(),
        CmpSle => (i <= j).into(),
        CmpSgt => (i > j).into(),
        CmpSge => (i >= j).into(),
        _ => return None,
    })
}

/// The wrapped result of a checked operation, and whether it overflowed.
fn fold_checked(builtin: Builtin, args: &[Bits], width: u32) -> Option<(Bits, bool)> {
    use Builtin::*;
    let signed = |(exact, overflow): (i128, bool)| {
        let bits = Bits::new(exact.cast_unsigned(), width);
        (bits, overflow || bits.signed() != exact)
    };
    let unsigned = |(exact, overflow): (u128, bool)| {
        let bits = Bits::new(exact, width);
        (bits, overflow || bits.unsigned() != exact)
    };
    Some(match (builtin, args) {
        (SAddWithOverflow, [a, b]) => signed(a.signed().overflowing_add(b.signed())),
        (SSubWithOverflow, [a, b]) => signed(a.signed().overflowing_sub(b.signed())),
        (SMulWithOverflow, [a, b]) => signed(a.signed().overflowing_mul(b.signed())),
        (UAddWithOverflow, [a, b]) => unsigned(a.unsigned().overflowing_add(b.unsigned())),
        (USubWithOverflow, [a, b]) => unsigned(a.unsigned().overflowing_sub(b.unsigned())),
        (UMulWithOverflow, [a, b]) => unsigned(a.unsigned().overflowing_mul(b.unsigned())),
        (SToSCheckedTrunc, [a]) => signed((a.signed(), false)),
        (SToUCheckedTrunc, [a]) => unsigned((a.signed().cast_unsigned(), a.signed() < 0)),
        (UToSCheckedTrunc, [a]) => {
            signed((a.unsigned().cast_signed(), a.unsigned().cast_signed() < 0))
        }
        (UToUCheckedTrunc, [a]) => unsigned((a.unsigned(), false)),
        _ => return None,
    })
}
