//! Lowers function types of the source language.
//!
//! Each mention of a type parameter becomes a hole: a parameter of an `@substituted` signature,
//! which keeps only those requirements that bear on how the value is passed or on whether the
//! type around it is well formed.

use super::evaluate::{Evaluator, Scope};
use super::{
    Contains, Convention, Fact, FunctionTraits, FunctionType, GenericParam, Generics, ParamKind,
    Parameter, Pattern, Relation, Representation, Requirement, Substitution, TupleElement,
    TypeKind,
};
use crate::{Context, DeclKind, DeclTraits, GenericsId, Name, Type};

/// The signature and arguments of an `@substituted` type under construction.
#[derive(Default)]
struct Holes {
    generics: Generics,
    args: Vec<Type>,
}

impl Holes {
    fn add(&mut self, argument: Type, cx: &Context) -> Type {
        let name = cx.name(&format!("τ_0_{}", self.args.len()));
        self.generics.params.push(GenericParam { name, depth: 0, kind: ParamKind::Type });
        self.args.push(argument);
        cx.ty(TypeKind::Param(name))
    }

    fn require(&mut self, requirement: Requirement) {
        if !self.generics.requirements.contains(&requirement) {
            self.generics.requirements.push(requirement);
        }
    }

    fn close(mut self, cx: &Context) -> Option<Pattern> {
        let Generics { params, requirements } = &mut self.generics;
        requirements.sort_by_key(|rule| {
            params
                .iter()
                .position(|param| cx[rule.subject] == TypeKind::Param(param.name))
                .unwrap_or(params.len())
        });
        (!self.args.is_empty())
            .then(|| Pattern { generics: cx.generics(self.generics), args: self.args.into() })
    }
}

impl Evaluator<'_> {
    /// Lowers a canonical formal function so that every part is passed by address.
    pub fn most_abstract_function(&mut self, formal: &FunctionType) -> Type {
        let cx = self.types.cx();
        let mut holes = Holes::default();
        let mut hole = |part: &Parameter, convention| Parameter {
            convention,
            ..self.lowered_marks(part, holes.add(part.ty, cx))
        };
        let params = formal.params.iter().map(|param| hole(param, self.passing(param).1)).collect();
        let results = formal.results.iter().map(|result| hole(result, Convention::Out)).collect();
        let error = formal.error.as_ref().map(|error| match self.types.kind(error.ty) {
            TypeKind::Existential(_) => error.clone(),
            _ => Parameter::new(Convention::Out, error.ty),
        });
        let lowered = FunctionType {
            params,
            results,
            error,
            pattern: holes.close(cx),
            ..self.thick_shell(formal)
        };
        self.intern(TypeKind::Function(Box::new(lowered)))
    }

    /// Lowers a function type whose parts are canonical in the context that declared it.
    pub fn lower_function(&mut self, formal: &FunctionType, scope: &Scope<'_>) -> Type {
        let cx = self.types.cx();
        if formal
            .params
            .iter()
            .any(|param| matches!(self.types.kind(param.ty), TypeKind::Expansion(_)))
        {
            // How a pack is passed is not worked out here; a typed use can still tell.
            return Type::UNKNOWN;
        }
        let mut holes = Holes::default();
        let punched = formal.map_parts(|ty| self.punch_holes(ty, scope, &mut holes));
        let pattern = holes.close(cx);
        let generics = pattern.as_ref().map(|pattern| pattern.generics);
        let returned = (Convention::Owned, Convention::Out);
        let (mut params, mut results) = (Vec::new(), Vec::new());
        for param in &punched.params {
            for leaf in self.parameter_leaves(param) {
                params.push(self.lower_part(param, leaf, self.passing(param), generics));
            }
        }
        for result in &punched.results {
            for leaf in self.leaves(result.ty) {
                results.push(self.lower_part(result, leaf, returned, generics));
            }
        }
        let error = punched.error.as_ref().map(|error| {
            let error = self.lower_part(error, error.ty, returned, generics);
            let convention =
                if error.convention.is_indirect() { Convention::Out } else { Convention::Owned };
            Parameter { convention, ..error }
        });
        let lowered = FunctionType {
            pattern,
            params: params.into(),
            results: results.into(),
            error,
            ..self.thick_shell(formal)
        };
        self.intern(TypeKind::Function(Box::new(lowered)))
    }

    /// The values that a parameter is passed as.
    fn parameter_leaves(&self, param: &Parameter) -> Vec<Type> {
        match self.types.kind(param.ty) {
            _ if param.convention.is_inout() => vec![param.ty],
            TypeKind::Function(function)
                if function.has_context() && !self.is_marked(param, Parameter::ESCAPING) =>
            {
                let traits = function.traits | FunctionTraits::NO_ESCAPE;
                vec![self.intern(TypeKind::Function(Box::new(FunctionType {
                    traits,
                    ..(**function).clone()
                })))]
            }
            _ => self.leaves(param.ty),
        }
    }

    /// The parts that a tuple is passed as.
    fn leaves(&self, ty: Type) -> Vec<Type> {
        match self.types.kind(ty) {
            TypeKind::Tuple(elements) => {
                elements.iter().flat_map(|element| self.leaves(element.ty)).collect()
            }
            _ => vec![ty],
        }
    }

    /// Lowers `leaf`, a piece of the formal `part` in terms of the holes of `generics`.
    fn lower_part(
        &mut self,
        part: &Parameter,
        leaf: Type,
        (direct, indirect): (Convention, Convention),
        generics: Option<GenericsId>,
    ) -> Parameter {
        let outer = std::mem::replace(&mut self.declared_under, generics);
        let ty = self.under(None, |this| this.lowered(leaf, &Scope::of(&Substitution::default())));
        self.declared_under = outer;
        let properties = self.types.under(generics).properties(ty);
        let convention = match (properties.loadable, properties.trivial) {
            _ if direct.is_inout() => direct,
            (Fact::No, _) => indirect,
            (_, Fact::Yes) => Convention::Unowned,
            _ => direct,
        };
        Parameter { convention, ..self.lowered_marks(part, ty) }
    }

    /// The conventions of the formal `param`, for a loadable type and for any other.
    fn passing(&self, param: &Parameter) -> (Convention, Convention) {
        match param.convention {
            inout if inout.is_inout() => (inout, inout),
            other if other.is_consumed() || self.is_marked(param, "sending") => {
                (Convention::Owned, Convention::In)
            }
            _ => (Convention::Guaranteed, Convention::InGuaranteed),
        }
    }

    fn is_marked(&self, part: &Parameter, mark: &str) -> bool {
        part.annotations.iter().any(|&annotation| &self.types.cx()[annotation] == mark)
    }

    /// A part of the type `ty`, with those annotations of the formal `part` that SIL keeps.
    fn lowered_marks(&self, part: &Parameter, ty: Type) -> Parameter {
        let marks = [
            ("sending", "@sil_sending"),
            ("isolated", "@sil_isolated"),
            ("@noDerivative", "@noDerivative"),
        ];
        let kept = marks.into_iter().filter(|(formal, _)| self.is_marked(part, formal));
        Parameter {
            ty,
            convention: part.convention,
            annotations: kept.map(|(_, lowered)| self.types.cx().name(lowered)).collect(),
        }
    }

    /// A closure type with the attributes of `formal`, and no parts yet.
    fn thick_shell(&self, formal: &FunctionType) -> FunctionType {
        let is_kept = |&annotation: &Name| {
            ["@isolated(", "@differentiable"]
                .iter()
                .any(|kept| self.types.cx()[annotation].starts_with(kept))
        };
        FunctionType {
            repr: Representation::Thick(Convention::Guaranteed),
            traits: formal.traits,
            annotations: formal.annotations.iter().copied().filter(is_kept).collect(),

            ..FunctionType::default()
        }
    }

    /// Replaces each type parameter in `declared` by a hole.
    fn punch_holes(&mut self, declared: Type, scope: &Scope<'_>, holes: &mut Holes) -> Type {
        let types = self.types;
        if !types.cx().summary(declared).contains.contains(Contains::PARAM) {
            return declared;
        }
        let kind = match types.kind(declared) {
            &TypeKind::Nominal { decl, name, parent, ref args } => {
                let parent = parent.map(|parent| self.punch_holes(parent, scope, holes));
                let args = args.iter().map(|&arg| self.punch_holes(arg, scope, holes)).collect();
                let nominal = self.intern(TypeKind::Nominal { decl, name, parent, args });
                self.require_well_formed(nominal, &types.module.decls()[decl].generics, holes);
                return nominal;
            }
            TypeKind::Tuple(elements) => {
                let punch = |element: &TupleElement| TupleElement {
                    ty: self.punch_holes(element.ty, scope, holes),
                    ..*element
                };
                TypeKind::Tuple(elements.iter().map(punch).collect())
            }
            TypeKind::Function(function) if function.repr == Representation::Formal => {
                TypeKind::Function(Box::new(
                    function.map_parts(|ty| self.punch_holes(ty, scope, holes)),
                ))
            }
            &TypeKind::Metatype { instance, repr } => {
                TypeKind::Metatype { instance: self.punch_holes(instance, scope, holes), repr }
            }
            TypeKind::Existential(members) => TypeKind::Existential(
                members.iter().map(|&member| self.punch_holes(member, scope, holes)).collect(),
            ),
            _ => return self.hole(declared, scope, holes),
        };
        self.intern(kind)
    }

    fn hole(&mut self, declared: Type, scope: &Scope<'_>, holes: &mut Holes) -> Type {
        let argument = self.formal(declared, scope);
        let subject = holes.add(argument, self.types.cx());
        let (declaring, declared) = match self.declared_under {
            Some(generics) => (self.types.under(Some(generics)), declared),
            None => (self.types, argument),
        };
        let properties = declaring.properties(declared);
        if declaring.is_type_parameter(declared)
            && (properties.loadable, properties.trivial) == (Fact::Yes, Fact::No)
        {
            let is_native = |bound: Type| match declaring.decl(bound) {
                Some((_, decl)) => {
                    decl.kind == DeclKind::Class && !decl.traits.contains(DeclTraits::OBJC)
                }
                None => bound == self.native_class(),
            };
            let native = declaring.bounds(declared).into_iter().any(is_native);
            let constraint = if native { self.native_class() } else { Type::CLASS_CONSTRAINT };
            holes.require(Requirement { subject, relation: Relation::Conforms, constraint });
        }
        subject
    }

    fn native_class(&self) -> Type {
        self.intern(TypeKind::Named {
            name: self.types.cx().name("_NativeClass"),
            args: Box::default(),
        })
    }

    /// Requires of the holes in `nominal` what its `generics` require of its arguments.
    fn require_well_formed(&mut self, nominal: Type, generics: &Generics, holes: &mut Holes) {
        let types = self.types;
        if types.is_constraint(nominal) {
            return;
        }
        for rule in
            self.inside(nominal, |this, scope| this.requirements(&generics.requirements, scope))
        {
            if types.is_type_parameter(rule.subject)
                && !matches!(types.kind(rule.constraint), TypeKind::Inverse(_))
            {
                holes.require(rule);
            }
        }
    }
}
