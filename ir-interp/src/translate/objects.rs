//! Instances of classes, and boxes.

use std::rc::Rc;

use ir_core::{Flag, Inst, Member, Type, TypeList, ValueId};

use super::{Translated, Translator};
use crate::heap::{Contents, State, Storage};
use crate::layout::{Class, Layout};
use crate::machine::Step;
use crate::release::Task;

impl Translator<'_, '_> {
    pub(super) fn object(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::AllocRef(alloc) => self.allocate(None, alloc.tail, &alloc.counts),
            Inst::AllocRefDynamic(alloc) => {
                self.allocate(Some(alloc.metatype), alloc.tail, &alloc.counts)
            }
            Inst::Object(object) => self.static_object(&object.elements),
            Inst::AllocBox(_) => {
                let layout = self.box_contents(self.result())?;
                self.emit_word(move |m| m.allocate_box(&layout))
            }
            Inst::DeallocRef(dealloc) if self.has(Flag::Stack) => self.pop_object(dealloc.object),
            Inst::DeallocStackRef(dealloc) => self.pop_object(dealloc.object),
            Inst::DeallocRef(dealloc) => self.free(dealloc.object),
            Inst::DeallocBox(dealloc) => self.free(dealloc.cell),
            Inst::DeallocExistentialBox(dealloc) => self.free(dealloc.cell),
            Inst::DeallocPartialRef(dealloc) => self.free_partial(dealloc.object, dealloc.metatype),
            Inst::BeginDeallocRef(begin) => self.start_dying(begin.object),
            Inst::SetDeallocating(begin) => self.start_dying(begin.object),
            Inst::ProjectBox(project) => {
                let ty = self.type_of(project.cell);
                let offset = self.m.concrete.box_field_offset(ty, project.index as usize)?;
                self.interior(project.cell, offset)
            }
            Inst::ProjectExistentialBox(project) => self.interior(project.cell, 0),
            Inst::RefElementAddr(field) => {
                let offset = self.field_offset(field.object, field.field)?;
                self.interior(field.object, offset)
            }
            Inst::RefTailAddr(tail) => {
                let (class, element) =
                    (self.class_of(tail.object)?, self.layout_of(self.result())?);
                self.interior(tail.object, class.size.next_multiple_of(element.align))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn class_of(&mut self, object: ValueId) -> Step<Rc<Class>> {
        let ty = self.type_of(object);
        Ok(self.m.concrete.class(ty)?)
    }

    fn field_offset(&mut self, object: ValueId, field: Member) -> Step<u32> {
        let (class, name) = (self.class_of(object)?, self.view.cx()[field].name);
        class.field(name).map_or_else(|| self.malformed(), |field| Ok(field.offset))
    }

    /// The layout of the one field of a box, or of the tuple of its fields.
    fn box_contents(&mut self, cell: ValueId) -> Step<Rc<Layout>> {
        let ty = self.type_of(cell);
        Ok(self.m.concrete.box_contents(ty)?)
    }

    /// An address in an object. Without ownership, computing it is no use of the object yet.
    fn interior(&mut self, object: ValueId, offset: u32) -> Step {
        let (object, is_use) = (self.slot(object)?, self.view.has_ownership());
        self.emit_word(move |m| {
            let object = m.get(object);
            if is_use {
                m.heap.live(object)?;
            }
            Ok(object.offset(offset.into()))
        })
    }

    fn allocate(&mut self, metatype: Option<ValueId>, tail: TypeList, counts: &[ValueId]) -> Step {
        let class = self.class_of(self.result())?;
        let metatype = metatype.map(|metatype| self.slot(metatype)).transpose()?;
        let storage = if self.has(Flag::Stack) { Storage::Stack } else { Storage::Heap };
        let mut arrays = Vec::new();
        for (element, &count) in self.view.cx()[tail].iter().zip(counts) {
            let element = self.lowered(element.ty.ty());
            arrays.push((self.m.concrete.layout(element)?, self.slot(count)?));
        }
        self.emit_word(move |m| {
            let class = match metatype {
                Some(metatype) => m.concrete.class(m.word_type(m.get(metatype))?)?,
                None => class.clone(),
            };
            let size = arrays.iter().fold(u64::from(class.size), |size, (element, count)| {
                let bytes = m.bits(*count).min(u32::MAX.into()) * u64::from(element.stride());
                size.min(u32::MAX.into()).next_multiple_of(element.align.into()) + bytes
            });
            m.allocate_object(size, Contents::Object(class), storage)
        })
    }

    /// The elements after the stored properties are those of the tail.
    fn static_object(&mut self, elements: &[ValueId]) -> Step {
        let class = self.class_of(self.result())?;
        let (mut size, mut stores) = (class.size, Vec::new());
        for (position, &element) in elements.iter().enumerate() {
            let layout = self.layout_of(element)?;
            let offset = match class.fields.get(position) {
                Some((_, field)) => field.offset,
                None => {
                    let offset = size.next_multiple_of(layout.align);
                    size = offset.saturating_add(layout.stride());
                    offset
                }
            };
            stores.push((offset, self.reg_as(element, &layout)?, layout.size));
        }
        self.emit_word(move |m| {
            let object =
                m.allocate_object(size, Contents::Object(class.clone()), Storage::Static)?;
            for &(offset, from, size) in &stores {
                m.store(object.offset(offset.into()), from, size)?;
            }
            Ok(object)
        })
    }

    pub(super) fn free(&mut self, pointer: ValueId) -> Step {
        let pointer = self.slot(pointer)?;
        self.emit(move |m| m.free(m.get(pointer)))
    }

    /// An object on the stack is freed by its `deinit`, unless that has been optimized away.
    fn pop_object(&mut self, object: ValueId) -> Step {
        let object = self.slot(object)?;
        self.emit(
            move |m| {
                if m.heap.is_allocated(m.get(object)) { m.free(m.get(object)) } else { Ok(()) }
            },
        )
    }

    fn start_dying(&mut self, object: ValueId) -> Step {
        let object = self.slot(object)?;
        self.emit(move |m| m.heap.live(m.get(object)).map(|object| object.state = State::Dying))
    }

    /// Frees an object whose initializer has failed in `metatype`, after those of the subclasses
    /// have set their properties.
    fn free_partial(&mut self, object: ValueId, metatype: ValueId) -> Step {
        let (object, metatype) = (self.slot(object)?, self.slot(metatype)?);
        self.emit(move |m| {
            let (object, failed) = (m.get(object), m.word_type(m.get(metatype))?);
            let class = m.class_of(object)?;
            let initialized: Vec<Type> =
                m.concrete.ancestors(class).into_iter().take_while(|&c| c != failed).collect();
            m.tasks.push(Task::Free(object));
            for class in initialized.into_iter().rev() {
                let destroyer =
                    m.concrete.special_method(class, "ivardestroyer").map(|it| m.method(it));
                m.tasks.extend(destroyer.map(|code| Task::Call(code, object)));
            }
            m.run_tasks()
        })
    }
}
