//! Puts the ends of a lifetime where its range ends.

use ir_analysis::LiveRange;
use ir_core::{BlockId, EdgeId, Editor, Function, InstId, ValueId};

use crate::tools::complete::{end_lifetime, on_edge};

/// A place at which a lifetime is to end.
#[derive(Clone, Copy)]
pub(super) enum End {
    After(InstId),
    On(EdgeId),
}

impl End {
    /// The places where `range` ends, leaving out the last users for which `is_ended` holds.
    pub fn all(
        function: &Function,
        range: &LiveRange,
        is_ended: impl Fn(InstId) -> bool,
    ) -> Vec<Self> {
        let boundary = range.boundary(function);
        let mut ends: Vec<Self> = boundary.edges.into_iter().map(Self::On).collect();
        for user in boundary.last_users.into_iter().filter(|&user| !is_ended(user)) {
            match function.opcode(user).is_terminator() {
                true => ends.extend(function.edges(user).map(Self::On)),
                false => ends.push(Self::After(user)),
            }
        }
        ends
    }

    pub fn block(self, function: &Function) -> BlockId {
        match self {
            Self::After(inst) => function.block_of(inst),
            Self::On(edge) => function.target(edge),
        }
    }

    /// Ends `value` here, before anything else that ends here.
    pub fn insert(self, editor: &mut Editor<'_>, value: ValueId) {
        match self {
            Self::After(inst) => end_lifetime(&mut editor.after(inst), value),
            Self::On(edge) => end_lifetime(&mut on_edge(editor, edge), value),
        }
    }
}

/// Whether a lifetime can end right after `user`: not after the function has, nor between a
/// branch and the block that it shares with others.
pub(super) fn can_end_after(function: &Function, user: InstId) -> bool {
    let is_own = |edge| function.sole_incoming(function.target(edge)).is_some();
    let opcode = function.opcode(user);
    !opcode.is(ir_core::Traits::EXIT)
        && opcode != ir_core::Opcode::Br
        && function.edges(user).all(is_own)
}
