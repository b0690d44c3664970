//! Mutable variables, which become values and block arguments when the function is finished.

use std::num::NonZeroU32;
use std::panic::Location;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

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

/// What a variable is known to hold at the end of a block so far.
#[derive(Clone, Copy)]
struct Held {
    value: ValueId,
    home: BlockId,
    /// One more than its index in [`Variables::written`], if it was set there.
    write: Option<NonZeroU32>,
}

pub(super) struct Variables {
    pub types: Vec<Type>,
    held: HashMap<(BlockId, u32), Held>,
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
        let (key, entry) = ((self.block, variable.index), (variable.index, value.id));
        let known = held.get(&key).and_then(|held| held.write);
        match known {
            Some(write) => written.replace(write.get() as usize - 1, entry),
            None => written.push(self.block, entry),
        }
        let write = known.or(NonZeroU32::new(written.len() as u32));
        held.insert(key, Held { value: value.id, home: value.home, write });
        Ok(())
    }

    /// The value that `variable` holds here.
    #[inline(always)]
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Result<Value> {
        self.check_open()?;
        self.check_stamp(variable.stamp, "variable")?;
        let Some((id, home)) = self.held_or_read(variable) else { return Misuse::Unset.here() };
        Ok(Value { id, ty: SilType::object(variable.ty), home, stamp: self.stamp })
    }

    /// What `variable` holds, and the home of that value. The pair comes back in registers.
    #[track_caller]
    fn held_or_read(&mut self, variable: Variable) -> Option<(ValueId, BlockId)> {
        let Variables { held, reads, .. } = &mut self.variables;
        let unknown = match held.entry((self.block, variable.index)) {
            Entry::Occupied(known) => return Some((known.get().value, known.get().home)),
            Entry::Vacant(_) if self.block == self.body.entry() => return None,
            Entry::Vacant(unknown) => unknown,
        };
        let (ty, caller) = (variable.ty, Location::caller());
        let placeholder =
            self.body.add_value(ty.into(), Def::Undef, reads.len(), LocalName::Anonymous);
        self.builder.layouts.fix(&self.builder.module, ty);
        reads.push(self.block, Read { variable: variable.index, placeholder, caller });
        unknown.insert(Held { value: placeholder, home: self.block, write: None });
        Some((placeholder, self.block))
    }
}
