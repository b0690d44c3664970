//! Turns formal types into the lowered types that values have.
//!
//! How a function or a metatype is stored depends on how abstractly it was declared: a field of
//! type `(T) -> Int` takes its argument by address even where `T` is `Int`. So lowering walks the
//! declared type, and substitutes only at the leaves.

use super::evaluate::{Evaluator, Scope};
use super::{MetatypeRepr, Representation, TypeKind, Wrapper};
use crate::{DeclKind, Name, Type};

impl Evaluator<'_> {
    /// Evaluates a type in a position that holds a lowered one. It may be lowered already.
    pub fn lowered(&mut self, ty: Type, scope: &Scope<'_>) -> Type {
        self.descend(|this| this.lower(ty, scope))
    }

    fn lower(&mut self, ty: Type, scope: &Scope<'_>) -> Type {
        let types = self.types;
        if let Some(payload) = types.optional_payload(ty) {
            let payload = self.lowered(payload, scope);
            return self.top_level(Name::OPTIONAL, [payload].into());
        }
        match types.kind(ty) {
            TypeKind::Tuple(elements) => self.tuple(elements, scope, Self::lowered),
            TypeKind::Wrapped(Wrapper::MoveOnly, inner) => {
                let inner = self.lowered(*inner, scope);
                self.intern(TypeKind::Wrapped(Wrapper::MoveOnly, inner))
            }
            TypeKind::Function(function) if function.repr == Representation::Formal => {
                self.lower_function(function, scope)
            }
            TypeKind::Metatype { instance, repr: None } => {
                let repr = if self.has_one_metatype(*instance) {
                    MetatypeRepr::Thin
                } else {
                    MetatypeRepr::Thick
                };
                let formal = self.formal(ty, scope);
                self.with_repr(formal, repr)
            }
            TypeKind::Param(_)
            | TypeKind::Named { .. }
            | TypeKind::Member { .. }
            | TypeKind::Each(_)
            | TypeKind::ExistentialMetatype { .. } => {
                let formal = self.formal(ty, scope);
                self.most_abstract(formal)
            }
            _ => self.formal(ty, scope),
        }
    }

    /// Whether `instance` has no subtypes, so that its metatype needs no storage.
    fn has_one_metatype(&self, instance: Type) -> bool {
        match self.types.kind(instance) {
            TypeKind::Nominal { decl, .. } => {
                self.types.module.decls()[*decl].kind != DeclKind::Class
            }
            TypeKind::Metatype { instance, .. } => self.has_one_metatype(*instance),
            TypeKind::Tuple(_)
            | TypeKind::Builtin(_)
            | TypeKind::Function(_)
            | TypeKind::Existential(_) => true,
            _ => false,
        }
    }

    fn with_repr(&self, metatype: Type, repr: MetatypeRepr) -> Type {
        match *self.types.kind(metatype) {
            TypeKind::Metatype { instance, repr: None } => {
                self.intern(TypeKind::Metatype { instance, repr: Some(repr) })
            }
            TypeKind::ExistentialMetatype { instance, repr: None } => {
                self.intern(TypeKind::ExistentialMetatype {
                    instance,
                    repr: Some(MetatypeRepr::Thick),
                })
            }
            _ => metatype,
        }
    }

    /// Lowers a canonical formal type as if it had been declared as a generic parameter.
    pub fn most_abstract(&mut self, ty: Type) -> Type {
        let types = self.types;
        if let Some(payload) = types.optional_payload(ty) {
            let lowered = self.most_abstract(payload);
            return if lowered == payload {
                ty
            } else {
                self.top_level(Name::OPTIONAL, [lowered].into())
            };
        }
        match types.kind(ty) {
            TypeKind::Tuple(elements) => {
                let lower = |element: &super::TupleElement| super::TupleElement {
                    ty: self.most_abstract(element.ty),
                    ..*element
                };
                let elements = elements.iter().map(lower).collect();
                self.intern(TypeKind::Tuple(elements))
            }
            TypeKind::Function(function) if function.repr == Representation::Formal => {
                self.most_abstract_function(function)
            }
            _ => self.with_repr(ty, MetatypeRepr::Thick),
        }
    }
}
