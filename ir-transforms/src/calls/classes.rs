//! What is known about the class of an object or metatype.

use ir_core::types::{Contains, TypeKind};
use ir_core::{DeclKind, Flag, Opcode, Type, Types, ValueId, View};

use crate::tools::types::ancestry;

/// How far a value is followed.
const MAX_STEPS: usize = 64;

/// The most specific type that `value` is known to have, and whether it has no subtype of that.
pub(super) fn dynamic_type(view: View<'_>, value: ValueId) -> (Type, bool) {
    let (types, mut best) = (view.types(), view.ty(value).ty());
    let (mut pending, mut seen) = (vec![value], Vec::new());
    // What lies behind a phi holds only if it holds for all its inputs.
    let (mut exact, mut is_behind_phi) = (None, false);
    while let Some(value) = pending.pop() {
        if seen.contains(&value) {
            continue;
        } else if seen.len() + pending.len() > MAX_STEPS {
            return (best, false);
        }
        seen.push(value);
        let ty = view.ty(value).ty();
        if !is_behind_phi && is_subclass(types, instance(types, ty), instance(types, best)) {
            best = ty;
        }
        if is_exact(view, value) && *exact.get_or_insert(ty) == ty {
            continue;
        } else if view.is_phi(value) {
            is_behind_phi = true;
            pending.extend(view.phi_inputs(value).take(MAX_STEPS + 1).map(|it| view.value(it)));
        } else if let Some(source) = same_dynamic_type(view, value) {
            pending.push(source);
        } else {
            return (best, false);
        }
    }
    let exact = exact.filter(|&it| is_subclass(types, instance(types, it), instance(types, best)));
    (exact.unwrap_or(best), exact.is_some())
}

/// Whether the dynamic type of `value` is its static type.
fn is_exact(view: View<'_>, value: ValueId) -> bool {
    let is_self = view.cx().summary(view.ty(value).ty()).contains.contains(Contains::DYNAMIC_SELF);
    match (view.def_inst(value), view.producing_edge(value)) {
        _ if is_self => false,
        (Some(def), _) => matches!(view.opcode(def), Opcode::AllocRef | Opcode::Metatype),
        (_, Some(edge)) => {
            let cast = view.edge_terminator(edge);
            view.flags(cast).has(Flag::Exact) && view.edges(cast).position_of(edge) == 0
        }
        _ => false,
    }
}

/// The object or metatype that `value` has its dynamic type from.
fn same_dynamic_type(view: View<'_>, value: ValueId) -> Option<ValueId> {
    use Opcode as O;
    let def = view.def_inst(value)?;
    match view.opcode(def) {
        O::AllocRefDynamic | O::Upcast | O::UncheckedRefCast | O::UnconditionalCheckedCast => {}
        O::CopyValue | O::MoveValue | O::BeginBorrow | O::BorrowedFrom => {}
        O::EndInitLetRef | O::MarkDependence | O::ValueMetatype => {}
        _ => return None,
    }
    Some(view.operand(def, 0))
}

/// The `T` of `T.Type`, or else `ty`.
pub(super) fn instance(types: Types<'_>, ty: Type) -> Type {
    match *types.kind(ty) {
        TypeKind::Metatype { instance, .. } => types.unwrapped(instance),
        _ => types.unwrapped(ty),
    }
}

fn is_subclass(types: Types<'_>, below: Type, above: Type) -> bool {
    types.decl(above).is_some_and(|(_, decl)| decl.kind == DeclKind::Class)
        && ancestry(types, below).any(|ancestor| ancestor == above)
}

/// Whether `below` is a subclass of `above`, apart from both being metatypes, or from optionals.
pub(super) fn is_subtype(types: Types<'_>, below: Type, above: Type) -> bool {
    match (types.kind(below), types.kind(above), types.optional_payload(above)) {
        (TypeKind::Metatype { repr, .. }, TypeKind::Metatype { repr: other, .. }, _) => {
            repr == other && is_subclass(types, instance(types, below), instance(types, above))
        }
        (.., Some(above)) => {
            is_subclass(types, types.optional_payload(below).unwrap_or(below), above)
        }
        _ => is_subclass(types, below, above),
    }
}

/// The generic arguments of a nominal type, with those of its parents first.
pub(super) fn generic_arguments(types: Types<'_>, ty: Type) -> Vec<Type> {
    let TypeKind::Nominal { parent, args, .. } = types.kind(ty) else { return Vec::new() };
    let mut all = parent.map(|parent| generic_arguments(types, parent)).unwrap_or_default();
    all.extend(args.iter().copied());
    all
}
