//! What words have lately been found to mean.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

/// A table of a fixed size in which a word takes the place of any other with its hash. It stays
/// in the processor's cache, however many words there are.
pub(super) struct Recent<'a, T> {
    places: Box<[Option<(&'a str, T)>]>,
    hasher: DefaultHashBuilder,
}

impl<'a, T: Copy> Recent<'a, T> {
    /// A table for the words in `bytes` of text.
    pub fn for_text(bytes: usize) -> Self {
        let size = (bytes / 512).clamp(16, 1024).next_power_of_two();
        Self { places: vec![None; size].into(), hasher: DefaultHashBuilder::default() }
    }

    #[inline]
    pub fn get_or(&mut self, word: &'a str, look_up: impl FnOnce() -> T) -> T {
        let place = self.hasher.hash_one(word.as_bytes()) as usize & (self.places.len() - 1);
        match self.places[place] {
            Some((known, meaning)) if known == word => meaning,
            _ => self.places[place].insert((word, look_up())).1,
        }
    }
}
