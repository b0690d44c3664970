//! The ownership of the results of an instruction.

use super::roles::Role;
use super::{Flag, Opcode, Ownership};
use crate::types::{Convention, Fact};
use crate::{InstId, ValueId, View};

/// The ownership column of the table. It says what a result has unless its type is trivial.
#[derive(Clone, Copy)]
pub(crate) enum OwnershipRule {
    Fixed(Ownership),
    Forwarded,
    /// The function gets the position of the result.
    Computed(fn(View<'_>, InstId, usize) -> Ownership),
}

impl Convention {
    /// The ownership of a value that is received with this convention, unless it is trivial or an
    /// address.
    pub fn result_ownership(self) -> Ownership {
        use Convention::*;
        match self {
            Owned | Autoreleased | In | InConstant | Out => Ownership::Owned,
            Guaranteed | InGuaranteed | InCxx => Ownership::Guaranteed,
            Unowned | UnownedInnerPointer => Ownership::Unowned,
            Inout | InoutAliasable | PackOwned | PackGuaranteed | PackInout | PackOut => {
                Ownership::None
            }
        }
    }
}

/// The ownership that `inst` passes on: what is written, or else that of its first forwarded
/// operand that has any.
#[inline(always)]
pub(crate) fn forwarded_ownership(view: View<'_>, inst: InstId) -> Ownership {
    match view.flags(inst).ownership {
        Some(written) => written,
        None if view.opcode(inst).row().may_forward => ownership_of_operands(view, inst),
        None => Ownership::None,
    }
}

fn ownership_of_operands(view: View<'_>, inst: InstId) -> Ownership {
    let opcode = view.opcode(inst);
    let mut forwarded = Ownership::None;
    for (position, operand) in view.operands(inst).enumerate() {
        let ownership = view.ownership(view.value(operand));
        if ownership == Ownership::None {
            continue;
        }
        match (Role::at(opcode, position), ownership) {
            (Role::Fixed(..) | Role::Computed(_), _) => {}
            (_, Ownership::Unknown) => forwarded = Ownership::Unknown,
            (Role::ForwardBorrowed, Ownership::Owned) => return Ownership::Guaranteed,
            (_, ownership) => return ownership,
        }
    }
    // A noncopyable struct has an identity, and perhaps a `deinit`, even if its fields are trivial.
    let is_noncopyable =
        || view.types().properties(view.ty(view.result(inst)).ty()).copyable == Fact::No;
    if opcode == Opcode::Struct && forwarded == Ownership::None && is_noncopyable() {
        return Ownership::Owned;
    }
    forwarded
}

/// The ownership of `result`, once the forwarded ownership of its `inst` is set.
#[inline(always)]
pub(crate) fn result_ownership(view: View<'_>, inst: InstId, result: ValueId) -> Ownership {
    let Some((_, rule)) = &view.opcode(inst).row().result else { return Ownership::None };
    let ty = view.ty(result);
    let ownership = match *rule {
        _ if ty.is_address() => return Ownership::None,
        OwnershipRule::Fixed(ownership) => ownership,
        OwnershipRule::Forwarded => view.forwarded_ownership(inst),
        OwnershipRule::Computed(compute) => compute(view, inst, view.position(result)),
    };
    match (ownership, ty.ty()) {
        (Ownership::None, _) => Ownership::None,
        // The scope of a coroutine hangs on its token.
        (Ownership::Guaranteed, crate::Type::TOKEN) => ownership,
        (_, ty) => match view.types().properties(ty).trivial {
            Fact::Yes => Ownership::None,
            Fact::No => ownership,
            Fact::Unknown => Ownership::Unknown,
        },
    }
}

/// The names that the table uses.
pub(super) mod rules {
    use super::OwnershipRule::{self, Computed, Fixed};
    use super::*;
    use crate::inst::UncheckedOwnershipConversion;

    pub const NONE: OwnershipRule = Fixed(Ownership::None);
    pub const OWNED: OwnershipRule = Fixed(Ownership::Owned);
    pub const GUARANTEED: OwnershipRule = Fixed(Ownership::Guaranteed);
    pub const UNOWNED: OwnershipRule = Fixed(Ownership::Unowned);
    pub const FORWARDED: OwnershipRule = OwnershipRule::Forwarded;
    pub const MOVED: OwnershipRule = OWNED;

    pub const BY_LOAD_FLAG: OwnershipRule = Computed(|view, inst, _| {
        let flags = view.flags(inst);
        if flags.has(Flag::Copy) || flags.has(Flag::Take) {
            Ownership::Owned
        } else {
            Ownership::None
        }
    });

    pub const BY_WRAPPER_FLAG: OwnershipRule = Computed(|view, inst, _| {
        if view.flags(inst).has(Flag::Owned) { Ownership::Owned } else { Ownership::Guaranteed }
    });

    pub const AS_CONVERTED: OwnershipRule = Computed(|view, inst, _| {
        view.get::<UncheckedOwnershipConversion>(inst)
            .map_or(Ownership::Unknown, |conversion| conversion.to)
    });

    pub const AS_RETURNED: OwnershipRule = Computed(|view, call, _| {
        let Some(callee) = view.callee_type(call) else { return Ownership::Unknown };
        let opaque = view.returns_indirect_results_as_values(call);
        let returned =
            callee.results.iter().filter(|result| opaque || !result.convention.is_indirect());
        // Trivial results are unmarked, so any marked one speaks for the tuple.
        returned.map(|result| result.convention.result_ownership()).min().unwrap_or(Ownership::None)
    });

    pub const AS_YIELDED: OwnershipRule =
        Computed(|view, call, position| match view.callee_type(call) {
            Some(callee) => callee
                .yields
                .get(position)
                .map_or(Ownership::Guaranteed, |yielded| yielded.convention.result_ownership()),
            None => Ownership::Unknown,
        });

    pub const OF_BUILTIN_RESULT: OwnershipRule = Computed(|view, inst, _| {
        view.builtin(inst).map_or(Ownership::Unknown, |builtin| builtin.result_ownership())
    });
}
