//! Generic signatures.

use crate::{Name, Type};

/// `<T, U where T : P, U == T.Element>`, with all its levels of nesting.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Generics {
    /// The parameters, outermost first.
    pub params: Vec<GenericParam>,
    /// What the parameters must satisfy.
    pub requirements: Vec<Requirement>,
}

/// One parameter of a generic signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GenericParam {
    /// Its name.
    pub name: Name,
    /// Which pair of angle brackets declares it, from 0.
    pub depth: u32,
    /// What it stands for.
    pub kind: ParamKind,
}

/// What a generic parameter stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParamKind {
    /// One type.
    Type,
    /// `each T`: any number of types.
    Pack,
    /// `let N : Int`: a number.
    Value,
}

/// One clause after `where`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    /// The left side.
    pub subject: Type,
    /// The operator.
    pub relation: Relation,
    /// The right side.
    pub constraint: Type,
}

/// The operator of a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `:`, for protocols, superclasses and layouts.
    Conforms,
    /// `==`.
    Equals,
}
