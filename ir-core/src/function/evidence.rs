//! The uses in a function that show whether a type is trivial.

use crate::types::Fact;
use crate::{Flag, InstId, Opcode, Ownership, ValueId, View};

impl View<'_> {
    /// Calls `observe` with each value whose use shows whether its type is trivial, where the
    /// declarations do not say.
    pub fn for_each_evidence(self, mut observe: impl FnMut(ValueId, bool)) {
        if !self.has_ownership() {
            return;
        }
        let types = self.types();
        let mut observe = |value: ValueId, trivial| {
            if !self.ty(value).is_unknown()
                && types.properties(self.ty(value).ty()).trivial == Fact::Unknown
            {
                observe(value, trivial);
            }
        };
        for block in self.blocks() {
            for &arg in self.args(block).iter().filter(|&&arg| !self.ty(arg).is_address()) {
                match self.ownership(arg) {
                    // Any other argument may be an enum that happens to have no payload.
                    Ownership::None
                        if self.is_parameter(arg)
                            && self.argument_flags(arg).ownership.is_none() =>
                    {
                        observe(arg, true)
                    }
                    Ownership::None => {}
                    _ => observe(arg, false),
                }
            }
            for inst in self.insts(block) {
                let flags = self.flags(inst);
                match self.opcode(inst) {
                    Opcode::Load | Opcode::Store if !flags.is_empty() => {
                        observe(self.operand(inst, 0), flags.has(Flag::Trivial))
                    }
                    Opcode::CopyValue | Opcode::DestroyValue | Opcode::LoadBorrow => {
                        observe(self.operand(inst, 0), false)
                    }
                    Opcode::Apply => self.observe_call(inst, &mut observe),
                    _ => {}
                }
            }
        }
    }

    /// A Swift function marks each direct parameter and result, unless its type is trivial.
    fn observe_call(self, call: InstId, observe: &mut impl FnMut(ValueId, bool)) {
        use crate::types::{Convention, FunctionType, Representation};
        let native = |repr| matches!(repr, Representation::Thin | Representation::Method);
        // Substitution can make a marked type trivial.
        let is_telling = |callee: &&FunctionType| native(callee.repr) && callee.generics.is_none();
        let Some(callee) = self.callee_type(call).filter(is_telling) else { return };
        let count = self.operands(call).len() - 1;
        let passed = self
            .operand_values(call)
            .skip(1)
            .enumerate()
            .map(|(position, arg)| (arg, callee.argument(position, count)));
        let returned =
            (self.result(call), callee.results.first().filter(|_| callee.results.len() == 1));
        for (value, part) in passed.chain([returned]) {
            match part.filter(|part| part.ty == self.ty(value).ty()).map(|part| part.convention) {
                Some(Convention::Unowned) => observe(value, true),
                Some(Convention::Owned | Convention::Guaranteed) => observe(value, false),
                _ => {}
            }
        }
    }
}
