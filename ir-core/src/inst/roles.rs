//! What each operand does: to the lifetime of an object, or to the memory at an address.

use super::{Flag, MemoryUse, Opcode, OperandOwnership, Ownership};
use crate::types::{Convention, Representation};
use crate::{InstId, OperandId, View};

/// The operand column of the table.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// The same for every instruction of the row: one part for objects, one for addresses.
    Fixed(OperandOwnership, MemoryUse),
    /// Passes the operand's ownership on to the results, and projects an address.
    Forward,
    /// The same, but only for a guaranteed operand.
    ForwardBorrowed,
    /// Depends on flags or on a signature; the function gets the operand's position.
    Computed(fn(View<'_>, InstId, usize) -> (OperandOwnership, MemoryUse)),
}

impl Role {
    #[inline]
    pub(crate) fn at(opcode: Opcode, position: usize) -> Self {
        let roles = opcode.row().roles;
        roles.get(position).or(roles.last()).copied().unwrap_or(rules::MENTION)
    }

    pub(crate) const fn forwards(self) -> bool {
        matches!(self, Self::Forward | Self::ForwardBorrowed)
    }

    pub(crate) const fn any_forwards(roles: &[Self]) -> bool {
        matches!(roles, [first, rest @ ..] if first.forwards() || Self::any_forwards(rest))
    }
}

impl View<'_> {
    fn role(self, operand: OperandId) -> (OperandOwnership, MemoryUse) {
        let Some(position) = self.operand_position(operand) else {
            return (OperandOwnership::NonUse, MemoryUse::None);
        };
        let inst = self.user(operand);
        match (Role::at(self.opcode(inst), position), self.forwarded_ownership(inst)) {
            (Role::Fixed(ownership, memory), _) => (ownership, memory),
            (Role::Computed(compute), _) => compute(self, inst, position),
            (Role::Forward, Ownership::Owned) => {
                (OperandOwnership::ForwardingConsume, MemoryUse::Project)
            }
            (Role::Forward, Ownership::Unowned) => {
                (OperandOwnership::ForwardingUnowned, MemoryUse::Project)
            }
            (Role::Forward, Ownership::None) => (OperandOwnership::TrivialUse, MemoryUse::Project),
            (Role::Forward, Ownership::Unknown) => {
                (OperandOwnership::PointerEscape, MemoryUse::Project)
            }
            _ => (OperandOwnership::GuaranteedForwarding, MemoryUse::Project),
        }
    }

    /// What `operand` does to the lifetime of its value.
    pub fn operand_ownership(self, operand: OperandId) -> OperandOwnership {
        let ownership = self.role(operand).0;
        if ownership == OperandOwnership::NonUse || !self.ty(self.value(operand)).is_address() {
            return ownership;
        }
        match self.opcode(self.user(operand)) {
            // These treat an address as they do an object.
            Opcode::DebugValue | Opcode::FixLifetime | Opcode::EndBorrow => ownership,
            _ => OperandOwnership::TrivialUse,
        }
    }

    /// Whether `operand` ends the lifetime of a value that has one.
    pub fn ends_lifetime(self, operand: OperandId) -> bool {
        self.ownership(self.value(operand)) != Ownership::None
            && self.operand_ownership(operand).ends_lifetime()
    }

    /// What `operand` does to the memory that it is the address of.
    pub fn memory_use(self, operand: OperandId) -> MemoryUse {
        if self.ty(self.value(operand)).is_address() {
            self.role(operand).1
        } else {
            MemoryUse::None
        }
    }

    /// Whether `operand` passes its ownership on to the results or successors of its instruction.
    pub fn is_forwarding(self, operand: OperandId) -> bool {
        let role = |position| Role::at(self.opcode(self.user(operand)), position);
        self.operand_position(operand).is_some_and(|position| role(position).forwards())
    }

    /// Whether `operand` forwards, but cannot consume an owned value, as that of `struct_extract`.
    pub fn forwards_only_borrows(self, operand: OperandId) -> bool {
        let role = |position| Role::at(self.opcode(self.user(operand)), position);
        self.operand_position(operand).is_some_and(|at| matches!(role(at), Role::ForwardBorrowed))
    }

    /// The convention of the operand at `position` of a call, where the callee is at 0.
    pub fn argument_convention(self, call: InstId, position: usize) -> Option<Convention> {
        let callee = self.callee_type(call)?;
        match (position.checked_sub(1), callee.repr) {
            (Some(index), _) => {
                Some(callee.argument(index, self.operands(call).len() - 1)?.convention)
            }
            (None, Representation::Thick(convention)) => Some(convention),
            (None, _) => Some(Convention::Unowned),
        }
    }
}

/// The names that the table uses.
pub(super) mod rules {
    use super::MemoryUse as M;
    use super::OperandOwnership::*;
    use super::Role::{self, Computed, Fixed};
    use super::*;
    use crate::inst::UncheckedOwnershipConversion;

    pub const MENTION: Role = Fixed(NonUse, M::None);
    pub const TRIVIAL: Role = Fixed(TrivialUse, M::None);
    pub const INSTANT: Role = Fixed(InstantaneousUse, M::None);
    pub const INSTANT_OR_READ: Role = Fixed(InstantaneousUse, M::Read);
    pub const INSTANT_OR_ESCAPE: Role = Fixed(InstantaneousUse, M::Escape);
    pub const INSPECT: Role = Fixed(UnownedInstantaneousUse, M::None);
    pub const DESCRIBE: Role = INSPECT;
    pub const POINTER_ESCAPE: Role = Fixed(PointerEscape, M::Escape);
    pub const BITS: Role = Fixed(BitwiseEscape, M::Escape);
    pub const BORROW: Role = Fixed(Borrow, M::None);
    pub const LEND: Role = Fixed(Borrow, M::None);
    pub const END_SCOPE: Role = Fixed(EndBorrow, M::None);
    pub const INTERIOR: Role = Fixed(InteriorPointer, M::None);
    pub const CONSUME: Role = Fixed(DestroyingConsume, M::None);
    pub const CONSUME_OR_TAKE: Role = Fixed(DestroyingConsume, M::Take);
    pub const HAND_OVER: Role = Fixed(ForwardingConsume, M::None);
    pub const CAPTURED_INDEX: Role = Fixed(ForwardingConsume, M::Take);
    pub const FORWARD: Role = Role::Forward;
    pub const FORWARD_BORROWED: Role = Role::ForwardBorrowed;

    pub const PROJECT: Role = Fixed(TrivialUse, M::Project);
    pub const READ: Role = Fixed(TrivialUse, M::Read);
    pub const TAKE: Role = Fixed(TrivialUse, M::Take);
    pub const INIT: Role = Fixed(TrivialUse, M::Init);
    pub const INIT_ON_SUCCESS: Role = Fixed(TrivialUse, M::InitOnSuccess);
    pub const MODIFY: Role = Fixed(TrivialUse, M::Modify);
    pub const ESCAPES: Role = Fixed(TrivialUse, M::Escape);

    /// A closure on the stack is freed after its lifetime has ended.
    pub const FREES: Role = Computed(|view, inst, _| {
        let is_address = view.ty(view.operand(inst, 0)).is_address();
        (if is_address { TrivialUse } else { NonUse }, M::Dealloc)
    });

    fn by_flag(
        view: View<'_>,
        inst: InstId,
        flag: Flag,
        with: M,
        without: M,
    ) -> (OperandOwnership, M) {
        (TrivialUse, if view.flags(inst).has(flag) { with } else { without })
    }

    pub const COPIED_FROM: Role =
        Computed(|view, inst, _| by_flag(view, inst, Flag::Take, M::Take, M::Read));
    pub const LOADED: Role = COPIED_FROM;
    pub const COPIED_TO: Role =
        Computed(|view, inst, _| by_flag(view, inst, Flag::Init, M::Init, M::Assign));
    pub const STORED_TO: Role =
        Computed(|view, inst, _| by_flag(view, inst, Flag::Assign, M::Assign, M::Init));
    pub const CAST_FROM: Role = Computed(|view, inst, _| {
        let otherwise = if view.flags(inst).has(Flag::TakeAlways) { M::Take } else { M::Read };
        by_flag(view, inst, Flag::TakeOnSuccess, M::TakeOnSuccess, otherwise)
    });

    pub const REWRAPPED: Role = Computed(|view, inst, _| {
        (
            if view.flags(inst).has(Flag::Owned) {
                ForwardingConsume
            } else {
                GuaranteedForwarding
            },
            M::Project,
        )
    });

    pub const CONVERTED: Role = Computed(|view, inst, _| {
        let conversion = view.get::<UncheckedOwnershipConversion>(inst);
        let escapes = conversion.is_some_and(|conversion| conversion.to != Ownership::Unowned);
        (if escapes { PointerEscape } else { ForwardingUnowned }, M::None)
    });

    pub const DEPENDED_ON: Role = Computed(|view, inst, _| {
        let dependent = view.operand(inst, 0);
        let ownership = if !view.flags(inst).has(Flag::NonEscaping) {
            PointerEscape
        } else if view.ty(dependent).is_address() {
            AnyInteriorPointer
        } else {
            Borrow
        };
        (ownership, M::Read)
    });

    /// What passing a value with this convention does. With `scoped`, the callee keeps a
    /// guaranteed value past the instruction.
    fn passed(convention: Option<Convention>, scoped: bool) -> (OperandOwnership, M) {
        use Convention as C;
        let lent = if scoped { Borrow } else { InstantaneousUse };
        match convention {
            Some(C::Owned | C::In | C::InConstant) => (ForwardingConsume, M::Take),
            // C++ may change its argument, and leaves destroying it to the caller.
            Some(C::InCxx) => (lent, M::Modify),
            Some(C::Guaranteed | C::InGuaranteed) => (lent, M::Read),
            Some(C::Unowned | C::Autoreleased | C::UnownedInnerPointer) => {
                (UnownedInstantaneousUse, M::Escape)
            }
            Some(C::Inout | C::InoutAliasable) => (TrivialUse, M::Modify),
            Some(C::Out) => (TrivialUse, M::Init),
            Some(C::PackOwned | C::PackGuaranteed | C::PackInout | C::PackOut) => {
                (TrivialUse, M::Escape)
            }
            None => (PointerEscape, M::Escape),
        }
    }

    pub const CALLEE: Role = Computed(|view, call, _| {
        passed(view.argument_convention(call, 0), view.opcode(call) == Opcode::BeginApply)
    });

    pub const ARGUMENT: Role = Computed(|view, call, position| {
        let opcode = view.opcode(call);
        match passed(view.argument_convention(call, position), opcode == Opcode::BeginApply) {
            (ownership, M::Init) if opcode == Opcode::TryApply => {
                let results = view.callee_type(call).into_iter().flat_map(|callee| &callee.results);
                let normal = results.filter(|result| result.convention.is_indirect()).count();
                (ownership, if position <= normal { M::InitOnSuccess } else { M::InitOnError })
            }
            role => role,
        }
    });

    /// A closure on the heap takes what it captures, and one on the stack borrows it.
    pub const CAPTURED: Role = Computed(|view, closure, position| {
        let by_reference =
            view.argument_convention(closure, position).is_none_or(Convention::is_inout);
        let needs_scope = view.ownership(view.operand(closure, position)) != Ownership::None;
        let lent = if needs_scope { Borrow } else { TrivialUse };
        match (view.flags(closure).has(Flag::OnStack), by_reference) {
            (true, _) if view.ownership(view.result(closure)) == Ownership::None => {
                (InstantaneousUse, M::Escape)
            }
            (true, true) => (lent, M::Escape),
            (true, false) => (lent, M::Read),
            (false, true) => (ForwardingConsume, M::Escape),
            (false, false) => (ForwardingConsume, M::Take),
        }
    });

    pub const YIELDED: Role = Computed(|view, _, position| {
        let yielded = view.own_type().and_then(|own| own.yields.get(position));
        passed(yielded.map(|yielded| yielded.convention), false)
    });

    pub const RETURNED: Role = Computed(|view, inst, _| {
        let ownership = match view.own_type() {
            Some(own)
                if own.results.iter().any(|result| {
                    result.convention.result_ownership() == Ownership::Owned
                        && !result.convention.is_indirect()
                }) =>
            {
                ForwardingConsume
            }
            Some(own)
                if own
                    .direct_results()
                    .any(|result| result.convention == Convention::Guaranteed) =>
            {
                InstantaneousUse
            }
            // With opaque values, indirect results are returned as values.
            Some(own)
                if own.direct_results().count() < own.results.len() && view.has_opaque_values() =>
            {
                ForwardingConsume
            }
            _ if view.ownership(view.operand(inst, 0)) == Ownership::None => TrivialUse,
            _ => UnownedInstantaneousUse,
        };
        (ownership, M::None)
    });

    pub const PHI_INPUT: Role = Computed(|view, branch, position| {
        let operand = view.operands(branch).get(position);
        let Some(phi) = operand.and_then(|operand| view.phi_fed_by(operand)) else {
            return (PointerEscape, M::Escape);
        };
        let ownership = match view.ownership(phi) {
            Ownership::Owned => ForwardingConsume,
            Ownership::Guaranteed if view.is_reborrow(phi) => Reborrow,
            Ownership::Guaranteed => GuaranteedForwarding,
            Ownership::Unowned => ForwardingUnowned,
            Ownership::None => TrivialUse,
            Ownership::Unknown => PointerEscape,
        };
        (ownership, M::Escape)
    });

    pub const BUILTIN_ARGUMENT: Role = Computed(|view, inst, position| {
        let builtin = view.builtin(inst);
        builtin.map_or((PointerEscape, M::Escape), |builtin| builtin.operand(position))
    });
}
