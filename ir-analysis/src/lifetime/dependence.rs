//! How the results of an instruction lean on its operands.

use ir_core::types::FunctionTraits;
use ir_core::{Flag, MemoryUse, Opcode, OperandId, OperandOwnership, Ownership, ValueId, View};
use smallvec::SmallVec;

/// How the [`dependents`] of an operand lean on its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// They are valid only while the value is: a borrow, a part of one, or an address into one.
    Within,
    /// They point into a box, which the value or any other reference to it must keep alive.
    InBox,
    /// They have a lifetime of their own, but lean on all that the value leans on.
    Inherited,
}

/// How the results that `operand` feeds lean on its value, if they do.
pub fn dependence(view: View<'_>, operand: OperandId) -> Option<Dependence> {
    use OperandOwnership::*;
    let (value, user) = (view.value(operand), view.user(operand));
    let (opcode, position) = (view.opcode(user), view.operand_position(operand)?);
    if view.ty(value).is_address() {
        let is_kept = match opcode {
            Opcode::LoadBorrow | Opcode::BeginApply => true,
            Opcode::PartialApply => view.flags(user).has(Flag::OnStack),
            Opcode::MarkDependence => position == 0 || view.flags(user).has(Flag::NonEscaping),
            _ => view.memory_use(operand) == MemoryUse::Project,
        };
        return is_kept.then_some(Dependence::Within);
    }
    match (opcode, view.operand_ownership(operand)) {
        (Opcode::ProjectBox, _) if view.ownership(value) == Ownership::Guaranteed => {
            Some(Dependence::Within)
        }
        (Opcode::ProjectBox | Opcode::ProjectExistentialBox, _) => Some(Dependence::InBox),
        (_, Borrow | InteriorPointer | AnyInteriorPointer | GuaranteedForwarding) => {
            Some(Dependence::Within)
        }
        (_, Reborrow) | (Opcode::MoveValue | Opcode::Br | Opcode::CondBr, _) => {
            Some(Dependence::Inherited)
        }
        (_, ForwardingConsume) if view.is_forwarding(operand) => Some(Dependence::Inherited),
        // A copy of a closure on the stack shares its context.
        (Opcode::CopyValue, _) => {
            let closure = view.types().function(view.ty(value).ty())?;
            closure.traits.contains(FunctionTraits::NO_ESCAPE).then_some(Dependence::Inherited)
        }
        _ => None,
    }
}

/// The results and block arguments that the [`dependence`] of `operand` speaks of.
pub fn dependents(view: View<'_>, operand: OperandId) -> SmallVec<[ValueId; 4]> {
    let user = view.user(operand);
    let mut fed: SmallVec<[ValueId; 4]> = match view.opcode(user) {
        Opcode::Br | Opcode::CondBr => view.phi_fed_by(operand).into_iter().collect(),
        Opcode::BeginApply => super::coroutine_token(view, user).into_iter().collect(),
        // The task of an `async let` borrows its closure for as long as its handle is used.
        Opcode::BuiltinCall => return view.results(user).collect(),
        opcode if opcode.is_terminator() => {
            view.edges(user).flat_map(|edge| view.args(view.target(edge))).copied().collect()
        }
        _ => view.results(user).collect(),
    };
    fed.retain(|&mut value| {
        matches!(view.ownership(value), Ownership::Owned | Ownership::Guaranteed)
            || view.ty(value).is_address()
    });
    fed
}
