//! Function types, written one part at a time.

use crate::types::{
    Convention, Coroutine, FunctionTraits, FunctionType, GenericParam, Generics, ParamKind,
    Parameter, Relation, Representation, Requirement, TypeKind,
};
use crate::{Context, Name, Type};

/// A lowered function type under construction.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    function: FunctionType,
    generics: Generics,
}

fn append(parts: &mut Box<[Parameter]>, convention: Convention, ty: Type) {
    *parts = parts.iter().cloned().chain([Parameter::new(convention, ty)]).collect();
}

impl Signature {
    /// `@convention(thin) () -> ()`: a plain function.
    pub fn thin() -> Self {
        Self::default()
    }

    /// `@callee_guaranteed () -> ()`: a closure.
    pub fn closure() -> Self {
        Self::thin().representation(Representation::Thick(Convention::Guaranteed))
    }

    /// The same signature with another representation.
    #[must_use]
    pub fn representation(mut self, repr: Representation) -> Self {
        self.function.repr = repr;
        self
    }

    /// The same closure type, which does not outlive the call that it is passed to.
    #[must_use]
    pub fn no_escape(mut self) -> Self {
        self.function.traits |= FunctionTraits::NO_ESCAPE;
        self
    }

    /// Adds the generic parameter [`TypeKind::Param`]`(name)`, which conforms to `protocols`.
    #[must_use]
    pub fn generic(mut self, cx: &Context, name: Name, protocols: &[Type]) -> Self {
        self.generics.params.push(GenericParam { name, depth: 0, kind: ParamKind::Type });
        let subject = cx.ty(TypeKind::Param(name));
        let conforms =
            |&constraint| Requirement { subject, relation: Relation::Conforms, constraint };
        self.generics.requirements.extend(protocols.iter().map(conforms));
        self
    }

    /// Adds a parameter.
    #[must_use]
    pub fn param(mut self, convention: Convention, ty: Type) -> Self {
        append(&mut self.function.params, convention, ty);
        self
    }

    /// Adds a result.
    #[must_use]
    pub fn result(mut self, convention: Convention, ty: Type) -> Self {
        append(&mut self.function.results, convention, ty);
        self
    }

    /// Makes it a coroutine that yields once, and adds to what it yields.
    #[must_use]
    pub fn yields(mut self, convention: Convention, ty: Type) -> Self {
        self.function.coroutine = Some(Coroutine::YieldOnce);
        append(&mut self.function.yields, convention, ty);
        self
    }

    /// Lets it throw a value of the type `error`.
    #[must_use]
    pub fn throws(mut self, error: Type) -> Self {
        self.function.error = Some(Parameter::new(Convention::Owned, error));
        self
    }

    /// The type.
    pub fn to_type(&self, cx: &Context) -> Type {
        cx.ty(TypeKind::Function(Box::new(self.to_function(cx))))
    }

    pub(super) fn to_function(&self, cx: &Context) -> FunctionType {
        let generic = !self.generics.params.is_empty();
        let generics = generic.then(|| cx.generics(self.generics.clone()));
        FunctionType { generics, ..self.function.clone() }
    }
}

/// The type of the source language whose values have the lowered type `ty`.
pub(super) fn formal(cx: &Context, ty: Type) -> Type {
    let kind = match &cx[ty] {
        TypeKind::Function(function) => TypeKind::Function(Box::new(formal_function(cx, function))),
        TypeKind::Tuple(elements) => {
            let mut elements = elements.clone();
            elements.iter_mut().for_each(|element| element.ty = formal(cx, element.ty));
            TypeKind::Tuple(elements)
        }
        _ => return ty,
    };
    cx.ty(kind)
}

pub(super) fn formal_function(cx: &Context, function: &FunctionType) -> FunctionType {
    let param = |param: &Parameter| {
        let convention = match param.convention {
            convention if convention.is_inout() => Convention::Inout,
            convention if convention.is_consumed() => Convention::Owned,
            _ => Convention::Unowned,
        };
        Parameter::new(convention, formal(cx, param.ty))
    };
    let result = match &function.results[..] {
        [only] => only.ty,
        results => cx.tuple(results.iter().map(|result| result.ty)),
    };
    FunctionType {
        repr: Representation::Formal,
        params: function.params.iter().map(param).collect(),
        results: [Parameter::new(Convention::Unowned, formal(cx, result))].into(),
        error: function.error.clone(),
        ..FunctionType::default()
    }
}
