//! Structs, enums, classes and protocols, and what they store.

use super::signature::formal;
use super::{BuildError, MODULE_NAME, ModuleBuilder, Result, check_identifier};
use crate::inst::Quoting;
use crate::types::{BoxField, BoxType, GenericParam, ParamKind, TypeKind};
use crate::{
    Case, Decl, DeclId, DeclKind, DeclTraits, Field, Inherited, Member, MemberRef, Module, Name,
    Origin, Type,
};

/// Whether a field can be assigned after it has been initialized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    /// It cannot.
    Let,
    /// It can.
    Var,
}

pub(super) fn declare_optional(module: &mut Module) {
    let (wrapped, module_name) = (module.cx.name("Wrapped"), module.cx.name(MODULE_NAME));
    let payload = module.cx.ty(TypeKind::Named { name: wrapped, args: Box::default() });
    let mut optional = Decl::new(Name::OPTIONAL, None, DeclKind::Enum, Origin::StandardLibrary);
    optional.traits = DeclTraits::FROZEN | DeclTraits::PUBLIC;
    optional.generics.params.push(GenericParam { name: wrapped, depth: 0, kind: ParamKind::Type });
    optional.cases = [(Name::NONE, None), (Name::SOME, Some(payload))]
        .map(|(name, payload)| Case { name, payload, indirect: false })
        .into();
    module.decls_mut().add(optional);
    module.decls_mut().add_module_name(module_name);
}

impl ModuleBuilder {
    /// Declares a struct without fields.
    pub fn declare_struct(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Struct, None)
    }

    /// Declares an enum without cases.
    pub fn declare_enum(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Enum, None)
    }

    /// Declares a class without fields. It needs a [deinitializer](Self::declare_deinit).
    pub fn declare_class(&mut self, name: &str, superclass: Option<Type>) -> Result<Type> {
        superclass.map(|superclass| self.class(superclass)).transpose()?;
        self.declare(name, DeclKind::Class, superclass)
    }

    /// Declares a protocol without requirements. [`Self::existential`] is the type of its values.
    pub fn declare_protocol(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Protocol, None)
    }

    fn declare(&mut self, text: &str, kind: DeclKind, inherits: Option<Type>) -> Result<Type> {
        check_identifier(text)?;
        let name = self.module.cx.name(text);
        if self.module.decls().find(None, name).is_some() {
            return Err(BuildError::Duplicate(text.to_owned()));
        }
        let mut decl = Decl::new(name, None, kind, Origin::Module);
        decl.inherits.extend(inherits.map(|ty| Inherited { ty, conditions: Vec::new() }));
        let decl = self.module.decls_mut().add(decl);
        let ty = self.module.cx.ty(TypeKind::Nominal { decl, name, parent: None, args: [].into() });
        self.declared.push(ty);
        self.dispatch.insert(decl, Default::default());
        Ok(ty)
    }

    /// Adds a stored property to a struct or class, and gives what instructions call it by.
    pub fn add_field(
        &mut self,
        owner: Type,
        name: &str,
        ty: Type,
        mutability: Mutability,
    ) -> Result<Member> {
        let id = self.own_decl(owner, &[DeclKind::Struct, DeclKind::Class], "a struct or class")?;
        let name = self.new_member_name(id, name)?;
        let field =
            Field { name, ty: formal(&self.module.cx, ty), mutable: mutability == Mutability::Var };
        self.module.decls_mut()[id].fields.push(field);
        Ok(self.member(self.module.decls()[id].name, name, None, None))
    }

    /// Adds a case to an enum, and gives what instructions call it by.
    pub fn add_case(&mut self, owner: Type, name: &str, payload: Option<Type>) -> Result<Member> {
        let id = self.own_decl(owner, &[DeclKind::Enum], "an enum")?;
        let name = self.new_member_name(id, name)?;
        let payload = payload.map(|payload| formal(&self.module.cx, payload));
        self.module.decls_mut()[id].cases.push(Case { name, payload, indirect: false });
        Ok(self.member(self.module.decls()[id].name, name, Some("enumelt"), None))
    }

    /// `Optional<payload>`.
    pub fn optional(&self, payload: Type) -> Type {
        self.module.types().named(Name::OPTIONAL, &[payload])
    }

    /// The cases `none` and `some` of every optional.
    pub fn optional_cases(&self) -> [Member; 2] {
        [Name::NONE, Name::SOME]
            .map(|case| self.member(Name::OPTIONAL, case, Some("enumelt"), None))
    }

    /// `any protocol`.
    pub fn existential(&self, protocol: Type) -> Type {
        self.module.cx.ty(TypeKind::Existential([protocol].into()))
    }

    /// `{ var content }`: a reference-counted cell.
    pub fn cell(&self, content: Type) -> Type {
        let fields = [BoxField { mutable: true, ty: content }].into();
        let cell = BoxType { generics: None, fields, args: Box::default() };
        self.module.cx.ty(TypeKind::Box(Box::new(cell)))
    }

    pub(super) fn class(&self, ty: Type) -> Result<DeclId> {
        self.own_decl(ty, &[DeclKind::Class], "a class")
    }

    pub(super) fn own_decl(
        &self,
        ty: Type,
        kinds: &[DeclKind],
        expected: &'static str,
    ) -> Result<DeclId> {
        let types = self.module.types();
        match types.decl(ty) {
            Some((id, decl)) if decl.origin == Origin::Module && kinds.contains(&decl.kind) => {
                Ok(id)
            }
            _ => Err(BuildError::WrongKind { ty: types.display(ty), expected }),
        }
    }

    pub(super) fn new_member_name(&self, owner: DeclId, text: &str) -> Result<Name> {
        check_identifier(text)?;
        let (name, decl) = (self.module.cx.name(text), &self.module.decls()[owner]);
        if decl.field_index(name).or(decl.case_index(name)).is_some()
            || self.dispatch[&owner].declares(name)
        {
            return Err(BuildError::Duplicate(format!("{}.{text}", &self.module.cx[decl.name])));
        }
        Ok(name)
    }

    pub(super) fn member(
        &self,
        owner: Name,
        name: Name,
        kind: Option<&str>,
        signature: Option<Type>,
    ) -> Member {
        self.module.cx.member(MemberRef {
            owner: Some(owner),
            name,
            quoting: Quoting::None,
            kind: kind.map(|kind| self.module.cx.name(kind)),
            signature: signature.map(Into::into),
        })
    }
}
