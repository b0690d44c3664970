//! Works out which code a function value or a method is.
//!
//! There are no vtables or witness tables. A witness is known once the generic arguments are, and
//! the call of a method switches over the classes that have instances.

use std::rc::Rc;

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I64;
use ir_concrete::{Method, keeps_bytes};
use ir_core::inst::{DynamicFunctionRef, FunctionRef, WitnessMethod};
use ir_core::types::{Representation, TypeKind};
use ir_core::{Inst, InstId, Member, Opcode, Type, TypeList, ValueId, View};

use super::{Translator, one};
use crate::census::Fact;
use crate::emit::Values;
use crate::emit::calls::Callee;
use crate::error::{Obstacle, Result, unsupported};
use crate::program::RoutineId;
use crate::repr::Scalar;
use crate::routine::Routine;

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
        let code =
            self.with_callee(value, TypeList::EMPTY, vec![I64], |this, callee| match callee {
                Resolved::Routine(id) if ty.repr == Representation::C => {
                    this.e.code_address(Routine::FromC(id)).map(one)
                }
                Resolved::Routine(id) => this.e.thin_function(id).map(one),
                Resolved::Value(_) => Err(Obstacle::Misfit),
            })?;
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
            Some(
                Inst::FunctionRef(FunctionRef { function, .. })
                | Inst::DynamicFunctionRef(DynamicFunctionRef { function, .. }),
            ) => self.e.program.concrete.function(function)?.into(),
            Some(Inst::SuperMethod(method)) => {
                let receiver = self.type_of(method.object);
                self.e.program.concrete.super_method(receiver, method.method)?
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

    /// Each class that `receiver` may have, with its implementation of `method`.
    fn overrides(&mut self, receiver: ValueId, method: Member) -> Result<Vec<(Type, Method)>> {
        let ty = self.type_of(receiver);
        let (class, fact) = match *self.view.types().kind(ty) {
            TypeKind::Metatype { instance, .. } => (instance, Fact::Named),
            _ => (ty, Fact::Allocated),
        };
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
}
