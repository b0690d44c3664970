//! Literals, structs, tuples and enums.

use std::rc::Rc;

use ir_concrete::literals;
use ir_core::inst::decode_string;
use ir_core::{CaseList, Flag, Inst, Integer, Member, Name, Opcode, ValueId};

use super::{Translated, Translator};
use crate::heap::Storage;
use crate::layout::{Layout, Shape, Tagged};
use crate::machine::{Machine, Reg, Step, unsupported};
use crate::word::{self, Word};

impl<'m> Translator<'_, 'm> {
    pub(super) fn aggregate(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::IntegerLiteral(literal) => self.integer_literal(literal.value),
            Inst::FloatLiteral(literal) => {
                let Some(bits) = literals::float(self.view.cx(), literal.bits) else {
                    return self.malformed();
                };
                self.number(bits)
            }
            Inst::StringLiteral(literal) => self.string_literal(literal.text),
            Inst::Struct(_) | Inst::Tuple(_) if self.view.operands(self.inst).len() == 1 => Ok(()),
            Inst::Struct(value) => self.compose(&value.fields),
            Inst::Tuple(value) => self.compose(&value.elements),
            Inst::StructElementAddr(field) => {
                let index = self.plan.field_index(self.m, field.address, field.field);
                self.element_address(field.address, index)
            }
            Inst::TupleElementAddr(element) => {
                self.element_address(element.tuple, Some(element.index as usize))
            }
            Inst::Enum(value) => self.make_enum(value.case, value.payload),
            Inst::InjectEnumAddr(inject) => {
                let (address, layout) =
                    (self.slot(inject.address)?, self.layout_of(inject.address)?);
                let case = self.case(&layout, inject.case)?;
                self.emit(move |m| m.inject(m.get(address), &layout, case))
            }
            Inst::SelectEnum(select) => self.select(select.value, select.cases, &select.results),
            Inst::SelectEnumAddr(select) => {
                self.select(select.address, select.cases, &select.results)
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// Copies the results that are parts of an operand, but cannot share its registers. Says
    /// whether all results are parts.
    pub(super) fn projections(&mut self) -> Step<bool> {
        let mut all = true;
        for result in self.view.results(self.inst) {
            let to = self.reg(result)?;
            match self.plan.part(self.m, result) {
                Some(part) if part.is_shared() => {}
                Some(part) => {
                    let from = self.reg(part.whole)?;
                    self.copy_part(to, from, part.offset, part.size.min(part.whole_size))?;
                }
                None => all = false,
            }
        }
        let opcode = self.view.opcode(self.inst);
        let may_have_none = matches!(opcode, Opcode::DestructureStruct | Opcode::DestructureTuple);
        Ok(all && (may_have_none || !self.view.results(self.inst).is_empty()))
    }

    /// Makes the `size` bytes at `offset` of `from` the value in `to`.
    pub(super) fn copy_part(&mut self, to: Reg, from: Reg, offset: u32, size: u32) -> Step {
        if word::count(offset + size) > from.len as usize || word::count(size) > to.len as usize {
            return self.malformed();
        }
        self.emit_total(move |m| {
            m.words_mut(to).fill(Word::ZERO);
            m.copy_between_registers(to, 0, from, offset, size);
        })
    }

    fn integer_literal(&mut self, value: Integer) -> Step {
        let layout = self.layout_of(self.result())?;
        let Shape::Int(bits) = layout.shape else { return self.malformed() };
        let value = literals::integer(self.view.cx(), value, &layout)?;
        self.number(word::truncate(value, bits))
    }

    /// Makes `bits` the result.
    pub(super) fn number(&mut self, bits: u128) -> Step {
        let mut words = word::zeros(self.layout_of(self.result())?.size);
        word::set_wide(&mut words, bits);
        self.constant(&words)
    }

    fn string_literal(&mut self, text: Name) -> Step {
        if !self.has(Flag::Utf8) {
            return unsupported("only `utf8` string literals can be executed");
        }
        let mut bytes = decode_string(&self.view.cx()[text]);
        bytes.push(0);
        let address = self.m.allocate(bytes.len() as u64, Storage::Static)?;
        for (index, &byte) in bytes.iter().enumerate() {
            self.m.fill(address.offset(index as u64), 1, byte)?;
        }
        self.constant(&[address])
    }

    fn compose(&mut self, elements: &[ValueId]) -> Step {
        let (to, layout) = self.typed_result()?;
        if layout.fields().len() != elements.len() {
            return self.malformed();
        }
        let mut parts = Vec::new();
        for (&element, field) in elements.iter().zip(layout.fields()) {
            parts.push((self.reg_as(element, &field.layout)?, field.offset, field.layout.size));
        }
        if to.len == 0 {
            return Ok(());
        }
        let slots = self.slots(elements)?;
        if slots.len() == to.len as usize && parts.iter().all(|part| part.1 % 8 == 0) {
            return self.emit_total(move |m| {
                (to.at..).zip(&slots).for_each(|(to, &from)| m.set(to, m.get(from)));
            });
        }
        self.emit_total(move |m| {
            m.words_mut(to).fill(Word::ZERO);
            for &(from, offset, size) in &parts {
                m.copy_between_registers(to, offset, from, 0, size);
            }
        })
    }

    fn element_address(&mut self, address: ValueId, index: Option<usize>) -> Step {
        if index == Some(0) {
            return Ok(());
        }
        let (from, layout) = (self.slot(address)?, self.layout_of(address)?);
        let Some(field) = index.and_then(|index| layout.fields().get(index)) else {
            return self.malformed();
        };
        let offset = field.offset.into();
        self.emit_word(move |m| Ok(m.get(from).offset(offset)))
    }

    /// The position of `case` in the enum `layout`.
    pub(super) fn case(&self, layout: &Layout, case: Member) -> Step<usize> {
        let index = layout.cases().and_then(|cases| cases.index(self.view.cx()[case].name));
        index.map_or_else(|| self.malformed(), Ok)
    }

    fn make_enum(&mut self, case: Member, payload: Option<ValueId>) -> Step {
        let (to, layout) = self.typed_result()?;
        let case = self.case(&layout, case)?;
        let Some(cases) = layout.cases() else { return self.malformed() };
        let (Some(payload), Some(payload_layout)) = (payload, &cases.cases[case].payload) else {
            let mut words = word::zeros(layout.size);
            cases.set_case(&mut words, 0, case);
            return self.constant(&words);
        };
        let from = self.reg_as(payload, payload_layout)?;
        self.emit_total(move |m| {
            m.move_words(to.at, from);
            let words = m.words_mut(to);
            words[from.len as usize..].fill(Word::ZERO);
            layout.cases().inspect(|cases| cases.set_case(words, 0, case));
        })
    }

    /// What finds the case of the enum that `value` is or points to.
    pub(super) fn case_reader(
        &mut self,
        value: ValueId,
    ) -> Step<(Rc<Layout>, impl Fn(&mut Machine<'m>) -> Step<usize> + use<'m>)> {
        let (layout, in_memory) = (self.layout_of(value)?, self.view.ty(value).is_address());
        let reg = if in_memory { self.reg(value)? } else { self.reg_as(value, &layout)? };
        Ok((layout.clone(), move |m: &mut Machine<'m>| match layout.cases() {
            Some(cases) if !in_memory => Ok(cases.case_of(m.words(reg), 0)),
            _ => m.case_at(m.get(reg.at), &layout),
        }))
    }

    /// For each case of `layout`, the one of `alternatives` that it picks.
    pub(super) fn picks<T: Copy>(
        &self,
        layout: &Layout,
        listed: CaseList,
        alternatives: &[T],
    ) -> Step<Vec<Option<T>>> {
        let picks = layout.cases().and_then(|it| it.picks(self.view.cx(), listed, alternatives));
        picks.map_or_else(|| self.malformed(), Ok)
    }

    fn select(&mut self, value: ValueId, cases: CaseList, results: &[ValueId]) -> Step {
        let ((layout, case_of), (to, result)) = (self.case_reader(value)?, self.typed_result()?);
        let picks = self.picks(&layout, cases, results)?.into_iter();
        let picks = picks.map(|pick| pick.map(|pick| self.reg_as(pick, &result)).transpose());
        let picks: Vec<Option<Reg>> = picks.collect::<Step<_>>()?;
        self.emit(move |m| {
            let from = super::control::picked(&picks, case_of(m)?)?;
            m.move_words(to.at, *from);
            Ok(())
        })
    }
}

impl Machine<'_> {
    fn copy_between_registers(&mut self, to: Reg, at: u32, from: Reg, offset: u32, size: u32) {
        let range = |reg: Reg| self.base + reg.at as usize..self.base + (reg.at + reg.len) as usize;
        let ranges = [range(to), range(from)];
        if let Ok([to, from]) = self.registers.get_disjoint_mut(ranges) {
            word::copy_bytes(to, at, from, offset, size);
        }
    }
}
