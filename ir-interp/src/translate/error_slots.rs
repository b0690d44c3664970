//! Calls and returns that carry an error slot. To the other side of the call, they are the same
//! as `try_apply`, `return` and `throw`.

use std::rc::Rc;

use ir_core::inst::{SlotApply, SlotReturn};
use ir_core::{Inst, Name, ValueId};

use super::{Translated, Translator};
use crate::calls::Results;
use crate::layout::{Layout, Tagged};
use crate::machine::{Machine, Reg, Step, undefined};
use crate::word::{self, Word, Words};

/// An optional error in registers.
#[derive(Clone)]
struct Slot {
    reg: Reg,
    layout: Rc<Layout>,
    some: usize,
}

impl Slot {
    fn error_size(&self) -> u32 {
        self.layout.cases().map_or(0, |cases| cases.payload_size(self.some))
    }

    fn error(&self) -> Reg {
        Reg { at: self.reg.at, len: word::count(self.error_size()) as u32 }
    }

    fn is_filled(&self, m: &Machine<'_>) -> bool {
        self.layout.cases().is_some_and(|cases| cases.case_of(m.words(self.reg), 0) == self.some)
    }

    fn empty(&self) -> Words {
        let mut words = word::zeros(self.layout.size);
        self.layout.cases().inspect(|cases| cases.set_case(&mut words, 0, 1 - self.some));
        words
    }

    /// Makes the slot hold the error that is in its first registers.
    fn fill(&self, m: &mut Machine<'_>) {
        let words = m.words_mut(self.reg);
        words[self.error().len as usize..].fill(Word::ZERO);
        self.layout.cases().inspect(|cases| cases.set_case(words, 0, self.some));
    }
}

impl Translator<'_, '_> {
    pub(super) fn error_slot(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::ErrorParameter(_) => self.error_parameter(),
            Inst::SlotApply(call) => self.slot_apply(call),
            Inst::SlotReturn(exit) => self.slot_return(exit),
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn slot_in(&mut self, value: ValueId, reg: Reg) -> Step<Slot> {
        let layout = self.layout_of(value)?;
        match layout.cases().and_then(|cases| cases.index(Name::SOME)) {
            Some(some) => Ok(Slot { reg, layout, some }),
            None => self.malformed(),
        }
    }

    /// The slot `value`, after loading it if it is in memory.
    fn read_slot(&mut self, value: ValueId) -> Step<Slot> {
        let own = self.reg(value)?;
        let Some(&reg) = self.plan.error_slots.get(&self.inst) else {
            return self.slot_in(value, own);
        };
        let layout = self.layout_of(value)?;
        self.emit(move |m| m.load(reg, m.get(own.at), &layout))?;
        self.slot_in(value, reg)
    }

    fn error_parameter(&mut self) -> Step {
        let reg = self.reg(self.result())?;
        let slot = self.slot_in(self.result(), reg)?;
        let (empty, size) = (slot.empty(), slot.layout.size);
        if !self.view.ty(self.result()).is_address() {
            return self.constant(&empty);
        }
        self.emit_word(move |m| {
            let address = m.spill(&empty, size)?;
            m.scoped.push((m.here(), address));
            Ok(address)
        })
    }

    fn slot_apply(&mut self, call: &SlotApply) -> Step {
        let given = self.read_slot(call.slot)?;
        let promoted = self.view.results(self.inst).get(1).map(|it| self.reg(it)).transpose()?;
        let after = Slot { reg: promoted.unwrap_or(given.reg), ..given.clone() };
        let address = promoted.is_none().then(|| self.slot(call.slot)).transpose()?;
        let reg = after.reg;
        self.emit(move |m| {
            if given.is_filled(m) {
                return undefined("the error slot of this call is not empty");
            }
            m.move_words(reg.at, given.reg);
            Ok(())
        })?;
        let results =
            Results { normal: Some(self.reg(self.result())?), error: Some(after.error()) };
        self.apply(call.callee, &call.args, results)?;
        // A callee that throws comes back to the second of these.
        self.emit_total(|m| m.pc += 1)?;
        self.emit(move |m| {
            after.fill(m);
            address.map_or(Ok(()), |address| m.store(m.get(address), reg, after.layout.size))
        })
    }

    fn slot_return(&mut self, exit: &SlotReturn) -> Step {
        let (slot, value) = (self.read_slot(exit.slot)?, self.reg(exit.value)?);
        self.emit(move |m| {
            if !slot.is_filled(m) {
                return m.leave(value, false);
            }
            // The tag may share a word with the end of the error.
            if let Some(last) = m.words_mut(slot.error()).last_mut() {
                last.bits &= u64::MAX >> (slot.error_size().wrapping_neg() % 8 * 8);
            }
            m.leave(slot.error(), true)
        })
    }
}
