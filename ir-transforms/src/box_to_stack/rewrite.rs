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
use super::raw::describe_unchecked;
use super::references::References;
use crate::tools::dead::erase_if_dead;
use crate::tools::replacements::replace_with;
use crate::tools::ssa::Joins;
use crate::tools::stack::restore_nesting;
use crate::tools::variables::{for_address, variable_of};

/// The memory that replaces a box.
struct Slot<'a> {
    local: &'a LocalBox,
    alloc: InstId,
    /// The result of `alloc`, or of the marks on it.
    address: ValueId,
}

pub(super) fn carry_out(editor: &mut Editor<'_>, plan: &Plan) {
    let slots = allocate_slots(editor, &plan.boxes);
    let mut replaced: Vec<_> =
        slots.iter().map(|slot| (&slot.local.references, slot.local.alloc, slot.address)).collect();
    for (references, stand_in, parameter) in &plan.parameters {
        let address = references.marks.put_on(editor, *stand_in, *parameter);
        replaced.push((references, *stand_in, address));
    }
    let (mut addresses, mut doomed) = (HashMap::new(), Vec::new());
    for (references, alloc, address) in replaced {
        use_address(editor, references, address);
        addresses.extend(references.loans.iter().map(|&loan| (loan, address)));
        doomed.extend(references.users.iter().copied().chain([alloc]));
    }
    for &(call, callee) in &plan.calls {
        redirect(editor, call, callee, &addresses);
    }
    editor.erase_all(doomed);
    if editor.has_ownership() {
        restore_nesting(editor);
        let joins = Joins::new(editor.view());
        for Slot { local, alloc, .. } in slots {
            if !local.references.marks.are_pending()
                && !has_static_lifetime(editor.view(), &joins, alloc)
            {
                let flags = [Flag::DynamicLifetime].into_iter().chain(local.flags.iter());
                editor.set_flags(alloc, flags.collect());
            }
        }
    }
}

fn allocate_slots<'a>(editor: &mut Editor<'_>, boxes: &'a [LocalBox]) -> Vec<Slot<'a>> {
    let view = editor.view();
    let terminators =
        view.reverse_postorder().into_iter().filter_map(|block| view.terminator(block));
    let exits: Vec<InstId> =
        terminators.filter(|&last| view.opcode(last).is(Traits::EXIT)).collect();
    let exits = (!view.has_ownership()).then_some(&exits[..]);
    boxes.iter().map(|local| allocate_slot(editor, local, exits)).collect()
}

/// Makes the slot of a box, around the function if its `exits` are given.
fn allocate_slot<'a>(
    editor: &mut Editor<'_>,
    local: &'a LocalBox,
    exits: Option<&[InstId]>,
) -> Slot<'a> {
    let (debug, variable) =
        (editor.debug_info(local.alloc), variable_of(editor.view(), local.alloc));
    let contents = local.references.contents;
    let mut start =
        if exits.is_some() { editor.at_start(editor.entry()) } else { editor.before(local.alloc) };
    let slot =
        start.located(debug).flags(local.flags).alloc_stack(SilType::object(contents), variable);
    let address = local.references.marks.put_on(editor, local.alloc, slot);
    for &end in &local.ends {
        let destroys =
            editor.opcode(end) != Opcode::DeallocBox && !editor.types().is_trivial(contents);
        let finish = |mut cursor: Cursor<'_, '_>| {
            destroys.then(|| cursor.destroy_addr(address));
            exits.is_none().then(|| cursor.dealloc_stack(slot));
        };
        if !editor.opcode(end).is_terminator() {
            finish(editor.after(end));
        }
        editor.edges(end).for_each(|edge| finish(editor.at_start(editor.target(edge))));
    }
    exits.into_iter().flatten().for_each(|&exit| _ = editor.before(exit).dealloc_stack(slot));
    Slot { local, alloc: editor.def_inst(slot).expect("a slot is a result"), address }
}

fn use_address(editor: &mut Editor<'_>, references: &References, address: ValueId) {
    for &mark in &references.marks.of_accesses {
        editor.replace_inst(mark, editor.operand(mark, 0));
    }
    for &user in &references.users {
        if editor.opcode(user) == Opcode::ProjectBox {
            editor.replace_uses(editor.result(user), address);
        } else if let Some(variable) = variable_of(editor.view(), user) {
            let variable = for_address(&editor.module().cx, variable);
            editor.before(user).debug_value(address, Some(variable));
        }
    }
    describe_unchecked(editor, address);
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
