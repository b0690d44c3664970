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
    matches!(
        before,
        [.., b',' | b':' | b'=' | b'&' | b'|' | b'+' | b'-' | b'*' | b'.']
            | [.., b'-', b'>']
            | [.., b'?', b'?']
    ) || last_word == b"where"
        || b"{(<>.,:=&|+-*?".contains(&s.peek())
        || matches!(s.peek_word(), "where" | "throws" | "rethrows")
        || (s.peek_word() == "async" && !s.rest().starts_with("async let"))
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
    let mut open_angles = 0usize;
    while !at_declaration_end(s) {
        match s.peek() {
            b',' if open_angles == 0 => break,
            b'<' if s.touches(b'<') => open_angles += 1,
            b'>' => open_angles = open_angles.saturating_sub(1),
            _ => {}
        }
        s.skip_token()?;
    }
    Ok(())
}

/// Skips what is left of the line, and gives it.
pub(super) fn line<'a>(s: &mut Scanner<'a>) -> Result<&'a str> {
    let start = s.token_end();
    while !s.on_new_line() && !s.at_end() && s.peek() != b';' {
        s.skip_token()?;
    }
    Ok(s.text()[start..s.token_end()].trim())
}
