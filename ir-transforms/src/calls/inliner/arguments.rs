//! Gives the parameters of an inlined body their values.
//!
//! A parameter is a variable, so its object may not be deinitialized before a barrier in the
//! callee. The marks that say so are left out where the callee has no barrier.

use ir_analysis::lifetime::{lifetime_ends, may_borrow_lexically};
use ir_core::inst::BeginBorrow;
use ir_core::{
    Cloner, DeclTraits, Editor, Flag, InstId, Opcode, Ownership, Release, ValueId, View,
};

use crate::calls::template::Template;
use crate::tools::calls::{arguments, borrow_around};
use crate::tools::types::is_noescape;

pub(super) fn bind(editor: &mut Editor<'_>, call: InstId, callee: View<'_>, cloner: &mut Cloner) {
    let template = callee.analysis::<Template>();
    let params = callee.args(callee.entry());
    for (position, (&param, arg)) in params.iter().zip(arguments(editor.view(), call)).enumerate() {
        let view = editor.view();
        let needs_mark = template.has_barrier && is_variable(view, callee, param, arg);
        let is_lexical = needs_mark && !is_lexical_already(view, arg);
        let needs_name = template.has_borrowed_from;
        let value = match callee.ownership(param) {
            Ownership::Guaranteed
                if is_lexical || needs_name || view.ownership(arg) == Ownership::Owned =>
            {
                let borrowed = borrow_around(editor, call, arg);
                mark(editor, borrowed, is_lexical)
            }
            Ownership::Owned if is_lexical || needs_name => {
                let moved = editor.before(call).move_value(arg);
                mark(editor, moved, is_lexical)
            }
            _ if view.ty(arg).is_address() => {
                let convention = view.argument_convention(call, position + 1);
                let holds_value = convention.is_some_and(|it| {
                    it.is_consumed() || it == ir_core::types::Convention::InGuaranteed
                });
                let is_slot =
                    view.def_inst(arg).is_some_and(|it| view.opcode(it) == Opcode::AllocStack);
                mark(editor, arg, is_lexical && holds_value && is_slot)
            }
            _ => arg,
        };
        cloner.map_value(param, value);
    }
}

/// Where a lexical borrow has lost sight of the origin of its box, which Swift does not allow, a
/// lexical copy keeps the box alive for the same stretch.
pub(super) fn mend_borrows_of_boxes(editor: &mut Editor<'_>) {
    for borrow in editor.collect::<BeginBorrow>() {
        let (view, flags) = (editor.view(), editor.flags(borrow.id));
        let (cell, scope) = (view.operand(borrow.id, 0), view.result(borrow.id));
        if !flags.has(Flag::Lexical) || may_borrow_lexically(view, cell) {
            continue;
        }
        let ends: Vec<InstId> = lifetime_ends(view, scope).map(|end| view.user(end)).collect();
        if ends.iter().all(|&end| view.opcode(end) == Opcode::EndBorrow) {
            let cursor = &mut editor.before(borrow.id);
            let copy = cursor.copy_value(cell);
            let kept = cursor.flag(Flag::Lexical).move_value(copy);
            ends.into_iter().for_each(|end| _ = editor.after(end).destroy_value(kept));
        }
        editor.set_flags(borrow.id, flags.without(Flag::Lexical));
    }
}

fn mark(editor: &mut Editor<'_>, value: ValueId, is_lexical: bool) -> ValueId {
    if let Some(def) = editor.def_inst(value).filter(|_| is_lexical) {
        editor.set_flags(def, editor.flags(def).with(Flag::Lexical));
    }
    value
}

/// Whether `param`, given `arg`, has a lexical lifetime.
fn is_variable(caller: View<'_>, callee: View<'_>, param: ValueId, arg: ValueId) -> bool {
    let (types, ty, flags) = (caller.types(), caller.ty(arg), callee.argument_flags(param));
    let moves_eagerly =
        types.decl(ty.ty()).is_some_and(|it| it.1.traits.contains(DeclTraits::EAGER_MOVE));
    caller.has_ownership()
        && caller.module.dialect.release != Release::Swift5
        && (ty.is_address() || caller.ownership(arg) != Ownership::None)
        && !types.is_trivial(ty.ty())
        && !is_noescape(types, ty.ty())
        && !flags.has(Flag::EagerMove)
        && (flags.has(Flag::LexicalArgument) || !moves_eagerly)
}

/// Whether the caller keeps `value` alive throughout the call, or hands over a lexical lifetime.
fn is_lexical_already(view: View<'_>, mut value: ValueId) -> bool {
    const MAX_STEPS: usize = 16;
    for _ in 0..MAX_STEPS {
        if view.is_parameter(value) {
            return view.ownership(value) == Ownership::Guaranteed
                || !view.argument_flags(value).has(Flag::EagerMove);
        }
        let terminator = || view.producing_edge(value).map(|edge| view.edge_terminator(edge));
        let Some(def) = view.def_inst(value).or_else(terminator) else { break };
        let source = view.operands(def).get(0).filter(|_| view.operands(def).len() == 1);
        match source {
            _ if view.flags(def).has(Flag::Lexical) => return true,
            Some(source)
                if view.ownership(value) == Ownership::Guaranteed
                    && (view.is_forwarding(source) || view.opcode(def) == Opcode::BeginBorrow) =>
            {
                value = view.value(source);
            }
            _ => break,
        }
    }
    false
}
