//! The payload of a loadable enum that is only loaded or destroyed is taken from the loaded enum.
//!
//! With the projection gone the memory stays a whole enum, which owns exactly what its payload does.

use ir_core::inst::UncheckedTakeEnumDataAddr;
use ir_core::{Editor, Flag, InstId, Opcode};

use super::Rewritten;
use super::forwarding::real_users;
use crate::tools::dead::erase_with_users;
use crate::tools::memory::is_reborrowed;
use crate::tools::types::{is_copyable, is_loadable};

pub(super) fn simplify(editor: &mut Editor<'_>, take: UncheckedTakeEnumDataAddr) -> Rewritten {
    let (view, types, address) = (editor.view(), editor.types(), editor.result(take.id));
    let (whole, payload) = (view.ty(take.address).ty(), view.written_type(address));
    let users = real_users(view, address)?;
    let is_simple = |&user: &InstId| match view.opcode(user) {
        Opcode::Load | Opcode::DestroyAddr => true,
        Opcode::LoadBorrow => {
            let scope = view.result(user);
            !is_reborrowed(view, scope)
                && view.users(scope).all(|user| view.opcode(user) != Opcode::BorrowedFrom)
        }
        _ => false,
    };
    let empties = |&user: &InstId| {
        view.opcode(user) == Opcode::DestroyAddr || view.flags(user).has(Flag::Take)
    };
    // Otherwise the projection itself is what leaves the memory without a value.
    let keeps_memory_state = !view.has_ownership()
        || types.is_trivial(whole)
        || !types.is_trivial(payload.ty.ty())
            && (types.optional_payload(whole).is_some() || users.iter().any(empties));
    if users.is_empty()
        || !(is_loadable(types, whole)
            && is_loadable(types, payload.ty.ty())
            && is_copyable(view, take.address))
        || !(keeps_memory_state && users.iter().all(is_simple))
    {
        return None;
    }
    for user in users {
        let (opcode, flags) = (editor.opcode(user), editor.flags(user));
        let cursor = &mut editor.before(user);
        let loaded = match opcode {
            Opcode::Load => cursor.flags(flags).load(take.address),
            Opcode::LoadBorrow => cursor.flags(flags).load_borrow(take.address),
            _ => {
                cursor.destroy_addr(take.address);
                continue;
            }
        };
        let value = cursor
            .typed([payload.replaced(payload.ty.to_object())])
            .unchecked_enum_data(loaded, take.case);
        super::load::move_scope_ends(editor, editor.result(user), loaded);
        editor.replace_inst(user, value);
    }
    erase_with_users(editor, take.id);
    Some(())
}
