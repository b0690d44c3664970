//! Replaces boxes by addresses.
//!
//! A slot is allocated around the one block that uses it, or else around the function, which
//! keeps the stack in order.

use hashbrown::HashMap;
use ir_core::{
    BlockId, Editor, Effects, Flag, Imm, InstId, Opcode, OperandId, Ownership, SilType, Traits,
    TypedSymbol, ValueId, View,
};

use super::Plan;
use super::contents::has_static_lifetime;
use super::lifetime::LocalBox;
use super::references::References;
use crate::tools::dead::erase_if_dead;
use crate::tools::ssa::Joins;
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
    let mut balanced = HashMap::new();
    let place = |local: &'a LocalBox| {
        let block = view.block_of(local.alloc);
        let stays = local.is_within_block
            && *balanced.entry(block).or_insert_with(|| leaves_stack_as_found(view, block));
        (local, stays.then_some(block))
    };
    // Each new slot encloses those made before it, so the function's come last.
    let mut placed: Vec<_> = boxes.iter().rev().map(place).collect();
    placed.sort_by_key(|(_, block)| block.is_none());
    let allocate = |(local, block): (&'a LocalBox, Option<BlockId>)| {
        let own_end = block.and_then(|block| editor.terminator(block));
        let ends = if own_end.is_some() { own_end.as_slice() } else { &exits };
        (local, allocate_slot(editor, local, block.unwrap_or(editor.entry()), ends))
    };
    placed.into_iter().map(allocate).collect()
}

fn allocate_slot(
    editor: &mut Editor<'_>,
    local: &LocalBox,
    start: BlockId,
    ends: &[InstId],
) -> ValueId {
    let (debug, variable) =
        (editor.debug_info(local.alloc), variable_of(editor.view(), local.alloc));
    let contents = local.references.contents;
    let slot = (editor.at_start(start).located(debug).flags(local.flags))
        .alloc_stack(SilType::object(contents), variable);
    for &last in local
        .last_releases
        .iter()
        .filter(|_| !editor.types().is_trivial(contents))
        .collect::<Vec<_>>()
    {
        if !editor.opcode(last).is_terminator() {
            editor.after(last).destroy_addr(slot);
        }
        for edge in editor.edges(last) {
            editor.at_start(editor.target(edge)).destroy_addr(slot);
        }
    }
    ends.iter().for_each(|&end| _ = editor.before(end).dealloc_stack(slot));
    slot
}

/// Whether `block` certainly frees exactly what it allocates on the stack.
fn leaves_stack_as_found(view: View<'_>, block: BlockId) -> bool {
    use Opcode::*;
    let mut depth = 0;
    for inst in view.insts(block) {
        let (opcode, flags) = (view.opcode(inst), view.flags(inst));
        let allocates = match opcode {
            AllocStack | AllocVector | AllocPack | AllocPackMetadata => true,
            AllocRef | AllocRefDynamic => flags.has(Flag::Stack),
            PartialApply => {
                flags.has(Flag::OnStack) && view.ownership(view.result(inst)) == Ownership::None
            }
            BeginApply => return false,
            BuiltinCall if view.effects(inst).contains(Effects::WRITE) => return false,
            _ => false,
        };
        depth += i64::from(allocates) - i64::from(opcode.is(Traits::POPS));
        if depth < 0 {
            return false;
        }
    }
    depth == 0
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
    let mut cursor = editor.before(call);
    spec.operands[0] = cursor.function_ref(callee.name, callee.ty.ty);
    spec.imms[1] = Imm::Type(callee.ty);
    let new = cursor.insert(&spec);
    editor
        .results(call)
        .zip(editor.results(new))
        .for_each(|(old, new)| editor.replace_uses(old, new));
    editor.erase(call);
    old_reference.into_iter().for_each(|reference| _ = erase_if_dead(editor, reference));
}
