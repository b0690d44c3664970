//! Destroys objects and boxes, each by a routine of its own, and finds those that are still alive.
//!
//! A routine reads the fields, frees the memory, and releases the last field by a tail call.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use ir_concrete::FIRST_VALID;
use ir_core::Type;

use super::Word;
use super::heap::HEADER;
use super::objects::{IS_LENT, MARK};
use crate::census::Fact;
use crate::emit::calls::Callee;
use crate::emit::counting::{Op, Then};
use crate::emit::{Emitter, Values};
use crate::error::Result;
use crate::repr::Repr;
use crate::routine::Routine;

/// A part of an object, by its offset and type.
pub type Place = (u32, Type);

/// What a reference may refer to.
#[derive(Clone, Copy)]
enum Referent {
    Object(Type),
    Box(Type),
}

impl Emitter<'_, '_> {
    fn load_places(&mut self, object: Value, places: &[Place]) -> Result<Vec<(Rc<Repr>, Values)>> {
        let load = |&(offset, ty): &Place| {
            let repr = self.repr(ty)?;
            let values = self.load(&repr.slots, object, offset);
            Ok((repr, values))
        };
        places.iter().map(load).collect()
    }

    fn finish_counting(&mut self, op: Op, fields: &[(Rc<Repr>, Values)]) -> Result {
        let fields = fields.iter().map(|(repr, values)| (&**repr, &values[..]));
        self.count_each(op, fields.collect(), Then::Return)?;
        self.finish_with(&[])
    }

    fn stored_properties(&mut self, class: Type) -> Result<Vec<Place>> {
        let class = self.program.concrete.class(class)?;
        Ok(class.fields.iter().map(|(_, field)| (field.offset, field.layout.ty)).collect())
    }

    pub fn define_drop_box(&mut self, contents: Type) -> Result {
        let cell = self.params[0];
        let fields = self.load_places(cell, &[(HEADER, contents)])?;
        self.free_box(cell, &fields[0].0)?;
        self.finish_counting(Op::Release, &fields)
    }

    pub fn define_drop_object(&mut self, class: Type) -> Result {
        let object = self.params[0];
        let places = match self.program.concrete.class_deinit(class) {
            None => self.stored_properties(class)?,
            Some(deinit) => match self.program.plain_deinit(class, deinit.function) {
                Some(places) => places,
                None => {
                    self.start_dying(object);
                    let deinit = Callee::Routine(self.instance(&deinit, &[])?);
                    return self.tail_call(&deinit, &[object]);
                }
            },
        };
        let fields = self.load_places(object, &places)?;
        self.free_object(object, &[class])?;
        self.finish_counting(Op::Release, &fields)
    }

    /// Switches on what `reference` refers to.
    fn switch_referent(&mut self, reference: Value) -> Result<Vec<(Block, Referent)>> {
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

    pub fn define_mark(&mut self) -> Result {
        let (reference, state, done) = (self.params[0], self.state(), self.block());
        // A global that has not been initialized holds zeros.
        let is_nil = self.compare(IntCC::UnsignedLessThan, reference, FIRST_VALID);
        self.leave_if(is_nil, done, &[]);
        let (search, mark) =
            (self.read(I8, state, Word::Search.offset()), self.read(I8, reference, MARK));
        let is_marked = self.ins().icmp(IntCC::Equal, search, mark);
        self.leave_if(is_marked, done, &[]);
        self.write(search, reference, MARK);
        let is_lent = self.read(I8, reference, IS_LENT);
        let is_counted = self.compare(IntCC::Equal, is_lent, 0u64);
        let (more, known) =
            (self.resize(is_counted, I64), self.read(I64, state, Word::Reachable.offset()));
        let reachable = self.ins().iadd(known, more);
        self.write(reachable, state, Word::Reachable.offset());
        for (arm, referent) in self.switch_referent(reference)? {
            self.enter(arm);
            let places = match referent {
                Referent::Object(class) => self.stored_properties(class)?,
                Referent::Box(contents) => vec![(HEADER, contents)],
            };
            let fields = self.load_places(reference, &places)?;
            self.finish_counting(Op::Trace, &fields)?;
        }
        self.enter(done);
        self.finish_with(&[])
    }
}
