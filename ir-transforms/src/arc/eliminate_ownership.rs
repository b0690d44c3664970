//! Takes a function out of ownership SSA: copies become retains, destroys become releases, and
//! what only marks a lifetime goes.
//!
//! A closure on the stack is not counted. It becomes a stack allocation, freed where its lifetime
//! ended, and a `mark_dependence` on each capture takes the place of its borrow.

use ir_analysis::is_full_call;
use ir_core::inst::{PartialApply, Store, SwitchEnum};
use ir_core::types::{Fact, FunctionTraits, Representation, TypeKind};
use ir_core::{
    Cursor, DeclKind, Editor, Flag, Flags, FunctionPass, InstId, Opcode, Ownership, Type, ValueId,
    View,
};

use crate::tools::calls::after_call;
use crate::tools::parts;
use crate::tools::replacements::replace_with;
use crate::tools::stack::restore_nesting;

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "ownership-model-eliminator",
    "Replaces ownership by retains and releases",
    run,
)
.needs_ownership()
.lowers();

pub(crate) fn run(editor: &mut Editor<'_>) {
    let view = editor.view();
    let is_opaque = |value| {
        !view.ty(value).is_address()
            && view.ownership(value) != Ownership::None
            && view.types().properties(view.ty(value).ty()).loadable == Fact::No
    };
    // An enum without its `deinit` could only be released by a switch over all its cases.
    let drops_enum_deinit = |inst| {
        view.opcode(inst) == Opcode::DestroyValue
            && dropped_deinit(view, inst).is_some_and(|value| fields(view, value).is_none())
    };
    if view.all_values().any(is_opaque) || view.all_insts().any(drops_enum_deinit) {
        return;
    }
    let is_counted_on_stack = |closure: &PartialApply| {
        closure.flags.has(Flag::OnStack)
            && view.ownership(view.result(closure.id)) == Ownership::Owned
    };
    let closures: Vec<PartialApply> =
        view.collect().into_iter().filter(is_counted_on_stack).collect();
    let ends: Vec<_> =
        closures.iter().map(|closure| final_destroys(view, view.result(closure.id))).collect();
    let insts: Vec<InstId> = view.all_insts().collect();
    editor.drop_ownership();
    for (closure, ends) in closures.iter().zip(ends) {
        allocate_on_stack(editor, closure, &ends);
    }
    // Destroys first, while they can still see a `drop_deinit`.
    let (destroys, others): (Vec<_>, Vec<_>) =
        insts.into_iter().partition(|&inst| editor.opcode(inst) == Opcode::DestroyValue);
    destroys.into_iter().chain(others).for_each(|inst| lower(editor, inst));
    if !closures.is_empty() {
        restore_nesting(editor);
    }
}

/// The destroys and calls that end `value`, and whatever it is forwarded into.
fn final_destroys(view: View<'_>, value: ValueId) -> Vec<InstId> {
    let (mut pending, mut destroys) = (vec![value], Vec::new());
    while let Some(value) = pending.pop() {
        for user in view
            .uses(value)
            .filter(|&operand| view.ends_lifetime(operand))
            .map(|operand| view.user(operand))
        {
            let onward =
                view.results(user).filter(|&result| view.ownership(result) == Ownership::Owned);
            if view.opcode(user) == Opcode::DestroyValue || is_full_call(view.opcode(user)) {
                destroys.push(user)
            } else {
                pending.extend(onward)
            }
        }
    }
    destroys
}

fn allocate_on_stack(editor: &mut Editor<'_>, closure: &PartialApply, ends: &[InstId]) {
    let allocation = editor.result(closure.id);
    let (uses, types): (Vec<_>, _) = (editor.uses(allocation).collect(), editor.types());
    let mut cursor = editor.after(closure.id);
    let mut dependent = allocation;
    for &capture in &closure.args {
        if !types.is_trivial(cursor.function().ty(capture).ty()) {
            dependent = cursor.flag(Flag::NonEscaping).mark_dependence(dependent, capture);
        }
    }
    uses.into_iter().for_each(|operand| editor.set_operand(operand, dependent));
    for &end in ends {
        match editor.opcode(end) {
            Opcode::DestroyValue => _ = editor.before(end).dealloc_stack(allocation),
            _ => after_call(editor, end, |cursor| _ = cursor.dealloc_stack(allocation)),
        }
    }
}

fn lower(editor: &mut Editor<'_>, inst: InstId) {
    let (opcode, flags) = (editor.opcode(inst), editor.flags(inst));
    let Some(operand) = editor.operand_values(inst).next() else { return };
    match opcode {
        Opcode::CopyValue | Opcode::ExplicitCopyValue => {
            retain(&mut editor.before(inst), operand);
            editor.replace_inst(inst, operand);
        }
        Opcode::BeginBorrow
        | Opcode::MoveValue
        | Opcode::BorrowedFrom
        | Opcode::UncheckedOwnershipConversion => editor.replace_inst(inst, operand),
        Opcode::DropDeinit => remove_drop_deinit(editor, inst, operand),
        Opcode::EndBorrow
        | Opcode::EndLifetime
        | Opcode::ExtendLifetime
        | Opcode::MergeIsolationRegion => editor.erase(inst),
        Opcode::DestroyValue => {
            let members =
                dropped_deinit(editor.view(), inst).and_then(|value| fields(editor.view(), value));
            let mut cursor = editor.before(inst);
            let released = members.map_or(vec![operand], |members| {
                members.iter().map(|part| part.extract(&mut cursor, operand)).collect()
            });
            released.into_iter().for_each(|value| release(&mut cursor, value));
            editor.erase(inst);
        }
        Opcode::Load => {
            editor.set_flags(inst, without_qualifier(flags));
            let loaded = editor.result(inst);
            flags.has(Flag::Copy).then(|| retain(&mut editor.after(inst), loaded));
        }
        Opcode::LoadBorrow => replace_by(editor, inst, Opcode::Load),
        Opcode::Store => {
            editor.set_flags(inst, without_qualifier(flags));
            if let Some(store) = editor.get::<Store>(inst).filter(|_| flags.has(Flag::Assign)) {
                let old = editor.before(inst).load(store.destination);
                release(&mut editor.after(inst), old);
            }
        }
        Opcode::StoreBorrow => {
            let destination = editor.operand(inst, 1);
            editor.before(inst).store(operand, destination);
            editor.replace_inst(inst, destination);
        }
        Opcode::UnmanagedRetainValue => replace_by(editor, inst, Opcode::RetainValue),
        Opcode::UnmanagedReleaseValue => replace_by(editor, inst, Opcode::ReleaseValue),
        Opcode::UnmanagedAutoreleaseValue => replace_by(editor, inst, Opcode::AutoreleaseValue),
        Opcode::UncheckedValueCast => {
            let is_trivial = editor.types().is_trivial(editor.ty(editor.result(inst)).ty());
            replace_by(
                editor,
                inst,
                if is_trivial {
                    Opcode::UncheckedTrivialBitCast
                } else {
                    Opcode::UncheckedBitwiseCast
                },
            );
        }
        Opcode::DestructureStruct | Opcode::DestructureTuple => extract_each(editor, inst, operand),
        Opcode::SwitchEnum | Opcode::CheckedCastBr => drop_passed_on_operand(editor, inst, operand),
        _ => {}
    }
}

fn without_qualifier(flags: Flags) -> Flags {
    flags.iter().filter(|flag| matches!(flag, Flag::Raw | Flag::Volatile)).collect()
}

/// Memory without its `deinit` is destroyed field by field. An enum there keeps its marker.
fn remove_drop_deinit(editor: &mut Editor<'_>, marker: InstId, operand: ValueId) {
    let users = editor.users(editor.result(marker));
    let destroys: Vec<InstId> =
        users.filter(|&it| editor.opcode(it) == Opcode::DestroyAddr).collect();
    for destroy in destroys {
        let Some(members) = fields(editor.view(), operand) else { return };
        let (types, cursor) = (editor.types(), &mut editor.before(destroy));
        for part in members {
            let address = part.address(cursor, operand);
            if !types.is_trivial(cursor.function().ty(address).ty()) {
                cursor.destroy_addr(address);
            }
        }
        editor.erase(destroy);
    }
    editor.replace_inst(marker, operand);
}

/// Replaces `inst` by an instruction with the same fields.
fn replace_by(editor: &mut Editor<'_>, inst: InstId, opcode: Opcode) {
    let flags = editor.flags(inst).without(Flag::Unchecked);
    let spec = ir_core::InstSpec { opcode, flags, ..editor.spec(inst) };
    replace_with(editor, inst, &spec);
}

fn extract_each(editor: &mut Editor<'_>, destructure: InstId, whole: ValueId) {
    let Some(members) = fields(editor.view(), whole)
        .filter(|members| members.len() == editor.results(destructure).len())
    else {
        return;
    };
    for (result, part) in editor.results(destructure).zip(members) {
        if editor.is_used(result) {
            let ty = editor.written_type(result);
            let element = part.extract(editor.before(destructure).typed([ty]), whole);
            editor.replace_uses(result, element);
        }
    }
    editor.erase(destructure);
}

/// With ownership, the default of a switch and the failure of a cast get the operand back. A
/// default that stands for one case may get its payload instead.
fn drop_passed_on_operand(editor: &mut Editor<'_>, terminator: InstId, operand: ValueId) {
    let (types, switch) = (editor.types(), editor.get::<SwitchEnum>(terminator));
    let listed = switch.as_ref().map(|switch| &types.cx()[switch.cases]);
    let Some(block) =
        editor.edges(terminator).get(listed.map_or(1, <[_]>::len)).map(|edge| editor.target(edge))
    else {
        return;
    };
    let &[argument] = editor.args(block) else { return };
    let (ty, mut passed) = (editor.written_type(argument), operand);
    if let Some(case) = listed
        .filter(|_| ty.ty != editor.ty(operand))
        .and_then(|listed| parts::unlisted_case(types, editor.ty(operand).ty(), listed))
    {
        passed = editor.at_start(block).typed([ty]).unchecked_enum_data(operand, case);
    }
    editor.replace_uses(argument, passed);
    editor.erase_arguments(block, |_| true);
}

fn dropped_deinit(view: View<'_>, destroy: InstId) -> Option<ValueId> {
    let value = view.operand(destroy, 0);
    let def = view.def_inst(crate::tools::known::original(view, value))?;
    (view.opcode(def) == Opcode::DropDeinit).then_some(value)
}

fn fields(view: View<'_>, whole: ValueId) -> Option<Vec<parts::Part>> {
    parts::all(view.types(), view.ty(whole).ty())
}

/// How a value of some type is counted.
enum Counting {
    Not,
    OneReference,
    ByParts,
}

fn counting(cursor: &mut Cursor<'_, '_>, value: ValueId) -> Counting {
    let (types, ty) = (cursor.editor().types(), cursor.function().ty(value).ty());
    match types.kind(ty) {
        _ if types.is_trivial(ty) => Counting::Not,
        TypeKind::Function(closure)
            if closure.traits.contains(FunctionTraits::NO_ESCAPE)
                && closure.repr != Representation::Block =>
        {
            Counting::Not
        }
        TypeKind::Box(_) => Counting::OneReference,
        _ if ty == Type::NATIVE_OBJECT
            || types.decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Class) =>
        {
            Counting::OneReference
        }
        _ => Counting::ByParts,
    }
}

fn retain(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    match counting(cursor, value) {
        Counting::Not => {}
        Counting::OneReference => _ = cursor.strong_retain(value),
        Counting::ByParts => _ = cursor.retain_value(value),
    }
}

fn release(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    match counting(cursor, value) {
        Counting::Not => {}
        Counting::OneReference => _ = cursor.strong_release(value),
        Counting::ByParts => _ = cursor.release_value(value),
    }
}
