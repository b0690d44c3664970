//! Recognizes instructions that have been read before, with other values and blocks in them.
//!
//! Most lines of a module differ from an earlier one only in those names. The reader proper reads
//! the first line of a [pattern](super::pattern), and what it has made of it is kept only if it
//! found names exactly in the holes and stopped exactly at the end. So a misplaced hole, as in a
//! string, costs time and never changes a result.

use ir_core::{InstSpec, Written, prefetch};
use smallvec::SmallVec;

use super::pattern::{Cell, Hole, Line, Pattern};

/// Patterns are remembered in this many places at most, which fit into a processor's cache.
const MAX_PLACES: usize = 1 << 12;

/// What a pattern reads as. Its operands and successors are those of the holes, in order.
pub(super) struct Meaning {
    pub spec: InstSpec,
    pub annotations: SmallVec<[Written; 4]>,
    /// How many operands that may have a type have one, and how many have none.
    pub typed_and_untyped: [u32; 2],
}

struct Known {
    /// Inline, so that it comes into the cache together with the rest.
    pattern: SmallVec<[Cell; 6]>,
    meaning: Meaning,
}

/// The patterns that one thread has read lately.
pub(super) struct Lines {
    /// For each place, part of the hash of the pattern there, and its position in `known` plus one.
    places: Vec<(u16, u16)>,
    known: Vec<Known>,
    pub line: Box<Line>,
}

impl Lines {
    /// Room for the patterns of about `bytes` of text.
    pub fn new(bytes: usize) -> Self {
        let places = (bytes / 64).next_power_of_two().min(MAX_PLACES);
        Self {
            places: vec![(0, 0); places],
            known: Vec::with_capacity(places / 4),
            line: Line::new(),
        }
    }

    #[inline]
    fn place(&self, pattern: Pattern) -> usize {
        (pattern.hash >> 32) as usize & (self.places.len() - 1)
    }

    /// What `pattern` has been read as before, and its holes.
    #[inline(always)]
    pub fn recall(&mut self, pattern: Pattern) -> Option<(&mut Meaning, &[Hole])> {
        let (hash, position) = self.places[self.place(pattern)];
        let known = &mut self.known[position.checked_sub(1)? as usize];
        // If it is another pattern, it is about to be replaced.
        prefetch(known);
        if hash != pattern.hash as u16 {
            return None;
        }
        // Only a last cell has the end in it, so patterns of two lengths differ before that shows.
        let is_equal =
            std::iter::zip(&known.pattern, self.line.cells(pattern)).all(|(a, b)| a == b);
        is_equal.then_some((&mut known.meaning, self.line.holes(pattern)))
    }

    /// Keeps the `meaning` of `pattern`, if its names were read at these `offsets`.
    pub fn remember(
        &mut self,
        pattern: Pattern,
        offsets: &[usize],
        meaning: impl FnOnce() -> Meaning,
    ) {
        let holes = self.line.holes(pattern).iter().map(|hole| hole.offset as usize);
        if !holes.eq(offsets.iter().copied()) {
            return;
        }
        let (place, meaning) = (self.place(pattern), meaning());
        // An `undef` has no hole.
        if meaning.spec.operands.len() + meaning.spec.edges.len() != offsets.len() {
            return;
        }
        let (cells, (hash, position)) = (self.line.cells(pattern), &mut self.places[place]);
        *hash = pattern.hash as u16;
        match position.checked_sub(1) {
            Some(position) => {
                let known = &mut self.known[position as usize];
                known.pattern.clear();
                known.pattern.extend_from_slice(cells);
                known.meaning = meaning;
            }
            None => {
                self.known.push(Known { pattern: SmallVec::from_slice(cells), meaning });
                *position = self.known.len() as u16;
            }
        }
    }
}
