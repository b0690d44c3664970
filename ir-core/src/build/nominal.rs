//! Structs, enums, classes and protocols, what they store, and the types that need no declaration.

use smallvec::SmallVec;

use super::error::{Misuse, Result};
use super::layout::{holds_inline, why_unstorable};
use super::names::{check_member, check_type_name, is_keyword};
use super::signature::formal;
use super::{MODULE_NAME, ModuleBuilder, Signature};
use crate::inst::Quoting;
use crate::types::{
    BoxField, BoxType, BuiltinType, Convention, Fact, GenericParam, ParamKind, Representation,
    TypeKind, Wrapper,
};
use crate::{
    Case, Decl, DeclId, DeclKind, DeclTraits, Field, Inherited, Member, MemberRef, Module, Name,
    Origin, Type,
};

/// A field or a case.
#[derive(Clone)]
pub(super) struct Stored {
    pub owner: Type,
    /// Among the fields or cases of its owner.
    pub position: usize,
    /// The type of a field, or those of the values that a case holds.
    pub types: SmallVec<[Type; 4]>,
    pub kind: StoredKind,
    /// Whether its owner is a class.
    pub is_in_object: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StoredKind {
    Mutable,
    Immutable,
    Case,
    BoxedCase,
}

impl Stored {
    pub fn is_case(&self) -> bool {
        matches!(self.kind, StoredKind::Case | StoredKind::BoxedCase)
    }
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
    /// Declares a struct, whose fields are held inline and copied with it.
    #[track_caller]
    pub fn declare_struct(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Struct, None)
    }

    /// Declares a struct that is never copied. Consuming one twice is an error in the program.
    #[track_caller]
    pub fn declare_noncopyable_struct(&mut self, name: &str) -> Result<Type> {
        let noncopyable = self.module.cx.ty(TypeKind::Inverse(Name::COPYABLE));
        self.declare(name, DeclKind::Struct, Some(noncopyable))
    }

    /// Declares an enum. A case that holds the enum itself is put on the heap, and others are inline.
    #[track_caller]
    pub fn declare_enum(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Enum, None)
    }

    /// Declares an enum that puts every payload on the heap. It is one word, and a signature may
    /// mention it before it has its cases.
    #[track_caller]
    pub fn declare_indirect_enum(&mut self, name: &str) -> Result<Type> {
        let ty = self.declare_enum(name)?;
        self.layouts.indirect.insert(self.id_of(ty));
        Ok(ty)
    }

    /// Declares a class, whose values are counted references to objects on the heap.
    #[track_caller]
    pub fn declare_class(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Class, None)
    }

    /// Declares a class that has the fields and methods of `superclass`.
    #[track_caller]
    pub fn declare_subclass(&mut self, name: &str, superclass: Type) -> Result<Type> {
        self.class(superclass)?;
        self.declare(name, DeclKind::Class, Some(superclass))
    }

    /// Declares a protocol without requirements. [`Self::existential`] is the type of its values.
    #[track_caller]
    pub fn declare_protocol(&mut self, name: &str) -> Result<Type> {
        self.declare(name, DeclKind::Protocol, None)
    }

    #[track_caller]
    fn declare(&mut self, text: &str, kind: DeclKind, inherits: Option<Type>) -> Result<Type> {
        check_type_name(text)?;
        let name = self.module.cx.name(text);
        if self.module.decls().find(None, name).is_some() {
            return Misuse::Duplicate(text.to_owned()).here();
        }
        let mut decl = Decl::new(name, None, kind, Origin::Module);
        decl.inherits.extend(inherits.map(|ty| Inherited { ty, conditions: Vec::new() }));
        let decl = self.module.decls_mut().add(decl);
        let ty = self.module.cx.ty(TypeKind::Nominal { decl, name, parent: None, args: [].into() });
        self.declared.push(ty);
        self.dispatch.insert(decl, Default::default());
        Ok(ty)
    }

    /// Adds a field to a struct or class, and gives what instructions call it by.
    #[track_caller]
    pub fn add_field(&mut self, owner: Type, name: &str, ty: Type) -> Result<Member> {
        self.add_stored_field(owner, name, ty, StoredKind::Mutable)
    }

    /// Adds a field that is never assigned, which lets the optimizer borrow what it holds.
    #[track_caller]
    pub fn add_immutable_field(&mut self, owner: Type, name: &str, ty: Type) -> Result<Member> {
        self.add_stored_field(owner, name, ty, StoredKind::Immutable)
    }

    /// Adds a field to the class `owner` that refers to an object of `class` without keeping it
    /// alive. It is read and written as an [optional](Self::optional), and is none once that has died.
    #[track_caller]
    pub fn add_weak_field(&mut self, owner: Type, name: &str, class: Type) -> Result<Member> {
        self.class(owner)?;
        self.class(class)?;
        let weak = self.module.cx.ty(TypeKind::Wrapped(Wrapper::Weak, self.optional(class)));
        self.add_field(owner, name, weak)
    }

    #[track_caller]
    fn add_stored_field(
        &mut self,
        owner: Type,
        name: &str,
        ty: Type,
        kind: StoredKind,
    ) -> Result<Member> {
        let id = self.own_decl(owner, &[DeclKind::Struct, DeclKind::Class], "a struct or class")?;
        let name = self.new_member_name(id, name)?;
        self.check_storable(owner, id, ty)?;
        if !self.is_class(owner) && holds_inline(&self.module, ty, |part| part == owner) {
            return self.unstorable(
                owner,
                ty,
                "it would contain itself, so use a class or an enum",
            );
        }
        let field =
            Field { name, ty: formal(&self.module.cx, ty), mutable: kind == StoredKind::Mutable };
        let is_in_object = self.is_class(owner);
        let fields = &mut self.module.decls_mut()[id].fields;
        let stored =
            Stored { owner, position: fields.len(), types: [ty][..].into(), kind, is_in_object };
        fields.push(field);
        let member = self.member(self.module.decls()[id].name, name, None, None);
        self.dispatch.entry(id).or_default().fields.push(member);
        self.stored.insert(member, stored);
        Ok(member)
    }

    /// Adds a case to an enum, which holds values of the types `fields`, and gives what
    /// instructions call it by.
    #[track_caller]
    pub fn add_case(&mut self, owner: Type, name: &str, fields: &[Type]) -> Result<Member> {
        let id = self.own_decl(owner, &[DeclKind::Enum], "an enum")?;
        let name = self.new_member_name(id, name)?;
        for &ty in fields {
            self.check_storable(owner, id, ty)?;
        }
        self.check_growable(owner, id)?;
        let payload = (!fields.is_empty()).then(|| self.tuple(fields));
        let indirect = payload.is_some_and(|payload| {
            self.layouts.indirect.contains(id)
                || holds_inline(&self.module, payload, |it| it == owner)
        });
        let payload = payload.map(|payload| formal(&self.module.cx, payload));
        let kind = if indirect { StoredKind::BoxedCase } else { StoredKind::Case };
        let cases = &mut self.module.decls_mut()[id].cases;
        let stored = Stored {
            owner,
            position: cases.len(),
            types: fields.into(),
            kind,
            is_in_object: false,
        };
        cases.push(Case { name, payload, indirect });
        let member = self.member(self.module.decls()[id].name, name, Some("enumelt"), None);
        self.stored.insert(member, stored);
        Ok(member)
    }

    #[track_caller]
    fn check_growable(&self, owner: Type, id: DeclId) -> Result<()> {
        match self.layouts.may_grow(&self.module, owner, id) {
            true => Ok(()),
            false => Misuse::InUse(self.type_name(owner)).here(),
        }
    }

    #[track_caller]
    fn check_storable(&self, owner: Type, id: DeclId, ty: Type) -> Result<()> {
        self.check_type(ty)?;
        self.check_growable(owner, id)?;
        let is_noncopyable = |ty| self.module.types().properties(ty).copyable == Fact::No;
        if is_noncopyable(ty) && !is_noncopyable(owner) && !self.is_class(owner) {
            return self.unstorable(owner, ty, "only a class or a noncopyable struct can hold it");
        }
        match why_unstorable(&self.module, ty) {
            Some(why) => self.unstorable(owner, ty, why),
            None => Ok(()),
        }
    }

    #[track_caller]
    fn unstorable<T>(&self, owner: Type, ty: Type, why: &'static str) -> Result<T> {
        Misuse::Unstorable { ty: self.type_name(ty), owner: self.type_name(owner), why }.here()
    }

    /// Makes a type of `parts`. If one is another module's, so is the whole, and its use is refused.
    fn composed(&self, parts: &[Type], compose: impl FnOnce() -> Type) -> Type {
        if parts.iter().all(|&part| self.knows(part)) { compose() } else { Type::UNKNOWN }
    }

    /// The tuple of `elements`. That of none is [`Type::UNIT`], and that of one is the element.
    pub fn tuple(&self, elements: &[Type]) -> Type {
        self.composed(elements, || match elements {
            [only] => *only,
            _ => self.module.cx.tuple(elements.iter().copied()),
        })
    }

    /// `Optional<payload>`.
    pub fn optional(&self, payload: Type) -> Type {
        self.composed(&[payload], || self.module.types().named(Name::OPTIONAL, &[payload]))
    }

    /// The cases `none` and `some` of every optional.
    pub fn optional_cases(&self) -> [Member; 2] {
        [Name::NONE, Name::SOME]
            .map(|case| self.member(Name::OPTIONAL, case, Some("enumelt"), None))
    }

    /// `any protocol`.
    pub fn existential(&self, protocol: Type) -> Type {
        self.composed(&[protocol], || self.module.cx.ty(TypeKind::Existential([protocol].into())))
    }

    /// `{ var content }`: a counted, mutable cell on the heap, as for a variable that closures share.
    pub fn cell(&self, content: Type) -> Type {
        let fields = [BoxField { mutable: true, ty: content }].into();
        let cell = BoxType { generics: None, fields, args: Box::default() };
        self.composed(&[content], || self.module.cx.ty(TypeKind::Box(Box::new(cell))))
    }

    /// A 64-bit float.
    pub fn float64(&self) -> Type {
        self.module.cx.ty(TypeKind::Builtin(BuiltinType::Float(64)))
    }

    /// The type of the closures that are called with `signature`, whatever they capture.
    #[track_caller]
    pub fn closure_type(&mut self, signature: Signature) -> Result<Type> {
        let closure = signature.representation(Representation::Thick(Convention::Guaranteed));
        Ok(self.lowered(closure)?.to_type(&self.module.cx))
    }

    pub(super) fn is_class(&self, ty: Type) -> bool {
        self.module.types().decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Class)
    }

    /// The fields that the declared type `ty` itself has, in order.
    pub(super) fn fields_of(&self, ty: Type) -> impl Iterator<Item = Member> + '_ {
        self.dispatch[&self.id_of(ty)].fields.iter().copied()
    }

    #[track_caller]
    pub(super) fn class(&self, ty: Type) -> Result<DeclId> {
        self.own_decl(ty, &[DeclKind::Class], "a class")
    }

    #[track_caller]
    pub(super) fn own_decl(
        &self,
        ty: Type,
        kinds: &[DeclKind],
        expected: &'static str,
    ) -> Result<DeclId> {
        match self.module.types().decl(self.check_type(ty)?) {
            Some((id, decl)) if decl.origin == Origin::Module && kinds.contains(&decl.kind) => {
                Ok(id)
            }
            _ => self.wrong_kind(expected, ty),
        }
    }

    #[track_caller]
    pub(super) fn new_member_name(&self, owner: DeclId, text: &str) -> Result<Name> {
        check_member(text)?;
        let (name, decl) = (self.module.cx.name(text), &self.module.decls()[owner]);
        let kind = (decl.kind == DeclKind::Enum).then_some("enumelt");
        if self.stored.contains_key(&self.member(decl.name, name, kind, None))
            || self.dispatch[&owner].declares(name)
        {
            return Misuse::Duplicate(format!("{}.{text}", &self.module.cx[decl.name])).here();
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
        let is_quoted = owner != Name::OPTIONAL && is_keyword(&self.module.cx[name]);
        self.module.cx.member(MemberRef {
            owner: Some(owner),
            name,
            quoting: if is_quoted { Quoting::Backticks } else { Quoting::None },
            kind: kind.map(|kind| self.module.cx.name(kind)),
            signature: signature.map(Into::into),
        })
    }
}
