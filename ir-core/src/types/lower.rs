//! Turns formal types into the lowered types that values have.
//!
//! How a function or a metatype is stored depends on how abstractly it was declared: a field of
//! type `(T) -> Int` takes its argument by address even where `T` is `Int`. So lowering walks the
//! declared type, and substitutes only at the leaves.

use super::evaluate::{Evaluator, Scope};
use super::{
    Contains, Convention, Fact, FunctionType, GenericParam, Generics, MetatypeRepr, ParamKind,
    Parameter, Pattern, Representation, Substitution, TypeKind, Wrapper,
};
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
                let mut holes = Holes::default();
                let mut hole = |part: &Parameter, convention| {
                    Parameter::new(convention, holes.add(part.ty, self))
                };
                let lowered = FunctionType {
                    params: function
                        .params
                        .iter()
                        .map(|param| hole(param, indirect_convention(param)))
                        .collect(),
                    results: function
                        .results
                        .iter()
                        .map(|result| hole(result, Convention::Out))
                        .collect(),
                    ..thick_shell(function)
                };
                holes.close(lowered, self)
            }
            _ => self.with_repr(ty, MetatypeRepr::Thick),
        }
    }

    /// Lowers a function type whose parts are canonical in the context that declared it.
    fn lower_function(&mut self, function: &FunctionType, scope: &Scope<'_>) -> Type {
        let mut holes = Holes::default();
        let (mut params, mut results) = (Vec::new(), Vec::new());
        for param in &function.params {
            let leaves =
                if param.convention.is_inout() { vec![param.ty] } else { self.leaves(param.ty) };
            for leaf in leaves {
                let direct = if param.convention.is_consumed() {
                    Convention::Owned
                } else {
                    Convention::Guaranteed
                };
                let direct = if param.convention.is_inout() { param.convention } else { direct };
                params.push(self.lower_part(
                    leaf,
                    scope,
                    (direct, indirect_convention(param)),
                    &mut holes,
                ));
            }
        }
        for leaf in
            function.results.iter().flat_map(|result| self.leaves(result.ty)).collect::<Vec<_>>()
        {
            results.push(self.lower_part(
                leaf,
                scope,
                (Convention::Owned, Convention::Out),
                &mut holes,
            ));
        }
        let error = function.error.as_ref().map(|error| {
            let error =
                self.lower_part(error.ty, scope, (Convention::Owned, Convention::Out), &mut holes);
            Parameter {
                convention: if error.convention.is_indirect() {
                    Convention::Out
                } else {
                    Convention::Owned
                },
                ..error
            }
        });
        let lowered = FunctionType {
            params: params.into(),
            results: results.into(),
            error,
            ..thick_shell(function)
        };
        holes.close(lowered, self)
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

    fn lower_part(
        &mut self,
        declared: Type,
        scope: &Scope<'_>,
        (direct, indirect): (Convention, Convention),
        holes: &mut Holes,
    ) -> Parameter {
        let pattern = self.punch_holes(declared, scope, holes);
        let ty =
            self.under(None, |this| this.lowered(pattern, &Scope::of(&Substitution::default())));
        let properties = self.types.under(None).properties(ty);
        let convention = match (properties.loadable, properties.trivial) {
            _ if direct.is_inout() => direct,
            (Fact::No, _) => indirect,
            (_, Fact::Yes) => Convention::Unowned,
            _ => direct,
        };
        Parameter::new(convention, ty)
    }

    /// Replaces each type parameter in `declared` by a parameter of the pattern signature.
    fn punch_holes(&mut self, declared: Type, scope: &Scope<'_>, holes: &mut Holes) -> Type {
        let types = self.types;
        if !types.cx().summary(declared).contains.contains(Contains::PARAM) {
            return declared;
        }
        let kind = match types.kind(declared) {
            TypeKind::Nominal { decl, name, parent, args } => TypeKind::Nominal {
                decl: *decl,
                name: *name,
                parent: parent.map(|parent| self.punch_holes(parent, scope, holes)),
                args: args.iter().map(|&arg| self.punch_holes(arg, scope, holes)).collect(),
            },
            TypeKind::Tuple(elements) => TypeKind::Tuple(
                (elements.iter())
                    .map(|element| super::TupleElement {
                        ty: self.punch_holes(element.ty, scope, holes),
                        ..*element
                    })
                    .collect(),
            ),
            TypeKind::Function(function) if function.repr == Representation::Formal => {
                TypeKind::Function(Box::new(
                    function.map_parts(|ty| self.punch_holes(ty, scope, holes)),
                ))
            }
            TypeKind::Metatype { instance, repr } => TypeKind::Metatype {
                instance: self.punch_holes(*instance, scope, holes),
                repr: *repr,
            },
            _ => {
                let argument = self.formal(declared, scope);
                return holes.add(argument, self);
            }
        };
        self.intern(kind)
    }
}

fn indirect_convention(param: &Parameter) -> Convention {
    match param.convention {
        convention if convention.is_inout() => convention,
        convention if convention.is_consumed() => Convention::In,
        _ => Convention::InGuaranteed,
    }
}

/// A closure type with the traits and error of `formal`, and no other parts yet.
fn thick_shell(formal: &FunctionType) -> FunctionType {
    FunctionType {
        repr: Representation::Thick(Convention::Guaranteed),
        traits: formal.traits,
        error: formal.error.clone(),
        ..FunctionType::default()
    }
}

/// The signature and arguments of an `@substituted` type under construction.
#[derive(Default)]
struct Holes {
    generics: Generics,
    args: Vec<Type>,
}

impl Holes {
    fn add(&mut self, argument: Type, evaluator: &Evaluator<'_>) -> Type {
        let name = evaluator.types.cx().name(&format!("τ_0_{}", self.args.len()));
        self.generics.params.push(GenericParam { name, depth: 0, kind: ParamKind::Type });
        self.args.push(argument);
        evaluator.intern(TypeKind::Param(name))
    }

    fn close(self, function: FunctionType, evaluator: &Evaluator<'_>) -> Type {
        let pattern = (!self.args.is_empty()).then(|| Pattern {
            generics: evaluator.types.cx().generics(self.generics),
            args: self.args.into(),
        });
        evaluator.intern(TypeKind::Function(Box::new(FunctionType { pattern, ..function })))
    }
}
