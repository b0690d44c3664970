//! Reads one line of a block: the names of the results, the instruction, and its location.

use ir_core::inst::Arity;
use ir_core::{BlockId, DebugInfo, InstId, LocalName, Opcode, Traits};

use super::body::{BodyError, BodyReader};
use super::item::{Reader, suggest};
use super::lines::Meaning;
use super::pattern::{LineContext, Pattern, ends_fields};
use crate::scanner::{Result, SyntaxError};

impl BodyReader<'_, '_> {
    #[inline(always)]
    fn result_names(&mut self) -> Result<()> {
        self.results.clear();
        let start = self.reader.scanner.pos;
        if let Some(name) = self.numbered(b"%") {
            let scanner = &mut self.reader.scanner;
            if scanner.text().as_bytes()[scanner.pos..].starts_with(b" = ") {
                scanner.pos += 3;
                self.results.push(name);
                return Ok(());
            }
            scanner.pos = start;
        }
        match self.reader.scanner.next_byte() {
            b'%' | b'(' => self.other_result_names(),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn other_result_names(&mut self) -> Result<()> {
        let several = self.reader.scanner.eat(b'(');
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

    #[inline(always)]
    pub(super) fn instruction(&mut self, block: BlockId) -> std::result::Result<(), BodyError> {
        let offset = self.reader.offset();
        self.result_names()?;
        let start = self.reader.offset();
        let context = LineContext {
            may_branch: self.results.is_empty(),
            may_have_location: self.has_locations,
        };
        let pattern = self.reader.lines.line.scan(self.reader.text.as_bytes(), start, context);
        let inst = if let Some(pattern) = pattern
            && let Some(inst) = self.repeat_known(block, offset, pattern)
        {
            inst
        } else {
            self.reader.scanner.pos = start;
            self.read_anew(block, offset, pattern)?
        };
        self.has_locations = self.reader.scanner.peek() == b',' && self.location(inst)?;
        self.note_dialect_of_deallocation(inst);
        for (position, result) in self.assembler.function().results(inst).enumerate() {
            if self.results[position] != LocalName::Anonymous {
                self.define(self.results[position], result, offset)?;
            }
        }
        Ok(())
    }

    /// Reads the location and scope of `inst`, and says whether it has either.
    #[inline(never)]
    fn location(&mut self, inst: InstId) -> Result<bool> {
        let debug = self.reader.debug_info()?;
        self.assembler.set_debug_info(inst, debug);
        Ok(debug != DebugInfo::default())
    }

    /// Appends the instruction at `offset`, if its `pattern` is known.
    #[inline(always)]
    fn repeat_known(&mut self, block: BlockId, offset: usize, pattern: Pattern) -> Option<InstId> {
        let Reader { lines, scanner, signs, .. } = &mut *self.reader;
        let (Meaning { spec, annotations, typed_and_untyped }, holes) = lines.recall(pattern)?;
        scanner.pos = pattern.end;
        if !ends_fields(scanner) || !fit_results(&mut self.results, spec.opcode) {
            return None;
        }
        let (mut operands, mut edges) = (spec.operands.iter_mut(), spec.edges.iter_mut());
        for hole in holes {
            let (name, offset) = (LocalName::Number(hole.number), hole.offset as usize);
            if hole.is_block {
                let declare = || self.assembler.declare_block(name);
                edges.next()?.0 = self.blocks.get_or_promise(name, offset, declare);
            } else {
                let stand_in = || self.assembler.placeholder();
                *operands.next()? = self.values.get_or_promise(name, offset, stand_in);
            }
        }
        signs.typed_operands += typed_and_untyped[0] as usize;
        signs.untyped_operands += typed_and_untyped[1] as usize;
        Some(self.assembler.append(block, spec, annotations, &self.results, offset))
    }

    /// Reads and appends the instruction at `offset`, from its mnemonic on.
    #[inline(never)]
    fn read_anew(
        &mut self,
        block: BlockId,
        offset: usize,
        pattern: Option<Pattern>,
    ) -> std::result::Result<InstId, BodyError> {
        let opcode = self.mnemonic()?;
        if !fit_results(&mut self.results, opcode) {
            let how_many = if opcode.row().arity == Arity::One { "only one" } else { "no" };
            return Err(
                SyntaxError::new(offset, format!("`{opcode}` has {how_many} result")).into()
            );
        }
        let before = self.reader.signs;
        self.name_offsets.clear();
        self.fields(opcode)?;
        self.note_dialect_of_fields();
        let (spec, after) = (&self.spec, self.reader.signs);
        if let Some(pattern) = pattern.filter(|it| it.end == self.reader.scanner.token_end()) {
            self.reader.lines.remember(pattern, &self.name_offsets, || Meaning {
                spec: spec.clone(),
                annotations: self.annotations[..].into(),
                typed_and_untyped: [
                    (after.typed_operands - before.typed_operands) as u32,
                    (after.untyped_operands - before.untyped_operands) as u32,
                ],
            });
        }
        Ok(self.assembler.append(block, spec, &self.annotations, &self.results, offset))
    }

    fn mnemonic(&mut self) -> std::result::Result<Opcode, BodyError> {
        let offset = self.reader.offset();
        let Some(word) = self.reader.scanner.word() else {
            let expected = if self.results.is_empty() {
                "an instruction, a label or `}`"
            } else {
                "an instruction"
            };
            return Err(self.reader.scanner.expected(expected).into());
        };
        Opcode::from_mnemonic(word).ok_or_else(|| {
            let error = SyntaxError::new(offset, format!("unknown instruction `{word}`"));
            let known = Opcode::ALL.iter().map(|opcode| opcode.mnemonic());
            BodyError::UnknownInstruction(suggest(error, word, known))
        })
    }

    fn note_dialect_of_fields(&mut self) {
        let (opcode, signs) = (self.spec.opcode, &mut self.reader.signs);
        signs.swift_6_1 |= opcode.is(Traits::SWIFT_6_1);
        signs.swift_5 |= opcode.is(Traits::SWIFT_5)
            || (opcode == Opcode::CheckedCastBr && self.spec.imms[0] == ir_core::Imm::Absent);
    }

    /// With ownership, only Swift 5 frees a closure as it does a slot.
    #[inline(always)]
    fn note_dialect_of_deallocation(&mut self, inst: InstId) {
        let function = self.assembler.function();
        if function.opcode(inst) == Opcode::DeallocStack && function.has_ownership() {
            let freed = function.def_inst(function.operand(inst, 0));
            self.reader.signs.swift_5 |=
                freed.is_some_and(|def| function.opcode(def) == Opcode::PartialApply);
        }
    }
}

/// Whether `opcode` can have the results that the text names. One that goes unnamed is added.
#[inline]
fn fit_results(results: &mut Vec<LocalName>, opcode: Opcode) -> bool {
    match (opcode.row().arity, results.len()) {
        (Arity::One, 0) => results.push(LocalName::Anonymous),
        (Arity::One, 2..) | (Arity::Zero, 1..) => return false,
        _ => {}
    }
    true
}
