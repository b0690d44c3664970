//! A slot for an existential of one concrete type, or for an enum of one case, becomes a slot for
//! what is inside, if nothing needs the container.

use ir_core::inst::AllocStack;
use ir_core::{Editor, Inst, Opcode};

use super::Rewritten;
use super::forwarding::{Insts, real_users};
use crate::tools::dead::erase_with_users;
use crate::tools::types::{is_copyable, is_local};

pub(super) fn simplify(editor: &mut Editor<'_>, slot: AllocStack) -> Rewritten {
    super::allocation::simplify(editor, slot.id).or_else(|| unwrap(editor, &slot))
}

fn unwrap(editor: &mut Editor<'_>, slot: &AllocStack) -> Rewritten {
    editor.may_hold(&[Opcode::InitExistentialAddr, Opcode::InitEnumDataAddr]).then_some(())?;
    let (view, address) = (editor.view(), editor.result(slot.id));
    let (mut projections, mut ends, mut case) = (Insts::new(), Insts::new(), None);
    let mut is_the_case = |member: ir_core::Member| {
        *case.get_or_insert(view.cx()[member].name) == view.cx()[member].name
    };
    for user in real_users(view, address)? {
        match view.decode(user)? {
            Inst::InitExistentialAddr(_) => projections.push(user),
            Inst::InitEnumDataAddr(data) if is_the_case(data.case) => projections.push(user),
            Inst::UncheckedTakeEnumDataAddr(data) if is_the_case(data.case) => {
                projections.push(user)
            }
            Inst::InjectEnumAddr(inject) if is_the_case(inject.case) => {}
            Inst::DeinitExistentialAddr(_) => {}
            Inst::DestroyAddr(_) | Inst::DeallocStack(_) => ends.push(user),
            _ => return None,
        }
    }
    let inside = view.ty(view.result(*projections.first()?));
    let is_written =
        projections.iter().any(|&inst| view.opcode(inst) != Opcode::UncheckedTakeEnumDataAddr);
    if !is_written
        || inside.is_unknown()
        || is_local(view.types(), inside.ty())
        || !is_copyable(view, address)
        || projections.iter().any(|&other| view.ty(view.result(other)) != inside)
    {
        return None;
    }
    let new = editor.before(slot.id).flags(slot.flags).alloc_stack(inside.to_object(), None);
    projections.into_iter().for_each(|projection| editor.replace_inst(projection, new));
    for end in ends {
        editor.set_operand(editor.operands(end).get(0)?, new);
    }
    erase_with_users(editor, slot.id);
    Some(())
}
