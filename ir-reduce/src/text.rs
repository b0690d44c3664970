//! Pieces of text to remove, which works even if the text cannot be read.

use std::collections::HashMap;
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

/// The words of `text`, and the names of functions and globals with their `@`.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ",:()[]".contains(c);
    let symbols = text.split(is_separator).filter(|word| word.starts_with('@'));
    words(text).chain(symbols)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// How often each name occurs in the text of a valid module.
pub struct Mentions<'t>(HashMap<&'t str, usize>);

impl<'t> Mentions<'t> {
    pub fn of(text: &'t str) -> Self {
        let mut counts = HashMap::new();
        names(text).for_each(|name| *counts.entry(name).or_default() += 1);
        Self(counts)
    }

    /// Whether the module may be valid, to Swift as well, without its `piece`.
    pub fn can_spare(&self, piece: &str) -> bool {
        // Half of an entity cannot go.
        if piece.trim_end().ends_with('{') {
            return false;
        }
        let is_needed = |name: &str| {
            let own = names(piece).filter(|&other| other == name).count();
            self.0.get(name).is_some_and(|&all| all > own)
        };
        match piece.split_whitespace().next() {
            None | Some("sil_stage" | "import" | "}") => false,
            Some("sil" | "sil_global") => {
                !names(piece).find(|name| name.starts_with('@')).is_some_and(is_needed)
            }
            Some("struct" | "enum" | "class" | "protocol") => {
                !words(piece).nth(1).is_some_and(is_needed)
            }
            // Instructions are for the steps that understand them.
            Some(first) => {
                !first.starts_with(['%', '('])
                    && !first.starts_with("bb")
                    && Opcode::from_mnemonic(first).is_none()
            }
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
