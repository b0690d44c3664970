//! Cells and globals, and reading and writing through addresses.

use super::{FunctionBuilder, Value};
use crate::build::error::{Misuse, Result};
use crate::types::{Fact, TypeKind, Wrapper};
use crate::{Flag, Flags, GlobalId, Id, Imm, Opcode, SilType, Type, ValueId};

impl FunctionBuilder<'_> {
    /// A new [cell](crate::build::ModuleBuilder::cell) that holds `value`. The optimizer moves one
    /// that does not escape to the stack, or into registers.
    #[track_caller]
    pub fn new_cell(&mut self, value: Value) -> Result<Value> {
        let id = self.object(value)?;
        Ok(self.boxed(id))
    }

    pub(super) fn boxed(&mut self, value: ValueId) -> Value {
        let content = self.body.ty(value).ty();
        let ty = SilType::object(self.builder.cell(content));
        let imms = [Imm::Type(ty.into()), Imm::Absent];
        let cell = self.append_value((Opcode::AllocBox, Flags::default()), &[], &imms, ty);
        let address = self.address(cell, content);
        self.write(address, value, Flag::Init);
        cell
    }

    /// The address of what `cell` holds, as for an `inout` argument. The cell stays alive while the
    /// address is used.
    #[track_caller]
    pub fn cell_address(&mut self, cell: Value) -> Result<Value> {
        self.object(cell)?;
        let content = self.content_type(cell)?;
        Ok(self.address(cell, content))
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
        let content = self.content_type(place)?;
        let address = self.address(place, content);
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
        let address = self.address(place, content.ty());
        self.write(address, value, how);
        Ok(())
    }

    /// The type of the values that `place` is read and written as.
    #[track_caller]
    fn content_type(&self, place: Value) -> Result<Type> {
        let types = self.types();
        let content = match place.is_address() {
            true => Some(self.accessed_as(place.ty())),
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

    /// The type of the values that memory of the type `ty` is read and written as.
    pub(super) fn accessed_as(&self, ty: Type) -> Type {
        if self.builder.layouts.is_trivial(ty) {
            return ty;
        }
        match self.builder.module.cx[ty] {
            TypeKind::Wrapped(Wrapper::Weak, optional) => optional,
            _ => ty,
        }
    }

    /// The address that `place`, which holds a `content`, is or has.
    fn address(&mut self, place: Value, content: Type) -> Value {
        if place.is_address() {
            return place;
        }
        let (opcode, ty) = ((Opcode::ProjectBox, Flags::default()), SilType::address(content));
        self.append_value(opcode, &[place.id], &[Imm::Index(0)], ty)
    }

    /// What cannot be copied out of memory is borrowed there, up to its last use.
    pub(super) fn read(&mut self, address: Value) -> Value {
        let (stored, ty) = (address.ty(), self.accessed_as(address.ty()));
        let opcode = if self.builder.layouts.is_trivial(stored) {
            (Opcode::Load, Flag::Trivial.into())
        } else if ty != stored {
            (Opcode::LoadWeak, Flags::default())
        } else if self.types().properties(ty).copyable == Fact::No {
            (Opcode::LoadBorrow, Flags::default())
        } else {
            (Opcode::Load, Flag::Copy.into())
        };
        self.append_value(opcode, &[address.id], &[], SilType::object(ty))
    }

    /// `how` is [`Flag::Init`] or [`Flag::Assign`].
    pub(super) fn write(&mut self, address: Value, value: ValueId, how: Flag) {
        let opcode = match (self.accessed_as(address.ty()) == address.ty(), how) {
            _ if self.builder.layouts.is_trivial(address.ty()) => {
                (Opcode::Store, Flag::Trivial.into())
            }
            (true, _) => (Opcode::Store, how.into()),
            (false, Flag::Init) => (Opcode::StoreWeak, how.into()),
            (false, _) => (Opcode::StoreWeak, Flags::default()),
        };
        self.append_statement(opcode, &[value, address.id], &[]);
    }
}
