//! Literals, structs, tuples and enums.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder};
use ir_concrete::{Shape, literals};
use ir_core::inst::decode_string;
use ir_core::{CaseList, Flag, Inst, Member, Opcode, ValueId};

use super::{Translated, Translator, nothing, one};
use crate::emit::Values;
use crate::error::{Obstacle, Result, unsupported};
use crate::repr::{Repr, chunks};

impl Translator<'_, '_, '_> {
    pub(super) fn aggregate(&mut self, inst: &Inst) -> Translated {
        let cx = self.view.cx();
        match inst {
            Inst::IntegerLiteral(literal) => {
                let bits = literals::integer(cx, literal.value, &self.result_repr()?.layout)?;
                self.literal(bits)
            }
            Inst::FloatLiteral(literal) => {
                self.literal(literals::float(cx, literal.bits).ok_or(Obstacle::Misfit)?)
            }
            Inst::StringLiteral(literal) if self.has(Flag::Utf8) => {
                Ok(one(self.e.text(&decode_string(&cx[literal.text]))[0]))
            }
            Inst::StringLiteral(_) => unsupported("only `utf8` string literals are supported"),
            Inst::Struct(value) => self.get_all(&value.fields),
            Inst::Tuple(value) => self.get_all(&value.elements),
            Inst::DestructureStruct(whole) => self.get(whole.value),
            Inst::DestructureTuple(whole) => self.get(whole.tuple),
            Inst::StructExtract(part) => {
                let index = self.field_index(part.value, part.field)?;
                self.extract(part.value, index)
            }
            Inst::TupleExtract(part) => self.extract(part.tuple, part.index as usize),
            Inst::StructElementAddr(part) => {
                let index = self.field_index(part.address, part.field)?;
                self.element_address(part.address, index)
            }
            Inst::TupleElementAddr(part) => self.element_address(part.tuple, part.index as usize),
            Inst::Enum(value) => {
                let (repr, payload) =
                    (self.result_repr()?, self.get_all(value.payload.as_slice())?);
                self.e.make_enum(&repr, repr.case(cx[value.case].name)?, &payload)
            }
            Inst::UncheckedEnumData(data) => {
                let (values, repr) = self.typed(data.value)?;
                self.e.payload(&repr, repr.case(cx[data.case].name)?, &values)
            }
            Inst::UncheckedTakeEnumDataAddr(take) => self.payload_address(take.address),
            Inst::InjectEnumAddr(inject) => {
                let (address, repr) = (self.word(inject.address)?, self.repr(inject.address)?);
                self.e.inject(&repr, repr.case(cx[inject.case].name)?, address).map(nothing)
            }
            Inst::SelectEnum(select) => self.select(select.value, select.cases, &select.results),
            Inst::SelectEnumAddr(select) => {
                self.select(select.address, select.cases, &select.results)
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// The result, as the number with these bits.
    pub(super) fn literal(&mut self, number: u128) -> Result<Values> {
        let repr = self.result_repr()?;
        let (Shape::Int(bits) | Shape::Float(bits)) = repr.layout.shape else {
            return Err(Obstacle::Misfit);
        };
        let values = self.e.int_literal(number, bits);
        Ok(self.e.repack(&values, &chunks(repr.layout.size), &repr.slots))
    }

    fn field_index(&mut self, value: ValueId, field: Member) -> Result<usize> {
        let ty = self.type_of(value);
        self.e.program.concrete.field_index(ty, field).ok_or(Obstacle::Misfit)
    }

    fn extract(&mut self, whole: ValueId, index: usize) -> Result<Values> {
        let (values, repr) = self.typed(whole)?;
        Ok(values[repr.part(index)?.slots.clone()].into())
    }

    fn element_address(&mut self, whole: ValueId, index: usize) -> Result<Values> {
        let (address, repr) = (self.word(whole)?, self.repr(whole)?);
        let field = repr.layout.fields().get(index).ok_or(Obstacle::Misfit)?;
        Ok(one(self.e.offset(address, field.offset)))
    }

    /// A tag in the bits of a reference has to go. If the payload is only read, it goes from a
    /// copy, since a borrowed enum must stay whole.
    fn payload_address(&mut self, whole: ValueId) -> Result<Values> {
        let (view, address, repr) = (self.view, self.word(whole)?, self.repr(whole)?);
        if !repr.cases()?.in_reference {
            return Ok(one(address));
        }
        let only_reads = view.uses(view.result(self.inst)).all(|operand| {
            use Opcode::*;
            let reads_first =
                [Load, LoadBorrow, DestroyAddr, CopyAddr, ExplicitCopyAddr, DebugValue];
            reads_first.contains(&view.opcode(view.user(operand)))
                && view.operand_position(operand) == Some(0)
        });
        let tagged = self.e.read(I64, address, 0);
        let (reference, place) =
            (self.e.without_tag(tagged), if only_reads { self.e.stack_slot(8) } else { address });
        self.e.write(reference, place, 0);
        Ok(one(place))
    }

    /// For each case of `repr`, the block among `alternatives` that it picks.
    pub(super) fn picks(
        &self,
        repr: &Repr,
        listed: CaseList,
        alternatives: &[Block],
    ) -> Result<Vec<Option<Block>>> {
        repr.cases()?.picks(self.view.cx(), listed, alternatives).ok_or(Obstacle::Misfit)
    }

    fn select(&mut self, value: ValueId, cases: CaseList, results: &[ValueId]) -> Result<Values> {
        let ((values, repr), scalars) =
            (self.typed(value)?, self.all_scalars(self.view.results(self.inst))?);
        if let (&[yes, no], &[case, ..]) = (results, &self.view.cx()[cases][..])
            && let Some(is_first) =
                self.e.is_case(&repr, &values, repr.case(self.view.cx()[case].name)?)
        {
            let pairs = self.get(yes)?.into_iter().zip(self.get(no)?);
            return Ok(pairs.map(|(yes, no)| self.e.ins().select(is_first, yes, no)).collect());
        }
        let blocks: Vec<Block> = results.iter().map(|_| self.e.block()).collect();
        let picks = self.picks(&repr, cases, &blocks)?;
        self.e.switch_case(&repr, &values, &picks)?;
        let arms = blocks.into_iter().zip(results).collect();
        Ok(self.in_arms(arms, scalars, |this, &result| this.get(result)))
    }
}
