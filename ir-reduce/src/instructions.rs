//! Steps that remove instructions, and mend the lifetimes that these took part in.

use ir_core::inst::{Apply, GlobalAddr};
use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{
    Def, Editor, Effects, Flag, IdSet, InstId, InstView, MemoryUse, Opcode, OperandId,
    OperandOwnership, Ownership, Traits, TypeList, ValueId, View,
};

use crate::Rewrite;

/// Erases an instruction with all that depends on it. An integer that it made becomes a literal.
pub const ERASE: Rewrite = Rewrite {
    applies: |view, inst| {
        let makes_used_integer =
            view.results(inst).any(|result| is_integer(view, result) && view.is_used(result));
        !view.opcode(inst).is_terminator() && !is_part_of_scope(view, inst) && !makes_used_integer
    },
    apply: erase_with_dependents,
};

/// Like [`ERASE`], for the calls alone, which keep whole functions in the module.
pub const ERASE_CALL: Rewrite = Rewrite {
    applies: |view, inst| matches!(view.opcode(inst), Opcode::Apply | Opcode::BeginApply),
    apply: erase_with_dependents,
};

/// Erases everything in a function that does no more than compute a value that nothing needs.
pub const SWEEP: Rewrite =
    Rewrite { applies: |view, inst| view.first_inst(view.entry()) == Some(inst), apply: sweep };

/// Calls the function behind a closure in place of the closure, if that is all that it is for.
pub const OPEN_CLOSURE: Rewrite = Rewrite {
    applies: |view, inst| {
        matches!(view.opcode(inst), Opcode::PartialApply | Opcode::ThinToThickFunction)
            && view.uses(view.result(inst)).all(|operand| {
                matches!(view.opcode(view.user(operand)), Opcode::Apply | Opcode::DestroyValue)
                    && view.operand_position(operand) == Some(0)
            })
    },
    apply: open_closure,
};

/// Replaces the result of an instruction by a value of the same type that it is made from.
pub const BYPASS: Rewrite =
    Rewrite { applies: |view, inst| shortcut(view, inst).is_some(), apply: bypass };

/// Frees the address of a global from the `once` that it waits for, which can then go.
pub const DROP_TOKEN: Rewrite = Rewrite {
    applies: |view, inst| view.get::<GlobalAddr>(inst).is_some_and(|own| own.token.is_some()),
    apply: |editor, inst| {
        if let Some(GlobalAddr { global, ty, .. }) = editor.get(inst) {
            let address = editor.before(inst).global_addr(None, global, ty);
            editor.replace_inst(inst, address);
        }
    },
};

/// Replaces an integer that is computed by the literal `VALUE`.
pub const fn make_literal<const VALUE: i64>() -> Rewrite {
    Rewrite {
        applies: |view, inst| {
            view.opcode(inst) != Opcode::IntegerLiteral
                && view.results(inst).any(|result| is_integer(view, result))
        },
        apply: |editor, inst| {
            editor.results(inst).for_each(|result| replace_integer(editor, result, inst, VALUE));
            erase_with_dependents(editor, inst);
        },
    }
}

/// Such an instruction goes together with the one that begins its scope.
fn is_part_of_scope(view: View<'_>, inst: InstId) -> bool {
    view.opcode(inst).is(Traits::ENDS_SCOPE | Traits::POPS)
}

fn is_integer(view: View<'_>, value: ValueId) -> bool {
    let ty = view.ty(value);
    let kind = view.types().kind(ty.ty());
    !ty.is_address() && matches!(kind, TypeKind::Builtin(BuiltinType::Int(_) | BuiltinType::Word))
}

fn replace_integer(editor: &mut Editor<'_>, value: ValueId, before: InstId, literal: i64) {
    if is_integer(editor.view(), value) && editor.is_used(value) {
        let ty = editor.ty(value);
        let literal = if ty.ty() == ir_core::Type::INT1 { -literal } else { literal };
        let literal = editor.before(before).integer_literal(ty, literal);
        editor.replace_uses(value, literal);
    }
}

/// The instructions and phis that cannot stay without some instruction.
#[derive(Default)]
struct Dependents {
    insts: IdSet<InstId>,
    values: IdSet<ValueId>,
}

impl Dependents {
    /// There are none to be had if they include a terminator.
    fn of(view: View<'_>, root: InstId) -> Option<Self> {
        let mut found = Self::default();
        found.insts.insert(root);
        let mut pending: Vec<ValueId> = view.results(root).collect();
        while let Some(value) = pending.pop() {
            if !found.values.insert(value) || is_integer(view, value) {
                continue;
            }
            for operand in view.uses(value) {
                let user = view.user(operand);
                if view.opcode(user).is_terminator() {
                    pending.push(view.phi_fed_by(operand)?);
                } else if found.insts.insert(user) {
                    pending.extend(view.results(user));
                }
            }
        }
        Some(found)
    }
}

fn erase_with_dependents(editor: &mut Editor<'_>, root: InstId) {
    let Some(doomed) = Dependents::of(editor.view(), root) else { return };
    let insts: Vec<InstId> = doomed.insts.iter().collect();
    let phis: Vec<ValueId> = doomed.values.iter().filter(|&value| editor.is_phi(value)).collect();
    let mut lost: Vec<OperandId> = insts.iter().flat_map(|&inst| editor.operands(inst)).collect();
    lost.extend(phis.iter().flat_map(|&phi| editor.phi_inputs(phi)));
    lost.retain(|&operand| !doomed.values.contains(editor.value(operand)));
    lost.into_iter().for_each(|operand| end_in_place_of(editor, operand));
    for value in doomed.values.iter() {
        if let Some(inst) = editor.def_inst(value) {
            replace_integer(editor, value, inst, 1);
        }
        editor.replace_with_undef(value);
    }
    editor.erase_all(insts);
    for phi in phis {
        if let Def::Argument(block) = editor.def(phi) {
            editor.erase_arguments(block, |argument| argument == phi);
        }
    }
}

/// Ends the lifetime that `operand`, which is about to go, has ended.
fn end_in_place_of(editor: &mut Editor<'_>, operand: OperandId) {
    let (view, value, user) = (editor.view(), editor.value(operand), editor.user(operand));
    let (ownership, memory) = (view.operand_ownership(operand), view.memory_use(operand));
    if matches!(view.opcode(user), Opcode::DestroyValue | Opcode::DestroyAddr) {
        // The point is to do without it.
    } else if ownership.consumes() && view.ownership(value) == Ownership::Owned {
        editor.before(user).destroy_value(value);
    } else if ownership == OperandOwnership::Reborrow {
        editor.before(user).end_borrow(value);
    } else if memory == MemoryUse::Take && !view.types().is_trivial(view.ty(value).ty()) {
        editor.before(user).destroy_addr(value);
    }
}

fn sweep(editor: &mut Editor<'_>, _: InstId) {
    let harmless = Effects::READ | Effects::RETAIN;
    for block in editor.reverse_postorder().into_iter().rev() {
        for inst in editor.insts_rev(block).collect::<Vec<_>>() {
            let view = editor.view();
            let only_ends =
                |user| is_part_of_scope(view, user) || view.opcode(user) == Opcode::DestroyValue;
            let is_dead = view.has_inst(inst)
                && !view.results(inst).is_empty()
                && (harmless.contains(view.effects(inst))
                    || view.opcode(inst) == Opcode::BeginBorrow)
                && !is_observable(view, inst)
                && view.results(inst).all(|result| view.users(result).all(only_ends));
            if is_dead {
                erase_with_dependents(editor, inst);
            }
        }
    }
}

/// Without its lexical lifetime, a program could print what depends on a legal optimization, and
/// the fault that is being reduced would turn into one that is none.
fn is_observable(view: View<'_>, inst: InstId) -> bool {
    view.flags(inst).has(Flag::Lexical)
}

/// The value that could stand for the one result of `inst`: an operand, or an operand of one.
fn shortcut(view: View<'_>, inst: InstId) -> Option<ValueId> {
    let result = view.results(inst).next().filter(|_| view.results(inst).len() == 1)?;
    let near = view.operand_values(inst).filter(|_| !is_observable(view, inst));
    let makers = near.clone().filter_map(|value| view.def_inst(value));
    let far = makers.filter(|&maker| !is_observable(view, maker));
    let mut values = near.chain(far.flat_map(|maker| view.function.operand_values(maker)));
    values.find(|&value| view.ty(value) == view.ty(result))
}

fn open_closure(editor: &mut Editor<'_>, closure: InstId) {
    let function = editor.operand(closure, 0);
    let captures: Vec<ValueId> = editor.operand_values(closure).skip(1).collect();
    let substitutions = editor.view().call_substitutions(closure).unwrap_or(TypeList::EMPTY);
    let mut owned = captures.clone();
    owned.retain(|&capture| editor.ownership(capture) == Ownership::Owned);
    owned.retain(|_| !editor.flags(closure).has(Flag::OnStack));
    for user in editor.users(editor.result(closure)).collect::<Vec<_>>() {
        match editor.get::<Apply>(user) {
            Some(mut call) => {
                call.args.extend(captures.iter().copied());
                let callee_type = editor.ty(function);
                let call = Apply { callee: function, substitutions, callee_type, ..call };
                let direct = editor.before(user).insert(&call.to_spec());
                editor.replace_inst(user, editor.result(direct));
            }
            None => {
                owned.iter().for_each(|&capture| _ = editor.before(user).destroy_value(capture));
                editor.erase(user);
            }
        }
    }
    editor.erase(closure);
}

fn bypass(editor: &mut Editor<'_>, inst: InstId) {
    let (Some(operand), result) = (shortcut(editor.view(), inst), editor.result(inst)) else {
        return;
    };
    let is_copy = editor.opcode(inst) == Opcode::CopyValue;
    let ends = editor.users(result).filter(|&user| {
        editor.opcode(user).is(Traits::ENDS_SCOPE)
            || (is_copy && editor.opcode(user) == Opcode::DestroyValue)
    });
    editor.erase_all(ends.collect::<Vec<_>>());
    editor.replace_inst(inst, operand);
}
