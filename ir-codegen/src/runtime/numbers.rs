//! Swift's numbers, with the checks that its library makes.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::Shape;
use ir_concrete::library::{Arithmetic, Comparison};

use crate::abi::Abi;
use crate::emit::integers::{Int, Sign};
use crate::emit::{Emitter, Values};
use crate::error::{Obstacle, Result};
use crate::repr::{Repr, Scalar};

#[derive(Clone, Copy)]
pub enum Number {
    Int(Int, Sign),
    Float(Value),
}

impl Emitter<'_, '_> {
    /// The number that `values` of the type `repr` are.
    pub fn number(&mut self, repr: &Repr, values: &[Value]) -> Result<Number> {
        match repr.layout.number().map(|number| &number.shape) {
            Some(&Shape::Int(bits)) => {
                Ok(Number::Int(self.join_int(values, bits), self.sign(repr, bits)))
            }
            Some(Shape::Float(32 | 64)) => Ok(Number::Float(values[0])),
            _ => Err(Obstacle::Misfit),
        }
    }

    fn sign(&self, repr: &Repr, bits: u32) -> Sign {
        let is_unsigned = bits == 1 || self.program.concrete.is_unsigned(&repr.layout);
        if is_unsigned { Sign::Unsigned } else { Sign::Signed }
    }

    /// An integer as one of 64 bits, or the bits of a float.
    pub fn number_as_word(&mut self, number: Number) -> Value {
        match number {
            Number::Int(int, sign) => self.convert(int, sign, 64).value,
            Number::Float(float) => {
                let bits = self.bit_cast(float, self.scalar_of(float).as_int());
                self.resize(bits, I64)
            }
        }
    }

    /// `number` as the type `repr`. If it is `checked`, it is a trap unless it fits.
    pub fn number_as(&mut self, number: Number, repr: &Repr, checked: bool) -> Result<Values> {
        let float = match (number, repr.layout.number().map(|number| &number.shape)) {
            (Number::Int(int, from), Some(&Shape::Int(bits))) => {
                let (int, differs) = self.convert_checked(int, [from, self.sign(repr, bits)], bits);
                if checked {
                    self.fail_if(differs, "a number does not fit its type");
                }
                return Ok(self.split_int(int));
            }
            (Number::Int(int, sign), Some(Shape::Float(32 | 64))) => {
                self.int_to_float(int, sign, repr.slots[0].scalar)
            }
            (Number::Float(float), Some(Shape::Float(32 | 64))) => {
                self.resize_float(float, repr.slots[0].scalar)
            }
            _ => return Err(Obstacle::Misfit),
        };
        Ok(Values::from_slice(&[float]))
    }

    pub fn resize_float(&mut self, float: Value, to: Scalar) -> Value {
        match (self.scalar_of(float), to) {
            (F32, F64) => self.ins().fpromote(F64, float),
            (F64, F32) => self.ins().fdemote(F32, float),
            _ => float,
        }
    }

    /// Calls a function of C's mathematics library, in double precision.
    pub fn call_math(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        let doubles: Values = args.iter().map(|&arg| self.resize_float(arg, F64)).collect();
        let result = self.call_c(name, Abi::c(&vec![F64; args.len()], &[F64]), &doubles)?[0];
        Ok(self.resize_float(result, self.scalar_of(args[0])))
    }

    pub fn compute_floats(&mut self, operator: Arithmetic, a: Value, b: Value) -> Result<Value> {
        Ok(match operator {
            Arithmetic::Add => self.ins().fadd(a, b),
            Arithmetic::Subtract => self.ins().fsub(a, b),
            Arithmetic::Multiply => self.ins().fmul(a, b),
            Arithmetic::Divide => self.ins().fdiv(a, b),
            Arithmetic::Remainder => self.call_math("fmod", &[a, b])?,
        })
    }

    pub fn compute(&mut self, operator: Arithmetic, a: Number, b: Number) -> Result<Number> {
        let (a, b, sign) = match (a, b) {
            (Number::Float(a), Number::Float(b)) if self.scalar_of(a) == self.scalar_of(b) => {
                return self.compute_floats(operator, a, b).map(Number::Float);
            }
            (Number::Int(a, sign), Number::Int(b, _)) if a.bits == b.bits => (a, b, sign),
            _ => return Err(Obstacle::Misfit),
        };
        if !matches!(operator, Arithmetic::Divide | Arithmetic::Remainder) {
            let (result, overflowed) = self.checked(operator, sign, a, b);
            self.fail_if(overflowed, "arithmetic overflow");
            return Ok(Number::Int(result, sign));
        }
        let is_zero = self.compare(IntCC::Equal, b.value, 0u64);
        self.fail_if(is_zero, "division by zero");
        if sign == Sign::Signed {
            let [is_least, is_minus_one] =
                [(a, 1 << (a.bits - 1)), (b, u128::MAX)].map(|(int, bits)| {
                    let constant = self.int_constant(bits, int.bits);
                    self.compare_ints(IntCC::Equal, int, constant)
                });
            let overflows = self.ins().band(is_least, is_minus_one);
            self.fail_if(overflows, "arithmetic overflow");
        }
        Ok(Number::Int(self.divide(operator, sign, a, b)?, sign))
    }

    pub fn negate(&mut self, number: Number) -> Result<Number> {
        match number {
            Number::Float(float) => Ok(Number::Float(self.ins().fneg(float))),
            Number::Int(int, sign) => {
                let zero = Number::Int(self.int_constant(0, int.bits), sign);
                self.compute(Arithmetic::Subtract, zero, number)
            }
        }
    }

    pub fn absolute(&mut self, number: Number) -> Result<Number> {
        let (int, sign) = match number {
            Number::Float(float) => return Ok(Number::Float(self.ins().fabs(float))),
            Number::Int(int, sign) => (int, sign),
        };
        let zero = self.int_constant(0, int.bits);
        let (negated, overflowed) = self.checked(Arithmetic::Subtract, sign, zero, int);
        self.fail_if(overflowed, "arithmetic overflow");
        let is_negative = self.is_negative(int);
        let value = self.ins().select(is_negative, negated.value, int.value);
        Ok(Number::Int(Int { value, ..int }, sign))
    }

    pub fn compare_numbers(
        &mut self,
        comparison: Comparison,
        a: Number,
        b: Number,
    ) -> Result<Value> {
        let (float, signed) = match comparison {
            Comparison::Equal => (FloatCC::Equal, IntCC::Equal),
            Comparison::Less => (FloatCC::LessThan, IntCC::SignedLessThan),
            Comparison::LessOrEqual => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Comparison::Greater => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
            Comparison::GreaterOrEqual => {
                (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual)
            }
        };
        match (a, b) {
            (Number::Float(a), Number::Float(b)) if self.scalar_of(a) == self.scalar_of(b) => {
                Ok(self.ins().fcmp(float, a, b))
            }
            (Number::Int(a, sign), Number::Int(b, _)) if a.bits == b.bits => Ok(self.compare_ints(
                if sign == Sign::Signed { signed } else { signed.unsigned() },
                a,
                b,
            )),
            _ => Err(Obstacle::Misfit),
        }
    }
}
