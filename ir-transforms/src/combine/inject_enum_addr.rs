//! A loadable enum is made as a value and stored, rather than put together in memory.
//!
//! ```text
//! %p = init_enum_data_addr %a, #E.c      %e = enum $E, #E.c, %v
//! store %v to [init] %p                  store %e to [init] %a
//! inject_enum_addr %a, #E.c
//! ```
//!
//! Nothing may read an enum before its injection, so the payload may as well arrive with the tag.

use ir_core::inst::{CopyAddr, InitEnumDataAddr, InjectEnumAddr, Store};
use ir_core::{Editor, Flag, InstId, MemoryUse, Opcode, OperandId, Ownership, ValueId, View};

use super::Rewritten;
use super::stored_case::{MAX_DISTANCE, base_of, is_slot};
use crate::tools::dead::{erase_with_users, sole_real_use};
use crate::tools::memory::{self, Loading, Storing};
use crate::tools::parts::empty_value;
use crate::tools::types::{is_copyable, is_loadable};

pub(super) fn simplify(editor: &mut Editor<'_>, inject: InjectEnumAddr) -> Rewritten {
    let (view, types) = (editor.view(), editor.types());
    let (whole, name) = (view.ty(inject.address), view.cx()[inject.case].name);
    let ty = whole.ty();
    let decl = types
        .visible_layout(ty)
        .filter(|_| is_loadable(types, ty) && is_copyable(view, inject.address))?;
    let payload = match decl.cases[decl.case_index(name)?].payload {
        None => None,
        Some(_) => Some(match find_initialization(view, &inject) {
            Some(operand) => take_payload(editor, operand)?,
            None => empty_value(&mut editor.before(inject.id), types.payload_type(ty, name)?)?,
        }),
    };
    let cursor = &mut editor.before(inject.id);
    let value = cursor.r#enum(payload, whole.to_object(), inject.case);
    memory::store(cursor, value, inject.address, Storing::Init);
    editor.erase(inject.id);
    Some(())
}

/// The one use of the payload's address, earlier in the block, if nothing between uses the enum.
fn find_initialization(view: View<'_>, inject: &InjectEnumAddr) -> Option<OperandId> {
    let cx = view.cx();
    let earlier = std::iter::successors(view.prev(inject.id), |&inst| view.prev(inst));
    let is_part = |&operand: &OperandId| {
        let value = view.value(operand);
        view.ty(value).is_address() && base_of(view, value) == base_of(view, inject.address)
    };
    let operand = earlier.take(MAX_DISTANCE).find_map(|inst| view.operands(inst).find(is_part))?;
    let projection = view.def_as::<InitEnumDataAddr>(view.value(operand))?;
    (projection.address == inject.address
        && cx[projection.case].name == cx[inject.case].name
        && view.memory_use(operand) == MemoryUse::Init
        && sole_real_use(view, view.value(operand)).is_some())
    .then_some(operand)
}

/// The value that `operand` has been initialized with. That no longer goes into the enum's memory.
fn take_payload(editor: &mut Editor<'_>, operand: OperandId) -> Option<ValueId> {
    let (view, writer, address) = (editor.view(), editor.user(operand), editor.value(operand));
    let projection: InstId =
        view.def_inst(address).filter(|_| is_loadable(view.types(), view.ty(address).ty()))?;
    let value = match view.opcode(writer) {
        Opcode::Store => {
            let source = view.get::<Store>(writer)?.source;
            matches!(view.ownership(source), Ownership::None | Ownership::Owned)
                .then_some(source)?
        }
        Opcode::CopyAddr => {
            let copy = view.get::<CopyAddr>(writer)?;
            let how = if copy.flags.has(Flag::Take) { Loading::Take } else { Loading::Copy };
            memory::load(&mut editor.before(writer), copy.source, how)
        }
        // A slot of its own pays only if the enum's slot can then become a value.
        Opcode::Apply if is_slot(view, view.operand(projection, 0)) => {
            let ty = view.ty(address);
            let slot = editor.before(writer).alloc_stack(ty.to_object(), None);
            editor.set_operand(operand, slot);
            let cursor = &mut editor.after(writer);
            let value = memory::load(cursor, slot, Loading::Take);
            cursor.dealloc_stack(slot);
            value
        }
        _ => return None,
    };
    erase_with_users(editor, projection);
    Some(value)
}
