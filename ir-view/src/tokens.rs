//! Cuts a row of SIL into the pieces that get a color each.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Plain,
    Mnemonic,
    Value,
    /// `@name`, which may also be an attribute.
    Symbol,
    Type,
    String,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii()
}

/// The pieces of `row`, whose first word is a mnemonic.
pub fn tokens(row: &str) -> Vec<(Token, &str)> {
    let (mut tokens, mut plain_from, mut at) = (Vec::new(), 0, 0);
    let mut has_mnemonic = false;
    while let Some(first) = row[at..].chars().next() {
        let rest = &row[at..];
        let word =
            |skip: usize| rest[skip..].find(|c| !is_word(c)).map_or(rest.len(), |n| n + skip);
        let (token, length) = match first {
            '"' => (Token::String, string_length(rest)),
            '%' => (Token::Value, word(1)),
            '@' => (Token::Symbol, word(1)),
            '$' => (Token::Type, type_length(rest)),
            _ if !is_word(first) => (Token::Plain, 1),
            _ if std::mem::replace(&mut has_mnemonic, true) => (Token::Plain, word(0)),
            _ => (Token::Mnemonic, word(0)),
        };
        if token != Token::Plain {
            tokens.extend([(Token::Plain, &row[plain_from..at]), (token, &rest[..length])]);
            plain_from = at + length;
        }
        at += length;
    }
    tokens.push((Token::Plain, &row[plain_from..]));
    tokens.retain(|(_, text)| !text.is_empty());
    tokens
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let is_end = |c| {
        let ends = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    };
    text.find(is_end).map_or(text.len(), |end| end + 1)
}

/// A type goes up to a comma or a bracket that is not its own, or to the next value.
fn type_length(text: &str) -> usize {
    let (mut depth, mut previous) = (0, ' ');
    let is_end = |c| {
        let is_arrow = std::mem::replace(&mut previous, c) == '-';
        match c {
            '(' | '[' | '<' | '{' => depth += 1,
            ')' | ']' | '>' | '}' if !is_arrow => depth -= 1,
            _ => {}
        }
        depth < 0 || c == '%' || (depth == 0 && c == ',')
    };
    text[..text.find(is_end).unwrap_or(text.len())].trim_end_matches([' ', '(']).len()
}

#[cfg(test)]
mod tests {
    use super::Token::{Mnemonic, Plain, String, Type, Value};

    #[test]
    fn a_value_inside_a_string_is_no_value() {
        assert_eq!(
            super::tokens(r#"%größe = builtin "\"%1"(%2 : $(A, B) -> C, %3)"#),
            [
                (Value, "%größe"),
                (Plain, " = "),
                (Mnemonic, "builtin"),
                (Plain, " "),
                (String, r#""\"%1""#),
                (Plain, "("),
                (Value, "%2"),
                (Plain, " : "),
                (Type, "$(A, B) -> C"),
                (Plain, ", "),
                (Value, "%3"),
                (Plain, ")"),
            ]
        );
    }
}
