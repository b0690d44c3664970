//! The handle through which types are asked about, and the memo tables behind it.

use std::sync::Arc;

use super::evaluate::{Evaluator, Scope, Substitution};
use super::memo::TypeMemo;
use super::properties::{Measured, PlainProperties};
use super::reduce::Rules;
use super::summary::name_bit;
use super::work::Work;
use super::{Contains, FunctionType, SilType, TypeKind, Written};
use crate::intern::Interner;
use crate::{Context, Decl, DeclId, GenericsId, Module, Name, Type, TypeList};

/// What the meaning of a type depends on inside one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeEnv {
    /// The function's signature, from [`Types::declare_generics`].
    pub generics: Option<GenericsId>,
    /// Whether the body may be inlined into other modules, which cannot see resilient layouts.
    pub serialized: bool,
}

/// Answers already given. They hold until the declarations or the evidence change.
#[derive(Default)]
pub(crate) struct TypeCache {
    pub(super) canonical: TypeMemo,
    pub(super) properties: Interner<(TypeEnv, Type), Measured>,
    pub(super) plain_properties: PlainProperties,
    pub(super) members: Interner<(Option<GenericsId>, Type, Name), Option<Type>>,
    pub(super) calls: Interner<(Option<GenericsId>, Type, TypeList), Type>,
    pub(super) rules: Interner<GenericsId, Arc<Rules>>,
    pub(super) protocol_rules: Interner<DeclId, Arc<Rules>>,
    pub(super) reduced: Interner<(Option<GenericsId>, Type), Type>,
    pub(super) signatures: Interner<GenericsId, (GenericsId, Substitution)>,
    pub(super) work: Work,
}

/// The type system, as seen from inside one function or from the top level of a module.
#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub(super) module: &'a Module,
    pub(super) env: TypeEnv,
}

impl<'a> Types<'a> {
    pub(crate) fn new(module: &'a Module, env: TypeEnv) -> Self {
        Self { module, env }
    }

    /// The same module, seen from another function.
    pub fn within(self, env: TypeEnv) -> Self {
        Self { env, ..self }
    }

    pub(super) fn under(self, generics: Option<GenericsId>) -> Self {
        self.within(TypeEnv { generics, ..self.env })
    }

    /// The module's interners.
    #[inline]
    pub fn cx(self) -> &'a Context {
        &self.module.cx
    }

    /// The structure of `ty`.
    #[inline]
    pub fn kind(self, ty: Type) -> &'a TypeKind {
        &self.module.cx[ty]
    }

    pub(super) fn cache(self) -> &'a TypeCache {
        &self.module.type_cache
    }

    /// The signature, if the answer about a canonical `ty` can depend on it. Leaving it out
    /// lets all functions share one answer.
    pub(super) fn generics_for(self, ty: Type) -> Option<GenericsId> {
        self.env.generics.filter(|_| self.cx().summary(ty).contains.contains(Contains::PARAM))
    }

    /// `ty` with its names resolved, its aliases expanded and its member types reduced.
    pub fn canonical(self, ty: Type) -> Type {
        let cx = self.cx();
        let summary = cx.summary(ty);
        if !summary.contains.intersects(Contains::NAME | Contains::PARAM) {
            return ty;
        }
        let generics = self.env.generics.filter(|&generics| {
            summary
                .may_mention(cx[generics].params.iter().fold(0, |bits, p| bits | name_bit(p.name)))
        });
        self.cache().canonical.get_or_compute(generics, ty, || {
            let types = self.under(generics);
            Evaluator::new(types).formal(ty, &Scope::of(&types.identity()))
        })
    }

    /// Resolves a signature as spelled, keeping its names, for use as a [`TypeEnv`].
    pub fn declare_generics(self, spelled: GenericsId) -> GenericsId {
        Evaluator::new(self).signature(spelled, |param, _| param.name).0
    }

    /// The substitution that maps each parameter of the signature to itself.
    pub fn identity(self) -> Substitution {
        let cx = self.cx();
        let params = self.env.generics.iter().flat_map(|&generics| &cx[generics].params);
        Substitution::of(params.map(|param| (param.name, cx.ty(TypeKind::Param(param.name)))))
    }

    /// The formal type `ty` of another context, brought into this one.
    pub fn substitute_formal(self, ty: Type, substitution: &Substitution) -> Type {
        Evaluator::new(self).formal(ty, &Scope::of(substitution))
    }

    /// The lowered type `ty` of another context, brought into this one.
    pub fn substitute(self, ty: SilType, substitution: &Substitution) -> SilType {
        let affected = Contains::PARAM | Contains::LOCAL_ARCHETYPE;
        if !self.cx().summary(ty.ty()).contains.intersects(affected) {
            return ty;
        }
        ty.with(Evaluator::new(self).lowered(ty.ty(), &Scope::of(substitution)))
    }

    /// The type that values of the formal type `ty` have in memory and in generic code.
    pub fn lower_opaque(self, ty: Type) -> Type {
        Evaluator::new(self).most_abstract(ty)
    }

    /// The declaration of a struct, enum, class or protocol type.
    #[inline]
    pub fn decl(self, ty: Type) -> Option<(DeclId, &'a Decl)> {
        match *self.unwrapped_with_kind(ty).1 {
            TypeKind::Nominal { decl, .. } => Some((decl, &self.module.decls()[decl])),
            _ => None,
        }
    }

    /// `ty` without `@moveOnly` and `@dynamic_self`, which leave its layout alone.
    #[inline]
    pub fn unwrapped(self, ty: Type) -> Type {
        self.unwrapped_with_kind(ty).0
    }

    #[inline]
    fn unwrapped_with_kind(self, mut ty: Type) -> (Type, &'a TypeKind) {
        use super::Wrapper::{DynamicSelf, MoveOnly};
        loop {
            match self.kind(ty) {
                TypeKind::Wrapped(MoveOnly | DynamicSelf, inner) => ty = *inner,
                kind => return (ty, kind),
            }
        }
    }

    /// The function type that `ty` is.
    #[inline]
    pub fn function(self, ty: Type) -> Option<&'a FunctionType> {
        match self.unwrapped_with_kind(ty).1 {
            TypeKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The `T` of `Optional<T>`.
    pub fn optional_payload(self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Nominal { name: Name::OPTIONAL, parent: None, args, .. }
            | TypeKind::Named { name: Name::OPTIONAL, args } => args.first().copied(),
            _ => None,
        }
    }

    /// The canonical type of the top-level declaration `name`, given canonical arguments.
    pub fn named(self, name: Name, args: &[Type]) -> Type {
        Evaluator::new(self).top_level(name, args.into())
    }

    /// `ty` as SIL spells it, without the `$`. A type of over 10,000 parts is only described.
    pub fn display(self, ty: impl Into<Written>) -> String {
        let ty = ty.into();
        match self.cx().summary(ty.ty.ty()).size() {
            parts @ 10_001.. => format!("<a type of {parts} parts>"),
            _ => crate::display::to_string(self.module, |printer| printer.bare_type(ty)),
        }
    }
}

impl TypeCache {
    /// Forgets everything, and makes room for the answers about `count` types.
    #[inline(never)]
    pub(crate) fn reset(&mut self, count: usize) {
        *self = Self::default();
        if count > 0 {
            self.canonical = TypeMemo::with_room(count);
            self.plain_properties = PlainProperties::with_room(2 * count);
            self.properties.reserve(count / 4);
            self.calls.reserve(count / 4);
        }
    }

    pub(crate) fn forget_properties(&mut self) {
        self.properties = Interner::default();
        self.plain_properties.clear();
    }
}
