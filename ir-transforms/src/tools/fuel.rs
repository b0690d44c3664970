//! Keeps a pass that searches from each of many instructions linear in time.

/// Steps that searches may take. What one leaves over, the next may use.
pub struct Fuel(usize);

impl Fuel {
    /// Enough for every search in a function of ordinary size to finish.
    const RESERVE: usize = 50_000;
    const PER_SEARCH: usize = 64;

    /// Adds the allowance of one more search.
    pub fn top_up(&mut self) {
        self.0 += Self::PER_SEARCH;
    }

    /// Pays for one step, or gives nothing if the search must give up.
    pub fn burn(&mut self) -> Option<()> {
        self.0 = self.0.checked_sub(1)?;
        Some(())
    }
}

impl Default for Fuel {
    fn default() -> Self {
        Self(Self::RESERVE)
    }
}
