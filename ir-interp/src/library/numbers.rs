//! How the standard library's numbers conform to its protocols, and functions on them.

use std::cmp::Ordering;

use ir_concrete::library::{Arithmetic, Comparison, Function};
use ir_core::{Member, Type};

use super::misdeclared;
use crate::Value;
use crate::external::{Action, External, NativeCall};
use crate::layout::{Layout, Shape};
use crate::machine::{Machine, Step, trap};
use crate::word::{Word, Words};

/// The number that `function` gives, whether or not that fits its result.
pub fn compute(function: Function, m: &Machine<'_>, call: &NativeCall<'_>) -> Step<Value> {
    if let Function::Constant(value) = function {
        return Ok(Value::Int(value));
    }
    // A prefix operator takes its operand and the type.
    let is_prefix = call.values.len() == 2;
    match (function, call.value(m, 0)?) {
        (Function::SquareRoot, Value::Float(value)) => Ok(Value::Float(value.sqrt())),
        (Function::Absolute, Value::Float(value)) => Ok(Value::Float(value.abs())),
        (Function::Absolute, Value::Int(value)) => Ok(Value::Int(value.saturating_abs())),
        (Function::Convert, value) => Ok(value),
        (Function::Compute(Arithmetic::Add), value) if is_prefix => Ok(value),
        (Function::Compute(_), Value::Float(value)) if is_prefix => Ok(Value::Float(-value)),
        (Function::Compute(operator), value) if is_prefix => {
            arithmetic(operator, Value::Int(0), value)
        }
        (Function::Compute(operator), _) => binary(operator, m, call),
        _ => misdeclared(),
    }
}

/// Whether `comparison` holds for numbers in this order.
pub fn holds(comparison: Comparison, a: &Value, b: &Value) -> Step<bool> {
    let order = match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.partial_cmp(b),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        _ => return misdeclared(),
    };
    Ok(order.is_some_and(match comparison {
        Comparison::Equal => Ordering::is_eq,
        Comparison::Less => Ordering::is_lt,
        Comparison::LessOrEqual => Ordering::is_le,
        Comparison::Greater => Ordering::is_gt,
        Comparison::GreaterOrEqual => Ordering::is_ge,
    }))
}

/// `operator` on the first two arguments.
pub fn binary(operator: Arithmetic, m: &Machine<'_>, call: &NativeCall<'_>) -> Step<Value> {
    let (a, b) = (call.value(m, 0)?, call.value(m, 1)?);
    // A remainder traps where the quotient would not fit.
    if operator == Arithmetic::Remainder {
        m.exactly(arithmetic(Arithmetic::Divide, a.clone(), b.clone())?, call.argument(0)?.1)?;
    }
    arithmetic(operator, a, b)
}

fn arithmetic(operator: Arithmetic, a: Value, b: Value) -> Step<Value> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => match operator {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Subtract => a.checked_sub(b),
            Arithmetic::Multiply => a.checked_mul(b),
            Arithmetic::Divide => a.checked_div(b),
            Arithmetic::Remainder => a.checked_rem(b),
        }
        .map_or_else(|| trap("arithmetic overflow, or division by zero"), |n| Ok(Value::Int(n))),
        (Value::Float(a), Value::Float(b)) => Ok(Value::Float(match operator {
            Arithmetic::Add => a + b,
            Arithmetic::Subtract => a - b,
            Arithmetic::Multiply => a * b,
            Arithmetic::Divide => a / b,
            Arithmetic::Remainder => a % b,
        })),
        _ => misdeclared(),
    }
}

impl Machine<'_> {
    /// `value` as a number of the type `layout`, which it must fit.
    pub(super) fn exactly(&self, value: Value, layout: &Layout) -> Step<Words> {
        match (value, self.concrete.range(layout), layout.number().map(|number| &number.shape)) {
            (Value::Int(n), Some(range), _) if !range.contains(&n) => {
                trap(format!("{n} does not fit {}", self.types.display(layout.ty)))
            }
            (Value::Int(n), _, Some(Shape::Float(32))) => {
                self.encode(&Value::Float((n as f32).into()), layout)
            }
            (Value::Int(n), _, Some(Shape::Float(_))) => {
                self.encode(&Value::Float(n as f64), layout)
            }
            (value, ..) => self.encode(&value, layout),
        }
    }

    /// The witness of the number `ty` for `method`, whose lowered type is `function`.
    pub(crate) fn number_witness(
        &mut self,
        ty: Type,
        method: Member,
        function: Type,
    ) -> Option<Word> {
        let native = super::native(self.concrete.number_witness(ty, method)?);
        let signature = self.signature(function, &[ty]).ok()?;
        Some(self.native_callable(External { signature, action: Action::Native(native) }))
    }
}
