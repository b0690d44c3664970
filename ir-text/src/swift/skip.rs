//! Finds the end of a declaration whose contents do not matter.

use crate::scanner::{Result, Scanner, is_word_byte};

/// Whether the declaration ends before the next token.
pub(super) fn at_declaration_end(s: &mut Scanner<'_>) -> bool {
    matches!(s.peek(), b';' | b'}') || s.at_end() || (s.on_new_line() && !line_goes_on(s))
}

/// Whether the next line carries on from the last token.
fn line_goes_on(s: &mut Scanner<'_>) -> bool {
    let before = &s.text().as_bytes()[..s.token_end()];
    let last_word = before.rsplit(|&byte| !is_word_byte(byte)).next().unwrap_or_default();
    ends_in_infix(before)
        || last_word == b"where"
        || b"{(<>.,:=&|+-*?".contains(&s.peek())
        || matches!(s.peek_word(), "where" | "throws" | "rethrows")
        || (s.peek_word() == "async" && !s.rest().starts_with("async let"))
}

/// Whether `text` ends in something that needs a right side. An operator that touches its left side
/// is a postfix one, as in `Int??` and `1...`.
fn ends_in_infix(text: &[u8]) -> bool {
    let length = text.iter().rev().take_while(|byte| b"/=-+!*%<>&|^~?.".contains(byte)).count();
    match text.split_at(text.len() - length) {
        ([.., b',' | b':'], []) | (_, b"=" | b"." | b"<" | b"->") => true,
        ([.., left], [_, ..]) => left.is_ascii_whitespace(),
        _ => false,
    }
}

/// Skips the signature of a function or the like, and its body if it has one.
pub(super) fn signature_and_body(s: &mut Scanner<'_>) -> Result<()> {
    while !at_declaration_end(s) {
        let is_body = s.peek() == b'{';
        s.skip_token()?;
        if is_body {
            break;
        }
    }
    Ok(())
}

/// Skips an initial or raw value, up to the next name that the same declaration binds.
pub(super) fn expression(s: &mut Scanner<'_>) -> Result<()> {
    if s.at_end() || matches!(s.peek(), b';' | b'}' | b',') {
        return Err(s.expected("a value"));
    }
    while !at_declaration_end(s) && s.peek() != b',' {
        match after_generic_arguments(s) {
            Some(after) => *s = after,
            None => s.skip_token()?,
        }
    }
    Ok(())
}

/// Where the generic arguments end that come next, unless their `<` is an operator.
fn after_generic_arguments<'a>(s: &Scanner<'a>) -> Option<Scanner<'a>> {
    /// Keeps a long chain of comparisons from being read again for each of them.
    const MAX_TOKENS: usize = 256;
    let follows_name = is_word_byte(s.byte_at(s.token_end().checked_sub(1)?));
    let (mut ahead, mut depth) = ((follows_name && s.touches(b'<')).then(|| s.clone())?, 0);
    for _ in 0..MAX_TOKENS {
        match ahead.peek() {
            b'<' => depth += 1,
            b'>' => depth -= 1,
            b'-' if ahead.eat_str("->") => continue,
            byte if is_word_byte(byte) || b"([`.,?!&@~".contains(&byte) => {}
            _ => return None,
        }
        ahead.skip_token().ok()?;
        if depth == 0 {
            return Some(ahead);
        }
    }
    None
}

/// Skips what is left of the line, and gives it.
pub(super) fn line<'a>(s: &mut Scanner<'a>) -> Result<&'a str> {
    let start = s.token_end();
    while !s.on_new_line() && !s.at_end() && s.peek() != b';' {
        s.skip_token()?;
    }
    Ok(s.text()[start..s.token_end()].trim())
}
