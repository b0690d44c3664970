//! Functions, methods, calls and closures.
//!
//! There are no vtables or witness tables. A witness is known once the generic arguments are, and
//! the call of a method switches over the classes that have instances.

use std::rc::Rc;

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I64;
use ir_concrete::{Method, keeps_bytes};
use ir_core::inst::WitnessMethod;
use ir_core::types::{BuiltinType, Convention, Representation, TypeKind};
use ir_core::{Flag, Inst, InstId, Member, Name, Opcode, Type, TypeList, ValueId, View};

use super::{Translated, Translator, nothing, one};
use crate::census::Fact;
use crate::emit::Values;
use crate::emit::calls::{Callee, Returned};
use crate::error::{Obstacle, Result, unsupported};
use crate::program::RoutineId;
use crate::repr::Scalar;
use crate::routine::Routine;
use crate::runtime::closures::{Capture, Forwarder, Target};

/// What a callee has turned out to be.
pub enum Resolved {
    Routine(RoutineId),
    Value(ValueId),
}

/// The instruction that names the function that `value` is.
fn naming_instruction(view: View<'_>, value: ValueId) -> Option<InstId> {
    use Opcode::*;
    let names = |&inst: &InstId| {
        matches!(
            view.opcode(inst),
            FunctionRef | DynamicFunctionRef | WitnessMethod | ClassMethod | SuperMethod
        )
    };
    view.def_inst(value).filter(names)
}

/// Whether `view` calls or applies a function value that may throw.
pub fn calls_throwing_value(view: View<'_>) -> bool {
    view.all_insts().any(|inst| {
        view.callee_type(inst).is_some_and(|callee| callee.error.is_some())
            && naming_instruction(view, view.operand(inst, 0)).is_none()
    })
}

impl Translator<'_, '_, '_> {
    pub(super) fn call(&mut self, inst: &Inst) -> Translated {
        let results = |this: &mut Self| this.all_scalars(this.view.results(this.inst));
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
            Inst::Apply(apply) => {
                let results = results(self)?;
                self.apply(
                    apply.callee,
                    apply.substitutions,
                    &apply.args,
                    results,
                    |_, returned| Ok(returned.values),
                )
            }
            Inst::BeginApply(apply) => {
                let results = results(self)?;
                self.apply(
                    apply.callee,
                    apply.substitutions,
                    &apply.args,
                    results.clone(),
                    |this, returned| {
                        // A coroutine that allocates its own frame has one more result, for freeing it.
                        let more =
                            this.e.zeros(results.iter().copied().skip(returned.values.len()));
                        Ok([returned.values, more].concat().into())
                    },
                )
            }
            Inst::TryApply(apply) => self.apply(
                apply.callee,
                apply.substitutions,
                &apply.args,
                Vec::new(),
                |this, returned| {
                    if let Some(status) = returned.status {
                        let normal = this.e.rarely_if(status);
                        let error = match this.view.args(apply.error) {
                            &[error] => {
                                this.repr(error).and_then(|repr| this.e.error_of(&repr, status))?
                            }
                            _ => Values::new(),
                        };
                        this.go_to(apply.error, &error)?;
                        this.e.enter(normal);
                    }
                    this.go_to(apply.normal, &returned.values).map(nothing)
                },
            ),
            Inst::SlotApply(apply) if self.view.ty(apply.slot).is_address() => {
                unsupported("an error slot is in memory; run `promote-error-slots`")
            }
            Inst::SlotApply(apply) => {
                let results = results(self)?;
                self.apply(
                    apply.callee,
                    apply.substitutions,
                    &apply.args,
                    results,
                    |this, returned| {
                        let slot = this.fill_slot(apply.slot, returned.status)?;
                        Ok([returned.values, slot].concat().into())
                    },
                )
            }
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

    /// Whether `value` is a function that its instruction only names.
    pub(super) fn names_function(&self, value: ValueId) -> bool {
        naming_instruction(self.view, value)
            .is_some_and(|inst| self.view.opcode(inst) != Opcode::ClassMethod)
    }

    /// The code of `value`, if an instruction names it. A generic function has none.
    pub(super) fn function_value(&mut self, value: ValueId) -> Result<Option<Value>> {
        let view = self.view;
        let Some(ty) = naming_instruction(view, value)
            .and_then(|_| view.types().function(view.ty(value).ty()))
        else {
            return Ok(None);
        };
        if ty.generics.is_some() {
            return Ok(Some(self.e.word(0u64)));
        }
        let code = self.with_callee(
            value,
            view.cx().type_list(&[]),
            vec![I64],
            |this, callee| match callee {
                Resolved::Routine(id) if ty.repr == Representation::C => {
                    this.e.code_address(Routine::FromC(id)).map(one)
                }
                Resolved::Routine(id) => this.e.thin_function(id).map(one),
                Resolved::Value(_) => Err(Obstacle::Misfit),
            },
        )?;
        Ok(Some(code[0]))
    }

    /// Writes `act` for each function that `callee` may be, and gives its `results`.
    pub(super) fn with_callee(
        &mut self,
        callee: ValueId,
        substitutions: TypeList,
        results: Vec<Scalar>,
        mut act: impl FnMut(&mut Self, Resolved) -> Result<Values>,
    ) -> Result<Values> {
        let view = self.view;
        let args: Vec<Type> =
            view.cx()[substitutions].iter().map(|arg| self.formal(arg.ty.ty())).collect();
        let converted = |&value: &ValueId| {
            let inst = view.def_inst(value).filter(|&inst| keeps_bytes(view.opcode(inst)));
            inst.filter(|_| !args.is_empty()).map(|inst| view.operand(inst, 0))
        };
        let source = std::iter::successors(Some(callee), converted).last().unwrap_or(callee);
        let method = match naming_instruction(view, source).and_then(|inst| view.decode(inst)) {
            Some(Inst::FunctionRef(reference)) => self.named(reference.function)?,
            Some(Inst::DynamicFunctionRef(reference)) => self.named(reference.function)?,
            Some(Inst::SuperMethod(method)) => {
                let class = self.instance_type(method.object).0;
                let superclass = view.types().superclass(class).ok_or(Obstacle::Misfit)?;
                self.e.program.concrete.class_method(superclass, method.method)?
            }
            Some(Inst::WitnessMethod(method)) => {
                let witness = self.witness(&method, &args)?;
                return act(self, Resolved::Routine(witness));
            }
            Some(Inst::ClassMethod(method)) => {
                let (number, overrides) =
                    (self.registers(source)?[0], self.overrides(method.object, method.method)?);
                let arms = self.e.switch_types(number, overrides, None)?;
                return Ok(self.in_arms(arms, results, |this, method| {
                    let routine = this.e.instance(&method, &args)?;
                    act(this, Resolved::Routine(routine))
                }));
            }
            _ if !args.is_empty() => return unsupported("a generic function is passed as a value"),
            _ => return act(self, Resolved::Value(callee)),
        };
        let routine = self.e.instance(&method, &args)?;
        act(self, Resolved::Routine(routine))
    }

    fn named(&self, name: Name) -> Result<Method> {
        let missing = || {
            Obstacle::MissingFunction(format!("there is no function @{}", &self.view.cx()[name]))
        };
        Ok(Method {
            function: self.view.module.find_function(name).ok_or_else(missing)?,
            bound: Vec::new(),
        })
    }

    /// The static class of an object or a metatype, and what is known of its dynamic one.
    fn instance_type(&mut self, receiver: ValueId) -> (Type, Fact) {
        let ty = self.type_of(receiver);
        match *self.view.types().kind(ty) {
            TypeKind::Metatype { instance, .. } => (instance, Fact::Named),
            _ => (ty, Fact::Allocated),
        }
    }

    /// Each class that `receiver` may have, with its implementation of `method`.
    fn overrides(&mut self, receiver: ValueId, method: Member) -> Result<Vec<(Type, Method)>> {
        let (class, fact) = self.instance_type(receiver);
        let (bound, mut all) = (self.e.bound(class), Vec::new());
        for class in self.e.ask(fact, bound) {
            match self.e.program.concrete.class_method(class, method) {
                Ok(found) => all.push((class, found)),
                Err(error) if bound.is_some() => return Err(error.into()),
                Err(_) => {}
            }
        }
        Ok(all)
    }

    fn witness(&mut self, method: &WitnessMethod, args: &[Type]) -> Result<RoutineId> {
        // Swift's optimizer may call it with another opened type, which it knows to be the same.
        let ty = args.first().copied().unwrap_or_else(|| self.formal(method.conforming));
        let concrete = &mut self.e.program.concrete;
        match concrete.witness_method(ty, method.method, args.len().saturating_sub(1)) {
            Ok(witness) => self.e.instance(&witness, args),
            Err(missing) => {
                let function = concrete.number_witness(ty, method.method).ok_or(missing)?;
                self.e.program.request(Routine::NumberWitness(function, method.ty.ty(), ty))
            }
        }
    }

    /// The code to call for `callee`, and the context to pass first.
    pub(super) fn code_of(&mut self, callee: Resolved) -> Result<(Callee, Option<Value>)> {
        let value = match callee {
            Resolved::Routine(id) => return Ok((Callee::Routine(id), None)),
            Resolved::Value(value) => value,
        };
        let (values, ty) = (self.get(value)?, self.type_of(value));
        let ty = self.e.program.function_type(ty, &[])?;
        let direct = self.e.program.abi(&ty)?;
        if ty.repr == Representation::C {
            return Ok((Callee::Pointer(values[0], Rc::new(direct.in_c()?)), None));
        }
        let context = values.get(1).copied().unwrap_or_else(|| self.e.word(0u64));
        Ok((
            Callee::Pointer(values[0], Rc::new(self.e.program.value_abi(&direct, 0))),
            Some(context),
        ))
    }

    /// Makes a call, and lets `finish` turn what it gives back into the `results`.
    fn apply(
        &mut self,
        callee: ValueId,
        substitutions: TypeList,
        args: &[ValueId],
        results: Vec<Scalar>,
        mut finish: impl FnMut(&mut Self, Returned) -> Result<Values>,
    ) -> Result<Values> {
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
