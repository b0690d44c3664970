//! Pieces of text to remove, which works even if the text cannot be read.

use std::ops::Range;

use ir_core::Opcode;

/// Each line, with its newline.
pub fn lines(text: &str) -> Vec<Range<usize>> {
    let mut end = 0;
    let ranges = text.split_inclusive('\n').map(|line| {
        end += line.len();
        end - line.len()..end
    });
    ranges.collect()
}

/// Each function, table or declaration: an unindented line outside braces, and what belongs to it.
pub fn entities(text: &str) -> Vec<Range<usize>> {
    let mut entities: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    for range in lines(text) {
        let line = text[range.clone()].trim_end();
        let is_outermost = line.starts_with(|first: char| !first.is_whitespace());
        match entities.last_mut() {
            Some(last) if is_open || !is_outermost => last.end = range.end,
            _ => entities.push(range),
        }
        if is_outermost && !line.starts_with("//") {
            is_open = line.ends_with('{') || (is_open && !line.starts_with('}'));
        }
    }
    entities
}

/// Whether a valid module may be valid, to Swift as well, without `piece`.
pub fn is_dispensable(text: &str, piece: Range<usize>) -> bool {
    let rest = [&text[..piece.start], &text[piece.end..]];
    let piece = &text[piece];
    // Half of an entity cannot go.
    if piece.trim_end().ends_with('{') {
        return false;
    }
    let mut words = piece.split_whitespace();
    // Only a name that occurs nowhere else can go.
    let is_mentioned = |name: &str| {
        let is_whole = |after: &str| !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        rest.iter().any(|rest| rest.split(name).skip(1).any(is_whole))
    };
    match words.next() {
        None | Some("sil_stage" | "import" | "}") => false,
        Some("sil" | "sil_global") => !words.find(|w| w.starts_with('@')).is_some_and(is_mentioned),
        Some("struct" | "enum" | "class" | "protocol") => !words.next().is_some_and(is_mentioned),
        // Instructions are for the steps that understand them.
        Some(first) => {
            !first.starts_with(['%', '('])
                && !first.starts_with("bb")
                && Opcode::from_mnemonic(first).is_none()
        }
    }
}

/// `text` without `pieces`, which are in order.
pub fn without(text: &str, pieces: &[Range<usize>]) -> String {
    let (mut kept, mut start) = (String::with_capacity(text.len()), 0);
    for piece in pieces {
        kept += &text[start..piece.start];
        start = piece.end;
    }
    kept + &text[start..]
}
