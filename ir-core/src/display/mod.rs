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

/// Appends SIL to a text.
pub struct Printer<'a> {
    module: &'a Module,
    cx: &'a Context,
    /// Always UTF-8. Bytes can be added in blocks and cut back without a check.
    out: Vec<u8>,
    operand_types: OperandTypes,
    /// The blocks of the current function that are still to come, if it is printed whole.
    ahead: IdSet<crate::BlockId>,
}

impl<'a> Printer<'a> {
    /// A printer with room for `capacity` bytes.
    pub fn new(module: &'a Module, operand_types: OperandTypes, capacity: usize) -> Self {
        let out = Vec::with_capacity(capacity);
        Self { module, cx: &module.cx, out, operand_types, ahead: IdSet::default() }
    }

    /// What has been printed, as UTF-8.
    pub fn into_bytes(self) -> Vec<u8> {
        self.out
    }

    /// What has been printed.
    pub fn into_string(self) -> String {
        String::from_utf8(self.out).expect("only whole strings are printed")
    }

    /// Appends `text`.
    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    /// Appends an interned string.
    #[inline]
    pub fn name(&mut self, name: Name) -> &mut Self {
        self.text(&self.cx[name])
    }

    /// Appends a number.
    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// Appends the first `length` of `bytes`. A copy of a known size needs no call and no branch.
    #[inline(always)]
    fn first_of<const N: usize>(&mut self, bytes: &[u8; N], length: usize) -> &mut Self {
        let end = self.out.len() + length;
        self.out.extend_from_slice(bytes);
        self.out.truncate(end);
        self
    }

    /// Like [`Self::number`], for those that mostly have a few digits.
    #[inline(always)]
    fn local_number(&mut self, number: u32) -> &mut Self {
        /// The digits of each small number, and last how many there are.
        static DIGITS: [[u8; 4]; 1000] = {
            let (mut table, mut number) = ([[0; 4]; 1000], 0);
            while number < table.len() {
                let length = 1 + (number > 9) as usize + (number > 99) as usize;
                let digits = (number / 100) | (number / 10 % 10) << 8 | (number % 10) << 16;
                let text = (digits + 0x30_30_30) >> (8 * (3 - length));
                table[number] = ((text | length << 24) as u32).to_le_bytes();
                number += 1;
            }
            table
        };
        match DIGITS.get(number as usize) {
            Some(digits) => self.first_of(digits, digits[3].into()),
            None => self.large_number(number),
        }
    }

    #[inline(never)]
    fn large_number(&mut self, number: u32) -> &mut Self {
        self.number(number)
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
    let mut printer = Printer::new(module, OperandTypes::Keep, 0);
    print(&mut printer);
    printer.into_string()
}
