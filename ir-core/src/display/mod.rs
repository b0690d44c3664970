//! Writes types, instructions and functions as SIL.

mod function;
mod immediates;
mod inst;
mod types;

pub use function::Offsets;

use crate::{Context, IdSet, Module, Name};

/// Whether operands are printed with their types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OperandTypes {
    /// As they were read.
    #[default]
    Keep,
    /// Always, as Swift 6.0 needs.
    Always,
    /// Only where nothing else tells the type, as Swift 6.1 prints.
    Never,
}

/// Appends SIL to a string.
pub struct Printer<'a> {
    module: &'a Module,
    cx: &'a Context,
    out: &'a mut String,
    operand_types: OperandTypes,
    /// The blocks of the current function that are still to come, if it is printed whole.
    ahead: IdSet<crate::BlockId>,
}

impl<'a> Printer<'a> {
    /// A printer that appends to `out`.
    pub fn new(module: &'a Module, out: &'a mut String) -> Self {
        Self {
            module,
            cx: &module.cx,
            out,
            operand_types: OperandTypes::Keep,
            ahead: IdSet::default(),
        }
    }

    /// The same printer with another choice about operand types.
    #[must_use]
    pub fn with_operand_types(self, operand_types: OperandTypes) -> Self {
        Self { operand_types, ..self }
    }

    /// Appends `text`.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    /// Appends an interned string.
    #[inline]
    pub fn name(&mut self, name: Name) -> &mut Self {
        self.out.push_str(&self.cx[name]);
        self
    }

    /// Appends a number.
    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// Like [`Self::text`]. A copy of a known length needs no call.
    #[inline]
    fn short_text(&mut self, text: &str) {
        match text.len() {
            1 => self.out.push_str(&text[..1]),
            2 => self.out.push_str(&text[..2]),
            3 => self.out.push_str(&text[..3]),
            _ => self.out.push_str(text),
        }
    }

    /// Like [`Self::number`], for those that mostly have a few digits.
    #[inline]
    fn local_number(&mut self, number: u32) -> &mut Self {
        let digit = |unit: u32| char::from(b'0' + (number / unit % 10) as u8);
        match number {
            ..10 => self.out.push(digit(1)),
            10..100 => [10, 1].into_iter().for_each(|unit| self.out.push(digit(unit))),
            100..1000 => [100, 10, 1].into_iter().for_each(|unit| self.out.push(digit(unit))),
            _ => _ = self.number(number),
        }
        self
    }

    /// Appends `"name"`.
    pub fn quoted(&mut self, name: Name) -> &mut Self {
        self.text("\"").name(name).text("\"")
    }

    /// Appends each item through `print`, with `separator` between them.
    #[inline(always)]
    pub fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(separator);
            }
            print(self, item);
        }
        self
    }
}

/// What `print` writes.
pub fn to_string(module: &Module, print: impl FnOnce(&mut Printer<'_>)) -> String {
    let mut text = String::new();
    print(&mut Printer::new(module, &mut text));
    text
}
