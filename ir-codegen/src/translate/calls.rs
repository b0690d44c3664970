//! Calls and closures.

use std::rc::Rc;

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I64;
use ir_core::inst::TryApply;
use ir_core::types::{BuiltinType, Convention, Representation, TypeKind};
use ir_core::{Flag, Inst, Name, TypeList, ValueId};

use super::callees::Resolved;
use super::{Translated, Translator, nothing, one};
use crate::emit::Values;
use crate::emit::calls::Returned;
use crate::error::{Obstacle, Result, unsupported};
use crate::runtime::closures::{Capture, Forwarder, Target};

impl Translator<'_, '_, '_> {
    pub(super) fn call(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::FunctionRef(_)
            | Inst::DynamicFunctionRef(_)
            | Inst::SuperMethod(_)
            | Inst::WitnessMethod(_) => Ok(Values::new()),
            // The object need not be alive at the call.
            Inst::ClassMethod(method) => {
                let (word, repr) = (self.word(method.object)?, self.repr(method.object)?);
                Ok(one(if repr.is_reference() { self.e.number_of(word) } else { word }))
            }
            Inst::Apply(apply) => self.apply(&apply.args, |_, returned| Ok(returned.values)),
            // A coroutine that allocates its own frame has one more result, for freeing it.
            Inst::BeginApply(apply) => self.apply(&apply.args, |this, returned| {
                let results = this.all_scalars(this.view.results(this.inst))?;
                let more = this.e.zeros(results.into_iter().skip(returned.values.len()));
                Ok([returned.values, more].concat().into())
            }),
            Inst::TryApply(apply) => self
                .apply(&apply.args, |this, returned| this.branch_on(returned, apply).map(nothing)),
            Inst::SlotApply(apply) if self.view.ty(apply.slot).is_address() => {
                unsupported("an error slot is in memory; run `promote-error-slots`")
            }
            Inst::SlotApply(apply) => self.apply(&apply.args, |this, returned| {
                let slot = this.fill_slot(apply.slot, returned.status)?;
                Ok([returned.values, slot].concat().into())
            }),
            Inst::EndApply(end) => self.resume(end.token, false),
            Inst::AbortApply(abort) => self.resume(abort.token, true),
            Inst::PartialApply(apply) => {
                self.with_callee(apply.callee, apply.substitutions, vec![I64; 2], |this, callee| {
                    this.partial_apply(callee, &apply.args)
                })
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// Makes the instruction's call, and lets `finish` turn what that gives back into its results.
    fn apply(
        &mut self,
        args: &[ValueId],
        mut finish: impl FnMut(&mut Self, Returned) -> Result<Values>,
    ) -> Result<Values> {
        let callee = self.view.operand(self.inst, 0);
        let substitutions = self.view.call_substitutions(self.inst).unwrap_or(TypeList::EMPTY);
        let results = self.all_scalars(self.view.results(self.inst))?;
        let (args, is_last) = (self.get_all(args)?, self.is_tail_call());
        self.with_callee(callee, substitutions, results.clone(), |this, callee| {
            let (callee, context) = this.code_of(callee)?;
            let args: Values = context.into_iter().chain(args.iter().copied()).collect();
            if is_last && this.e.abi.can_jump_to(&this.e.abi_of(&callee)) {
                this.e.tail_call(&callee, &args)?;
                return Ok(this.e.zeros(results.iter().copied()));
            }
            let returned = this.e.call(&callee, &args)?;
            finish(this, returned)
        })
    }

    /// Goes to the successor of `apply` for what its call has done.
    fn branch_on(&mut self, returned: Returned, apply: &TryApply) -> Result {
        if let Some(status) = returned.status {
            let normal = self.e.rarely_if(status);
            let error = match self.view.args(apply.error) {
                &[error] => self.repr(error).and_then(|repr| self.e.error_of(&repr, status))?,
                _ => Values::new(),
            };
            self.go_to(apply.error, &error)?;
            self.e.enter(normal);
        }
        self.go_to(apply.normal, &returned.values)
    }

    /// The error slot, of the type of `slot`, after a call with this status.
    fn fill_slot(&mut self, slot: ValueId, status: Option<Value>) -> Result<Values> {
        let repr = self.repr(slot)?;
        let (some, empty) =
            (repr.case(Name::SOME)?, self.e.make_enum(&repr, repr.case(Name::NONE)?, &[])?);
        let Some(status) = status else { return Ok(empty) };
        if repr.part(some)?.repr.is_reference() {
            return Ok(one(status));
        }
        let (thrown, done) = (self.e.cold_block(), self.e.block_with(repr.scalars()));
        self.e.branch(status, (thrown, &[]), (done, &empty));
        self.e.enter(thrown);
        let error = self.e.error_of(&repr.part(some)?.repr, status)?;
        let filled = self.e.make_enum(&repr, some, &error)?;
        Ok(self.e.merge(done, &filled))
    }

    fn partial_apply(&mut self, callee: Resolved, args: &[ValueId]) -> Result<Values> {
        let (view, on_stack) = (self.view, self.has(Flag::OnStack));
        let ty = view.callee_type(self.inst).ok_or(Obstacle::Misfit)?;
        let (mut captures, mut types, mut values) = (Vec::new(), Vec::new(), Values::new());
        for (position, &arg) in args.iter().enumerate() {
            let convention = ty.argument(position, args.len()).ok_or(Obstacle::Misfit)?.convention;
            let (is_address, is_consumed) = (view.ty(arg).is_address(), convention.is_consumed());
            let keeps_address = is_address && (convention.is_inout() || on_stack && !is_consumed);
            if keeps_address {
                types.push(view.cx().ty(TypeKind::Builtin(BuiltinType::RawPointer)));
                values.push(self.word(arg)?);
            } else {
                let (captured, repr) = self.typed(arg)?;
                types.push(repr.layout.ty);
                values.extend(captured);
            }
            captures.push(Capture { is_lent: is_address && !keeps_address, is_consumed });
        }
        let captured = self.all_scalars(args.iter().copied())?.len();
        let (direct, target) = match callee {
            Resolved::Routine(id) => {
                ((*self.e.program.routines[id.0].abi).clone(), Target::Routine(id))
            }
            Resolved::Value(_) if ty.repr == Representation::C => {
                return unsupported("a C function pointer is partially applied");
            }
            Resolved::Value(value) => {
                let (function, repr) = self.typed(value)?;
                types.push(repr.layout.ty);
                values.extend(function);
                let direct = self.e.program.function_type(repr.layout.ty, &[])?;
                let direct = self.e.program.abi(&direct)?;
                let abi = Rc::new(self.e.program.value_abi(&direct, 0));
                (direct, Target::Value(abi, ty.repr == Representation::Thick(Convention::Owned)))
            }
        };
        let (abi, contents) = (self.e.program.value_abi(&direct, captured), view.cx().tuple(types));
        let is_consumed = !self.has(Flag::CalleeGuaranteed);
        self.e.make_closure(
            Forwarder { abi, target, contents, captures, on_stack, is_consumed },
            &values,
        )
    }
}
