//! Cuts a module into chunks that can be read apart, without reading it.
//!
//! A chunk starts at each line that starts with a `sil` keyword, unless that line is inside a
//! block comment or a multi-line string.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};
use rayon::prelude::*;

/// The size of the slices that are searched in parallel. One stays in the cache for all searches.
const SLICE: usize = 1 << 18;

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

pub(super) fn chunks(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (openers, entities): (Vec<_>, Vec<_>) =
        (0..bytes.len().div_ceil(SLICE)).into_par_iter().map(|slice| search(bytes, slice)).unzip();
    let openers = openers.concat();
    let mut hidden = multi_line_tokens(bytes, &openers).into_iter().peekable();
    let mut starts = vec![0];
    for start in entities.into_iter().flatten() {
        while hidden.next_if(|range| range.end <= start).is_some() {}
        if start > 0 && !hidden.peek().is_some_and(|range| range.contains(&start)) {
            starts.push(start);
        }
    }
    starts.push(text.len());
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// What looks like the start of a comment or long string in a slice, and what like that of an entity.
fn search(bytes: &[u8], slice: usize) -> (Vec<usize>, Vec<usize>) {
    let start = slice * SLICE;
    let find = |needle: &'static str| {
        let end = (start + SLICE + needle.len() - 1).min(bytes.len());
        memmem::find_iter(&bytes[start..end], needle).map(move |at| start + at)
    };
    let mut openers: Vec<usize> = find("/*").chain(find("\"\"\"")).collect();
    openers.sort_unstable();
    (openers, find("sil").filter(|&at| starts_entity(bytes, at)).collect())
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
        at += memrchr(b'\n', &bytes[at..opener]).map_or(0, |newline| newline + 1);
        while at <= opener {
            let rest = &bytes[at..];
            let length = match rest {
                [b'/', b'*', ..] => block_comment_length(rest),
                [b'"', b'"', b'"', inside @ ..] => {
                    memmem::find(inside, b"\"\"\"").map_or(rest.len(), |end| end + 6)
                }
                [b'/', b'/', ..] => memchr(b'\n', rest).unwrap_or(rest.len()),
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

fn block_comment_length(bytes: &[u8]) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < bytes.len() {
        (depth, at) = match bytes[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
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
            .map(|chunk| text[chunk].lines().next().unwrap_or(""))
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
