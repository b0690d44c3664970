//! Metatypes, existentials and checked casts.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Value};
use ir_concrete::Shape;
use ir_core::types::TypeKind;
use ir_core::{Flag, Inst, Type, ValueId};

use super::{Translated, Translator, nothing, one};
use crate::census::Fact;
use crate::emit::Values;
use crate::emit::counting::Op;
use crate::error::{Obstacle, Result};
use crate::routine::Routine;
use crate::runtime::heap::HEADER;

impl Translator<'_, '_, '_> {
    pub(super) fn existential(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::Metatype(_) | Inst::ValueMetatype(_) if self.result_repr()?.slots.is_empty() => {
                Ok(Values::new())
            }
            Inst::Metatype(metatype) => {
                let TypeKind::Metatype { instance, .. } = self.view.cx()[metatype.ty.ty()] else {
                    return Err(Obstacle::Misfit);
                };
                let instance = self.formal(instance);
                self.metatype(instance)
            }
            Inst::ValueMetatype(metatype) => self.type_of_value(metatype.value, false),
            Inst::ExistentialMetatype(metatype) => self.type_of_value(metatype.value, true),
            Inst::InitExistentialAddr(init) => {
                let (outer, inner) = (self.repr(init.address)?, self.formal_repr(init.concrete)?);
                let address = self.word(init.address)?;
                self.e.init_existential(&outer, &inner, address).map(one)
            }
            Inst::DeinitExistentialAddr(deinit) => self.deinit_existential(deinit.address),
            Inst::OpenExistentialAddr(open) => {
                let (address, ty) = (self.word(open.address)?, self.type_of(open.address));
                let mutates = self.has(Flag::MutableAccess);
                self.e.open_existential(ty, address, mutates).map(one)
            }
            Inst::AllocExistentialBox(alloc) => {
                let contents = self.formal_repr(alloc.concrete)?;
                self.e.note(Fact::Erased, contents.layout.ty)?;
                self.e.allocate_box(&contents).map(one)
            }
            Inst::DeallocExistentialBox(dealloc) => {
                let (cell, contents) =
                    (self.word(dealloc.cell)?, self.formal_repr(dealloc.concrete)?);
                self.e.free_box(cell, &contents).map(nothing)
            }
            Inst::ProjectExistentialBox(project) => self.interior(project.cell, HEADER),
            Inst::OpenExistentialBox(open) => self.interior(open.cell, HEADER),
            Inst::CheckedCastBr(cast) => {
                let (word, failed) = (self.word(cast.value)?, self.e.block());
                self.leave_unless_subtype(cast.value, cast.target_type, failed)?;
                self.go_to(cast.success, &[word])?;
                self.e.enter(failed);
                self.go_to(cast.failure, &[word]).map(nothing)
            }
            Inst::UnconditionalCheckedCast(cast) => {
                let failed = self.cast_failure(cast.target_type);
                self.leave_unless_subtype(cast.value, cast.target_type, failed)?;
                self.reinterpret(cast.value)
            }
            Inst::CheckedCastAddrBr(cast) => {
                let has_succeeded = self.cast_memory(
                    [cast.source, cast.destination],
                    [cast.source_type, cast.target_type],
                )?;
                let (success, failure) =
                    (self.target(cast.success, &[])?, self.target(cast.failure, &[])?);
                self.e.branch(has_succeeded, (success, &[]), (failure, &[]));
                Ok(Values::new())
            }
            Inst::UnconditionalCheckedCastAddr(cast) => {
                let has_succeeded = self.cast_memory(
                    [cast.source, cast.destination],
                    [cast.source_type, cast.target_type],
                )?;
                let (done, failed) = (self.e.block(), self.cast_failure(cast.target_type));
                self.e.branch(has_succeeded, (done, &[]), (failed, &[]));
                Ok(self.e.enter(done))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn metatype(&mut self, instance: Type) -> Result<Values> {
        let number = self.e.note(Fact::Named, instance)?;
        Ok(one(self.e.word(number)))
    }

    /// The dynamic type of `value`, or if it `opens` that of what this existential holds.
    fn type_of_value(&mut self, value: ValueId, opens: bool) -> Result<Values> {
        let (values, repr) = self.typed(value)?;
        let (ty, concrete) = (repr.layout.ty, &self.e.program.concrete);
        let is_error = concrete.is_error(ty);
        if opens && (is_error || matches!(repr.layout.shape, Shape::Existential)) {
            let number =
                if is_error { self.e.error_number(values[0]) } else { values[values.len() - 1] };
            let mut classes = self.e.ask(Fact::Erased, self.e.bound(ty));
            classes.retain(|&ty| self.e.program.concrete.is_class(ty));
            let (other, done) = (self.e.block(), self.e.block_with([I64]));
            for (arm, ()) in
                self.e.switch_types(number, classes.into_iter().map(|ty| (ty, ())), Some(other))?
            {
                self.e.enter(arm);
                let object =
                    if is_error { self.e.read(I64, values[0], HEADER as i32) } else { values[0] };
                let class = self.e.number_of(object);
                self.e.jump(done, &[class]);
            }
            self.e.enter(other);
            return Ok(self.e.merge(done, &[number]));
        }
        let is_opened = matches!(concrete.types.kind(ty), TypeKind::Opened { .. });
        if concrete.is_class(ty) || is_opened || opens && concrete.is_class_bound(ty) {
            return Ok(one(self.e.number_of(values[0])));
        }
        self.metatype(ty)
    }

    fn deinit_existential(&mut self, existential: ValueId) -> Result<Values> {
        let (address, ty) = (self.word(existential)?, self.type_of(existential));
        let (number, boxed, inline) =
            (self.e.erased_number(address), self.e.boxed_types(ty)?, self.e.block());
        let arms = self.e.switch_each_type(number, boxed, Some(inline))?;
        self.in_arms(arms, Vec::new(), |this, inner| {
            let (cell, contents) = (this.e.read(I64, address, 0), this.e.repr(inner)?);
            this.e.free_box(cell, &contents).map(nothing)
        });
        Ok(self.e.merge(inline, &[]))
    }

    fn cast_failure(&mut self, target: Type) -> Block {
        let target = self.formal(target);
        self.e
            .failure(&format!("the value cannot be cast to {}", self.view.types().display(target)))
    }

    /// Goes to `failed` unless the object or metatype `value` is one of the type `target`.
    fn leave_unless_subtype(&mut self, value: ValueId, target: Type, failed: Block) -> Result {
        let (types, is_exact) = (self.view.types(), self.has(Flag::Exact));
        let (word, ty, target) = (self.word(value)?, self.type_of(value), self.formal(target));
        let wrapped = types.optional_payload(ty);
        if wrapped.is_some() {
            let some = self.e.block();
            self.e.branch(word, (some, &[]), (failed, &[]));
            self.e.enter(some);
        }
        let target = self.e.program.concrete.unlowered(target);
        let dynamic = self.e.dynamic_types(word, wrapped.unwrap_or(ty)).ok_or(Obstacle::Misfit)?;
        let (fits, mut cases) = (self.e.block(), Vec::new());
        for (numbered, ty) in dynamic.types {
            let is_one =
                ty == target || !is_exact && self.e.program.concrete.is_subtype(ty, target);
            cases.push((
                self.e.program.census.number(numbered)?,
                if is_one { fits } else { failed },
            ));
        }
        self.e.switch(dynamic.number, cases, None);
        self.e.enter(fits);
        Ok(())
    }

    /// Casts from one address to another, and says whether it could.
    fn cast_memory(
        &mut self,
        [source, destination]: [ValueId; 2],
        [from, to]: [Type; 2],
    ) -> Result<Value> {
        let (ends, from, to) = (
            [self.word(source)?, self.word(destination)?],
            self.formal_repr(from)?,
            self.formal(to),
        );
        let has_succeeded = self.e.call_routine(Routine::Cast(from.layout.ty, to), &ends)?[0];
        if self.has(Flag::TakeOnSuccess) {
            let done = self.e.only_if(has_succeeded);
            self.e.count_at(Op::Release, &from, ends[0])?;
            self.e.merge(done, &[]);
        } else if !self.has(Flag::CopyOnSuccess) {
            self.e.count_at(Op::Release, &from, ends[0])?;
        }
        Ok(has_succeeded)
    }
}
