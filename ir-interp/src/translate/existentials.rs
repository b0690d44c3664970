//! Metatypes, existentials and checked casts.

use ir_core::types::TypeKind;
use ir_core::{BlockId, Flag, Inst, Name, Type, ValueId};

use super::{Memo, Translated, Translator};
use crate::casts::TYPE_WORD;
use crate::layout::{EXISTENTIAL_BUFFER, Shape};
use crate::machine::{Machine, Step, trap};
use crate::release::Task;
use crate::word::{self, Word};

impl<'m> Translator<'_, 'm> {
    pub(super) fn existential(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::Metatype(metatype) => {
                let TypeKind::Metatype { instance, .. } = self.view.cx()[metatype.ty.ty()] else {
                    return self.malformed();
                };
                let instance = self.formal(instance);
                let word = self.m.type_word(instance);
                self.constant(&[word])
            }
            Inst::ValueMetatype(_) if self.reg(self.result())?.len == 0 => Ok(()),
            Inst::ValueMetatype(metatype) => self.type_of_value(metatype.value, false),
            Inst::ExistentialMetatype(metatype) => self.type_of_value(metatype.value, true),
            Inst::InitExistentialAddr(init) => self.init_existential(init.address, init.concrete),
            Inst::DeinitExistentialAddr(deinit) => {
                let address = self.slot(deinit.address)?;
                self.emit(move |m| {
                    let ty = m.read_word(m.get(address).offset(EXISTENTIAL_BUFFER.into()))?;
                    if m.concrete.layout(m.word_type(ty)?)?.fits_buffer() {
                        return Ok(());
                    }
                    m.read_word(m.get(address)).and_then(|cell| m.free(cell))
                })
            }
            Inst::AllocExistentialBox(alloc) => {
                let layout = self.formal_layout(alloc.concrete)?;
                self.emit_word(move |m| m.allocate_box(&layout))
            }
            Inst::OpenExistentialAddr(open) => self.open_address(open.address),
            Inst::OpenExistentialBox(open) => {
                let (cell, opened) = (self.slot(open.cell)?, self.opened_slot()?);
                self.emit_word(move |m| {
                    let ty = m.box_layout(m.get(cell))?.ty;
                    m.set_type(opened, ty);
                    Ok(m.get(cell).offset(0))
                })
            }
            Inst::OpenExistentialRef(open) => {
                let opened = self.opened_slot()?;
                self.note_class(open.value, opened)
            }
            Inst::OpenExistentialMetatype(open) => {
                let (metatype, opened) = (self.slot(open.metatype)?, self.opened_slot()?);
                self.emit_total(move |m| m.set(opened, m.get(metatype)))
            }
            Inst::CheckedCastBr(cast) => {
                self.cast_branch(cast.value, cast.target_type, cast.success, cast.failure)
            }
            Inst::UnconditionalCheckedCast(cast) => {
                let (test, target) =
                    (self.type_test(cast.value, cast.target_type)?, self.formal(cast.target_type));
                self.emit(move |m| if test(m)? { Ok(()) } else { m.failed_cast(target) })
            }
            Inst::CheckedCastAddrBr(cast) => {
                let labels = [cast.failure, cast.success].map(|block| self.plan.label(block));
                let types = [cast.source_type, cast.target_type];
                let cast = self.cast_memory([cast.source, cast.destination], types)?;
                self.emit(move |m| {
                    // The jump waits for what is destroyed on the way.
                    m.pc += u32::from(cast(m)?);
                    m.run_tasks()
                })?;
                labels.into_iter().try_for_each(|label| self.emit(move |m| m.jump(label)))
            }
            Inst::UnconditionalCheckedCastAddr(cast) => {
                let (types, target) =
                    ([cast.source_type, cast.target_type], self.formal(cast.target_type));
                let cast = self.cast_memory([cast.source, cast.destination], types)?;
                self.emit(move |m| if cast(m)? { m.run_tasks() } else { m.failed_cast(target) })
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// Notes the class that `Self` stands for, while `self` is sure to be alive.
    pub(super) fn find_dynamic_self(&mut self) -> Step {
        let receiver = self.m.concrete.receiver(self.view);
        let Some((receiver, &slot)) = receiver.zip(self.plan.type_slots.get(&Name::SELF)) else {
            return Ok(());
        };
        let ty = self.type_of(receiver);
        if self.m.concrete.is_class(ty) {
            return self.note_class(receiver, slot);
        }
        let metatype = self.slot(receiver)?;
        self.emit_total(move |m| m.set(slot, m.get(metatype)))
    }

    fn note_class(&mut self, object: ValueId, slot: u32) -> Step {
        let object = self.slot(object)?;
        self.emit(move |m| m.class_of(m.get(object)).map(|class| m.set_type(slot, class)))
    }

    /// The register for the type that this instruction opens.
    fn opened_slot(&mut self) -> Step<u32> {
        let id = ir_concrete::opened_by(self.view, self.result());
        id.and_then(|id| self.plan.type_slots.get(&id)).map_or_else(|| self.malformed(), |&s| Ok(s))
    }

    fn type_of_value(&mut self, value: ValueId, opens: bool) -> Step {
        let (layout, reg) = (self.layout_of(value)?, self.reg(value)?);
        let in_memory = self.view.ty(value).is_address();
        self.emit_word(move |m| {
            let mut words =
                if in_memory { m.read(m.get(reg.at), &layout)? } else { m.words(reg).into() };
            let mut ty = layout.ty;
            if opens && let Some(inner) = m.unwrap_existential(&words, ty)? {
                (words, ty) = inner;
            }
            if opens || m.concrete.is_class(ty) {
                ty = m.dynamic_type(&words, ty)?;
            }
            Ok(m.type_word(ty))
        })
    }

    fn init_existential(&mut self, address: ValueId, concrete: Type) -> Step {
        let (outer, inner) = (self.layout_of(address)?, self.formal_layout(concrete)?);
        if !matches!(outer.shape, Shape::Existential) {
            return self.malformed();
        }
        let (address, mut words) = (self.slot(address)?, word::zeros(outer.size));
        words[TYPE_WORD] = self.m.type_word(inner.ty);
        if inner.fits_buffer() {
            words[..inner.words()].fill(Word::UNWRITTEN);
        }
        self.emit_word(move |m| {
            let address = m.get(address);
            m.write(address, &words, outer.size)?;
            if inner.fits_buffer() {
                return Ok(address);
            }
            let cell = m.allocate_box(&inner)?;
            m.write(address, &[cell], 8)?;
            Ok(cell.offset(0))
        })
    }

    /// Copies of an existential share its box until one of them is opened to be changed.
    fn open_address(&mut self, address: ValueId) -> Step {
        let (address, opened) = (self.slot(address)?, self.opened_slot()?);
        let (mutates, is_inline) = (self.has(Flag::MutableAccess), Memo::new());
        self.emit_word(move |m| {
            let address = m.get(address);
            let ty = m.read_word(address.offset(EXISTENTIAL_BUFFER.into()))?;
            m.set(opened, ty);
            if is_inline.get(ty.bits, || Ok(m.concrete.layout(m.word_type(ty)?)?.fits_buffer()))? {
                return Ok(address);
            }
            let mut cell = m.read_word(address)?;
            if mutates && !m.is_unique(cell)? {
                let layout = m.box_layout(cell)?;
                let value = m.read(cell, &layout)?;
                m.retain_all(&value)?;
                m.release_unless_last(cell)?;
                cell = m.boxed(&value, &layout)?;
                m.write(address, &[cell], 8)?;
            }
            Ok(cell.offset(0))
        })
    }

    /// What tells whether the object or metatype `value` is one of the type `target`.
    fn type_test(
        &mut self,
        value: ValueId,
        target: Type,
    ) -> Step<impl Fn(&mut Machine<'m>) -> Step<bool> + use<'m>> {
        let (ty, target, value) = (self.type_of(value), self.formal(target), self.slot(value)?);
        let (ty, may_be_nil) =
            self.m.types.optional_payload(ty).map_or((ty, false), |wrapped| (wrapped, true));
        let is_metatype = matches!(
            self.m.types.kind(ty),
            TypeKind::Metatype { .. } | TypeKind::ExistentialMetatype { .. }
        );
        let (is_exact, answers) = (self.has(Flag::Exact), Memo::new());
        Ok(move |m: &mut Machine<'m>| {
            let value = m.get(value);
            let ty = match is_metatype {
                _ if may_be_nil && value.bits == 0 => return Ok(false),
                true => m.dynamic_type(&[value], ty)?,
                false => m.class_of(value)?,
            };

            answers.get(ty, || {
                Ok(if is_exact {
                    ty == m.concrete.unlowered(target)
                } else {
                    m.concrete.is_subtype(ty, target)
                })
            })
        })
    }

    fn cast_branch(
        &mut self,
        value: ValueId,
        target: Type,
        success: BlockId,
        failure: BlockId,
    ) -> Step {
        let (test, from) = (self.type_test(value, target)?, self.slot(value)?);
        let mut edge = |block| -> Step<_> {
            Ok((self.plan.label(block), self.sole_argument(block)?.filter(|reg| reg.len > 0)))
        };
        let edges = [edge(failure)?, edge(success)?];
        self.emit(move |m| {
            let (label, argument) = edges[usize::from(test(m)?)];
            argument.inspect(|to| m.set(to.at, m.get(from)));
            m.jump(label)
        })
    }

    /// What casts from one address to another, and says whether it could. It leaves tasks.
    fn cast_memory(
        &mut self,
        [source, destination]: [ValueId; 2],
        [from, to]: [Type; 2],
    ) -> Step<impl Fn(&mut Machine<'m>) -> Step<bool> + use<'m>> {
        let (source, destination) = (self.slot(source)?, self.slot(destination)?);
        let (from, to) = (self.formal_layout(from)?, self.formal_layout(to)?);
        let (never_takes, takes_on_success) =
            (self.has(Flag::CopyOnSuccess), self.has(Flag::TakeOnSuccess));
        Ok(move |m: &mut Machine<'m>| {
            let value = m.read(m.get(source), &from)?;
            let result = m.cast(&value, from.ty, to.ty)?;
            if !never_takes && (result.is_some() || !takes_on_success) {
                m.tasks.push(Task::Destroy(m.get(source), from.clone()));
            }
            let Some(result) = result else { return Ok(false) };
            m.write(m.get(destination), &result, to.size)?;
            Ok(true)
        })
    }
}

impl Machine<'_> {
    fn set_type(&mut self, slot: u32, ty: Type) {
        let word = self.type_word(ty);
        self.set(slot, word);
    }

    fn failed_cast(&self, target: Type) -> Step {
        trap(format!("the value cannot be cast to {}", self.types.display(target)))
    }
}
