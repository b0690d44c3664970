//! Expressions that make a value of any type, in a register or in memory.

use ir_core::{Flag, SilType, Type, TypeList, ValueId, ValueList};

use super::Body;
use crate::world::{Case, Class, Field, Form, INT, Ty};

impl Body<'_, '_> {
    /// A value of a loadable type that the caller must consume.
    pub(super) fn owned(&mut self, ty: Ty) -> ValueId {
        if !self.one_in(4) {
            if self.rng.bool()
                && let Some(value) = self.give_up(|other| other == ty)
            {
                return value.id;
            }
            if self.one_in(3)
                && let Some(place) = self.variable_of(ty, |_| true)
            {
                return self.load(place.address, ty, Flag::Copy);
            }
            if ty != INT
                && let Some(value) = self.existing(|other| other == ty)
            {
                return self.copy(value.id, ty);
            }
        }
        self.fresh(ty)
    }

    /// Like [`Self::owned`], but never one that exists already.
    pub(super) fn fresh(&mut self, ty: Ty) -> ValueId {
        let world = self.world;
        match &world[ty].form {
            Form::Int => self.integer(),
            Form::Struct(_) | Form::Tuple(_) => {
                let parts = world.parts(ty).into_iter().map(|part| self.owned(part)).collect();
                self.aggregate(ty, parts)
            }
            Form::Enum(cases) => {
                let case = cases[self.rng.usize(..cases.len())];
                let payload = case.payload.map(|payload| self.owned(payload));
                self.emit().r#enum(payload, world.object(ty), case.member)
            }
            Form::Class(class) => self.object(world[ty].ty, class),
            Form::Closure(bodies) => {
                let body = &bodies[self.rng.usize(..bodies.len())];
                self.heap_closure(body, ty)
            }
            Form::Existential | Form::Parameter => unreachable!("the type is not loadable"),
        }
    }

    /// A value of a trivial type that is made of literals alone.
    pub(super) fn constant(&mut self, ty: Ty) -> ValueId {
        let world = self.world;
        match &world[ty].form {
            Form::Int => self.any_literal(),
            Form::Enum(cases) => {
                let payload = cases[0].payload.map(|payload| self.constant(payload));
                self.emit().r#enum(payload, world.object(ty), cases[0].member)
            }
            _ => {
                let parts = world.parts(ty).into_iter().map(|part| self.constant(part)).collect();
                self.aggregate(ty, parts)
            }
        }
    }

    pub(super) fn aggregate(&mut self, ty: Ty, parts: ValueList) -> ValueId {
        let object = self.world.object(ty);
        match self.world[ty].form {
            Form::Tuple(_) => self.emit().tuple(parts, None),
            _ => self.emit().r#struct(parts, object),
        }
    }

    pub(super) fn allocate(&mut self, class: Type) -> ValueId {
        self.emit().alloc_ref(ValueList::new(), TypeList::EMPTY, SilType::object(class))
    }

    fn object(&mut self, ty: Type, class: &Class) -> ValueId {
        let object = match class.subclasses.get(self.rng.usize(..=class.subclasses.len())) {
            Some(subclass) => {
                let object = self.allocate(subclass.ty);
                self.initialize_fields(object, &subclass.fields);
                self.emit().upcast(object, SilType::object(ty))
            }
            None => self.allocate(ty),
        };
        self.initialize_fields(object, &class.fields);
        self.emit().end_init_let_ref(object)
    }

    fn initialize_fields(&mut self, object: ValueId, fields: &[Field]) {
        let borrow = self.emit().begin_borrow(object);
        for field in fields {
            let address = self.emit().ref_element_addr(borrow, field.member);
            self.initialize(address, field.ty);
        }
        self.emit().end_borrow(borrow);
    }

    /// Puts a value of any type into uninitialized memory.
    pub(super) fn initialize(&mut self, address: ValueId, ty: Ty) {
        let world = self.world;
        if self.one_in(3)
            && let Some(source) = self.variable_of(ty, |_| true)
        {
            self.emit().flag(Flag::Init).copy_addr(source.address, address);
            return;
        }
        if self.one_in(10) {
            return self.inheriting(|body| {
                let staging = body.slot(ty, &[]);
                body.initialize(staging, ty);
                body.emit().flag(Flag::Take).flag(Flag::Init).copy_addr(staging, address);
            });
        }
        let piecewise = !world[ty].loadable || self.one_in(3);
        match &world[ty].form {
            Form::Struct(_) | Form::Tuple(_) if piecewise => {
                for (index, part) in world.parts(ty).into_iter().enumerate() {
                    let address = self.part_address(address, ty, index);
                    self.initialize(address, part);
                }
            }
            Form::Enum(cases) if piecewise => {
                let Case { member, payload } = cases[self.rng.usize(..cases.len())];
                if let Some(payload) = payload {
                    let address = self.emit().init_enum_data_addr(address, member);
                    self.initialize(address, payload);
                }
                self.emit().inject_enum_addr(address, member);
            }
            Form::Existential => {
                let concrete = world.conformers[self.rng.usize(..world.conformers.len())];
                let address = self.emit().init_existential_addr(address, world[concrete].ty);
                self.initialize(address, concrete);
            }
            Form::Parameter => {
                let specimen = self.specimen.expect("only a generic function speaks of `T`");
                self.emit().flag(Flag::Init).copy_addr(specimen, address);
            }
            _ => {
                let value = self.owned(ty);
                self.store(value, address, ty, Flag::Init);
            }
        }
    }
}
