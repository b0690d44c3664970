//! Branches, exits and traps.

use ir_core::inst::decode_string;
use ir_core::{BlockId, CaseList, Inst, Target, ValueId};

use super::{Translated, Translator};
use crate::machine::{Machine, Reg, Step, trap, undefined};
use crate::word;

/// A branch, with the registers that it copies.
struct Edge {
    label: u32,
    from: Box<[u32]>,
    to: Box<[u32]>,
    /// Whether it writes a register that it also reads.
    overlaps: bool,
}

impl Edge {
    #[inline]
    fn take(&self, m: &mut Machine<'_>) -> Step {
        if self.overlaps {
            m.gather(&self.from)?;
            (m.top..).zip(&self.to).for_each(|(from, &to)| m.set(to, m.registers[from]));
        } else {
            self.from.iter().zip(&self.to).for_each(|(&from, &to)| m.set(to, m.get(from)));
        }
        m.jump(self.label)
    }
}

/// What a switch or select has for `case`.
#[inline]
pub fn picked<T>(picks: &[Option<T>], case: usize) -> Step<&T> {
    match picks.get(case) {
        Some(Some(pick)) => Ok(pick),
        _ => undefined("the value is none of the cases"),
    }
}

impl Translator<'_, '_> {
    pub(super) fn control(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::Br(br) => {
                let edge = self.edge(&br.target)?;
                self.emit(move |m| edge.take(m))
            }
            Inst::CondBr(br) => {
                let edges = [self.edge(&br.on_false)?, self.edge(&br.on_true)?];
                let condition = self.slot(br.condition)?;
                self.emit(move |m| edges[m.bits(condition) as usize & 1].take(m))
            }
            Inst::SwitchValue(switch) => {
                self.switch_value(switch.value, &switch.cases, &switch.targets)
            }
            Inst::SwitchEnum(switch) => {
                self.switch_enum(switch.value, switch.cases, &switch.targets)
            }
            Inst::SwitchEnumAddr(switch) => {
                self.switch_enum(switch.address, switch.cases, &switch.targets)
            }
            Inst::Return(exit) => self.leave(Some(exit.value), false),
            Inst::Throw(exit) => self.leave(Some(exit.error), true),
            Inst::ThrowAddr(_) => self.leave(None, true),
            Inst::Unwind(_) => self.leave(None, false),
            Inst::Yield(exit) => {
                let slots = self.slots(&exit.values)?;
                self.emit(move |m| m.suspend(&slots))?;
                self.jump(exit.resume)?;
                self.jump(exit.unwind)
            }
            Inst::Unreachable(_) => undefined("`unreachable` is reached"),
            Inst::CondFail(check) => {
                let (condition, message) = (self.slot(check.condition)?, check.message);
                self.emit(move |m| match (m.bits(condition) & 1, message) {
                    (0, _) => Ok(()),
                    (_, Some(text)) => {
                        trap(String::from_utf8_lossy(&decode_string(&m.module.cx[text])))
                    }
                    (_, None) => trap("a check has failed"),
                })
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    pub(super) fn jump(&mut self, block: BlockId) -> Step {
        let label = self.plan.label(block);
        self.emit(move |m| m.jump(label))
    }

    fn leave(&mut self, value: Option<ValueId>, throws: bool) -> Step {
        let value = value.map_or(Ok(Reg::default()), |value| self.reg(value))?;
        self.emit(move |m| m.leave(value, throws))
    }

    fn edge(&mut self, target: &Target) -> Step<Edge> {
        let (from, to) =
            (self.slots(&target.args)?, self.slots(self.view.function.args(target.block))?);
        if from.len() != to.len() {
            return self.malformed();
        }
        // The arguments of a block are next to each other, so their range tells.
        let written = to.first().zip(to.last()).map(|(&first, &last)| first..=last);
        let overlaps =
            written.is_some_and(|written| from.iter().any(|slot| written.contains(slot)));
        Ok(Edge { label: self.plan.label(target.block), from, to, overlaps })
    }

    fn switch_value(&mut self, value: ValueId, cases: &[ValueId], targets: &[BlockId]) -> Step {
        let value = self.reg(value)?;
        let cases = cases.iter().map(|&case| self.reg(case)).collect::<Step<Vec<Reg>>>()?;
        let labels: Vec<_> = targets.iter().map(|&block| Some(self.plan.label(block))).collect();
        self.emit(move |m| {
            let value = word::wide(m.words(value));
            let case = cases.iter().position(|&case| word::wide(m.words(case)) == value);
            m.jump(*picked(&labels, case.unwrap_or(cases.len()))?)
        })
    }

    fn switch_enum(&mut self, value: ValueId, cases: CaseList, targets: &[BlockId]) -> Step {
        let ((layout, case_of), from) = (self.case_reader(value)?, self.reg(value)?);
        let picks = self.picks(&layout, cases, targets)?;
        let mut edges = Vec::with_capacity(picks.len());
        for pick in picks {
            let Some(block) = pick else {
                edges.push(None);
                continue;
            };
            // The payload, or for the default the whole enum.
            let (to, size) = match self.view.args(block).first() {
                Some(&arg) => (self.reg(arg)?, self.plan.size(self.m, arg)?),
                None => (Reg::default(), 0),
            };
            if to.len > from.len {
                return self.malformed();
            }
            let last_word = u64::MAX >> (size.wrapping_neg() % 8 * 8);
            edges.push(Some((self.plan.label(block), to, last_word)));
        }
        self.emit(move |m| {
            let &(label, to, last_word) = picked(&edges, case_of(m)?)?;
            m.move_words(to.at, Reg { len: to.len, ..from });
            if let Some(last) = m.words_mut(to).last_mut() {
                last.bits &= last_word;
            }
            m.jump(label)
        })
    }
}
