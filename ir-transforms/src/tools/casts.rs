//! What the types alone say about a checked cast.

use ir_core::types::{Contains, TypeKind};
use ir_core::{DeclKind, DeclTraits, Opcode, Type, Types, ValueId, View};

use super::known::original;

/// How many superclasses or casts are looked through.
const MAX_STEPS: usize = 64;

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

fn ancestry(types: Types<'_>, class: Type) -> impl Iterator<Item = Type> {
    std::iter::successors(Some(class), move |&class| types.superclass(class)).take(MAX_STEPS)
}

/// Whether `class` is the class `ancestor`, or inherits from it.
pub fn is_subclass(types: Types<'_>, class: Type, ancestor: Type) -> bool {
    is_class(types, class) && ancestry(types, class).any(|class| class == ancestor)
}

/// Whether all that `class` inherits from is known, is native, and is no instance of the
/// declaration of `other`.
fn never_inherits(types: Types<'_>, class: Type, other: Type) -> bool {
    let declaration = |ty| types.decl(ty).map(|(id, _)| id);
    let is_protocol = |&ty: &Type| {
        matches!(types.kind(ty), TypeKind::Existential(_))
            || types.decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Protocol)
    };
    let is_native = |ty| {
        is_class(types, ty)
            && types.decl(ty).is_some_and(|(_, decl)| !decl.traits.contains(DeclTraits::OBJC))
    };
    is_native(other)
        && ancestry(types, class).all(|ty| is_native(ty) && declaration(ty) != declaration(other))
        && ancestry(types, class)
            .last()
            .is_some_and(|root| types.inherited(root).iter().all(is_protocol))
}

/// Whether a cast of any value of the type `source` to `target` succeeds, if all do the same.
///
/// Success is only claimed where the result is the same value or its `upcast`.
pub fn outcome_by_type(types: Types<'_>, source: Type, target: Type) -> Option<bool> {
    if (source == target && source != Type::UNKNOWN) || is_subclass(types, source, target) {
        return Some(true);
    }
    // These two stand for other values, which a cast looks at.
    let is_plain_value = |ty| {
        matches!(nominal_kind(types, ty), Some(DeclKind::Struct | DeclKind::Enum))
            && types.decl(ty).is_some_and(|(_, decl)| {
                !matches!(&types.cx()[decl.name], "Optional" | "AnyHashable")
            })
    };
    let are_different_values = is_plain_value(source)
        && is_plain_value(target)
        && types.decl(source)?.0 != types.decl(target)?.0;
    (are_different_values
        || never_inherits(types, source, target) && never_inherits(types, target, source))
    .then_some(false)
}

/// Whether a cast of the object `value` to the class `target` succeeds, going by what it was cast
/// up from. An `exact` cast fails for a subclass.
pub fn outcome_for_object(
    view: View<'_>,
    mut value: ValueId,
    target: Type,
    exact: bool,
) -> Option<bool> {
    let types = view.types();
    if !is_class(types, target) || !is_class(types, view.ty(value).ty()) {
        return None;
    }
    for _ in 0..MAX_STEPS {
        value = original(view, value);
        match view.def_inst(value).map(|def| (def, view.opcode(def))) {
            Some((def, Opcode::Upcast | Opcode::EndInitLetRef)) => value = view.operand(def, 0),
            _ => break,
        }
    }
    let class = view.ty(value).ty();
    let is_new = view.def_inst(value).is_some_and(|def| view.opcode(def) == Opcode::AllocRef);
    match outcome_by_type(types, class, target) {
        Some(true) if exact && class == target => is_new.then_some(true),
        Some(true) => Some(!exact),
        None if is_new && never_inherits(types, class, target) => Some(false),
        outcome => outcome,
    }
}
