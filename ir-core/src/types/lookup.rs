//! Finds what a name in a type refers to: a parameter, a declaration, an alias or a member.

use super::evaluate::{Evaluator, Scope, Substitution};
use super::reduce::MANY_PROTOCOLS;
use super::{Generics, ParamKind, TypeKind, Types};
use crate::{Decl, DeclId, DeclKind, DeclTraits, Name, Origin, Type};

impl<'a> Types<'a> {
    /// The signatures of `decl` and of the generic types around it, outermost first.
    pub(super) fn generic_levels(self, decl: DeclId) -> Vec<&'a Generics> {
        let decls = self.module.decls();
        let outward = std::iter::successors(Some(decl), |&decl| decls[decl].parent);
        let mut levels: Vec<_> = outward
            .map(|decl| &decls[decl].generics)
            .filter(|own| !own.params.is_empty())
            .collect();
        levels.reverse();
        levels
    }

    /// Whether `ty` can only constrain a type, as a protocol does.
    pub(super) fn is_constraint(self, ty: Type) -> bool {
        match *self.kind(ty) {
            TypeKind::Nominal { decl, .. } => self.module.decls()[decl].kind == DeclKind::Protocol,
            _ => ty == Type::CLASS_CONSTRAINT,
        }
    }
}

impl Evaluator<'_> {
    /// Resolves a name that stands alone, from the innermost scope outward.
    pub fn unqualified(&mut self, name: Name, args: Box<[Type]>, scope: &Scope<'_>) -> Type {
        if args.is_empty()
            && let Some(ty) = self.bound(name, scope)
        {
            return ty;
        }
        let decls = self.types.module.decls();
        let author = scope.author.map(|author| &decls[author]);
        // `typealias Index = Index` names a type further out, or one of another module.
        let is_own_alias = |id: &DeclId| {
            Some(*id) == scope.author && matches!(decls[*id].kind, DeclKind::Alias(_))
        };
        let in_library = author.is_some_and(|author| author.origin != Origin::Module)
            || decls.find(None, name).is_some_and(|id| is_own_alias(&id));
        let global = self.find_global(name, args.len(), in_library);
        if global.is_some()
            && author.is_some_and(|author| author.traits.contains(DeclTraits::PRINTED))
        {
            return self.global(global, name, args);
        }
        let mut inside = scope.inside;
        while let Some((decl, ty)) = inside {
            if decls[decl].kind == DeclKind::Protocol {
                if let Some(this) = scope.bindings.get(Name::SELF)
                    && self.has_associated_type(decl, name)
                {
                    return self.member(this, name, args);
                }
            } else if name == Name::SELF {
                return ty;
            }

            if let Some(nested) =
                decls.find(Some(decl), name).filter(|nested| !is_own_alias(nested))
            {
                let omits_arguments = args.is_empty() && !decls[nested].generics.params.is_empty();
                return match scope.inside {
                    Some((own, own_type)) if own == nested && omits_arguments => own_type,
                    _ => self.instance(nested, Some(ty), args),
                };
            }
            // A generic type may leave out its own arguments inside itself.
            if decls[decl].name == name && args.is_empty() {
                return ty;
            }
            inside = match *self.types.kind(ty) {
                TypeKind::Nominal { parent: Some(parent), .. } => {
                    decls[decl].parent.zip(Some(parent))
                }
                _ => None,
            };
        }
        match scope.inside.and_then(|(decl, _)| self.parameter_at(name, decl)) {
            Some(param) if let Some(ty) = self.bound(param, scope) => ty,
            _ => self.global(global.or(decls.find(None, name)), name, args),
        }
    }

    /// The generic parameter of `decl` or of a type around it that `τ_depth_index` stands for.
    fn parameter_at(&self, name: Name, decl: DeclId) -> Option<Name> {
        let (depth, index) = self.types.cx()[name].strip_prefix("τ_")?.split_once('_')?;
        let levels = self.types.generic_levels(decl);
        Some(
            levels
                .get(depth.parse::<usize>().ok()?)?
                .params
                .get(index.parse::<usize>().ok()?)?
                .name,
        )
    }

    /// The top-level declaration of `name` that takes so many arguments. The module's own hides a
    /// library's, except from libraries.
    fn find_global(&self, name: Name, arguments: usize, in_library: bool) -> Option<DeclId> {
        let decls = self.types.module.decls();
        let fitting = |id: Option<DeclId>| id.filter(|&id| takes(&decls[id], arguments));
        let own = || fitting(decls.find(None, name));
        let library = || fitting(decls.find_in_libraries(name));
        if in_library { library().or_else(own) } else { own().or_else(library) }
    }

    pub fn top_level(&mut self, name: Name, args: Box<[Type]>) -> Type {
        self.global(self.find_global(name, args.len(), false), name, args)
    }

    /// The type of the top-level declaration `found` of `name`.
    fn global(&mut self, found: Option<DeclId>, name: Name, args: Box<[Type]>) -> Type {
        let is_alias = |decl| matches!(self.types.module.decls()[decl].kind, DeclKind::Alias(_));
        match (found, name) {
            (_, Name::ANY) => Type::ANY,
            // The standard library prints its own alias as `typealias AnyObject = AnyObject`.
            (_, Name::ANY_OBJECT) if found.is_none_or(is_alias) => Type::CLASS_CONSTRAINT,
            (Some(decl), _) => self.instance(decl, None, args),
            (None, Name::VOID) => Type::UNIT,
            (None, _) => self.intern(TypeKind::Named { name, args }),
        }
    }

    /// Whether the spelled type `base` is the name of a module and of nothing nearer.
    pub fn module_qualifier(&self, base: Type, scope: &Scope<'_>) -> bool {
        let decls = self.types.module.decls();
        matches!(*self.types.kind(base), TypeKind::Named { name, .. }
            if decls.is_module_name(name)
                && scope.bindings.get(name).is_none()
                && decls.find(None, name).is_none())
    }

    /// Resolves `base.name`, where `base` is not evaluated yet.
    pub fn qualified(
        &mut self,
        base: Type,
        name: Name,
        args: Box<[Type]>,
        scope: &Scope<'_>,
    ) -> Type {
        if !self.module_qualifier(base, scope) {
            let base = self.constraint(base, scope);
            return self.member(base, name, args);
        }
        let decls = self.types.module.decls();
        let is_own_module = matches!(*self.types.kind(base), TypeKind::Named { name, .. } if &self.types.cx()[name] == "main");
        let found = self.find_global(name, args.len(), !is_own_module);
        let in_library = scope.author.is_some_and(|author| decls[author].origin != Origin::Module);
        let shadowed = matches!(self.types.kind(base), TypeKind::Named { name: Name::SWIFT, .. })
            && found.is_some_and(|decl| decls[decl].origin == Origin::Module);
        if shadowed && !in_library && !decls.has_library_evolution() {
            // The module's own type of this name is another one, and hides the library's from us.
            return self.intern(TypeKind::Member { base, name, args });
        }
        self.global(found, name, args)
    }

    /// The member type `name` of the canonical type `base`.
    pub fn member(&mut self, base: Type, name: Name, args: Box<[Type]>) -> Type {
        let base = self.types.unwrapped(base);
        match self.types.kind(base) {
            TypeKind::Unknown => return Type::UNKNOWN,
            TypeKind::Nominal { .. } => {
                if let Some(found) = self.nested(base, name, &args) {
                    return found;
                }
            }
            _ => {}
        }
        let member = self.intern(TypeKind::Member { base, name, args });
        self.reduce(member)
    }

    /// Looks in a nominal type and its superclasses for a type, alias or parameter `name`.
    fn nested(&mut self, mut owner: Type, name: Name, args: &[Type]) -> Option<Type> {
        let decls = self.types.module.decls();
        for _ in 0..super::MAX_TYPE_DEPTH {
            let (decl, _) = self.types.decl(owner)?;
            if let Some(nested) = decls.find(Some(decl), name) {
                return Some(self.instance(nested, Some(owner), args.into()));
            }
            // A generic parameter witnesses the associated type of its name.
            if let Some(argument) = self.bindings_of(owner).get(name) {
                return Some(argument);
            }
            owner = self.superclass(owner)?;
        }
        None
    }

    /// The type that `decl` declares, given its parent type and arguments.
    pub fn instance(&mut self, id: DeclId, parent: Option<Type>, args: Box<[Type]>) -> Type {
        let decl = &self.types.module.decls()[id];
        if let DeclKind::Alias(underlying) = decl.kind {
            let mut bindings = parent.map(|parent| self.bindings_of(parent)).unwrap_or_default();
            self.bind_arguments(&decl.generics, &args, &mut bindings);
            if let Some(own) = bindings.get(decl.name).filter(|_| parent.is_some()) {
                // `typealias Element = Element` names the parameter, not itself.
                return own;
            }
            let scope =
                Scope { inside: decl.parent.zip(parent), author: Some(id), ..Scope::of(&bindings) };
            let ty = self.constraint(underlying, &scope);
            // An alias of a generic type may leave the arguments to its user.
            return match self.types.kind(ty) {
                TypeKind::Named { name, args: none }
                    if none.is_empty() && decl.generics.params.is_empty() && !args.is_empty() =>
                {
                    self.descend(|this| this.top_level(*name, args))
                }
                _ => ty,
            };
        }
        let name = decl.name;
        self.intern(match parent {
            _ if takes(decl, args.len()) => TypeKind::Nominal { decl: id, name, parent, args },
            // The arguments do not fit, so this is another type of the same name.
            Some(base) => TypeKind::Member { base, name, args },
            None => TypeKind::Named { name, args },
        })
    }

    /// The generic arguments of a nominal type and of the types around it.
    pub fn bindings_of(&self, ty: Type) -> Substitution {
        let TypeKind::Nominal { decl, parent, args, .. } = self.types.kind(ty) else {
            return Substitution::default();
        };
        let mut bindings = parent.map(|parent| self.bindings_of(parent)).unwrap_or_default();
        self.bind_arguments(&self.types.module.decls()[*decl].generics, args, &mut bindings);
        bindings
    }

    /// Runs `walk` in the scope of the declaration of the nominal type `ty`.
    pub fn inside<T>(&mut self, ty: Type, walk: impl FnOnce(&mut Self, &Scope<'_>) -> T) -> T {
        let bindings = self.bindings_of(ty);
        let inside = self.types.decl(ty).map(|(decl, _)| (decl, ty));
        walk(self, &Scope { inside, author: inside.map(|(decl, _)| decl), ..Scope::of(&bindings) })
    }

    /// The class that the class `ty` inherits from, if it is declared.
    pub fn superclass(&mut self, ty: Type) -> Option<Type> {
        let (_, decl) = self.types.decl(ty).filter(|(_, decl)| decl.kind == DeclKind::Class)?;
        let first = decl.inherits.first()?.ty;
        let first = self.inside(ty, |this, scope| this.constraint(first, scope));
        self.types
            .decl(first)
            .is_some_and(|(_, decl)| decl.kind == DeclKind::Class)
            .then_some(first)
    }

    fn has_associated_type(&self, protocol: DeclId, name: Name) -> bool {
        let decls = self.types.module.decls();
        let mut protocols = vec![protocol];
        let mut next = 0;
        while let Some(&protocol) = protocols.get(next) {
            if decls[protocol].associated_types.contains(&name) {
                return true;
            }
            if next > MANY_PROTOCOLS && !self.types.spend(protocols.len() / 8) {
                break;
            }
            for inherited in &decls[protocol].inherits {
                if let TypeKind::Named { name, .. } | TypeKind::Member { name, .. } =
                    *self.types.kind(inherited.ty)
                    && let Some(base) =
                        decls.find(None, name).filter(|base| !protocols.contains(base))
                {
                    protocols.push(base);
                }
            }
            next += 1;
        }
        false
    }
}

/// Whether `decl` may be named with so many generic arguments.
fn takes(decl: &Decl, arguments: usize) -> bool {
    let params = &decl.generics.params;
    params.len() == arguments
        || matches!(decl.kind, DeclKind::Protocol | DeclKind::Opaque | DeclKind::Alias(_))
        || params.iter().any(|param| param.kind == ParamKind::Pack)
}
