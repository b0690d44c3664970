//! What instructions do to places.

use ir_core::{EdgeId, InstId, OperandId};

use super::places::PlaceId;

/// What happens to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// It comes into being, without a value.
    Allocate,
    /// It comes into being with a value, or gets one along an edge.
    Receive {
        needs_destroying: bool,
    },
    Read,
    Modify {
        needs_destroying: bool,
    },
    Take,
    Destroy,
    Init {
        needs_destroying: bool,
    },
    Assign {
        needs_destroying: bool,
    },
    /// It is about to be initialized.
    Prepare,
    /// The enum in it turns out to be of a case that needs no destroying.
    LearnTrivial,
    /// It is freed, or goes back to a caller that expects no value in it.
    GiveUp,
    /// It goes back to the caller, with a value.
    HandBack,
    /// It goes back to the coroutine that yielded it, with a value.
    EndLoan,
    /// Nothing more is known of this place and all later ones: a loop repeats and puts them out of
    /// reach, or they may be changed through an address that has escaped.
    ForgetFromHere,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub inst: InstId,
    pub edge: Option<EdgeId>,
    /// The address through which it happens, if the instruction has one.
    pub operand: Option<OperandId>,
    pub place: PlaceId,
    pub action: Action,
}
