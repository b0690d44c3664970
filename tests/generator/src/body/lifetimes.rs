//! Statements whose output depends on when an object dies.

use ir_core::types::{TypeKind, Wrapper};
use ir_core::{Flag, SilType, ValueId};

use super::{Body, Cleanup};
use crate::world::INT;

impl Body<'_, '_> {
    /// Makes an object that prints as it dies at the end of the scope, and gives a copy of it,
    /// which the caller must destroy before then.
    fn loud_object(&mut self) -> ValueId {
        let (loud, id) = (self.world.loud, self.operand());
        let object = self.allocate(loud.ty);
        let borrow = self.emit().begin_borrow(object);
        let field = self.emit().ref_element_addr(borrow, loud.field);
        self.store(id, field, INT, Flag::Init);
        self.emit().end_borrow(borrow);
        let holder = match self.rng.u8(..3) {
            0 => {
                let variable = self.emit().flag(Flag::Lexical).move_value(object);
                self.defer(Cleanup::Destroy(variable));
                variable
            }
            1 => {
                self.defer(Cleanup::Destroy(object));
                self.begin_borrow(object, &[Flag::Lexical])
            }
            _ => {
                let slot = self.slot_of(loud.ty, &[Flag::Lexical]);
                self.emit().flag(Flag::Init).store(object, slot);
                self.defer(Cleanup::DestroyAddress(slot));
                return self.emit().flag(Flag::Copy).load(slot);
            }
        };
        self.emit().copy_value(holder)
    }

    /// Makes a deinit barrier the last thing before the objects of the scope die.
    fn defer_barrier(&mut self) {
        let mark = self.operand();
        self.defer(Cleanup::Print(mark));
    }

    pub(super) fn lexical_statement(&mut self) {
        if !self.world.observes_lifetimes {
            return self.nested();
        }
        self.scoped(|body| {
            let copy = body.loud_object();
            body.defer_barrier();
            if body.rng.bool() {
                body.emit().destroy_value(copy);
                return body.statements();
            }
            body.defer(Cleanup::Destroy(copy));
            body.nested();
            let (borrow, field) = (body.begin_borrow(copy, &[]), body.world.loud.field);
            let (field, id) = (body.emit().ref_element_addr(borrow, field), body.integer());
            body.store(id, field, INT, Flag::Assign);
        });
    }

    /// Looks through a weak reference while its object must live, and after it must have died.
    pub(super) fn weak_statement(&mut self) {
        if !self.world.observes_lifetimes {
            return self.nested();
        }
        let (optional, [none, some]) = (self.world.loud.optional, self.world.optional_cases);
        let weak = self.editor.module().cx.ty(TypeKind::Wrapped(Wrapper::Weak, optional));
        self.scoped(|body| {
            let slot = body.slot_of(weak, &[]);
            let nothing = body.emit().r#enum(None, SilType::object(optional), none);
            body.emit().flag(Flag::Init).store_weak(nothing, slot);
            body.defer(Cleanup::DestroyAddress(slot));
            let during = body.scoped(|body| {
                let object = body.loud_object();
                let object = body.emit().r#enum(object, SilType::object(optional), some);
                body.emit().store_weak(object, slot);
                body.emit().destroy_value(object);
                body.scoped(|body| {
                    body.defer_barrier();
                    body.statements();
                });
                body.is_alive(slot)
            });
            let after = body.is_alive(slot);
            let difference = body.binary("sub", during, after);
            body.print(difference);
        });
    }

    fn is_alive(&mut self, weak: ValueId) -> ValueId {
        let cases = self.editor.module().cx.case_list(&self.world.optional_cases);
        let (results, ty) = ([self.literal(0), self.literal(1)], self.world.object(INT));
        let object = self.emit().load_weak(weak);
        let is_alive = self.emit().select_enum(object, &results[..], cases, ty);
        self.emit().destroy_value(object);
        is_alive
    }
}
