//! The notation in which a row spells its instruction. The reader and the printer both follow it.
//!
//! | Notation | Stands for |
//! | --- | --- |
//! | `{field}` | the field; an operand is followed by its type where the dialect writes types |
//! | `{field:bare}`, `{field:typed}` | an operand that never, or always, has its type |
//! | `{field:style}` | a list in one of the forms of [`ListStyle`] |
//! | `[a b]` | any of the flags `[a]` and `[b]` |
//! | `[a\|b]` | exactly one of the flags `a` and `b`, without brackets |
//! | `{? … ?}` | a part that is there when its first field is |
//! | `{{`, `}}`, `[[`, `]]` | the character itself |
//!
//! Anything else is literal: the reader ignores its spacing, and the printer keeps it.

use std::sync::OnceLock;

use super::field::{FieldKind, ImmKind};
use super::{Flag, Opcode, Row};

/// One piece of an instruction's syntax.
#[derive(Debug)]
pub enum Piece {
    /// Literal text, and the tokens that it is made of.
    Text(Literal, Box<[&'static str]>),
    /// Any of these flags, each in brackets and followed by a space.
    Flags(Box<[Flag]>),
    /// Exactly one of these flags, as a bare word.
    Choice(Box<[Flag]>),
    /// The operand at this position.
    Operand(usize, Annotation),
    /// The operands from this position on.
    List(usize, ListStyle),
    /// The immediate at this position.
    Imm(usize, ImmKind),
    /// The successor at this position, with its arguments.
    Block(usize),
    /// Pieces that are there when their first field is.
    Optional(Box<[Piece]>),
}

/// Text with zeros after it, so that every one is copied alike.
#[derive(Debug)]
pub struct Literal {
    pub(crate) padded: [u8; 31],
    pub(crate) length: u8,
}

/// Whether an operand is followed by its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Annotation {
    /// Where the dialect writes operand types.
    ByDialect,
    /// Never.
    Never,
    /// Always.
    Always,
}

/// How the remaining operands or successors of an instruction are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListStyle {
    /// With commas between them.
    Plain(Annotation),
    /// `tuple`: in parentheses, and with types only if the tuple's type is not written.
    Tuple,
    /// `yield`: in parentheses unless there is exactly one.
    Yield,
    /// `object`: the first immediate after the type says where `[tail_elems]` stands.
    Object,
    /// `tail`: `[tail_elems $T * %count]` for each type of the first immediate.
    Tail,
    /// `switch`: `, case #E.a: bb1, default bb2`, with the cases in the first immediate.
    SwitchEnum,
    /// `select`: `, case #E.a: %1, default %2`, with the cases in the first immediate.
    SelectEnum,
    /// `switch_value`: `, case %1: bb1, default bb2`.
    SwitchValue,
    /// `select_value`: `, case %1: %2, default %3`.
    SelectValue,
}

impl Opcode {
    /// Its syntax after the mnemonic.
    #[inline]
    pub fn syntax(self) -> &'static [Piece] {
        static COMPILED: [OnceLock<Box<[Piece]>>; Opcode::ALL.len()] =
            [const { OnceLock::new() }; Opcode::ALL.len()];
        COMPILED[self as usize].get_or_init(|| compile(self.row(), &mut { self.row().syntax }))
    }
}

/// Compiles up to the end of `rest` or of the optional part that it is in. A test compiles every
/// row, so a mistake in one panics there.
fn compile(row: &Row, rest: &mut &'static str) -> Box<[Piece]> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let text = *rest;
        let length = if let Some(after) = text.strip_prefix("?}") {
            *rest = after;
            break;
        } else if let Some(inside) = text.strip_prefix("{?") {
            *rest = inside;
            pieces.push(Piece::Optional(compile(row, rest)));
            continue;
        } else if ["{{", "}}", "[[", "]]"].iter().any(|escape| text.starts_with(escape)) {
            pieces.push(literal(&text[..1]));
            2
        } else if let Some((inside, _)) =
            text.strip_prefix('{').and_then(|text| text.split_once('}'))
        {
            pieces.push(field(row, inside));
            inside.len() + 2
        } else if let Some((inside, _)) =
            text.strip_prefix('[').and_then(|text| text.split_once(']'))
        {
            let flag =
                |word| Flag::from_keyword(word).unwrap_or_else(|| panic!("no flag `{word}`"));
            let flags = inside.split([' ', '|']).map(flag).collect();
            pieces.push(if inside.contains('|') {
                Piece::Choice(flags)
            } else {
                Piece::Flags(flags)
            });
            // A flag brings its own space.
            inside.len()
                + 2
                + usize::from(!inside.contains('|') && text[inside.len() + 2..].starts_with(' '))
        } else {
            let length = text.find(['{', '}', '[', ']', '?']).unwrap_or(text.len());
            assert!(length > 0, "stray bracket in `{}`", row.syntax);
            pieces.push(literal(&text[..length]));
            length
        };
        *rest = &text[length..];
    }
    pieces.into()
}

fn literal(text: &'static str) -> Piece {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (token, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()).max(1));
        tokens.push(token);
        rest = after.trim_start();
    }
    let mut literal = Literal { padded: [0; _], length: text.len() as u8 };
    literal.padded[..text.len()].copy_from_slice(text.as_bytes());
    Piece::Text(literal, tokens.into())
}

fn field(row: &Row, reference: &str) -> Piece {
    let (name, style) = reference.split_once(':').unwrap_or((reference, ""));
    let position = row
        .fields
        .iter()
        .position(|field| field.0 == name)
        .unwrap_or_else(|| panic!("no field `{name}`"));
    let before = |counts: fn(FieldKind) -> bool| {
        row.fields[..position].iter().filter(|field| counts(field.1)).count()
    };
    let annotation = match style {
        "bare" => Annotation::Never,
        "typed" => Annotation::Always,
        _ => Annotation::ByDialect,
    };
    let operands = before(|kind| kind == FieldKind::Value);
    match row.fields[position].1 {
        FieldKind::Value => Piece::Operand(operands, annotation),
        FieldKind::Block => Piece::Block(before(|kind| kind == FieldKind::Block)),
        FieldKind::Imm(kind) => Piece::Imm(before(|kind| matches!(kind, FieldKind::Imm(_))), kind),
        FieldKind::Values | FieldKind::Blocks => Piece::List(
            operands,
            match style {
                "tuple" => ListStyle::Tuple,
                "yield" => ListStyle::Yield,
                "object" => ListStyle::Object,
                "tail" => ListStyle::Tail,
                "switch" => ListStyle::SwitchEnum,
                "select" => ListStyle::SelectEnum,
                "switch_value" => ListStyle::SwitchValue,
                "select_value" => ListStyle::SelectValue,
                _ => ListStyle::Plain(annotation),
            },
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_compiles_and_has_a_role_for_each_operand() {
        for &opcode in Opcode::ALL {
            let row = opcode.row();
            assert_eq!(opcode.syntax().is_empty(), row.syntax.is_empty(), "{opcode}");
            assert_eq!(Opcode::from_mnemonic(opcode.mnemonic()), Some(opcode));
            let operands = row
                .fields
                .iter()
                .filter(|field| matches!(field.1, FieldKind::Value | FieldKind::Values));
            assert!(row.roles.len() >= operands.count(), "{opcode} lacks a role");
        }
    }
}
