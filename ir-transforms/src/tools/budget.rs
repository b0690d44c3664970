//! Keeps a pass linear whose single steps are not.

use ir_core::Function;

/// Work for each instruction of the function. Real code needs a few; only shapes such as
/// thousands of values alive across thousands of blocks use it up.
const PER_INSTRUCTION: usize = 48;
const ALWAYS: usize = 20_000;

/// The work that a pass may still do on one function. When it is spent, the pass stops early.
pub struct Budget(usize);

impl Budget {
    /// A budget in proportion to `function`.
    pub fn of(function: &Function) -> Self {
        Self(ALWAYS + PER_INSTRUCTION * function.inst_capacity())
    }

    /// Pays for `work`, and gives nothing if that has used the budget up.
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.0 = self.0.saturating_sub(work);
        (self.0 > 0).then_some(())
    }
}
