//! The IR of ossa: types, instructions, functions and modules, the editor that changes them, and
//! the registry and manager that run passes over them.
//!
//! This crate knows no pass, verifier or reader, and depends on no other crate of the workspace.

mod arena;
pub mod build;
mod context;
mod decl;
mod diagnostic;
pub mod display;
mod edit;
mod function;
mod id;
pub mod inst;
mod intern;
mod keyword;
mod module;
mod pass;
mod shelves;
pub mod types;

pub use context::{
    CaseList, Context, GenericsId, KeyPathId, Member, Name, Type, TypeList, VariableId,
};
pub use decl::{Case, Decl, DeclId, DeclKind, DeclTraits, Decls, Field, Inherited, Method, Origin};
pub use diagnostic::{
    Diagnostic, Findings, Label, Report, Severity, Site, Source, SourcePosition, Span,
};
pub use edit::{Changes, Cloner, Cursor, Editor};
pub use function::{
    BlockId, DebugInfo, Def, EdgeId, Function, InstId, LocalName, Location, OperandId, ScopeId,
    Successors, ValueId, View,
};
pub use id::{Id, IdMap, IdRange, IdSet};
pub use inst::{
    Builtin, BuiltinName, DebugVariable, Effects, Flag, Flags, Imm, Inst, InstSpec, InstView,
    Integer, KeyPathPattern, MemberRef, MemoryUse, Opcode, OperandOwnership, Ownership, Target,
    Traits, TypedSymbol, ValueList,
};
pub use module::*;
pub use pass::*;
pub use types::{SilType, Types, Written};

// For the other crates of ossa, and no part of the API.
#[doc(hidden)]
pub mod graph;
#[doc(hidden)]
pub use {function::Assembler, function::prefetch, keyword::nearest_name, shelves::Catalog};
