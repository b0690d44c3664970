//! Existentials that keep their value in a buffer, or in a box if it does not fit.
//!
//! Copies share the box until one of them is opened to be changed.

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I64;
use ir_concrete::{EXISTENTIAL_BUFFER, Shape, Transfer};
use ir_core::Type;

use super::heap::HEADER;
use crate::census::Fact;
use crate::emit::Emitter;
use crate::emit::counting::{Op, Then};
use crate::error::Result;
use crate::repr::{Repr, chunks};

impl Emitter<'_, '_> {
    /// The number of the type in the existential at `address`.
    pub fn erased_number(&mut self, address: Value) -> Value {
        self.read(I64, address, EXISTENTIAL_BUFFER as i32)
    }

    /// The number of the type in an `any Error`.
    pub fn error_number(&mut self, cell: Value) -> Value {
        let number = self.number_of(cell);
        self.offset(number, -1)
    }

    /// Prepares the existential at `address` for a value, and gives the address for that.
    pub fn init_existential(
        &mut self,
        outer: &Repr,
        inner: &Repr,
        address: Value,
    ) -> Result<Value> {
        let number = self.note(Fact::Erased, inner.layout.ty)?;
        if matches!(outer.layout.shape, Shape::Existential) {
            self.write_constant(I64, number, address, EXISTENTIAL_BUFFER as i32);
            if inner.layout.fits_buffer() {
                return Ok(address);
            }
        }
        let cell = self.allocate_box(inner)?;
        self.write(cell, address, 0);
        Ok(self.offset(cell, HEADER))
    }

    /// The address of the value in the existential at `address`, which is known to be an `inner`.
    pub fn project_existential(&mut self, outer: &Repr, inner: &Repr, address: Value) -> Value {
        if matches!(outer.layout.shape, Shape::Existential) && inner.layout.fits_buffer() {
            return address;
        }
        let cell = self.read(I64, address, 0);
        self.offset(cell, HEADER)
    }

    /// The types that the existential `ty` may hold in a box.
    pub fn boxed_types(&mut self, ty: Type) -> Result<Vec<Type>> {
        let mut boxed = Vec::new();
        for inner in self.ask(Fact::Erased, self.bound(ty)) {
            boxed.extend((!self.repr(inner)?.layout.fits_buffer()).then_some(inner));
        }
        Ok(boxed)
    }

    /// The address of the value in the existential at `address`, to read or to change.
    pub fn open_existential(&mut self, ty: Type, address: Value, mutates: bool) -> Result<Value> {
        let (number, inline, done) =
            (self.erased_number(address), self.block(), self.block_with([I64]));
        let boxed = self.boxed_types(ty)?.into_iter().map(|ty| (ty, mutates.then_some(ty)));
        for (arm, inner) in self.switch_types(number, boxed, Some(inline))? {
            self.enter(arm);
            if let Some(inner) = inner {
                self.unshare(inner, address)?;
            }
            let cell = self.read(I64, address, 0);
            let contents = self.offset(cell, HEADER);
            self.jump(done, &[contents]);
        }
        self.enter(inline);
        Ok(self.merge(done, &[address])[0])
    }

    fn unshare(&mut self, inner: Type, address: Value) -> Result {
        let (inner, shared, done) = (self.repr(inner)?, self.read(I64, address, 0), self.block());
        let is_unique = self.is_unique(shared);
        self.leave_if(is_unique, done, &[]);
        let own = self.allocate_box(&inner)?;
        let ends = [shared, own].map(|cell| self.offset(cell, HEADER));
        self.copy_value(&inner, ends, Transfer::COPY)?;
        self.write(own, address, 0);
        self.count_reference(Op::Release, shared, Type::NATIVE_OBJECT, Then::GoOn)?;
        self.merge(done, &[]);
        Ok(())
    }

    pub fn count_existential(&mut self, op: Op, values: &[Value], then: Then) -> Result {
        let mut counted = Vec::new();
        for ty in self.ask(Fact::Erased, None) {
            let inner = self.repr(ty)?;
            let is_one_reference = !inner.layout.fits_buffer() || inner.is_reference();
            let held = if is_one_reference { Type::NATIVE_OBJECT } else { ty };
            counted.extend((is_one_reference || !inner.is_trivial()).then_some((ty, held)));
        }
        let (buffer, done) = (chunks(EXISTENTIAL_BUFFER), self.block());
        for (arm, held) in self.switch_types(values[buffer.len()], counted, Some(done))? {
            self.enter(arm);
            let held = self.repr(held)?;
            let values = self.repack(&values[..buffer.len()], &buffer, &held.slots);
            self.count(op, &held, &values, then)?;
            self.jump(done, &[]);
        }
        self.enter(done);
        Ok(())
    }
}
