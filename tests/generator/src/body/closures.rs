//! Closures on the heap and on the stack.

use ir_core::{Flag, SilType, TypeList, ValueId, ValueList};

use super::integers::apply;
use super::memory::Place;
use super::{Body, Cleanup};
use crate::world::{Capture, ClosureBody, Form, Ty};

impl Body<'_, '_> {
    fn existing_cell(&mut self, ty: Ty) -> Option<ValueId> {
        let places = self.scope.places.iter().filter(|place| place.ty == ty);
        let cells: Vec<ValueId> = places.filter_map(|place| place.cell).collect();
        self.pick(cells)
    }

    /// A closure of the type `ty` that owns what it captures, and that the caller must consume.
    pub(super) fn heap_closure(&mut self, body: &ClosureBody, ty: Ty) -> ValueId {
        let captures: ValueList = (body.captures.iter())
            .map(|&capture| match capture {
                Capture::Value(ty) => self.owned(ty),
                Capture::Cell(ty) | Capture::Variable(ty) => match self.existing_cell(ty) {
                    Some(cell) => self.emit().copy_value(cell),
                    None => self.new_cell(ty),
                },
            })
            .collect();
        let function = self.emit().reference_to(body.function);
        let (thin, thick) = (self.editor.ty(function), self.world.object(ty));
        if captures.is_empty() {
            return self.emit().thin_to_thick_function(function, thick);
        }
        let mut cursor = self.emit();
        cursor.flag(Flag::CalleeGuaranteed).partial_apply(function, captures, TypeList::EMPTY, thin)
    }

    /// A closure that does not escape, for the rest of the scope.
    pub(super) fn callback(&mut self) -> ValueId {
        let world = self.world;
        if let Some(callback) = self.pick(self.scope.callbacks.clone()).filter(|_| self.one_in(3)) {
            return callback;
        }
        let callback = match self.type_where(|ty| matches!(world[ty].form, Form::Closure(_))) {
            Some(ty) if self.one_in(3) => {
                let closure = self.alive(ty);
                self.defer(Cleanup::Pin(closure));
                self.emit().convert_escape_to_noescape(closure, SilType::object(world.callback))
            }
            _ => self.stack_closure(),
        };
        self.defer(Cleanup::Destroy(callback));
        callback
    }

    fn stack_closure(&mut self) -> ValueId {
        let bodies = &self.world.callback_bodies;
        let body = &bodies[self.rng.usize(..bodies.len())];
        let captures: ValueList = (body.captures.iter())
            .map(|&capture| match capture {
                Capture::Value(ty) => {
                    let value = self.alive(ty);
                    self.defer(Cleanup::Pin(value));
                    value
                }
                Capture::Cell(ty) => {
                    self.existing_cell(ty).unwrap_or_else(|| self.boxed_variable(ty))
                }
                Capture::Variable(ty) => {
                    let place = self.variable_of(ty, |place| place.is_writable);
                    let place = place.unwrap_or_else(|| self.stack_variable(ty));
                    self.restrict(place, |place| place.is_shared = true);
                    place.address
                }
            })
            .collect();
        let function = self.emit().reference_to(body.function);
        let thin = self.editor.ty(function);
        let mut cursor = self.emit();
        cursor.flag(Flag::CalleeGuaranteed).flag(Flag::OnStack);
        cursor.partial_apply(function, captures, TypeList::EMPTY, thin)
    }

    pub(super) fn call_closure(&mut self, closure: ValueId) -> ValueId {
        let argument = self.operand();
        apply(&mut self.emit(), closure, &[argument])
    }

    /// Makes a closure, and calls it before and after some statements.
    pub(super) fn closure_statement(&mut self) {
        let world = self.world;
        let Some(ty) = self.type_where(|ty| matches!(world[ty].form, Form::Closure(_))) else {
            return;
        };
        self.inheriting(|body| {
            let closure = if body.rng.bool() {
                body.callback()
            } else {
                let closure = body.fresh(ty);
                body.defer(Cleanup::Pin(closure));
                body.adopt(closure, ty)
            };
            body.call_and_observe(closure);
            body.statements();
            body.call_and_observe(closure);
        });
    }

    pub(super) fn call_and_observe(&mut self, closure: ValueId) {
        if self.may_dispatch() {
            let result = self.call_closure(closure);
            self.observe(result);
        }
    }

    /// Takes what a closure has captured into the scope of its body.
    pub(super) fn receive_capture(&mut self, value: ValueId, capture: Capture) {
        let place = match capture {
            Capture::Value(ty) => {
                self.offer(value, ty);
                return;
            }
            Capture::Variable(ty) => Place::shared(value, ty),
            Capture::Cell(ty) => Place {
                cell: Some(value),
                ..Place::shared(self.emit().project_box(value, 0u32), ty)
            },
        };
        self.scope.places.push(place);
        if self.rng.bool() {
            self.scoped(|body| body.overwrite(place));
        }
    }
}
