//! Recognizes instructions that have been read before, with other values and blocks in them.
//!
//! Most lines of a module differ from an earlier one only in those names. The *pattern* of a line
//! is its text with a hole for each. The reader proper reads the first line of a pattern, and
//! what it has made of it is kept only if it found names exactly in the holes and stopped exactly
//! at the end. So a misplaced hole, as in a string, costs time and never changes a result.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;
use ir_core::{InstSpec, LocalName, Opcode, Written};
use memchr::{memchr_iter, memchr3};
use smallvec::SmallVec;

use crate::scanner::{Scanner, is_word_byte};

/// Patterns are remembered in this many places at most, which fit into a processor's cache.
const MAX_PLACES: usize = 1 << 12;
/// Longer lines are read each time, so that no line is scanned over and over.
const LONGEST_LINE: usize = 2048;
const VALUE_HOLE: u8 = b'%';
/// No text holds this byte.
const BLOCK_HOLE: u8 = 0xFF;

/// A numbered value or block in a line.
#[derive(Clone, Copy)]
pub(super) struct Hole {
    pub offset: usize,
    pub name: LocalName,
    pub is_block: bool,
}

/// What a pattern reads as. Its operands and successors are those of the holes, in order.
pub(super) struct Meaning {
    pub spec: InstSpec,
    pub annotations: SmallVec<[Written; 4]>,
    /// How many operands that may have a type have one, and how many have none.
    pub typed_and_untyped: [usize; 2],
}

struct Known {
    /// Inline, so that it comes into the cache together with the rest.
    pattern: SmallVec<[u8; 128]>,
    meaning: Meaning,
}

/// The patterns that one thread has read lately.
pub(super) struct Lines {
    /// For each place, part of the hash of the pattern there, and its position in `known` plus one.
    places: Vec<(u16, u16)>,
    known: Vec<Known>,
    hasher: DefaultHashBuilder,
    /// The line at hand.
    pattern: Vec<u8>,
    hash: u64,
    holes: Vec<Hole>,
}

/// The number that `text` starts with and its length, if it prints back the same and ends a word.
#[inline]
pub(super) fn plain_number(text: &[u8]) -> Option<(u32, usize)> {
    let (mut number, mut length) = (0u32, 0);
    while let Some(&digit @ b'0'..=b'9') = text.get(length) {
        number = number.wrapping_mul(10).wrapping_add(u32::from(digit - b'0'));
        length += 1;
    }
    let is_plain = length == 1 || ((2..10).contains(&length) && text[0] != b'0');
    (is_plain && !text.get(length).is_some_and(|&next| is_word_byte(next)))
        .then_some((number, length))
}

impl Lines {
    /// Room for the patterns of about `bytes` of text.
    pub fn new(bytes: usize) -> Self {
        let places = (bytes / 64).next_power_of_two().min(MAX_PLACES);
        Self {
            places: vec![(0, 0); places],
            known: Vec::with_capacity(places / 4),
            hasher: DefaultHashBuilder::default(),
            pattern: Vec::with_capacity(256),
            hash: 0,
            holes: Vec::new(),
        }
    }

    /// Takes the pattern of the instruction whose mnemonic is at `start`, and says where it ends:
    /// before its location, if it `may_have_location`, or else with its line.
    #[inline]
    pub fn scan(&mut self, text: &[u8], start: usize, context: LineContext) -> Option<LineEnd> {
        self.pattern.clear();
        self.holes.clear();
        let text = &text[..text.len().min(start + LONGEST_LINE)];
        let mut from = start;
        let (end, rest) = loop {
            let stop = from + memchr3(b'%', b'\n', b'/', &text[from..])?;
            if text[stop] != b'%' {
                let rest = &text[from..stop];
                let location = context.may_have_location.then(|| location_in(rest)).flatten();
                break match location {
                    Some(length) => (from + length, from + length),
                    None => (from + without_padding(rest), stop),
                };
            }
            self.copy(text, from, stop, context);
            let (number, digits) = plain_number(&text[stop + 1..])?;
            self.hole(VALUE_HOLE, stop, number);
            from = stop + 1 + digits;
        };
        self.copy(text, from, end, context);
        self.hash = self.hasher.hash_one(&self.pattern[..]);
        Some(LineEnd { fields: end, rest })
    }

    #[inline]
    fn hole(&mut self, mark: u8, offset: usize, number: u32) {
        self.pattern.push(mark);
        let (name, is_block) = (LocalName::Number(number), mark == BLOCK_HOLE);
        self.holes.push(Hole { offset, name, is_block });
    }

    /// Adds text that holds no value.
    #[inline(always)]
    fn copy(&mut self, text: &[u8], mut from: usize, end: usize, context: LineContext) {
        if context.may_branch {
            from = self.copy_blocks(text, from, end);
        }
        // Most pieces are short, and a copy of a known length needs no call.
        let length = self.pattern.len() + end - from;
        match text[from..].first_chunk::<32>() {
            Some(chunk) if end - from <= 32 => self.pattern.extend_from_slice(chunk),
            _ => self.pattern.extend_from_slice(&text[from..end]),
        }
        self.pattern.truncate(length);
    }

    /// Adds the text up to the last block before `end`, and says where that ends.
    fn copy_blocks(&mut self, text: &[u8], mut from: usize, end: usize) -> usize {
        let start = from;
        for (at, window) in text[start..end].windows(3).enumerate() {
            let at = start + at + 1;
            if window == b" bb"
                && let Some((number, digits)) = plain_number(&text[at + 2..])
            {
                self.pattern.extend_from_slice(&text[from..at]);
                self.hole(BLOCK_HOLE, at, number);
                from = at + 2 + digits;
            }
        }
        from
    }

    #[inline]
    fn place(&self) -> usize {
        (self.hash >> 32) as usize & (self.places.len() - 1)
    }

    /// What the line at hand has been read as before, and its holes.
    #[inline]
    pub fn recall(&mut self) -> Option<(&mut Meaning, &[Hole])> {
        let (hash, position) = self.places[self.place()];
        let position = position.checked_sub(1).filter(|_| hash == self.hash as u16)?;
        let known = &mut self.known[position as usize];
        (known.pattern[..] == self.pattern[..]).then_some((&mut known.meaning, &self.holes))
    }

    /// Keeps the `meaning` of the line at hand, if its names were read at these `offsets`.
    pub fn remember(&mut self, offsets: &[usize], meaning: impl FnOnce() -> Meaning) {
        if !self.holes.iter().map(|hole| &hole.offset).eq(offsets) {
            return;
        }
        let (place, meaning) = (self.place(), meaning());
        // An `undef` has no hole.
        if meaning.spec.operands.len() + meaning.spec.edges.len() != offsets.len() {
            return;
        }
        let (hash, position) = &mut self.places[place];
        *hash = self.hash as u16;
        match position.checked_sub(1) {
            Some(position) => {
                let known = &mut self.known[position as usize];
                known.pattern.clear();
                known.pattern.extend_from_slice(&self.pattern);
                known.meaning = meaning;
            }
            None => {
                self.known.push(Known { pattern: SmallVec::from_slice(&self.pattern), meaning });
                *position = self.known.len() as u16;
            }
        }
    }
}

/// Where the pattern of a line ends.
#[derive(Clone, Copy)]
pub(super) struct LineEnd {
    pub fields: usize,
    /// The offset of the next byte that is no space.
    pub rest: usize,
}

/// What is worth looking for in a line.
#[derive(Clone, Copy)]
pub(super) struct LineContext {
    pub may_branch: bool,
    pub may_have_location: bool,
}

fn location_in(text: &[u8]) -> Option<usize> {
    memchr_iter(b',', text)
        .find(|&at| text[at..].starts_with(b", loc ") || text[at..].starts_with(b", scope "))
}

/// The length of `text` without the spaces with which Swift pads its comments to one column.
#[inline]
fn without_padding(mut text: &[u8]) -> usize {
    while let Some((before, last)) = text.split_last_chunk::<8>() {
        let spaces =
            (u64::from_le_bytes(*last) ^ u64::from_le_bytes([b' '; 8])).leading_zeros() / 8;
        if spaces < 8 {
            return text.len() - spaces as usize;
        }
        text = before;
    }
    text.trim_ascii_end().len()
}

/// Whether no instruction could go on with what comes next.
#[inline]
pub(super) fn ends_fields(scanner: &mut Scanner<'_>) -> bool {
    match scanner.peek() {
        b',' => location_in(&scanner.rest().as_bytes()[..scanner.rest().len().min(8)]) == Some(0),
        b'%' | b'}' => true,
        b'b' if scanner.byte_at(scanner.pos + 1) == b'b' => true,
        _ => Opcode::from_mnemonic(scanner.peek_word()).is_some(),
    }
}
