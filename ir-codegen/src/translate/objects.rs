//! Instances of classes, and boxes.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::Class;
use ir_core::{Flag, Inst, Type, TypeList, ValueId};

use super::{Translated, Translator, nothing, one};
use crate::census::Fact;
use crate::emit::Values;
use crate::emit::calls::Callee;
use crate::emit::counting::Op;
use crate::error::{Obstacle, Result};
use crate::repr::Repr;
use crate::runtime::heap::HEADER;
use crate::runtime::objects::{PREFIX, Storage};

impl Translator<'_, '_, '_> {
    pub(super) fn object(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::AllocRef(alloc) => {
                let class = self.type_of(self.view.result(self.inst));
                self.allocate(class, alloc.tail, &alloc.counts)
            }
            Inst::AllocRefDynamic(alloc) => {
                let (number, class) =
                    (self.word(alloc.metatype)?, self.type_of(self.view.result(self.inst)));
                let mut classes = self.e.ask(Fact::Named, self.e.bound(class));
                classes.retain(|&class| self.e.program.concrete.is_class(class));
                let arms = self.e.switch_each_type(number, classes, None)?;
                Ok(self.in_arms(arms, vec![I64], |this, class| {
                    this.allocate(class, alloc.tail, &alloc.counts)
                }))
            }
            Inst::Object(object) => self.static_object(&object.elements),
            Inst::AllocBox(_) => {
                let contents = self.box_contents(self.view.result(self.inst))?;
                self.e.allocate_box(&contents).map(one)
            }
            Inst::DeallocRef(dealloc) if self.has(Flag::Stack) => self.pop_object(dealloc.object),
            Inst::DeallocStackRef(dealloc) => self.pop_object(dealloc.object),
            Inst::DeallocRef(dealloc) => {
                let (object, classes) =
                    (self.word(dealloc.object)?, self.classes_of(dealloc.object));
                self.e.free_object(object, &classes).map(nothing)
            }
            Inst::DeallocBox(dealloc) => {
                let (cell, contents) = (self.word(dealloc.cell)?, self.box_contents(dealloc.cell)?);
                self.e.free_box(cell, &contents).map(nothing)
            }
            Inst::DeallocPartialRef(dealloc) => self.free_partial(dealloc.object, dealloc.metatype),
            Inst::BeginDeallocRef(_) | Inst::SetDeallocating(_) => {
                let object = self.word(self.view.operand(self.inst, 0))?;
                self.e.start_dying(object);
                Ok(one(object))
            }
            Inst::ProjectBox(project) => {
                let ty = self.type_of(project.cell);
                let offset =
                    self.e.program.concrete.box_field_offset(ty, project.index as usize)?;
                self.interior(project.cell, HEADER + offset)
            }
            Inst::RefElementAddr(field) => {
                let class = self.class_of(field.object)?;
                let offset =
                    class.field(self.view.cx()[field.field].name).ok_or(Obstacle::Misfit)?.offset;
                self.interior(field.object, offset)
            }
            Inst::RefTailAddr(tail) => {
                let (size, align) =
                    (self.class_of(tail.object)?.size, self.result_repr()?.layout.align);
                self.interior(tail.object, size.next_multiple_of(align.min(HEADER)))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn class_of(&mut self, object: ValueId) -> Result<Rc<Class>> {
        let ty = self.type_of(object);
        Ok(self.e.program.concrete.class(ty)?)
    }

    /// The classes that `object` may have.
    pub(super) fn classes_of(&mut self, object: ValueId) -> Vec<Type> {
        let ty = self.type_of(object);
        self.e.ask(Fact::Allocated, self.e.bound(ty))
    }

    fn box_contents(&mut self, cell: ValueId) -> Result<Rc<Repr>> {
        let ty = self.type_of(cell);
        let contents = self.e.program.concrete.box_contents(ty)?;
        self.e.repr(contents.ty)
    }

    pub(super) fn interior(&mut self, object: ValueId, offset: u32) -> Result<Values> {
        let object = self.word(object)?;
        Ok(one(self.e.offset(object, offset)))
    }

    fn allocate(&mut self, class: Type, tail: TypeList, counts: &[ValueId]) -> Result<Values> {
        let mut size: Option<Value> = None;
        for (element, &count) in self.view.cx()[tail].iter().zip(counts) {
            let (element, fields) =
                (self.lowered(element.ty.ty()), self.e.program.concrete.class(class)?.size);
            let (layout, elements) = (self.e.repr(element)?.layout.clone(), self.word(count)?);
            let is_too_many = self.e.compare(IntCC::UnsignedGreaterThan, elements, u32::MAX);
            self.e.fail_if(is_too_many, "an object has too many tail elements");
            let start = size.unwrap_or_else(|| self.e.word(fields));
            let start = self.align(start, layout.align);
            size = Some(self.advance(start, count, layout.stride())?);
        }
        let storage = if self.has(Flag::Stack) { Storage::Stack } else { Storage::Heap };
        self.e.allocate_object(class, size, storage).map(one)
    }

    /// An object with tail elements is on the heap, even if its lifetime is that of a stack slot.
    fn pop_object(&mut self, object: ValueId) -> Result<Values> {
        let has_tail = match self.view.def_inst(object).and_then(|inst| self.view.decode(inst)) {
            Some(Inst::AllocRef(alloc)) => !alloc.counts.is_empty(),
            Some(Inst::AllocRefDynamic(alloc)) => !alloc.counts.is_empty(),
            _ => false,
        };
        if has_tail {
            let object = self.word(object)?;
            self.e.count_weak(Op::Release, object)?;
        }
        Ok(Values::new())
    }

    /// The elements after the stored properties are those of the tail.
    fn static_object(&mut self, elements: &[ValueId]) -> Result<Values> {
        let (class, global) =
            (self.class_of(self.view.result(self.inst))?, self.global.ok_or(Obstacle::Misfit)?);
        let (object, mut size) = (self.e.static_object(global, 0), class.size);
        for (position, &element) in elements.iter().enumerate() {
            let (values, repr) = self.typed(element)?;
            let offset =
                class.fields.get(position).map(|(_, field)| field.offset).unwrap_or_else(|| {
                    let offset = size.next_multiple_of(repr.layout.align.min(HEADER));
                    size = offset.saturating_add(repr.layout.stride());
                    offset
                });
            self.e.store(&repr.slots, &values, object, offset);
        }
        let (object, whole) = (self.e.static_object(global, size), self.e.word(PREFIX + size));
        let (start, number) =
            (self.e.offset(object, -i64::from(PREFIX)), self.e.note(Fact::Allocated, class.ty)?);
        self.e.add_prefix(start, whole);
        self.e.write_header(object, number, Storage::Static);
        Ok(one(object))
    }

    /// Frees an object whose initializer has failed in `metatype`, after those of the subclasses
    /// have set their properties.
    fn free_partial(&mut self, object: ValueId, metatype: ValueId) -> Result<Values> {
        let (classes, object, failed) =
            (self.classes_of(object), self.word(object)?, self.word(metatype)?);
        let number = self.e.number_of(object);
        self.e.start_dying(object);
        let arms = self.e.switch_each_type(number, classes, None)?;
        Ok(self.in_arms(arms, Vec::new(), |this, class| {
            let done = this.e.block();
            for owner in this.e.program.concrete.ancestors(class) {
                let number = this.e.program.census.number(owner)?;
                let has_failed = this.e.ins().icmp_imm_u(IntCC::Equal, failed, number as i64);
                this.e.leave_if(has_failed, done, &[]);
                if let Some(destroyer) =
                    this.e.program.concrete.special_method(owner, "ivardestroyer")
                {
                    let destroyer = Callee::Routine(this.e.instance(&destroyer, &[])?);
                    this.e.call(&destroyer, &[object])?;
                }
            }
            this.e.merge(done, &[]);
            this.e.free_object(object, &[class]).map(nothing)
        }))
    }
}
