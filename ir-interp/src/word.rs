//! The unit of registers and memory: eight bytes, and what is known about them.
//!
//! A value has the same bytes in a register as in memory. In a register, the bytes after its end
//! are zero.

use ir_concrete::FIRST_VALID;
use smallvec::SmallVec;

/// Eight bytes, and what is known about them.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub bits: u64,
    /// For a pointer or reference, the allocation that it came from.
    pub serial: u32,
    pub kind: Kind,
    /// One bit for each byte that has been written.
    pub written: u8,
}

/// What a word holds. Copying and destroying go by this, not by types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bits without provenance.
    Plain,
    /// An address, or a reference that is not counted.
    Pointer,
    /// A counted reference.
    Strong,
    /// Memory whose reference has been taken, by the operation at `bits`.
    Taken,
}

/// One value, away from registers and memory.
pub type Words = SmallVec<[Word; 4]>;

impl Word {
    pub const ZERO: Self = Self::plain(0);
    pub const UNWRITTEN: Self = Self { written: 0, ..Self::ZERO };

    pub const fn plain(bits: u64) -> Self {
        Self { bits, serial: 0, kind: Kind::Plain, written: u8::MAX }
    }

    /// The word that stands for the function or type at `index` of its table.
    pub fn handle(index: usize) -> Self {
        Self::plain(FIRST_VALID + index as u64)
    }

    /// The inverse of [`Self::handle`].
    pub fn handle_index(self) -> usize {
        self.bits.wrapping_sub(FIRST_VALID) as usize
    }

    /// The address `bytes` further on.
    #[inline]
    pub fn offset(self, bytes: u64) -> Self {
        Self { bits: self.bits.wrapping_add(bytes), ..self.uncounted() }
    }

    #[inline]
    pub fn uncounted(self) -> Self {
        if self.is_strong() { Self { kind: Kind::Pointer, ..self } } else { self }
    }

    #[inline]
    pub fn is_strong(self) -> bool {
        self.kind == Kind::Strong
    }
}

/// How many words `size` bytes take.
#[inline]
pub fn count(size: u32) -> usize {
    size.div_ceil(8) as usize
}

pub fn zeros(size: u32) -> Words {
    SmallVec::from_elem(Word::ZERO, count(size))
}

/// The `size` bytes at `offset`, as a value of their own.
pub fn extract(words: &[Word], offset: u32, size: u32) -> Words {
    let mut part = zeros(size);
    copy_bytes(&mut part, 0, words, offset, size);
    part
}

/// The `size` bytes at `offset`, which lie in one word.
#[inline]
pub fn read_bits(words: &[Word], offset: u32, size: u32) -> u64 {
    (words[offset as usize / 8].bits >> (offset % 8 * 8)) & (u64::MAX >> (64 - size * 8))
}

/// Writes `size` bytes at `offset`, which lie in one word.
#[inline]
pub fn write_bits(words: &mut [Word], offset: u32, size: u32, bits: u64) {
    let word = &mut words[offset as usize / 8];
    let mask = (u64::MAX >> (64 - size * 8)) << (offset % 8 * 8);
    *word = Word {
        written: word.written | byte_mask(offset, size),
        ..Word::plain((word.bits & !mask) | ((bits << (offset % 8 * 8)) & mask))
    };
}

#[inline]
fn byte_mask(offset: u32, size: u32) -> u8 {
    (u8::MAX >> (8 - size)) << (offset % 8)
}

/// Copies bytes. Only a word that is copied whole keeps its provenance.
#[inline]
pub fn copy_bytes(to: &mut [Word], mut at: u32, from: &[Word], mut offset: u32, mut size: u32) {
    while size > 0 {
        let step = size.min(8 - at % 8).min(8 - offset % 8);
        if step == 8 {
            to[at as usize / 8] = from[offset as usize / 8];
        } else {
            write_bits(to, at, step, read_bits(from, offset, step));
        }
        (at, offset, size) = (at + step, offset + step, size - step);
    }
}

/// Splits a range of bytes at the ends of words, into offsets and sizes.
#[inline]
fn pieces(mut offset: u32, size: u32) -> impl Iterator<Item = (u32, u32)> {
    let end = offset + size;
    std::iter::from_fn(move || {
        let (start, step) = (offset, (end - offset).min(8 - offset % 8));
        offset += step;
        (step > 0).then_some((start, step))
    })
}

/// Sets `size` bytes at `offset` to `byte`.
pub fn fill(words: &mut [Word], offset: u32, size: u32, byte: u8) {
    let bits = u64::from_ne_bytes([byte; 8]);
    pieces(offset, size).for_each(|(offset, size)| write_bits(words, offset, size, bits));
}

/// Whether all `size` bytes at `offset` have been written.
#[inline]
pub fn is_written(words: &[Word], offset: u32, size: u32) -> bool {
    pieces(offset, size)
        .all(|(offset, size)| !words[offset as usize / 8].written & byte_mask(offset, size) == 0)
}

/// The number in up to two words.
pub fn wide(words: &[Word]) -> u128 {
    words.iter().take(2).rev().fold(0, |high, word| (high << 64) | u128::from(word.bits))
}

/// Puts a number into up to two words.
pub fn set_wide(words: &mut [Word], value: u128) {
    for (word, bits) in words.iter_mut().zip([value as u64, (value >> 64) as u64]) {
        *word = Word::plain(bits);
    }
}

/// The low `bits` bits of `value`.
#[inline]
pub fn truncate(value: u128, bits: u32) -> u128 {
    value & (u128::MAX >> (128 - bits))
}

/// The low `bits` bits of `value`, read as signed.
#[inline]
pub fn sign_extend(value: u128, bits: u32) -> i128 {
    ((value << (128 - bits)) as i128) >> (128 - bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_stays_small() {
        assert_eq!(size_of::<Word>(), 16);
    }

    #[test]
    fn bytes_are_copied_across_the_ends_of_words() {
        let mut to = [Word::UNWRITTEN; 2];
        copy_bytes(&mut to, 6, &[Word::plain(0x0807_0605_0403_0201)], 1, 4);
        assert_eq!((to[0].bits, to[1].bits), (0x0302 << 48, 0x0504));
        assert!(is_written(&to, 6, 4));
        assert!(!is_written(&to, 5, 2) && !is_written(&to, 9, 2));
    }
}
