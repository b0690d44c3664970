//! Branches, exits and traps.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use hashbrown::HashMap;
use ir_core::inst::decode_string;
use ir_core::{BlockId, CaseList, Inst, Name, ValueId};

use super::twins::{NEIGHBORS, first_twins};
use super::{Translated, Translator, nothing, one};
use crate::error::Result;

impl Translator<'_, '_, '_> {
    pub(super) fn control(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::Br(br) => {
                let values = self.get_all(&br.target.args)?;
                self.go_to(br.target.block, &values)
            }
            Inst::CondBr(br) => {
                let (yes, no) = (self.get_all(&br.on_true.args)?, self.get_all(&br.on_false.args)?);
                let targets =
                    (self.target(br.on_true.block, &yes)?, self.target(br.on_false.block, &no)?);
                let condition = self.word(br.condition)?;
                self.e.branch(condition, (targets.0, &yes), (targets.1, &no));
                Ok(())
            }
            Inst::SwitchValue(switch) => {
                self.switch_value(switch.value, &switch.cases, &switch.targets)
            }
            Inst::SwitchEnum(switch) => {
                self.switch_enum(switch.value, switch.cases, &switch.targets)
            }
            Inst::SwitchEnumAddr(switch) => {
                self.switch_enum(switch.address, switch.cases, &switch.targets)
            }
            Inst::Return(exit) => {
                let values = self.get(exit.value)?;
                self.leave(None, &values)
            }
            Inst::Throw(exit) => {
                let (error, repr) = self.typed(exit.error)?;
                let status = self.e.status_of(&repr, &error)?;
                self.leave_without_result(Some(status))
            }
            Inst::ThrowAddr(_) => {
                let status = self.e.word(1u64);
                self.leave_without_result(Some(status))
            }
            Inst::Unwind(_) => self.leave_without_result(None),
            Inst::ErrorParameter(_) => {
                let repr = self.result_repr()?;
                return self.e.make_enum(&repr, repr.case(Name::NONE)?, &[]).map(Some);
            }
            Inst::SlotReturn(exit) => self.return_slot(exit.value, exit.slot),
            Inst::Yield(exit) => self.suspend(&exit.values),
            Inst::Unreachable(_) => {
                self.e.close();
                Ok(())
            }
            Inst::CondFail(check) => {
                let text = check.message.map(|text| decode_string(&self.view.cx()[text]));
                let text =
                    text.as_deref().map_or("a check has failed".into(), String::from_utf8_lossy);
                let condition = self.word(check.condition)?;
                self.e.fail_if(condition, &self.located(&text));
                Ok(())
            }
            _ => return Ok(None),
        }
        .map(nothing)
        .map(Some)
    }

    /// The message of a trap, with the function that it is in.
    pub(super) fn located(&self, message: &str) -> String {
        format!("{message}, in @{}", &self.view.cx()[self.view.name()])
    }

    fn leave(&mut self, status: Option<Value>, values: &[Value]) -> Result {
        if self.leave_coroutine()? { self.e.leave(status, values) } else { Ok(()) }
    }

    fn leave_without_result(&mut self, status: Option<Value>) -> Result {
        let zeros = self.e.zeros(self.e.abi.results.clone());
        self.leave(status, &zeros)
    }

    fn return_slot(&mut self, value: ValueId, slot: ValueId) -> Result {
        let (values, (slot, repr)) = (self.get(value)?, self.typed(slot)?);
        let some = repr.case(Name::SOME)?;
        let error = &repr.part(some)?.repr;
        if error.is_reference() {
            return self.leave(Some(slot[0]), &values);
        }
        let none = self.e.only_if_case(&repr, &slot, some)?;
        let thrown = self.e.payload(&repr, some, &slot)?;
        let status = self.e.status_of(error, &thrown)?;
        self.leave_without_result(Some(status))?;
        self.e.enter(none);
        self.leave(None, &values)
    }

    fn switch_value(&mut self, value: ValueId, cases: &[ValueId], targets: &[BlockId]) -> Result {
        let value = self.integer(value)?;
        let blocks =
            targets.iter().map(|&block| self.target(block, &[])).collect::<Result<Vec<Block>>>()?;
        let (otherwise, mut constants) = (blocks.get(cases.len()).copied(), Vec::new());
        for (&case, &block) in cases.iter().zip(&blocks) {
            let case = self.integer(case)?;
            match self.e.constant(case.value) {
                Some(number) => constants.push((number, block)),
                None => {
                    let is_equal = self.e.ins().icmp(IntCC::Equal, value.value, case.value);
                    self.e.leave_if(is_equal, block, &[]);
                }
            }
        }
        self.e.switch(value.value, constants, otherwise);
        Ok(())
    }

    fn switch_enum(&mut self, value: ValueId, cases: CaseList, targets: &[BlockId]) -> Result {
        let (values, repr) = self.typed(value)?;
        let (view, listed) = (self.view, self.view.cx()[cases].len().min(targets.len()));
        let mut edges: Vec<Block> = targets.iter().map(|_| self.e.block()).collect();
        for (position, first) in first_twins(view, &targets[..listed]).into_iter().enumerate() {
            edges[position] = edges[first];
        }
        let picks = self.picks(&repr, cases, &edges)?;
        self.e.switch_case(&repr, &values, &picks)?;
        let mut cases_of: HashMap<Block, usize> =
            picks.iter().zip(0..).filter_map(|(pick, case)| Some(((*pick)?, case))).collect();
        for (position, (&edge, &target)) in edges.iter().zip(targets).enumerate() {
            let Some(case) = cases_of.remove(&edge) else { continue };
            self.e.enter(edge);
            // The default gets the whole enum, or the payload if only one case is left.
            let is_whole = position == listed
                && view.args(target).iter().all(|&arg| view.ty(arg) == view.ty(value));
            let is_shared =
                edges[position + 1..].iter().take(NEIGHBORS).any(|&other| other == edge);
            let payload = match repr.part(case)?.repr.is_reference() {
                _ if is_whole => values.clone(),
                true if is_shared && repr.cases()?.in_reference => {
                    one(self.e.without_tag(values[0]))
                }
                _ => self.e.payload(&repr, case, &values)?,
            };
            self.go_to(target, &payload)?;
        }
        Ok(())
    }
}
