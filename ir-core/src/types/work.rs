//! A limit on the work that the types of one module may cause.
//!
//! Each question about a type has a budget, but a short text can ask thousands of questions that
//! each use theirs up. So work beyond the ordinary is also counted for the whole module. Once it
//! has run out, the answer to every such question is "unknown", and the module is refused.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Types;
use crate::Diagnostic;

/// The steps that any module may take, and how many more for each byte of its text.
const ALLOWANCE: usize = 10_000_000;
const PER_BYTE: usize = 4;

/// The steps that have been counted.
#[derive(Default)]
pub(super) struct Work(AtomicUsize);

impl Types<'_> {
    /// Counts `steps`, and says whether the work may go on.
    pub(super) fn spend(self, steps: usize) -> bool {
        let size = self.module.source.as_ref().map_or(0, |source| source.text().len());
        self.cache().work.0.fetch_add(steps, Relaxed) + steps <= ALLOWANCE + PER_BYTE * size
    }

    /// The error for a module whose types have taken more work than is allowed.
    pub fn overwork(self) -> Option<Diagnostic> {
        (!self.spend(0)).then(|| {
            Diagnostic::error("limit", "the types of the module are too large to work out")
                .with_help("look for an alias, a layout or a requirement that doubles at each step")
        })
    }
}
