//! Questions about everything that a type stores.

use ir_core::types::{BuiltinType, Fact, TypeKind, Wrapper};
use ir_core::{DeclKind, DeclTraits, Type, Types};
use smallvec::{SmallVec, smallvec};

/// A search of a layout gives up after so many types, and answers "may".
const MAX_PARTS: usize = 64;

type Parts = SmallVec<[Type; 8]>;

/// The types that a tuple, struct or enum stores in place, if all of them are known.
fn inline_parts(types: Types<'_>, ty: Type) -> Option<Parts> {
    if let Some(payload) = types.optional_payload(ty) {
        return Some(smallvec![payload]);
    }
    if let TypeKind::Tuple(elements) = types.kind(ty) {
        return (elements.len() <= MAX_PARTS)
            .then(|| elements.iter().map(|element| element.ty).collect());
    }
    let decl = types.visible_layout(ty).filter(|decl| {
        matches!(decl.kind, DeclKind::Struct | DeclKind::Enum)
            && !decl.traits.contains(DeclTraits::RAW_LAYOUT)
            && decl.fields.len() + decl.cases.len() <= MAX_PARTS
    })?;
    let fields = decl.fields.iter().map(|field| types.field_type(ty, field.name));
    let cases = decl.cases.iter().filter(|case| case.payload.is_some());
    fields.chain(cases.map(|case| types.payload_type(ty, case.name))).collect()
}

/// Whether a search from `ty` meets a type that `parts` cannot go on from.
fn search_is_stopped(types: Types<'_>, ty: Type, parts: impl Fn(Type) -> Option<Parts>) -> bool {
    let mut seen: Parts = smallvec![ty];
    for position in 0..MAX_PARTS {
        let Some(&next) = seen.get(position) else { return false };
        let Some(inner) = parts(types.unwrapped(next)) else { return true };
        for part in inner {
            if !seen.contains(&part) {
                seen.push(part);
            }
        }
    }
    true
}

/// Whether destroying a value of type `ty` may run code.
pub(crate) fn may_run_deinit(types: Types<'_>, ty: Type) -> bool {
    search_is_stopped(types, ty, |ty| match types.kind(ty) {
        _ if types.is_trivial(ty) => Some(Parts::new()),
        TypeKind::Wrapped(Wrapper::Weak | Wrapper::Unowned, _) => Some(Parts::new()),
        TypeKind::Box(cell) => {
            (0..cell.fields.len()).map(|index| types.box_field(ty, index)).collect()
        }
        _ if types.decl(ty).is_some_and(|(_, decl)| decl.traits.contains(DeclTraits::DEINIT)) => {
            None
        }
        _ => inline_parts(types, ty),
    })
}

/// What a type is to aliasing by type.
#[derive(PartialEq)]
enum Shape {
    Integer,
    Float,
    Reference,
    Aggregate,
    /// It may stand for any other type.
    Anything,
}

fn shape(types: Types<'_>, ty: Type) -> Shape {
    match types.kind(ty) {
        TypeKind::Builtin(BuiltinType::Int(_) | BuiltinType::Word) => Shape::Integer,
        TypeKind::Builtin(BuiltinType::Float(_)) => Shape::Float,
        TypeKind::Builtin(BuiltinType::NativeObject | BuiltinType::BridgeObject)
        | TypeKind::Box(_) => Shape::Reference,
        TypeKind::Tuple(_) => Shape::Aggregate,
        TypeKind::Nominal { .. } => match types.decl(ty).map(|(_, decl)| decl.kind) {
            Some(DeclKind::Class) => Shape::Reference,
            Some(DeclKind::Struct | DeclKind::Enum)
                if types.properties(ty).loadable == Fact::Yes =>
            {
                Shape::Aggregate
            }
            _ => Shape::Anything,
        },
        _ => Shape::Anything,
    }
}

/// Whether memory that holds a `first` may overlap memory that holds a `second`.
pub(crate) fn types_may_overlap(types: Types<'_>, first: Type, second: Type) -> bool {
    let may_contain = |outer, inner| {
        let (inner_shape, inner_decl) = (shape(types, inner), types.decl(inner).map(|(id, _)| id));
        search_is_stopped(types, outer, |part| match shape(types, part) {
            Shape::Anything => None,
            // Generic arguments and labels may differ between two views of one value.
            Shape::Aggregate
                if inner_shape == Shape::Aggregate
                    && types.decl(part).map(|(id, _)| id) == inner_decl =>
            {
                None
            }
            Shape::Aggregate => inline_parts(types, part),
            leaf => (leaf != inner_shape).then(Parts::new),
        })
    };
    let (first, second) = (types.unwrapped(first), types.unwrapped(second));
    may_contain(first, second) || may_contain(second, first)
}
