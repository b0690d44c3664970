//! What holds no reference is not counted, copied, borrowed or destroyed, and a retain or release
//! of a wrapper around one reference counts that reference.

use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{Editor, Flag, InstId, Opcode, Ownership, ValueId, View};

use super::Rewritten;
use super::forwarding::real_users;
use crate::tools::types::{is_class, is_copyable};

/// Whether the type or the definition of `value` shows that it holds no reference.
fn holds_nothing(view: View<'_>, value: ValueId) -> bool {
    let is_empty = |def| match view.opcode(def) {
        Opcode::ThinToThickFunction => true,
        Opcode::Enum => view.operands(def).is_empty(),
        _ => false,
    };
    let has_no_lifetime = view.has_ownership()
        && !view.ty(value).is_address()
        && view.ownership(value) == Ownership::None;
    view.types().is_trivial(view.ty(value).ty())
        || (has_no_lifetime || view.def_inst(value).is_some_and(is_empty))
            && is_copyable(view, value)
}

/// For `destroy_value`, `destroy_addr`, `fix_lifetime` and the like.
pub(super) fn drop_if_needless(editor: &mut Editor<'_>, inst: InstId) -> Rewritten {
    let value = editor.operand(inst, 0);
    // Trivial memory may lie in an object, which is then what is kept alive.
    let keeps_memory = editor.opcode(inst) == Opcode::FixLifetime && editor.ty(value).is_address();
    (!keeps_memory && holds_nothing(editor.view(), value)).then(|| editor.erase(inst))
}

/// For `copy_value`, `move_value` and `begin_borrow`.
pub(super) fn of_new_lifetime(editor: &mut Editor<'_>, inst: InstId) -> Rewritten {
    let (view, source, result) = (editor.view(), editor.operand(inst, 0), editor.result(inst));
    if view.ownership(source) != Ownership::None
        || !is_copyable(view, source)
        || view.flags(inst).has(Flag::AllowsDiagnostics)
    {
        return None;
    }
    if view.opcode(inst) == Opcode::BeginBorrow {
        // A phi or a payload that is guaranteed needs a scope to lie in.
        let needs_no_scope = |&user: &InstId| {
            view.opcode(user) != Opcode::BorrowedFrom
                && view.opcode(user) != Opcode::StoreBorrow
                && (view.opcode(user) == Opcode::TryApply || !view.opcode(user).is_terminator())
                && view.results(user).all(|result| view.ownership(result) != Ownership::Guaranteed)
        };
        let users = real_users(view, result).filter(|users| users.iter().all(needs_no_scope))?;
        let ends: Vec<InstId> =
            users.into_iter().filter(|&user| view.opcode(user) == Opcode::EndBorrow).collect();
        editor.erase_all(ends);
    }
    editor.replace_inst(inst, source);
    Some(())
}

/// For the retains and releases of a function without ownership.
pub(super) fn of_count(editor: &mut Editor<'_>, inst: InstId) -> Rewritten {
    use Opcode::*;
    let (view, value, types) = (editor.view(), editor.operand(inst, 0), editor.types());
    if holds_nothing(view, value) {
        editor.erase(inst);
        return Some(());
    }
    let counted = wrapped_reference(view, value).unwrap_or(value);
    let ty = view.ty(counted).ty();
    let is_object = is_class(types, ty)
        || matches!(
            types.kind(ty),
            TypeKind::Builtin(BuiltinType::NativeObject) | TypeKind::Box(_)
        );
    let mut spec = view.spec(inst);
    spec.operands[0] = counted;
    spec.opcode = match (spec.opcode, is_object) {
        (RetainValue | StrongRetain, true) => StrongRetain,
        (_, true) => StrongRelease,
        (same, false) if counted == value => same,
        (RetainValue | StrongRetain, false) => RetainValue,
        (_, false) => ReleaseValue,
    };
    (counted != value || spec.opcode != view.opcode(inst)).then(|| {
        editor.before(inst).insert(&spec);
        editor.erase(inst);
    })
}

/// The one value that holds all the references in `value`, or any part if none does.
fn wrapped_reference(view: View<'_>, value: ValueId) -> Option<ValueId> {
    use Opcode::*;
    let def = view.def_inst(value).filter(|_| is_copyable(view, value))?;
    match view.opcode(def) {
        Upcast | ConvertFunction | InitExistentialRef => Some(view.operand(def, 0)),
        Enum | Struct | Tuple if view.operands(def).len() <= super::forwarding::MAX_USES => {
            let mut counted = view.operand_values(def).filter(|&part| !holds_nothing(view, part));
            let first = counted.next().or_else(|| view.operand_values(def).next());
            first.filter(|_| counted.next().is_none())
        }
        _ => None,
    }
}
