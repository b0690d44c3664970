//! Generic functions of the standard library: comparisons, swapping and loops over ranges.

use std::rc::Rc;

use ir_concrete::library::Test;

use super::{misdeclared, numbers};
use crate::Value;
use crate::external::NativeCall;
use crate::heap::Storage;
use crate::layout::{self, Layout};
use crate::machine::{Machine, Step};
use crate::word::{self, Word, Words};

/// Applies a requirement of the arguments' type to two of them.
pub fn passes(m: &mut Machine<'_>, call: &NativeCall<'_>, test: Test) -> Step<bool> {
    let Test { comparison, operands: [a, b], negated } = test;
    let layout = call.argument(a)?.1;
    if m.concrete.is_number(layout) {
        return Ok(numbers::holds(comparison, &call.value(m, a)?, &call.value(m, b)?)? != negated);
    }
    let witness = m.concrete.comparison_witness(layout.ty, comparison)?;
    let witness = m.method(witness);
    let arguments = [call.address(a)?, call.address(b)?, m.type_word(layout.ty)];
    let answer = m.call_from_host(1, |m, results| m.call_with(witness, &arguments, results))?;
    Ok((answer[0].bits == 1) != negated)
}

/// The `rawValue` of an argument, if that is a number.
pub fn raw_value(m: &mut Machine<'_>, call: &NativeCall<'_>, position: usize) -> Step<Value> {
    let (getter, raw) = m.concrete.raw_value_witness(call.argument(position)?.1.ty)?;
    let getter = m.method(getter);
    let arguments = [m.allocate(raw.size, Storage::Stack)?, call.address(position)?];
    m.call_from_host(0, |m, results| m.call_with(getter, &arguments, results))?;
    let value = m.read(arguments[0], &raw)?;
    m.free(arguments[0])?;
    Ok(m.decode(&value, &raw))
}

/// A `Range` or `ClosedRange` of integers.
struct IntegerRange {
    start: i128,
    /// One more than its last element.
    end: i128,
    is_closed: bool,
}

impl IntegerRange {
    fn of(m: &Machine<'_>, (words, layout): (&Words, &Rc<Layout>)) -> Step<Self> {
        let is_closed = m.concrete.is_closed_range(layout)?;
        let Value::Aggregate(bounds) = m.decode(words, layout) else { return misdeclared() };
        let [Value::Int(start), Value::Int(upper)] = bounds[..] else { return misdeclared() };
        Ok(Self { start, end: upper + i128::from(is_closed), is_closed })
    }

    /// The `Index` of the element `at`, or of the end.
    fn index(&self, at: i128) -> Value {
        match self.is_closed {
            false => Value::Int(at),
            true if at == self.end => Value::Enum("pastEnd".to_owned(), None),
            true => Value::Enum("inRange".to_owned(), Some(Box::new(Value::Int(at)))),
        }
    }
}

pub fn contains(m: &mut Machine<'_>, call: &NativeCall<'_>) -> Step<Words> {
    let (range, value) = (IntegerRange::of(m, call.argument(0)?)?, call.value(m, 1)?);
    call.truth(value.as_int().is_some_and(|value| (range.start..range.end).contains(&value)))
}

pub fn make_iterator(m: &mut Machine<'_>, call: &NativeCall<'_>) -> Step<Words> {
    let range = IntegerRange::of(m, call.argument(0)?)?;
    m.encode(
        &Value::Aggregate(vec![call.value(m, 0)?, range.index(range.start)]),
        call.signature.returned(),
    )
}

pub fn next(m: &mut Machine<'_>, call: &NativeCall<'_>) -> Step<Words> {
    let (iterator, layout) = call.argument(0)?;
    let [elements, position] = layout.fields() else { return misdeclared() };
    let range = IntegerRange::of(m, (&layout::extract(elements, iterator), &elements.layout))?;
    let at = match m.decode(&layout::extract(position, iterator), &position.layout) {
        Value::Enum(_, payload) => payload.and_then(|at| at.as_int()),
        at => at.as_int(),
    };
    let optional = call.signature.returned().ty;
    let Some(at) = at.filter(|&at| at < range.end) else { return m.optional(optional, None) };
    let following = m.encode(&range.index(at + 1), &position.layout)?;
    m.write(call.address(0)?.offset(position.offset.into()), &following, position.layout.size)?;
    let bits = word::truncate(at as u128, elements.layout.size * 4);
    m.optional(optional, Some(&[Word::plain(bits as u64)]))
}
