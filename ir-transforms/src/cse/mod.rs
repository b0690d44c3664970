//! Reuses the result of an equal instruction that dominates.
//!
//! Only results without a lifetime of their own are reused: trivial values, addresses, and
//! guaranteed values forwarded from the same operands, which lie in the same scope. A repeated
//! `cond_fail` goes too, since the first would have trapped, and so does a call that depends on
//! nothing but its arguments.

mod casts;
mod equal;
mod opened;

use ir_analysis::{Dominators, SideEffects};
use ir_core::types::{Fact, FunctionTraits};
use ir_core::{
    Editor, Effects, FunctionFlag, FunctionPass, InstId, Opcode, Ownership, Traits, View,
};

use self::equal::Available;
use crate::tools::calls::referenced_function;
use crate::tools::dead::erase_if_dead;
use crate::tools::replacements::take_over;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("cse", "Reuses the results of equal instructions", run)
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    let dominators = editor.view().analysis::<Dominators>();
    if editor.may_hold(&[Opcode::OpenExistentialAddr]) {
        opened::reuse_openings(editor, &dominators);
    }
    if editor.has_ownership() && editor.may_hold(&[Opcode::Upcast, Opcode::UncheckedRefCast]) {
        casts::reuse_owned_casts(editor, &dominators);
    }
    let effects = editor.module().analysis::<SideEffects>();
    // In preorder, an instruction that does not dominate the current block dominates no later one.
    let mut available = Available::for_function(editor);
    for block in dominators.preorder() {
        let mut next = editor.first_inst(block);
        while let Some(inst) = next {
            next = editor.next(inst);
            if !is_reusable(editor.view(), inst) && !is_pure_call(editor.view(), &effects, inst) {
                continue;
            }
            // What nothing uses is not worth remembering.
            if editor.results(inst).all(|result| !editor.is_used(result))
                && erase_if_dead(editor, inst)
            {
                editor.count("unused");
                continue;
            }
            if available.is_alone(editor.view(), inst) {
                continue;
            }
            let latest = available.latest_like(editor.view(), inst);
            if *latest != inst && dominators.dominates(editor.block_of(*latest), block) {
                take_over(editor, inst, *latest);
                editor.count("instructions");
            } else {
                *latest = inst;
            }
        }
    }
}

fn is_reusable(view: View<'_>, inst: InstId) -> bool {
    let opcode = view.opcode(inst);
    match opcode {
        Opcode::CondFail => return true,
        _ if view.results(inst).is_empty() => return false,
        // These mark steps in the life of an enum in memory, or of a phi.
        Opcode::InitEnumDataAddr | Opcode::UncheckedTakeEnumDataAddr | Opcode::BorrowedFrom => {
            return false;
        }
        // A global of unknown size has no address before its `alloc_global`.
        Opcode::GlobalAddr
            if view.types().properties(view.ty(view.result(inst)).ty()).loadable != Fact::Yes =>
        {
            return false;
        }
        _ => {}
    }
    let has_no_lifetime = |result| {
        matches!(view.ownership(result), Ownership::None | Ownership::Guaranteed)
            && !view.ty(result).is_unknown()
    };
    view.effects(inst).is_empty()
        && !opcode.is(Traits::OPENS)
        && view.results(inst).all(has_no_lifetime)
        && !view.operands(inst).any(|operand| view.ends_lifetime(operand))
}

/// Whether `inst` is a call that gives the same trivial result for the same arguments, and at most
/// traps.
fn is_pure_call(view: View<'_>, effects: &SideEffects, inst: InstId) -> bool {
    let is_pure = || {
        let (callee, ty) =
            (referenced_function(view, view.operand(inst, 0))?, view.callee_type(inst)?);
        let only_traps =
            || Some((effects.of(view.module, callee)?.visible() - Effects::TRAP).is_empty());
        Some(
            !ty.traits.contains(FunctionTraits::ASYNC)
                && ty.parts().all(|part| !part.convention.is_indirect())
                && ty.params.iter().all(|param| !param.convention.is_consumed())
                && view.types().is_trivial(view.ty(view.result(inst)).ty())
                && (view.module.header(callee).has(FunctionFlag::ReadNone) || only_traps()?),
        )
    };
    view.opcode(inst) == Opcode::Apply && is_pure() == Some(true)
}
