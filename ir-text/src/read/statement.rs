//! Reads one line of a block: the names of the results, the instruction, and its location.

use ir_core::inst::Arity;
use ir_core::{BlockId, DebugInfo, InstId, LocalName, Opcode, Traits};

use super::body::{BodyError, BodyReader};
use super::item::{Reader, suggest};
use super::lines::{LineContext, Meaning, ends_fields};
use crate::scanner::{Result, SyntaxError};

/// How the common instructions with successors start. Any other is read anew each time.
const BRANCHES: [&[u8]; 5] = [b"br ", b"cond_br ", b"switch_", b"try_apply ", b"yield "];

impl BodyReader<'_, '_> {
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

    pub(super) fn instruction(&mut self, block: BlockId) -> std::result::Result<(), BodyError> {
        let offset = self.reader.offset();
        self.result_names()?;
        let start = self.reader.offset();
        let text = self.reader.scanner.text().as_bytes();
        let context = LineContext {
            may_branch: self.results.is_empty()
                && BRANCHES.iter().any(|word| text[start..].starts_with(word)),
            may_have_location: self.has_locations,
        };
        let end = self.reader.lines.scan(text, start, context);
        let inst = match end.and_then(|end| self.repeat_known(block, offset, end.rest)) {
            Some(inst) => inst,
            None => {
                self.reader.scanner.pos = start;
                self.read_anew(block, offset, end.map(|end| end.fields))?
            }
        };
        let debug = self.reader.debug_info()?;
        self.has_locations = debug != DebugInfo::default();
        if self.has_locations {
            self.assembler.set_debug_info(inst, debug);
        }
        self.note_dialect_of_instruction(inst);
        for (position, result) in self.assembler.function().results(inst).enumerate() {
            if self.results[position] != LocalName::Anonymous {
                self.define(self.results[position], result, offset)?;
            }
        }
        Ok(())
    }

    /// Appends the instruction at `offset`, whose fields reach to `end`, if its like is known.
    #[inline]
    fn repeat_known(&mut self, block: BlockId, offset: usize, end: usize) -> Option<InstId> {
        let Reader { lines, scanner, signs, .. } = &mut *self.reader;
        let (Meaning { spec, annotations, typed_and_untyped }, holes) = lines.recall()?;
        scanner.pos = end;
        if !ends_fields(scanner) || !fit_results(&mut self.results, spec.opcode) {
            return None;
        }
        let (mut operands, mut edges) = (spec.operands.iter_mut(), spec.edges.iter_mut());
        for hole in holes {
            if hole.is_block {
                let declare = || self.assembler.declare_block(hole.name);
                edges.next()?.0 = self.blocks.get_or_promise(hole.name, hole.offset, declare);
            } else {
                let stand_in = || self.assembler.placeholder();
                *operands.next()? = self.values.get_or_promise(hole.name, hole.offset, stand_in);
            }
        }
        signs.typed_operands += typed_and_untyped[0];
        signs.untyped_operands += typed_and_untyped[1];
        Some(self.assembler.append(block, spec, annotations, &self.results, offset))
    }

    /// Reads and appends the instruction at `offset`, from its mnemonic on. `end` is that of its pattern.
    fn read_anew(
        &mut self,
        block: BlockId,
        offset: usize,
        end: Option<usize>,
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
        let (spec, after) = (&self.spec, self.reader.signs);
        if end == Some(self.reader.scanner.token_end()) {
            self.reader.lines.remember(&self.name_offsets, || Meaning {
                spec: spec.clone(),
                annotations: self.annotations[..].into(),
                typed_and_untyped: [
                    after.typed_operands - before.typed_operands,
                    after.untyped_operands - before.untyped_operands,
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

    #[inline]
    fn note_dialect_of_instruction(&mut self, inst: InstId) {
        let function = self.assembler.function();
        let opcode = function.opcode(inst);
        self.reader.signs.swift_6_1 |= opcode.is(Traits::SWIFT_6_1);
        self.reader.signs.swift_5 |= match opcode {
            Opcode::CheckedCastBr => function.imms(inst)[0] == ir_core::Imm::Absent,
            Opcode::DeallocStack if function.has_ownership() => function
                .def_inst(function.operand(inst, 0))
                .is_some_and(|def| function.opcode(def) == Opcode::PartialApply),
            _ => opcode.is(Traits::SWIFT_5),
        };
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
