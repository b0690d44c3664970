//! What the types alone say about a checked cast.

use ir_core::types::TypeKind;
use ir_core::{DeclKind, DeclTraits, Opcode, Type, Types, ValueId, View};

use super::known::original;
use super::types::{ancestry, is_class, is_subclass, nominal_kind};

/// How many casts are looked through.
const MAX_STEPS: usize = 64;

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
