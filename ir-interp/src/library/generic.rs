//! Generic functions of the standard library: comparisons, swapping and loops over ranges.

use std::rc::Rc;

use ir_core::MemberRef;
use ir_core::inst::Quoting;

use super::{Function, misdeclared, numbers};
use crate::Value;
use crate::external::NativeCall;
use crate::heap::Storage;
use crate::layout::Layout;
use crate::machine::{Machine, Step, unsupported};
use crate::word::{self, Word, Words};

/// The generic function whose mangled name is `name`.
pub fn function(name: &str) -> Option<Function> {
    Some(match name {
        // The defaults of `Equatable.!=`, and of `>`, `<=` and `>=` of `Comparable`.
        "$sSQsE2neoiySbx_xtFZ" => |m, call| call.truth(!compare(m, call, "==", [0, 1])?),
        "$sSLsE1goiySbx_xtFZ" => |m, call| call.truth(compare(m, call, "<", [1, 0])?),
        "$sSLsE2leoiySbx_xtFZ" => |m, call| call.truth(!compare(m, call, "<", [1, 0])?),
        "$sSLsE2geoiySbx_xtFZ" => |m, call| call.truth(!compare(m, call, "<", [0, 1])?),
        "$ss3minyxx_xtSLRzlF" => {
            |m, call| compare(m, call, "<", [1, 0]).and_then(|second| copy(m, call, second))
        }
        "$ss3maxyxx_xtSLRzlF" => {
            |m, call| compare(m, call, ">=", [1, 0]).and_then(|second| copy(m, call, second))
        }
        // `==` and `!=` of raw values.
        "$ss2eeoiySbx_xtSYRzSQ8RawValueRpzlF" => {
            |m, call| call.truth(raw_value(m, call, 0)? == raw_value(m, call, 1)?)
        }
        "$ss2neoiySbx_xtSYRzSQ8RawValueRpzlF" | "$ss2neoiySbx_xtSQRzSYRzSQ8RawValueSYRpzlF" => {
            |m, call| call.truth(raw_value(m, call, 0)? != raw_value(m, call, 1)?)
        }
        // `===` and `!==`.
        "$ss3eeeoiySbyXlSg_ABtF" => |_, call| call.truth(call.word(0)?.bits == call.word(1)?.bits),
        "$ss3neeoiySbyXlSg_ABtF" => |_, call| call.truth(call.word(0)?.bits != call.word(1)?.bits),
        "$ss25isKnownUniquelyReferencedySbxzRlzClF"
        | "$ss25isKnownUniquelyReferencedySbxSgzRlzClF" => {
            |m, call| call.truth(m.is_unique(call.word(0)?)?)
        }
        "$ss4swapyyxz_xztlF" => |m, call| {
            for (to, from) in [(0, 1), (1, 0)] {
                let (value, layout) = call.argument(from)?;
                m.write(call.address(to)?, value, layout.size)?;
            }
            Ok(Words::new())
        },
        // `~=` of a range.
        "$sSXsE2teoiySbx_5BoundQztFZ" => |m, call| {
            let (range, value) = (IntegerRange::of(m, call.argument(0)?)?, call.value(m, 1)?);
            call.truth(
                value.as_int().is_some_and(|value| (range.start..range.end).contains(&value)),
            )
        },
        "$sSlss16IndexingIteratorVyxG0B0RtzrlE04makeB0ACyF" => make_iterator,
        "$ss16IndexingIteratorV4next7ElementQzSgyF" => next,
        _ => return None,
    })
}

/// Applies the requirement `operator` of the arguments' type to two of them.
fn compare(
    m: &mut Machine<'_>,
    call: &NativeCall<'_>,
    operator: &str,
    [a, b]: [usize; 2],
) -> Step<bool> {
    let layout = call.argument(a)?.1;
    if m.is_number(layout) {
        return numbers::holds(operator, &call.value(m, a)?, &call.value(m, b)?)
            .map_or_else(misdeclared, Ok);
    }
    let protocol = if operator == "==" { "Equatable" } else { "Comparable" };
    let witness = witness(m, layout, protocol, operator, None)?;
    let arguments = [call.address(a)?, call.address(b)?, m.type_word(layout.ty)];
    let answer = m.call_from_host(1, |m, results| m.call_with(witness, &arguments, results))?;
    Ok(answer[0].bits == 1)
}

fn witness(
    m: &mut Machine<'_>,
    layout: &Layout,
    protocol: &str,
    name: &str,
    kind: Option<&str>,
) -> Step<Word> {
    let cx = &m.module.cx;
    let (owner, name, kind) =
        (Some(cx.name(protocol)), cx.name(name), kind.map(|kind| cx.name(kind)));
    let method = MemberRef { owner, name, quoting: Quoting::None, kind, signature: None };
    m.witness_method(layout.ty, cx.member(method), 0)
}

/// The `rawValue` of an argument, if that is a number.
fn raw_value(m: &mut Machine<'_>, call: &NativeCall<'_>, position: usize) -> Step<Value> {
    let layout = call.argument(position)?.1;
    let raw = m.associated_type(layout.ty, m.module.cx.name("RawValue"));
    let Some(raw) = raw.and_then(|raw| m.layout(raw).ok()).filter(|raw| m.is_number(raw)) else {
        return unsupported("this is built in only for raw values that are numbers");
    };
    let getter = witness(m, layout, "RawRepresentable", "rawValue", Some("getter"))?;
    let arguments = [m.allocate(raw.size, Storage::Stack)?, call.address(position)?];
    m.call_from_host(0, |m, results| m.call_with(getter, &arguments, results))?;
    let value = m.read(arguments[0], &raw)?;
    m.free(arguments[0])?;
    Ok(m.decode(&value, &raw))
}

/// A copy of the first or of the second argument.
fn copy(m: &mut Machine<'_>, call: &NativeCall<'_>, second: bool) -> Step<Words> {
    let value = call.argument(second.into())?.0;
    m.retain_all(value)?;
    Ok(value.clone())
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
        if let (Some(name @ ("Range" | "ClosedRange")), Value::Aggregate(bounds)) =
            (m.library_name(layout.ty), m.decode(words, layout))
            && layout.fields().iter().all(|bound| m.is_number(&bound.layout))
            && let [Value::Int(start), Value::Int(upper)] = bounds[..]
        {
            let is_closed = name == "ClosedRange";
            return Ok(Self { start, end: upper + i128::from(is_closed), is_closed });
        }
        unsupported(format!(
            "this is built in only for ranges of integers, not for {}",
            m.types.display(layout.ty)
        ))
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

fn make_iterator(m: &mut Machine<'_>, call: &NativeCall<'_>) -> Step<Words> {
    let range = IntegerRange::of(m, call.argument(0)?)?;
    m.encode(
        &Value::Aggregate(vec![call.value(m, 0)?, range.index(range.start)]),
        call.signature.returned(),
    )
}

fn next(m: &mut Machine<'_>, call: &NativeCall<'_>) -> Step<Words> {
    let (iterator, layout) = call.argument(0)?;
    let [elements, position] = layout.fields() else { return misdeclared() };
    let range = IntegerRange::of(m, (&elements.extract(iterator), &elements.layout))?;
    let at = match m.decode(&position.extract(iterator), &position.layout) {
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
