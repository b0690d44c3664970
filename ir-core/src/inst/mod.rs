//! The instruction set.
//!
//! One table has a row for each instruction: its syntax, its named fields, what it does to each
//! operand, its results, its effects and where it is legal. Reading, printing, cloning and
//! classifying follow from the row, as do a typed view of the same name (such as [`Store`]) and
//! a method of [`crate::Cursor`] that inserts one.

mod builtin;
mod effects;
pub mod field;
mod flags;
mod immediate;
mod key_path;
mod ownership;
mod result_ownership;
mod result_types;
mod roles;
mod row;
mod spec;
pub mod syntax;
mod table;

pub use builtin::{Builtin, BuiltinName};
pub use effects::Effects;
pub use flags::{Flag, Flags};
pub use immediate::{
    Binding, DebugOperand, DebugVariable, Imm, Integer, MemberRef, Quoting, TypedSymbol,
    decode_string, encode_string,
};
pub use key_path::{ComponentId, ComponentKind, KeyPathComponent, KeyPathIndex, KeyPathPattern};
pub use ownership::{MemoryUse, OperandOwnership, Ownership};
pub(crate) use result_ownership::{forwarded_ownership, result_ownership};
pub use result_types::Inferred;
pub use row::{Arity, InstView, Row, Traits};
pub use spec::{InstSpec, Target, ValueList};
pub use table::*;
pub(crate) use {roles::Role, spec::InstParts};
