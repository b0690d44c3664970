//! Finds places in text, sixteen bytes at a time.
//!
//! Most searches of the reader end within a few dozen bytes, and many depend on the bytes that
//! follow. `memchr` suits neither, and its first call asks the processor for its features, which
//! takes a virtual machine as long as reading a small function.

use std::ops::RangeInclusive;

use wide::u8x16;

/// How many places are tested at once.
pub(crate) const WIDTH: usize = 16;
/// How far past its place a test may look.
const REACH: usize = 2;

/// A yes or no for each of sixteen places.
pub(crate) type Hits = u8x16;

/// Sixteen places of a text.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a>(&'a [u8; WIDTH + REACH]);

impl<'a> Window<'a> {
    /// The places from `start` on, unless the text ends too soon.
    #[inline(always)]
    pub fn at(text: &'a [u8], start: usize) -> Option<Self> {
        text.get(start..)?.first_chunk().map(Self)
    }

    /// The bytes that stand `distance` past each place.
    #[inline(always)]
    pub fn bytes(self, distance: usize) -> [u8; WIDTH] {
        *self.0[distance..].first_chunk().expect("a test looks too far")
    }

    /// Where `byte` stands `distance` further on.
    #[inline(always)]
    pub fn has(self, distance: usize, byte: u8) -> Hits {
        u8x16::from_array(self.bytes(distance)).simd_eq(u8x16::splat(byte))
    }

    /// Where one of `bytes` stands `distance` further on.
    #[inline(always)]
    pub fn has_in(self, distance: usize, bytes: RangeInclusive<u8>) -> Hits {
        within(u8x16::from_array(self.bytes(distance)), bytes)
    }

    /// Where an ASCII letter stands.
    #[inline(always)]
    pub fn has_letter(self) -> Hits {
        within(u8x16::from_array(self.bytes(0)) | u8x16::splat(b'a' ^ b'A'), b'a'..=b'z')
    }

    /// Where any of `bytes` stands.
    #[inline(always)]
    pub fn has_any<const N: usize>(self, bytes: [u8; N]) -> Hits {
        bytes.into_iter().fold(Hits::splat(0), |hits, byte| hits | self.has(0, byte))
    }

    /// Where `needle` starts.
    #[inline(always)]
    pub fn starts<const N: usize>(self, needle: &[u8; N]) -> Hits {
        (1..N).fold(self.has(0, needle[0]), |hits, at| hits & self.has(at, needle[at]))
    }
}

#[inline(always)]
fn within(bytes: u8x16, range: RangeInclusive<u8>) -> Hits {
    let above = bytes - u8x16::splat(*range.start());
    above.min(u8x16::splat(range.end() - range.start())).simd_eq(above)
}

/// The first place from `start` on that passes `test`, or else the end of `text`.
#[inline(always)]
pub(crate) fn find(text: &[u8], mut start: usize, test: impl Fn(Window<'_>) -> Hits) -> usize {
    while let Some(window) = Window::at(text, start) {
        match test(window).to_bitmask() {
            0 => start += WIDTH,
            hits => return start + hits.trailing_zeros() as usize,
        }
    }
    find_near_end(text, start, &test)
}

#[inline(never)]
fn find_near_end(text: &[u8], start: usize, test: &dyn Fn(Window<'_>) -> Hits) -> usize {
    let (rest, mut padded) = (text.get(start..).unwrap_or_default(), [0; 2 * WIDTH + REACH]);
    padded[..rest.len()].copy_from_slice(rest);
    let hits = |at| Window::at(&padded, at).map_or(0, |window| test(window).to_bitmask()) << at;
    (start + (hits(0) | hits(WIDTH)).trailing_zeros() as usize).min(text.len())
}

/// The end of the line that holds `start`.
#[inline]
pub(crate) fn line_end(text: &[u8], start: usize) -> usize {
    find(text, start, |window| window.has(0, b'\n'))
}

/// How many lines end in `text`.
pub(crate) fn count_lines(text: &[u8]) -> usize {
    // A sum that fits a byte is taken over many bytes at a time.
    let count = |part: &[u8]| part.iter().fold(0u8, |sum, &byte| sum + u8::from(byte == b'\n'));
    text.chunks(224).map(|part| usize::from(count(part))).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_needle_is_found_at_any_distance_from_both_ends() {
        for (before, after) in (0..40).flat_map(|before| (0..40).map(move |after| (before, after)))
        {
            let text = format!("{}sil{}", "s".repeat(before), "i".repeat(after));
            let from = |start| find(text.as_bytes(), start, |window| window.starts(b"sil"));
            assert_eq!([from(0), from(before), from(before + 1)], [before, before, text.len()]);
        }
    }
}
