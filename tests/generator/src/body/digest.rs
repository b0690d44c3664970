//! Expressions that boil a value of any type down to an integer, so that it can be printed.

use ir_core::types::TypeKind;
use ir_core::{BlockId, CaseList, Flag, Ownership, SilType, TypeList, ValueId, ValueList};

use super::integers::apply;
use super::memory::Place;
use super::{Body, Cleanup, Dispatch};
use crate::world::{Case, Class, Field, Form, INT, Ty};

/// What one call of a method, witness or closure may cost.
pub(super) const DYNAMIC_COST: u32 = 10;

impl Body<'_, '_> {
    /// An integer that depends on `value`, which stays alive.
    pub(super) fn digest(&mut self, value: ValueId, ty: Ty) -> ValueId {
        let world = self.world;
        self.scoped(|body| match &world[ty].form {
            Form::Struct(_) | Form::Tuple(_) => {
                let whole = body.borrowed(value, ty);
                body.digest_parts(ty, |body, index, part| {
                    let value = body.extract(whole, ty, index);
                    body.digest(value, part)
                })
            }
            Form::Enum(cases) if body.one_in(4) => {
                let (results, cases) = body.selection(cases);
                body.emit().select_enum(value, results, cases, world.object(INT))
            }
            Form::Enum(cases) => {
                let whole = body.borrowed(value, ty);
                let arms = body.switch(whole, ty, cases, Ownership::Guaranteed);
                let blocks: Vec<BlockId> = arms.iter().map(|arm| arm.block).collect();
                body.join(&blocks, &[INT], |body, index| match arms[index].payload {
                    Some(payload) => vec![body.digest(payload.id, payload.ty)],
                    None => vec![body.any_literal()],
                })[0]
            }
            Form::Class(class) => body.digest_object(value, ty, class),
            Form::Closure(_) if body.may_dispatch() => body.call_closure(value),
            Form::Int => value,
            _ => body.operand(),
        })
    }

    /// Whether a method, witness or closure may be called here. If so, it is paid for.
    pub(super) fn may_dispatch(&mut self) -> bool {
        self.dispatch == Dispatch::Dynamic && self.afford(DYNAMIC_COST)
    }

    /// Runs `write` so that it calls nothing, and so writes no shared memory.
    pub(super) fn without_calls<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let dispatch = std::mem::replace(&mut self.dispatch, Dispatch::Static);
        let answer = write(self);
        self.dispatch = dispatch;
        answer
    }

    pub(super) fn extract(&mut self, whole: ValueId, ty: Ty, index: usize) -> ValueId {
        let world = self.world;
        match &world[ty].form {
            Form::Struct(fields) => self.emit().struct_extract(whole, fields[index].member),
            _ => self.emit().tuple_extract(whole, index as u32),
        }
    }

    fn digest_parts(
        &mut self,
        ty: Ty,
        digest: impl Fn(&mut Self, usize, Ty) -> ValueId,
    ) -> ValueId {
        let parts = self.world.parts(ty);
        let (first, second) = (self.rng.usize(..parts.len()), self.rng.usize(..parts.len()));
        let mut sum = digest(self, first, parts[first]);
        if second > first {
            let more = digest(self, second, parts[second]);
            sum = self.binary("sub", sum, more);
        }
        sum
    }

    /// The operands and cases of a `select_enum`, which may leave some cases to a default.
    fn selection(&mut self, cases: &[Case]) -> (ValueList, CaseList) {
        let listed = self.listed_cases(cases);
        let results = (0..cases.len().min(listed.len() + 1)).map(|_| self.operand()).collect();
        (results, self.case_list(listed))
    }

    fn digest_object(&mut self, object: ValueId, ty: Ty, class: &Class) -> ValueId {
        if self.rng.bool() && self.may_dispatch() {
            let method = self.emit().class_method(object, class.method.member, class.method.ty);
            let argument = self.operand();
            return apply(&mut self.emit(), method, &[argument, object]);
        }
        let object = self.borrowed(object, ty);
        let Some(subclass) = class.subclasses.get(self.rng.usize(..8)) else {
            return self.digest_field(object, &class.fields);
        };
        let arms = [self.editor.add_block(), self.editor.add_block()];
        let cast = self.editor.add_argument(arms[0], subclass.ty, Ownership::Guaranteed);
        let uncast = self.argument(arms[1], ty, Ownership::Guaranteed);
        let source = self.world[ty].ty;
        self.emit().checked_cast_br(object, source, subclass.ty, arms[0], arms[1]);
        self.join(&arms, &[INT], |body, arm| match arm {
            0 => vec![body.digest_field(cast, &subclass.fields)],
            _ => vec![body.digest_field(uncast, &class.fields)],
        })[0]
    }

    fn digest_field(&mut self, object: ValueId, fields: &[Field]) -> ValueId {
        let field = fields[self.rng.usize(..fields.len())];
        let place = self.field_place(object, field);
        self.digest_place(place)
    }

    /// An integer that depends on what `place` holds.
    pub(super) fn digest_place(&mut self, place: Place) -> ValueId {
        let Place { address, ty, .. } = place;
        self.scoped(|body| {
            if !place.is_shared {
                return body.digest_memory(address, ty);
            }
            if body.rng.bool() {
                let address = body.access(place, Flag::Read);
                return body.without_calls(|body| body.digest_memory(address, ty));
            }
            if body.world[ty].loadable {
                let value = body.load_place(place);
                body.adopt(value, ty);
                return body.digest(value, ty);
            }
            let copy = body.temporary_copy(place);
            body.digest_memory(copy, ty)
        })
    }

    /// An integer that depends on memory that no call can write.
    pub(super) fn digest_memory(&mut self, address: ValueId, ty: Ty) -> ValueId {
        let world = self.world;
        let in_place = !world[ty].loadable || self.one_in(3);
        self.scoped(|body| match &world[ty].form {
            Form::Struct(_) | Form::Tuple(_) if in_place => {
                body.digest_parts(ty, |body, index, part| {
                    let address = body.part_address(address, ty, index);
                    body.digest_memory(address, part)
                })
            }
            Form::Enum(cases) if in_place && body.one_in(3) => {
                let (results, cases) = body.selection(cases);
                body.emit().select_enum_addr(address, results, cases, world.object(INT))
            }
            Form::Enum(cases) if in_place => body.digest_enum_in_memory(address, ty, cases),
            Form::Existential if body.may_dispatch() => {
                let mut sum = body.open_and_call(address, ty);
                if body.one_in(3) {
                    let more = body.open_and_call(address, ty);
                    sum = body.binary("add", sum, more);
                }
                sum
            }
            Form::Parameter if body.may_dispatch() => body.call_witness(address, None),
            Form::Existential | Form::Parameter => body.operand(),
            _ => {
                let value = body.borrow_or_load(address, ty);
                body.digest(value, ty)
            }
        })
    }

    /// Taking a payload destroys the enum, so that is done to a copy.
    fn digest_enum_in_memory(&mut self, address: ValueId, ty: Ty, cases: &[Case]) -> ValueId {
        let copy = self.slot(ty, &[]);
        self.emit().flag(Flag::Init).copy_addr(address, copy);
        let listed = self.listed_cases(cases);
        let arms: Vec<BlockId> =
            (0..cases.len().min(listed.len() + 1)).map(|_| self.editor.add_block()).collect();
        let members = self.case_list(listed);
        self.emit().switch_enum_addr(copy, members, &arms[..]);
        self.join(&arms, &[INT], |body, arm| match listed.get(arm) {
            Some(&Case { member, payload: Some(payload) }) => {
                let taken = body.emit().unchecked_take_enum_data_addr(copy, member);
                body.defer_destroy(taken, payload);
                vec![body.digest_memory(taken, payload)]
            }
            _ => {
                body.defer_destroy(copy, ty);
                vec![body.any_literal()]
            }
        })[0]
    }

    /// What `address` holds, for the rest of the scope, in which it must not be written.
    pub(super) fn borrow_or_load(&mut self, address: ValueId, ty: Ty) -> ValueId {
        if self.world[ty].trivial || self.rng.bool() {
            let value = self.load(address, ty, Flag::Copy);
            return self.adopt(value, ty);
        }
        let borrow = self.emit().load_borrow(address);
        self.defer(Cleanup::EndBorrow(borrow));
        self.offer(borrow, ty)
    }

    fn open_and_call(&mut self, address: ValueId, ty: Ty) -> ValueId {
        let id = self.editor.fresh_archetype_id();
        let opened = TypeKind::Opened { id, existential: self.world[ty].ty };
        let opened = SilType::address(self.editor.module().cx.ty(opened));
        let opened = self.emit().flag(Flag::ImmutableAccess).open_existential_addr(address, opened);
        self.call_witness(opened, Some(opened))
    }

    pub(super) fn call_witness(&mut self, address: ValueId, opened: Option<ValueId>) -> ValueId {
        let (requirement, conforming) = (&self.world.requirement, self.editor.ty(address).ty());
        let witness =
            self.emit().witness_method(opened, conforming, requirement.member, requirement.ty);
        let substitutions: TypeList = self.editor.module().cx.type_list(&[conforming.into()]);
        let args = [self.operand(), address];
        self.emit().apply(witness, &args[..], substitutions, requirement.ty, None, None)
    }
}
