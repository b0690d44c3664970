//! Keeps a pass that searches from each of many instructions linear in time.

/// Steps that searches may take. What one leaves over, the next may use.
pub struct Fuel(usize);

impl Fuel {
    /// Enough for every search in a function of ordinary size to finish.
    const RESERVE: usize = 50_000;
    const PER_SEARCH: usize = 64;

    /// The allowance of one search for each instruction of `function`.
    pub fn for_function(function: &ir_core::Function) -> Self {
        Self(Self::RESERVE + Self::PER_SEARCH * function.inst_capacity())
    }

    /// Pays for `steps` that have been taken, or gives nothing if that has used all up.
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.saturating_sub(steps);
        (self.0 > 0).then_some(())
    }

    /// Adds the allowance of one more search.
    pub fn top_up(&mut self) {
        self.0 += Self::PER_SEARCH;
    }
}

impl Default for Fuel {
    fn default() -> Self {
        Self(Self::RESERVE)
    }
}
