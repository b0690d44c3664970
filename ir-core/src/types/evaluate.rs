//! The one walk that resolves names, substitutes generic arguments and reduces member types.
//!
//! It takes a type, as spelled or canonical, and a [`Scope`] that says what its names mean, and
//! gives a canonical type of the evaluator's own generic context.

use smallvec::SmallVec;

use super::memo::memo;
use super::reduce::Path;
use super::{
    BoxField, BoxType, BuiltinType, FunctionType, GenericParam, Generics, MAX_TYPE_DEPTH,
    MAX_TYPE_SIZE, ParamKind, Pattern, Relation, Representation, Requirement, TupleElement,
    TypeKind, Types,
};
use crate::{DeclId, GenericsId, Name, Type};

/// What generic parameters and local archetypes are to be replaced by.
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    params: SmallVec<[(Name, Type); 4]>,
    archetypes: Vec<(Name, Name)>,
}

impl Substitution {
    /// Maps each named parameter to a canonical formal type.
    pub fn of(params: impl IntoIterator<Item = (Name, Type)>) -> Self {
        Self { params: params.into_iter().collect(), archetypes: Vec::new() }
    }

    /// Maps the parameters of `generics` to `args`, in order.
    pub fn for_signature(generics: &Generics, args: impl IntoIterator<Item = Type>) -> Self {
        Self::of(generics.params.iter().map(|param| param.name).zip(args))
    }

    /// Adds a parameter, which hides an earlier one of the same name.
    pub fn bind(&mut self, param: Name, ty: Type) {
        self.params.push((param, ty));
    }

    /// Gives the opened existential or pack element with the id `old` the id `new`.
    pub(crate) fn rename_archetype(&mut self, old: Name, new: Name) {
        self.archetypes.push((old, new));
    }

    /// Whether it replaces nothing.
    pub fn is_empty(&self) -> bool {
        self.params.is_empty() && self.archetypes.is_empty()
    }

    /// What `param` is replaced by.
    pub fn get(&self, param: Name) -> Option<Type> {
        self.params.iter().rev().find(|(name, _)| *name == param).map(|&(_, ty)| ty)
    }

    /// The id that replaces the archetype id `id`.
    pub fn archetype(&self, id: Name) -> Name {
        self.archetypes.iter().rev().find(|(old, _)| *old == id).map_or(id, |&(_, new)| new)
    }
}

/// What the names in a type mean.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    pub bindings: &'s Substitution,
    /// The declaration that the type is written in, and its type under `bindings`.
    pub inside: Option<(DeclId, Type)>,
    /// The declaration whose text holds the type: the one of `inside`, or an alias in it.
    pub author: Option<DeclId>,
    /// Inside an expansion, the position that `each` picks from its pack.
    pub pack_position: Option<usize>,
}

impl<'s> Scope<'s> {
    pub fn of(bindings: &'s Substitution) -> Self {
        Self { bindings, inside: None, author: None, pack_position: None }
    }
}

/// One evaluation, with the budget that stops cyclic and exploding aliases.
pub(super) struct Evaluator<'a> {
    pub types: Types<'a>,
    /// Whether only the layout of the result matters. Lowering a signature asks for the layouts of
    /// its parameters, so a layout must not depend on any signature in turn.
    pub layout_only: bool,
    /// The type parameters being reduced, in all their spellings. They stand for themselves meanwhile.
    pub reducing: Vec<Path>,
    /// The signature of the context that declared the type being lowered, if it is another.
    pub declared_under: Option<GenericsId>,
    depth: usize,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(types: Types<'a>) -> Self {
        Self {
            types,
            layout_only: false,
            declared_under: None,
            reducing: Vec::new(),
            depth: 0,
            steps: 0,
        }
    }

    pub fn intern(&self, kind: TypeKind) -> Type {
        self.types.cx().ty(kind)
    }

    /// Runs one level of a recursive walk, or gives up with an unknown type.
    pub fn descend(&mut self, walk: impl FnOnce(&mut Self) -> Type) -> Type {
        if self.depth > MAX_TYPE_DEPTH {
            // Whatever got this deep is a cycle, so its siblings need not be tried.
            self.steps = MAX_TYPE_SIZE;
        }
        if self.gave_up() {
            return Type::UNKNOWN;
        }
        self.count(1);
        self.depth += 1;
        let ty = walk(self);
        self.depth -= 1;
        ty
    }

    /// Counts `steps` against the budget. Those of a long evaluation also count for the module.
    pub fn count(&mut self, steps: usize) {
        const BATCH: usize = 1024;
        let batches = (self.steps + steps) / BATCH - self.steps / BATCH;
        self.steps += steps;
        if batches > 0 && !self.types.spend(batches * BATCH) {
            self.steps = MAX_TYPE_SIZE;
        }
    }

    /// Whether the budget has run out.
    pub fn gave_up(&self) -> bool {
        self.steps >= MAX_TYPE_SIZE
    }

    /// Runs `walk` with member types reduced under another signature.
    pub fn under<T>(
        &mut self,
        generics: Option<GenericsId>,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.types;
        let declared_under = self.declared_under;
        self.types = outer.under(generics);
        self.declared_under = declared_under.filter(|_| generics.is_none());
        let result = walk(self);
        (self.types, self.declared_under) = (outer, declared_under);
        result
    }

    /// Evaluates `ty` where a type is expected: a protocol stands for its existential.
    pub fn formal(&mut self, ty: Type, scope: &Scope<'_>) -> Type {
        let ty = self.constraint(ty, scope);
        if self.types.is_constraint(ty) {
            self.intern(TypeKind::Existential([ty].into()))
        } else {
            ty
        }
    }

    /// Evaluates `ty` where a protocol may stand for itself.
    pub fn constraint(&mut self, ty: Type, scope: &Scope<'_>) -> Type {
        self.descend(|this| this.evaluate(ty, scope))
    }

    fn evaluate(&mut self, ty: Type, scope: &Scope<'_>) -> Type {
        let kind = match self.types.kind(ty) {
            TypeKind::Builtin(BuiltinType::FixedArray(count, element)) => TypeKind::Builtin(
                BuiltinType::FixedArray(self.formal(*count, scope), self.formal(*element, scope)),
            ),
            TypeKind::Unknown
            | TypeKind::Builtin(_)
            | TypeKind::Inverse(_)
            | TypeKind::Integer(_) => {
                return ty;
            }
            TypeKind::Param(name) => return self.bound(*name, scope).unwrap_or(ty),
            TypeKind::Named { name, args } => {
                let args = self.arguments(args, scope);
                return self.unqualified(*name, args, scope);
            }
            TypeKind::Member { base, name, args } => {
                let args = self.arguments(args, scope);
                return self.qualified(*base, *name, args, scope);
            }
            TypeKind::Nominal { decl, name, parent, args } => TypeKind::Nominal {
                decl: *decl,
                name: *name,
                parent: parent.map(|parent| self.constraint(parent, scope)),
                args: self.arguments(args, scope),
            },
            TypeKind::Tuple(elements) => return self.tuple(elements, scope, Self::formal),
            TypeKind::Function(function)
                if self.layout_only && function.repr != Representation::Formal =>
            {
                let FunctionType { repr, traits, .. } = **function;
                TypeKind::Function(Box::new(FunctionType {
                    repr,
                    traits,
                    ..FunctionType::default()
                }))
            }
            TypeKind::Box(_) if self.layout_only => return Type::NATIVE_OBJECT,
            TypeKind::Function(function) => {
                TypeKind::Function(Box::new(self.function(function, scope)))
            }
            TypeKind::Box(cell) => TypeKind::Box(Box::new(self.cell(cell, scope))),
            TypeKind::Metatype { instance: spelled, repr } => {
                let (instance, repr) = (self.formal(*spelled, scope), *repr);
                if self.spells_existential_without_any(*spelled, instance, scope) {
                    TypeKind::ExistentialMetatype { instance, repr }
                } else {
                    TypeKind::Metatype { instance, repr }
                }
            }
            TypeKind::ExistentialMetatype { instance, repr } => TypeKind::ExistentialMetatype {
                instance: self.formal(*instance, scope),
                repr: *repr,
            },
            TypeKind::Existential(members) => return self.existential(members, scope),
            TypeKind::Opened { id, existential } => TypeKind::Opened {
                id: scope.bindings.archetype(*id),
                existential: self.formal(*existential, scope),
            },
            TypeKind::PackElement { id, param } => {
                TypeKind::PackElement { id: scope.bindings.archetype(*id), param: *param }
            }
            TypeKind::Opaque { origin, index, args } => {
                TypeKind::Opaque { origin: *origin, index: *index, args: self.list(args, scope) }
            }
            TypeKind::Pack { elements, direct } => {
                TypeKind::Pack { elements: self.arguments(elements, scope), direct: *direct }
            }
            TypeKind::Expansion(pattern) => TypeKind::Expansion(self.formal(*pattern, scope)),
            TypeKind::Each(pack) => return self.each(*pack, scope),
            TypeKind::Wrapped(wrapper, inner) => {
                TypeKind::Wrapped(*wrapper, self.formal(*inner, scope))
            }
        };
        self.intern(kind)
    }

    /// What the scope binds `name` to. A parameter that the signature fixes becomes that type.
    pub fn bound(&mut self, name: Name, scope: &Scope<'_>) -> Option<Type> {
        let ty = scope.bindings.get(name)?;
        Some(if matches!(self.types.kind(ty), TypeKind::Param(_)) { self.reduce(ty) } else { ty })
    }

    /// `P.Type` is `any P.Type` when `P` names a protocol, but not when it is a parameter.
    fn spells_existential_without_any(
        &self,
        spelled: Type,
        instance: Type,
        scope: &Scope<'_>,
    ) -> bool {
        let names_declaration = match *self.types.kind(spelled) {
            TypeKind::Named { name, .. } => scope.bindings.get(name).is_none(),
            TypeKind::Member { base, .. } => self.module_qualifier(base, scope),
            TypeKind::Metatype { .. } => {
                return matches!(self.types.kind(instance), TypeKind::ExistentialMetatype { .. });
            }
            _ => false,
        };
        names_declaration && matches!(self.types.kind(instance), TypeKind::Existential(_))
    }

    fn existential(&mut self, members: &[Type], scope: &Scope<'_>) -> Type {
        let mut flat = Vec::new();
        for &member in members {
            let member = self.constraint(member, scope);
            match self.types.kind(member) {
                TypeKind::Existential(inner) => flat.extend(inner),
                TypeKind::ExistentialMetatype { .. } => return member,
                _ => flat.push(member),
            }
        }
        self.intern(TypeKind::Existential(flat.into()))
    }

    fn list(&mut self, types: &[Type], scope: &Scope<'_>) -> Box<[Type]> {
        types.iter().map(|&ty| self.formal(ty, scope)).collect()
    }

    /// Evaluates a list in which expansions and packs spread out.
    fn arguments(&mut self, types: &[Type], scope: &Scope<'_>) -> Box<[Type]> {
        let mut spread = Vec::with_capacity(types.len());
        for &ty in types {
            self.spread(ty, scope, Self::formal, &mut |ty| spread.push(ty));
        }
        spread.into()
    }

    pub fn tuple(&mut self, elements: &[TupleElement], scope: &Scope<'_>, walk: Walk<'a>) -> Type {
        let mut spread = Vec::with_capacity(elements.len());
        for &TupleElement { label, ty } in elements {
            self.spread(ty, scope, walk, &mut |ty| spread.push(TupleElement { label, ty }));
        }
        match spread[..] {
            [TupleElement { label: None, ty }]
                if !matches!(self.types.kind(ty), TypeKind::Expansion(_)) =>
            {
                ty
            }
            _ => self.intern(TypeKind::Tuple(spread.into())),
        }
    }

    /// Evaluates one element of a list, which gives several if it expands a known pack.
    fn spread(&mut self, ty: Type, scope: &Scope<'_>, walk: Walk<'a>, emit: &mut dyn FnMut(Type)) {
        if let TypeKind::Expansion(pattern) = *self.types.kind(ty)
            && let Some(pack) = self.pack_expanded_by(pattern, scope)
        {
            for (position, &element) in pack.iter().enumerate() {
                let ty = walk(self, pattern, &Scope { pack_position: Some(position), ..*scope });
                let still_expands = matches!(self.types.kind(element), TypeKind::Expansion(_));
                emit(if still_expands { self.intern(TypeKind::Expansion(ty)) } else { ty });
            }
            return;
        }
        let ty = walk(self, ty, scope);
        match self.types.kind(ty) {
            TypeKind::Pack { elements, .. } => elements.iter().copied().for_each(emit),
            _ => emit(ty),
        }
    }

    /// The elements of the first pack that `pattern` mentions, if the scope knows them.
    fn pack_expanded_by(&self, pattern: Type, scope: &Scope<'_>) -> Option<&'a [Type]> {
        let mut pending = vec![pattern];
        while let Some(ty) = pending.pop() {
            match self.types.kind(ty) {
                TypeKind::Param(name) | TypeKind::Named { name, .. }
                    if let Some(bound) = scope.bindings.get(*name)
                        && let TypeKind::Pack { elements, .. } = self.types.kind(bound) =>
                {
                    return Some(elements);
                }
                TypeKind::Expansion(_) => {}
                kind => kind.for_each_child(|child| pending.push(child)),
            }
        }
        None
    }

    fn each(&mut self, pack: Type, scope: &Scope<'_>) -> Type {
        let pack = self.formal(pack, scope);
        let TypeKind::Pack { elements, .. } = self.types.kind(pack) else {
            return self.intern(TypeKind::Each(pack));
        };
        let element = scope.pack_position.and_then(|position| elements.get(position));
        match element.map(|&element| (element, self.types.kind(element))) {
            Some((_, TypeKind::Expansion(pattern))) => *pattern,
            Some((element, _)) => element,
            None => Type::UNKNOWN,
        }
    }

    pub fn function(&mut self, function: &FunctionType, scope: &Scope<'_>) -> FunctionType {
        let Some(spelled) = function.generics else { return self.function_body(function, scope) };
        let (generics, bindings) = self.canonical_signature(spelled);
        let body =
            self.under(Some(generics), |this| this.function_body(function, &Scope::of(&bindings)));
        FunctionType { generics: Some(generics), ..body }
    }

    /// Evaluates everything that lies under the invocation signature.
    pub fn function_body(&mut self, function: &FunctionType, scope: &Scope<'_>) -> FunctionType {
        if let Some(pattern) = &function.pattern {
            let args = self.list(&pattern.args, scope);
            let (generics, bindings) = self.canonical_signature(pattern.generics);
            let parts = self.under(Some(generics), |this| {
                function.map_parts(|ty| this.lowered(ty, &Scope::of(&bindings)))
            });
            return FunctionType { pattern: Some(Pattern { generics, args }), ..parts };
        }
        match function.repr {
            Representation::Formal => {
                let mut formal = function.map_parts(|ty| self.formal(ty, scope));
                // A function that stands in for a generic parameter may escape.
                for (declared, param) in function.params.iter().zip(&mut formal.params) {
                    if self.types.is_type_parameter(declared.ty)
                        && !param.convention.is_inout()
                        && self.types.function(param.ty).is_some()
                    {
                        param.annotations =
                            [self.types.cx().name(super::Parameter::ESCAPING)].into();
                    }
                }
                formal
            }
            _ => {
                let mut lowered = function.map_parts(|ty| self.lowered(ty, scope));
                // `-> Void` has no results, but `-> T` with `T == ()` has one.
                if let ([spelled], [result]) = (&*function.results, &*lowered.results)
                    && result.ty == Type::UNIT
                    && result.convention == super::Convention::Unowned
                    && matches!(self.types.kind(spelled.ty), TypeKind::Named { .. })
                {
                    lowered.results = Box::default();
                }
                lowered
            }
        }
    }

    fn cell(&mut self, cell: &BoxType, scope: &Scope<'_>) -> BoxType {
        let fields = |this: &mut Self, scope: &Scope<'_>| {
            let field = |field: &BoxField| BoxField { ty: this.lowered(field.ty, scope), ..*field };
            cell.fields.iter().map(field).collect()
        };
        let Some(spelled) = cell.generics else {
            return BoxType { generics: None, fields: fields(self, scope), args: Box::default() };
        };
        let (generics, bindings) = self.canonical_signature(spelled);
        BoxType {
            generics: Some(generics),
            fields: self.under(Some(generics), |this| fields(this, &Scope::of(&bindings))),
            args: self.list(&cell.args, scope),
        }
    }

    /// A signature with its parameters renamed to `τ_depth_index`, and that renaming.
    fn canonical_signature(&mut self, spelled: GenericsId) -> (GenericsId, Substitution) {
        let (cx, known) = (self.types.cx(), &self.types.cache().signatures);
        let is_shared = !self.layout_only && self.reducing.is_empty();
        if let Some((_, answer)) = known.find(&spelled).filter(|_| is_shared) {
            return answer.clone();
        }
        let answer =
            self.signature(spelled, |param, index| cx.name(&format!("τ_{}_{index}", param.depth)));
        if is_shared && !self.gave_up() { memo(known, spelled, || answer) } else { answer }
    }

    /// Resolves a signature, naming each parameter by `rename` of it and its index at its depth.
    pub fn signature(
        &mut self,
        spelled: GenericsId,
        rename: impl Fn(&GenericParam, usize) -> Name,
    ) -> (GenericsId, Substitution) {
        let cx = self.types.cx();
        let spelled = &cx[spelled];
        let mut bindings = Substitution::default();
        let mut params = Vec::with_capacity(spelled.params.len());
        for level in spelled.params.chunk_by(|a, b| a.depth == b.depth) {
            for (index, param) in level.iter().enumerate() {
                let name = rename(param, index);
                bindings.bind(param.name, cx.ty(TypeKind::Param(name)));
                params.push(GenericParam { name, ..*param });
            }
        }
        let requirements = self.requirements(&spelled.requirements, &Scope::of(&bindings));
        (cx.generics(Generics { params, requirements }), bindings)
    }

    /// Resolves requirements without reducing them, since they are what reduces.
    pub fn requirements(&mut self, spelled: &[Requirement], scope: &Scope<'_>) -> Vec<Requirement> {
        self.under(None, |this| {
            let resolve = |&Requirement { subject, relation, constraint }| Requirement {
                subject: this.formal(subject, scope),
                relation,
                constraint: match relation {
                    Relation::Conforms => this.constraint(constraint, scope),
                    Relation::Equals => this.formal(constraint, scope),
                },
            };
            spelled.iter().map(resolve).collect()
        })
    }

    /// Binds the parameters of one declaration. A pack takes the arguments left over.
    pub fn bind_arguments(&self, generics: &Generics, mut args: &[Type], into: &mut Substitution) {
        for (position, param) in generics.params.iter().enumerate() {
            if param.kind == ParamKind::Pack {
                let later = generics.params.len() - position - 1;
                let (pack, rest) = args.split_at(args.len().saturating_sub(later));
                into.bind(
                    param.name,
                    self.intern(TypeKind::Pack { elements: pack.into(), direct: false }),
                );
                args = rest;
            } else {
                into.bind(param.name, args.split_off_first().copied().unwrap_or(Type::UNKNOWN));
            }
        }
    }
}

/// How the elements of a list are evaluated: as formal or as lowered types.
pub(super) type Walk<'a> = fn(&mut Evaluator<'a>, Type, &Scope<'_>) -> Type;
