//! The instructions that push and pop the stack.

use ir_core::{Builtin, Flag, Imm, InstId, Opcode, Traits, ValueId, View};

fn builtin(view: View<'_>, inst: InstId) -> Option<Builtin> {
    if let [Imm::Builtin(name), ..] = *view.imms(inst) { name.builtin } else { None }
}

/// The instructions that always push, or do so in some form.
const PUSHING: [Opcode; 9] = [
    Opcode::AllocStack,
    Opcode::AllocVector,
    Opcode::AllocPack,
    Opcode::AllocPackMetadata,
    Opcode::AllocRef,
    Opcode::AllocRefDynamic,
    Opcode::PartialApply,
    Opcode::BeginApply,
    Opcode::BuiltinCall,
];

/// False if nothing in the function pushes or pops. It takes no walk.
pub fn may_use_stack(view: View<'_>) -> bool {
    view.may_hold_any(Traits::POPS)
        || view.may_hold(&PUSHING)
        || view.may_hold(&[Opcode::DeallocRef])
}

/// The value that `inst` puts on top of the stack.
#[inline]
pub fn allocated_by(view: View<'_>, inst: InstId) -> Option<ValueId> {
    let opcode = view.opcode(inst);
    let allocates = PUSHING.contains(&opcode) && is_pushing_form(view, inst);
    allocates.then(|| view.results(inst).next_back())?
}

fn is_pushing_form(view: View<'_>, inst: InstId) -> bool {
    use Opcode as O;
    match view.opcode(inst) {
        O::AllocRef | O::AllocRefDynamic => view.flags(inst).has(Flag::Stack),
        // With ownership a closure is destroyed instead, except in Swift 5.
        O::PartialApply => {
            let is_freed =
                || view.users(view.result(inst)).any(|user| view.opcode(user) == O::DeallocStack);
            view.flags(inst).has(Flag::OnStack) && (!view.has_ownership() || is_freed())
        }
        O::BeginApply => view
            .callee_type(inst)
            .is_some_and(|callee| callee.coroutine == Some(ir_core::types::Coroutine::YieldOnce2)),
        O::BuiltinCall => {
            matches!(
                builtin(view, inst),
                Some(Builtin::StackAlloc | Builtin::UnprotectedStackAlloc)
            )
        }
        _ => true,
    }
}

/// The allocation that `inst` takes off the stack.
#[inline]
pub fn freed_by(view: View<'_>, inst: InstId) -> Option<ValueId> {
    let frees = match view.opcode(inst) {
        Opcode::DeallocRef => view.flags(inst).has(Flag::Stack),
        Opcode::BuiltinCall => builtin(view, inst) == Some(Builtin::StackDealloc),
        opcode => opcode.is(Traits::POPS),
    };
    let mut freed = frees.then(|| view.operand_values(inst).next())??;
    while let Some(moved) = view.def_as::<ir_core::inst::MoveValue>(freed) {
        freed = moved.value;
    }
    Some(freed)
}
