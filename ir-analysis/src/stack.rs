//! The instructions that push and pop the stack.

use ir_core::types::Coroutine;
use ir_core::{Builtin, Flag, InstId, Opcode, Traits, ValueId, View};

/// The value that `inst` puts on top of the stack.
#[inline(always)]
pub fn allocated_by(view: View<'_>, inst: InstId) -> Option<ValueId> {
    use Opcode as O;
    let allocates = match view.opcode(inst) {
        O::AllocStack | O::AllocVector | O::AllocPack | O::AllocPackMetadata => true,
        O::AllocRef | O::AllocRefDynamic => view.flags(inst).has(Flag::Stack),
        O::PartialApply => view.flags(inst).has(Flag::OnStack) && is_freed_as_slot(view, inst),
        O::BeginApply => has_frame(view, inst),
        O::BuiltinCall => {
            matches!(view.builtin(inst), Some(Builtin::StackAlloc | Builtin::UnprotectedStackAlloc))
        }
        _ => false,
    };
    allocates.then(|| view.results(inst).next_back())?
}

/// With ownership a closure is destroyed instead, except in Swift 5.
#[inline(never)]
fn is_freed_as_slot(view: View<'_>, closure: InstId) -> bool {
    !view.has_ownership()
        || view.users(view.result(closure)).any(|user| view.opcode(user) == Opcode::DeallocStack)
}

#[inline(never)]
fn has_frame(view: View<'_>, call: InstId) -> bool {
    view.callee_type(call).is_some_and(|callee| callee.coroutine == Some(Coroutine::YieldOnce2))
}

/// The allocation that `inst` takes off the stack.
#[inline(always)]
pub fn freed_by(view: View<'_>, inst: InstId) -> Option<ValueId> {
    let frees = match view.opcode(inst) {
        Opcode::DeallocRef => view.flags(inst).has(Flag::Stack),
        Opcode::BuiltinCall => view.builtin(inst) == Some(Builtin::StackDealloc),
        opcode => opcode.is(Traits::POPS),
    };
    let mut freed = frees.then(|| view.operand_values(inst).next())??;
    while let Some(moved) = view.def_as::<ir_core::inst::MoveValue>(freed) {
        freed = moved.value;
    }
    Some(freed)
}
