//! What a use asks of its value, and which results lean on it.

use ir_analysis::lifetime::{Dependence, dependence};
use ir_core::inst::UncheckedOwnershipConversion;
use ir_core::types::Fact;
use ir_core::{
    Function, IdSet, InstId, MemoryUse, Opcode, OperandId, OperandOwnership, Ownership, Traits,
    ValueId, ValueList, View,
};

use super::order::Order;

/// What an operand needs its value to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    /// Not even alive.
    Nothing,
    /// Alive, whoever owns it.
    Alive,
    /// Guaranteed.
    Borrowed,
    /// Owned, and dead afterwards.
    Consumed,
    /// Either of the last two, as long as the other forwarded operands are the same.
    Forwarded,
}

/// Whether `value` has a lifetime, or lies in one. Values of unknown types are left alone.
pub(super) fn is_counted(function: &Function, value: ValueId) -> bool {
    !matches!(function.ownership(value), Ownership::None | Ownership::Unknown)
}

/// Whether the type of `value` is known to hold references.
pub(super) fn has_counted_type(view: View<'_>, value: ValueId) -> bool {
    let ty = view.ty(value);
    !ty.is_address() && view.types().properties(ty.ty()).trivial == Fact::No
}

/// Whether `operand` needs its value alive. Debug information keeps nothing alive.
pub(super) fn is_use(view: View<'_>, operand: OperandId) -> bool {
    !view.opcode(view.user(operand)).is(Traits::DEBUG | Traits::POPS)
        && view.operand_ownership(operand) != OperandOwnership::NonUse
}

pub(super) fn demand(view: View<'_>, operand: OperandId) -> Demand {
    let user = view.user(operand);
    if !is_use(view, operand) {
        return Demand::Nothing;
    }
    if view.ty(view.value(operand)).is_address() {
        return Demand::Alive;
    }
    let required = if view.forwards_only_borrows(operand) {
        Some(Ownership::Guaranteed)
    } else if view.is_forwarding(operand) {
        match stated_forwarding(view, user) {
            None => return Demand::Forwarded,
            stated => stated,
        }
    } else if let Some(conversion) = view.get::<UncheckedOwnershipConversion>(user) {
        Some(conversion.from).filter(|&from| from == Ownership::Guaranteed)
    } else if view.opcode(user) == Opcode::StoreBorrow {
        // Swift lends only guaranteed values to memory.
        Some(Ownership::Guaranteed)
    } else if view.opcode(user) == Opcode::Br || view.opcode(user).is(Traits::ENDS_SCOPE) {
        // Guaranteed phis get their scopes in a step of their own.
        view.operand_ownership(operand).required().filter(|&it| it == Ownership::Owned)
    } else {
        view.operand_ownership(operand).required()
    };
    match required {
        Some(Ownership::Owned) => Demand::Consumed,
        Some(Ownership::Guaranteed) => Demand::Borrowed,
        _ => Demand::Alive,
    }
}

/// The ownership that the input prescribes for what `inst` forwards.
pub(super) fn stated_forwarding(view: View<'_>, inst: InstId) -> Option<Ownership> {
    match view.opcode(inst) {
        Opcode::MarkUninitialized | Opcode::DropDeinit => Some(Ownership::Owned),
        opcode if opcode.is_terminator() => {
            let payload = products(&view, inst).find(|&payload| is_counted(&view, payload));
            payload.map(|payload| view.ownership(payload)).or(view.flags(inst).ownership)
        }
        _ => view.flags(inst).ownership,
    }
}

/// The results of `inst`, or the arguments that it makes for its successors.
pub(super) fn products(function: &Function, inst: InstId) -> impl Iterator<Item = ValueId> + '_ {
    let produces = !matches!(function.opcode(inst), Opcode::Br | Opcode::CondBr);
    let edges = function.edges(inst).filter(move |_| produces);
    let args = edges.flat_map(|edge| function.args(function.target(edge))).copied();
    function.results(inst).chain(args)
}

/// How the products of an instruction lean on one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lean {
    /// They are valid only while the value is.
    Within,
    /// They take over from the value, and lean on what it leans on.
    Inherited,
    /// They are pointers. They keep an owner alive, but no scope is made longer for them.
    Pointing,
}

/// How the products that `operand` feeds lean on it, and which they are. Phis are not covered.
pub(super) fn leaning(view: View<'_>, operand: OperandId) -> Option<(Lean, ValueList)> {
    use Opcode::*;
    let (user, value) = (view.user(operand), view.value(operand));
    let position = view.operand_position(operand)?;
    let is_object = !view.ty(value).is_address();
    let lean = match view.opcode(user) {
        Br | CondBr => return None,
        MarkDependence if position == 1 => Lean::Within,
        ConvertEscapeToNoEscape => Lean::Within,
        AddressToPointer | PointerToAddress | IndexRawPointer | RefToRawPointer
        | RawPointerToRef | RefToUnmanaged | UnmanagedToRef | RefToUnowned | UnownedToRef
        | UncheckedBitwiseCast => Lean::Pointing,
        UncheckedOwnershipConversion if view.ownership(view.result(user)) != Ownership::Owned => {
            Lean::Pointing
        }
        _ if is_object && !is_counted(&view, value) && view.is_forwarding(operand) => {
            Lean::Pointing
        }
        _ => match dependence(view, operand) {
            Some(Dependence::Within | Dependence::InBox) => Lean::Within,
            Some(Dependence::Inherited) => Lean::Inherited,
            None if is_object && view.is_forwarding(operand) => Lean::Pointing,
            // A closure that does not escape may be on the heap, and capture an address.
            None if view.opcode(user) == PartialApply
                && view.memory_use(operand) == MemoryUse::Escape
                && !is_object =>
            {
                Lean::Within
            }
            None => return None,
        },
    };
    let leans = |&product: &ValueId| match (view.opcode(user), view.ownership(product)) {
        (_, Ownership::Owned) if lean == Lean::Pointing => false,
        (BeginApply, Ownership::Owned) => false,
        (MarkDependence | BuiltinCall, _) => true,
        _ => lean == Lean::Pointing || is_counted(&view, product) || view.ty(product).is_address(),
    };
    Some((lean, products(&view, user).filter(leans).collect()))
}

/// Whether a callee that nothing describes may be consuming the value of `operand`.
pub(super) fn may_hide_consume(view: View<'_>, operand: OperandId) -> bool {
    let opcode = view.opcode(view.user(operand));
    let is_unknown = match view.get::<ir_core::inst::BuiltinCall>(view.user(operand)) {
        Some(call) => call.name.builtin.is_none(),
        None => opcode.is(Traits::CALL),
    };
    is_unknown && view.operand_ownership(operand) == OperandOwnership::PointerEscape
}

/// The values that are consumed, themselves or inside what they are forwarded to, by a use that
/// `counts`. It pays for these to be owned. `follows` picks the operands that forward.
pub(super) fn wanted_values(
    view: View<'_>,
    order: &Order,
    follows: impl Fn(OperandId, Demand) -> bool,
    counts: impl Fn(OperandId) -> bool,
) -> IdSet<ValueId> {
    let mut wanted = IdSet::default();
    for inst in order.insts_rev(&view) {
        let gives_wanted = products(&view, inst).any(|product| wanted.contains(product));
        for operand in view.operands(inst).filter(|&it| is_counted(&view, view.value(it))) {
            let demand = demand(view, operand);
            let is_taken =
                if follows(operand, demand) { gives_wanted } else { demand == Demand::Consumed };
            if is_taken && counts(operand) {
                wanted.insert(view.value(operand));
            }
        }
    }
    wanted
}
