//! The builtins on floats.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::library::Arithmetic;
use ir_concrete::literals;
use ir_core::{Builtin, ValueId};

use super::integers::bits_of;
use super::{Translated, Translator, one};
use crate::emit::integers::Sign::{Signed, Unsigned};
use crate::error::{Obstacle, Result, unsupported};
use crate::repr::Scalar;

/// An ordered comparison of floats, and whether the builtin is its opposite.
fn float_comparison(builtin: Builtin) -> Option<(FloatCC, bool)> {
    use Builtin::*;
    let condition = match builtin {
        FCmpOeq | FCmpUne => FloatCC::Equal,
        FCmpOne | FCmpUeq => FloatCC::OrderedNotEqual,
        FCmpOlt | FCmpUge => FloatCC::LessThan,
        FCmpOle | FCmpUgt => FloatCC::LessThanOrEqual,
        FCmpOgt | FCmpUle => FloatCC::GreaterThan,
        FCmpOge | FCmpUlt => FloatCC::GreaterThanOrEqual,
        FCmpOrd | FCmpUno => FloatCC::Ordered,
        _ => return None,
    };
    Some((condition, builtin.stem().starts_with("fcmp_u")))
}

impl Translator<'_, '_, '_> {
    fn floats<const N: usize>(&mut self) -> Result<[Value; N]> {
        let operands: Vec<ValueId> = self.view.operand_values(self.inst).take(N).collect();
        let values = self.get_all(&operands)?;
        if values.iter().any(|&value| !self.e.scalar_of(value).is_float()) {
            return unsupported("only floats of 32 and 64 bits can be computed with");
        }
        values[..].try_into().map_err(|_| Obstacle::Misfit)
    }

    fn float_result(&mut self) -> Result<Scalar> {
        match self.result_repr()?.slots[..] {
            [slot] if slot.scalar.is_float() => Ok(slot.scalar),
            _ => unsupported("only floats of 32 and 64 bits can be computed with"),
        }
    }

    pub(super) fn float_builtin(&mut self, builtin: Builtin) -> Translated {
        use Builtin::*;
        let operators = [
            (FAdd, Arithmetic::Add),
            (FSub, Arithmetic::Subtract),
            (FMul, Arithmetic::Multiply),
            (FDiv, Arithmetic::Divide),
            (FRem, Arithmetic::Remainder),
        ];
        Ok(Some(one(match builtin {
            _ if let Some(&(_, operator)) = operators.iter().find(|it| it.0 == builtin) => {
                let [a, b] = self.floats()?;
                self.e.compute_floats(operator, a, b)?
            }
            _ if let Some((condition, is_opposite)) = float_comparison(builtin) => {
                let [a, b] = self.floats()?;
                let holds = self.e.ins().fcmp(condition, a, b);
                if is_opposite { self.e.compare(IntCC::Equal, holds, 0u64) } else { holds }
            }
            CopySign => self.floats().map(|[a, b]| self.e.ins().fcopysign(a, b))?,
            Fma => self.floats().map(|[a, b, c]| self.e.ins().fma(a, b, c))?,
            FNeg => self.floats().map(|[a]| self.e.ins().fneg(a))?,
            FAbs => self.floats().map(|[a]| self.e.ins().fabs(a))?,
            Sqrt => self.floats().map(|[a]| self.e.ins().sqrt(a))?,
            Floor => self.floats().map(|[a]| self.e.ins().floor(a))?,
            Ceil => self.floats().map(|[a]| self.e.ins().ceil(a))?,
            RoundTowardZero => self.floats().map(|[a]| self.e.ins().trunc(a))?,
            RInt | NearbyInt => self.floats().map(|[a]| self.e.ins().nearest(a))?,
            Round | Sin | Cos | Exp | Exp2 | Log | Log2 | Log10 => {
                let argument = self.floats::<1>()?;
                self.e.call_math(builtin.stem().trim_start_matches("int_"), &argument)?
            }
            // Literals arrive with 80 bits.
            FpTrunc if self.operand(0)?.bits == 80 => {
                let (halves, bits) =
                    (self.get(self.view.operand(self.inst, 0))?, self.float_result()?.bits());
                let (Some(low), Some(high)) =
                    (self.e.constant(halves[0]), self.e.constant(halves[1]))
                else {
                    return unsupported("a float of 80 bits must be a literal");
                };
                let extended = u128::from(high) << 64 | u128::from(low);
                return self.literal(literals::narrow_extended(extended, bits)).map(Some);
            }
            FpExt | FpTrunc => {
                let ([a], scalar) = (self.floats()?, self.float_result()?);
                self.e.resize_float(a, scalar)
            }
            FpToSi | FpToUi => {
                let ([a], bits) = (self.floats()?, bits_of(&*self.result_repr()?)?);
                let int =
                    self.e.float_to_int(a, if builtin == FpToSi { Signed } else { Unsigned }, bits);
                return Ok(Some(self.e.split_int(int)));
            }
            SiToFp | IntToFpWithOverflow | UiToFp => {
                let (int, scalar) = (self.operand(0)?, self.float_result()?);
                self.e.int_to_float(int, if builtin == UiToFp { Unsigned } else { Signed }, scalar)
            }
            _ => return Ok(None),
        })))
    }
}
