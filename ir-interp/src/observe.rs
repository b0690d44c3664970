//! Lets an observer look at values and memory before each instruction, to hold an analysis to
//! what really happens.

use std::ops::Range;
use std::rc::Rc;

use ir_core::{IdMap, InstId, ValueId, View};

use crate::heap::{Heap, State, offset_of};
use crate::machine::{Machine, Reg};
use crate::word::{self, Kind, Word};

/// What [`crate::run_observed`] calls before each instruction.
pub type Observer<'a> = &'a mut dyn FnMut(&Moment<'_>);

/// Where each value of a function is, and for an address the size of what it points to.
pub(crate) type Whereabouts = IdMap<ValueId, Option<(Reg, Option<u32>)>>;

/// The state of a run just before an instruction. Ask only about values that dominate it.
pub struct Moment<'a> {
    /// The running function.
    pub view: View<'a>,
    /// The instruction.
    pub inst: InstId,
    values: &'a Whereabouts,
    registers: &'a [Word],
    heap: &'a Heap,
}

/// The memory that an address stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// A number that no other allocation of the run has.
    pub allocation: u32,
    /// Its place in that allocation.
    pub bytes: Range<u32>,
}

impl Moment<'_> {
    fn words(&self, value: ValueId) -> Option<&[Word]> {
        let (reg, _) = self.values[value]?;
        self.registers.get(reg.at as usize..)?.get(..reg.len as usize)
    }

    /// Whether all the bits of `value` are zero, unless it has none.
    pub fn is_zero(&self, value: ValueId) -> Option<bool> {
        let words = self.words(value).filter(|words| !words.is_empty())?;
        Some(words.iter().all(|word| word.bits == 0))
    }

    /// The memory at `address`, unless that has been freed or its size is not known.
    pub fn region(&self, address: ValueId) -> Option<Region> {
        let (pointer, size) = (*self.words(address)?.first()?, self.values[address]?.1?);
        let allocation = self.heap.find(pointer).filter(|found| found.state != State::Freed)?;
        let start = offset_of(pointer);
        let end = start.checked_add(size).filter(|&end| end <= allocation.size)?;
        Some(Region { allocation: allocation.serial, bytes: start..end })
    }

    /// The bytes at `address`, unless some are not initialized.
    pub fn contents(&self, address: ValueId) -> Option<Vec<u64>> {
        let bytes = self.region(address)?.bytes;
        let words = &self.heap.find(*self.words(address)?.first()?)?.words;
        let size = bytes.end - bytes.start;
        let part = word::is_written(words, bytes.start, size)
            .then(|| word::extract(words, bytes.start, size))?;
        part.iter().map(|word| (word.kind != Kind::Taken).then_some(word.bits)).collect()
    }
}

impl<'m> Machine<'m> {
    /// Adds the operation that shows the observer the moment before `inst`.
    pub(crate) fn observe(&mut self, view: View<'m>, inst: InstId, values: Rc<Whereabouts>) {
        self.sites.push(Some((view, inst)));
        self.code.push(Rc::new(move |m| {
            if let Some(observer) = &mut m.observer {
                let registers = &m.registers[m.base..];
                observer(&Moment { view, inst, values: &values, registers, heap: &m.heap });
            }
            Ok(())
        }));
    }
}
