//! Destroys objects and boxes, each by a routine of its own.
//!
//! A routine releases the fields in order, the last one by a tail call after freeing the memory.
//! It does not call itself either: an object that waits for a field of its own kind holds, in place
//! of that field, the object that waits for it in turn. So lists and trees die without a stack.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, Value};

use ir_core::Type;

use super::heap::HEADER;
use super::objects::DYING;
use crate::census::Fact;
use crate::emit::Emitter;
use crate::emit::calls::Callee;
use crate::emit::counting::{Op, Then};
use crate::error::Result;
use crate::repr::Repr;
use crate::routine::Routine;

/// A part of an object, by its offset and type.
pub type Place = (u32, Type);

/// One part of destroying an object.
pub enum Step {
    /// Calls a routine with the object.
    Run(Routine),
    Destroy(Place),
}

/// What a reference may refer to.
#[derive(Clone, Copy)]
pub(super) enum Referent {
    Object(Type),
    Box(Type),
}

impl Emitter<'_, '_> {
    pub(super) fn stored_properties(&mut self, class: Type) -> Result<Vec<Place>> {
        let class = self.program.concrete.class(class)?;
        Ok(class.fields.iter().map(|(_, field)| (field.offset, field.layout.ty)).collect())
    }

    pub fn define_drop_box(&mut self, contents: Type) -> Result {
        let repr = self.repr(contents)?;
        self.destroy(vec![Step::Destroy((HEADER, contents))], false, |this, cell| {
            this.free_box(cell, &repr)
        })
    }

    /// `places` without the trivial ones, and with structs and tuples taken apart.
    pub(super) fn counted_leaves(&mut self, places: &[Place]) -> Result<Vec<(u32, Rc<Repr>)>> {
        let (mut leaves, mut pending) = (Vec::new(), Vec::from_iter(places.iter().rev().copied()));
        while let Some((offset, ty)) = pending.pop() {
            let repr = self.repr(ty)?;
            match repr.layout.fields() {
                _ if repr.is_trivial() => {}
                fields if fields.is_empty() || repr.layout.deinit.is_some() => {
                    leaves.push((offset, repr))
                }
                fields => {
                    pending.extend(fields.iter().rev().map(|it| (offset + it.offset, it.layout.ty)))
                }
            }
        }
        Ok(leaves)
    }

    /// `steps`, with each place that is destroyed taken apart.
    fn by_leaves(&mut self, steps: Vec<Step>) -> Result<Vec<Step>> {
        let mut leaves = Vec::new();
        for step in steps {
            match step {
                Step::Run(_) => leaves.push(step),
                Step::Destroy(place) => {
                    let parts = self.counted_leaves(&[place])?.into_iter();
                    leaves.extend(parts.map(|(at, repr)| Step::Destroy((at, repr.layout.ty))));
                }
            }
        }
        Ok(leaves)
    }

    /// Writes a routine that takes its argument through `steps`, and frees it. If it `is_watched`,
    /// by references that count for nothing, it stays until the very end.
    fn destroy(
        &mut self,
        steps: Vec<Step>,
        is_watched: bool,
        free: impl FnOnce(&mut Self, Value) -> Result,
    ) -> Result {
        let mut leaves = self.by_leaves(steps)?;
        let last = leaves.pop_if(|step| matches!(step, Step::Destroy(_)) && !is_watched);
        let (start, none) = (self.block_with([I64; 2]), self.word(0u64));
        // The object that is being destroyed, and the one that waits for it.
        let mut pair = self.merge(start, &[self.params[0], none]);
        let runs_code = leaves.iter().any(|step| matches!(step, Step::Run(_)));
        if let Routine::DropObject(class) = self.program.routines[self.id.0].routine
            && (runs_code || is_watched || self.has_prefix(class))
        {
            self.start_dying(pair[0]);
        }
        let mut resumptions = Vec::new();
        for step in leaves {
            let (offset, repr) = match step {
                Step::Destroy((offset, ty)) => (offset, self.repr(ty)?),
                Step::Run(routine) => {
                    self.call_routine(routine, &[pair[0]])?;
                    continue;
                }
            };
            let (again, next) = (self.block_with([I64]), self.block_with([I64; 2]));
            let values = self.load(&repr.slots, pair[0], offset);
            self.count(Op::Release, &repr, &values, Then::Descend { again, waiting: None })?;
            self.jump(next, &pair);
            if self.descents.contains(&again) {
                let field = self.enter(again)[0];
                self.write(pair[1], pair[0], offset as i32);
                // In the count, where it also tells weak references that the object is dying.
                self.write_constant(I32, DYING + resumptions.len() as u64, pair[0], 0);
                self.jump(start, &[field, pair[0]]);
                resumptions.push((offset, next));
            }
            pair = self.enter(next);
        }
        let (object, waiting, done) = (pair[0], pair[1], self.block());
        let last = match last {
            Some(Step::Destroy((offset, ty))) => {
                let repr = self.repr(ty)?;
                Some((self.load(&repr.slots, object, offset), repr))
            }
            _ => None,
        };
        free(self, object)?;
        if let Some((values, repr)) = last {
            let again = self.block_with([I64]);
            let waits = if resumptions.is_empty() { self.word(0u64) } else { waiting };
            self.count(Op::Release, &repr, &values, Then::Descend { again, waiting: Some(waits) })?;
            self.jump(done, &[]);
            let field = self.enter(again)[0];
            self.jump(start, &[field, waiting]);
        } else {
            self.jump(done, &[]);
        }
        self.enter(done);
        if !resumptions.is_empty() {
            let finished = self.only_if(waiting);
            self.resume_destroying(waiting, &resumptions);
            self.enter(finished);
        }
        self.finish_with(&[])
    }

    fn resume_destroying(&mut self, object: Value, resumptions: &[(u32, Block)]) {
        let arms: Vec<Block> = resumptions.iter().map(|_| self.block()).collect();
        let count = self.read(I32, object, 0);
        self.switch(count, (DYING..).zip(arms.iter().copied()).collect(), None);
        for (arm, &(offset, next)) in arms.into_iter().zip(resumptions) {
            self.enter(arm);
            let waiting = self.read(I64, object, offset as i32);
            self.jump(next, &[object, waiting]);
        }
    }

    /// Goes to `again` if `destroy` would hand `reference`, of the static type `ty`, to the routine
    /// being written.
    pub fn descend_if_own_kind(
        &mut self,
        destroy: &Routine,
        reference: Value,
        ty: Type,
        again: Block,
    ) -> Result {
        let (own, bound) = (self.program.routines[self.id.0].routine.clone(), self.bound(ty));
        let number = match own {
            _ if own == *destroy => {
                self.descents.insert(again);
                self.jump(again, &[reference]);
                self.enter_dead_code();
                return Ok(());
            }
            _ if *destroy != Routine::DropAny => return Ok(()),
            Routine::DropBox(contents) if bound.is_none() => {
                self.program.census.number(contents)? + 1
            }
            Routine::DropObject(class)
                if bound.is_none_or(|it| self.program.concrete.is_subtype(class, it)) =>
            {
                self.program.census.number(class)?
            }
            _ => return Ok(()),
        };
        let found = self.number_of(reference);
        let is_own = self.compare(IntCC::Equal, found, number);
        self.descents.insert(again);
        self.leave_if(is_own, again, &[reference]);
        Ok(())
    }

    pub fn define_drop_object(&mut self, class: Type) -> Result {
        let object = self.params[0];
        let steps = match self.program.concrete.class_deinit(class) {
            None => self.stored_properties(class)?.into_iter().map(Step::Destroy).collect(),
            Some(deinit) => match self.deinit_steps(class, deinit.function) {
                Some(steps) => steps,
                None => {
                    self.start_dying(object);
                    let deinit = Callee::Routine(self.instance(&deinit, &[])?);
                    return self.tail_call(&deinit, &[object]);
                }
            },
        };
        let is_watched = !self.ask(Fact::UnsafelyHeld, Some(class)).is_empty();
        self.destroy(steps, is_watched, |this, object| this.free_object(object, &[class]))
    }

    /// Switches on what `reference` refers to.
    pub(super) fn switch_referent(&mut self, reference: Value) -> Result<Vec<(Block, Referent)>> {
        let objects = self.ask(Fact::Allocated, None).into_iter().map(Referent::Object);
        let boxes = self.ask(Fact::Boxed, None).into_iter().map(Referent::Box);
        let (mut arms, mut cases) = (Vec::new(), Vec::new());
        for referent in objects.chain(boxes) {
            let block = self.block();
            cases.push(match referent {
                Referent::Object(class) => (self.program.census.number(class)?, block),
                Referent::Box(contents) => (self.program.census.number(contents)? + 1, block),
            });
            arms.push((block, referent));
        }
        let number = self.number_of(reference);
        self.switch(number, cases, None);
        Ok(arms)
    }

    pub fn define_drop_any(&mut self) -> Result {
        let reference = self.params[0];
        for (arm, referent) in self.switch_referent(reference)? {
            self.enter(arm);
            let routine = match referent {
                Referent::Object(class) => Routine::DropObject(class),
                Referent::Box(contents) => Routine::DropBox(contents),
            };
            self.tail_call_routine(routine, &[reference])?;
        }
        Ok(())
    }
}
