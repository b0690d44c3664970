//! The functions of C, of Swift's runtime and of its standard library that are built in.
//!
//! Unoptimized SIL calls even small ones without carrying their bodies.

mod generic;
mod numbers;

use std::rc::Rc;

use crate::external::{Native, NativeCall};
use crate::heap::Storage;
use crate::layout::Layout;
use crate::machine::{Machine, Step, fault, trap, undefined};
use crate::word::{Word, Words};
use crate::{FaultKind, Value};

type Function = fn(&mut Machine<'_>, &NativeCall<'_>) -> Step<Words>;

/// The built-in function called `name`.
pub fn function(name: &str) -> Option<Native> {
    match runtime(name).or_else(|| generic::function(name)).or_else(|| specialized(name)) {
        Some(function) => Some(Rc::new(function)),
        None => numbers::function(name),
    }
}

/// A specialization that the library exports has the generic function's name, and a suffix.
fn specialized(name: &str) -> Option<Function> {
    let name = name.strip_suffix("_Tg5")?;
    name.match_indices('F').find_map(|(end, _)| generic::function(&name[..=end]))
}

/// Traps with the first two texts among the arguments: what has failed, and why.
pub fn fatal_error(otherwise: String) -> Native {
    Rc::new(move |m, call| {
        let mut texts = Vec::new();
        for ((_, layout), value) in call.signature.params.iter().zip(call.values).take(2) {
            if let (Some("StaticString"), [start, count, _]) =
                (m.library_name(layout.ty), &value[..])
            {
                texts.push(m.read_text(*start, count.bits));
            }
        }
        texts.retain(|text| !text.is_empty());
        trap(if texts.is_empty() { otherwise.clone() } else { texts.join(": ") })
    })
}

fn runtime(name: &str) -> Option<Function> {
    Some(match name {
        "putchar" => |m, call| {
            let byte = call.word(0)?.bits as u8;
            let failed =
                |error| fault(FaultKind::Output, format!("cannot write the output: {error}"));
            m.output.write_all(&[byte]).or_else(failed)?;
            call.result(Word::plain(byte.into()))
        },
        "malloc" | "swift_slowAlloc" => {
            |m, call| call.result(m.allocate(call.word(0)?.bits, Storage::Heap)?)
        }
        "free" | "swift_slowDealloc" => |m, call| {
            if call.word(0)?.bits != 0 {
                m.free(call.word(0)?)?;
            }
            call.result(Word::ZERO)
        },
        "_swift_stdlib_has_malloc_size" => |_, call| call.truth(true),
        "_swift_stdlib_malloc_size" => {
            |m, call| call.result(Word::plain(m.heap.live(call.word(0)?)?.size.into()))
        }
        // Hooks for debuggers.
        "swift_willThrowTypedImpl" | "swift_willThrow" => |_, call| call.result(Word::ZERO),
        _ => return None,
    })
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
