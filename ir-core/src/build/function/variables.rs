//! Mutable variables, which become values and block arguments when the function is finished.

use std::panic::Location;

use hashbrown::HashMap;

use super::lists::Lists;
use super::{FunctionBuilder, Stamp, Value};
use crate::build::error::{Caller, Misuse, Result};
use crate::{BlockId, Def, LocalName, SilType, Type, ValueId};

/// A mutable local variable. It holds values, and has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    index: u32,
    ty: Type,
    stamp: Stamp,
}

impl Variable {
    /// The type of its values.
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A read of what a variable holds on entry to a block.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub variable: u32,
    /// An `undef`, whose position is the number of the read.
    pub placeholder: ValueId,
    pub caller: Caller,
}

pub(super) struct Variables {
    pub types: Vec<Type>,
    /// What a variable is known to hold at the end of a block so far, and its index in `written`
    /// if it was set there.
    held: HashMap<(BlockId, u32), (Value, Option<u32>)>,
    /// The variables that each block sets, with their last values.
    pub written: Lists<(u32, ValueId)>,
    pub reads: Lists<Read>,
}

impl Variables {
    /// No variables, with room for those of about so many `blocks`.
    pub fn for_blocks(blocks: usize) -> Self {
        Self {
            types: Vec::new(),
            held: HashMap::with_capacity(blocks),
            written: Lists::for_blocks(blocks),
            reads: Lists::for_blocks(blocks),
        }
    }
}

impl FunctionBuilder<'_> {
    /// A new variable that holds `value`.
    #[track_caller]
    pub fn variable(&mut self, value: Value) -> Result<Variable> {
        self.object(value)?;
        let variable = self.declare_variable(value.ty())?;
        self.set(variable, value)?;
        Ok(variable)
    }

    /// A new variable, which must be set on every path before it is read.
    #[track_caller]
    pub fn declare_variable(&mut self, ty: Type) -> Result<Variable> {
        self.builder.check_type(ty)?;
        self.variables.types.push(ty);
        Ok(Variable { index: self.variables.types.len() as u32 - 1, ty, stamp: self.stamp })
    }

    /// Makes `variable` hold `value`.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) -> Result<()> {
        self.check_stamp(variable.stamp, "variable")?;
        self.typed(value, SilType::object(variable.ty), |_| "the value of the variable".into())?;
        let Variables { held, written, .. } = &mut self.variables;
        let (latest, index) = held.entry((self.block, variable.index)).or_insert((value, None));
        *latest = value;
        match *index {
            Some(index) => written.replace(index as usize, (variable.index, value.id)),
            None => {
                *index = Some(written.len() as u32);
                written.push(self.block, (variable.index, value.id));
            }
        }
        Ok(())
    }

    /// The value that `variable` holds here.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Result<Value> {
        self.check_open()?;
        self.check_stamp(variable.stamp, "variable")?;
        let key = (self.block, variable.index);
        if let Some(&(value, _)) = self.variables.held.get(&key) {
            return Ok(value);
        }
        if self.block == self.body.entry() {
            return Misuse::Unset.here();
        }
        let placeholder = self.body.add_value(
            variable.ty.into(),
            Def::Undef,
            self.variables.reads.len(),
            LocalName::Anonymous,
        );
        let read = Read { variable: variable.index, placeholder, caller: Location::caller() };
        let value = self.define(placeholder);
        self.variables.reads.push(self.block, read);
        self.variables.held.insert(key, (value, None));
        Ok(value)
    }
}
