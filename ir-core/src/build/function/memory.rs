//! Cells and globals, and reading and writing through addresses.

use super::{FunctionBuilder, Value};
use crate::build::error::{Misuse, Result};
use crate::types::{Fact, TypeKind, Wrapper};
use crate::{Flag, GlobalId, Id, SilType, Type, ValueId};

impl FunctionBuilder<'_> {
    /// A new [cell](crate::build::ModuleBuilder::cell) that holds `value`. The optimizer moves one
    /// that does not escape to the stack, or into registers.
    #[track_caller]
    pub fn new_cell(&mut self, value: Value) -> Result<Value> {
        let id = self.object(value)?;
        let cell = self.boxed(id);
        Ok(self.define(cell))
    }

    pub(super) fn boxed(&mut self, value: ValueId) -> ValueId {
        let ty = SilType::object(self.builder.cell(self.body.ty(value).ty()));
        let (cell, address) = self.emit(|cursor| {
            let cell = cursor.alloc_box(ty, None);
            (cell, cursor.project_box(cell, 0u32))
        });
        self.write(address, value, Flag::Init);
        cell
    }

    /// The address of what `cell` holds, as for an `inout` argument. The cell stays alive while the
    /// address is used.
    #[track_caller]
    pub fn cell_address(&mut self, cell: Value) -> Result<Value> {
        self.object(cell)?;
        self.content_type(cell)?;
        let address = self.address(cell);
        Ok(self.define(address))
    }

    /// The address of `global`.
    #[track_caller]
    pub fn global_address(&mut self, global: GlobalId) -> Result<Value> {
        self.check_open()?;
        if self.builder.module.globals().nth(global.index()).is_none() {
            return Misuse::OtherModule("global").here();
        }
        Ok(self.emit_value(|cursor| cursor.address_of(global)))
    }

    /// The value in `place`, which is a cell or an address.
    #[track_caller]
    pub fn load(&mut self, place: Value) -> Result<Value> {
        self.operand(place)?;
        self.content_type(place)?;
        let address = self.address(place);
        Ok(self.read(address))
    }

    /// Replaces the value in `place`, which is a cell or an address.
    #[track_caller]
    pub fn store(&mut self, place: Value, value: Value) -> Result<()> {
        self.put(place, value, Flag::Assign)
    }

    /// Puts the first value at `address`, as a global needs once before it is read.
    #[track_caller]
    pub fn initialize(&mut self, address: Value, value: Value) -> Result<()> {
        self.operand(address)?;
        if !address.is_address() {
            return self.wrong_kind("an address", address);
        }
        self.put(address, value, Flag::Init)
    }

    #[track_caller]
    fn put(&mut self, place: Value, value: Value, how: Flag) -> Result<()> {
        self.operand(place)?;
        let content = SilType::object(self.content_type(place)?);
        let value = self.typed(value, content, |_| "the value that is stored".into())?;
        let address = self.address(place);
        self.write(address, value, how);
        Ok(())
    }

    /// The type of the values that `place` is read and written as.
    #[track_caller]
    fn content_type(&self, place: Value) -> Result<Type> {
        let types = self.types();
        let content = match place.is_address() {
            true => Some(self.weak_referent(place.ty()).unwrap_or(place.ty())),
            false => types.box_field(place.ty(), 0),
        };
        match content {
            None => self.wrong_kind("a cell or an address", place),
            Some(ty) if types.properties(ty).loadable == Fact::No => {
                self.wrong_kind("a type that can leave memory", place)
            }
            Some(ty) => Ok(ty),
        }
    }

    fn weak_referent(&self, ty: Type) -> Option<Type> {
        match self.builder.module.cx[ty] {
            TypeKind::Wrapped(Wrapper::Weak, optional) => Some(optional),
            _ => None,
        }
    }

    fn address(&mut self, place: Value) -> ValueId {
        if place.is_address() { place.id } else { self.emit(|it| it.project_box(place.id, 0u32)) }
    }

    /// What cannot be copied out of memory is borrowed there, up to its last use.
    pub(super) fn read(&mut self, address: ValueId) -> Value {
        let ty = self.body.ty(address).ty();
        let (is_weak, properties) = (self.weak_referent(ty).is_some(), self.types().properties(ty));
        self.emit_value(|cursor| match (properties.trivial, properties.copyable) {
            _ if is_weak => cursor.load_weak(address),
            (Fact::Yes, _) => cursor.flag(Flag::Trivial).load(address),
            (_, Fact::No) => cursor.load_borrow(address),
            _ => cursor.flag(Flag::Copy).load(address),
        })
    }

    /// `how` is [`Flag::Init`] or [`Flag::Assign`].
    pub(super) fn write(&mut self, address: ValueId, value: ValueId, how: Flag) {
        let ty = self.body.ty(address).ty();
        let (is_weak, is_trivial) = (self.weak_referent(ty).is_some(), self.types().is_trivial(ty));
        self.emit(|cursor| match how {
            Flag::Init if is_weak => cursor.flag(how).store_weak(value, address),
            _ if is_weak => cursor.store_weak(value, address),
            _ => cursor.flag(if is_trivial { Flag::Trivial } else { how }).store(value, address),
        });
    }
}
