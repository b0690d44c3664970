//! Reads and writes values in memory, and checks that what is read is there.

use crate::FaultKind;
use crate::heap::{Contents, Storage};
use crate::layout::{Cases, EXISTENTIAL_BUFFER, Layout, Shape, Tagged};
use crate::machine::{Machine, Pc, Reg, Step, Stop, undefined};
use crate::word::{self, Kind, Word, Words};

/// Whether the bytes at `offset` hold a whole value. Padding and unused payloads need not.
pub fn holds_value(words: &[Word], offset: u32, layout: &Layout) -> bool {
    if word::is_written(words, offset, layout.size) {
        return true;
    }
    match &layout.shape {
        Shape::Fields(fields) => {
            fields.iter().all(|field| holds_value(words, offset + field.offset, &field.layout))
        }
        Shape::Enum(cases) => written_case(words, offset, cases).is_some_and(|case| {
            cases.cases[case].payload.as_ref().is_none_or(|part| holds_value(words, offset, part))
        }),
        Shape::Existential => {
            word::is_written(words, offset + EXISTENTIAL_BUFFER, 8)
                && covering(words, offset, layout.size).iter().all(|word| word.kind != Kind::Taken)
        }
        _ => false,
    }
}

/// The case of the enum at `offset`, if one has been written there.
fn written_case(words: &[Word], offset: u32, cases: &Cases) -> Option<usize> {
    let readable = cases.tag.is_none_or(|tag| {
        (offset + tag.offset) % 8 + tag.size <= 8
            && word::is_written(words, offset + tag.offset, tag.size)
    });
    readable.then(|| cases.case_of(words, offset)).filter(|&case| case < cases.cases.len())
}

fn covering(words: &[Word], offset: u32, size: u32) -> &[Word] {
    &words[offset as usize / 8..word::count(offset + size)]
}

impl Machine<'_> {
    #[cold]
    pub(crate) fn uninitialized(&mut self, address: Word, size: u32) -> Box<Stop> {
        let taken = self.heap.bytes(address, size).ok().and_then(|(words, offset)| {
            covering(words, offset, size).iter().find(|word| word.kind == Kind::Taken).copied()
        });
        let allocation = match self.heap.live(address) {
            Ok(allocation) => allocation,
            Err(stop) => return stop,
        };
        let when = if taken.is_some() { "no longer holds a" } else { "holds no" };
        let message = format!("this reads a part of the {} that {when} value", allocation.noun());
        let mut stop = allocation.fault(FaultKind::Uninitialized, message);
        if let (Stop::Fault { history, .. }, Some(taken)) = (&mut *stop, taken) {
            history.push((taken.bits as Pc, "its value was taken or destroyed".to_owned()));
        }
        stop
    }

    /// Reads the value at `address` into registers, without counting its references.
    #[inline]
    pub(crate) fn load(&mut self, to: Reg, address: Word, layout: &Layout) -> Step {
        let Some(last) = layout.words().checked_sub(1) else { return Ok(()) };
        let (words, offset) = self.heap.bytes(address, layout.size)?;
        if !holds_value(words, offset, layout) {
            return Err(self.uninitialized(address, layout.size));
        }
        let to = &mut self.registers[self.base + to.at as usize..][..to.len as usize];
        to[last] = Word::ZERO;
        word::copy_bytes(to, 0, words, offset, layout.size);
        Ok(())
    }

    /// The value at `address`, without counting its references.
    #[inline]
    pub(crate) fn read(&mut self, address: Word, layout: &Layout) -> Step<Words> {
        if layout.size == 0 {
            return Ok(Words::new());
        }
        let (words, offset) = self.heap.bytes(address, layout.size)?;
        if !holds_value(words, offset, layout) {
            return Err(self.uninitialized(address, layout.size));
        }
        Ok(word::extract(words, offset, layout.size))
    }

    /// The word at `address`.
    pub(crate) fn read_word(&mut self, address: Word) -> Step<Word> {
        let (words, offset) = self.heap.bytes(address, 8)?;
        if !word::is_written(words, offset, 8) {
            return Err(self.uninitialized(address, 8));
        }
        Ok(word::extract(words, offset, 8)[0])
    }

    /// The value at `address`, which is left without it.
    pub(crate) fn take(&mut self, address: Word, layout: &Layout) -> Step<Words> {
        let value = self.read(address, layout)?;
        self.mark_taken(address, layout)?;
        Ok(value)
    }

    /// Forgets the references at `address`. Trivial bytes stay readable, as they do in Swift.
    #[inline]
    pub(crate) fn mark_taken(&mut self, address: Word, layout: &Layout) -> Step {
        if layout.counted {
            let taken = Word { bits: self.here().into(), kind: Kind::Taken, ..Word::UNWRITTEN };
            let (words, offset) = self.heap.bytes(address, layout.size)?;
            let range = offset as usize / 8..word::count(offset + layout.size);
            words[range].iter_mut().filter(|word| word.is_strong()).for_each(|word| *word = taken);
        }
        Ok(())
    }

    /// Writes `size` bytes from registers.
    #[inline]
    pub(crate) fn store(&mut self, address: Word, from: Reg, size: u32) -> Step {
        if size > 0 {
            let (words, offset) = self.heap.bytes(address, size)?;
            word::copy_bytes(
                words,
                offset,
                &self.registers[self.base + from.at as usize..],
                0,
                size,
            );
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn write(&mut self, address: Word, value: &[Word], size: u32) -> Step {
        if size > 0 {
            let (words, offset) = self.heap.bytes(address, size)?;
            word::copy_bytes(words, offset, value, 0, size);
        }
        Ok(())
    }

    pub(crate) fn fill(&mut self, address: Word, size: u32, byte: u8) -> Step {
        if size > 0 {
            let (words, offset) = self.heap.bytes(address, size)?;
            word::fill(words, offset, size, byte);
        }
        Ok(())
    }

    /// A new stack slot that holds `value`.
    pub(crate) fn spill(&mut self, value: &[Word], size: u32) -> Step<Word> {
        let slot = self.allocate(size, Storage::Stack)?;
        self.write(slot, value, size)?;
        Ok(slot)
    }

    /// The case of the enum at `address`.
    pub(crate) fn case_at(&mut self, address: Word, layout: &Layout) -> Step<usize> {
        let Some(cases) = layout.cases().filter(|cases| cases.tag.is_some()) else { return Ok(0) };
        let (words, offset) = self.heap.bytes(address, layout.size)?;
        written_case(words, offset, cases).ok_or_else(|| self.uninitialized(address, layout.size))
    }

    /// Makes the memory at `address`, which holds the payload already, an enum of `case`.
    pub(crate) fn inject(&mut self, address: Word, layout: &Layout, case: usize) -> Step {
        let Some(cases) = layout.cases().filter(|_| layout.size > 0) else { return Ok(()) };
        let (words, offset) = self.heap.bytes(address, layout.size)?;
        if offset % layout.align.min(8) != 0 {
            return undefined("the address of this enum is not aligned");
        }
        let payload = cases.payload_size(case);
        word::fill(words, offset + payload, layout.size - payload, 0);
        cases.set_case(words, offset, case);
        Ok(())
    }

    /// The class of the object that `reference` refers to.
    #[inline]
    pub(crate) fn class_of(&mut self, reference: Word) -> Step<ir_core::Type> {
        match &self.heap.live(reference)?.contents {
            Contents::Object(class) => Ok(class.ty),
            _ => undefined("this refers to no instance of a class"),
        }
    }

    /// Up to `limit` bytes from `address` on, as text, as far as they can be read.
    pub(crate) fn read_text(&mut self, address: Word, limit: u64) -> String {
        let byte = |index| {
            let (words, offset) = self.heap.bytes(address.offset(index), 1).ok()?;
            Some(word::read_bits(words, offset, 1) as u8).filter(|&byte| byte != 0)
        };
        String::from_utf8_lossy(&(0..limit).map_while(byte).collect::<Vec<u8>>()).into_owned()
    }
}
