//! Function types, with their calling conventions.

use crate::keyword::keyword_enum;
use crate::{GenericsId, Name, Type};

/// A function type. It is lowered unless its representation is [`Representation::Formal`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The signature that a call supplies arguments for.
    pub generics: Option<GenericsId>,
    /// For an `@substituted` type, the signature that the parts are written in.
    pub pattern: Option<Pattern>,
    /// What a value of this type is made of.
    pub repr: Representation,
    /// Whether it yields.
    pub coroutine: Option<Coroutine>,
    /// Its plain attributes.
    pub traits: FunctionTraits,
    /// Attributes without meaning for ownership, such as `differentiable(reverse)`.
    pub annotations: Box<[Name]>,
    /// The parameters, without indirect results.
    pub params: Box<[Parameter]>,
    /// The results, direct and indirect. A formal type has exactly one.
    pub results: Box<[Parameter]>,
    /// What a coroutine yields.
    pub yields: Box<[Parameter]>,
    /// What it throws; an indirect error has the convention [`Convention::Out`].
    pub error: Option<Parameter>,
}

/// The signature and arguments of `@substituted <A> (…) -> … for <Int>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// The signature after `@substituted`.
    pub generics: GenericsId,
    /// The types after `for`.
    pub args: Box<[Type]>,
}

/// A parameter, result, yield or error of a function type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// How it is passed.
    pub convention: Convention,
    /// Its type.
    pub ty: Type,
    /// Whatever else is written before the type, such as `@sil_isolated` or `sending`.
    pub annotations: Box<[Name]>,
}

impl Parameter {
    /// The annotation of a formal parameter whose function may outlive the call.
    pub const ESCAPING: &str = "@escaping";

    /// A parameter without annotations.
    pub fn new(convention: Convention, ty: Type) -> Self {
        Self { convention, ty, annotations: Box::default() }
    }

    /// The same parameter with another type.
    pub(crate) fn with_type(&self, ty: Type) -> Self {
        Self { ty, ..self.clone() }
    }
}

/// What a function value is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Representation {
    /// A function type of the source language, not lowered.
    Formal,
    /// Code and a counted context, which a call takes with this convention.
    Thick(Convention),
    /// Code alone.
    #[default]
    Thin,
    /// Code whose last parameter is `self`.
    Method,
    /// Code that implements a requirement of this protocol.
    WitnessMethod(Name),
    /// A C function pointer.
    C,
    /// A counted Objective-C block.
    Block,
    /// An Objective-C method.
    ObjCMethod,
    /// Another `@convention` without a context, by name.
    Other(Name),
}

keyword_enum! {
    /// How often a coroutine yields.
    Coroutine {
        YieldOnce = "yield_once",
        /// The callee allocates its own frame.
        YieldOnce2 = "yield_once_2",
        YieldMany = "yield_many",
    }
}

bitflags::bitflags! {
    /// The attributes of a function type that are only present or absent.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FunctionTraits: u8 {
        /// `@pseudogeneric`.
        const PSEUDOGENERIC = 1;
        /// `@noescape`.
        const NO_ESCAPE = 1 << 1;
        /// `@Sendable`.
        const SENDABLE = 1 << 2;
        /// `@async`.
        const ASYNC = 1 << 3;
    }
}

impl FunctionTraits {
    /// Each trait with its attribute, in the order that Swift prints them.
    pub const WORDS: [(&str, Self); 4] = [
        ("pseudogeneric", Self::PSEUDOGENERIC),
        ("noescape", Self::NO_ESCAPE),
        ("Sendable", Self::SENDABLE),
        ("async", Self::ASYNC),
    ];
}

keyword_enum! {
    /// How a parameter, result or yield is passed.
    Convention {
        /// Directly, without a transfer of ownership. Trivial values go this way, unmarked.
        Unowned = "unowned",
        /// Directly; the receiver must consume it.
        Owned = "owned",
        /// Directly; the sender keeps it alive meanwhile.
        Guaranteed = "guaranteed",
        /// By address; the receiver must consume the value.
        In = "in",
        /// By address; initialized before and after, and not written.
        InGuaranteed = "in_guaranteed",
        /// An older spelling of `in`.
        InConstant = "in_constant",
        /// By address; C++ rules say who destroys it.
        InCxx = "in_cxx",
        /// By address, exclusively; initialized before and after.
        Inout = "inout",
        /// Like `inout`, but others may hold the address too.
        InoutAliasable = "inout_aliasable",
        /// A result that initializes the caller's memory.
        Out = "out",
        /// A result that the caller receives as owned.
        Autoreleased = "autoreleased",
        /// A pointer into `self`.
        UnownedInnerPointer = "unowned_inner_pointer",
        PackOwned = "pack_owned",
        PackGuaranteed = "pack_guaranteed",
        PackInout = "pack_inout",
        PackOut = "pack_out",
    }
}

impl Convention {
    /// Whether the value is passed by address.
    pub fn is_indirect(self) -> bool {
        use Convention::*;
        !matches!(self, Unowned | Owned | Guaranteed | Autoreleased | UnownedInnerPointer)
    }

    /// Whether the receiver must consume the value.
    pub fn is_consumed(self) -> bool {
        matches!(self, Self::Owned | Self::In | Self::InConstant | Self::PackOwned)
    }

    /// Whether the receiver may change the value in place.
    pub fn is_inout(self) -> bool {
        matches!(self, Self::Inout | Self::InoutAliasable | Self::PackInout)
    }
}

impl FunctionType {
    /// Parameters, yields, results and error, in that order.
    pub fn parts(&self) -> impl Iterator<Item = &Parameter> {
        self.params.iter().chain(&self.yields).chain(&self.results).chain(&self.error)
    }

    /// The same type with `map` applied to the type of each part, in the order of Swift's
    /// source text, where the error comes before the results.
    pub fn map_parts(&self, mut map: impl FnMut(Type) -> Type) -> Self {
        let mut part = |part: &Parameter| part.with_type(map(part.ty));
        Self {
            pattern: self.pattern.clone(),
            annotations: self.annotations.clone(),
            params: self.params.iter().map(&mut part).collect(),
            yields: self.yields.iter().map(&mut part).collect(),
            error: self.error.as_ref().map(&mut part),
            results: self.results.iter().map(part).collect(),
            ..*self
        }
    }

    /// The results that are returned as a value.
    pub fn direct_results(&self) -> impl Iterator<Item = &Parameter> {
        self.results.iter().filter(|result| !result.convention.is_indirect())
    }

    /// The results and the error for which a call passes an address, before the parameters.
    pub fn indirect_results(&self) -> impl Iterator<Item = &Parameter> {
        self.results.iter().chain(&self.error).filter(|result| result.convention.is_indirect())
    }

    /// What the last `count` arguments of a call stand for, from `position` among them.
    ///
    /// Counting from the end serves full calls, partial applications and calls with opaque
    /// values alike, since all of them end with the last parameter.
    pub fn argument(&self, position: usize, count: usize) -> Option<&Parameter> {
        match (position + self.params.len()).checked_sub(count) {
            Some(index) => self.params.get(index),
            None => self.indirect_results().nth(position),
        }
    }

    /// Whether a value of this type holds a counted context.
    pub fn has_context(&self) -> bool {
        matches!(
            self.repr,
            Representation::Formal | Representation::Thick(_) | Representation::Block
        )
    }
}
