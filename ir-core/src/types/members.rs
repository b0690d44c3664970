//! The types of what a type stores: fields, payloads, elements and the contents of boxes.

use super::evaluate::{Evaluator, Scope};
use super::memo::memo;
use super::{BoxField, BoxType, GenericParam, Generics, Substitution, TypeKind, Types};
use crate::{Case, Decl, DeclId, DeclKind, Field, Name, Type};

impl Types<'_> {
    /// The lowered type of the stored property `name` of a struct or class.
    pub fn field_type(self, owner: Type, name: Name) -> Option<Type> {
        let owner = self.unwrapped(owner);
        let (_, decl) = self.decl(owner).filter(|(_, decl)| decl.kind != DeclKind::Enum)?;
        self.type_of_field(owner, name, || Some(decl.fields[decl.field_index(name)?].ty))
    }

    fn type_of_field(
        self,
        owner: Type,
        name: Name,
        declared: impl FnOnce() -> Option<Type>,
    ) -> Option<Type> {
        memo(&self.cache().members, (self.generics_for(owner), owner, name), || {
            Some(self.stored_type(owner, declared()?))
        })
    }

    /// The lowered type of the payload of the case `name`; a box if the case is indirect.
    pub fn payload_type(self, owner: Type, name: Name) -> Option<Type> {
        let owner = self.unwrapped(owner);
        if let Some(payload) = self.optional_payload(owner) {
            let none = self
                .decl(owner)
                .and_then(|(_, decl)| Some(decl.cases[decl.case_index(name)?].payload.is_none()));
            return (!none.unwrap_or(name == Name::NONE)).then_some(payload);
        }
        let (_, decl) = self.decl(owner).filter(|(_, decl)| decl.kind == DeclKind::Enum)?;
        memo(&self.cache().members, (self.generics_for(owner), owner, name), || {
            let case = decl.cases[decl.case_index(name)?];
            let payload = case.payload?;
            Some(if case.indirect {
                self.boxed_payload(owner, payload)
            } else {
                self.stored_type(owner, payload)
            })
        })
    }

    /// The elements of a tuple or the fields of a struct, if all of them are known.
    pub fn element_types(self, ty: Type) -> Option<Vec<Type>> {
        match self.kind(self.unwrapped(ty)) {
            TypeKind::Tuple(elements) => Some(elements.iter().map(|element| element.ty).collect()),
            _ => {
                let decl = self.visible_layout(ty).filter(|decl| decl.kind == DeclKind::Struct)?;
                let owner = self.unwrapped(ty);
                let of = |field: &Field| self.type_of_field(owner, field.name, || Some(field.ty));
                decl.fields.iter().map(of).collect()
            }
        }
    }

    /// The type of the element at `index` of a tuple.
    pub fn tuple_element(self, ty: Type, index: usize) -> Option<Type> {
        match self.kind(self.unwrapped(ty)) {
            TypeKind::Tuple(elements) => Some(elements.get(index)?.ty),
            _ => None,
        }
    }

    /// The lowered type of the field at `index` of a box.
    pub fn box_field(self, ty: Type, index: usize) -> Option<Type> {
        let TypeKind::Box(cell) = self.kind(self.unwrapped(ty)) else { return None };
        let field = cell.fields.get(index)?.ty;
        let Some(generics) = cell.generics else { return Some(field) };
        let bindings = Substitution::for_signature(&self.cx()[generics], cell.args.iter().copied());
        Some(Evaluator::new(self).lowered(field, &Scope::of(&bindings)))
    }

    /// The class that the class `ty` inherits from, if it is declared.
    pub fn superclass(self, ty: Type) -> Option<Type> {
        Evaluator::new(self).superclass(self.unwrapped(ty))
    }

    /// The associated or nested type `name` of `base`.
    pub fn member_type(self, base: Type, name: Name) -> Type {
        Evaluator::new(self).member(base, name, Box::default())
    }

    /// The generic arguments of a nominal type and of those around it, by parameter name.
    pub fn generic_arguments(self, ty: Type) -> Substitution {
        Evaluator::new(self).bindings_of(self.unwrapped(ty))
    }

    /// The superclass and protocols that the declaration of `ty` lists, conditional ones too.
    pub fn inherited(self, ty: Type) -> Vec<Type> {
        let Some((_, decl)) = self.decl(ty) else { return Vec::new() };
        Evaluator::new(self).inside(self.unwrapped(ty), |evaluator, scope| {
            decl.inherits
                .iter()
                .map(|inherited| evaluator.constraint(inherited.ty, scope))
                .collect()
        })
    }

    /// Types that are laid out like the fields or payloads of `owner`.
    pub(super) fn stored_layouts(self, owner: Type, decl: &Decl) -> Vec<Type> {
        let payload =
            |case: &Case| if case.indirect { Some(Type::NATIVE_OBJECT) } else { case.payload };
        let declared =
            decl.fields.iter().map(|field| field.ty).chain(decl.cases.iter().filter_map(payload));
        let mut evaluator = Evaluator::new(self);
        evaluator.layout_only = true;
        evaluator.inside(owner, |evaluator, scope| {
            declared.map(|ty| evaluator.formal(ty, scope)).collect()
        })
    }

    /// Lowers the `declared` type of something stored in `owner`.
    fn stored_type(self, owner: Type, declared: Type) -> Type {
        let mut evaluator = Evaluator::new(self);
        evaluator.declared_under =
            Some(self.declare_generics(self.cx().generics(self.whole_signature(owner))));
        let declared = self.in_own_terms(owner, declared);
        let bindings = evaluator.bindings_of(owner);
        evaluator.lowered(declared, &Scope::of(&bindings))
    }

    /// Resolves a type written in the declaration of `owner`, leaving its parameters in place.
    fn in_own_terms(self, owner: Type, declared: Type) -> Type {
        let generic_owner = self.decl(owner).map_or(owner, |(decl, _)| self.declared_type(decl));
        Evaluator::new(self.under(None))
            .inside(generic_owner, |evaluator, scope| evaluator.formal(declared, scope))
    }

    /// The type that the struct, enum or class `decl` declares, with its parameters as arguments.
    pub fn declared_type(self, decl: DeclId) -> Type {
        let cx = self.cx();
        let Decl { name, parent, ref generics, .. } = self.module.decls()[decl];
        let parent = parent.map(|parent| self.declared_type(parent));
        cx.ty(TypeKind::Nominal { decl, name, parent, args: self.as_arguments(generics) })
    }

    /// The parameters of `generics`, as arguments for themselves.
    pub(super) fn as_arguments(self, generics: &Generics) -> Box<[Type]> {
        let cx = self.cx();
        let argument = |param: &GenericParam| {
            let ty = cx.ty(TypeKind::Param(param.name));
            match param.kind {
                super::ParamKind::Pack => cx.ty(TypeKind::Expansion(cx.ty(TypeKind::Each(ty)))),
                _ => ty,
            }
        };
        generics.params.iter().map(argument).collect()
    }

    /// The parameters and requirements, as spelled, of `owner` and of the types around it.
    fn whole_signature(self, owner: Type) -> Generics {
        let mut generics = Generics::default();
        let levels = self.decl(owner).map(|(decl, _)| self.generic_levels(decl));
        for (depth, own) in levels.into_iter().flatten().enumerate() {
            generics.params.extend(
                own.params.iter().map(|&param| GenericParam { depth: depth as u32, ..param }),
            );
            generics.requirements.extend(&own.requirements);
        }
        generics
    }

    /// The box of an indirect case, which is generic over the signature of the enum.
    fn boxed_payload(self, owner: Type, declared: Type) -> Type {
        let cx = self.cx();
        let mut evaluator = Evaluator::new(self);
        let generics = self.whole_signature(owner);
        let cell = BoxType {
            args: generics.params.iter().map(|param| cx.ty(TypeKind::Param(param.name))).collect(),
            generics: (!generics.params.is_empty()).then(|| cx.generics(generics)),
            fields: [BoxField { mutable: true, ty: self.in_own_terms(owner, declared) }].into(),
        };
        let bindings = evaluator.bindings_of(owner);
        evaluator.formal(cx.ty(TypeKind::Box(Box::new(cell))), &Scope::of(&bindings))
    }
}

impl<'a> Types<'a> {
    /// The declaration of `ty`, if it lists everything that the type stores.
    pub fn visible_layout(self, ty: Type) -> Option<&'a Decl> {
        self.decl(ty).map(|(_, decl)| decl).filter(|decl| decl.lists_layout())
    }
}
