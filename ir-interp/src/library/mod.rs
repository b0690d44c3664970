//! The functions of C, of Swift's runtime and of its standard library that are built in.

mod generic;
mod numbers;

use std::rc::Rc;

use ir_concrete::library::Function;

use crate::external::{Native, NativeCall};
use crate::heap::Storage;
use crate::layout::Layout;
use crate::machine::{Machine, Step, fault, trap, undefined};
use crate::word::{Word, Words};
use crate::{FaultKind, Value};

/// What performs `function`.
pub fn native(function: Function) -> Native {
    Rc::new(move |m, call| perform(function, m, call))
}

/// Traps with the first two texts among the arguments: what has failed, and why.
pub fn fatal_error(otherwise: String) -> Native {
    Rc::new(move |m, call| {
        let mut texts = Vec::new();
        for ((_, layout), value) in call.signature.params.iter().zip(call.values).take(2) {
            if let (Some("StaticString"), [start, count, _]) =
                (m.concrete.library_name(layout.ty), &value[..])
            {
                texts.push(m.read_text(*start, count.bits));
            }
        }
        texts.retain(|text| !text.is_empty());
        trap(if texts.is_empty() { otherwise.clone() } else { texts.join(": ") })
    })
}

fn perform(function: Function, m: &mut Machine<'_>, call: &NativeCall<'_>) -> Step<Words> {
    match function {
        Function::PutChar => {
            let byte = call.word(0)?.bits as u8;
            let failed =
                |error| fault(FaultKind::Output, format!("cannot write the output: {error}"));
            m.output.write_all(&[byte]).or_else(failed)?;
            call.result(Word::plain(byte.into()))
        }
        Function::Allocate => call.result(m.allocate(call.word(0)?.bits, Storage::Heap)?),
        Function::Free => {
            if call.word(0)?.bits != 0 {
                m.free(call.word(0)?)?;
            }
            call.result(Word::ZERO)
        }
        Function::HasAllocatedSize => call.truth(true),
        Function::AllocatedSize => {
            call.result(Word::plain(m.heap.live(call.word(0)?)?.size.into()))
        }
        Function::Nothing => call.result(Word::ZERO),
        Function::Compare(test) => call.truth(generic::passes(m, call, test)?),
        Function::Choose(test) => {
            let value = call.argument(generic::passes(m, call, test)?.into())?.0;
            m.retain_all(value)?;
            Ok(value.clone())
        }
        Function::SameRawValue(same) => {
            call.truth((generic::raw_value(m, call, 0)? == generic::raw_value(m, call, 1)?) == same)
        }
        Function::SameObject(same) => {
            call.truth((call.word(0)?.bits == call.word(1)?.bits) == same)
        }
        Function::IsUnique => call.truth(m.is_unique(call.word(0)?)?),
        Function::Swap => {
            for (to, from) in [(0, 1), (1, 0)] {
                let (value, layout) = call.argument(from)?;
                m.write(call.address(to)?, value, layout.size)?;
            }
            Ok(Words::new())
        }
        Function::RangeContains => generic::contains(m, call),
        Function::MakeIterator => generic::make_iterator(m, call),
        Function::Next => generic::next(m, call),
        Function::Truncate => m.encode(&call.value(m, 0)?, call.signature.returned()),
        Function::CompareNumbers(comparison) => {
            call.truth(numbers::holds(comparison, &call.value(m, 0)?, &call.value(m, 1)?)?)
        }
        Function::Update(operator) => {
            let value = numbers::binary(operator, m, call)?;
            let layout = call.argument(0)?.1;
            m.write(call.address(0)?, &m.exactly(value, layout)?, layout.size)?;
            Ok(Words::new())
        }
        Function::SquareRoot
        | Function::Absolute
        | Function::Convert
        | Function::Compute(_)
        | Function::Constant(_) => {
            m.exactly(numbers::compute(function, m, call)?, call.signature.returned())
        }
    }
}

fn misdeclared<T>() -> Step<T> {
    undefined("this built-in function is declared with another type")
}

impl NativeCall<'_> {
    fn argument(&self, position: usize) -> Step<(&Words, &Rc<Layout>)> {
        let layout = self.signature.params.get(position).map(|param| &param.1);
        self.values.get(position).zip(layout).map_or_else(misdeclared, Ok)
    }

    /// The first word of an argument.
    fn word(&self, position: usize) -> Step<Word> {
        self.argument(position)?.0.first().copied().map_or_else(misdeclared, Ok)
    }

    fn address(&self, position: usize) -> Step<Word> {
        self.addresses.get(position).copied().flatten().map_or_else(misdeclared, Ok)
    }

    fn value(&self, m: &Machine<'_>, position: usize) -> Step<Value> {
        self.argument(position).map(|(words, layout)| m.decode(words, layout))
    }

    /// `word` as the result, unless the function is declared to have none.
    fn result(&self, word: Word) -> Step<Words> {
        Ok(Words::from_elem(word, self.signature.returned().words().min(1)))
    }

    fn truth(&self, value: bool) -> Step<Words> {
        self.result(Word::plain(value.into()))
    }
}
