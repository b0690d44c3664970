//! Arithmetic on literals of 32 or 64 bits is a literal, rounded to nearest as at run time.
//!
//! What gives a NaN is left alone, since its bits depend on the machine.

use std::cmp::Ordering;

use ir_core::inst::{BuiltinCall, FloatLiteral};
use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{Builtin, Editor, Type, ValueId, View};

use super::integer::signed_constant;
use super::{Rewritten, replace_with_integer};
use crate::tools::integer::{Bits, width_of};

pub(super) fn simplify(editor: &mut Editor<'_>, call: &BuiltinCall, builtin: Builtin) -> Rewritten {
    use Builtin::*;
    let (view, ty, first) = (editor.view(), call.ty.ty(), *call.args.first()?);
    let is_single = precision(view, ty) == Some(32);
    let operand = |position: usize| constant(view, *call.args.get(position)?);
    // A double holds the result of an operation on two singles closely enough to round it again.
    let value = match builtin {
        SiToFp | IntToFpWithOverflow => {
            let exact = signed_constant(view, first)?.signed();
            if is_single { f64::from(exact as f32) } else { exact as f64 }
        }
        UiToFp => {
            let exact = Bits::of(view, first)?.unsigned();
            if is_single { f64::from(exact as f32) } else { exact as f64 }
        }
        FAdd => operand(0)? + operand(1)?,
        FSub => operand(0)? - operand(1)?,
        FMul => operand(0)? * operand(1)?,
        FDiv => operand(0)? / operand(1)?,
        FNeg => -operand(0)?,
        FAbs => operand(0)?.abs(),
        FpExt | FpTrunc => operand(0)?,
        FpToSi | FpToUi => {
            let (whole, width) = (operand(0)?.trunc() as i128, width_of(view.types(), ty)?);
            let bits = Bits::new(whole.cast_unsigned(), width);
            let kept =
                if builtin == FpToSi { bits.signed() } else { bits.unsigned().cast_signed() };
            return (width <= 64 && kept == whole)
                .then(|| replace_with_integer(editor, call.id, bits.unsigned()))?;
        }
        // These hold or fail alike for a NaN.
        FCmpUeq | FCmpUle | FCmpUge | FCmpOne | FCmpOlt | FCmpOgt
            if call.args[..] == [first, first] =>
        {
            return replace_with_integer(
                editor,
                call.id,
                matches!(builtin, FCmpUeq | FCmpUle | FCmpUge).into(),
            );
        }
        _ => {
            let holds = compares(builtin, operand(0)?.partial_cmp(&operand(1)?)?)?;
            return replace_with_integer(editor, call.id, holds.into());
        }
    };
    let bits = match precision(view, ty).filter(|_| !value.is_nan())? {
        32 if builtin == IntToFpWithOverflow && (value as f32).is_infinite() => return None,
        32 => u64::from((value as f32).to_bits()),
        64 => value.to_bits(),
        _ => return None,
    };
    let bits = view.cx().name(&format!("0x{bits:X}"));
    let literal = editor.before(call.id).float_literal(call.ty, bits);
    editor.replace_inst(call.id, literal);
    Some(())
}

fn precision(view: View<'_>, ty: Type) -> Option<u32> {
    match *view.types().kind(ty) {
        TypeKind::Builtin(BuiltinType::Float(bits)) => Some(bits),
        _ => None,
    }
}

/// The literal `value`, unless it is a NaN.
fn constant(view: View<'_>, value: ValueId) -> Option<f64> {
    let literal = view.def_as::<FloatLiteral>(value)?;
    let bits = u64::from_str_radix(view.cx()[literal.bits].strip_prefix("0x")?, 16).ok()?;
    let number = match precision(view, literal.ty.ty())? {
        32 => f32::from_bits(bits.try_into().ok()?).into(),
        64 => f64::from_bits(bits),
        _ => return None,
    };
    (!f64::is_nan(number)).then_some(number)
}

fn compares(builtin: Builtin, order: Ordering) -> Option<bool> {
    use Builtin::*;
    Some(match builtin {
        FCmpOeq | FCmpUeq => order.is_eq(),
        FCmpOne | FCmpUne => order.is_ne(),
        FCmpOlt | FCmpUlt => order.is_lt(),
        FCmpOle | FCmpUle => order.is_le(),
        FCmpOgt | FCmpUgt => order.is_gt(),
        FCmpOge | FCmpUge => order.is_ge(),
        FCmpOrd => true,
        FCmpUno => false,
        _ => return None,
    })
}
