//! Finds methods in vtables and witness tables, and works out their generic arguments.

use hashbrown::HashMap;
use ir_core::types::{Relation, Substitution, TypeEnv, TypeKind};
use ir_core::{
    DeclId, DeclKind, FunctionId, Item, Member, Module, Name, Origin, Type, Types, VTable,
    WitnessEntry, WitnessTable,
};

use crate::{Concrete, Error, Layout, Result};

/// A function, and the first of its generic arguments. A call supplies the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Method {
    /// The function.
    pub function: FunctionId,
    /// The generic arguments that its class or conformance gives it.
    pub bound: Vec<Type>,
}

impl From<FunctionId> for Method {
    fn from(function: FunctionId) -> Self {
        Self { function, bound: Vec::new() }
    }
}

/// The `deinit` of a noncopyable type.
pub struct ValueDeinit {
    /// The function, with the generic arguments of the type.
    pub method: Method,
    /// Whether it takes the address of the value.
    pub by_address: bool,
}

/// The tables of a module, by the declaration of their type.
#[derive(Default)]
pub struct Tables<'m> {
    vtables: HashMap<DeclId, &'m VTable>,
    conformances: HashMap<DeclId, Vec<Conformance<'m>>>,
    defaults: HashMap<Name, &'m WitnessTable>,
    deinits: HashMap<DeclId, FunctionId>,
}

#[derive(Clone, Copy)]
struct Conformance<'m> {
    table: &'m WitnessTable,
    /// The signature that the types of the table are written in.
    env: TypeEnv,
}

impl<'m> Tables<'m> {
    pub fn of(module: &'m Module) -> Self {
        let mut tables = Self::default();
        let decl = |env, spelled: ir_core::Written| {
            let types = module.types().within(env);
            types.decl(types.canonical(spelled.ty.ty())).map(|(decl, _)| decl)
        };
        for item in module.items() {
            match item {
                Item::VTable(table) if !table.specialized => {
                    let class = class_of(module, table);
                    tables.vtables.extend(class.map(|class| (class, &**table)));
                }
                Item::WitnessTable(table) => {
                    let generics =
                        table.generics.map(|spelled| module.types().declare_generics(spelled));
                    let env = TypeEnv { generics, serialized: false };
                    match table.conforming {
                        None => _ = tables.defaults.insert(table.protocol, table),
                        Some(ty) if let Some(decl) = decl(env, ty) => {
                            tables
                                .conformances
                                .entry(decl)
                                .or_default()
                                .push(Conformance { table, env });
                        }
                        Some(_) => {}
                    }
                }
                Item::Deinit(table) => {
                    let function = module.find_function(table.function);
                    let ty = function.and_then(|function| self_declaration(module, function));
                    tables.deinits.extend(ty.zip(function));
                }
                _ => {}
            }
        }
        tables
    }

    pub fn value_deinit(&self, decl: DeclId) -> Option<FunctionId> {
        self.deinits.get(&decl).copied()
    }
}

/// The class of a vtable. Its name is bare even if it is nested, so its `deinit` knows best.
fn class_of(module: &Module, table: &VTable) -> Option<DeclId> {
    let (TypeKind::Named { name, .. }
    | TypeKind::Member { name, .. }
    | TypeKind::Nominal { name, .. }) = module.cx[table.class.ty.ty()]
    else {
        return None;
    };
    let decls = module.decls();
    let deinit = table.entries.iter().find(|entry| is_kind(module, entry.method, "deallocator"));
    let of_deinit =
        deinit.and_then(|entry| self_declaration(module, module.find_function(entry.function?)?));
    let mut candidates =
        of_deinit.into_iter().chain(decls.find(None, name)).chain(decls.iter().map(|(id, _)| id));
    candidates.find(|&id| decls[id].name == name && decls[id].kind == DeclKind::Class)
}

/// The declaration of the type that a method takes as `self`, or whose metatype it takes.
fn self_declaration(module: &Module, method: FunctionId) -> Option<DeclId> {
    let header = module.header(method);
    let types = module.types().within(header.env);
    let receiver = types.own_signature(header.ty.ty.ty())?.params.last()?.ty;
    types.decl(instance_of(types, receiver)).map(|(decl, _)| decl)
}

/// What the metatype `receiver` is the type of, or else `receiver` itself.
fn instance_of(types: Types<'_>, receiver: Type) -> Type {
    match *types.kind(receiver) {
        TypeKind::Metatype { instance, .. } => instance,
        _ => receiver,
    }
}

fn is_kind(module: &Module, member: Member, kind: &str) -> bool {
    let member = &module.cx[member];
    module.cx[member.kind.unwrap_or(member.name)].split('.').next() == Some(kind)
}

impl<'m> Concrete<'m> {
    /// The function that `class` itself has for its special member of this kind.
    pub fn special_method(&mut self, class: Type, kind: &str) -> Option<Method> {
        let table = self.tables.vtables.get(&self.types.decl(class)?.0)?;
        let entry = table.entries.iter().rfind(|entry| is_kind(self.module, entry.method, kind))?;
        let function = self.module.find_function(entry.function?)?;
        Some(self.bind_method(function, class))
    }

    /// The deallocating `deinit` of `class`. Without one, its fields are released.
    pub fn class_deinit(&mut self, class: Type) -> Option<Method> {
        let mut ancestors = self.ancestors(class).into_iter();
        let deinit = ancestors.find_map(|owner| self.special_method(owner, "deallocator"))?;
        let own = self.types.decl(class).is_some_and(|(_, decl)| decl.origin == Origin::Module);
        (own || self.module.body(deinit.function).is_some()).then_some(deinit)
    }

    /// The `deinit` of the type `layout` itself, if it has one.
    pub fn value_deinit(&self, layout: &Layout) -> Option<ValueDeinit> {
        let function = layout.deinit?;
        let ty = self.types.function(self.module.header(function).ty.ty.ty());
        let receiver = ty.and_then(|ty| ty.params.last());
        Some(ValueDeinit {
            method: Method { function, bound: self.type_arguments(layout.ty) },
            by_address: receiver.is_some_and(|receiver| receiver.convention.is_indirect()),
        })
    }

    /// `function`, with the generic arguments that `class` gives the class that defines it.
    fn bind_method(&mut self, function: FunctionId, class: Type) -> Method {
        let owner = self_declaration(self.module, function);
        let is_owner = |&ty: &Type| self.types.decl(ty).map(|(decl, _)| decl) == owner;
        let owner = self.ancestors(class).into_iter().find(is_owner);
        let owner = self.resolve(owner.unwrap_or(class), &[]);
        Method { function, bound: self.type_arguments(owner) }
    }

    /// The implementation that the concrete `class` has for `method`.
    pub fn class_method(&mut self, class: Type, method: Member) -> Result<Method> {
        for owner in self.ancestors(class) {
            let table = self.types.decl(owner).and_then(|(decl, _)| self.tables.vtables.get(&decl));
            let entries = table.iter().flat_map(|table| &table.entries);
            if let Some(function) = self.pick(method, entries.map(|e| (e.method, e.function)))? {
                return Ok(self.bind_method(function, class));
            }
        }
        self.no_method("vtable", class, method)
    }

    /// The implementation of `method` that an object or metatype of the type `receiver` inherits.
    pub fn super_method(&mut self, receiver: Type, method: Member) -> Result<Method> {
        let class = instance_of(self.types, receiver);
        match self.types.superclass(class) {
            Some(superclass) => self.class_method(superclass, method),
            None => self.no_method("vtable", class, method),
        }
    }

    /// The witness that the concrete type `ty` has for a requirement with so many generic
    /// parameters after `Self`.
    pub fn witness_method(&mut self, ty: Type, method: Member, own: usize) -> Result<Method> {
        let protocol = self.module.cx[method].owner.map(|owner| self.last_component(owner));
        let is_protocol = |name| Some(self.last_component(name)) == protocol;
        let found = self.conformances(ty).into_iter().find(|c| is_protocol(c.0.table.protocol));
        if let Some((conformance, bindings)) = found
            && let Some(function) = self.pick(method, conformance.table.methods())?
        {
            let params = conformance.env.generics.iter().flat_map(|&id| &self.module.cx[id].params);
            let mut bound: Vec<Type> =
                params.filter_map(|param| bindings.get(param.name)).collect();
            // The witness for a class, or a default one, takes `Self` first.
            if self.generic_parameter_count(function) > bound.len() + own {
                bound.insert(0, ty);
            }
            return Ok(Method { function, bound });
        }
        let default = self.module.cx[method].owner.and_then(|name| self.tables.defaults.get(&name));
        match self.pick(method, default.iter().flat_map(|table| table.methods()))? {
            Some(function) => Ok(Method { function, bound: vec![ty] }),
            None => self.no_method("witness table", ty, method),
        }
    }

    fn last_component(&self, path: Name) -> &'m str {
        let path = &self.module.cx[path];
        path.rsplit('.').next().unwrap_or(path)
    }

    fn method_name(&self, method: Member) -> String {
        let (cx, method) = (&self.module.cx, &self.module.cx[method]);
        format!("#{}.{}", method.owner.map_or("", |owner| &cx[owner]), &cx[method.name])
    }

    fn no_method<T>(&self, table: &str, ty: Type, method: Member) -> Result<T> {
        let (method, ty) = (self.method_name(method), self.types.display(ty));
        Err(Error::MissingFunction(format!("no {table} of the module has {method} for {ty}")))
    }

    /// The entry for `wanted`. A call may name an override, where the table names what it
    /// overrides, so the closest of the entries with its name counts.
    fn pick(
        &self,
        wanted: Member,
        entries: impl Iterator<Item = (Member, Option<Name>)>,
    ) -> Result<Option<FunctionId>> {
        let cx = &self.module.cx;
        let method = &cx[wanted];
        let mut ranked: Vec<_> = entries
            .filter(|&(entry, _)| (cx[entry].name, cx[entry].kind) == (method.name, method.kind))
            .map(|(entry, function)| (self.likeness(wanted, entry), function))
            .collect();
        let best = ranked.iter().map(|entry| entry.0).max();
        ranked.retain(|entry| Some(entry.0) == best);
        if ranked.iter().any(|entry| entry.1 != ranked[0].1) {
            let name = self.method_name(wanted);
            return Err(Error::Unsupported(format!(
                "the text does not tell the overloads of {name} apart"
            )));
        }
        Ok(ranked.first().and_then(|entry| self.module.find_function(entry.1?)))
    }

    /// How alike two methods of one name are; more is closer.
    fn likeness(&self, a: Member, b: Member) -> (bool, bool, usize, bool, bool) {
        let parts = |member: Member| {
            let outer = self
                .types
                .function(self.types.canonical(self.module.cx[member].signature?.ty.ty()))?;
            let is_static =
                matches!(self.types.kind(outer.params.first()?.ty), TypeKind::Metatype { .. });
            Some((is_static, self.types.function(outer.results.first()?.ty)?))
        };
        let same_owner = self.module.cx[a].owner == self.module.cx[b].owner;
        let Some(((a_static, a), (b_static, b))) = parts(a).zip(parts(b)) else {
            return (false, false, 0, false, same_owner);
        };
        let same_params = a.params.iter().zip(&b.params).filter(|(a, b)| a == b).count();
        (a_static == b_static, a.params.len() == b.params.len(), same_params, a == b, same_owner)
    }

    /// The witness tables of `ty` and its superclasses, with what their parameters stand for.
    fn conformances(&self, ty: Type) -> Vec<(Conformance<'m>, Substitution)> {
        let mut all = Vec::new();
        for owner in self.ancestors(ty) {
            let own =
                self.types.decl(owner).and_then(|(decl, _)| self.tables.conformances.get(&decl));
            let args = self.type_arguments(owner);
            all.extend(
                own.into_iter().flatten().map(|&c| (c, self.bindings(c.env.generics, &args))),
            );
        }
        all
    }

    /// What a witness table of `ty` says that its associated type `name` is.
    pub(crate) fn associated_type(&self, ty: Type, name: Name) -> Option<Type> {
        self.conformances(ty).into_iter().find_map(|(conformance, bindings)| {
            conformance.table.entries.iter().flatten().find_map(|entry| match *entry {
                WitnessEntry::AssociatedType(own, witness) if own == name => {
                    let witness = self.types.within(conformance.env).canonical(witness.ty.ty());
                    Some(self.types.substitute_formal(witness, &bindings))
                }
                _ => None,
            })
        })
    }

    /// Whether the concrete type `ty` satisfies a protocol, superclass or layout constraint.
    pub(crate) fn satisfies(&mut self, ty: Type, constraint: Type) -> bool {
        if [Type::CLASS_CONSTRAINT, Type::ANY_OBJECT].contains(&constraint) {
            return self.is_class(ty);
        }
        if self.is_marker(constraint) || self.ancestors(ty).contains(&constraint) {
            return true;
        }
        let Some((protocol, decl)) =
            self.types.decl(constraint).filter(|_| !self.is_class(constraint))
        else {
            return false;
        };
        let name = &self.module.cx[decl.name];
        let table = self
            .conformances(ty)
            .into_iter()
            .find(|c| self.last_component(c.0.table.protocol) == name);
        let Some((conformance, bindings)) = table else {
            let declared = self.ancestors(ty).into_iter().flat_map(|ty| self.types.inherited(ty));
            let all = self.types.with_inherited(declared);
            return all.iter().any(|&ty| self.types.decl(ty).is_some_and(|d| d.0 == protocol));
        };
        let cx = &self.module.cx;
        conformance.env.generics.iter().flat_map(|&id| &cx[id].requirements).all(|requirement| {
            let mut concrete = |ty| self.resolve(self.types.substitute_formal(ty, &bindings), &[]);
            let (subject, other) =
                (concrete(requirement.subject), concrete(requirement.constraint));
            match (requirement.relation, &cx[other]) {
                (Relation::Equals, _) => subject == other,
                (_, TypeKind::Existential(all)) => all.iter().all(|&c| self.satisfies(subject, c)),
                _ => self.satisfies(subject, other),
            }
        })
    }
}
