//! Cuts a module into chunks that can be read apart, without reading it.
//!
//! A chunk starts at each line that starts with a `sil` keyword, unless that line is inside a
//! block comment or a multi-line string.

use std::ops::Range;

use rayon::prelude::*;

use crate::scanner::block_comment_end;
use crate::search::{Window, find, line_end};

/// The size of the slices that are searched in parallel.
const SLICE: usize = 1 << 18;

const LONG_QUOTES: &[u8; 3] = b"\"\"\"";

/// The words that start an entity.
pub(super) const KEYWORDS: [&str; 12] = [
    "sil",
    "sil_stage",
    "sil_scope",
    "sil_global",
    "sil_vtable",
    "sil_witness_table",
    "sil_default_witness_table",
    "sil_moveonlydeinit",
    "sil_property",
    "sil_coverage_map",
    "sil_differentiability_witness",
    "sil_default_override_table",
];

/// An entity, and whatever follows it up to the next.
pub(super) struct Chunk {
    pub span: Range<usize>,
    /// Whether its first line is the header of a function, up to the brace.
    pub opens_body: bool,
}

/// The chunks of `text`. The first is what comes before any entity.
pub(super) fn chunks(text: &str) -> Vec<Chunk> {
    let bytes = text.as_bytes();
    let (openers, entities): (Vec<_>, Vec<_>) =
        (0..bytes.len().div_ceil(SLICE)).into_par_iter().map(|slice| search(bytes, slice)).unzip();
    let openers = openers.concat();
    let mut hidden = multi_line_tokens(bytes, &openers).into_iter().peekable();
    let mut chunks = Vec::with_capacity(entities.iter().map(Vec::len).sum::<usize>() + 1);
    let mut last = Chunk { span: 0..text.len(), opens_body: false };
    for next in entities.into_iter().flatten() {
        let start = next.span.start;
        while hidden.next_if(|range| range.end <= start).is_some() {}
        if !hidden.peek().is_some_and(|range| range.contains(&start)) {
            last.span.end = start;
            chunks.push(std::mem::replace(&mut last, next));
        }
    }
    chunks.push(last);
    chunks
}

/// What looks like the start of a comment or long string in a slice, and what like that of an entity.
fn search(bytes: &[u8], slice: usize) -> (Vec<usize>, Vec<Chunk>) {
    let (mut openers, mut entities) = (Vec::new(), Vec::new());
    let (mut at, end) = (slice * SLICE, bytes.len().min((slice + 1) * SLICE));
    let is_worth_a_look = |window: Window<'_>| {
        window.starts(b"sil") | window.starts(b"/*") | window.starts(LONG_QUOTES)
    };
    loop {
        at = find(&bytes[..bytes.len().min(end + 2)], at, is_worth_a_look);
        match bytes[..end].get(at) {
            None => return (openers, entities),
            Some(b's') if starts_entity(bytes, at) => {
                let is_function = bytes.get(at + "sil".len()) != Some(&b'_');
                let opens_body = is_function && bytes[..line_end(bytes, at)].ends_with(b"{");
                entities.push(Chunk { span: at..bytes.len(), opens_body });
            }
            Some(b's') => {}
            Some(_) => openers.push(at),
        }
        at += 1;
    }
}

fn starts_entity(bytes: &[u8], at: usize) -> bool {
    let starts_line = bytes[..at]
        .iter()
        .rfind(|&&byte| byte != b' ' && byte != b'\t')
        .is_none_or(|&byte| byte == b'\n');
    let is_keyword = |keyword: &&str| {
        bytes[at..]
            .strip_prefix(keyword.as_bytes())
            .is_some_and(|rest| rest.first().is_none_or(|next| b" \t\n[@".contains(next)))
    };
    starts_line && KEYWORDS.iter().any(is_keyword)
}

/// The block comments and multi-line strings. `openers` are the places that look like the start
/// of one; only their lines are scanned, to tell whether they are inside something else.
fn multi_line_tokens(bytes: &[u8], openers: &[usize]) -> Vec<Range<usize>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    for &opener in openers {
        if opener < at {
            continue;
        }
        at += bytes[at..opener]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |newline| newline + 1);
        while at <= opener {
            let rest = &bytes[at..];
            let length = match rest {
                [b'/', b'*', ..] => block_comment_end(rest, 0).unwrap_or(rest.len()),
                [b'"', b'"', b'"', ..] => {
                    rest.len().min(find(rest, 3, |window| window.starts(LONG_QUOTES)) + 3)
                }
                [b'/', b'/', ..] => line_end(rest, 0),
                [b'"', ..] => string_length(rest),
                _ => 1,
            };
            if length > 1 {
                tokens.push(at..at + length);
            }
            at += length;
        }
    }
    tokens
}

fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && !matches!(bytes[at], b'"' | b'\n') {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(bytes.len())
}

#[cfg(test)]
mod tests {
    fn first_lines(text: &str) -> Vec<&str> {
        super::chunks(text)
            .into_iter()
            .map(|chunk| text[chunk.span].lines().next().unwrap_or(""))
            .collect()
    }

    #[test]
    fn keywords_inside_comments_and_strings_start_nothing() {
        let text = "import A\nsil @a\n/* /* */\nsil @b\n*/\n  sil @c // /*\nsil_scope 1 \"/*\"\nsilly\n\"\"\"\nsil @d\n\"\"\"\nsil @e";
        assert_eq!(
            first_lines(text),
            ["import A", "sil @a", "sil @c // /*", "sil_scope 1 \"/*\"", "sil @e"]
        );
    }
}
