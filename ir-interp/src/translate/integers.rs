//! The builtins on integers of up to 128 bits.

use ir_core::{Builtin, ValueId};

use super::{Translated, Translator};
use crate::layout::Shape;
use crate::machine::{Machine, Reg, Step, undefined};
use crate::word::{self, Word, sign_extend, truncate};

/// The registers of a number, and how many bits it has.
#[derive(Clone, Copy)]
pub struct Number {
    pub reg: Reg,
    pub bits: u32,
}

impl Number {
    #[inline]
    pub fn unsigned(self, m: &Machine<'_>) -> u128 {
        if self.reg.len == 1 { m.bits(self.reg.at).into() } else { word::wide(m.words(self.reg)) }
    }

    #[inline]
    pub fn signed(self, m: &Machine<'_>) -> i128 {
        sign_extend(self.unsigned(m), self.bits)
    }

    #[inline]
    pub fn set(self, m: &mut Machine<'_>, value: u128) {
        let value = truncate(value, self.bits);
        match self.reg.len {
            1 => m.set_bits(self.reg.at, value as u64),
            _ => word::set_wide(m.words_mut(self.reg), value),
        }
    }
}

/// Whether `value` survives being cut to `bits` bits.
fn fits_signed(value: i128, bits: u32) -> bool {
    sign_extend(value as u128, bits) == value
}

fn fits_unsigned(value: u128, bits: u32) -> bool {
    truncate(value, bits) == value
}

impl<'m> Translator<'_, 'm> {
    /// `value` as bits: an integer, a float or a pointer.
    pub(super) fn integer(&mut self, value: ValueId) -> Step<Number> {
        let layout = self.layout_of(value)?;
        let Some(bits) = layout.bits() else { return self.malformed() };
        Ok(Number { reg: self.reg_as(value, &layout)?, bits })
    }

    /// The first `N` arguments of the builtin.
    pub(super) fn numbers<const N: usize>(&mut self) -> Step<[Number; N]> {
        let operands = self.view.function.operand_values(self.inst).take(N);
        let numbers = operands.map(|value| self.integer(value)).collect::<Step<Vec<Number>>>()?;
        numbers.try_into().or_else(|_| self.malformed())
    }

    /// Emits an operation that computes the result from the first `N` arguments.
    pub(super) fn compute<const N: usize>(
        &mut self,
        op: impl Fn(&Machine<'m>, [Number; N]) -> u128 + 'm,
    ) -> Step {
        let (args, to) = (self.numbers()?, self.integer(self.result())?);
        self.emit_total(move |m| to.set(m, op(m, args)))
    }

    fn unsigned(&mut self, op: impl Fn(u128, u128) -> u128 + 'm) -> Step {
        self.compute(move |m, [a, b]| op(a.unsigned(m), b.unsigned(m)))
    }

    fn signed(&mut self, op: impl Fn(i128, i128) -> i128 + 'm) -> Step {
        self.compute(move |m, [a, b]| op(a.signed(m), b.signed(m)) as u128)
    }

    fn divide(&mut self, op: impl Fn(&Machine<'m>, [Number; 2]) -> Option<u128> + 'm) -> Step {
        let (args, to) = (self.numbers()?, self.integer(self.result())?);
        self.emit(move |m| {
            let Some(value) = op(m, args) else {
                return undefined("this divides by zero, or overflows");
            };
            to.set(m, value);
            Ok(())
        })
    }

    /// Emits an operation whose result is a number of so many bits, and whether it has overflowed.
    fn checked<const N: usize>(
        &mut self,
        op: impl Fn(&Machine<'m>, [Number; N], u32) -> (u128, bool) + 'm,
    ) -> Step {
        let (args, (to, layout)) = (self.numbers()?, self.typed_result()?);
        let [value, flag] = layout.fields() else { return self.malformed() };
        let (&Shape::Int(bits), Shape::Int(1)) = (&value.layout.shape, &flag.layout.shape) else {
            return self.malformed();
        };
        let flag = flag.offset;
        self.emit_total(move |m| {
            let (value, overflowed) = op(m, args, bits);
            if bits == 64 {
                m.set_bits(to.at, value as u64);
                return m.set_bits(to.at + 1, overflowed.into());
            }
            let words = m.words_mut(to);
            words.fill(Word::ZERO);
            word::set_wide(words, truncate(value, bits));
            word::write_bits(words, flag, 1, overflowed.into());
        })
    }

    fn checked_signed(&mut self, op: impl Fn(i128, i128) -> (i128, bool) + 'm) -> Step {
        self.checked(move |m, [a, b], bits| {
            let (value, wrapped) = op(a.signed(m), b.signed(m));
            (value as u128, wrapped || !fits_signed(value, bits))
        })
    }

    fn checked_unsigned(&mut self, op: impl Fn(u128, u128) -> (u128, bool) + 'm) -> Step {
        self.checked(move |m, [a, b], bits| {
            let (value, wrapped) = op(a.unsigned(m), b.unsigned(m));
            (value, wrapped || !fits_unsigned(value, bits))
        })
    }

    pub(super) fn integer_builtin(&mut self, builtin: Builtin) -> Translated {
        use Builtin::*;
        // Shifting by the width or more gives any value, so only its use could be a fault.
        let distance = |by: u128| by.min(127) as u32;
        match builtin {
            Add => self.unsigned(u128::wrapping_add),
            Sub => self.unsigned(u128::wrapping_sub),
            Mul => self.unsigned(u128::wrapping_mul),
            And => self.unsigned(|a, b| a & b),
            Or | StringObjectOr => self.unsigned(|a, b| a | b),
            Xor => self.unsigned(|a, b| a ^ b),
            Shl => self.unsigned(move |a, b| a << distance(b)),
            LShr => self.unsigned(move |a, b| a >> distance(b)),
            AShr => self.compute(move |m, [a, b]| (a.signed(m) >> distance(b.unsigned(m))) as u128),
            UDiv | UDivExact => self.divide(|m, [a, b]| a.unsigned(m).checked_div(b.unsigned(m))),
            URem => self.divide(|m, [a, b]| a.unsigned(m).checked_rem(b.unsigned(m))),
            SDiv | SDivExact => self.divide(|m, [a, b]| {
                let quotient = a.signed(m).checked_div(b.signed(m))?;
                fits_signed(quotient, a.bits).then_some(quotient as u128)
            }),
            SRem => self.divide(|m, [a, b]| Some(a.signed(m).checked_rem(b.signed(m))? as u128)),
            SAddWithOverflow | IntrinsicSAddWithOverflow => {
                self.checked_signed(i128::overflowing_add)
            }
            SSubWithOverflow | IntrinsicSSubWithOverflow => {
                self.checked_signed(i128::overflowing_sub)
            }
            SMulWithOverflow | IntrinsicSMulWithOverflow => {
                self.checked_signed(i128::overflowing_mul)
            }
            UAddWithOverflow | IntrinsicUAddWithOverflow => {
                self.checked_unsigned(u128::overflowing_add)
            }
            USubWithOverflow | IntrinsicUSubWithOverflow => {
                self.checked_unsigned(u128::overflowing_sub)
            }
            UMulWithOverflow | IntrinsicUMulWithOverflow => {
                self.checked_unsigned(u128::overflowing_mul)
            }
            CmpEq | IsSameMetatype => self.unsigned(|a, b| (a == b).into()),
            CmpNe => self.unsigned(|a, b| (a != b).into()),
            CmpUlt => self.unsigned(|a, b| (a < b).into()),
            CmpUle => self.unsigned(|a, b| (a <= b).into()),
            CmpUgt => self.unsigned(|a, b| (a > b).into()),
            CmpUge => self.unsigned(|a, b| (a >= b).into()),
            CmpSlt => self.signed(|a, b| (a < b).into()),
            CmpSle => self.signed(|a, b| (a <= b).into()),
            CmpSgt => self.signed(|a, b| (a > b).into()),
            CmpSge => self.signed(|a, b| (a >= b).into()),
            Trunc | ZExt | TruncOrBitCast | ZExtOrBitCast | BitCast | PtrToInt | IntToPtr
            | Expect | AssumeNonNegative => self.compute(|m, [a]| a.unsigned(m)),
            SExt | SExtOrBitCast => self.compute(|m, [a]| a.signed(m) as u128),
            SToSCheckedTrunc => {
                self.checked(|m, [a], bits| (a.signed(m) as u128, !fits_signed(a.signed(m), bits)))
            }
            SToUCheckedTrunc => self.checked(|m, [a], bits| {
                let value = a.signed(m);
                (value as u128, value < 0 || !fits_unsigned(value as u128, bits))
            }),
            UToSCheckedTrunc => {
                self.checked(|m, [a], bits| (a.unsigned(m), a.unsigned(m) >> (bits - 1) != 0))
            }
            UToUCheckedTrunc => {
                self.checked(|m, [a], bits| (a.unsigned(m), !fits_unsigned(a.unsigned(m), bits)))
            }
            CountLeadingZeros => {
                self.compute(|m, [a]| (a.unsigned(m).leading_zeros() + a.bits - 128).into())
            }
            CountTrailingZeros => {
                self.compute(|m, [a]| a.unsigned(m).trailing_zeros().min(a.bits).into())
            }
            CountOnes => self.compute(|m, [a]| a.unsigned(m).count_ones().into()),
            ByteSwap => self.compute(|m, [a]| a.unsigned(m).swap_bytes() >> (128 - a.bits)),
            Select => self.compute(|m, [condition, a, b]| {
                if condition.unsigned(m) == 1 { a } else { b }.unsigned(m)
            }),
            LiteralIsNegative => self.compute(|m, [a]| (a.signed(m) < 0).into()),
            LiteralBitWidth => self.compute(|m, [a]| {
                (129 - (a.signed(m) ^ (a.signed(m) >> 127)).leading_zeros()).into()
            }),
            LiteralWordAtIndex => self.compute(move |m, [a, index]| {
                (a.signed(m) >> distance(index.unsigned(m) * 64)) as u128
            }),
            _ => return Ok(None),
        }
        .map(Some)
    }
}
