//! Integers of any width up to 128 bits.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::library::Arithmetic;
use smallvec::smallvec;

use super::{Emitter, Values};
use crate::error::Result;
use crate::repr::Scalar;
use crate::routine::Routine;

/// An integer in the smallest register that holds it, with zeros above its bits.
#[derive(Clone, Copy)]
pub struct Int {
    pub value: Value,
    pub bits: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// The smallest register for so many bits.
pub fn container(bits: u32) -> Scalar {
    [I8, I16, I32, I64, I128][bits.div_ceil(8).next_power_of_two().ilog2() as usize]
}

impl Emitter<'_, '_> {
    /// The integer in one register, or in two.
    pub fn join_int(&mut self, values: &[Value], bits: u32) -> Int {
        let value =
            if let [low, high] = *values { self.ins().iconcat(low, high) } else { values[0] };
        Int { value, bits }
    }

    pub fn split_int(&mut self, int: Int) -> Values {
        if int.bits <= 64 {
            return smallvec![int.value];
        }
        let (low, high) = self.ins().isplit(int.value);
        smallvec![low, high]
    }

    /// The registers of the low `bits` bits of `number`.
    pub fn int_literal(&mut self, number: u128, bits: u32) -> Values {
        let number = number & (u128::MAX >> (128 - bits));
        match container(bits) {
            I128 => smallvec![self.word(number as u64), self.word((number >> 64) as u64)],
            scalar => smallvec![self.ins().iconst(scalar, number as i64)],
        }
    }

    pub fn int_constant(&mut self, number: u128, bits: u32) -> Int {
        let values = self.int_literal(number, bits);
        self.join_int(&values, bits)
    }

    /// The low `bits` bits of `value`.
    pub fn wrap(&mut self, value: Value, bits: u32) -> Int {
        let value = self.resize(value, container(bits));
        if container(bits).bits() == bits {
            return Int { value, bits };
        }
        let mask = self.int_constant(u128::MAX, bits).value;
        Int { value: self.ins().band(value, mask), bits }
    }

    /// The number that `int` is, in a register that is at least as wide as its own.
    pub fn widen(&mut self, int: Int, sign: Sign, to: Scalar) -> Value {
        if sign == Sign::Unsigned {
            return self.resize(int.value, to);
        }
        let (mut value, spare) = (int.value, i64::from(container(int.bits).bits() - int.bits));
        if spare > 0 {
            let distance = self.ins().iconst(I32, spare);
            value = self.ins().ishl(value, distance);
            value = self.ins().sshr(value, distance);
        }
        if container(int.bits) == to { value } else { self.ins().sextend(to, value) }
    }

    /// `int` in its own register, with its sign in the spare bits if it has one.
    pub fn filled(&mut self, int: Int, sign: Sign) -> Value {
        self.widen(int, sign, container(int.bits))
    }

    /// `int` with another number of bits.
    pub fn convert(&mut self, int: Int, sign: Sign, bits: u32) -> Int {
        let wide = self.widen(int, sign, container(bits.max(int.bits)));
        self.wrap(wide, bits)
    }

    pub fn is_negative(&mut self, int: Int) -> Value {
        let value = self.filled(int, Sign::Signed);
        self.ins().icmp_imm_s(IntCC::SignedLessThan, value, 0)
    }

    /// `int` as another type, and whether that is another number.
    pub fn convert_checked(&mut self, int: Int, [from, to]: [Sign; 2], bits: u32) -> (Int, Value) {
        let (result, wide) = (self.convert(int, from, bits), container(bits.max(int.bits)));
        let (before, after) = (self.widen(int, from, wide), self.widen(result, to, wide));
        let differs = self.ins().icmp(IntCC::NotEqual, before, after);
        if from == to {
            return (result, differs);
        }
        let is_negative = self.is_negative(if from == Sign::Signed { int } else { result });
        (result, self.ins().bor(differs, is_negative))
    }

    pub fn compare_ints(&mut self, condition: IntCC, a: Int, b: Int) -> Value {
        let sign = if condition.unsigned() == condition { Sign::Unsigned } else { Sign::Signed };
        let (a, b) = (self.filled(a, sign), self.filled(b, sign));
        self.ins().icmp(condition, a, b)
    }

    /// A sum, difference or product, and whether it has overflowed.
    pub fn checked(&mut self, operator: Arithmetic, sign: Sign, a: Int, b: Int) -> (Int, Value) {
        let (x, y) = (self.filled(a, sign), self.filled(b, sign));
        let (value, overflowed) = match (operator, sign) {
            (Arithmetic::Add | Arithmetic::Subtract, Sign::Signed)
                if let Some(step) = self.step(operator, x, y) =>
            {
                step
            }
            (Arithmetic::Add, Sign::Signed) => self.ins().sadd_overflow(x, y),
            (Arithmetic::Add, Sign::Unsigned) => self.ins().uadd_overflow(x, y),
            (Arithmetic::Subtract, Sign::Signed) => self.ins().ssub_overflow(x, y),
            (Arithmetic::Subtract, Sign::Unsigned) => self.ins().usub_overflow(x, y),
            _ if a.bits > 64 => self.multiply_wide(sign, x, y),
            (_, Sign::Signed) => self.ins().smul_overflow(x, y),
            (_, Sign::Unsigned) => self.ins().umul_overflow(x, y),
        };
        let whole = Int { value, bits: container(a.bits).bits() };
        if whole.bits == a.bits {
            return (whole, overflowed);
        }
        let (result, is_cut) = self.convert_checked(whole, [sign; 2], a.bits);
        (result, self.ins().bor(overflowed, is_cut))
    }

    /// Adding a constant overflows if the sum lies on the wrong side of the other operand. Cranelift
    /// fuses that comparison with a branch, which it does not do with the overflow flag.
    fn step(&mut self, operator: Arithmetic, x: Value, y: Value) -> Option<(Value, Value)> {
        let adds = operator == Arithmetic::Add;
        let (x, y) = if adds && self.constant(x).is_some() { (y, x) } else { (x, y) };
        let is_negative = self.constant(y)? >> (self.scalar_of(y).bits() - 1) & 1 == 1;
        let value = if adds { self.ins().iadd(x, y) } else { self.ins().isub(x, y) };
        let wrong =
            if adds == is_negative { IntCC::SignedGreaterThan } else { IntCC::SignedLessThan };
        Some((value, self.ins().icmp(wrong, value, x)))
    }

    /// The absolute value of a signed register, and whether it is negative.
    fn magnitude(&mut self, value: Value) -> (Value, Value) {
        let is_negative = self.ins().icmp_imm_s(IntCC::SignedLessThan, value, 0);
        (self.negate_if(is_negative, value), is_negative)
    }

    fn negate_if(&mut self, condition: Value, value: Value) -> Value {
        let negated = self.ins().ineg(value);
        self.ins().select(condition, negated, value)
    }

    fn multiply_wide(&mut self, sign: Sign, x: Value, y: Value) -> (Value, Value) {
        let product = self.ins().imul(x, y);
        if sign == Sign::Signed {
            let ((x, x_is_negative), (y, y_is_negative)) = (self.magnitude(x), self.magnitude(y));
            let (magnitude, overflowed) = self.multiply_wide(Sign::Unsigned, x, y);
            let is_negative = self.ins().bxor(x_is_negative, y_is_negative);
            let (most, extra) =
                (self.int_constant(u128::MAX >> 1, 128), self.resize(is_negative, I128));
            let limit = self.ins().iadd(most.value, extra);
            let is_beyond = self.ins().icmp(IntCC::UnsignedGreaterThan, magnitude, limit);
            return (product, self.ins().bor(overflowed, is_beyond));
        }
        let ((x_low, x_high), (y_low, y_high)) = (self.ins().isplit(x), self.ins().isplit(y));
        let (first, first_overflowed) = self.ins().umul_overflow(x_high, y_low);
        let (second, second_overflowed) = self.ins().umul_overflow(x_low, y_high);
        let (cross, carry) = (self.ins().iadd(first, second), self.ins().umulhi(x_low, y_low));
        let (_, sum_overflowed) = self.ins().uadd_overflow(cross, carry);
        let smaller_high = self.ins().umin(x_high, y_high);
        let both_are_wide = self.compare(IntCC::NotEqual, smaller_high, 0u64);
        let reasons = [first_overflowed, second_overflowed, sum_overflowed];
        (product, reasons.into_iter().fold(both_are_wide, |any, one| self.ins().bor(any, one)))
    }

    /// A quotient or a remainder. The divisor is not zero, and the quotient fits.
    pub fn divide(&mut self, operator: Arithmetic, sign: Sign, a: Int, b: Int) -> Result<Int> {
        let (x, y) = (self.filled(a, sign), self.filled(b, sign));
        let value = match (operator == Arithmetic::Divide, sign) {
            (is_quotient, _) if a.bits > 64 => self.divide_wide(is_quotient, sign, x, y)?,
            (true, Sign::Signed) => self.ins().sdiv(x, y),
            (true, Sign::Unsigned) => self.ins().udiv(x, y),
            (false, Sign::Signed) => self.ins().srem(x, y),
            (false, Sign::Unsigned) => self.ins().urem(x, y),
        };
        Ok(self.wrap(value, a.bits))
    }

    fn divide_wide(&mut self, is_quotient: bool, sign: Sign, x: Value, y: Value) -> Result<Value> {
        if sign == Sign::Signed {
            let ((x, x_is_negative), (y, y_is_negative)) = (self.magnitude(x), self.magnitude(y));
            let magnitude = self.divide_wide(is_quotient, Sign::Unsigned, x, y)?;
            let is_negative = if is_quotient {
                self.ins().bxor(x_is_negative, y_is_negative)
            } else {
                x_is_negative
            };
            return Ok(self.negate_if(is_negative, magnitude));
        }
        let ((x_low, x_high), (y_low, y_high)) = (self.ins().isplit(x), self.ins().isplit(y));
        let both = self.call_routine(Routine::DivideWide, &[x_low, x_high, y_low, y_high])?;
        Ok(self.join_int(if is_quotient { &both[..2] } else { &both[2..] }, 128).value)
    }

    /// Long division: the bits of the dividend move into the remainder as those of the quotient
    /// take their place.
    pub fn define_divide_wide(&mut self) -> Result {
        let params = self.params.clone();
        let [dividend, divisor] = [0, 2].map(|at| self.join_int(&params[at..at + 2], 128).value);
        let [quotient, rest] = [(); 2].map(|()| self.builder.declare_var(I128));
        let (zero, steps) = (self.int_constant(0, 128).value, self.word(128u64));
        self.builder.def_var(quotient, dividend);
        self.builder.def_var(rest, zero);
        let each = self.begin_loop(steps);
        let [bits, old] = [quotient, rest].map(|variable| self.builder.use_var(variable));
        let [top, carry] = [bits, old].map(|value| self.is_negative(Int { value, bits: 128 }));
        let (top, doubled) = (self.resize(top, I128), self.ins().iadd(old, old));
        let grown = self.ins().bor(doubled, top);
        let is_enough = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, grown, divisor);
        let (fits, reduced) = (self.ins().bor(is_enough, carry), self.ins().isub(grown, divisor));
        let (bit, moved) = (self.resize(fits, I128), self.ins().iadd(bits, bits));
        let (bits, left) = (self.ins().bor(moved, bit), self.ins().select(fits, reduced, grown));
        self.builder.def_var(quotient, bits);
        self.builder.def_var(rest, left);
        self.end_loop(each);
        let results = [quotient, rest].map(|variable| {
            let value = self.builder.use_var(variable);
            self.split_int(Int { value, bits: 128 })
        });
        self.finish_with(&results.concat())
    }

    /// The float that is nearest to `int`.
    pub fn int_to_float(&mut self, int: Int, sign: Sign, float: Scalar) -> Value {
        if int.bits <= 64 {
            let value = self.widen(int, sign, I64);
            return match sign {
                Sign::Signed => self.ins().fcvt_from_sint(float, value),
                Sign::Unsigned => self.ins().fcvt_from_uint(float, value),
            };
        }
        let value = self.filled(int, sign);
        if sign == Sign::Signed {
            let (value, is_negative) = self.magnitude(value);
            let magnitude = self.int_to_float(Int { value, bits: 128 }, Sign::Unsigned, float);
            let negated = self.ins().fneg(magnitude);
            return self.ins().select(is_negative, negated, magnitude);
        }
        // The top 64 bits round as the whole does if the lowest one says whether any was lost.
        let (_, high) = self.ins().isplit(value);
        let (zeros, all) = (self.ins().clz(high), self.word(64u64));
        let distance = self.ins().isub(all, zeros);
        let top = self.ins().ushr(value, distance);
        let kept = self.ins().ishl(top, distance);
        let has_lost = self.ins().icmp(IntCC::NotEqual, kept, value);
        let (top, has_lost) = (self.resize(top, I64), self.resize(has_lost, I64));
        let sticky = self.ins().bor(top, has_lost);
        let rounded = self.ins().fcvt_from_uint(float, sticky);
        let (bias, fraction) = if float.bits() == 32 { (127, 23) } else { (1023, 52) };
        let exponent = self.offset(distance, bias);
        let scale = self.ins().ishl_imm_u(exponent, fraction);
        let scale = self.resize(scale, float.as_int());
        let scale = self.bit_cast(scale, float);
        self.ins().fmul(rounded, scale)
    }

    /// `float` without its fraction, as an integer that it fits.
    pub fn float_to_int(&mut self, float: Value, sign: Sign, bits: u32) -> Int {
        if bits <= 64 {
            let value = match sign {
                Sign::Signed => self.ins().fcvt_to_sint_sat(I64, float),
                Sign::Unsigned => self.ins().fcvt_to_uint_sat(I64, float),
            };
            return self.wrap(value, bits);
        }
        use cranelift_codegen::ir::types::F64;
        let float =
            if self.scalar_of(float) == F64 { float } else { self.ins().fpromote(F64, float) };
        let (magnitude, word) = (self.ins().fabs(float), self.ins().f64const(2f64.powi(64)));
        let words = self.ins().fdiv(magnitude, word);
        let words = self.ins().trunc(words);
        let upper = self.ins().fmul(words, word);
        let lower = self.ins().fsub(magnitude, upper);
        let [low, high] = [lower, words].map(|part| self.ins().fcvt_to_uint_sat(I64, part));
        let (value, pattern) = (self.ins().iconcat(low, high), self.bit_cast(float, I64));
        let is_negative = self.is_negative(Int { value: pattern, bits: 64 });
        let value = self.negate_if(is_negative, value);
        self.wrap(value, bits)
    }
}
