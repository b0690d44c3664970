//! The entities at the top level of a module, apart from functions.
//!
//! The types in tables and scopes are as spelled; [`crate::Types::canonical`] resolves them.

use super::{Attribute, FunctionId, GlobalId, Linkage};
use crate::keyword::keyword_enum;
use crate::{Function, GenericsId, Location, Member, Name, ScopeId, TypedSymbol, Written};

/// One entity at the top level.
#[derive(Clone, Debug)]
pub enum Item {
    /// The `sil_stage` line.
    Stage,
    /// Imports and declarations of the source language, as written.
    Swift(String),
    /// A function.
    Function(FunctionId),
    /// A global.
    Global(GlobalId),
    /// A debug scope.
    Scope(DebugScope),
    /// A vtable.
    VTable(Box<VTable>),
    /// A witness table or a default witness table.
    WitnessTable(Box<WitnessTable>),
    /// The `deinit` of a noncopyable type.
    Deinit(DeinitTable),
    /// A coverage map, a property, a differentiability witness or a default override table.
    Verbatim(Verbatim),
}

/// Text that is kept as it is, and the functions that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verbatim {
    /// The text.
    pub text: String,
    /// Every name in it that may be that of a function.
    pub functions: Vec<Name>,
}

/// A global variable.
#[derive(Clone)]
pub struct Global {
    /// Its name, without the `@`.
    pub name: Name,
    /// Its linkage, if written.
    pub linkage: Option<Linkage>,
    /// Its attributes, in order.
    pub attributes: Vec<Attribute>,
    /// Its canonical type.
    pub ty: Written,
    /// One block without a terminator, whose last instruction gives the initial value.
    pub initializer: Option<Box<Function>>,
}

/// `sil_scope 2 { loc … parent 1 }`.
#[derive(Clone, Copy, Debug)]
pub struct DebugScope {
    /// Its number.
    pub id: ScopeId,
    /// Where it begins.
    pub location: Option<Location>,
    /// What it lies in.
    pub parent: ScopeParent,
    /// The scope of the call that it has been inlined into.
    pub inlined_at: Option<ScopeId>,
}

/// What a debug scope lies in.
#[derive(Clone, Copy, Debug)]
pub enum ScopeParent {
    /// A function.
    Function(TypedSymbol),
    /// Another scope.
    Scope(ScopeId),
}

/// The methods of one class.
#[derive(Clone, Debug)]
pub struct VTable {
    /// Where it starts in the source, if it was read.
    pub offset: Option<u32>,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
    /// The class: its bare name, or its whole type if `specialized`.
    pub class: Written,
    /// Whether it is for one specialization of a generic class, written with a `$`.
    pub specialized: bool,
    /// Its entries.
    pub entries: Vec<VTableEntry>,
}

/// `#Class.method: Signature : @function [override]`.
#[derive(Clone, Copy, Debug)]
pub struct VTableEntry {
    /// The method, as the class that introduces it calls it.
    pub method: Member,
    /// The linkage that old text writes before the function.
    pub linkage: Option<Linkage>,
    /// What implements it; `nil` has none.
    pub function: Option<Name>,
    /// Where the implementation comes from, unless the class introduces the method.
    pub kind: Option<VTableEntryKind>,
    /// Whether no subclass overrides it.
    pub non_overridden: bool,
}

keyword_enum! {
    /// Where the implementation of an inherited method comes from.
    VTableEntryKind {
        Inherited = "inherited",
        Override = "override",
    }
}

/// How one type conforms to one protocol, or the defaults of a protocol.
#[derive(Clone, Debug)]
pub struct WitnessTable {
    /// Where it starts in the source, if it was read.
    pub offset: Option<u32>,
    /// Its linkage, if written.
    pub linkage: Option<Linkage>,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
    /// The conformance or protocol, as written.
    pub title: Name,
    /// The signature of a generic conformance.
    pub generics: Option<GenericsId>,
    /// The conforming type; a default witness table has none.
    pub conforming: Option<Written>,
    /// The name of the protocol.
    pub protocol: Name,
    /// Its entries; a table that is defined elsewhere has none.
    pub entries: Option<Vec<WitnessEntry>>,
}

/// One line of a witness table.
#[derive(Clone, Copy, Debug)]
pub enum WitnessEntry {
    /// A requirement and the function that implements it; `nil` has none.
    Method(Member, Option<Name>),
    /// An associated type and what it is.
    AssociatedType(Name, Written),
    /// A base, associated or conditional conformance, as written.
    Conformance(Name),
    /// A requirement without a default.
    NoDefault,
}

impl WitnessTable {
    /// Each requirement with its witness.
    pub fn methods(&self) -> impl Iterator<Item = (Member, Option<Name>)> + '_ {
        self.entries.iter().flatten().filter_map(|entry| match *entry {
            WitnessEntry::Method(requirement, witness) => Some((requirement, witness)),
            _ => None,
        })
    }
}

/// `sil_moveonlydeinit Type { @function }`.
#[derive(Clone, Debug)]
pub struct DeinitTable {
    /// Where it starts in the source, if it was read.
    pub offset: Option<u32>,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
    /// The noncopyable type.
    pub ty: Written,
    /// Its `deinit`.
    pub function: Name,
}
