//! Reads the blocks of a function.

use ir_core::types::{FunctionTraits, Representation, TypeKind};
use ir_core::{
    Assembler, BlockId, Flag, Flags, Function, InstSpec, LocalName, Name, Opcode, Ownership,
    ValueId, Written,
};

use super::item::Reader;
use super::locals::{Binding, Locals};
use super::number::plain_number;
use crate::scanner::{Result, SyntaxError};
use crate::search::count_lines;

/// For how many instructions room is made before any is read. The lines may all be empty.
const MAX_ROOM: usize = 1 << 21;
const LARGE_BYTES: usize = 256 << 10;
const USUAL_LINE_BYTES: usize = 64;

/// Why a body could not be read.
pub(super) enum BodyError {
    Syntax(SyntaxError),
    UnknownInstruction(SyntaxError),
}

impl From<SyntaxError> for BodyError {
    fn from(error: SyntaxError) -> Self {
        Self::Syntax(error)
    }
}

/// What one body hands on to the next, so that it is not allocated anew.
#[derive(Default)]
pub(super) struct Tables {
    values: Locals<ValueId>,
    blocks: Locals<BlockId>,
}

/// Reads one body.
pub(super) struct BodyReader<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub assembler: Assembler,
    pub values: Locals<ValueId>,
    pub blocks: Locals<BlockId>,
    /// The instruction being read, and the type written on each of its operands.
    pub spec: InstSpec,
    pub annotations: Vec<Written>,
    pub results: Vec<LocalName>,
    /// Where the values and blocks of the instruction stand, as far as its fields are in that order.
    pub name_offsets: Vec<usize>,
    /// Whether the last instruction had a location or a scope.
    pub has_locations: bool,
}

impl<'r, 'a> BodyReader<'r, 'a> {
    pub fn new(reader: &'r mut Reader<'a>, name: Name, has_ownership: bool) -> Self {
        let rest = &reader.text.as_bytes()[reader.scanner.pos..reader.end];
        // Only for a large function does exact room save more than the counting takes.
        let size = match rest.len() {
            ..LARGE_BYTES => rest.len() / USUAL_LINE_BYTES,
            _ => count_lines(rest).min(rest.len() / 8).min(MAX_ROOM),
        };
        let Tables { mut values, mut blocks } = std::mem::take(&mut reader.tables);
        values.reset(rest.len());
        blocks.reset(rest.len());
        Self {
            assembler: Assembler::new(name, has_ownership, size),
            values,
            blocks,
            reader,
            spec: InstSpec::new(Opcode::Unreachable),
            annotations: Vec::new(),
            results: Vec::new(),
            name_offsets: Vec::new(),
            has_locations: false,
        }
    }

    /// Reads blocks up to the closing brace.
    pub fn function(mut self) -> std::result::Result<Function, BodyError> {
        let outcome = self.labeled_blocks();
        self.finish(outcome)
    }

    fn labeled_blocks(&mut self) -> std::result::Result<(), BodyError> {
        let mut block =
            if self.reader.scanner.peek() == b'%' { self.unlabeled_block() } else { self.label()? };
        while !self.reader.scanner.eat(b'}') {
            if self.reader.scanner.next_byte() != b'%' && self.at_label(block) {
                block = self.label()?;
            } else {
                self.instruction(block)?;
            }
        }
        Ok(())
    }

    /// Reads the one block, without a label, that initializes a global.
    pub fn initializer(mut self) -> std::result::Result<Function, BodyError> {
        let (block, mut outcome) = (self.unlabeled_block(), Ok(()));
        while outcome.is_ok() && !self.reader.scanner.eat(b'}') {
            outcome = self.instruction(block);
        }
        self.finish(outcome)
    }

    fn finish(
        self,
        outcome: std::result::Result<(), BodyError>,
    ) -> std::result::Result<Function, BodyError> {
        let undefined = [
            (self.values.first_broken_promise(), "value"),
            (self.blocks.first_broken_promise(), "block"),
        ];
        self.reader.tables = Tables { values: self.values, blocks: self.blocks };
        outcome?;
        match undefined.into_iter().filter_map(|(offset, what)| Some((offset?, what))).min() {
            None => Ok(self.assembler.finish()),
            Some((offset, what)) => {
                let rest = &self.reader.text[offset..];
                let name = rest
                    .split(|c: char| {
                        c.is_ascii() && !c.is_ascii_alphanumeric() && !"%_$".contains(c)
                    })
                    .next()
                    .unwrap_or(rest);
                Err(SyntaxError::new(offset, format!("the {what} `{name}` is never defined"))
                    .into())
            }
        }
    }

    fn unlabeled_block(&mut self) -> BlockId {
        let block = self.assembler.declare_block(LocalName::Word(self.reader.types.name("entry")));
        self.assembler.place_block(block, self.reader.scanner.pos);
        block
    }

    /// A label may be named like an instruction, and `word (` may start either.
    fn at_label(&mut self, block: BlockId) -> bool {
        let start = self.reader.scanner.pos;
        let Some(word) = self.reader.scanner.word() else { return false };
        let is_label = match self.reader.scanner.peek() {
            b':' => true,
            b'(' if Opcode::from_mnemonic(word).is_none() => {
                word.starts_with("bb") || self.is_ended(block)
            }
            b'(' => self.is_ended(block),
            _ => false,
        };
        self.reader.scanner.pos = start;
        is_label
    }

    fn is_ended(&self, block: BlockId) -> bool {
        self.assembler.function().terminator(block).is_some()
    }

    /// The number that comes after `prefix` right here, if it prints back the same.
    #[inline(always)]
    pub fn numbered(&mut self, prefix: &[u8]) -> Option<LocalName> {
        let scanner = &mut self.reader.scanner;
        let (number, digits) =
            plain_number(scanner.text().as_bytes()[scanner.pos..].strip_prefix(prefix)?)?;
        scanner.pos += prefix.len() + digits;
        Some(LocalName::Number(number))
    }

    #[inline]
    pub fn value_name(&mut self) -> Result<LocalName> {
        self.reader.scanner.skip_trivia();
        self.numbered(b"%").map_or_else(|| self.value_word(), Ok)
    }

    #[inline(never)]
    fn value_word(&mut self) -> Result<LocalName> {
        let start = self.reader.scanner.pos;
        if self.reader.scanner.eat(b'%') {
            let word = self.reader.scanner.word_here();
            if !word.is_empty() {
                return Ok(LocalName::Word(self.reader.types.name(word)));
            }
        }
        self.reader.scanner.pos = start;
        Err(self.reader.scanner.expected("a value, such as `%0`"))
    }

    fn block_name(&mut self) -> Result<LocalName> {
        self.reader.scanner.skip_trivia();
        if let Some(name) = self.numbered(b"bb") {
            return Ok(name);
        }
        match self.reader.scanner.word() {
            Some(word) => Ok(LocalName::Word(self.reader.types.name(word))),
            None => Err(self.reader.scanner.expected("the name of a block")),
        }
    }

    /// Reads a use of a named value.
    #[inline]
    pub fn value(&mut self) -> Result<ValueId> {
        let (offset, name) = (self.reader.offset(), self.value_name()?);
        self.name_offsets.push(offset);
        Ok(self.values.get_or_promise(name, offset, || self.assembler.placeholder()))
    }

    /// Reads the name of a successor.
    pub fn block(&mut self) -> Result<BlockId> {
        let (offset, name) = (self.reader.offset(), self.block_name()?);
        self.name_offsets.push(offset);
        Ok(self.blocks.get_or_promise(name, offset, || self.assembler.declare_block(name)))
    }

    #[inline(always)]
    pub fn define(&mut self, name: LocalName, value: ValueId, offset: usize) -> Result<()> {
        match self.values.bind(name, Binding::Defined(value)) {
            Some(Binding::Defined(_)) => {
                return Err(SyntaxError::new(offset, "a value of this name is defined already"));
            }
            Some(Binding::Promised(placeholder)) => self.assembler.fulfil(placeholder, value),
            None => {}
        }
        Ok(())
    }

    fn label(&mut self) -> Result<BlockId> {
        let offset = self.reader.offset();
        let name = self.block_name()?;
        let block = self.blocks.get(name).unwrap_or_else(|| self.assembler.declare_block(name));
        if let Some(Binding::Defined(_)) = self.blocks.bind(name, Binding::Defined(block)) {
            return Err(SyntaxError::new(offset, "a block of this name is defined already"));
        }
        self.assembler.place_block(block, offset);
        if self.reader.scanner.eat(b'(') && !self.reader.scanner.eat(b')') {
            self.argument(block)?;
            while self.reader.scanner.eat(b',') {
                self.argument(block)?;
            }
            self.reader.scanner.expect(b')')?;
        }
        self.reader.scanner.expect(b':')?;
        Ok(block)
    }

    fn argument(&mut self, block: BlockId) -> Result<()> {
        let offset = self.reader.offset();
        let name = self.value_name()?;
        self.reader.scanner.expect(b':')?;
        let mut flags = Flags::default();
        while self.reader.scanner.eat(b'@') {
            match self.reader.optional_keyword(|word| {
                Flag::from_keyword(word).filter(|flag| Flag::OF_ARGUMENTS.contains(flag))
            }) {
                Some(flag) => flags = self.reader.add_flag(flags, flag)?,
                None => flags.ownership = Some(self.reader.ownership()?),
            }
        }
        let ty = self.reader.types.sil_type(&mut self.reader.scanner)?;
        self.note_dialect_of_argument(block, ty, flags);
        let arg = self.assembler.add_argument(block, name, ty, flags);
        self.define(name, arg, offset)
    }

    fn note_dialect_of_argument(&mut self, block: BlockId, ty: Written, flags: Flags) {
        let function = self.assembler.function();
        if flags.ownership.is_some() || !function.has_ownership() || ty.ty.is_address() {
            return;
        }
        self.reader.signs.swift_6_1 |= flags.has(Flag::Reborrow);
        self.reader.signs.swift_5 |= block == function.entry()
            && matches!(&self.reader.cx[ty.ty.ty()], TypeKind::Function(closure)
                if closure.traits.contains(FunctionTraits::NO_ESCAPE) && matches!(closure.repr, Representation::Thick(_)));
    }
}

impl Reader<'_> {
    /// Reads the word of `@owned` and the like.
    pub(super) fn ownership(&mut self) -> Result<Ownership> {
        let written =
            |word: &str| Ownership::from_keyword(word).filter(|&kind| kind != Ownership::Unknown);
        self.keyword(written, "`owned`, `guaranteed`, `unowned` or `none`")
    }

    pub(super) fn add_flag(&mut self, flags: Flags, flag: Flag) -> Result<Flags> {
        flags
            .try_with(flag)
            .ok_or_else(|| self.scanner.error(format!("more than {} attributes", Flags::CAPACITY)))
    }
}
