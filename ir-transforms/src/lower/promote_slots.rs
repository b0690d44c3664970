//! Keeps error slots in SSA values, so that a back end can keep them in a register.
//!
//! ```text
//! %r = slot_apply %f(), error_slot %address   =>   (%r, %after) = slot_apply %f(), error_slot %before
//! ```
//!
//! A call uses the slot and defines it, and a return uses it. Each is first given a load before it
//! and, for a call, a store after it, and the error parameter becomes the first value of a local
//! slot. What is left are ordinary variables, which `mem2reg` turns into values: one starts as
//! `undef`, and a use that no definition in its block comes before gets a phi where paths differ.

use ir_core::inst::{AllocStack, ErrorParameter};
use ir_core::{Editor, FunctionPass, IdSet, InstId, Opcode, Traits, ValueId};

use super::Frame;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("promote-error-slots", "Keeps error slots in values", run).lowers();

fn run(editor: &mut Editor<'_>) {
    if !editor.is_lowered() {
        return;
    }
    let carriers = editor.all_insts().filter(|&inst| editor.opcode(inst).is(Traits::ERROR_SLOT));
    let (parameters, carriers): (Vec<_>, Vec<_>) =
        carriers.partition(|&inst| editor.opcode(inst) == Opcode::ErrorParameter);
    // The loads of a return come first, so that the parameter's slot is freed after them.
    let loads: Vec<InstId> =
        carriers.into_iter().filter_map(|inst| pass_by_value(editor, inst)).collect();
    let parameter = parameters.first().and_then(|&inst| editor.get::<ErrorParameter>(inst));
    let mut slots = IdSet::default();
    if let Some(slot) = parameter.and_then(|parameter| make_local(editor, &parameter)) {
        slots.insert(slot);
    }
    for load in loads {
        slots.insert(editor.operand(load, 0));
    }
    let slots = slots.iter().filter_map(|slot: ValueId| editor.def_as::<AllocStack>(slot));
    crate::mem2reg::promote(editor, slots.collect());
}

/// Makes a call or return take its slot as a value, and gives the load of that.
fn pass_by_value(editor: &mut Editor<'_>, inst: InstId) -> Option<InstId> {
    let slot = Some(editor.operand(inst, 1)).filter(|&slot| editor.ty(slot).is_address())?;
    let mut spec = editor.spec(inst);
    let mut cursor = editor.before(inst);
    let before = cursor.load(slot);
    spec.operands[1] = before;
    if spec.opcode == Opcode::SlotApply {
        spec.results.push(cursor.function().written_type(before));
    }
    let new = cursor.insert(&spec);
    if let Some(after) = cursor.function().results(new).get(1) {
        cursor.store(after, slot);
        editor.replace_uses(editor.result(inst), editor.result(new));
    }
    editor.erase(inst);
    editor.def_inst(before)
}

/// Replaces the address of the caller's slot by a local one that starts with its value.
fn make_local(editor: &mut Editor<'_>, parameter: &ErrorParameter) -> Option<ValueId> {
    let mut frame = Frame::of(editor).filter(|_| parameter.ty.is_address())?;
    let slot = frame.add_slot(editor, parameter.ty.ty());
    let value = editor.before(parameter.id).error_parameter(parameter.ty.to_object());
    editor.after(frame.start).store(value, slot);
    editor.replace_inst(parameter.id, slot);
    Some(slot)
}
