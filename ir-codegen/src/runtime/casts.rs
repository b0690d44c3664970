//! Dynamic casts. Each pair of static types gets a routine, which switches on the dynamic type.

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use ir_concrete::{Shape, Transfer};
use ir_core::types::TypeKind;
use ir_core::{Name, Type};

use crate::census::Fact;
use crate::emit::Emitter;
use crate::emit::counting::Op;
use crate::error::Result;
use crate::repr::Repr;
use crate::routine::Routine;

/// The dynamic types that a reference or a metatype may have.
pub struct DynamicTypes {
    /// The number that tells which it has.
    pub number: Value,
    /// For each, the type that has this number, and the dynamic type itself.
    pub types: Vec<(Type, Type)>,
}

impl Emitter<'_, '_> {
    /// What the `word` of the static type `ty` may be, if that is a class or a metatype.
    pub fn dynamic_types(&mut self, word: Value, ty: Type) -> Option<DynamicTypes> {
        let concrete = &self.program.concrete;
        let kind = concrete.types.kind(ty);
        if matches!(kind, TypeKind::Metatype { .. } | TypeKind::ExistentialMetatype { .. }) {
            let named = self.ask(Fact::Named, None).into_iter();
            let types = named.map(|ty| (ty, self.program.concrete.metatype(ty))).collect();
            return Some(DynamicTypes { number: word, types });
        }
        let is_object = concrete.is_object(ty)
            || matches!(kind, TypeKind::Opened { .. })
            || [Type::NATIVE_OBJECT, Type::ANY_OBJECT].contains(&ty);
        is_object.then(|| DynamicTypes {
            number: self.number_of(word),
            types: self
                .ask(Fact::Allocated, self.bound(ty))
                .into_iter()
                .map(|ty| (ty, ty))
                .collect(),
        })
    }

    fn answer(&mut self, has_succeeded: bool) -> Result {
        let answer = self.ins().iconst(I8, i64::from(has_succeeded));
        self.finish_with(&[answer])
    }

    /// Goes on if the cast succeeds, and otherwise at the block that this gives.
    fn only_if_cast(&mut self, from: Type, to: Type, ends: [Value; 2]) -> Result<Block> {
        let has_succeeded = self.call_routine(Routine::Cast(from, to), &ends)?[0];
        Ok(self.only_if(has_succeeded))
    }

    pub fn define_cast(&mut self, from: Type, to: Type) -> Result {
        let (types, ends) = (self.program.concrete.types, [self.params[0], self.params[1]]);
        let (source, target) = (self.repr(from)?, self.repr(to)?);
        if from == to {
            self.copy_value(&source, ends, Transfer::COPY)?;
            return self.answer(true);
        }
        if let Some(wrapped) = types.optional_payload(from) {
            let values = self.load(&source.slots, ends[0], 0);
            let none = self.only_if_case(&source, &values, source.case(Name::SOME)?)?;
            let failed = self.only_if_cast(wrapped, to, ends)?;
            self.answer(true)?;
            self.enter(none);
            if types.optional_payload(to).is_some() {
                self.inject(&target, target.case(Name::NONE)?, ends[1])?;
                self.answer(true)?;
            }
            self.merge(failed, &[]);
        } else if matches!(source.layout.shape, Shape::Existential)
            || self.program.concrete.is_error(from)
        {
            return self.cast_contents(&source, to, ends);
        }
        if let Some(wrapped) = types.optional_payload(to) {
            let failed = self.only_if_cast(from, wrapped, ends)?;
            self.inject(&target, target.case(Name::SOME)?, ends[1])?;
            self.answer(true)?;
            self.enter(failed);
        } else if let (TypeKind::Tuple(_), TypeKind::Tuple(_)) = (types.kind(from), types.kind(to))
        {
            self.cast_elements(&source, &target, ends)?;
        } else {
            self.cast_to_supertype(&source, &target, ends)?;
        }
        self.answer(false)
    }

    fn cast_contents(&mut self, source: &Repr, to: Type, [from, into]: [Value; 2]) -> Result {
        let number = match source.is_reference() {
            true => {
                let cell = self.read(I64, from, 0);
                self.error_number(cell)
            }
            false => self.erased_number(from),
        };
        let erased = self.ask(Fact::Erased, self.bound(source.layout.ty));
        for (arm, inner) in self.switch_each_type(number, erased, None)? {
            self.enter(arm);
            let repr = self.repr(inner)?;
            let contents = self.project_existential(source, &repr, from);
            self.tail_call_routine(Routine::Cast(inner, to), &[contents, into])?;
        }
        Ok(())
    }

    /// Returns if every element can be cast.
    fn cast_elements(&mut self, source: &Repr, target: &Repr, [from, into]: [Value; 2]) -> Result {
        let (sources, targets) = (source.layout.fields(), target.layout.fields());
        if sources.len() != targets.len() {
            return Ok(());
        }
        let mut failures = Vec::new();
        for (source, target) in sources.iter().zip(targets) {
            let ends = [self.offset(from, source.offset), self.offset(into, target.offset)];
            failures.push(self.only_if_cast(source.layout.ty, target.layout.ty, ends)?);
        }
        self.answer(true)?;
        // Each failure destroys the element before it, and goes on as if that had failed.
        for (index, &failed) in failures.iter().enumerate().rev() {
            self.merge(failed, &[]);
            if let Some(before) = index.checked_sub(1) {
                let address = self.offset(into, targets[before].offset);
                self.count_at(Op::Release, &target.parts[before].repr, address)?;
            }
        }
        Ok(())
    }

    /// Returns if the dynamic type of the source is a subtype of the target.
    fn cast_to_supertype(
        &mut self,
        source: &Repr,
        target: &Repr,
        [from, into]: [Value; 2],
    ) -> Result {
        let (ty, to) = (source.layout.ty, target.layout.ty);
        let wraps =
            matches!(target.layout.shape, Shape::Existential) || self.program.concrete.is_error(to);
        let word = self.load(&source.slots, from, 0).first().copied();
        let dynamic = match word.and_then(|word| self.dynamic_types(word, ty)) {
            Some(dynamic) => dynamic,
            None => {
                let number = self.program.census.number(ty)?;
                DynamicTypes { number: self.word(number), types: vec![(ty, ty)] }
            }
        };
        // Wrapping a metatype as its dynamic type would name a new type, and so on for ever.
        let is_metatype = matches!(self.program.concrete.types.kind(ty), TypeKind::Metatype { .. });
        let concrete = &mut self.program.concrete;
        let fitting = dynamic.types.into_iter().filter(|&(_, ty)| concrete.is_subtype(ty, to));
        let wrapped = |dynamic| wraps.then_some(if is_metatype { ty } else { dynamic });
        let keyed: Vec<_> = fitting.map(|(numbered, ty)| (numbered, wrapped(ty))).collect();
        let failed = self.block();
        for (arm, wrapped) in self.switch_types(dynamic.number, keyed, Some(failed))? {
            self.enter(arm);
            let into = match wrapped {
                Some(inner) => {
                    let inner = self.repr(inner)?;
                    self.init_existential(target, &inner, into)?
                }
                None => into,
            };
            self.copy_value(source, [from, into], Transfer::COPY)?;
            self.answer(true)?;
        }
        self.enter(failed);
        Ok(())
    }
}
