//! What running an instruction may do, apart from giving its results.

use super::Flag;
use crate::{InstId, View};

bitflags::bitflags! {
    /// What running an instruction may do. With none of these, it only computes its results.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// Read memory.
        const READ = 1;
        /// Write memory.
        const WRITE = 1 << 1;
        /// Add a reference.
        const RETAIN = 1 << 2;
        /// Drop a reference, which may run any deinitializer.
        const RELEASE = 1 << 3;
        /// Stop the program.
        const TRAP = 1 << 4;
        /// Make something with an identity of its own. It can go if unused, but not merge.
        const ALLOCATE = 1 << 5;
        /// Observe whether an object is alive or uniquely referenced.
        const OBSERVE = 1 << 6;
        /// Matter in a way that none of the above describes, as the marker of a scope does.
        const OTHER = 1 << 7;
    }
}

/// The effects column of the table.
#[derive(Clone, Copy)]
pub(crate) enum EffectRule {
    Fixed(Effects),
    Computed(fn(View<'_>, InstId) -> Effects),
}

impl View<'_> {
    /// What `inst` may do, judging by itself alone: a call may do anything.
    #[inline]
    pub fn effects(self, inst: InstId) -> Effects {
        match self.opcode(inst).row().effects {
            EffectRule::Fixed(effects) => effects,
            EffectRule::Computed(compute) => compute(self, inst),
        }
    }
}

/// The names that the table uses.
pub(super) mod rules {
    use super::EffectRule::{self, Computed, Fixed};
    use super::{Effects as E, *};
    use crate::inst::Builtin;

    const READ_WRITE: E = E::READ.union(E::WRITE);
    const DESTROY: E = READ_WRITE.union(E::RELEASE);

    pub const PURE: EffectRule = Fixed(E::empty());
    pub const READS: EffectRule = Fixed(E::READ);
    pub const WRITES: EffectRule = Fixed(READ_WRITE);
    pub const RETAINS: EffectRule = Fixed(E::RETAIN);
    pub const UPGRADES: EffectRule = Fixed(E::RETAIN.union(E::OBSERVE));
    pub const RETAINS_OR_TRAPS: EffectRule = Fixed(E::RETAIN.union(E::OBSERVE).union(E::TRAP));
    pub const RELEASES: EffectRule = Fixed(DESTROY);
    pub const TRAPS: EffectRule = Fixed(E::TRAP);
    pub const ALLOCATES: EffectRule = Fixed(E::ALLOCATE);
    pub const DEALLOCATES: EffectRule = Fixed(E::WRITE.union(E::OTHER));
    pub const OBSERVES: EffectRule = Fixed(E::READ.union(E::OBSERVE).union(E::OTHER));
    pub const CHECKS_UNIQUENESS: EffectRule = Fixed(READ_WRITE.union(E::OBSERVE));
    pub const OTHER: EffectRule = Fixed(E::OTHER);
    pub const ANYTHING: EffectRule = Fixed(E::all());

    fn when(condition: bool, effects: E) -> E {
        if condition { effects } else { E::empty() }
    }

    fn with_flag(view: View<'_>, inst: InstId, flag: Flag, effects: E) -> E {
        when(view.flags(inst).has(flag), effects)
    }

    pub const OF_LOAD: EffectRule = Computed(|view, inst| {
        E::READ
            | with_flag(view, inst, Flag::Take, E::WRITE)
            | with_flag(view, inst, Flag::Copy, E::RETAIN)
            | with_flag(view, inst, Flag::Volatile, E::OTHER)
    });

    pub const OF_LOAD_REFERENCE: EffectRule = Computed(|view, inst| {
        E::READ | E::RETAIN | E::OBSERVE | E::TRAP | with_flag(view, inst, Flag::Take, E::WRITE)
    });

    pub const OF_STORE: EffectRule = Computed(|view, inst| {
        let assigns = DESTROY | when(!view.has_ownership(), E::RETAIN);
        E::WRITE
            | with_flag(view, inst, Flag::Assign, assigns)
            | with_flag(view, inst, Flag::Volatile, E::OTHER)
    });

    pub const OF_COPY_ADDR: EffectRule = Computed(|view, inst| {
        let flags = view.flags(inst);
        READ_WRITE
            | when(!flags.has(Flag::Take), E::RETAIN)
            | when(!flags.has(Flag::Init), E::RELEASE)
    });

    pub const OF_ACCESS: EffectRule = Computed(|view, inst| {
        let flags = view.flags(inst);
        E::OTHER | when(flags.has(Flag::Dynamic) || flags.has(Flag::Unknown), E::TRAP)
    });

    /// A mutable access may copy the value out of a shared box.
    pub const OF_OPEN_ADDRESS: EffectRule =
        Computed(|view, inst| E::READ | with_flag(view, inst, Flag::MutableAccess, E::WRITE));

    /// An optional keeps its tag apart from the payload, so nothing is overwritten.
    pub const OF_TAKE_PAYLOAD: EffectRule = Computed(|view, inst| {
        when(
            view.types().optional_payload(view.ty(view.operand(inst, 0)).ty()).is_none(),
            READ_WRITE,
        )
    });

    fn has_address_operand(view: View<'_>, inst: InstId) -> bool {
        view.operand_values(inst).any(|value| view.ty(value).is_address())
    }

    pub const READS_ADDRESS_OPERANDS: EffectRule =
        Computed(|view, inst| when(has_address_operand(view, inst), E::READ));

    pub const OF_DEPENDENCE: EffectRule =
        Computed(|view, inst| when(view.ty(view.operand(inst, 1)).is_address(), E::READ));

    pub const OF_CLOSURE: EffectRule =
        Computed(|view, inst| E::ALLOCATE | when(has_address_operand(view, inst), READ_WRITE));

    pub const OF_BUILTIN: EffectRule = Computed(|view, inst| {
        match view.builtin(inst) {
            // Without an address to clear, it only gives a value.
            Some(Builtin::ZeroInitializer) if view.operands(inst).is_empty() => E::empty(),
            builtin => builtin.map_or(E::all(), Builtin::effects),
        }
    });
}
