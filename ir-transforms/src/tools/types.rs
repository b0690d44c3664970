//! What kind of type something has.

use ir_core::types::{Contains, Fact, FunctionTraits, TypeKind};
use ir_core::{DeclKind, Type, Types, ValueId, View};

/// How many superclasses are looked through.
const MAX_ANCESTORS: usize = 64;

/// Whether `ty` is the same type wherever and whenever the function runs.
pub fn is_concrete(types: Types<'_>, ty: Type) -> bool {
    types.cx().summary(ty).contains.is_empty() && !matches!(types.kind(ty), TypeKind::Opaque { .. })
}

/// Whether `ty` mentions an opened existential, and so is valid only below the instruction that
/// opens that.
pub fn is_local(types: Types<'_>, ty: Type) -> bool {
    types.cx().summary(ty).contains.contains(Contains::LOCAL_ARCHETYPE)
}

/// Whether `ty` is a declared struct, enum or class.
pub fn nominal_kind(types: Types<'_>, ty: Type) -> Option<DeclKind> {
    let TypeKind::Nominal { .. } = types.kind(ty) else { return None };
    let kind = types.decl(ty)?.1.kind;
    matches!(kind, DeclKind::Struct | DeclKind::Enum | DeclKind::Class).then_some(kind)
}

/// Whether `ty` is a declared class.
pub fn is_class(types: Types<'_>, ty: Type) -> bool {
    nominal_kind(types, ty) == Some(DeclKind::Class)
}

/// `class`, its superclass, and so on.
pub fn ancestry(types: Types<'_>, class: Type) -> impl Iterator<Item = Type> {
    std::iter::successors(Some(class), move |&class| types.superclass(class)).take(MAX_ANCESTORS)
}

/// Whether `class` is the class `ancestor`, or inherits from it.
pub fn is_subclass(types: Types<'_>, class: Type, ancestor: Type) -> bool {
    is_class(types, class) && ancestry(types, class).any(|class| class == ancestor)
}

/// Whether `ty` can be held in a value, and it is known whether that is trivial.
pub fn is_loadable(types: Types<'_>, ty: Type) -> bool {
    let properties = types.properties(ty);
    properties.loadable == Fact::Yes && properties.trivial != Fact::Unknown
}

/// Whether `value`, or what is at that address, is known to be copyable. It then has no `deinit`
/// of its own, which taking it apart would skip.
pub fn is_copyable(view: View<'_>, value: ValueId) -> bool {
    view.types().properties(view.ty(value).ty()).copyable == Fact::Yes
}

/// Whether `ty` is a closure that may not escape, and so may lie on the stack.
pub fn is_noescape(types: Types<'_>, ty: Type) -> bool {
    types.function(ty).is_some_and(|closure| closure.traits.contains(FunctionTraits::NO_ESCAPE))
}
