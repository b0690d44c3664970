//! Replaces boxes by addresses.
//!
//! A slot lives as long as its box did. Without ownership nothing says that a box dies on every
//! path, so there the slot lives as long as the function.

use hashbrown::HashMap;
use ir_core::{
    Cursor, Editor, Flag, Imm, InstId, Opcode, OperandId, SilType, Traits, TypedSymbol, ValueId,
};

use super::Plan;
use super::contents::has_static_lifetime;
use super::lifetime::LocalBox;
use super::references::References;
use crate::tools::dead::erase_if_dead;
use crate::tools::replacements::replace_with;
use crate::tools::ssa::Joins;
use crate::tools::stack::restore_nesting;
use crate::tools::variables::{for_address, variable_of};

pub(super) fn carry_out(editor: &mut Editor<'_>, plan: &Plan) {
    let slots = allocate_slots(editor, &plan.boxes);
    let own = slots.iter().map(|&(local, slot)| (&local.references, slot, Some(local.alloc)));
    let given = (plan.parameters.iter())
        .map(|(references, cell, address)| (references, *address, editor.def_inst(*cell)));
    let (mut addresses, mut doomed) = (HashMap::new(), Vec::new());
    for (references, address, alloc) in own.chain(given).collect::<Vec<_>>() {
        use_address(editor, references, address);
        addresses.extend(references.loans.iter().map(|&loan| (loan, address)));
        doomed.extend(references.users.iter().copied().chain(alloc));
    }
    for &(call, callee) in &plan.calls {
        redirect(editor, call, callee, &addresses);
    }
    editor.erase_all(doomed);
    if editor.has_ownership() {
        restore_nesting(editor);
        let joins = Joins::new(editor.view());
        for (local, alloc) in slots
            .into_iter()
            .map(|(local, slot)| (local, editor.def_inst(slot)))
            .collect::<Vec<_>>()
        {
            if let Some(alloc) =
                alloc.filter(|&alloc| !has_static_lifetime(editor.view(), &joins, alloc))
            {
                let flags = [Flag::DynamicLifetime].into_iter().chain(local.flags.iter());
                editor.set_flags(alloc, flags.collect());
            }
        }
    }
}

fn allocate_slots<'a>(
    editor: &mut Editor<'_>,
    boxes: &'a [LocalBox],
) -> Vec<(&'a LocalBox, ValueId)> {
    let view = editor.view();
    let terminators =
        view.reverse_postorder().into_iter().filter_map(|block| view.terminator(block));
    let exits: Vec<InstId> =
        terminators.filter(|&last| view.opcode(last).is(Traits::EXIT)).collect();
    let exits = (!view.has_ownership()).then_some(&exits[..]);
    boxes.iter().map(|local| (local, allocate_slot(editor, local, exits))).collect()
}

/// Makes the slot of a box, around the function if its `exits` are given.
fn allocate_slot(editor: &mut Editor<'_>, local: &LocalBox, exits: Option<&[InstId]>) -> ValueId {
    let (debug, variable) =
        (editor.debug_info(local.alloc), variable_of(editor.view(), local.alloc));
    let contents = local.references.contents;
    let mut start =
        if exits.is_some() { editor.at_start(editor.entry()) } else { editor.before(local.alloc) };
    let slot =
        start.located(debug).flags(local.flags).alloc_stack(SilType::object(contents), variable);
    for &end in &local.ends {
        let destroys =
            editor.opcode(end) != Opcode::DeallocBox && !editor.types().is_trivial(contents);
        let finish = |mut cursor: Cursor<'_, '_>| {
            destroys.then(|| cursor.destroy_addr(slot));
            exits.is_none().then(|| cursor.dealloc_stack(slot));
        };
        if !editor.opcode(end).is_terminator() {
            finish(editor.after(end));
        }
        editor.edges(end).for_each(|edge| finish(editor.at_start(editor.target(edge))));
    }
    exits.into_iter().flatten().for_each(|&exit| _ = editor.before(exit).dealloc_stack(slot));
    slot
}

fn use_address(editor: &mut Editor<'_>, references: &References, address: ValueId) {
    for &user in &references.users {
        if editor.opcode(user) == Opcode::ProjectBox {
            editor.replace_uses(editor.result(user), address);
        } else if let Some(variable) = variable_of(editor.view(), user) {
            let variable = for_address(&editor.module().cx, variable);
            editor.before(user).debug_value(address, Some(variable));
        }
    }
}

/// Makes `call` go to `callee`, with `addresses` in place of boxes.
fn redirect(
    editor: &mut Editor<'_>,
    call: InstId,
    callee: TypedSymbol,
    addresses: &HashMap<OperandId, ValueId>,
) {
    let (mut spec, old_reference) = (editor.spec(call), editor.def_inst(editor.operand(call, 0)));
    for (operand, value) in editor.operands(call).zip(&mut spec.operands) {
        *value = addresses.get(&operand).copied().unwrap_or(*value);
    }
    spec.operands[0] = editor.before(call).function_ref(callee.name, callee.ty.ty);
    spec.imms[1] = Imm::Type(callee.ty);
    replace_with(editor, call, &spec);
    old_reference.into_iter().for_each(|reference| _ = erase_if_dead(editor, reference));
}
