//! Recognizes text that has been read before. A module mentions few types, very often.
//!
//! The key is the text up to a delimiter that no type reaches past. Reading is a function of the
//! text that it looks at, so equal keys give equal results, unless the delimiter ends a line and
//! the next line goes on.

use hashbrown::HashMap;

use super::TypeReader;
use crate::scanner::{Result, Scanner};
use crate::search::{Hits, Window, find};

/// For each key, what was read and how many bytes that took.
pub(super) type TextCache<'a, T> = HashMap<&'a [u8], (T, usize)>;

/// Longer text is read each time, so that no line is scanned over and over.
const LONGEST_KEY: usize = 4096;

/// Where a type ends, even in brackets.
#[inline(always)]
fn ends(window: Window<'_>) -> Hits {
    window.has_any(*b"\n/%#") | window.starts(b" {\n")
}

/// The position of the delimiter that ends the key at the start of `text`.
#[inline]
fn delimiter(text: &[u8]) -> Option<usize> {
    // A function type is long, has many brackets, and is mostly the last thing on its line.
    if text.starts_with(b"@c") {
        return Some(find(text, 0, ends)).filter(|&at| at < text.len());
    }
    let (mut at, mut depth) = (0, 0usize);
    loop {
        at = find(text, at, |window| ends(window) | window.has_any(*b"()[]{}<>,:=$"));
        match text.get(at)? {
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b'>' if text[..at].ends_with(b"-") => {}
            b')' | b']' | b'}' | b'>' if depth > 0 => depth -= 1,
            b',' | b':' | b'=' | b'$' if depth > 0 => {}
            _ => return Some(at),
        }
        at += 1;
    }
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

/// The key of the type at the next token.
#[inline]
pub(super) fn type_key<'a>(s: &Scanner<'a>, text: &'a [u8]) -> Option<&'a [u8]> {
    let at = delimiter(text)?;
    match text[at] {
        // This may as well be part of a name.
        b'$' => Some(&text[..=at]),
        b'\n' | b'/' if may_continue(s, s.pos + at) => None,
        _ => Some(text[..at].trim_ascii_end()),
    }
}

/// The key of the generic signature before a function type, with the parenthesis after it.
pub(super) fn signature_key<'a>(_: &Scanner<'a>, text: &'a [u8]) -> Option<&'a [u8]> {
    let at = find(text, 0, |window| window.starts(b"> (") | window.has(0, b'\n'));
    text.get(..at + 3).filter(|key| key[at] == b'>')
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
    if let Some(key) =
        key.filter(|key| s.pos - start + usize::from(key.ends_with(b"$")) <= key.len())
    {
        table(reader).insert(key, (value, s.pos - start));
    }
    Ok(value)
}
