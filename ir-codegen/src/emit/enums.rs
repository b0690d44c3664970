//! Makes enums, takes them apart, and branches on their case.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use ir_concrete::{FIRST_VALID, POINTER_TAG_MASK};
use ir_core::Name;
use smallvec::smallvec;

use super::{Emitter, Values};
use crate::error::{Obstacle, Result};
use crate::repr::{Repr, Slot};

impl Repr {
    /// The position of the case `name`.
    pub fn case(&self, name: Name) -> Result<usize> {
        self.cases()?.index(name).ok_or(Obstacle::Misfit)
    }
}

impl Emitter<'_, '_> {
    pub fn make_enum(&mut self, repr: &Repr, case: usize, payload: &[Value]) -> Result<Values> {
        let (cases, part) = (repr.cases()?, &repr.part(case)?.repr);
        self.expect(payload, part.scalars())?;
        let code = cases.cases[case].code;
        if cases.in_reference {
            return Ok(match *payload {
                [reference] => smallvec![self.offset(reference, code as i64)],
                _ => smallvec![self.word(code)],
            });
        }
        let Some(tag) = cases.tag.filter(|_| cases.untagged != Some(case)) else {
            return Ok(self.repack(payload, &part.slots, &repr.slots));
        };
        let tag = Slot::integer(tag.offset, tag.size);
        let slots = [&part.slots[..], &[tag]].concat();
        let values = [payload, &[self.ins().iconst(tag.scalar, code as i64)]].concat();
        Ok(self.repack(&values, &slots, &repr.slots))
    }

    /// The payload of an enum that is of this case.
    pub fn payload(&mut self, repr: &Repr, case: usize, values: &[Value]) -> Result<Values> {
        let (cases, part) = (repr.cases()?, &repr.part(case)?.repr);
        if cases.in_reference && part.is_reference() {
            return Ok(smallvec![self.offset(values[0], -(cases.cases[case].code as i64))]);
        }
        Ok(self.repack(values, &repr.slots, &part.slots))
    }

    /// Sets the case of the enum at `address`, whose payload is in place.
    pub fn inject(&mut self, repr: &Repr, case: usize, address: Value) -> Result {
        let cases = repr.cases()?;
        let code = cases.cases[case].code;
        if cases.in_reference && repr.part(case)?.repr.is_reference() {
            let reference = self.read(I64, address, 0);
            let reference = self.without_tag(reference);
            let tagged = self.offset(reference, code as i64);
            self.write(tagged, address, 0);
        } else if cases.in_reference {
            self.write_constant(I64, code, address, 0);
        } else if let Some(tag) = cases.tag.filter(|_| cases.untagged != Some(case)) {
            let scalar = Slot::integer(tag.offset, tag.size).scalar;
            self.write_constant(scalar, code, address, tag.offset as i32);
        }
        Ok(())
    }

    pub fn without_tag(&mut self, tagged: Value) -> Value {
        self.ins().band_imm_s(tagged, !POINTER_TAG_MASK as i64)
    }

    /// Goes to the block of the enum's case. A case without one does not occur.
    pub fn switch_case(
        &mut self,
        repr: &Repr,
        values: &[Value],
        targets: &[Option<Block>],
    ) -> Result {
        let cases = repr.cases()?;
        let codes = |keep: &dyn Fn(usize) -> bool| -> Vec<(u64, Block)> {
            let coded = |(index, target): (usize, &Option<Block>)| {
                Some((cases.cases[index].code, target.filter(|_| keep(index))?))
            };
            targets.iter().enumerate().filter_map(coded).collect()
        };
        if cases.in_reference {
            let empty = codes(&|case| cases.payload_size(case) == 0);
            if !empty.is_empty() {
                let is_empty = self.compare(IntCC::UnsignedLessThan, values[0], FIRST_VALID);
                let filled = self.only_if(is_empty);
                self.switch(values[0], empty, None);
                self.enter(filled);
            }
            let tag = self.ins().band_imm_u(values[0], POINTER_TAG_MASK as i64);
            self.switch(tag, codes(&|case| cases.payload_size(case) > 0), None);
            return Ok(());
        }
        let tag = match cases.tag {
            Some(tag) => self.gather(values, &repr.slots, Slot::integer(tag.offset, tag.size)),
            None => self.word(cases.cases.first().map_or(0, |case| case.code)),
        };
        let untagged = cases.untagged.and_then(|case| targets[case]);
        self.switch(tag, codes(&|case| cases.untagged != Some(case)), untagged);
        Ok(())
    }

    /// Whether the enum is of this case, if one comparison tells.
    pub fn is_case(&mut self, repr: &Repr, values: &[Value], case: usize) -> Option<Value> {
        let cases = repr.layout.cases()?;
        let tag = cases.tag?;
        let found = self.gather(values, &repr.slots, Slot::integer(tag.offset, tag.size));
        if cases.untagged != Some(case) {
            return Some(self.compare(IntCC::Equal, found, cases.cases[case].code));
        }
        (tag.count == 1).then(|| self.compare(IntCC::NotEqual, found, tag.first))
    }

    /// What follows, up to a merge with the block that this gives, runs only for one case.
    pub fn only_if_case(&mut self, repr: &Repr, values: &[Value], case: usize) -> Result<Block> {
        let (then, done) = (self.block(), self.block());
        let target = |other| Some(if other == case { then } else { done });
        self.switch_case(repr, values, &(0..repr.parts.len()).map(target).collect::<Vec<_>>())?;
        self.enter(then);
        Ok(done)
    }
}
