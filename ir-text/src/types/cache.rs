//! Recognizes text that has been read before. A module mentions few types, very often.
//!
//! The key is the text up to and including a delimiter that no type reaches past. Reading is a
//! function of the text that it looks at, so equal keys give equal results, unless the delimiter
//! ends a line and the next line goes on.

use hashbrown::HashMap;

use super::TypeReader;
use crate::scanner::{Result, Scanner};

/// For each key, what was read and how many bytes that took.
pub(super) type TextCache<'a, T> = HashMap<&'a [u8], (T, usize)>;

/// Longer text is read each time, so that no line is scanned over and over.
const LONGEST_KEY: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain,
    Opens,
    Closes,
    /// Ends a type, unless it stands in brackets.
    Separates,
    Ends,
}

static CLASSES: [Class; 256] = {
    let mut table = [Class::Plain; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = match byte {
            b'(' | b'[' | b'{' | b'<' => Class::Opens,
            b')' | b']' | b'}' | b'>' => Class::Closes,
            b',' | b':' | b'=' | b'$' => Class::Separates,
            b'\n' | b'/' | b'%' | b'#' => Class::Ends,
            _ => Class::Plain,
        };
        byte += 1;
    }
    table
};

/// The position of the delimiter that ends the key at the start of `text`.
fn delimiter(text: &[u8]) -> Option<usize> {
    let mut depth = 0usize;
    for (at, &byte) in text.iter().enumerate() {
        let class = CLASSES[usize::from(byte)];
        if class == Class::Plain {
            continue;
        }
        match class {
            Class::Opens => depth += 1,
            Class::Closes if byte == b'>' && at > 0 && text[at - 1] == b'-' => {}
            Class::Closes if depth > 0 => depth -= 1,
            Class::Separates if depth > 0 => {}
            _ => return Some(at),
        }
    }
    None
}

/// Whether the first token after the trivia at `offset` could belong to a type before it.
fn may_continue(s: &Scanner<'_>, offset: usize) -> bool {
    let mut ahead = Scanner::new(s.text(), offset, s.end());
    match ahead.peek() {
        b'-' | b'.' | b'&' | b'<' | b'?' | b'!' => true,
        b'a' | b'f' | b'r' | b't' => {
            matches!(ahead.peek_word(), "async" | "for" | "rethrows" | "throws")
        }
        _ => false,
    }
}

/// The key of the type at the next token: its text, with the delimiter after it.
#[inline]
pub(super) fn type_key<'a>(s: &Scanner<'a>, text: &'a [u8]) -> Option<&'a [u8]> {
    delimiter(text)
        .filter(|&at| !matches!(text[at], b'\n' | b'/') || !may_continue(s, s.pos + at))
        .map(|at| &text[..=at])
}

/// The key of the generic signature before a function type, with the parenthesis after it.
pub(super) fn signature_key<'a>(_: &Scanner<'a>, text: &'a [u8]) -> Option<&'a [u8]> {
    let closes = |&at: &usize| text[at + 1..].starts_with(b" (");
    memchr::memchr_iter(b'>', text).take(8).find(closes).map(|at| &text[..at + 3])
}

/// What `read` gives for the text that comes next. Leaves `s` right after its last token.
#[inline]
pub(super) fn cached<'a, T: Copy>(
    reader: &mut TypeReader<'a>,
    s: &mut Scanner<'a>,
    key: impl FnOnce(&Scanner<'a>, &'a [u8]) -> Option<&'a [u8]>,
    table: impl for<'r> Fn(&'r mut TypeReader<'a>) -> &'r mut TextCache<'a, T>,
    read: impl FnOnce(&mut TypeReader<'a>, &mut Scanner<'a>) -> Result<T>,
) -> Result<T> {
    let start = s.token_start();
    let key = key(s, &s.text().as_bytes()[start..s.end().min(start + LONGEST_KEY)]);
    if let Some(&(value, length)) = key.and_then(|key| table(reader).get(key)) {
        s.pos = start + length;
        return Ok(value);
    }
    let value = read(reader, s)?;
    s.pos = s.token_end();
    if let Some(key) = key.filter(|key| s.pos - start < key.len()) {
        table(reader).insert(key, (value, s.pos - start));
    }
    Ok(value)
}
