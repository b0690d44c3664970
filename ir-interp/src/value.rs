//! Values as the embedder sees them, and their conversion from and to words.

use std::fmt;

use crate::heap::Contents;
use crate::layout::{self, Layout, Shape, Tagged};
use crate::machine::{Machine, Step, unsupported};
use crate::word::{self, Word, Words};

/// A value that leaves or enters the program.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A builtin integer, read as signed; `Builtin.Int1` is 0 or 1. A struct around just one
    /// number, such as `Int`, is that number, and is read as unsigned if it is a `UInt`.
    Int(i128),
    /// A floating-point number.
    Float(f64),
    /// The elements of a tuple or the fields of a struct.
    Aggregate(Vec<Value>),
    /// The name of an enum's case, and its payload.
    Enum(String, Option<Box<Value>>),
    /// What cannot leave the program, such as a reference, by the name of its type.
    Opaque(String),
}

impl Value {
    /// `()`.
    pub const UNIT: Self = Self::Aggregate(Vec::new());

    /// The integer that it is.
    pub fn as_int(&self) -> Option<i128> {
        if let Self::Int(value) = *self { Some(value) } else { None }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Aggregate(parts) => {
                write!(f, "({})", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Enum(case, None) => write!(f, ".{case}"),
            Self::Enum(case, Some(payload)) => match **payload {
                Self::Aggregate(_) => write!(f, ".{case}{payload}"),
                _ => write!(f, ".{case}({payload})"),
            },
            Self::Opaque(ty) => write!(f, "<{ty}>"),
        }
    }
}

impl Machine<'_> {
    /// The value of the type `layout` that `words` hold.
    pub(crate) fn decode(&self, words: &[Word], layout: &Layout) -> Value {
        let opaque = |ty| Value::Opaque(self.types.display(ty));
        match &layout.shape {
            Shape::Int(1) => Value::Int(word::wide(words) as i128),
            Shape::Int(bits) => Value::Int(word::sign_extend(word::wide(words), *bits)),
            Shape::Float(32) => Value::Float(f32::from_bits(words[0].bits as u32).into()),
            Shape::Float(64) => Value::Float(f64::from_bits(words[0].bits)),
            Shape::Fields(fields) => match layout.number() {
                Some(_) if self.concrete.is_unsigned(layout) => {
                    Value::Int(word::wide(words) as i128)
                }
                Some(number) => self.decode(words, number),
                None => Value::Aggregate(
                    (fields.iter())
                        .map(|field| self.decode(&layout::extract(field, words), &field.layout))
                        .collect(),
                ),
            },
            Shape::Enum(cases) => match cases.cases.get(cases.case_of(words, 0)) {
                Some(case) => Value::Enum(
                    self.module.cx[case.name].to_owned(),
                    (case.payload.as_ref())
                        .map(|payload| self.decode(&word::extract(words, 0, payload.size), payload))
                        .map(Box::new),
                ),
                None => opaque(layout.ty),
            },
            Shape::Reference => match self.heap.find(words[0]).map(|object| &object.contents) {
                Some(Contents::Object(class)) => opaque(class.ty),
                _ => opaque(layout.ty),
            },
            _ => opaque(layout.ty),
        }
    }

    /// The words that hold `value` as the type `layout`.
    pub(crate) fn encode(&self, value: &Value, layout: &Layout) -> Step<Words> {
        let mut words = word::zeros(layout.size);
        match (value, &layout.number().unwrap_or(layout).shape) {
            (Value::Int(value), Shape::Int(bits)) => {
                word::set_wide(&mut words, word::truncate(*value as u128, *bits))
            }
            (Value::Float(value), Shape::Float(32)) => {
                words[0] = Word::plain((*value as f32).to_bits().into())
            }
            (Value::Float(value), Shape::Float(64)) => words[0] = Word::plain(value.to_bits()),
            (Value::Aggregate(parts), Shape::Fields(fields)) if parts.len() == fields.len() => {
                for (part, field) in parts.iter().zip(fields) {
                    let part = self.encode(part, &field.layout)?;
                    word::copy_bytes(&mut words, field.offset, &part, 0, field.layout.size);
                }
            }
            (Value::Enum(name, payload), Shape::Enum(cases))
                if let Some(index) =
                    self.module.cx.find_name(name).and_then(|n| cases.index(n))
                    && payload.is_some() == cases.cases[index].payload.is_some() =>
            {
                if let (Some(value), Some(layout)) = (payload, &cases.cases[index].payload) {
                    word::copy_bytes(&mut words, 0, &self.encode(value, layout)?, 0, layout.size);
                }
                cases.set_case(&mut words, 0, index);
            }
            _ => {
                let ty = self.types.display(layout.ty);
                return unsupported(format!("the host gave {value} for a value of the type ${ty}"));
            }
        }
        Ok(words)
    }
}
