//! An integer builtin on literals is a literal.
//!
//! What is undefined, such as a division by zero or a shift past the width, is left alone. A
//! checked operation gives its overflow bit as a literal, so a trap that depends on it stays.

use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, Editor, Type};
use smallvec::SmallVec;

use super::Rewritten;
use crate::tools::integer::{Bits, width_of};

pub(super) fn simplify(editor: &mut Editor<'_>, call: BuiltinCall) -> Rewritten {
    let (view, builtin, ty) = (editor.view(), call.name.builtin?, call.ty.ty());
    let (checked, types) = (view.types().tuple_element(ty, 0), view.types());
    // The third argument of checked arithmetic only says whether to diagnose.
    let args = call
        .args
        .iter()
        .take(2)
        .map(|&arg| Bits::of(view, arg))
        .collect::<Option<SmallVec<[Bits; 2]>>>()?;
    let width = width_of(types, checked.unwrap_or(ty))?;
    let value = if let Some(element) = checked {
        let (bits, overflow) = fold_checked(builtin, &args, width)?;
        let cursor = &mut editor.before(call.id);
        let elements =
            [bits.insert(cursor, element), Bits::from(overflow).insert(cursor, Type::INT1)];
        cursor.tuple(&elements[..], None)
    } else {
        Bits::new(fold(builtin, &args)?, width).insert(&mut editor.before(call.id), ty)
    };
    editor.replace_inst(call.id, value);
    Some(())
}

fn fold(builtin: Builtin, args: &[Bits]) -> Option<u128> {
    use Builtin::*;
    let a = *args.first()?;
    match builtin {
        Trunc | TruncOrBitCast | ZExt | ZExtOrBitCast | AssumeNonNegative | Expect => {
            return Some(a.unsigned());
        }
        SExt | SExtOrBitCast => return Some(a.signed().cast_unsigned()),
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
        Or => x | y,
        Xor => x ^ y,
        Shl => x << shift?,
        LShr => x >> shift?,
        AShr => (i >> shift?).cast_unsigned(),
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
