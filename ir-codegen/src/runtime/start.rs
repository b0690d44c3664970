//! The ways into a program: `main`, calls from C, and calls from the embedder of a JIT.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use ir_core::FunctionId;

use crate::abi::Abi;
use crate::emit::Emitter;
use crate::emit::calls::Callee;

use crate::error::{Result, unsupported};
use crate::program::{Host, RoutineId};
use crate::repr::Repr;
use crate::routine::Routine;

/// More than any `pthread_attr_t` takes.
const THREAD_ATTRIBUTES: u32 = 128;

impl Emitter<'_, '_> {
    pub fn define_from_c(&mut self, target: RoutineId) -> Result {
        self.call_routine(Routine::Startup, &[])?;
        self.tail_call(&Callee::Routine(target), &self.params.clone())
    }

    /// What the entry `function` returns.
    fn entry_result(&mut self, function: FunctionId) -> Result<Rc<Repr>> {
        let concrete = &self.program.concrete;
        let (header, types) = (concrete.module.header(function), concrete.types);
        if concrete.generic_parameter_count(function) > 0 {
            return unsupported("a generic function cannot be an entry");
        }
        let ty = self.program.function_type(header.ty.ty.ty(), &[])?;
        if ty.parts().any(|part| part.convention.is_indirect()) || ty.coroutine.is_some() {
            return unsupported("an entry must take and return values, not addresses");
        }
        self.repr(types.result_type(ty.direct_results()))
    }

    pub fn define_run(&mut self, function: FunctionId) -> Result {
        let (words, result) = (self.params[0], self.entry_result(function)?);
        let callee = Callee::Routine(self.instance(&function.into(), &[])?);
        let abi = self.abi_of(&callee);
        let args: Vec<Value> =
            abi.params.iter().zip(0..).map(|(&ty, at)| self.read(ty, words, 8 * at)).collect();
        self.call_routine(Routine::Startup, &[])?;
        let returned = self.call(&callee, &args)?;
        if let Some(status) = returned.status {
            self.fail_if(status, "the entry function has thrown an error");
        }
        let word = match self.number(&result, &returned.values) {
            Ok(number) => self.number_as_word(number),
            Err(_) => self.word(0u64),
        };
        self.release(&result, &returned.values)?;
        if self.program.options.check_leaks {
            self.check_leaks()?;
        }
        self.write(word, words, 0);
        self.finish_with(&[words])
    }

    pub fn define_launch(&mut self, function: FunctionId) -> Result {
        let (words, zero) = (self.params[0], self.word(0u64));
        let (attributes, thread) = (self.stack_slot(THREAD_ATTRIBUTES), self.stack_slot(8));
        let (size, run) =
            (self.word(self.program.options.stack), self.code_address(Routine::Run(function))?);
        let call = |this: &mut Self, name, args: &[Value]| {
            this.call_c(name, Abi::c(&vec![I64; args.len()], &[I32]), args)
                .map(|results| results[0])
        };
        call(self, "pthread_attr_init", &[attributes])?;
        call(self, "pthread_attr_setstacksize", &[attributes, size])?;
        let error = call(self, "pthread_create", &[thread, attributes, run, words])?;
        call(self, "pthread_attr_destroy", &[attributes])?;
        let started = self.rarely_if(error);
        // Address space may be limited. A process then makes do with the stack that it has.
        if matches!(self.program.host, Host::Process) {
            self.call_routine(Routine::Run(function), &[words])?;
        }
        self.finish_with(&[zero])?;
        self.enter(started);
        let thread = self.read(I64, thread, 0);
        call(self, "pthread_join", &[thread, zero])?;
        self.finish_with(&[words])
    }

    /// `main` gives the exit status. The result of any other entry is printed.
    pub fn define_main(&mut self, function: FunctionId) -> Result {
        let (module, result) = (self.program.concrete.module, self.entry_result(function)?);
        let is_main = &module.cx[module.header(function).name] == "main";
        let params = self.program.abi_of(&Routine::Instance(function, Vec::new()))?.params;
        if !(params.is_empty() || is_main && params == [I32, I64]) {
            return unsupported(
                "the entry of a program takes no arguments, or those of C's `main`",
            );
        }
        let words = self.stack_slot(16);
        self.write(self.params[0], words, 0);
        self.write(self.params[1], words, 8);
        self.call_routine(Routine::Launch(function), &[words])?;
        let word = self.read(I64, words, 0);
        if is_main {
            let status = self.resize(word, I32);
            return self.finish_with(&[status]);
        }
        if self.program.concrete.range(&result.layout).is_some() {
            self.print_number(word, !self.program.concrete.is_unsigned(&result.layout))?;
        }
        let status = self.zero(I32);
        self.finish_with(&[status])
    }

    fn print_number(&mut self, mut number: Value, is_signed: bool) -> Result {
        let [minus, newline] = [b'-', b'\n'].map(|byte| self.word(byte));
        if is_signed {
            let is_negative = self.compare(IntCC::SignedLessThan, number, 0u64);
            let digits = self.only_if(is_negative);
            self.put_byte(minus)?;
            self.merge(digits, &[]);
            number = self.ins().iabs(number);
        }
        self.call_routine(Routine::WriteNumber { to_output: true }, &[number])?;
        self.put_byte(newline)
    }
}
