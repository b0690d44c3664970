//! Calls, returns and errors.

use std::rc::Rc;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, FuncRef, InstBuilder, Value};
use ir_concrete::Method;
use ir_core::Type;

use super::{Emitter, ROUTINES, Values};
use crate::abi::Abi;
use crate::error::Result;
use crate::program::RoutineId;
use crate::repr::Repr;
use crate::routine::Routine;

#[derive(Clone)]
pub enum Callee {
    Routine(RoutineId),
    Pointer(Value, Rc<Abi>),
}

/// What a call gives back.
pub struct Returned {
    /// Zero unless it has thrown. A callee that cannot throw has none.
    pub status: Option<Value>,
    pub values: Values,
}

impl Emitter<'_, '_> {
    pub fn routine(&mut self, routine: Routine) -> Result<Callee> {
        self.program.request(routine).map(Callee::Routine)
    }

    /// `method`, with the generic arguments that it still lacks from those of a call.
    pub fn instance(&mut self, method: &Method, call: &[Type]) -> Result<RoutineId> {
        let args = self.program.concrete.with_arguments(method.function, &method.bound, call);
        args.iter().try_for_each(|&ty| self.program.census.admit(&self.program.concrete, ty))?;
        self.program.check_callable(method.function)?;
        self.program.request(Routine::Instance(method.function, args))
    }

    pub fn abi_of(&self, callee: &Callee) -> Rc<Abi> {
        match callee {
            Callee::Routine(id) => self.program.routines[id.0].abi.clone(),
            Callee::Pointer(_, abi) => abi.clone(),
        }
    }

    fn import_signature(&mut self, abi: &Abi) -> ir::SigRef {
        self.builder.import_signature(abi.signature(self.program.target.default_call_conv))
    }

    fn import(&mut self, id: RoutineId) -> FuncRef {
        if !self.is_doomed {
            self.notes.needs.push(id);
        }
        if let Some(&known) = self.imported.get(&id) {
            return known;
        }
        let definition = &self.program.routines[id.0];
        let colocated = !matches!(definition.routine, Routine::Import(..));
        let signature = self.import_signature(&definition.abi.clone());
        let name = ir::UserExternalName::new(ROUTINES, id.0 as u32);
        let name = ir::ExternalName::user(self.builder.func.declare_imported_user_function(name));
        let data = ir::ExtFuncData { name, signature, colocated, patchable: false };
        *self.imported.entry(id).or_insert(self.builder.import_function(data))
    }

    pub fn code_address(&mut self, routine: Routine) -> Result<Value> {
        let id = self.program.request(routine)?;
        let function = self.import(id);
        Ok(self.ins().func_addr(I64, function))
    }

    pub fn call(&mut self, callee: &Callee, args: &[Value]) -> Result<Returned> {
        let abi = self.abi_of(callee);
        self.expect(args, abi.params.iter().copied())?;
        let area = abi.returns_in_memory().then(|| self.stack_slot(8 * abi.results.len() as u32));
        let args: Values = args.iter().copied().chain(area).collect();
        let call = match *callee {
            Callee::Routine(id) => {
                let function = self.import(id);
                self.ins().call(function, &args)
            }
            Callee::Pointer(code, _) => {
                let signature = self.import_signature(&abi);
                self.ins().call_indirect(signature, code, &args)
            }
        };
        let mut values = Values::from_slice(self.builder.inst_results(call));
        let status = abi.has_status.then(|| values.remove(0));
        if let Some(area) = area {
            values.extend(abi.results.iter().zip(0..).map(|(&ty, at)| self.read(ty, area, 8 * at)));
        }
        Ok(Returned { status, values })
    }

    pub fn call_routine(&mut self, routine: Routine, args: &[Value]) -> Result<Values> {
        let callee = self.routine(routine)?;
        Ok(self.call(&callee, args)?.values)
    }

    pub fn call_c(&mut self, name: &str, abi: Abi, args: &[Value]) -> Result<Values> {
        self.call_routine(Routine::Import(name.to_owned(), abi), args)
    }

    /// Returns what `callee` returns, without keeping this frame if the conventions allow that.
    pub fn tail_call(&mut self, callee: &Callee, args: &[Value]) -> Result {
        let abi = self.abi_of(callee);
        if !self.abi.can_jump_to(&abi) {
            let Returned { status, values } = self.call(callee, args)?;
            return self.leave(status, &values);
        }
        self.expect(args, abi.params.iter().copied())?;
        let all: Values = args.iter().copied().chain(self.result_area).collect();
        match *callee {
            Callee::Routine(id) if id == self.id => self.jump(self.start, args),
            Callee::Routine(id) => {
                let function = self.import(id);
                self.ins().return_call(function, &all);
            }
            Callee::Pointer(code, _) => {
                let signature = self.import_signature(&abi);
                self.ins().return_call_indirect(signature, code, &all);
            }
        }
        self.enter_dead_code();
        Ok(())
    }

    pub fn tail_call_routine(&mut self, routine: Routine, args: &[Value]) -> Result {
        let callee = self.routine(routine)?;
        self.tail_call(&callee, args)
    }

    pub fn finish_with(&mut self, values: &[Value]) -> Result {
        self.leave(None, values)
    }

    /// Returns `values`, or throws if there is a `status` that is not zero.
    pub fn leave(&mut self, status: Option<Value>, values: &[Value]) -> Result {
        self.expect(values, self.abi.results.iter().copied())?;
        let status = self.abi.has_status.then(|| status.unwrap_or_else(|| self.word(0u64)));
        let mut all: Values = status.into_iter().collect();
        match self.result_area {
            Some(area) => {
                values.iter().zip(0..).for_each(|(&value, at)| self.write(value, area, 8 * at))
            }
            None => all.extend_from_slice(values),
        }
        self.ins().return_(&all);
        self.enter_dead_code();
        Ok(())
    }

    /// The status that throws `error`.
    pub fn status_of(&mut self, repr: &Repr, error: &[Value]) -> Result<Value> {
        if repr.is_reference() {
            return Ok(error[0]);
        }
        if repr.slots.is_empty() {
            return Ok(self.word(1u64));
        }
        let cell = self.allocate(repr.layout.size)?;
        self.store(&repr.slots, error, cell, 0);
        Ok(cell)
    }

    /// The error that `status` throws.
    pub fn error_of(&mut self, repr: &Repr, status: Value) -> Result<Values> {
        if repr.is_reference() {
            return Ok(Values::from_slice(&[status]));
        }
        let error = self.load(&repr.slots, status, 0);
        if !repr.slots.is_empty() {
            self.free(status, repr.layout.size)?;
        }
        Ok(error)
    }
}
