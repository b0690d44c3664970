//! The text of a check: literal words, `{{regex}}`, `[[NAME:regex]]` and `[[NAME]]`.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fancy_regex::{Regex, escape};

/// What each `[[NAME:regex]]` matched last.
pub type Variables = HashMap<String, String>;

enum Piece {
    Literal(String),
    Regex(String),
    Definition { name: String, regex: String },
    Use(String),
}

pub struct Pattern(Vec<Piece>);

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let text = collapse_spaces(text);
        ensure!(!text.is_empty(), "the check is empty");
        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            if let Some(inner) = rest.strip_prefix("{{") {
                let (regex, after) = split_at_close(inner, '{', "}}")?;
                pieces.push(Piece::Regex(regex.to_owned()));
                rest = after;
            } else if let Some(inner) = rest.strip_prefix("[[").filter(|s| !s.starts_with('[')) {
                let (variable, after) = split_at_close(inner, '[', "]]")?;
                pieces.push(match variable.split_once(':') {
                    Some((name, regex)) => {
                        Piece::Definition { name: name.to_owned(), regex: regex.to_owned() }
                    }
                    None => Piece::Use(variable.to_owned()),
                });
                rest = after;
            } else {
                match pieces.last_mut() {
                    Some(Piece::Literal(literal)) => literal.push(first),
                    _ => pieces.push(Piece::Literal(first.into())),
                }
                rest = &rest[first.len_utf8()..];
            }
        }
        Ok(Self(pieces))
    }

    /// The first match inside `range` of `text`, which also sets the variables that it defines.
    pub fn find(
        &self,
        text: &str,
        range: Range<usize>,
        variables: &mut Variables,
    ) -> Result<Option<Range<usize>>> {
        let mut source = "(?m)".to_owned();
        let mut defined = Vec::new();
        for piece in &self.0 {
            source += &match piece {
                Piece::Literal(literal) => escape(literal).into_owned(),
                Piece::Regex(regex) => format!("(?:{regex})"),
                Piece::Definition { name, regex } => {
                    defined.push(name);
                    format!("(?<{name}>{regex})")
                }
                Piece::Use(name) if defined.contains(&name) => format!(r"\k<{name}>"),
                Piece::Use(name) => {
                    let value =
                        variables.get(name).with_context(|| format!("{name} is not set"))?;
                    // `%1` is not the start of `%12`.
                    let ends_in_word = value.ends_with(char::is_alphanumeric);
                    let boundary = if value.starts_with('%') && ends_in_word { r"\b" } else { "" };
                    format!("{}{boundary}", escape(value))
                }
            };
        }
        let found = Regex::new(&source)?.captures_from_pos(&text[..range.end], range.start)?;
        let Some(found) = found else { return Ok(None) };
        variables.extend(defined.into_iter().map(|name| (name.clone(), found[&**name].to_owned())));
        Ok(found.get(0).map(|whole| whole.range()))
    }
}

/// Splits at the first `close` that is outside the brackets of the regex before it.
fn split_at_close<'a>(text: &'a str, open: char, close: &str) -> Result<(&'a str, &'a str)> {
    let mut depth = 0_usize;
    let mut characters = text.char_indices();
    let end = loop {
        let Some((at, character)) = characters.next() else { break text.find(close) };
        match character {
            _ if depth == 0 && text[at..].starts_with(close) => break Some(at),
            '\\' => _ = characters.next(),
            _ if character == open => depth += 1,
            _ if close.starts_with(character) => depth = depth.saturating_sub(1),
            _ => {}
        }
    };
    let end = end.with_context(|| format!("`{close}` is missing"))?;
    Ok((&text[..end], &text[end + close.len()..]))
}

/// `line` with one space between its words, and none around them.
pub fn collapse_spaces(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
