//! Variables, fields and globals, and the statements that read and write them.

use ir_core::{Flag, Flags, SilType, Type, ValueId};

use super::integers::apply;
use super::{Body, Cleanup};
use crate::world::{Field, Form, Global, INT, Ty};

/// Initialized memory.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: ValueId,
    pub ty: Ty,
    pub is_writable: bool,
    /// Whether a call or another address may write it, so that nothing may stay borrowed from it.
    pub is_shared: bool,
    /// The variable that it is part of, or else its own address.
    pub root: ValueId,
    /// The box that it is all of.
    pub cell: Option<ValueId>,
}

impl Place {
    pub fn private(address: ValueId, ty: Ty) -> Self {
        Self { address, ty, is_writable: true, is_shared: false, root: address, cell: None }
    }

    pub fn shared(address: ValueId, ty: Ty) -> Self {
        Self { is_shared: true, ..Self::private(address, ty) }
    }

    pub fn constant(address: ValueId, ty: Ty) -> Self {
        Self { is_writable: false, ..Self::private(address, ty) }
    }

    /// Whether it can be passed `inout`, or be empty for a while.
    pub fn is_exclusive(&self) -> bool {
        self.is_writable && !self.is_shared
    }
}

impl Body<'_, '_> {
    pub(super) fn load(&mut self, address: ValueId, ty: Ty, flag: Flag) -> ValueId {
        let flag = if self.world[ty].trivial { Flag::Trivial } else { flag };
        self.emit().flag(flag).load(address)
    }

    pub(super) fn store(&mut self, value: ValueId, address: ValueId, ty: Ty, flag: Flag) {
        let flag = if self.world[ty].trivial { Flag::Trivial } else { flag };
        self.emit().flag(flag).store(value, address);
    }

    pub(super) fn part_address(&mut self, whole: ValueId, ty: Ty, index: usize) -> ValueId {
        let world = self.world;
        match &world[ty].form {
            Form::Struct(fields) => self.emit().struct_element_addr(whole, fields[index].member),
            _ => self.emit().tuple_element_addr(whole, index as u32),
        }
    }

    /// Uninitialized memory for the rest of the scope.
    pub(super) fn slot(&mut self, ty: Ty, flags: &[Flag]) -> ValueId {
        self.slot_of(self.world[ty].ty, flags)
    }

    pub(super) fn slot_of(&mut self, ty: Type, flags: &[Flag]) -> ValueId {
        let flags = flags.iter().copied().collect();
        let slot = self.emit().flags(flags).alloc_stack(SilType::object(ty), None);
        self.defer(Cleanup::Deallocate(slot));
        slot
    }

    pub(super) fn defer_destroy(&mut self, address: ValueId, ty: Ty) {
        if !self.world[ty].trivial {
            self.defer(Cleanup::DestroyAddress(address));
        }
    }

    /// Makes initialized memory a variable that the scope owns.
    pub(super) fn adopt_memory(&mut self, address: ValueId, ty: Ty) -> Place {
        self.defer_destroy(address, ty);
        self.scope.places.push(Place::private(address, ty));
        Place::private(address, ty)
    }

    pub(super) fn stack_variable(&mut self, ty: Ty) -> Place {
        let flags = if self.one_in(3) { &[Flag::Lexical][..] } else { &[] };
        let slot = self.slot(ty, flags);
        if self.one_in(4) {
            self.scoped(|body| {
                let temporary = body.slot(ty, &[]);
                body.initialize(temporary, ty);
                body.emit().flag(Flag::Take).flag(Flag::Init).copy_addr(temporary, slot);
            });
        } else {
            self.initialize(slot, ty);
        }
        self.adopt_memory(slot, ty)
    }

    /// A new box, which the caller must consume.
    pub(super) fn new_cell(&mut self, ty: Ty) -> ValueId {
        let cell_type = SilType::object(self.world.cells[ty.0]);
        let cell = self.emit().alloc_box(cell_type, None);
        let borrow = self.emit().begin_borrow(cell);
        let address = self.emit().project_box(borrow, 0u32);
        self.initialize(address, ty);
        self.emit().end_borrow(borrow);
        cell
    }

    /// Declares a variable in a new box, and gives a borrow of the box.
    pub(super) fn boxed_variable(&mut self, ty: Ty) -> ValueId {
        let cell_type = SilType::object(self.world.cells[ty.0]);
        let cell = self.emit().alloc_box(cell_type, None);
        self.defer(Cleanup::Destroy(cell));
        let flags = if self.rng.bool() { &[Flag::Lexical][..] } else { &[] };
        let cell = self.begin_borrow(cell, flags);
        let address = self.emit().project_box(cell, 0u32);
        self.initialize(address, ty);
        self.scope.places.push(Place { cell: Some(cell), ..Place::shared(address, ty) });
        cell
    }

    /// Changes what the rest of the scope may do with the variable that `place` is part of.
    pub(super) fn restrict(&mut self, place: Place, change: impl Fn(&mut Place)) {
        self.scope.places.iter_mut().filter(|other| other.root == place.root).for_each(change);
    }

    fn project(&mut self, mut place: Place, path: &[usize]) -> Place {
        for &index in path {
            let address = self.part_address(place.address, place.ty, index);
            place = Place { address, ty: self.world.parts(place.ty)[index], cell: None, ..place };
        }
        place
    }

    /// A variable of the type `ty`, or such a part of one.
    pub(super) fn variable_of(&mut self, ty: Ty, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let mut found = Vec::new();
        for place in self.scope.places.iter().filter(|place| fits(place)) {
            let paths = self.world.paths(place.ty).into_iter();
            found.extend(paths.filter(|(_, end)| *end == ty).map(|(path, _)| (*place, path)));
        }
        let (place, path) = self.pick(found)?;
        Some(self.project(place, &path))
    }

    /// Some part of `place`, or all of it.
    fn part_of(&mut self, place: Place) -> Place {
        match self.pick(self.world.paths(place.ty)) {
            Some((path, _)) if !self.one_in(3) => self.project(place, &path),
            _ => place,
        }
    }

    pub(super) fn variable(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<Place> = self.scope.places.iter().copied().filter(fits).collect();
        let place = self.pick(fitting)?;
        Some(self.part_of(place))
    }

    /// The field of a borrowed object.
    pub(super) fn field_place(&mut self, object: ValueId, field: Field) -> Place {
        let flags = (!field.mutable && self.rng.bool()).then_some(Flag::Immutable);
        let flags = flags.into_iter().collect();
        let address = self.emit().flags(flags).ref_element_addr(object, field.member);
        if field.mutable {
            Place::shared(address, field.ty)
        } else {
            Place::constant(address, field.ty)
        }
    }

    pub(super) fn global_place(&mut self) -> Place {
        let world = self.world;
        match world.globals[self.rng.usize(..world.globals.len())] {
            Global::Eager(global) => Place::shared(self.emit().address_of(global), INT),
            Global::Lazy { addressor, ty } => {
                let addressor = self.emit().reference_to(addressor);
                let pointer = apply(&mut self.emit(), addressor, &[]);
                Place::shared(self.address_at(pointer, ty), ty)
            }
        }
    }

    fn address_at(&mut self, pointer: ValueId, ty: Ty) -> ValueId {
        let address = self.world.object(ty).to_address();
        self.emit().flag(Flag::Strict).pointer_to_address(pointer, address, None)
    }

    /// A variable, a field or a global, or a part of one, that lasts for the rest of the scope.
    pub(super) fn any_place(&mut self, fits: impl Fn(&Place) -> bool) -> Place {
        let world = self.world;
        let choice = self.rng.u8(..8);
        if choice < 5
            && let Some(place) = self.variable(&fits)
        {
            return place;
        }
        let object = self.existing(|ty| matches!(world[ty].form, Form::Class(_)));
        let mut place = None;
        if let Some(object) = object.filter(|_| choice.is_multiple_of(2))
            && let Form::Class(class) = &world[object.ty].form
        {
            let object = self.borrowed(object.id, object.ty);
            place = Some(self.field_place(object, class.fields[1])).filter(&fits);
        }
        let place = place.unwrap_or_else(|| self.global_place());
        self.part_of(place)
    }

    /// The address through which to read or modify `place` for the rest of the scope.
    pub(super) fn access(&mut self, place: Place, kind: Flag) -> ValueId {
        if place.address != place.root || !place.is_writable || self.rng.bool() {
            return place.address;
        }
        let enforcement = if place.is_shared { Flag::Dynamic } else { Flag::Static };
        let access = self.emit().flag(kind).flag(enforcement).begin_access(place.address);
        self.defer(Cleanup::EndAccess(access));
        access
    }

    pub(super) fn load_place(&mut self, place: Place) -> ValueId {
        self.scoped(|body| {
            let address = body.access(place, Flag::Read);
            body.load(address, place.ty, Flag::Copy)
        })
    }

    /// A copy of `place` on the stack, for the rest of the scope.
    pub(super) fn temporary_copy(&mut self, place: Place) -> ValueId {
        let copy = self.slot(place.ty, &[]);
        self.scoped(|body| {
            let address = body.access(place, Flag::Read);
            body.emit().flag(Flag::Init).copy_addr(address, copy);
        });
        self.defer_destroy(copy, place.ty);
        copy
    }

    /// Gives `place` a new value.
    pub(super) fn overwrite(&mut self, place: Place) {
        let ty = place.ty;
        if self.world[ty].loadable && !self.one_in(4) {
            let value = self.owned(ty);
            return self.scoped(|body| {
                let address = body.access(place, Flag::Modify);
                if place.is_shared || body.rng.bool() {
                    return body.store(value, address, ty, Flag::Assign);
                }
                if body.rng.bool() {
                    let old = body.load(address, ty, Flag::Take);
                    body.adopt(old, ty);
                } else if !body.world[ty].trivial {
                    body.emit().destroy_addr(address);
                }
                body.store(value, address, ty, Flag::Init);
            });
        }
        self.inheriting(|body| {
            let (source, takes) = (body.slot(ty, &[]), body.rng.bool());
            body.initialize(source, ty);
            if !takes {
                body.defer_destroy(source, ty);
            }
            let address = body.access(place, Flag::Modify);
            let mut flags: Flags = takes.then_some(Flag::Take).into_iter().collect();
            if !place.is_shared && body.rng.bool() {
                body.emit().destroy_addr(address);
                flags = flags.with(Flag::Init);
            }
            body.emit().flags(flags).copy_addr(source, address);
        });
    }

    /// Writes one place, perhaps twice, and perhaps reads it around a write that may alias it.
    pub(super) fn write_statement(&mut self) {
        let read = self.inheriting(|body| {
            let place = body.any_place(|place| place.is_writable);
            let before = body.one_in(3).then(|| body.digest_place(place));
            body.overwrite(place);
            match body.rng.u8(..6) {
                0 => body.overwrite(place),
                1 => {
                    let other = body.any_place(|place| place.is_writable);
                    body.overwrite(other);
                }
                2 => body.nested(),
                _ => {}
            }
            let after = body.rng.bool().then(|| body.digest_place(place));
            [before, after]
        });
        read.into_iter().flatten().for_each(|integer| self.observe(integer));
    }

    /// Loads a value into the scope, or copies it to a new variable.
    pub(super) fn read_statement(&mut self) {
        let place = self.any_place(|_| true);
        if self.world[place.ty].loadable && !self.one_in(3) {
            let value = self.load_place(place);
            self.adopt(value, place.ty);
        } else {
            let copy = self.temporary_copy(place);
            self.scope.places.push(Place::private(copy, place.ty));
        }
    }

    /// Reaches a trivial variable also through a pointer, for some statements.
    pub(super) fn pointer_statement(&mut self) {
        let world = self.world;
        let Some(place) = self.variable(|place| place.is_exclusive() && world[place.ty].trivial)
        else {
            return;
        };
        self.scoped(|body| {
            let raw = SilType::object(Type::RAW_POINTER);
            let pointer = body.emit().address_to_pointer(place.address, raw);
            let alias = Place::shared(body.address_at(pointer, place.ty), place.ty);
            body.restrict(place, |place| place.is_shared = true);
            body.scope.places.push(alias);
            body.overwrite(alias);
            body.statements();
        });
        let digest = self.digest_place(place);
        self.observe(digest);
    }
}
