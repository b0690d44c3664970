//! Global variables and static objects, whose initializers all run before the entry does.

use std::rc::Rc;

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::{I8, I64};
use ir_core::GlobalId;

use super::Word;
use super::heap::HEADER;
use super::objects::{PREFIX, Storage};
use crate::emit::Emitter;
use crate::error::Result;

use crate::repr::Repr;
use crate::routine::{Datum, Routine};

impl Emitter<'_, '_> {
    /// The globals that the program uses.
    pub fn globals(&mut self) -> Vec<GlobalId> {
        self.notes.globals = Some(self.program.globals.len());
        self.program.globals.clone()
    }

    pub fn define_startup(&mut self) -> Result {
        let (state, done) = (self.state(), self.block());
        let has_started = self.read(I8, state, Word::HasStarted.offset());
        self.leave_if(has_started, done, &[]);
        self.write_constant(I8, 1, state, Word::HasStarted.offset());
        for global in self.globals() {
            let concrete = &self.program.concrete;
            if concrete.is_empty_array(global)
                || concrete.module.global(global).initializer.is_some()
            {
                self.call_routine(Routine::Initializer(global), &[])?;
            }
        }
        self.merge(done, &[]);
        self.finish_with(&[])
    }

    /// The object that all empty arrays share: a count of zero, and a capacity of zero with a flag.
    pub fn define_empty_array(&mut self, id: GlobalId) -> Result {
        let object = self.static_object(id, HEADER + 16);
        self.write_header(object, 0, Storage::Static);
        self.write_constant(I64, 1, object, HEADER as i32 + 8);
        self.finish_with(&[])
    }

    /// The address of a global, and its type unless it is the storage of the empty array.
    pub fn global(&mut self, id: GlobalId) -> Result<(Value, Option<Rc<Repr>>)> {
        if self.program.concrete.is_empty_array(id) {
            self.program.datum(Datum::Global(id), 0);
            return Ok((self.static_object(id, 0), None));
        }
        let ty = self.program.concrete.module.global(id).ty.ty.ty();
        let ty = self.program.concrete.resolve(ty, &[]);
        let repr = self.repr(ty)?;
        Ok((self.address_of(Datum::Global(id), repr.layout.size), Some(repr)))
    }

    /// The object of the global `id`, which has at least `size` bytes.
    pub fn static_object(&mut self, id: GlobalId, size: u32) -> Value {
        let start = self.address_of(Datum::Object(id), PREFIX + size);
        self.offset(start, PREFIX)
    }
}
