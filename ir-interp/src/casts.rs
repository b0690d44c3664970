//! Existentials and dynamic casts.

use std::rc::Rc;

use ir_core::types::TypeKind;
use ir_core::{Name, Type};

use crate::heap::{Contents, Storage};
use crate::layout::{self, EXISTENTIAL_BUFFER, Layout, Shape, Tagged};
use crate::machine::{Machine, Step, undefined};
use crate::word::{self, Word, Words};

/// Which word of an existential holds its type.
pub const TYPE_WORD: usize = EXISTENTIAL_BUFFER as usize / 8;

impl Machine<'_> {
    /// The word that stands for `ty` in a metatype or an existential.
    pub(crate) fn type_word(&mut self, ty: Type) -> Word {
        *self.type_words.entry(ty).or_insert_with(|| {
            self.word_types.push(ty);
            Word::handle(self.word_types.len() - 1)
        })
    }

    /// The inverse of [`Self::type_word`].
    pub(crate) fn word_type(&self, word: Word) -> Step<Type> {
        match self.word_types.get(word.handle_index()) {
            Some(&ty) => Ok(ty),
            None => undefined("this value holds no type"),
        }
    }

    /// A new box for a value of the type `layout`.
    pub(crate) fn allocate_box(&mut self, layout: &Rc<Layout>) -> Step<Word> {
        self.allocate_object(layout.size, Contents::Box(layout.clone()), Storage::Heap)
    }

    /// A new box that takes over `value`.
    pub(crate) fn boxed(&mut self, value: &[Word], layout: &Rc<Layout>) -> Step<Word> {
        let cell = self.allocate_box(layout)?;
        self.write(cell, value, layout.size)?;
        Ok(cell)
    }

    /// The type of what the box `cell` holds.
    pub(crate) fn box_layout(&mut self, cell: Word) -> Step<Rc<Layout>> {
        match &self.heap.live(cell)?.contents {
            Contents::Box(layout) => Ok(layout.clone()),
            _ => undefined("this refers to no box"),
        }
    }

    /// The type of `value` at run time: the class of an object, or else `ty`.
    pub(crate) fn dynamic_type(&mut self, value: &[Word], ty: Type) -> Step<Type> {
        match (self.types.kind(ty), value) {
            (TypeKind::Metatype { .. } | TypeKind::ExistentialMetatype { .. }, [word]) => {
                Ok(self.concrete.metatype(self.word_type(*word)?))
            }
            (_, [word]) if self.concrete.is_object(ty) => self.class_of(*word),
            _ => Ok(ty),
        }
    }

    /// The value inside an existential that keeps it in a buffer or a box, and its type.
    pub(crate) fn unwrap_existential(
        &mut self,
        value: &[Word],
        ty: Type,
    ) -> Step<Option<(Words, Type)>> {
        let layout = match self.concrete.layout(ty)?.shape {
            Shape::Existential => {
                let layout = self.concrete.layout(self.word_type(value[TYPE_WORD])?)?;
                if layout.fits_buffer() {
                    return Ok(Some((word::extract(value, 0, layout.size), layout.ty)));
                }
                layout
            }
            _ if self.concrete.is_error(ty) => self.box_layout(value[0])?,
            _ => return Ok(None),
        };
        Ok(Some((self.read(value[0], &layout)?, layout.ty)))
    }

    /// A copy of `value`, which has the formal type `from`, as the formal type `to`.
    pub(crate) fn cast(&mut self, value: &[Word], from: Type, to: Type) -> Step<Option<Words>> {
        let types = self.types;
        if from == to {
            self.retain_all(value)?;
            return Ok(Some(value.into()));
        }
        if let Some(wrapped) = types.optional_payload(from) {
            let is_some = self
                .concrete
                .layout(from)?
                .cases()
                .is_some_and(|cases| Some(cases.case_of(value, 0)) == cases.index(Name::SOME));
            if is_some {
                let payload = word::extract(value, 0, self.concrete.layout(wrapped)?.size);
                if let Some(result) = self.cast(&payload, wrapped, to)? {
                    return Ok(Some(result));
                }
            } else if types.optional_payload(to).is_some() {
                return self.optional(to, None).map(Some);
            }
        } else if let Some((inner, ty)) = self.unwrap_existential(value, from)? {
            return self.cast(&inner, ty, to);
        }
        if let Some(wrapped) = types.optional_payload(to) {
            let payload = self.cast(value, from, wrapped)?;
            return payload.map(|payload| self.optional(to, Some(&payload))).transpose();
        }
        if let (TypeKind::Tuple(_), TypeKind::Tuple(_)) = (types.kind(from), types.kind(to)) {
            return self.cast_tuple(value, from, to);
        }
        let dynamic = self.dynamic_type(value, from)?;
        if !self.concrete.is_subtype(dynamic, to) {
            return Ok(None);
        }
        self.retain_all(value)?;
        self.wrap(value, dynamic, to).map(Some)
    }

    fn cast_tuple(&mut self, value: &[Word], from: Type, to: Type) -> Step<Option<Words>> {
        let (from, to) = (self.concrete.layout(from)?, self.concrete.layout(to)?);
        if from.fields().len() != to.fields().len() {
            return Ok(None);
        }
        let mut result = word::zeros(to.size);
        for (from, to) in from.fields().iter().zip(to.fields()) {
            let Some(part) =
                self.cast(&layout::extract(from, value), from.layout.ty, to.layout.ty)?
            else {
                self.schedule_releases(&result);
                return Ok(None);
            };
            word::copy_bytes(&mut result, to.offset, &part, 0, to.layout.size);
        }
        Ok(Some(result))
    }

    pub(crate) fn optional(&mut self, ty: Type, payload: Option<&[Word]>) -> Step<Words> {
        let layout = self.concrete.layout(ty)?;
        let mut words = word::zeros(layout.size);
        words.iter_mut().zip(payload.unwrap_or_default()).for_each(|(to, from)| *to = *from);
        if let Some(cases) = layout.cases()
            && let Some(case) = cases.index(if payload.is_some() { Name::SOME } else { Name::NONE })
        {
            cases.set_case(&mut words, 0, case);
        }
        Ok(words)
    }

    /// Takes `value` of the type `ty` into its supertype `target`.
    fn wrap(&mut self, value: &[Word], ty: Type, target: Type) -> Step<Words> {
        let (inner, outer) = (self.concrete.layout(ty)?, self.concrete.layout(target)?);
        let mut words = word::zeros(outer.size);
        let is_buffer = matches!(outer.shape, Shape::Existential);
        if self.concrete.is_error(target) || is_buffer && !inner.fits_buffer() {
            words[0] = self.boxed(value, &inner)?;
        } else {
            words.iter_mut().zip(value).for_each(|(to, from)| *to = *from);
        }
        if is_buffer {
            words[TYPE_WORD] = self.type_word(ty);
        }
        Ok(words)
    }
}
