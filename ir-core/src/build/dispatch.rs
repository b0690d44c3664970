//! Methods and conformances, and the tables that find them at run time.

use super::error::{Misuse, Result};
use super::signature::formal_function;
use super::{MODULE_NAME, ModuleBuilder, Signature};
use crate::inst::Quoting;
use crate::types::{Convention, FunctionType, Representation, TypeKind};
use crate::{
    DeclId, DeclKind, DeclTraits, DeinitTable, FunctionFlag, FunctionId, Inherited, Item, Linkage,
    Member, MemberRef, Method, Name, SilType, Type, VTable, VTableEntry, VTableEntryKind,
    WitnessEntry, WitnessTable,
};

/// A method of a class or a requirement of a protocol.
#[derive(Clone, Debug)]
pub struct Dispatched {
    /// What `class_method` or `witness_method` calls it by.
    pub member: Member,
    /// The type of the function that the instruction gives, whose last parameter is `self`.
    pub ty: SilType,
    /// The class or protocol that introduces it.
    pub(super) owner: Type,
    pub(super) name: Name,
    /// Its signature without `self`.
    pub(super) signature: Signature,
}

/// The members of one declared type.
#[derive(Default)]
pub(super) struct Dispatch {
    pub fields: Vec<Member>,
    /// The methods that it introduces, overrides or witnesses. A requirement has no function.
    pub methods: Vec<(Dispatched, Option<Name>)>,
    /// The front end's own code for when a value dies.
    pub deinit: Option<FunctionId>,
    /// The function that runs that, and frees the value.
    pub deallocator: Option<Name>,
}

impl Dispatch {
    pub fn declares(&self, name: Name) -> bool {
        self.methods.iter().any(|(method, _)| method.name == name)
    }
}

impl ModuleBuilder {
    /// Adds a virtual method to a class, and declares the function that implements it there.
    ///
    /// `signature` leaves out `self`, which the function borrows as its last parameter.
    #[track_caller]
    pub fn add_method(
        &mut self,
        class: Type,
        name: &str,
        signature: Signature,
    ) -> Result<(Dispatched, FunctionId)> {
        let name = self.new_member_name(self.class(class)?, name)?;
        let signature = self.lowered(signature)?;
        let method = Dispatched {
            member: self.method_member(class, name, &signature, Signature::new(), class),
            ty: SilType::object(of_class(signature.clone(), class).to_type(&self.module.cx)),
            owner: class,
            name,
            signature,
        };
        let function = self.add_override(class, &method)?;
        Ok((method, function))
    }

    /// Declares the function with which a subclass overrides `method`.
    #[track_caller]
    pub fn add_override(&mut self, class: Type, method: &Dispatched) -> Result<FunctionId> {
        let id = self.class(class)?;
        if !self.lineage(class).contains(&method.owner) {
            return self.not_inherited(class, method);
        }
        let signature = of_class(method.signature.clone(), class);
        let function = self.implement(id, method, Linkage::Hidden, &[], signature)?;
        let method = Method { name: method.name, traits: DeclTraits::empty() };
        self.module.decls_mut()[id].methods.push(method);
        Ok(function)
    }

    /// Adds a method to a protocol. `signature` leaves out `self`, which is borrowed by address.
    #[track_caller]
    pub fn add_requirement(
        &mut self,
        protocol: Type,
        name: &str,
        signature: Signature,
    ) -> Result<Dispatched> {
        let id = self.own_decl(protocol, &[DeclKind::Protocol], "a protocol")?;
        let name = self.new_member_name(id, name)?;
        let signature = self.lowered(signature)?;
        let cx = &self.module.cx;
        let own_type = cx.ty(TypeKind::Param(Name::SELF));
        let generic = |signature: Signature| signature.generic(cx, Name::SELF, &[protocol]);
        let lowered = generic(self.of_witness(signature.clone(), protocol, own_type)).to_type(cx);
        let method = Dispatched {
            member: self.method_member(
                protocol,
                name,
                &signature,
                generic(Signature::new()),
                own_type,
            ),
            ty: SilType::object(self.module.types().canonical(lowered)),
            owner: protocol,
            name,
            signature,
        };
        self.dispatch.entry(id).or_default().methods.push((method.clone(), None));
        Ok(method)
    }

    /// Makes `ty` conform to the protocol of `requirement`, and declares the witness of that.
    #[track_caller]
    pub fn add_witness(&mut self, ty: Type, requirement: &Dispatched) -> Result<FunctionId> {
        let kinds = [DeclKind::Struct, DeclKind::Enum, DeclKind::Class];
        let id = self.own_decl(ty, &kinds, "a struct, enum or class")?;
        let protocol = requirement.owner;
        if !self.is_protocol(protocol) {
            return self.not_inherited(ty, requirement);
        }
        let signature = self.of_witness(requirement.signature.clone(), protocol, ty);
        let function =
            self.implement(id, requirement, Linkage::Private, &[FunctionFlag::Thunk], signature)?;
        let inherits = &mut self.module.decls_mut()[id].inherits;
        if inherits.iter().all(|inherited| inherited.ty != protocol) {
            inherits.push(Inherited { ty: protocol, conditions: Vec::new() });
        }
        Ok(function)
    }

    #[track_caller]
    fn implement(
        &mut self,
        id: DeclId,
        method: &Dispatched,
        linkage: Linkage,
        flags: &[FunctionFlag],
        signature: Signature,
    ) -> Result<FunctionId> {
        let cx = &self.module.cx;
        let name = format!("{}${}", &cx[self.module.decls()[id].name], &cx[method.name]);
        let function = self.declare_function_as(&name, linkage, flags, signature)?;
        let name = self.module.header(function).name;
        self.dispatch.entry(id).or_default().methods.push((method.clone(), Some(name)));
        Ok(function)
    }

    #[track_caller]
    pub(super) fn not_inherited<T>(&self, ty: Type, method: &Dispatched) -> Result<T> {
        let member = self.module.cx[method.name].to_owned();
        Misuse::NoMember { ty: self.type_name(ty), what: "method", member }.here()
    }

    /// `#Owner.name : <outer> (receiver) -> (parameters) -> result`.
    fn method_member(
        &self,
        owner: Type,
        name: Name,
        signature: &Signature,
        outer: Signature,
        receiver: Type,
    ) -> Member {
        let cx = &self.module.cx;
        let curried = (outer.param(Convention::Unowned, receiver))
            .result(Convention::Unowned, signature.to_type(cx))
            .to_function(cx);
        let curried = FunctionType { generics: curried.generics, ..formal_function(cx, &curried) };
        let curried = cx.ty(TypeKind::Function(Box::new(curried)));
        self.member(self.name_of(owner), name, None, Some(curried))
    }

    fn of_witness(&self, signature: Signature, protocol: Type, conforming: Type) -> Signature {
        let repr = Representation::WitnessMethod(self.name_of(protocol));
        signature.representation(repr).param(Convention::InGuaranteed, conforming)
    }

    pub(super) fn id_of(&self, ty: Type) -> DeclId {
        self.module.types().decl(ty).expect("the builder has declared the type").0
    }

    fn name_of(&self, ty: Type) -> Name {
        self.module.decls()[self.id_of(ty)].name
    }

    pub(super) fn is_protocol(&self, ty: Type) -> bool {
        self.module.types().decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Protocol)
    }

    /// `class` and its superclasses, the root last.
    pub(super) fn lineage(&self, class: Type) -> Vec<Type> {
        std::iter::successors(Some(class), |&class| self.module.types().superclass(class)).collect()
    }

    /// The vtables and witness tables of all declared types.
    pub(super) fn tables(&self) -> Vec<Item> {
        let mut tables = Vec::new();
        for &ty in &self.declared {
            let decl = &self.module.decls()[self.id_of(ty)];
            if decl.kind == DeclKind::Class {
                tables.push(Item::VTable(Box::new(self.vtable(ty))));
            } else if let Some(function) = self.dispatch[&self.id_of(ty)].deallocator {
                let attributes = Vec::new();
                tables.push(Item::Deinit(DeinitTable {
                    offset: None,
                    attributes,
                    ty: ty.into(),
                    function,
                }));
            }
            let inherited = decl.inherits.iter().map(|inherited| inherited.ty);
            for protocol in inherited.filter(|&inherited| self.is_protocol(inherited)) {
                tables.push(Item::WitnessTable(Box::new(self.witness_table(ty, protocol))));
            }
        }
        tables
    }

    fn vtable(&self, class: Type) -> VTable {
        let entry = |method, function, kind| VTableEntry {
            method,
            linkage: None,
            function,
            kind,
            non_overridden: false,
        };
        let mut entries: Vec<VTableEntry> = Vec::new();
        for &ancestor in self.lineage(class).iter().rev() {
            let methods = &self.dispatch[&self.id_of(ancestor)].methods;
            for (method, function) in methods.iter().filter(|(m, _)| !self.is_protocol(m.owner)) {
                let kind = match ancestor == class {
                    true => (method.owner != class).then_some(VTableEntryKind::Override),
                    false => Some(VTableEntryKind::Inherited),
                };
                let new = entry(method.member, *function, kind);
                match entries.iter_mut().find(|old| old.method == new.method) {
                    Some(old) => *old = new,
                    None => entries.push(new),
                }
            }
        }
        if let Some(deinit) = self.dispatch[&self.id_of(class)].deallocator {
            let cx = &self.module.cx;
            let member =
                self.member(self.name_of(class), cx.name("deinit"), Some("deallocator"), None);
            let member = cx.member(MemberRef { quoting: Quoting::None, ..cx[member] });
            entries.push(entry(member, Some(deinit), None));
        }
        VTable {
            offset: None,
            attributes: Vec::new(),
            class: class.into(),
            specialized: false,
            entries,
        }
    }

    fn witness_table(&self, ty: Type, protocol: Type) -> WitnessTable {
        let (cx, own) = (&self.module.cx, &self.dispatch[&self.id_of(ty)].methods);
        let entry = |(requirement, _): &(Dispatched, _)| {
            let witness = own.iter().find(|(method, _)| method.member == requirement.member);
            WitnessEntry::Method(requirement.member, witness.and_then(|&(_, function)| function))
        };
        let (conforming, name) = (&cx[self.name_of(ty)], self.name_of(protocol));
        WitnessTable {
            offset: None,
            linkage: Some(Linkage::Hidden),
            attributes: Vec::new(),
            title: cx.name(&format!("{conforming}: {} module {MODULE_NAME}", &cx[name])),
            generics: None,
            conforming: Some(ty.into()),
            protocol: name,
            entries: Some(self.dispatch[&self.id_of(protocol)].methods.iter().map(entry).collect()),
        }
    }
}

fn of_class(signature: Signature, class: Type) -> Signature {
    signature.representation(Representation::Method).param(Convention::Guaranteed, class)
}
