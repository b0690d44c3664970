//! Reads and replaces calls.

use ir_analysis::is_full_call;
use ir_analysis::lifetime::coroutine_token;
use ir_core::inst::FunctionRef;
use ir_core::{
    Cursor, Editor, Flag, FunctionId, Imm, InstId, InstSpec, Opcode, Ownership, Traits, TypeList,
    ValueId, ValueList, View, Written,
};
use smallvec::SmallVec;

use super::blocks::reachable_insts;
use super::complete::on_edge;
use super::dead::erase_dead_chain;

/// Every `apply`, `try_apply` and `begin_apply` that can be reached, each after those above it.
pub fn full_calls(view: View<'_>) -> Vec<InstId> {
    reachable_insts(view, |inst| is_full_call(view.opcode(inst)))
}

/// The function that `value` is a `function_ref` of.
pub fn referenced_function(view: View<'_>, value: ValueId) -> Option<FunctionId> {
    view.module.find_function(view.def_as::<FunctionRef>(value)?.function)
}

/// The arguments of a call or `partial_apply`.
pub fn arguments(view: View<'_>, call: InstId) -> ValueList {
    view.operand_values(call).skip(1).collect()
}

/// Inserts a `function_ref` of `function`.
pub fn refer_to(cursor: &mut Cursor<'_, '_>, function: FunctionId) -> ValueId {
    let module = cursor.editor().module();
    let header = module.header(function);
    // A declaration may leave out the convention, and a reference may not.
    let spelling = header.ty.spelling.filter(|&text| module.cx[text].starts_with("@convention"));
    let mut spec = InstSpec::new(Opcode::FunctionRef);
    spec.imms.extend([Imm::Symbol(header.name), Imm::Type(Written { spelling, ..header.ty })]);
    let reference = cursor.insert(&spec);
    cursor.function().result(reference)
}

/// `call` with another callee and other arguments, but the same successors and result types.
pub fn redirected(
    view: View<'_>,
    call: InstId,
    callee: ValueId,
    substitutions: TypeList,
    args: &[ValueId],
) -> InstSpec {
    let mut spec = view.spec(call);
    spec.operands = [callee].iter().chain(args).copied().collect();
    spec.imms[0] = Imm::Substitutions(substitutions);
    spec.imms[1] = Imm::Type(view.written_type(callee));
    if view.types().function(view.ty(callee).ty()).is_some_and(|callee| callee.error.is_none()) {
        spec.flags = spec.flags.without(Flag::NoThrow);
    }
    spec
}

/// Erases the `function_ref` or method lookup that gave a call that is gone its `callee`.
pub fn erase_unused_callee(editor: &mut Editor<'_>, callee: ValueId) {
    if let Some(def) = editor.def_inst(callee)
        && !editor.is_used(callee)
        && editor.ownership(callee) == Ownership::None
    {
        erase_dead_chain(editor, def);
    }
}

/// Runs `insert` at each place where the callee of `call` has just finished.
pub fn after_call(
    editor: &mut Editor<'_>,
    call: InstId,
    mut insert: impl FnMut(&mut Cursor<'_, '_>),
) {
    match editor.opcode(call) {
        Opcode::TryApply => editor.edges(call).for_each(|edge| insert(&mut on_edge(editor, edge))),
        Opcode::BeginApply => {
            let users =
                coroutine_token(editor.view(), call).into_iter().flat_map(|it| editor.users(it));
            let ends: SmallVec<[InstId; 2]> =
                users.filter(|&user| editor.opcode(user).is(Traits::ENDS_SCOPE)).collect();
            ends.into_iter().for_each(|end| insert(&mut editor.after(end)));
        }
        _ => insert(&mut editor.after(call)),
    }
}

/// Borrows `value` for as long as `call` runs.
pub fn borrow_around(editor: &mut Editor<'_>, call: InstId, value: ValueId) -> ValueId {
    let borrowed = editor.before(call).begin_borrow(value);
    after_call(editor, call, |cursor| _ = cursor.end_borrow(borrowed));
    borrowed
}

/// Whether the ownership of every operand of `call` is known.
pub fn has_known_operands(view: View<'_>, call: InstId) -> bool {
    view.operand_values(call).all(|value| view.ownership(value) != Ownership::Unknown)
}
