//! Keeps a pass that searches from each of many instructions linear in time.

use ir_analysis::LiveRange;
use ir_core::{Function, InstId, ValueId};

/// Steps that searches may take. What one leaves over, the next may use, and what one takes too
/// many, the next must make up for.
pub struct Fuel(isize);

impl Fuel {
    /// Enough for every search in a function of ordinary size to finish.
    const RESERVE: isize = 50_000;
    const PER_SEARCH: isize = 64;
    /// What a block of a live range costs, in the steps of a walk over instructions.
    const PER_BLOCK: usize = 8;

    /// The allowance of one search for each instruction of `function`.
    pub fn for_function(function: &Function) -> Self {
        Self(Self::RESERVE + Self::PER_SEARCH * function.inst_capacity().cast_signed())
    }

    /// Pays for `steps` that have been taken, or gives nothing if that has used all up.
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.saturating_sub_unsigned(steps);
        (self.0 > 0).then_some(())
    }

    /// Pays for `count` blocks of a live range.
    pub fn spend_on_blocks(&mut self, count: usize) -> Option<()> {
        self.spend(Self::PER_BLOCK * count)
    }

    /// Adds the allowance of one more search.
    pub fn top_up(&mut self) {
        self.0 += Self::PER_SEARCH;
    }

    /// The range of `value` up to `users`, if there is enough left to pay for it. One that is too
    /// long leaves no debt, so short ranges still get their turn.
    pub fn live_range(
        &mut self,
        function: &Function,
        value: ValueId,
        users: impl IntoIterator<Item = InstId>,
    ) -> Option<LiveRange> {
        let limit = usize::try_from(self.0).ok()? / Self::PER_BLOCK;
        let range = LiveRange::within(function, value, users, limit);
        self.spend_on_blocks(range.as_ref().map_or(limit, LiveRange::block_count)).and(range)
    }
}

impl Default for Fuel {
    fn default() -> Self {
        Self(Self::RESERVE)
    }
}
