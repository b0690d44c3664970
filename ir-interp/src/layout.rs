//! Reads and writes the parts of a value that is held in words.

pub use ir_concrete::{Cases, Class, EXISTENTIAL_BUFFER, Layout, Shape};
use ir_concrete::{Field, Packing};

use crate::word::{self, Word, Words};

/// The bytes of an object before its first field.
pub const OBJECT_HEADER: u32 = 16;
/// A reference is checked as a whole word, so it has no bits to spare.
pub const PACKING: Packing =
    Packing { object_header: OBJECT_HEADER, tags_references: false, is_tight: false };

pub fn extract(field: &Field, whole: &[Word]) -> Words {
    word::extract(whole, field.offset, field.layout.size)
}

pub trait Tagged {
    /// The case of the enum at `offset`. Bits that are no enum may give one that does not exist.
    fn case_of(&self, words: &[Word], offset: u32) -> usize;

    fn set_case(&self, words: &mut [Word], offset: u32, case: usize);
}

impl Tagged for Cases {
    #[inline]
    fn case_of(&self, words: &[Word], offset: u32) -> usize {
        let Some(tag) = self.tag else { return 0 };
        let number = word::read_bits(words, offset + tag.offset, tag.size).wrapping_sub(tag.first);
        match self.untagged {
            Some(untagged) if number >= tag.count => untagged,
            Some(untagged) => number as usize + usize::from(number as usize >= untagged),
            None => number as usize,
        }
    }

    #[inline]
    fn set_case(&self, words: &mut [Word], offset: u32, case: usize) {
        if let Some(tag) = self.tag
            && self.untagged != Some(case)
        {
            word::write_bits(words, offset + tag.offset, tag.size, self.cases[case].code);
        }
    }
}
