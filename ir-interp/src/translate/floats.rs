//! The builtins on floating-point numbers.
//!
//! `Float` is computed as `Double` and then rounded, which gives the same bits for arithmetic and
//! square roots. `Float80`, in which literals arrive, can only be converted.

use std::cmp::Ordering;

use ir_concrete::literals::{encode, narrow_extended};
use ir_core::Builtin;

use super::integers::Number;
use super::{Translated, Translator};
use crate::machine::{Machine, Step, unsupported};

fn read(m: &Machine<'_>, number: Number) -> f64 {
    let bits = number.unsigned(m);
    match number.bits {
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

impl<'m> Translator<'_, 'm> {
    /// The width of the result, after checking that no float of this builtin is an unusual one.
    fn float_width(&mut self) -> Step<u32> {
        for value in self.view.function.operand_values(self.inst).chain([self.result()]) {
            if let crate::layout::Shape::Float(bits) = self.layout_of(value)?.shape
                && bits != 32
                && bits != 64
            {
                return unsupported(format!("floats of {bits} bits cannot be computed with"));
            }
        }
        Ok(self.integer(self.result())?.bits)
    }

    fn float<const N: usize>(&mut self, op: impl Fn([f64; N]) -> f64 + 'm) -> Step {
        let bits = self.float_width()?;
        self.compute(move |m, args| encode(op(args.map(|arg| read(m, arg))), bits))
    }

    fn unary(&mut self, op: fn(f64) -> f64) -> Step {
        self.float(move |[a]| op(a))
    }

    /// A comparison that holds for `orderings`, and for a NaN if `unordered`.
    fn compare(&mut self, orderings: &'static [Ordering], unordered: bool) -> Step {
        self.float_width()?;
        self.compute(move |m, [a, b]| {
            read(m, a)
                .partial_cmp(&read(m, b))
                .map_or(unordered, |order| orderings.contains(&order))
                .into()
        })
    }

    pub(super) fn float_builtin(&mut self, builtin: Builtin) -> Translated {
        use Builtin::*;
        use Ordering::{Equal, Greater, Less};
        match builtin {
            FAdd => self.float(|[a, b]| a + b),
            FSub => self.float(|[a, b]| a - b),
            FMul => self.float(|[a, b]| a * b),
            FDiv => self.float(|[a, b]| a / b),
            FRem => self.float(|[a, b]| a % b),
            CopySign => self.float(|[a, b]| a.copysign(b)),
            Fma if self.float_width()? == 32 => {
                self.float(|[a, b, c]| (a as f32).mul_add(b as f32, c as f32).into())
            }
            Fma => self.float(|[a, b, c]| a.mul_add(b, c)),
            FNeg => self.compute(|m, [a]| a.unsigned(m) ^ (1 << (a.bits - 1))),
            FAbs => self.compute(|m, [a]| a.unsigned(m) & !(1 << (a.bits - 1))),
            Sqrt => self.unary(f64::sqrt),
            Floor => self.unary(f64::floor),
            Ceil => self.unary(f64::ceil),
            RoundTowardZero => self.unary(f64::trunc),
            Round => self.unary(f64::round),
            RInt | NearbyInt => self.unary(f64::round_ties_even),
            Sin => self.unary(f64::sin),
            Cos => self.unary(f64::cos),
            Exp => self.unary(f64::exp),
            Exp2 => self.unary(f64::exp2),
            Log => self.unary(f64::ln),
            Log2 => self.unary(f64::log2),
            Log10 => self.unary(f64::log10),
            FCmpOeq | FCmpUeq => self.compare(&[Equal], builtin == FCmpUeq),
            FCmpOne | FCmpUne => self.compare(&[Less, Greater], builtin == FCmpUne),
            FCmpOlt | FCmpUlt => self.compare(&[Less], builtin == FCmpUlt),
            FCmpOle | FCmpUle => self.compare(&[Less, Equal], builtin == FCmpUle),
            FCmpOgt | FCmpUgt => self.compare(&[Greater], builtin == FCmpUgt),
            FCmpOge | FCmpUge => self.compare(&[Greater, Equal], builtin == FCmpUge),
            FCmpOrd => self.compare(&[Less, Equal, Greater], false),
            FCmpUno => self.compare(&[], true),
            FpTrunc
                if self.numbers::<1>()?[0].bits == 80
                    && self.integer(self.result())?.bits >= 32 =>
            {
                let bits = self.integer(self.result())?.bits;
                self.compute(move |m, [a]| narrow_extended(a.unsigned(m), bits))
            }
            FpExt | FpTrunc => self.unary(|a| a),
            FpToSi => {
                self.float_width().and_then(|_| self.compute(|m, [a]| read(m, a) as i128 as u128))
            }
            FpToUi => self.float_width().and_then(|_| self.compute(|m, [a]| read(m, a) as u128)),
            SiToFp | IntToFpWithOverflow => match self.float_width()? {
                32 => self.compute(|m, [a]| (a.signed(m) as f32).to_bits().into()),
                _ => self.compute(|m, [a]| (a.signed(m) as f64).to_bits().into()),
            },
            UiToFp => match self.float_width()? {
                32 => self.compute(|m, [a]| (a.unsigned(m) as f32).to_bits().into()),
                _ => self.compute(|m, [a]| (a.unsigned(m) as f64).to_bits().into()),
            },
            _ => return Ok(None),
        }
        .map(Some)
    }
}
