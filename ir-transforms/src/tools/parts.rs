//! The parts of aggregates, as addresses and as values.

use ir_core::inst::{
    Quoting, StructElementAddr, TupleElementAddr, UncheckedAddrCast, UncheckedTakeEnumDataAddr,
};
use ir_core::types::TypeKind;
use ir_core::{
    Cursor, DeclKind, DeclTraits, Editor, InstId, Member, MemberRef, Name, Opcode, Ownership,
    SilType, Type, Types, ValueId, ValueList, View, Written,
};

use super::memory::{self, Storing};
use super::types::is_loadable;

/// One step from a value to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A stored property of a struct.
    Field(Member),
    /// An element of a tuple.
    Element(u32),
    /// The payload of the case that an enum is in.
    Payload(Member),
    /// The same bits as another type.
    Cast(Type),
}

impl Part {
    /// The step that the address projection `inst` takes.
    pub fn projected_by(view: View<'_>, inst: InstId) -> Option<Self> {
        Some(match view.opcode(inst) {
            Opcode::StructElementAddr => Self::Field(view.get::<StructElementAddr>(inst)?.field),
            Opcode::TupleElementAddr => Self::Element(view.get::<TupleElementAddr>(inst)?.index),
            Opcode::UncheckedTakeEnumDataAddr => {
                Self::Payload(view.get::<UncheckedTakeEnumDataAddr>(inst)?.case)
            }
            Opcode::UncheckedAddrCast => Self::Cast(view.get::<UncheckedAddrCast>(inst)?.ty.ty()),
            _ => return None,
        })
    }

    /// Which field or element of `whole` it is.
    pub fn position(self, types: Types<'_>, whole: Type) -> Option<usize> {
        match self {
            Self::Field(field) => types.visible_layout(whole)?.field_index(types.cx()[field].name),
            Self::Element(index) => Some(index as usize),
            Self::Payload(_) | Self::Cast(_) => None,
        }
    }

    /// The address of this part of the memory at `whole`.
    pub fn address(self, cursor: &mut Cursor<'_, '_>, whole: ValueId) -> ValueId {
        match self {
            Self::Field(field) => cursor.struct_element_addr(whole, field),
            Self::Element(index) => cursor.tuple_element_addr(whole, index),
            Self::Payload(case) => cursor.unchecked_take_enum_data_addr(whole, case),
            Self::Cast(ty) => cursor.unchecked_addr_cast(whole, SilType::address(ty)),
        }
    }

    /// This part of `whole`, which is guaranteed or has no ownership.
    pub fn extract(self, cursor: &mut Cursor<'_, '_>, whole: ValueId) -> ValueId {
        match self {
            Self::Field(field) => cursor.struct_extract(whole, field),
            Self::Element(index) => cursor.tuple_extract(whole, index),
            Self::Payload(case) => cursor.unchecked_enum_data(whole, case),
            Self::Cast(ty) if ty == cursor.function().ty(whole).ty() => whole,
            Self::Cast(ty) if cursor.editor().types().is_trivial(ty) => {
                cursor.unchecked_trivial_bit_cast(whole, SilType::object(ty))
            }
            Self::Cast(ty) if cursor.function().has_ownership() => {
                cursor.unchecked_value_cast(whole, SilType::object(ty))
            }
            Self::Cast(ty) => cursor.unchecked_bitwise_cast(whole, SilType::object(ty)),
        }
    }

    /// Whether this part, of the type `part`, is all that `whole` has to destroy.
    pub fn owns_all(self, types: Types<'_>, whole: Type, part: Type) -> bool {
        let others_are_trivial = || {
            let (elements, position) = (elements(types, whole)?, self.position(types, whole)?);
            let mut elements = elements.into_iter().enumerate();
            Some(elements.all(|(at, element)| at == position || types.is_trivial(element)))
        };
        !types.is_trivial(part)
            && !has_deinit(types, whole)
            && (matches!(self, Self::Payload(_) | Self::Cast(_))
                || others_are_trivial() == Some(true))
    }

    /// Consumes `whole` to give this part, for which [`Self::owns_all`] holds.
    pub fn take(self, cursor: &mut Cursor<'_, '_>, whole: ValueId) -> ValueId {
        let ty = cursor.function().ty(whole).ty();
        match self.position(cursor.editor().types(), ty) {
            Some(position) if cursor.function().has_ownership() => {
                destructure(cursor, whole)[position]
            }
            _ => self.extract(cursor, whole),
        }
    }
}

fn has_deinit(types: Types<'_>, ty: Type) -> bool {
    types.decl(ty).is_some_and(|(_, decl)| decl.traits.contains(DeclTraits::DEINIT))
}

fn is_tuple(types: Types<'_>, ty: Type) -> bool {
    matches!(types.kind(ty), TypeKind::Tuple(..))
}

/// The types of the elements of a tuple, or of a struct that is nothing but its fields.
pub fn elements(types: Types<'_>, ty: Type) -> Option<Vec<Type>> {
    let is_plain_struct = types.visible_layout(ty).is_some_and(|decl| {
        decl.kind == DeclKind::Struct
            && !decl.traits.intersects(DeclTraits::DEINIT | DeclTraits::RAW_LAYOUT)
    });
    let elements = types.element_types(ty).filter(|_| types.unwrapped(ty) == ty)?;
    let is_pack = |&element: &Type| matches!(types.kind(element), TypeKind::Expansion(..));
    ((is_plain_struct || is_tuple(types, ty)) && !elements.iter().any(is_pack)).then_some(elements)
}

/// The steps to each of the [`elements`] of `whole`, given the step to one of them.
pub fn siblings(types: Types<'_>, whole: Type, sample: Part) -> Option<Vec<Part>> {
    let cx = types.cx();
    let named = |like: Member, name: Name| match cx[like] {
        same if same.name == name => like,
        other => cx.member(MemberRef { name, quoting: Quoting::None, ..other }),
    };
    match sample {
        Part::Field(like) => {
            let fields = types.visible_layout(whole)?.fields.iter();
            Some(fields.map(|field| Part::Field(named(like, field.name))).collect())
        }
        Part::Element(_) => {
            Some((0..elements(types, whole)?.len() as u32).map(Part::Element).collect())
        }
        Part::Payload(_) | Part::Cast(_) => None,
    }
}

/// The steps to each element of a struct or tuple, where no instruction names one yet.
pub fn all(types: Types<'_>, whole: Type) -> Option<Vec<Part>> {
    let Some((_, decl)) = types.decl(whole) else {
        return siblings(types, whole, Part::Element(0));
    };
    let fields = types
        .visible_layout(whole)
        .filter(|_| decl.kind == ir_core::DeclKind::Struct)?
        .fields
        .iter();
    Some(fields.map(|field| Part::Field(member_of(types, whole, field.name, None))).collect())
}

/// The one case of the enum `whole` that is not among `listed`.
pub fn unlisted_case(types: Types<'_>, whole: Type, listed: &[Member]) -> Option<Member> {
    let cx = types.cx();
    let names: hashbrown::HashSet<Name> = listed.iter().map(|&case| cx[case].name).collect();
    let mut left =
        types.visible_layout(whole)?.cases.iter().filter(|case| !names.contains(&case.name));
    let case = left.next().filter(|_| left.next().is_none())?;
    Some(member_of(types, whole, case.name, Some(cx.name("enumelt"))))
}

/// `#Outer.Owner.name!kind`.
pub fn member_of(types: Types<'_>, owner: Type, name: Name, kind: Option<Name>) -> Member {
    let (cx, mut path, mut level) = (types.cx(), Vec::new(), Some(types.unwrapped(owner)));
    while let Some(&ir_core::types::TypeKind::Nominal { name, parent, .. }) =
        level.map(|ty| &cx[ty])
    {
        path.insert(0, &cx[name]);
        level = parent;
    }
    let owner = Some(cx.name(&path.join(".")));
    cx.member(MemberRef { owner, name, quoting: Quoting::None, kind, signature: None })
}

/// The elements of the struct or tuple `whole`, in a function with ownership.
pub fn destructure(cursor: &mut Cursor<'_, '_>, whole: ValueId) -> ValueList {
    let inst = if is_tuple(cursor.editor().types(), cursor.function().ty(whole).ty()) {
        cursor.destructure_tuple(whole)
    } else {
        cursor.destructure_struct(whole)
    };
    cursor.function().results(inst).collect()
}

/// The struct or tuple of the type `ty` that is made of `elements`.
pub fn aggregate(cursor: &mut Cursor<'_, '_>, ty: Written, elements: ValueList) -> ValueId {
    let object = ty.ty.to_object();
    if !is_tuple(cursor.editor().types(), object.ty()) {
        return cursor.r#struct(elements, object);
    }
    let unlabeled =
        cursor.editor().types().cx().tuple(elements.iter().map(|&v| cursor.function().ty(v).ty()));
    cursor.tuple(elements, (unlabeled != object.ty()).then_some(object))
}

/// Calls `with` on the part at `path` of `whole`, inside a borrow scope if that needs one.
pub fn with_part<'e, 'a, R>(
    cursor: &mut Cursor<'e, 'a>,
    whole: ValueId,
    path: &[Part],
    with: impl FnOnce(&mut Cursor<'e, 'a>, ValueId) -> R,
) -> R {
    let is_owned = cursor.function().ownership(whole) == Ownership::Owned;
    let scope = (is_owned && !path.is_empty()).then(|| cursor.begin_borrow(whole));
    let part = extract_path(cursor, scope.unwrap_or(whole), path);
    let result = with(cursor, part);
    scope.into_iter().for_each(|scope| _ = cursor.end_borrow(scope));
    result
}

/// The part at `path` of `whole`, which is guaranteed or has no ownership.
pub fn extract_path(cursor: &mut Cursor<'_, '_>, whole: ValueId, path: &[Part]) -> ValueId {
    path.iter().fold(whole, |value, part| part.extract(cursor, value))
}

/// The one value of a type that is built of nothing but empty tuples and structs.
pub fn empty_value(cursor: &mut Cursor<'_, '_>, ty: Type) -> Option<ValueId> {
    let types = cursor.editor().types();
    // Each type comes before its elements. The limit stops a type that doubles at each level.
    let (mut order, mut next) = (vec![(ty, 0..0)], 0);
    while let Some(&(ty, _)) = order.get(next) {
        let inner = elements(types, ty).filter(|_| order.len() < 256)?;
        order[next].1 = order.len()..order.len() + inner.len();
        order.extend(inner.into_iter().map(|element| (element, 0..0)));
        next += 1;
    }
    let mut values = vec![None; order.len()];
    for (position, (ty, inner)) in order.into_iter().enumerate().rev() {
        let inner = values[inner].iter().flatten().copied().collect();
        values[position] = Some(aggregate(cursor, ty.into(), inner));
    }
    values[0]
}

/// The steps to each element of the memory at `address`, given one of them, if there are few
/// enough that a load or store of the whole is worth taking apart.
pub fn few_siblings(view: View<'_>, address: ValueId, sample: Part) -> Option<Vec<Part>> {
    const MOST: usize = 8;
    let (types, whole) = (view.types(), view.ty(address).ty());
    let elements = elements(types, whole)?;
    let is_known = |&element: &Type| is_loadable(types, element);
    siblings(types, whole, sample)
        .filter(|_| elements.len() <= MOST && elements.iter().all(is_known))
}

/// The value of each of `parts`, which are all the elements of `whole`. This consumes `whole`.
pub fn take_apart(cursor: &mut Cursor<'_, '_>, whole: ValueId, parts: &[Part]) -> ValueList {
    if cursor.function().ownership(whole) == Ownership::Owned {
        destructure(cursor, whole)
    } else {
        parts.iter().map(|part| part.extract(cursor, whole)).collect()
    }
}

/// Replaces a `store` that destroys nothing by one for each of `parts`, which are all its elements.
pub fn split_store(editor: &mut Editor<'_>, store: InstId, parts: &[Part]) {
    let (source, destination) = (editor.operand(store, 0), editor.operand(store, 1));
    let cursor = &mut editor.before(store);
    for (value, part) in take_apart(cursor, source, parts).into_iter().zip(parts) {
        let address = part.address(cursor, destination);
        memory::store(cursor, value, address, Storing::Init);
    }
    editor.erase(store);
}
