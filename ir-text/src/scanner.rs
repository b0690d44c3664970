//! A cursor over source text. The readers ask it for the token that they expect.

mod groups;
#[cfg(test)]
mod tests;

use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use ir_core::{Diagnostic, Source};

use crate::search::{Hits, Window, find, line_end};

/// Why a piece of text cannot be read. It is one pointer wide, to keep results in registers.
#[derive(Clone, Debug)]
pub(crate) struct SyntaxError(Box<ErrorDetails>);

/// The contents of a [`SyntaxError`].
#[derive(Clone, Debug)]
pub(crate) struct ErrorDetails {
    /// Where it is, in bytes from the start of the file.
    pub offset: usize,
    pub message: String,
    pub help: Option<String>,
}

pub(crate) type Result<T> = std::result::Result<T, SyntaxError>;

impl SyntaxError {
    #[cold]
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails { offset, message: message.into(), help: None }))
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The error as it is shown, under its line of `source`.
    pub fn into_diagnostic(self, source: &Arc<Source>) -> Diagnostic {
        let ErrorDetails { offset, message, help } = *self.0;
        Diagnostic {
            help,
            ..Diagnostic::error("syntax", message).at(source, source.token_span(offset))
        }
    }
}

impl Deref for SyntaxError {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

static WORD_BYTES: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// Whether `byte` can be part of a word: a letter, a digit, `_`, `$` or anything beyond ASCII.
#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    WORD_BYTES[usize::from(byte)]
}

/// [`is_word_byte`], for many at once.
#[inline(always)]
pub(crate) fn word_bytes(window: Window<'_>) -> Hits {
    window.has_letter()
        | window.has_in(0, b'0'..=b'9')
        | window.has_any(*b"_$")
        | window.has_in(0, 0x80..=0xFF)
}

/// Where the block comment at `start` ends. One that is never closed is no comment, so that it is
/// reported as a stray token.
#[cold]
pub(crate) fn block_comment_end(text: &[u8], start: usize) -> Option<usize> {
    let (mut end, mut depth) = (start + 2, 1usize);
    while depth > 0 {
        let mark = find(text, end, |window| window.starts(b"/*") | window.starts(b"*/"));
        (end, depth) = (mark + 2, if *text.get(mark)? == b'/' { depth + 1 } else { depth - 1 });
    }
    Some(end)
}

/// A position in a file. Clone it to look ahead.
///
/// Its methods first skip trivia (spaces, line ends and comments), unless they say otherwise.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    /// The file, up to where this scanner ends.
    text: &'a str,
    /// The offset of the next byte.
    pub pos: usize,
    /// The start and end of the trivia skipped last.
    skipped: (usize, usize),
}

impl<'a> Scanner<'a> {
    /// A scanner over `text[start..end]`, whose offsets count from the start of `text`.
    pub fn new(text: &'a str, start: usize, end: usize) -> Self {
        Self { text: &text[..end], pos: start, skipped: (start, start) }
    }

    /// The file, from its start to where this scanner ends.
    #[inline]
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The offset at which this scanner ends.
    #[inline]
    pub fn end(&self) -> usize {
        self.text.len()
    }

    /// The byte at `offset`, or 0 past the end.
    #[inline]
    pub fn byte_at(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(offset).copied().unwrap_or(0)
    }

    /// The next byte, even if it is trivia; 0 at the end.
    #[inline]
    pub fn next_byte(&self) -> u8 {
        self.byte_at(self.pos)
    }

    #[inline(always)]
    pub fn skip_trivia(&mut self) {
        let is_token = |byte: u8| byte > b' ' && byte != b'/';
        match self.next_byte() {
            byte if is_token(byte) => {}
            b' ' if is_token(self.byte_at(self.pos + 1)) => {
                self.skipped = (self.pos, self.pos + 1);
                self.pos += 1;
            }
            _ => self.skip_long_trivia(),
        }
    }

    #[inline(never)]
    fn skip_long_trivia(&mut self) {
        // After a look ahead, the same trivia is skipped again.
        if self.pos == self.skipped.0 && self.pos < self.skipped.1 {
            self.pos = self.skipped.1;
            return;
        }
        let mut pos = self.pos;
        let is_space = |window: Window<'_>| window.has(0, b' ') | window.has_in(0, b'\t'..=b'\r');
        loop {
            pos = find(self.text.as_bytes(), pos, |window| !is_space(window));
            match self.comment_end(pos) {
                Some(end) => pos = end,
                None => break,
            }
        }
        if pos > self.pos {
            self.skipped = (self.pos, pos);
            self.pos = pos;
        }
    }

    /// Where the comment at `start` ends, if there is one.
    #[inline(always)]
    fn comment_end(&self, start: usize) -> Option<usize> {
        match self.text.as_bytes().get(start..)? {
            [b'/', b'/', ..] => Some(line_end(self.text.as_bytes(), start)),
            [b'/', b'*', ..] => block_comment_end(self.text.as_bytes(), start),
            _ => None,
        }
    }

    /// Where the last token ended, also if a look at the next one has skipped trivia since.
    #[inline]
    pub fn token_end(&self) -> usize {
        if self.pos == self.skipped.1 { self.skipped.0 } else { self.pos }
    }

    /// The offset of the next token.
    #[inline]
    pub fn token_start(&mut self) -> usize {
        self.skip_trivia();
        self.pos
    }

    /// Whether a line ends between the last token and the next. The position stays.
    pub fn on_new_line(&self) -> bool {
        let next = self.clone().token_start();
        let bytes = self.text.as_bytes();
        bytes[..next].iter().rfind(|byte| !matches!(byte, b' ' | b'\t')) == Some(&b'\n')
            || bytes[self.token_end()..next].contains(&b'\n')
    }

    /// Whether the next token is `byte`, with nothing between it and the last token.
    #[inline]
    pub fn touches(&self, byte: u8) -> bool {
        self.byte_at(self.token_end()) == byte
    }

    #[inline]
    pub fn at_end(&mut self) -> bool {
        self.token_start() >= self.end()
    }

    /// The first byte of the next token; 0 at the end.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        self.skip_trivia();
        self.next_byte()
    }

    /// Everything from the next token on.
    #[inline]
    pub fn rest(&mut self) -> &'a str {
        &self.text[self.token_start()..]
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.pos += usize::from(found);
        found
    }

    /// Takes `punctuation` if it comes next, whatever follows it.
    #[inline]
    pub fn eat_str(&mut self, punctuation: &str) -> bool {
        let found = self.text.as_bytes()[self.token_start()..].starts_with(punctuation.as_bytes());
        if found {
            self.pos += punctuation.len();
        }
        found
    }

    /// Takes `word` if it is the whole of the next word.
    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.token_start()..].starts_with(word.as_bytes())
            && !is_word_byte(self.byte_at(self.pos + word.len()));
        if found {
            self.pos += word.len();
        }
        found
    }

    /// The next word, without taking it; empty if something else comes next.
    #[inline]
    pub fn peek_word(&mut self) -> &'a str {
        self.skip_trivia();
        self.clone().word_here()
    }

    /// Takes the word that starts right here, without skipping trivia; empty if there is none.
    #[inline(never)]
    pub fn word_here(&mut self) -> &'a str {
        self.take_until(|window| !word_bytes(window))
    }

    /// Takes what stands between here and the first place that passes `test`.
    #[inline(always)]
    pub fn take_until(&mut self, test: impl Fn(Window<'_>) -> Hits) -> &'a str {
        let start = self.pos;
        self.pos = find(self.text.as_bytes(), start, test);
        &self.text[start..self.pos]
    }

    #[inline]
    pub fn word(&mut self) -> Option<&'a str> {
        self.skip_trivia();
        Some(self.word_here()).filter(|word| !word.is_empty())
    }

    /// A word, or the text between two backticks.
    #[inline]
    pub fn identifier(&mut self) -> Result<&'a str> {
        match self.word() {
            Some(word) => Ok(word),
            None => self.backticked(),
        }
    }

    fn backticked(&mut self) -> Result<&'a str> {
        let Some(rest) = self.rest().strip_prefix('`') else { return Err(self.expected("a name")) };
        match find(rest.as_bytes(), 0, |window| window.has_any(*b"`\n")) {
            length @ 1.. if rest[length..].starts_with('`') => {
                self.pos += length + 2;
                Ok(&rest[..length])
            }
            _ => Err(self.error("this backtick does not enclose a name")),
        }
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(char::from(byte))) }
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// A decimal number, which may be negative.
    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let rest = self.rest();
        let sign = usize::from(rest.starts_with('-'));
        let digits = rest.bytes().skip(sign).take_while(u8::is_ascii_digit).count();
        if digits == 0 || is_word_byte(self.byte_at(self.pos + sign + digits)) {
            return Err(self.expected("a number"));
        }
        let text = &rest[..sign + digits];
        let number = text.parse().map_err(|_| self.error("this number is out of range"))?;
        self.pos += text.len();
        Ok(number)
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.clone().token_start(), message)
    }

    /// The error that `what` should come next.
    #[cold]
    pub fn expected(&self, what: &str) -> SyntaxError {
        const LONGEST_QUOTE: usize = 60;
        let mut ahead = self.clone();
        let found: String = match (ahead.peek_word(), ahead.rest()) {
            (_, "") => {
                return SyntaxError::new(
                    self.token_end(),
                    format!("expected {what}, found nothing"),
                );
            }
            (_, rest) if rest.starts_with("/*") => {
                return self.error("this comment is never closed");
            }
            ("", rest) if rest.starts_with(char::is_control) => {
                rest.chars().take(1).flat_map(char::escape_default).collect()
            }
            ("", rest) => rest.chars().take(1).collect(),
            (word, _) => word.chars().take(LONGEST_QUOTE).collect(),
        };
        self.error(format!("expected {what}, found `{found}`"))
    }

    #[cold]
    fn expected_token(&self, token: impl std::fmt::Display) -> SyntaxError {
        self.expected(&format!("`{token}`"))
    }
}
