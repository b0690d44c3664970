//! Makes tuples, structs, objects and enums, and takes them apart.

use super::{FunctionBuilder, SilTypes, Value, objects};
use crate::build::error::{Misuse, Result};
use crate::build::nominal::{Stored, StoredKind};
use crate::types::TypeKind;
use crate::{
    DeclKind, Flag, Flags, Imm, Member, Opcode, SilType, Type, TypeList, ValueId, ValueList,
};

/// What the builder knows of a field.
#[derive(Clone, Copy)]
struct Field {
    owner: Type,
    position: usize,
    ty: Type,
    is_mutable: bool,
    is_in_object: bool,
}

impl Field {
    fn of(stored: &Stored) -> Self {
        let Stored { owner, position, kind, is_in_object, .. } = *stored;
        Self {
            owner,
            position,
            ty: stored.types[0],
            is_mutable: kind == StoredKind::Mutable,
            is_in_object,
        }
    }
}

impl FunctionBuilder<'_> {
    /// The value `()`.
    #[track_caller]
    pub fn unit(&mut self) -> Result<Value> {
        self.tuple(&[])
    }

    /// The tuple of `elements`. That of one is the element.
    #[track_caller]
    pub fn tuple(&mut self, elements: &[Value]) -> Result<Value> {
        self.check_open()?;
        let mut ids = ValueList::new();
        for &element in elements {
            ids.push(self.object(element)?);
        }
        Ok(match elements {
            [only] => *only,
            _ => self.emit_value(|cursor| cursor.tuple(ids, None)),
        })
    }

    /// The element at `position` of `tuple`.
    #[track_caller]
    pub fn element(&mut self, tuple: Value, position: usize) -> Result<Value> {
        let id = self.object(tuple)?;
        let TypeKind::Tuple(elements) = &self.builder.module.cx[tuple.ty()] else {
            return self.wrong_kind("a tuple", tuple);
        };
        if position >= elements.len() {
            return Misuse::OutOfRange { what: "element", position, count: elements.len() }.here();
        }
        let element = self.emit_value(|cursor| cursor.tuple_extract(id, position as u32));
        Ok(self.part_of(id, element))
    }

    fn part_of(&mut self, whole: ValueId, part: Value) -> Value {
        if self.lent.contains(whole) {
            self.lent.insert(part.id);
        }
        part
    }

    /// A struct, or a new object of a class, with a value for each field, inherited ones first.
    #[track_caller]
    pub fn construct(&mut self, ty: Type, fields: &[Value]) -> Result<Value> {
        let builder = &*self.builder;
        builder.own_decl(ty, &[DeclKind::Struct, DeclKind::Class], "a struct or class")?;
        let lineage = builder.lineage(ty);
        let members = lineage.iter().rev().flat_map(|&level| builder.fields_of(level));
        let members: smallvec::SmallVec<[Member; 4]> = members.collect();
        let expected: SilTypes = members
            .iter()
            .map(|it| SilType::object(self.accessed_as(builder.stored[it].types[0])))
            .collect();
        let whole = |this: &Self| format!("`{}`", this.builder.type_name(ty));
        let ids = self.all_typed(fields, &expected, "field", whole)?;
        if !self.builder.is_class(ty) {
            return Ok(self.append_typed(Opcode::Struct, &ids, ty));
        }
        for level in lineage {
            self.builder.layouts.instantiated.insert(self.builder.id_of(level));
        }
        let imms = [Imm::Types(TypeList::EMPTY), Imm::Type(ty.into())];
        let object = self.append_value(
            (Opcode::AllocRef, Flags::default()),
            &[],
            &imms,
            SilType::object(ty),
        );
        for (member, id) in members.into_iter().zip(ids) {
            let address = self.project(object, member, Field::of(&self.builder.stored[&member]));
            self.write(address, id, Flag::Init);
        }
        Ok(object)
    }

    pub(super) fn member_name(&self, member: Member) -> String {
        let cx = &self.builder.module.cx;
        let owner = cx[member].owner.map_or("", |owner| &cx[owner]);
        format!("{owner}.{}", &cx[cx[member].name])
    }

    #[track_caller]
    fn no_member<T>(&self, ty: Type, what: &'static str, member: Member) -> Result<T> {
        if !self.builder.stored.contains_key(&member)
            && !self.builder.optional_cases().contains(&member)
        {
            return Misuse::OtherModule(what).here();
        }
        Misuse::NoMember { ty: self.builder.type_name(ty), what, member: self.member_name(member) }
            .here()
    }

    /// What `field` is, if the type of `whole` has or inherits it.
    #[inline(always)]
    #[track_caller]
    fn field_of(&self, whole: Value, field: Member) -> Result<Field> {
        let has = |it: &&Stored| {
            !it.is_case()
                && (it.owner == whole.ty() || self.builder.lineage(whole.ty()).contains(&it.owner))
        };
        match self.builder.stored.get(&field).filter(has) {
            Some(stored) => Ok(Field::of(stored)),
            None => self.no_member(whole.ty(), "field", field),
        }
    }

    /// What `case` is, if the enum `ty` has it.
    #[track_caller]
    pub(super) fn case_of(&self, ty: Type, case: Member) -> Result<Stored> {
        if let Some(payload) = self.types().optional_payload(ty)
            && let Some(position) = self.builder.optional_cases().iter().position(|&it| it == case)
        {
            let types = [payload][..position].into();
            return Ok(Stored {
                owner: ty,
                position,
                types,
                kind: StoredKind::Case,
                is_in_object: false,
            });
        }
        match self.builder.stored.get(&case).filter(|it| it.is_case() && it.owner == ty) {
            Some(stored) => Ok(stored.clone()),
            None => self.no_member(ty, "case", case),
        }
    }

    /// The address of a field in an object or in a struct in memory.
    fn project(&mut self, whole: Value, member: Member, field: Field) -> Value {
        let ty = SilType::address(field.ty);
        if whole.is_address() {
            return self.append_projection(Opcode::StructElementAddr, whole.id, member, ty);
        }
        let object = self.as_superclass(whole, field.owner);
        self.append_projection(Opcode::RefElementAddr, object, member, ty)
    }

    pub(super) fn as_superclass(&mut self, object: Value, class: Type) -> ValueId {
        match object.ty() == class {
            true => object.id,
            false => self.append_typed(Opcode::Upcast, &[object.id], class).id,
        }
    }

    /// What `field` is, if `whole` is an object, or the address of a struct, that has it.
    #[inline(always)]
    #[track_caller]
    fn field_in_memory(&mut self, whole: Value, field: Member) -> Result<Field> {
        self.operand(whole)?;
        let stored = self.field_of(whole, field)?;
        match (stored.is_in_object, whole.is_address()) {
            (true, true) => self.wrong_kind("an object, so load it", whole),
            (false, false) => self.wrong_kind("an object or an address; see `with_field`", whole),
            _ => Ok(stored),
        }
    }

    /// A field of a struct, of an object, or of the struct at an address.
    #[track_caller]
    pub fn get_field(&mut self, whole: Value, field: Member) -> Result<Value> {
        let id = self.operand(whole)?;
        let stored = self.field_of(whole, field)?;
        if !whole.is_address() && !stored.is_in_object {
            let ty = SilType::object(stored.ty);
            let part = self.append_projection(Opcode::StructExtract, id, field, ty);
            return Ok(self.part_of(id, part));
        }
        if whole.is_address() && stored.is_in_object {
            return self.wrong_kind("an object, so load it", whole);
        }
        let address = self.project(whole, field, stored);
        Ok(self.read(address))
    }

    /// Assigns a field of an object, or of the struct at an address.
    #[track_caller]
    pub fn set_field(&mut self, whole: Value, field: Member, value: Value) -> Result<()> {
        let stored = self.field_in_memory(whole, field)?;
        self.check_mutable(field, stored)?;
        let value = self.field_value(field, stored, value)?;
        let address = self.project(whole, field, stored);
        self.write(address, value, Flag::Assign);
        Ok(())
    }

    /// The address of a mutable field of an object, or of the struct at an address. The object stays
    /// alive while the address is used.
    #[track_caller]
    pub fn field_address(&mut self, whole: Value, field: Member) -> Result<Value> {
        let stored = self.field_in_memory(whole, field)?;
        self.check_mutable(field, stored)?;
        Ok(self.project(whole, field, stored))
    }

    #[track_caller]
    fn check_mutable(&self, field: Member, stored: Field) -> Result<()> {
        if stored.is_mutable { Ok(()) } else { Misuse::Immutable(self.member_name(field)).here() }
    }

    #[track_caller]
    fn field_value(&mut self, field: Member, stored: Field, value: Value) -> Result<ValueId> {
        let ty = SilType::object(self.accessed_as(stored.ty));
        self.typed(value, ty, |this| format!("the value of `{}`", this.member_name(field)))
    }

    /// A struct like `whole`, with `value` in place of one field.
    #[track_caller]
    pub fn with_field(&mut self, whole: Value, field: Member, value: Value) -> Result<Value> {
        let id = self.object(whole)?;
        let decl = self.builder.own_decl(whole.ty(), &[DeclKind::Struct], "a struct")?;
        if self.builder.dispatch[&decl].deinit.is_some() {
            return self.wrong_kind("a struct without a deinitializer", whole);
        }
        let stored = self.field_of(whole, field)?;
        let value = self.field_value(field, stored, value)?;
        Ok(self.emit_value(|cursor| {
            let parts = cursor.destructure_struct(id);
            let mut parts: ValueList = cursor.function().results(parts).collect();
            parts[stored.position] = value;
            cursor.r#struct(parts, whole.ty)
        }))
    }

    /// The enum of the case `case`, which holds `fields`.
    #[track_caller]
    pub fn variant(&mut self, case: Member, fields: &[Value]) -> Result<Value> {
        let Some(owner) = self.builder.stored.get(&case).map(|stored| stored.owner) else {
            if self.builder.optional_cases().contains(&case) {
                let expected = "a case of a declared enum; use `some` or `none`";
                return Misuse::WrongKind { expected, found: self.member_name(case) }.here();
            }
            return Misuse::OtherModule("case").here();
        };
        let stored = self.case_of(owner, case)?;
        let whole = |this: &Self| format!("`{}`", this.member_name(case));
        let ids = self.all_typed(fields, &objects(&stored.types), "field", whole)?;
        let mut payload = match ids[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(self.emit(|cursor| cursor.tuple(ids, None))),
        };
        if stored.kind == StoredKind::BoxedCase {
            payload = payload.map(|payload| self.boxed(payload).id);
        }
        Ok(self.append_case(owner, case, payload))
    }

    /// The optional that holds `value`.
    #[track_caller]
    pub fn some(&mut self, value: Value) -> Result<Value> {
        let id = self.object(value)?;
        let (ty, [_, some]) = (self.builder.optional(value.ty()), self.builder.optional_cases());
        Ok(self.append_case(ty, some, Some(id)))
    }

    /// The optional of `payload` that holds nothing.
    #[track_caller]
    pub fn none(&mut self, payload: Type) -> Result<Value> {
        self.check_open()?;
        let ty = self.builder.optional(self.builder.check_type(payload)?);
        let [none, _] = self.builder.optional_cases();
        Ok(self.append_case(ty, none, None))
    }

    /// The same object, as one of `class`, which is its own class or a superclass.
    #[track_caller]
    pub fn upcast(&mut self, object: Value, class: Type) -> Result<Value> {
        let id = self.object(object)?;
        self.builder.class(class)?;
        match self.builder.lineage(object.ty()).iter().position(|&it| it == class) {
            None => self.wrong_kind("an object of the class or of a subclass", object),
            Some(0) => Ok(object),
            Some(_) => Ok(self.append_typed(Opcode::Upcast, &[id], class)),
        }
    }
}
