//! Checks `extend_lifetime`, which marks the last need of a value on a path that never ends it.

use hashbrown::HashMap;
use ir_analysis::sets::Set;
use ir_analysis::{DeadEnds, Loops};
use ir_core::{Opcode, OperandId, Traits, View};

use super::flow::{Flow, LateUse, Lateness, Needs, is_use};

/// The `extend_lifetime`s so far in one block.
#[derive(Default)]
pub(super) struct Extensions {
    operands: HashMap<usize, OperandId>,
    pub lifetimes: Set,
}

/// Whether `operand` is that of an `extend_lifetime` from which the function can exit.
pub(super) fn is_on_returning_path(view: View<'_>, operand: OperandId) -> bool {
    let user = view.user(operand);
    view.opcode(user) == Opcode::ExtendLifetime
        && !view.analysis::<DeadEnds>().contains(view.block_of(user))
}

impl Flow<'_> {
    /// Takes in the `extend_lifetime` that `operand` belongs to.
    pub fn extend(&mut self, operand: OperandId) {
        let view = self.view;
        let Some(lifetime) = self.lifetimes.named_by(view, view.value(operand)) else { return };
        if !self.sets.contains(self.state.alive, lifetime) {
            return;
        }
        if is_on_returning_path(view, operand) {
            self.late_uses.push(LateUse {
                operand,
                lifetime,
                lateness: Lateness::NeedlessExtension,
            });
        } else {
            self.extensions.lifetimes = self.sets.with(self.extensions.lifetimes, lifetime);
            self.extensions.operands.insert(lifetime, operand);
        }
    }

    /// Checks that `operand` needs nothing whose last need has been marked in this block.
    #[cold]
    pub fn check_extensions(&mut self, operand: OperandId, needs: Needs) {
        let (view, user) = (self.view, self.view.user(operand));
        let past = self.sets.intersection(needs.lifetimes, self.extensions.lifetimes);
        let Some(lifetime) = self.sets.last(past).filter(|_| is_use(view, operand)) else { return };
        // Closing a scope reads nothing, so it may follow the mark where no loop opens it again.
        if view.opcode(user).is(Traits::ENDS_SCOPE)
            && view.analysis::<Loops>().innermost(view.block_of(user)).is_none()
        {
            return;
        }
        self.extensions.lifetimes = self.sets.difference(self.extensions.lifetimes, past);
        let lateness = Lateness::PastExtension(self.extensions.operands[&lifetime]);
        self.late_uses.push(LateUse { operand, lifetime, lateness });
    }
}
