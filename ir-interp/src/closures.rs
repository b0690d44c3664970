//! Makes and calls closures.
//!
//! A closure is code and a context. The context holds the function that was partially applied,
//! as code and context again, and then the captured arguments.

use std::rc::Rc;

use crate::calls::Results;
use crate::heap::{Contents, Storage, slot_of};
use crate::layout::Layout;
use crate::machine::{Machine, Reg, Step, undefined};
use crate::release::Task;
use crate::word::Word;

/// The code of a closure that has a context.
pub const FORWARDER: Word = Word::plain(u32::MAX as u64);
/// The words of a context before its captures.
pub const CALLEE_WORDS: u32 = 2;

/// What the contexts of one `partial_apply` hold.
pub struct Captures {
    pub captures: Vec<Capture>,
    /// Whether calling the function that was applied consumes it.
    pub consumes_callee: bool,
    pub on_stack: bool,
    pub words: u32,
}

pub struct Capture {
    /// The argument of the `partial_apply`.
    pub source: Reg,
    /// Its words in the context.
    pub stored: Reg,
    /// For an argument that is passed by address, its type.
    pub indirect: Option<Rc<Layout>>,
    /// Whether the context holds the address itself, rather than what is there.
    pub by_address: bool,
    /// Whether the function consumes it, so that each call needs a copy.
    pub consumed: bool,
}

impl Machine<'_> {
    /// The context of a new closure. One on the stack owns nothing, and is not counted.
    pub(crate) fn make_context(
        &mut self,
        callee: [Word; 2],
        captures: &Rc<Captures>,
    ) -> Step<Word> {
        let storage = if captures.on_stack { Storage::Stack } else { Storage::Heap };
        let contents = Contents::Context(captures.clone());
        let context = self.allocate_object(captures.words * 8, contents, storage)?;
        self.write(context, &callee, CALLEE_WORDS * 8)?;
        for capture in &captures.captures {
            let place = context.offset(u64::from(capture.stored.at) * 8);
            match &capture.indirect {
                Some(layout) if !capture.by_address => {
                    let value = self.take(self.get(capture.source.at), layout)?;
                    self.write(place, &value, layout.size)?;
                }
                _ => self.store(place, capture.source, capture.stored.len * 8)?,
            }
        }
        Ok(if captures.on_stack { context.uncounted() } else { context })
    }

    /// Calls a function with a context, given the first `count` words of its arguments.
    pub(crate) fn call_closure(
        &mut self,
        [mut code, mut context]: [Word; 2],
        mut consumed: bool,
        mut count: usize,
        results: Results,
    ) -> Step {
        while code.bits == FORWARDER.bits {
            let allocation = self.heap.live(context)?;
            let Contents::Context(captures) = allocation.contents.clone() else {
                return undefined("what is called is no closure");
            };
            let callee = (allocation.words[0], allocation.words[1]);
            if consumed {
                self.tasks.push(Task::Release(context));
            }
            for capture in &captures.captures {
                count += self.pass_capture(context, capture, count)?;
            }
            (code, context) = callee;
            consumed = captures.consumes_callee;
            if consumed {
                self.retain(context)?;
            }
        }
        self.call(code, count, results)
    }

    /// Adds a capture after `count` words of arguments, and says how many words it takes.
    fn pass_capture(&mut self, context: Word, capture: &Capture, count: usize) -> Step<usize> {
        let Some(layout) = &capture.indirect else {
            self.make_room(count + capture.stored.len as usize)?;
            for (to, from) in (self.top + count..).zip(capture.stored.slots()) {
                let word = self.heap.slots[slot_of(context)].words[from as usize];
                self.registers[to] = word;
                if capture.consumed {
                    self.retain(word)?;
                }
            }
            return Ok(capture.stored.len as usize);
        };
        let mut address = context.offset(u64::from(capture.stored.at) * 8);
        if capture.by_address {
            address = self.read_word(address)?;
        }
        if capture.consumed {
            let copy = self.read(address, layout)?;
            self.retain_all(&copy)?;
            address = self.spill(&copy, layout.size)?;
            self.tasks.push(Task::Free(address));
        }
        self.push_arguments(count, &[address])?;
        Ok(1)
    }
}
