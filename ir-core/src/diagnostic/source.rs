//! The text of an input file.

use std::sync::OnceLock;

/// A range of bytes in a [`Source`].
pub type Span = std::ops::Range<usize>;

/// A text and the name of its file.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// A source whose byte-order mark is dropped and whose line ends are made `\n`.
    pub fn new(name: impl Into<String>, mut text: String) -> Self {
        if text.starts_with('\u{FEFF}') {
            text.remove(0);
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { name: name.into(), text, line_starts: OnceLock::new() }
    }

    /// The name of the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line that holds `offset`, without its newline.
    pub fn line_span(&self, offset: usize) -> Span {
        let (before, after) = self.text.as_bytes().split_at(offset.min(self.text.len()));
        memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)
            ..before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len())
    }

    /// The line and column of `offset`, from 1. Columns count characters.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|end| end + 1))
                .collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (
            line,
            self.text[starts[line - 1]..self.text.floor_char_boundary(offset)].chars().count() + 1,
        )
    }

    /// The word, or else the one character, at `offset`.
    pub fn token_span(&self, offset: usize) -> Span {
        let start = self.text.floor_char_boundary(offset);
        let mut chars = self.text[start..].char_indices().skip(1);
        let first_is_word = self.text[start..].starts_with(|c| is_word(c) || "%@#".contains(c));
        start
            ..start
                + chars
                    .find(|&(_, c)| !(first_is_word && is_word(c)))
                    .map_or(self.text.len() - start, |(end, _)| end)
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
