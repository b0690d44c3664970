//! The builtins on integers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32};
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::library::Arithmetic;

use ir_core::{Builtin, ValueId};

use super::{Translated, Translator};
use crate::emit::Values;
use crate::emit::integers::Sign::{self, Signed, Unsigned};
use crate::emit::integers::{Int, container};
use crate::error::{Obstacle, Result};
use crate::repr::{Repr, chunks};

pub fn bits_of(repr: &Repr) -> Result<u32> {
    repr.layout.bits().ok_or(Obstacle::Misfit)
}

fn comparison(builtin: Builtin) -> Option<IntCC> {
    use Builtin::*;
    Some(match builtin {
        CmpEq | IsSameMetatype => IntCC::Equal,
        CmpNe => IntCC::NotEqual,
        CmpUlt => IntCC::UnsignedLessThan,
        CmpUle => IntCC::UnsignedLessThanOrEqual,
        CmpUgt => IntCC::UnsignedGreaterThan,
        CmpUge => IntCC::UnsignedGreaterThanOrEqual,
        CmpSlt => IntCC::SignedLessThan,
        CmpSle => IntCC::SignedLessThanOrEqual,
        CmpSgt => IntCC::SignedGreaterThan,
        CmpSge => IntCC::SignedGreaterThanOrEqual,
        _ => return None,
    })
}

impl Translator<'_, '_, '_> {
    /// `value` as bits: an integer, a float or a pointer.
    pub(super) fn integer(&mut self, value: ValueId) -> Result<Int> {
        let (values, repr) = self.typed(value)?;
        let (bits, values) =
            (bits_of(&repr)?, self.e.repack(&values, &repr.slots, &chunks(repr.layout.size)));
        Ok(self.e.join_int(&values, bits))
    }

    pub(super) fn operand(&mut self, position: usize) -> Result<Int> {
        let value = self.view.operand_values(self.inst).nth(position).ok_or(Obstacle::Misfit)?;
        self.integer(value)
    }

    /// The first two arguments, which have one type.
    fn pair(&mut self) -> Result<(Int, Int)> {
        let (a, b) = (self.operand(0)?, self.operand(1)?);
        if a.bits == b.bits { Ok((a, b)) } else { Err(Obstacle::Misfit) }
    }

    /// The low bits of `value`, as the result.
    fn int_result(&mut self, value: Value) -> Result<Values> {
        let repr = self.result_repr()?;
        let int = self.e.wrap(value, bits_of(&repr)?);
        let values = self.e.split_int(int);
        Ok(self.e.repack(&values, &chunks(repr.layout.size), &repr.slots))
    }

    fn with_overflow(&mut self, (int, overflowed): (Int, Value)) -> Values {
        let mut values = self.e.split_int(int);
        values.push(overflowed);
        values
    }

    fn checked(&mut self, operator: Arithmetic, sign: Sign) -> Translated {
        let (a, b) = self.pair()?;
        let outcome = self.e.checked(operator, sign, a, b);
        Ok(Some(self.with_overflow(outcome)))
    }

    fn truncate(&mut self, signs: [Sign; 2]) -> Translated {
        let (int, bits) = (self.operand(0)?, bits_of(&self.result_repr()?.part(0)?.repr)?);
        let outcome = self.e.convert_checked(int, signs, bits);
        Ok(Some(self.with_overflow(outcome)))
    }

    pub(super) fn integer_builtin(&mut self, builtin: Builtin) -> Translated {
        use Arithmetic::{Divide, Multiply, Remainder, Subtract};
        use Builtin::*;
        let value = match builtin {
            SAddWithOverflow | IntrinsicSAddWithOverflow => {
                return self.checked(Arithmetic::Add, Signed);
            }
            SSubWithOverflow | IntrinsicSSubWithOverflow => return self.checked(Subtract, Signed),
            SMulWithOverflow | IntrinsicSMulWithOverflow => return self.checked(Multiply, Signed),
            UAddWithOverflow | IntrinsicUAddWithOverflow => {
                return self.checked(Arithmetic::Add, Unsigned);
            }
            USubWithOverflow | IntrinsicUSubWithOverflow => {
                return self.checked(Subtract, Unsigned);
            }
            UMulWithOverflow | IntrinsicUMulWithOverflow => {
                return self.checked(Multiply, Unsigned);
            }
            SToSCheckedTrunc => return self.truncate([Signed, Signed]),
            SToUCheckedTrunc => return self.truncate([Signed, Unsigned]),
            UToSCheckedTrunc => return self.truncate([Unsigned, Signed]),
            UToUCheckedTrunc => return self.truncate([Unsigned, Unsigned]),
            _ if let Some(condition) = comparison(builtin) => {
                let (a, b) = self.pair()?;
                self.e.compare_ints(condition, a, b)
            }
            Add | Sub | Mul | And | Or | StringObjectOr | Xor | Shl | LShr | AShr => {
                let (a, b) = self.pair()?;
                let a = self.e.filled(a, if builtin == AShr { Signed } else { Unsigned });
                let (distance, ins) = (self.e.resize(b.value, I32), self.e.ins());
                match builtin {
                    Add => ins.iadd(a, b.value),
                    Sub => ins.isub(a, b.value),
                    Mul => ins.imul(a, b.value),
                    And => ins.band(a, b.value),
                    Xor => ins.bxor(a, b.value),
                    Shl => ins.ishl(a, distance),
                    LShr => ins.ushr(a, distance),
                    AShr => ins.sshr(a, distance),
                    _ => ins.bor(a, b.value),
                }
            }
            UDiv | UDivExact | URem | SDiv | SDivExact | SRem => {
                let operator = if matches!(builtin, URem | SRem) { Remainder } else { Divide };
                let sign =
                    if matches!(builtin, SDiv | SDivExact | SRem) { Signed } else { Unsigned };
                let (a, b) = self.pair()?;
                self.e.divide(operator, sign, a, b)?.value
            }
            Trunc | ZExt | TruncOrBitCast | ZExtOrBitCast | BitCast | PtrToInt | IntToPtr
            | Expect | AssumeNonNegative => self.operand(0)?.value,
            SExt | SExtOrBitCast => {
                let (int, bits) = (self.operand(0)?, bits_of(&*self.result_repr()?)?);
                self.e.convert(int, Signed, bits).value
            }
            Select => {
                let (condition, a, b) = (self.operand(0)?, self.operand(1)?, self.operand(2)?);
                self.e.ins().select(condition.value, a.value, b.value)
            }
            CountLeadingZeros | CountTrailingZeros | CountOnes | ByteSwap | LiteralIsNegative
            | LiteralBitWidth | LiteralWordAtIndex => self.inspect_bits(builtin)?,
            _ => return Ok(None),
        };
        self.int_result(value).map(Some)
    }

    fn inspect_bits(&mut self, builtin: Builtin) -> Result<Value> {
        let int @ Int { value, bits } = self.operand(0)?;
        let spare = container(bits).bits() - bits;
        Ok(match builtin {
            Builtin::CountLeadingZeros => {
                let zeros = self.e.ins().clz(value);
                self.e.offset(zeros, -i64::from(spare))
            }
            Builtin::CountTrailingZeros => {
                let stop = self.e.int_constant(if spare > 0 { 1 << bits } else { 0 }, bits + spare);
                let stopped = self.e.ins().bor(value, stop.value);
                self.e.ins().ctz(stopped)
            }
            Builtin::CountOnes => self.e.ins().popcnt(value),
            Builtin::ByteSwap if container(bits) == I8 => value,
            Builtin::ByteSwap => {
                let (swapped, distance) = (self.e.ins().bswap(value), self.e.word(spare));
                self.e.ins().ushr(swapped, distance)
            }
            Builtin::LiteralIsNegative => self.e.is_negative(int),
            Builtin::LiteralBitWidth => {
                let distance = self.e.word(bits - 1);
                let sign = self.e.ins().sshr(value, distance);
                let magnitude = self.e.ins().bxor(value, sign);
                let (zeros, most) =
                    (self.e.ins().clz(magnitude), self.e.int_constant(u128::from(bits) + 1, bits));
                self.e.ins().isub(most.value, zeros)
            }
            _ => {
                let (index, most) = (self.operand(1)?.value, self.e.word(bits - 1));
                let distance = self.e.ins().ishl_imm_u(index, 6);
                let distance = self.e.ins().umin(distance, most);
                self.e.ins().sshr(value, distance)
            }
        })
    }
}
