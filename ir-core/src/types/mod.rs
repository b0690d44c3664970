//! Structural types, and the questions that a function can ask about them through [`Types`].
//!
//! The reader interns a type as it is spelled, with plain names in it. [`Types::canonical`]
//! resolves the names, expands aliases and reduces member types; everything in a function holds
//! canonical types, beside the spelling to print ([`Written`]).

mod calls;
mod compare;
mod cycles;
mod evaluate;
mod evidence;
mod function;
mod generics;
mod kind;
mod lookup;
mod lower;
mod lower_function;
mod members;
mod memo;
mod properties;
mod query;
mod reduce;
mod sil_type;
mod summary;
mod work;

pub use evaluate::Substitution;
pub use evidence::Evidence;
pub use function::{
    Convention, Coroutine, FunctionTraits, FunctionType, Parameter, Pattern, Representation,
};
pub use generics::{GenericParam, Generics, ParamKind, Relation, Requirement};
pub use kind::{BoxField, BoxType, BuiltinType, MetatypeRepr, TupleElement, TypeKind, Wrapper};
pub use properties::{Fact, Properties, TypeClass};
pub(crate) use query::TypeCache;
pub use query::{TypeEnv, Types};
pub use sil_type::{SilType, Written};
pub use summary::{Contains, MAX_TYPE_DEPTH, MAX_TYPE_SIZE, TypeSummary};
