//! Takes the *pattern* of a line: its text, with a hole for each numbered value and block.

use ir_core::Opcode;

use super::number::plain_number;
use crate::scanner::Scanner;
use crate::search::{Hits, WIDTH, Window};

/// A line of more cells is read each time, so that no line is scanned over and over.
const MAX_CELLS: usize = 128;

/// A part of a pattern: sixteen bytes of text, or fewer and then [`PADDING`] that ends in a [`Gap`].
pub(super) type Cell = u128;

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

/// The line that was scanned last.
pub(super) struct Line {
    cells: [Cell; MAX_CELLS],
    holes: [Hole; MAX_CELLS],
}

/// The pattern of a [`Line`].
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    /// Where it ends in the text.
    pub end: usize,
    cells: usize,
    holes: usize,
    pub hash: u64,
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

impl Line {
    pub fn new() -> Box<Self> {
        Box::new(Self { cells: [0; _], holes: [Hole::default(); _] })
    }

    #[inline(always)]
    pub fn cells(&self, pattern: Pattern) -> &[Cell] {
        &self.cells[..pattern.cells]
    }

    #[inline(always)]
    pub fn holes(&self, pattern: Pattern) -> &[Hole] {
        &self.holes[..pattern.holes]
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
        for (position, cell) in self.cells.iter_mut().enumerate() {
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
                    self.holes[holes % MAX_CELLS] = Hole { offset, number, is_block };
                    holes += 1;
                }
            }
            rest = rest.get(size..)?;
        }
        None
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
