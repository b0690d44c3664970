//! What the program prints, and how it stops at a trap.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use crate::abi::Abi;
use crate::emit::Emitter;
use crate::error::Result;
use crate::hosts::{HOOK, Request};
use crate::program::Host;
use crate::routine::Routine;

const STANDARD_ERROR: i64 = 2;

impl Emitter<'_, '_> {
    /// Asks the embedder's side of a JIT for something. A process has no such side.
    pub fn ask_host(&mut self, request: Request, argument: Value) -> Result<Option<Value>> {
        let Host::Jit { key, .. } = self.program.host else { return Ok(None) };
        let args = [self.word(key), self.word(request as u64), self.resize(argument, I64)];
        Ok(Some(self.call_c(HOOK, Abi::c(&[I64; 3], &[I64]), &args)?[0]))
    }

    pub fn put_byte(&mut self, byte: Value) -> Result {
        if self.ask_host(Request::Output, byte)?.is_none() {
            let options = self.program.options;
            let standard = if options.atomic { "putchar" } else { "putchar_unlocked" };
            let (name, byte) = (options.runtime.put_byte.as_deref(), self.resize(byte, I32));
            self.call_c(name.unwrap_or(standard), Abi::c(&[I32], &[I32]), &[byte])?;
        }
        Ok(())
    }

    /// Adds `text` to the message of a trap.
    pub fn report(&mut self, text: &str) -> Result {
        let text = self.text(text.as_bytes());
        self.call_routine(Routine::Report, &text).map(drop)
    }

    pub fn begin_report(&mut self) -> Result {
        match self.program.host {
            Host::Process if self.program.options.runtime.report.is_none() => {
                self.report("Fatal error: ")
            }
            _ => Ok(()),
        }
    }

    /// Ends the message of a trap, and the program.
    pub fn stop(&mut self) -> Result {
        let runtime = &self.program.options.runtime;
        let zero = self.word(0u64);
        // No frame of Rust is on the thread that a JIT runs on, so ending it skips nothing.
        if self.ask_host(Request::Trap, zero)?.is_some() {
            self.call_c("pthread_exit", Abi::c(&[I64], &[]), &[zero])?;
        } else {
            if runtime.report.is_none() {
                self.report("\n")?;
            }
            let status = self.ins().iconst(I32, 1);
            match &runtime.stop {
                Some(name) => self.call_c(name, Abi::c(&[], &[]), &[])?,
                None => self.call_c("exit", Abi::c(&[I32], &[]), &[status])?,
            };
        }
        self.enter_dead_code();
        Ok(())
    }

    pub fn define_report(&mut self) -> Result {
        let (text, length) = (self.params[0], self.params[1]);
        match (&self.program.host, &self.program.options.runtime.report) {
            (Host::Jit { .. }, _) => {
                let each = self.begin_loop(length);
                let address = self.ins().iadd(text, each.index);
                let byte = self.read(I8, address, 0);
                self.ask_host(Request::Report, byte)?;
                self.end_loop(each);
            }
            (_, Some(name)) => _ = self.call_c(name, Abi::c(&[I64; 2], &[]), &[text, length])?,
            (_, None) => {
                let (all, file) = (self.word(0u64), self.ins().iconst(I32, STANDARD_ERROR));
                self.call_c("fflush", Abi::c(&[I64], &[I32]), &[all])?;
                self.call_c("write", Abi::c(&[I32, I64, I64], &[I64]), &[file, text, length])?;
            }
        }
        self.finish_with(&[])
    }

    pub fn define_fail(&mut self) -> Result {
        self.begin_report()?;
        self.call_routine(Routine::Report, &self.params.clone())?;
        self.stop()
    }

    fn write_character(&mut self, character: Value, to_output: bool) -> Result {
        if to_output {
            return self.put_byte(character);
        }
        let (text, one) = (self.stack_slot(8), self.word(1u64));
        self.write(character, text, 0);
        self.call_routine(Routine::Report, &[text, one]).map(drop)
    }

    /// Writes an unsigned number.
    pub fn define_write_number(&mut self, to_output: bool) -> Result {
        let number = self.params[0];
        let has_more = self.compare(IntCC::UnsignedGreaterThan, number, 9u64);
        let (last, rest) = (self.only_if(has_more), self.ins().udiv_imm_u(number, 10));
        self.call_routine(Routine::WriteNumber { to_output }, &[rest])?;
        self.merge(last, &[]);
        let digit = self.ins().urem_imm_u(number, 10);
        let character = self.offset(digit, b'0');
        self.write_character(character, to_output)?;
        self.finish_with(&[])
    }
}
