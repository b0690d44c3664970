//! Reads the blocks of a function.

use ir_core::inst::Arity;
use ir_core::types::{FunctionTraits, Representation, TypeKind};
use ir_core::{
    Assembler, BlockId, Flag, Flags, Function, InstSpec, LocalName, Name, Opcode, Ownership,
    Traits, ValueId, Written,
};

use super::item::{Reader, suggest};
use super::locals::{Binding, Locals};
use crate::scanner::{Result, SyntaxError};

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

/// Reads one body.
pub(super) struct BodyReader<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub assembler: Assembler,
    values: Locals<ValueId>,
    blocks: Locals<BlockId>,
    /// The instruction being read, and the type written on each of its operands.
    pub spec: InstSpec,
    pub annotations: Vec<Written>,
    results: Vec<LocalName>,
}

impl<'r, 'a> BodyReader<'r, 'a> {
    pub fn new(reader: &'r mut Reader<'a>, name: Name, has_ownership: bool) -> Self {
        let rest = &reader.text.as_bytes()[reader.scanner.pos..reader.end];
        let lines = memchr::memchr_iter(b'\n', rest).count();
        Self {
            assembler: Assembler::new(name, has_ownership, lines.min(rest.len() / 8) * 3 / 4),
            values: Locals::new(rest.len()),
            blocks: Locals::new(rest.len()),
            reader,
            spec: InstSpec::new(Opcode::Unreachable),
            annotations: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Reads blocks up to the closing brace.
    pub fn function(mut self) -> std::result::Result<Function, BodyError> {
        let mut block =
            if self.reader.scanner.peek() == b'%' { self.unlabeled_block() } else { self.label()? };
        while !self.reader.scanner.eat(b'}') {
            if self.at_label(block) {
                block = self.label()?;
            } else {
                self.instruction(block)?;
            }
        }
        self.finish()
    }

    /// Reads the one block, without a label, that initializes a global.
    pub fn initializer(mut self) -> std::result::Result<Function, BodyError> {
        let block = self.unlabeled_block();
        while !self.reader.scanner.eat(b'}') {
            self.instruction(block)?;
        }
        self.finish()
    }

    fn finish(self) -> std::result::Result<Function, BodyError> {
        let undefined = [
            (self.values.first_broken_promise(), "value"),
            (self.blocks.first_broken_promise(), "block"),
        ];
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

    /// `digits` as a number if printing that gives the same text, and else `word` as a word.
    #[inline]
    fn local_name(&mut self, word: &'a str, digits: Option<&str>) -> LocalName {
        let plain = |digits: &&str| matches!(digits.as_bytes(), [b'0'] | [b'1'..=b'9', ..]);
        match digits.filter(plain).and_then(|digits| digits.parse().ok()) {
            Some(number) => LocalName::Number(number),
            None => LocalName::Word(self.reader.types.name(word)),
        }
    }

    #[inline]
    fn value_name(&mut self) -> Result<LocalName> {
        let start = self.reader.offset();
        if self.reader.scanner.eat(b'%') {
            let word = self.reader.scanner.word_here();
            if !word.is_empty() {
                return Ok(self.local_name(word, Some(word)));
            }
        }
        self.reader.scanner.pos = start;
        Err(self.reader.scanner.expected("a value, such as `%0`"))
    }

    fn block_name(&mut self) -> Result<LocalName> {
        let word = self
            .reader
            .scanner
            .word()
            .ok_or_else(|| self.reader.scanner.expected("the name of a block"))?;
        Ok(self.local_name(word, word.strip_prefix("bb")))
    }

    /// Reads a use of a named value.
    #[inline]
    pub fn value(&mut self) -> Result<ValueId> {
        let offset = self.reader.offset();
        let name = self.value_name()?;
        Ok(self.values.get(name).unwrap_or_else(|| {
            let placeholder = self.assembler.placeholder();
            self.values.bind(name, Binding::Promised(placeholder, offset));
            placeholder
        }))
    }

    /// Reads the name of a successor.
    pub fn block(&mut self) -> Result<BlockId> {
        let offset = self.reader.offset();
        let name = self.block_name()?;
        Ok(self.blocks.get(name).unwrap_or_else(|| {
            let block = self.assembler.declare_block(name);
            self.blocks.bind(name, Binding::Promised(block, offset));
            block
        }))
    }

    #[inline]
    fn define(&mut self, name: LocalName, value: ValueId, offset: usize) -> Result<()> {
        match self.values.bind(name, Binding::Defined(value)) {
            Some(Binding::Defined(_)) => {
                return Err(SyntaxError::new(offset, "a value of this name is defined already"));
            }
            Some(Binding::Promised(placeholder, _)) => self.assembler.fulfil(placeholder, value),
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

    fn result_names(&mut self) -> Result<()> {
        self.results.clear();
        let several = match self.reader.scanner.peek() {
            b'%' => false,
            b'(' => self.reader.scanner.eat(b'('),
            _ => return Ok(()),
        };
        while !(several && self.reader.scanner.eat(b')')) {
            if !self.results.is_empty() {
                self.reader.scanner.expect(b',')?;
            }
            let name = self.value_name()?;
            self.results.push(name);
            if !several {
                break;
            }
        }
        self.reader.scanner.expect(b'=')
    }

    fn instruction(&mut self, block: BlockId) -> std::result::Result<(), BodyError> {
        let offset = self.reader.offset();
        self.result_names()?;
        let mnemonic_offset = self.reader.offset();
        let Some(word) = self.reader.scanner.word() else {
            let expected = if self.results.is_empty() {
                "an instruction, a label or `}`"
            } else {
                "an instruction"
            };
            return Err(self.reader.scanner.expected(expected).into());
        };
        let Some(opcode) = Opcode::from_mnemonic(word) else {
            let error = SyntaxError::new(mnemonic_offset, format!("unknown instruction `{word}`"));
            return Err(BodyError::UnknownInstruction(suggest(
                error,
                word,
                Opcode::ALL.iter().map(|opcode| opcode.mnemonic()),
            )));
        };
        match (opcode.row().arity, self.results.len()) {
            (Arity::One, 0) => self.results.push(LocalName::Anonymous),
            (Arity::One, 2..) => {
                return Err(
                    SyntaxError::new(offset, format!("`{opcode}` has only one result")).into()
                );
            }
            (Arity::Zero, 1..) => {
                return Err(SyntaxError::new(offset, format!("`{opcode}` has no result")).into());
            }
            _ => {}
        }
        let debug = self.fields(opcode)?;
        self.note_dialect_of_instruction();
        let inst =
            self.assembler.append(block, &self.spec, &self.annotations, &self.results, offset);
        if debug != ir_core::DebugInfo::default() {
            self.assembler.set_debug_info(inst, debug);
        }
        for (position, result) in self.assembler.function().results(inst).enumerate() {
            if self.results[position] != LocalName::Anonymous {
                self.define(self.results[position], result, offset)?;
            }
        }
        Ok(())
    }

    fn note_dialect_of_instruction(&mut self) {
        let (opcode, function) = (self.spec.opcode, self.assembler.function());
        self.reader.signs.swift_6_1 |= opcode.is(Traits::SWIFT_6_1);
        self.reader.signs.swift_5 |= match opcode {
            Opcode::CheckedCastBr => self.spec.imms[0] == ir_core::Imm::Absent,
            Opcode::DeallocStack if function.has_ownership() => function
                .def_inst(self.spec.operands[0])
                .is_some_and(|def| function.opcode(def) == Opcode::PartialApply),
            _ => opcode.is(Traits::SWIFT_5),
        };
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
