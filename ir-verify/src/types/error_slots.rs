//! Error slots, against the errors of the functions that they are passed to.

use ir_core::types::FunctionType;
use ir_core::{InstId, SilType, ValueId};

use super::{Checked, Checker};

impl Checker<'_, '_> {
    pub(super) fn slot_apply(&mut self, inst: InstId) -> Checked {
        let Some(callee) = self.call(inst)? else { return Ok(()) };
        self.slot_for(inst, self.view.operand(inst, 1), callee)
    }

    pub(super) fn error_parameter(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        if view.first_inst(view.entry()) != Some(inst) {
            let problem = "is not the first instruction of its function";
            return self.misuse("wrong-call", inst, problem, "move it there, or use the first");
        }
        self.own.map_or(Ok(()), |own| self.slot_for(inst, view.result(inst), own))
    }

    pub(super) fn slot_return(&mut self, inst: InstId) -> Checked {
        let Some(own) = self.own else { return Ok(()) };
        self.slot_for(inst, self.view.operand(inst, 1), own)?;
        self.expect_operand(inst, 0, SilType::object(self.types.result_type(own.direct_results())))
    }

    fn slot_for(&mut self, inst: InstId, slot: ValueId, function: &FunctionType) -> Checked {
        let Some(ty) = self.types.error_slot(function) else {
            let problem = "is in a function that cannot throw";
            return self.misuse("wrong-exit", inst, problem, "add an `@error` result to its type");
        };
        self.expect_value(inst, slot, self.view.ty(slot).with(ty), || "the error needs".into())
    }
}
