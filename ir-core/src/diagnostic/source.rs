//! The text of an input file.

use std::sync::OnceLock;

use rayon::prelude::*;

/// A range of bytes in a [`Source`].
pub type Span = std::ops::Range<usize>;

/// How many bytes are searched to find a place. Past that, indexes keep long lines cheap.
const STRIDE: usize = 4096;

type Text = Box<dyn AsRef<str> + Send + Sync>;

/// A text and the name of its file.
pub struct Source {
    name: String,
    text: Text,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters come before each stride of the text.
    characters: OnceLock<Vec<usize>>,
}

impl Source {
    /// A source whose byte-order mark is dropped and whose line ends are made `\n`.
    ///
    /// `text` is a `String`, or anything else that holds one text and keeps giving it.
    pub fn new(name: impl Into<String>, text: impl AsRef<str> + Send + Sync + 'static) -> Self {
        let whole = text.as_ref();
        let unmarked = whole.strip_prefix('\u{FEFF}').unwrap_or(whole);
        // Without an early exit, this takes many bytes at a time.
        let has_return = |part: &[u8]| part.iter().fold(false, |any, &byte| any | (byte == b'\r'));
        let text: Text = if unmarked.as_bytes().par_chunks(1 << 20).any(has_return) {
            Box::new(unmarked.replace("\r\n", "\n").replace('\r', "\n"))
        } else if unmarked.len() < whole.len() {
            Box::new(unmarked.to_owned())
        } else {
            Box::new(text)
        };
        Self { name: name.into(), text, line_starts: OnceLock::new(), characters: OnceLock::new() }
    }

    /// The name of the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        (*self.text).as_ref()
    }

    /// The line that holds `offset`, without its newline.
    pub(crate) fn line_span(&self, offset: usize) -> Span {
        let (starts, line) = self.line_of(offset);
        starts[line - 1]..starts.get(line).map_or(self.text().len(), |next| next - 1)
    }

    /// The line and column of `offset`, from 1. Columns count characters.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let (starts, line) = self.line_of(offset);
        let (start, end) = (starts[line - 1], self.text().floor_char_boundary(offset));
        if end - start < STRIDE {
            return (line, self.text()[start..end].chars().count() + 1);
        }
        (line, self.characters_before(end) - self.characters_before(start) + 1)
    }

    /// Where each line starts, and the number of the one that holds `offset`.
    fn line_of(&self, offset: usize) -> (&[usize], usize) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(memchr::memchr_iter(b'\n', self.text().as_bytes()).map(|end| end + 1))
                .collect()
        });
        (starts, starts.partition_point(|&start| start <= offset))
    }

    fn characters_before(&self, offset: usize) -> usize {
        let count = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        let (bytes, stride) = (self.text().as_bytes(), offset / STRIDE);
        let before = self.characters.get_or_init(|| {
            bytes.chunks(STRIDE).fold(vec![0], |mut sums, chunk| {
                sums.push(sums[sums.len() - 1] + count(chunk));
                sums
            })
        });
        before[stride] + count(&bytes[stride * STRIDE..offset])
    }

    /// The word, or else the one character, at `offset`. It is empty at the end of a line.
    pub fn token_span(&self, offset: usize) -> Span {
        let start = self.text().floor_char_boundary(offset);
        if self.text()[start..].starts_with('\n') {
            return start..start;
        }
        let mut chars = self.text()[start..].char_indices().skip(1);
        let first_is_word = self.text()[start..].starts_with(|c| is_word(c) || "%@#".contains(c));
        start
            ..start
                + chars
                    .find(|&(_, c)| !(first_is_word && is_word(c)))
                    .map_or(self.text().len() - start, |(end, _)| end)
    }
}

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii()
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Source({})", self.name)
    }
}
