//! Recognizes instructions that have been read before, with other values and blocks in them.
//!
//! Most lines of a module differ from an earlier one only in those names. The *pattern* of a line
//! is its text with a hole for each. The reader proper reads the first line of a pattern, and
//! what it has made of it is kept only if it found names exactly in the holes and stopped exactly
//! at the end. So a misplaced hole, as in a string, costs time and never changes a result.

use ir_core::{InstSpec, Opcode, Written, prefetch};
use smallvec::SmallVec;

use crate::scanner::{Scanner, is_word_byte};
use crate::search::{Hits, WIDTH, Window};

/// Patterns are remembered in this many places at most, which fit into a processor's cache.
const MAX_PLACES: usize = 1 << 12;
/// A line of more cells is read each time, so that no line is scanned over and over.
const MAX_CELLS: usize = 128;

/// A part of a pattern: sixteen bytes of text, or fewer and then [`PADDING`] that ends in a [`Gap`].
type Cell = u128;

/// For each length of text, what fills the rest of a cell. No text holds these bytes.
static PADDING: [Cell; WIDTH] = {
    let (mut padding, mut length) = ([0; WIDTH], 0);
    while length < WIDTH {
        padding[length] = Cell::MAX << (8 * length);
        length += 1;
    }
    padding
};

/// What comes after the text of a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    Value,
    Block,
    End,
    /// A space or comma that only looked like the start of another gap.
    Space,
    Comma,
}

/// A numbered value or block in a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Hole {
    pub offset: u32,
    pub number: u32,
    pub is_block: bool,
}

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
    /// The line at hand, as far as its [`Pattern`] counts.
    cells: Box<[Cell; MAX_CELLS]>,
    holes: Box<[Hole; MAX_CELLS]>,
}

/// The pattern that was scanned last.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    /// Where it ends in the text.
    pub end: usize,
    cells: usize,
    holes: usize,
    hash: u64,
}

/// What is worth looking for in a line.
#[derive(Clone, Copy)]
pub(super) struct LineContext {
    pub may_branch: bool,
    pub may_have_location: bool,
}

impl LineContext {
    /// Where a gap may be. [`gap_at`] tells for sure.
    #[inline(always)]
    fn gaps(self, window: Window<'_>) -> Hits {
        let is_padding = window.has(0, b' ') & (window.has(1, b' ') | window.has(1, b'/'));
        let mut hits = window.has_any(*b"%\n") | is_padding;
        if self.may_branch {
            hits |= window.starts(b" bb");
        }
        if self.may_have_location {
            hits |= window.has(0, b',') & (window.has(2, b'l') | window.has(2, b's'));
        }
        hits
    }
}

/// The number that `text` starts with and its length, if it prints back the same and ends a word.
#[inline(always)]
pub(super) fn plain_number(text: &[u8]) -> Option<(u32, usize)> {
    let (number, length) =
        text.first_chunk().and_then(short_number).or_else(|| any_number(text))?;
    let ends_word = !text.get(length).is_some_and(|&next| is_word_byte(next));
    (ends_word && (length == 1 || text[0] != b'0')).then_some((number, length))
}

/// Reads up to three digits without a branch on how many there are.
#[inline(always)]
fn short_number(text: &[u8; 4]) -> Option<(u32, usize)> {
    let values = u32::from_le_bytes(*text) ^ 0x3030_3030;
    let others = (values | ((values & 0x7F7F_7F7F) + 0x7676_7676)) & 0x8080_8080;
    let length = others.trailing_zeros() as usize / 8;
    (1..4).contains(&length).then(|| {
        let [hundreds, tens, ones, _] = (values << (24 - 8 * length)).to_le_bytes().map(u32::from);
        (100 * hundreds + 10 * tens + ones, length)
    })
}

#[inline(never)]
fn any_number(text: &[u8]) -> Option<(u32, usize)> {
    const LONGEST: usize = 9;
    let digits = text.iter().take(LONGEST).take_while(|byte| byte.is_ascii_digit());
    let add = |(number, length), digit: &u8| (10 * number + u32::from(digit - b'0'), length + 1);
    Some(digits.fold((0, 0), add)).filter(|&(_, length)| length > 0)
}

/// The gap that `text` starts with, the number in it, and its length.
#[inline(always)]
fn gap_at(text: &[u8]) -> Option<(Gap, u32, usize)> {
    Some(match text {
        [b'%', rest @ ..] => {
            plain_number(rest).map(|(number, size)| (Gap::Value, number, size + 1))?
        }
        [b' ', b'b', _, rest @ ..] => match plain_number(rest) {
            Some((number, size)) => (Gap::Block, number, size + 3),
            None => (Gap::Space, 0, 1),
        },
        [b',', ..] if !starts_location(text) => (Gap::Comma, 0, 1),
        _ => (Gap::End, 0, 0),
    })
}

/// Patterns that collide only take each other's place, so the hash needs no secret.
#[inline(always)]
fn mix(hash: u64, cell: Cell) -> u64 {
    let (low, high) = (cell as u64 ^ hash, (cell >> 64) as u64 ^ 0x9E37_79B9_7F4A_7C15);
    let product = u128::from(low) * u128::from(high);
    product as u64 ^ (product >> 64) as u64
}

impl Lines {
    /// Room for the patterns of about `bytes` of text.
    pub fn new(bytes: usize) -> Self {
        let places = (bytes / 64).next_power_of_two().min(MAX_PLACES);
        Self {
            places: vec![(0, 0); places],
            known: Vec::with_capacity(places / 4),
            cells: Box::new([0; MAX_CELLS]),
            holes: Box::new([Hole::default(); MAX_CELLS]),
        }
    }

    /// Takes the pattern of the instruction whose mnemonic is at `at`. It ends before the location,
    /// if the line `may_have_location`, or else before the comment or with the line.
    #[inline(always)]
    pub fn scan(&mut self, text: &[u8], at: usize, context: LineContext) -> Option<Pattern> {
        match context {
            LineContext { may_branch: false, may_have_location: false } => {
                self.scan_plain(text, at)
            }
            _ => self.scan_any(text, at, context),
        }
    }

    /// A copy for the most common lines, which has registers enough for what is left to test.
    #[inline(never)]
    fn scan_plain(&mut self, text: &[u8], at: usize) -> Option<Pattern> {
        self.scan_cells(text, at, LineContext { may_branch: false, may_have_location: false })
    }

    #[inline(never)]
    fn scan_any(&mut self, text: &[u8], at: usize, context: LineContext) -> Option<Pattern> {
        self.scan_cells(text, at, context)
    }

    #[inline(always)]
    fn scan_cells(&mut self, text: &[u8], start: usize, context: LineContext) -> Option<Pattern> {
        let (mut rest, mut holes, mut hash) = (text.get(start..)?, 0, 0x243F_6A88_85A3_08D3);
        let (all_cells, all_holes) = (&mut *self.cells, &mut *self.holes);
        for (position, cell) in all_cells.iter_mut().enumerate() {
            let window = Window::at(rest, 0)?;
            let (hits, bytes) = (context.gaps(window).to_bitmask(), window.bytes(0));
            if hits == 0 {
                *cell = Cell::from_le_bytes(bytes);
                (hash, rest) = (mix(hash, *cell), &rest[WIDTH..]);
                continue;
            }
            let length = hits.trailing_zeros() as usize % WIDTH;
            rest = &rest[length..];
            let (gap, number, size) = gap_at(rest)?;
            *cell =
                (Cell::from_le_bytes(bytes) | PADDING[length]) ^ (gap as Cell) << (Cell::BITS - 8);
            hash = mix(hash, *cell);
            let offset = text.len() - rest.len();
            match gap {
                Gap::End => return Some(Pattern { end: offset, cells: position + 1, holes, hash }),
                Gap::Space | Gap::Comma => {}
                Gap::Value | Gap::Block => {
                    let is_block = gap == Gap::Block;
                    let offset = (offset + usize::from(is_block)) as u32;
                    all_holes[holes % MAX_CELLS] = Hole { offset, number, is_block };
                    holes += 1;
                }
            }
            rest = rest.get(size..)?;
        }
        None
    }

    #[inline]
    fn place(&self, pattern: Pattern) -> usize {
        (pattern.hash >> 32) as usize & (self.places.len() - 1)
    }

    /// What `pattern` has been read as before, and its holes.
    #[inline(always)]
    pub fn recall(&mut self, pattern: Pattern) -> Option<(&mut Meaning, &[Hole])> {
        let (hash, position) = self.places[self.place(pattern)];
        let position = position.checked_sub(1).filter(|_| hash == pattern.hash as u16)?;
        let known = &mut self.known[position as usize];
        prefetch(known);
        // Only a last cell has the end in it, so a longer pattern differs too.
        let is_equal = known.pattern.iter().zip(&*self.cells).all(|(known, cell)| known == cell);
        is_equal.then_some((&mut known.meaning, &self.holes[..pattern.holes]))
    }

    /// Keeps the `meaning` of `pattern`, if its names were read at these `offsets`.
    pub fn remember(
        &mut self,
        pattern: Pattern,
        offsets: &[usize],
        meaning: impl FnOnce() -> Meaning,
    ) {
        let holes = self.holes[..pattern.holes].iter().map(|hole| hole.offset as usize);
        if !holes.eq(offsets.iter().copied()) {
            return;
        }
        let (place, meaning) = (self.place(pattern), meaning());
        // An `undef` has no hole.
        if meaning.spec.operands.len() + meaning.spec.edges.len() != offsets.len() {
            return;
        }
        let (cells, (hash, position)) = (&self.cells[..pattern.cells], &mut self.places[place]);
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

fn starts_location(text: &[u8]) -> bool {
    text.starts_with(b", loc ") || text.starts_with(b", scope ")
}

/// Whether no instruction could go on with what comes next.
#[inline]
pub(super) fn ends_fields(scanner: &mut Scanner<'_>) -> bool {
    match scanner.peek() {
        b'%' | b'}' => true,
        b',' => starts_location(scanner.rest().as_bytes()),
        b'b' if scanner.byte_at(scanner.pos + 1) == b'b' => true,
        _ => Opcode::from_mnemonic(scanner.peek_word()).is_some(),
    }
}
