//! The vocabulary of ownership: what a value is, and what an operand does to it.

use crate::keyword::keyword_enum;

keyword_enum! {
    /// Who keeps a value alive.
    Ownership {
        /// Nobody needs to: it is trivial, an address, or in a function without ownership.
        None = "none",
        /// The value itself, which must be consumed once on every path.
        Owned = "owned",
        /// Another value, for the length of a scope.
        Guaranteed = "guaranteed",
        /// Nobody promises to; it must be copied before use.
        Unowned = "unowned",
        /// It depends on a type about which too little is known.
        Unknown = "unknown",
    }
}

keyword_enum! {
    /// What an operand does to the lifetime of its value.
    OperandOwnership {
        /// Nothing: the operand only names the definition of a type, or stands for debug info.
        NonUse = "non-use",
        /// Takes only values without ownership.
        TrivialUse = "trivial-use",
        /// Needs the value alive during the instruction.
        InstantaneousUse = "instantaneous",
        /// The same, and accepts an unowned value.
        UnownedInstantaneousUse = "unowned-instantaneous",
        /// Makes an unowned value of it.
        ForwardingUnowned = "forwarding-unowned",
        /// Hands out a pointer that ownership does not follow.
        PointerEscape = "pointer-escape",
        /// Hands out its bits, which do not keep it alive.
        BitwiseEscape = "bitwise-escape",
        /// Opens a scope, until whose end the value must live.
        Borrow = "borrow",
        /// Ends an owned value.
        DestroyingConsume = "destroying-consume",
        /// Ends an owned value, which lives on in a result or in the caller.
        ForwardingConsume = "forwarding-consume",
        /// Gives an address into a guaranteed value, which must live while that is used.
        InteriorPointer = "interior-pointer",
        /// The same, for a value of any ownership.
        AnyInteriorPointer = "any-interior-pointer",
        /// Gives a guaranteed result inside the same scope.
        GuaranteedForwarding = "guaranteed-forwarding",
        /// Ends a borrow scope.
        EndBorrow = "end-borrow",
        /// Ends a borrow scope and opens it again as a block argument.
        Reborrow = "reborrow",
    }
}

impl OperandOwnership {
    /// Whether the value is dead after this use.
    pub fn ends_lifetime(self) -> bool {
        self.consumes() || matches!(self, Self::EndBorrow | Self::Reborrow)
    }

    /// Whether this use ends an owned value.
    pub fn consumes(self) -> bool {
        matches!(self, Self::DestroyingConsume | Self::ForwardingConsume)
    }

    /// The one ownership that the value must have, if this use asks for one.
    pub fn required(self) -> Option<Ownership> {
        use OperandOwnership::*;
        match self {
            TrivialUse => Some(Ownership::None),
            DestroyingConsume | ForwardingConsume => Some(Ownership::Owned),
            InteriorPointer | GuaranteedForwarding | EndBorrow | Reborrow => {
                Some(Ownership::Guaranteed)
            }
            NonUse
            | InstantaneousUse
            | UnownedInstantaneousUse
            | ForwardingUnowned
            | PointerEscape
            | BitwiseEscape
            | Borrow
            | AnyInteriorPointer => None,
        }
    }

    /// Whether a value of this `ownership` may be used so.
    pub fn accepts(self, ownership: Ownership) -> bool {
        use OperandOwnership::*;
        match ownership {
            Ownership::None | Ownership::Unknown => true,
            Ownership::Unowned => {
                matches!(
                    self,
                    NonUse
                        | UnownedInstantaneousUse
                        | ForwardingUnowned
                        | PointerEscape
                        | BitwiseEscape
                )
            }
            Ownership::Owned | Ownership::Guaranteed => {
                self.required().is_none_or(|required| required == ownership)
            }
        }
    }
}

/// What an operand does to the memory that it is the address of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryUse {
    /// Nothing; or the operand is no address.
    None,
    /// The result is an address into the same memory.
    Project,
    /// Reads the value, which must be there and stays.
    Read,
    /// Moves the value out or destroys it, leaving the memory uninitialized.
    Take,
    /// Puts a value into uninitialized memory.
    Init,
    /// Replaces the value that is there, without reading it but to destroy it.
    Assign,
    /// Reads and may change the value, which is there before and after.
    Modify,
    /// Takes the value on the first outgoing edge, and leaves it on the other.
    TakeOnSuccess,
    /// Initializes the memory on the first outgoing edge only.
    InitOnSuccess,
    /// Initializes the memory on the error edge only.
    InitOnError,
    /// Frees the memory, which must hold no value.
    Dealloc,
    /// Anything may happen to it, now or later.
    Escape,
}
