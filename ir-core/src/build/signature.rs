//! Function types, written one part at a time.

use super::ModuleBuilder;
use super::error::Result;
use crate::types::{
    Convention, Coroutine, FunctionTraits, FunctionType, GenericParam, Generics, ParamKind,
    Parameter, Relation, Representation, Requirement, TupleElement, TypeKind,
};
use crate::{Context, Name, Type};

/// What a function takes, returns and throws.
///
/// ```
/// # use ir_core::{Type, build::Signature};
/// # let list = Type::NATIVE_OBJECT;
/// let length = Signature::new().borrows(list).returns(Type::INT64);
/// ```
///
/// Whether a parameter is taken or borrowed changes only what the counting costs, unless its type is
/// noncopyable. For types that hold no references it makes no difference at all.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    function: FunctionType,
    generics: Generics,
}

fn append(parts: &mut Box<[Parameter]>, convention: Convention, ty: Type) {
    *parts = parts.iter().cloned().chain([Parameter::new(convention, ty)]).collect();
}

impl Signature {
    /// A plain function that takes nothing and returns `()`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a parameter that the function owns: best if it stores or returns it, or loops by tail calls.
    #[must_use]
    pub fn takes(self, ty: Type) -> Self {
        self.param(Convention::Owned, ty)
    }

    /// Adds a parameter that the caller keeps alive: best if the function only looks at it.
    #[must_use]
    pub fn borrows(self, ty: Type) -> Self {
        self.param(Convention::Guaranteed, ty)
    }

    /// Adds a parameter that is the address of a value, which the function may replace.
    #[must_use]
    pub fn inout(self, ty: Type) -> Self {
        self.param(Convention::Inout, ty)
    }

    /// Adds a result, which the caller owns. Several are returned as a tuple.
    #[must_use]
    pub fn returns(self, ty: Type) -> Self {
        if ty == Type::UNIT { self } else { self.result(Convention::Owned, ty) }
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

    /// Adds a parameter with any convention.
    #[must_use]
    pub fn param(mut self, convention: Convention, ty: Type) -> Self {
        append(&mut self.function.params, convention, ty);
        self
    }

    /// Adds a result with any convention.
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

    /// The type, with the conventions as they are given.
    pub fn to_type(&self, cx: &Context) -> Type {
        cx.ty(TypeKind::Function(Box::new(self.to_function(cx))))
    }

    pub(super) fn to_function(&self, cx: &Context) -> FunctionType {
        let generic = !self.generics.params.is_empty();
        let generics = generic.then(|| cx.generics(self.generics.clone()));
        FunctionType { generics, ..self.function.clone() }
    }
}

impl ModuleBuilder {
    /// `signature` as Swift would lower it: with trivial values unmarked, and a flat tuple returned
    /// as its elements.
    #[track_caller]
    pub(super) fn lowered(&mut self, mut signature: Signature) -> Result<Signature> {
        let function = &mut signature.function;
        for part in function.parts() {
            self.check_type(part.ty)?;
        }
        let cx = &self.module.cx;
        if let [Parameter { convention: Convention::Owned, ty, .. }] = function.results[..]
            && let TypeKind::Tuple(elements) = &cx[ty]
            && elements.iter().all(|element| !matches!(cx[element.ty], TypeKind::Tuple(_)))
        {
            let owned = |element: &TupleElement| Parameter::new(Convention::Owned, element.ty);
            function.results = elements.iter().map(owned).collect();
        }
        for part in function.params.iter_mut().chain(&mut function.results) {
            if matches!(part.convention, Convention::Owned | Convention::Guaranteed)
                && self.layouts.settle_as_trivial(&self.module, part.ty)
            {
                part.convention = Convention::Unowned;
            }
        }
        Ok(signature)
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
        TypeKind::Nominal { decl, name, parent, args } if !args.is_empty() => {
            let args = args.iter().map(|&arg| formal(cx, arg)).collect();
            TypeKind::Nominal { decl: *decl, name: *name, parent: *parent, args }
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
        let escapes = matches!(&cx[param.ty], TypeKind::Function(closure)
            if !closure.traits.contains(FunctionTraits::NO_ESCAPE) && convention != Convention::Inout);
        let annotations = escapes.then(|| cx.name(Parameter::ESCAPING)).into_iter().collect();
        Parameter { convention, ty: formal(cx, param.ty), annotations }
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
