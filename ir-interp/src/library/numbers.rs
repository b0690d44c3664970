//! How the standard library's numbers conform to its protocols, and functions on them.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::rc::Rc;

use ir_core::{Member, Type};

use super::misdeclared;
use crate::Value;
use crate::external::{Action, External, Native, NativeCall};
use crate::layout::{Layout, Shape};
use crate::machine::{Machine, Step, trap};
use crate::word::{Word, Words};

/// The built-in function on numbers that is called `name`.
pub fn function(name: &str) -> Option<Native> {
    let float = |op: fn(f64) -> f64| {
        computed(move |m, call| match call.value(m, 0)? {
            Value::Float(value) => Ok(Value::Float(op(value))),
            _ => misdeclared(),
        })
    };
    Some(match name {
        "_stdlib_squareRoot" | "_stdlib_squareRootf" | "sqrt" | "sqrtf" => float(f64::sqrt),
        // `magnitude` of `Double` and of `Float`.
        "$sSd9magnitudeSdvg" | "$sSf9magnitudeSfvg" => float(f64::abs),
        // `Double(Float)`, `Float(Double)`, and `init(_:)` of signed and of unsigned integers.
        "$sSdySdSfcfC"
        | "$sSfySfSdcfC"
        | "$sSZss17FixedWidthIntegerRzrlEyxqd__cSzRd__lufC"
        | "$sSUss17FixedWidthIntegerRzrlEyxqd__cSzRd__lufC" => computed(|m, call| call.value(m, 0)),
        "$ss17FixedWidthIntegerPsE18truncatingIfNeededxqd___tcSzRd__lufC" => {
            Rc::new(|m, call| m.encode(&call.value(m, 0)?, call.signature.returned()))
        }
        "$ss3absyxxSLRzs13SignedNumericRzlF" => computed(|m, call| match call.value(m, 0)? {
            Value::Int(value) => Ok(Value::Int(value.saturating_abs())),
            Value::Float(value) => Ok(Value::Float(value.abs())),
            _ => misdeclared(),
        }),
        _ => return None,
    })
}

/// A function that traps if what it computes does not fit its result.
fn computed(compute: impl Fn(&Machine<'_>, &NativeCall<'_>) -> Step<Value> + 'static) -> Native {
    Rc::new(move |m, call| m.exactly(compute(m, call)?, call.signature.returned()))
}

/// Whether the comparison `operator` holds for numbers in this order.
pub fn holds(operator: &str, a: &Value, b: &Value) -> Option<bool> {
    let order = match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.partial_cmp(b),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        _ => return None,
    };
    let test = match operator {
        "==" => Ordering::is_eq,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    };
    Some(order.is_some_and(test))
}

fn arithmetic(operator: char, a: Value, b: Value) -> Step<Value> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => match operator {
            '+' => a.checked_add(b),
            '-' => a.checked_sub(b),
            '*' => a.checked_mul(b),
            '/' => a.checked_div(b),
            _ => a.checked_rem(b),
        }
        .map_or_else(|| trap("arithmetic overflow, or division by zero"), |n| Ok(Value::Int(n))),
        (Value::Float(a), Value::Float(b)) => Ok(Value::Float(match operator {
            '+' => a + b,
            '-' => a - b,
            '*' => a * b,
            '/' => a / b,
            _ => a % b,
        })),
        _ => misdeclared(),
    }
}

impl Machine<'_> {
    /// Whether `layout` is that of `Bool`, or of a float or an integer of up to 64 bits.
    pub(super) fn is_number(&self, layout: &Layout) -> bool {
        let is_named = |name: &str| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            ["Int", "UInt", "Bool", "Float", "Double"].contains(&stem)
        };
        self.library_name(layout.ty).is_some_and(is_named)
            && layout
                .number()
                .is_some_and(|n| matches!(n.shape, Shape::Int(..=64) | Shape::Float(32 | 64)))
    }

    /// The values of an integer type of up to 64 bits.
    fn range(&self, layout: &Layout) -> Option<RangeInclusive<i128>> {
        let Shape::Int(bits @ ..=64) = layout.number()?.shape else { return None };
        let half = 1 << (bits - 1);
        Some(if bits == 1 || self.is_unsigned(layout) {
            0..=2 * half - 1
        } else {
            -half..=half - 1
        })
    }

    /// `value` as a number of the type `layout`, which it must fit.
    fn exactly(&self, value: Value, layout: &Layout) -> Step<Words> {
        match (value, self.range(layout), layout.number().map(|number| &number.shape)) {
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
        let layout = self.layout(ty).ok().filter(|layout| self.is_number(layout))?;
        let (cx, range) = (&self.module.cx, self.range(&layout));
        let (protocol, name) = (&cx[cx[method].owner?], &cx[cx[method].name]);
        let constant = |value: i128| computed(move |_, _| Ok(Value::Int(value)));
        let native = match name {
            "==" | "<" | "<=" | ">" | ">=" => {
                let operator = name.to_owned();
                Rc::new(move |m: &mut Machine<'_>, call: &NativeCall<'_>| {
                    call.truth(
                        holds(&operator, &call.value(m, 0)?, &call.value(m, 1)?) == Some(true),
                    )
                })
            }
            "+" | "-" | "*" | "/" | "%" => {
                let operator = name.chars().next()?;
                computed(move |m, call| match call.values.len() {
                    // The operand of a prefix operator, and the type.
                    2 => match call.value(m, 0)? {
                        Value::Float(value) => Ok(Value::Float(-value)),
                        value => arithmetic(operator, Value::Int(0), value),
                    },
                    _ => arithmetic(operator, call.value(m, 0)?, call.value(m, 1)?),
                })
            }
            "+=" | "-=" | "*=" | "/=" | "%=" => {
                let operator = name.chars().next()?;
                Rc::new(move |m: &mut Machine<'_>, call: &NativeCall<'_>| {
                    let value = arithmetic(operator, call.value(m, 0)?, call.value(m, 1)?)?;
                    m.write(call.address(0)?, &m.exactly(value, &layout)?, layout.size)?;
                    Ok(Words::new())
                })
            }
            "init"
                if protocol.ends_with("IntegerLiteral")
                    || protocol == "ExpressibleByFloatLiteral" =>
            {
                computed(|m, call| call.value(m, 0))
            }
            "zero" => constant(0),
            "min" => constant(*range?.start()),
            "max" => constant(*range?.end()),
            "isSigned" => constant((*range?.start() < 0).into()),
            "bitWidth" => constant((layout.size * 8).into()),
            "_lowWord" => Rc::new(|m: &mut Machine<'_>, call: &NativeCall<'_>| {
                m.encode(&call.value(m, 0)?, call.signature.returned())
            }),
            _ => return None,
        };
        let signature = self.signature(function, &[ty]).ok()?;
        Some(self.native_callable(External { signature, action: Action::Native(native) }))
    }
}
