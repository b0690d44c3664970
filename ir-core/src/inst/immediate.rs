//! What an instruction holds besides values and blocks.

use num_bigint::BigInt;

use crate::{
    BuiltinName, CaseList, Context, DebugInfo, GenericsId, KeyPathId, Member, Name, Ownership,
    TypeList, VariableId, Written,
};

/// One field of an instruction that is neither a value nor a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Imm {
    /// An optional field that is not there.
    Absent,
    /// A lowered type.
    Type(Written),
    /// A formal type.
    Formal(Written),
    /// Formal types that substitute for a signature.
    Substitutions(TypeList),
    /// Lowered types.
    Types(TypeList),
    /// The name of a function or global.
    Symbol(Name),
    /// A field, case or method.
    Member(Member),
    /// Enum cases.
    Cases(CaseList),
    /// An integer literal.
    Integer(Integer),
    /// A position or a count.
    Index(u32),
    /// A string literal, with its escapes as written.
    String(Name),
    /// One or more bare words or numbers.
    Words(Name),
    /// The name of a builtin.
    Builtin(BuiltinName),
    /// An ownership kind.
    Ownership(Ownership),
    /// A generic signature, as spelled.
    Signature(GenericsId, Name),
    /// A source variable.
    Variable(VariableId),
    /// A key path pattern.
    KeyPath(KeyPathId),
}

/// An integer literal of any size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Integer {
    /// One that fits 64 bits.
    Small(i64),
    /// Any other, as its decimal digits.
    Big(Name),
}

impl Integer {
    /// The literal for `value`.
    pub fn from_big(value: &BigInt, cx: &Context) -> Self {
        i64::try_from(value).map_or_else(|_| Self::Big(cx.name(&value.to_string())), Self::Small)
    }

    /// Its value.
    pub fn to_big(self, cx: &Context) -> BigInt {
        match self {
            Self::Small(value) => value.into(),
            Self::Big(digits) => cx[digits].parse().unwrap_or_default(),
        }
    }
}

impl From<i64> for Integer {
    fn from(value: i64) -> Self {
        Self::Small(value)
    }
}

/// `#Owner.name!kind : Signature`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberRef {
    /// The path before the last dot, as written.
    pub owner: Option<Name>,
    /// The member's name, without quotes.
    pub name: Name,
    /// How the name is quoted.
    pub quoting: Quoting,
    /// What follows the `!`, such as `enumelt` or `getter.foreign`.
    pub kind: Option<Name>,
    /// The formal type that tells overloads apart. It is spelled, not canonical.
    pub signature: Option<Written>,
}

/// How the name of a member is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quoting {
    /// Not at all.
    None,
    /// In backticks, as a keyword is.
    Backticks,
    /// In double quotes, as an operator is.
    Double,
}

/// `@name : $Type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypedSymbol {
    /// The function.
    pub name: Name,
    /// Its type.
    pub ty: Written,
}

/// The source variable that a value or slot stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugVariable {
    /// `let` or `var`.
    pub binding: Option<Binding>,
    /// Its name, with escapes as written.
    pub name: Option<Name>,
    /// Where it is declared, if not where the instruction is.
    pub declared: Option<DebugInfo>,
    /// Which parameter it is, from 1.
    pub argument: Option<u32>,
    /// Whether the compiler made it up.
    pub implicit: bool,
    /// Its type, if not that of the operand.
    pub ty: Option<Written>,
    /// How to get from the operand to the variable.
    pub expression: Vec<DebugOperand>,
}

crate::keyword::keyword_enum! {
    /// How a variable is bound.
    Binding {
        Let = "let",
        Var = "var",
    }
}

/// One element of a debug expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugOperand {
    /// An operator, such as `op_deref`.
    Operator(Name),
    /// A field.
    Member(Member),
    /// A number.
    Integer(Integer),
    /// A tuple type.
    Type(Written),
}

/// The bytes that the contents of a string literal stand for.
pub fn decode_string(escaped: &str) -> Vec<u8> {
    let mut text = String::with_capacity(escaped.len());
    let mut chars = escaped.chars();
    while let Some(c) = chars.next() {
        let escape = if c == '\\' { chars.next() } else { None };
        text.push(match escape {
            None => c,
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('0') => '\0',
            Some('u') => {
                let digits: String = chars.by_ref().take_while(|&c| c != '}').skip(1).collect();
                u32::from_str_radix(&digits, 16)
                    .ok()
                    .and_then(char::from_u32)
                    .unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            Some(other) => other,
        });
    }
    text.into_bytes()
}

/// The contents of a string literal that stands for `text`.
pub fn encode_string(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            _ if c.is_control() => escaped.extend(c.escape_unicode()),
            _ => escaped.push(c),
        }
    }
    escaped
}
