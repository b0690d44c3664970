//! Turns `try_apply` and `throw` into calls and returns that carry an error slot.
//!
//! ```text
//! try_apply %f(%x), normal bb1, error bb2   =>   %slot = alloc_stack $Optional<E>
//!                                                store %none to %slot
//!                                                %r = slot_apply %f(%x), error_slot %slot
//!                                                %e = load %slot
//!                                                switch_enum %e, case none: bb1, case some: bb2
//!
//! throw %e                                  =>   store (some %e) to %error_parameter
//!                                                slot_return undef, error_slot %error_parameter
//! ```
//!
//! No function changes its type, and the new forms meet the old ones across a call, so each
//! function is lowered on its own. The result of a call that has thrown is undefined, which
//! ownership cannot express: the function loses that first.

use ir_core::inst::{Quoting, TryApply};
use ir_core::{
    BlockId, Cursor, Editor, Flag, FunctionPass, InstId, InstSpec, Member, MemberRef, Name, Opcode,
    SilType, Target, Type, Types, ValueId, View,
};

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "lower-error-slots",
    "Turns throws and throwing calls into returns and calls with an error slot",
    run,
)
.lowers();

fn run(editor: &mut Editor<'_>) {
    let is_wanted = |opcode| matches!(opcode, Opcode::TryApply | Opcode::Throw | Opcode::ThrowAddr);
    if !terminators(editor).any(|last| is_wanted(editor.opcode(last))) {
        return;
    }
    if editor.has_ownership() {
        crate::arc::eliminate_ownership::run(editor);
    }
    if editor.has_ownership() || editor.view().has_opaque_values() {
        return;
    }
    for last in terminators(editor).collect::<Vec<_>>() {
        if editor.get(last).and_then(|call| lower_call(editor, &call)).is_some() {
            editor.count("calls");
        }
    }
    if lower_exits(editor).is_some() {
        editor.count("throws");
    }
}

fn terminators(function: &ir_core::Function) -> impl Iterator<Item = InstId> + '_ {
    function.blocks().filter_map(|block| function.terminator(block))
}

fn case(types: Types<'_>, name: Name) -> Member {
    let (cx, owner) = (types.cx(), Some(Name::OPTIONAL));
    let kind = Some(cx.name("enumelt"));
    cx.member(MemberRef { owner, name, quoting: Quoting::None, kind, signature: None })
}

/// Stores `error`, or that there is none.
fn set_slot(cursor: &mut Cursor<'_, '_>, slot: ValueId, error: Option<ValueId>) {
    let case = case(cursor.editor().types(), if error.is_some() { Name::SOME } else { Name::NONE });
    let ty = cursor.function().ty(slot).to_object();
    let value = cursor.r#enum(error, ty, case);
    cursor.store(value, slot);
}

/// The type of a slot, unless too little is known to write it down.
fn slot_type(view: View<'_>, function: &ir_core::types::FunctionType) -> Option<Type> {
    let ty = view.types().error_slot(function)?;
    let result = view.types().result_type(function.direct_results());
    let is_known = |ty| !view.cx().summary(ty).contains.contains(ir_core::types::Contains::UNKNOWN);
    (is_known(ty) && is_known(result)).then_some(ty)
}

fn lower_call(editor: &mut Editor<'_>, call: &TryApply) -> Option<()> {
    let (view, types) = (editor.view(), editor.types());
    let callee = view.call_signature(call.id)?;
    let (ty, old) = (slot_type(view, callee)?, view.spec(call.id));
    if call.args.len() != callee.params.len() + callee.indirect_results().count() {
        return None;
    }
    let (block, debug) = (view.block_of(call.id), view.debug_info(call.id));
    let is_own = view.sole_incoming(call.normal).is_some();
    editor.erase(call.id);
    let normal = if is_own { call.normal } else { editor.add_block_after(block) };

    let mut cursor = editor.at_end(block);
    let slot = cursor.located(debug).alloc_stack(SilType::object(ty), None);
    set_slot(&mut cursor, slot, None);
    let mut spec = InstSpec::new(Opcode::SlotApply);
    spec.flags = old.flags.without(Flag::NoThrow);
    spec.operands = [call.callee, slot].into_iter().chain(call.args.iter().copied()).collect();
    spec.imms.extend_from_slice(&old.imms[..2]);
    let new = cursor.insert(&spec);
    let (result, error) = (cursor.function().result(new), cursor.load(slot));
    cursor.dealloc_stack(slot);
    let cases = types.cx().case_list(&[case(types, Name::NONE), case(types, Name::SOME)]);
    cursor.switch_enum(error, cases, smallvec::smallvec![normal, call.error]);

    if is_own {
        editor.args(normal).to_vec().into_iter().for_each(|arg| editor.replace_uses(arg, result));
        editor.erase_arguments(normal, |_| true);
    } else {
        editor.at_end(normal).located(debug).br(Target::new(call.normal, [result]));
    }
    Some(())
}

/// Makes the function's `return` and its `throw` branch to one `slot_return`.
fn lower_exits(editor: &mut Editor<'_>) -> Option<()> {
    let view = editor.view();
    let find = |wanted: &[Opcode]| terminators(&view).find(|&it| wanted.contains(&view.opcode(it)));
    let (throw, normal) = (find(&[Opcode::Throw, Opcode::ThrowAddr])?, find(&[Opcode::Return]));
    let own = view.own_signature().filter(|own| own.coroutine.is_none())?;
    let has_slot = view.first_inst(view.entry()).map(|first| view.opcode(first))
        == Some(Opcode::ErrorParameter);
    let ty = slot_type(view, own).filter(|_| !has_slot && find(&[Opcode::SlotReturn]).is_none())?;
    let result = SilType::object(view.types().result_type(own.direct_results()));
    let (entry, debug) = (view.entry(), view.debug_info(normal.unwrap_or(throw)));

    let slot = editor.at_start(entry).error_parameter(SilType::address(ty));
    let exit = editor.add_block();
    let returned = editor.add_argument(exit, result, ir_core::Flags::default());
    editor.at_end(exit).located(debug).slot_return(returned, slot);
    if let Some(normal) = normal {
        leave_by(editor, normal, exit, editor.operand(normal, 0));
    }
    let error = editor.operand_values(throw).next();
    let mut cursor = editor.before(throw);
    let error = error.unwrap_or_else(|| cursor.tuple(ir_core::ValueList::new(), None));
    set_slot(&mut cursor, slot, Some(error));
    let nothing = editor.undef(result);
    leave_by(editor, throw, exit, nothing);
    Some(())
}

fn leave_by(editor: &mut Editor<'_>, old: InstId, exit: BlockId, result: ValueId) {
    editor.before(old).br(Target::new(exit, [result]));
    editor.erase(old);
}
