//! The text of a large file, left where the operating system keeps it.
//!
//! Copying it would add a third to the memory that a module takes, on one thread and before any
//! other work can start.
//!
//! The invariant is the one that linkers and compilers ask for: nobody writes into the file while
//! it is being worked on. Replacing it by another, as `-o` does, is no write.

#![expect(unsafe_code, reason = "the measured gain is in docs/performance.md")]

use std::fs::File;

use memmap2::Mmap;

/// A mapping that holds UTF-8.
pub struct MappedText(Mmap);

impl MappedText {
    /// The contents of `file`, if it can be mapped and they are text.
    pub fn of(file: &File) -> Option<Self> {
        // SAFETY: the file does not change, by the invariant.
        let bytes = unsafe { Mmap::map(file) }.ok()?;
        is_utf8(&bytes).then_some(Self(bytes))
    }
}

/// Validates in parallel. Cutting before an ASCII byte cuts no character.
fn is_utf8(bytes: &[u8]) -> bool {
    const PART: usize = 1 << 20;
    let half = bytes.len() / 2;
    match bytes[half..].iter().take(PART).position(u8::is_ascii).filter(|_| half > PART) {
        Some(past) => {
            let (left, right) = bytes.split_at(half + past);
            rayon::join(|| is_utf8(left), || is_utf8(right)) == (true, true)
        }
        None => simdutf8::basic::from_utf8(bytes).is_ok(),
    }
}

impl AsRef<str> for MappedText {
    fn as_ref(&self) -> &str {
        // SAFETY: `of` has validated these bytes.
        unsafe { std::str::from_utf8_unchecked(&self.0) }
    }
}
