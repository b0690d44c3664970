//! Counting, borrowing and converting references.

use ir_concrete::{casts_bits, has_dropped_deinit};
use ir_core::{Flag, Inst, Opcode, ValueId};

use super::{Translated, Translator};
use crate::FaultKind;
use crate::layout::{Layout, Shape, Tagged};
use crate::machine::{Machine, Pc, Step, Stop, trap};
use crate::release::Task;
use crate::word::{self, Word, Words};

impl Translator<'_, '_> {
    pub(super) fn reference(&mut self, inst: &Inst) -> Translated {
        let Some(operand) = self.view.operand_values(self.inst).next() else { return Ok(None) };
        match inst {
            Inst::StrongRetain(_)
            | Inst::RetainValue(_)
            | Inst::UnmanagedRetainValue(_)
            | Inst::CopyValue(_)
            | Inst::ExplicitCopyValue(_) => self.retain(operand),
            Inst::StrongRelease(_) | Inst::ReleaseValue(_) | Inst::UnmanagedReleaseValue(_) => {
                self.release(operand)
            }
            Inst::DestroyValue(_) => {
                if let Some(&slot) = self.plan.owner_slots.get(&operand) {
                    // An empty case or a thin function holds nothing that a borrow could miss.
                    let owner = self.reg(operand)?;
                    self.emit_total(move |m| {
                        if m.words(owner).iter().any(|word| word.is_strong()) {
                            m.set_bits(slot, m.here().into());
                        }
                    })?;
                }
                self.release(operand)
            }
            Inst::BeginBorrow(_) => {
                if let Some(&slot) = self.plan.owner_slots.get(&operand) {
                    self.emit_total(move |m| m.set(slot, Word::ZERO))?;
                }
                self.check_alive(operand, FaultKind::UseAfterFree, "borrowed")
            }
            Inst::EndBorrow(_) => self.end_borrow(operand),
            Inst::FixLifetime(_) if self.view.has_ownership() => {
                self.check_alive(operand, FaultKind::UseAfterFree, "used")
            }
            Inst::FixLifetime(_) | Inst::EndLifetime(_) => Ok(()),
            Inst::IsUnique(_) => {
                let address = self.slot(operand)?;
                self.emit_word(move |m| {
                    let reference = m.read_word(m.get(address))?;
                    Ok(Word::plain(m.is_unique(reference)?.into()))
                })
            }
            Inst::BeginCowMutation(_) => {
                let buffer = self.slot(operand)?;
                self.emit_word(move |m| Ok(Word::plain(m.is_unique(m.get(buffer))?.into())))
            }
            Inst::IsEscapingClosure(_) => self.has_escaped(operand),
            Inst::DestroyNotEscapedClosure(_) => {
                self.has_escaped(operand).and_then(|()| self.release(operand))
            }
            Inst::StrongCopyUnownedValue(_) | Inst::StrongCopyUnmanagedValue(_) => {
                let (from, is_checked) =
                    (self.slot(operand)?, matches!(inst, Inst::StrongCopyUnownedValue(_)));
                self.emit_word(move |m| m.strengthen(m.get(from), is_checked))
            }
            Inst::StrongRetainUnowned(_) => {
                let from = self.slot(operand)?;
                self.emit(move |m| m.strengthen(m.get(from), true).map(drop))
            }
            Inst::LoadUnowned(_) => {
                let address = self.slot(operand)?;
                self.emit_word(move |m| {
                    m.read_word(m.get(address)).and_then(|word| m.strengthen(word, true))
                })
            }
            Inst::LoadWeak(_) => {
                let address = self.slot(operand)?;
                self.emit_word(move |m| {
                    let weak = m.read_word(m.get(address))?;
                    Ok(m.upgrade(weak)?.unwrap_or(Word::ZERO))
                })
            }
            Inst::StoreWeak(_) | Inst::StoreUnowned(_) => {
                let (from, address) =
                    (self.slot(operand)?, self.slot(self.view.operand(self.inst, 1))?);
                self.check_alive(operand, FaultKind::UseAfterFree, "used")?;
                self.emit(move |m| m.write(m.get(address), &[m.get(from).uncounted()], 8))
            }
            _ if casts_bits(self.view.opcode(self.inst)) => self.reinterpret(operand),
            Inst::UnownedCopyValue(_) => self.reinterpret(operand),
            Inst::ConvertEscapeToNoEscape(_) => {
                let (to, layout) = self.typed_result()?;
                let from = self.reg_as(operand, &layout)?;
                self.emit_total(move |m| {
                    to.slots()
                        .zip(from.slots())
                        .for_each(|(to, from)| m.set(to, m.get(from).uncounted()));
                })
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn retain(&mut self, value: ValueId) -> Step {
        let reg = self.reg(value)?;
        if !self.layout_of(value)?.counted {
            return Ok(());
        }
        self.emit(move |m| reg.slots().try_for_each(|slot| m.retain(m.get(slot))))
    }

    fn release(&mut self, value: ValueId) -> Step {
        let layout = self.layout_of(value)?;
        let reg = self.reg_as(value, &layout)?;
        if layout.runs_deinit {
            let task = if has_dropped_deinit(self.view, value, &layout) {
                Task::DestroyParts
            } else {
                Task::Destroy
            };
            return self.emit(move |m| {
                let slot = m.spill(&Words::from(m.words(reg)), layout.size)?;
                m.tasks.extend([Task::Free(slot), task(slot, layout.clone())]);
                m.run_tasks()
            });
        }
        if !layout.counted || self.has(Flag::DeadEnd) {
            return Ok(());
        }
        self.emit(move |m| {
            for slot in reg.slots() {
                if !m.release_unless_last(m.get(slot))? {
                    for slot in (slot..reg.at + reg.len).rev() {
                        m.schedule_releases(&[m.get(slot)]);
                    }
                    return m.run_tasks();
                }
            }
            Ok(())
        })
    }

    pub(super) fn check_alive(
        &mut self,
        value: ValueId,
        kind: FaultKind,
        deed: &'static str,
    ) -> Step {
        let reg = self.reg(value)?;
        if self.view.ty(value).is_address() || !self.layout_of(value)?.counted {
            return Ok(());
        }
        self.emit(move |m| m.heap.check_alive(m.words(reg), kind, deed))
    }

    fn end_borrow(&mut self, borrow: ValueId) -> Step {
        let view = self.view;
        let begin = view.def_inst(borrow).map(|inst| (view.opcode(inst), inst));
        if let Some((Opcode::StoreBorrow, _)) = begin {
            let (address, layout) = (self.slot(borrow)?, self.layout_of(borrow)?);
            return self.emit(move |m| m.mark_taken(m.get(address), &layout));
        }
        self.check_alive(borrow, FaultKind::BorrowOutlivesOwner, "still borrowed")?;
        let Some((Opcode::BeginBorrow, begin)) = begin else { return Ok(()) };
        let Some(&slot) = self.plan.owner_slots.get(&view.operand(begin, 0)) else { return Ok(()) };
        self.emit(move |m| match m.bits(slot) {
            0 => Ok(()),
            destroyed => Err(Box::new(Stop::Fault {
                kind: FaultKind::BorrowOutlivesOwner,
                message: "this borrow ends after its owner was destroyed".to_owned(),
                history: vec![(destroyed as Pc, "the owner was destroyed".to_owned())],
            })),
        })
    }

    fn has_escaped(&mut self, closure: ValueId) -> Step {
        let Some(context) = self.reg(closure)?.slots().last() else { return self.malformed() };
        self.emit_word(move |m| {
            let context = m.get(context);
            Ok(Word::plain((context.is_strong() && !m.is_unique(context)?).into()))
        })
    }

    /// The bytes of `value` as the type of the result, which says what among them is counted.
    fn reinterpret(&mut self, value: ValueId) -> Step {
        let (source, (to, layout)) = (self.layout_of(value)?, self.typed_result()?);
        let (from, size) = (self.reg_as(value, &source)?, source.size.min(layout.size));
        self.emit_total(move |m| {
            let mut words = word::zeros(layout.size);
            word::copy_bytes(&mut words, 0, m.words(from), 0, size);
            match layout.counted {
                true => m.count_references(&mut words, 0, &layout),
                false => words.iter_mut().for_each(|word| *word = word.uncounted()),
            }
            m.words_mut(to).copy_from_slice(&words);
        })
    }
}

impl Machine<'_> {
    /// A counted reference from an unowned or unmanaged one, which may be `nil`.
    fn strengthen(&mut self, unowned: Word, is_checked: bool) -> Step<Word> {
        if !is_checked || unowned.bits == 0 {
            let reference = self.heap.as_reference(unowned);
            return self.retain(reference).map(|()| reference);
        }
        let upgraded = self.upgrade(unowned)?;
        upgraded
            .map_or_else(|| trap("an unowned reference is read after its object was destroyed"), Ok)
    }

    /// Marks as counted the words in which a value of the type `layout` has references.
    fn count_references(&self, words: &mut [Word], offset: u32, layout: &Layout) {
        let index = offset as usize / 8;
        match &layout.shape {
            Shape::Reference => words[index] = self.heap.as_reference(words[index]),
            Shape::Fields(fields) => fields.iter().for_each(|field| {
                self.count_references(words, offset + field.offset, &field.layout)
            }),
            Shape::Enum(cases) => {
                let case = cases.cases.get(cases.case_of(words, offset));
                if let Some(payload) = case.and_then(|case| case.payload.as_ref()) {
                    self.count_references(words, offset, payload);
                }
            }
            _ => {}
        }
    }
}
