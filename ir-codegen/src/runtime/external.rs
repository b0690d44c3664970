//! What stands in for a function without a body.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::library;
use ir_core::types::FunctionType;
use ir_core::{FunctionId, Implementation, Type};

use super::numbers::Number;
use crate::emit::Emitter;
use crate::emit::integers::{Int, Sign};
use crate::error::{Obstacle, Result, unsupported};
use crate::hosts::Request;
use crate::program::{Host, Program};
use crate::routine::Routine;

const STRING_LITERALS: [&str; 2] =
    ["$sSS21_builtinStringLiteral17utf8CodeUnitCount7isASCIISSBp_BwBi1_tcfC", "$sS2SycfC"];
/// A `String` is a count and an object. The top bits of the object say whether it never dies, and
/// whether the two words hold the text itself. Otherwise the text comes after the object's header.
const IS_IMMORTAL: i64 = 1 << 63;
const IS_SMALL: i64 = 1 << 61;
const STRING_HEADER: i64 = 32;

enum StandIn {
    /// The closure at this position among those of a JIT's embedder.
    Closure(usize),
    C,
    Library(library::Function),
    /// It reports a fatal error.
    Stop,
    /// It makes a `String` of a literal, or an empty one: the message of a fatal error.
    Literal,
}

impl Program<'_> {
    fn stand_in(&self, function: FunctionId) -> Result<StandIn> {
        let header = self.concrete.module.header(function);
        let name = &self.concrete.module.cx[header.name];
        if matches!(header.implementation, Implementation::Unread(_)) {
            return unsupported(format!("@{name} holds an unknown instruction"));
        }
        let is_swift = ["$", "swift_", "_swift"].iter().any(|prefix| name.starts_with(prefix));
        Ok(match &self.host {
            Host::Jit { closures, .. }
                if let Some(at) = closures.iter().position(|it| it == name) =>
            {
                StandIn::Closure(at)
            }
            Host::Jit { symbols, .. } if symbols.contains(name) => StandIn::C,
            _ if let Some(function) = library::Function::named(name) => StandIn::Library(function),
            _ if STRING_LITERALS.contains(&name) => StandIn::Literal,
            Host::Process if !is_swift && !name.contains('\0') && header.env.generics.is_none() => {
                StandIn::C
            }
            _ if self.concrete.stops_program(function) => StandIn::Stop,
            _ => {
                let whose = if is_swift { "; Swift's library is not linked" } else { "" };
                return Err(Obstacle::MissingFunction(format!("@{name} has no body{whose}")));
            }
        })
    }

    /// Checks that there is code for `function`, so that an error can name its caller.
    pub fn check_callable(&self, function: FunctionId) -> Result {
        match self.concrete.module.body(function) {
            Some(_) => Ok(()),
            None => self.stand_in(function).map(drop),
        }
    }
}

impl Emitter<'_, '_> {
    pub fn define_external(&mut self, function: FunctionId, args: &[Type]) -> Result {
        let module = self.program.concrete.module;
        let header = module.header(function);
        let (name, ty) =
            (&module.cx[header.name], self.program.function_type(header.ty.ty.ty(), args)?);
        match self.program.stand_in(function)? {
            StandIn::Closure(position) => self.call_closure_of_host(position, &ty),
            StandIn::C => {
                let import = Routine::Import(name.to_owned(), self.abi.in_c()?);
                self.tail_call_routine(import, &self.params.clone())
            }
            StandIn::Library(function) => self.define_library(function, &ty),
            StandIn::Stop => self.define_stop(name, &ty),
            StandIn::Literal => {
                let [start, count] = if let [start, count, _] = self.params[..] {
                    [start, count]
                } else {
                    self.text(b"")
                };
                let object = self.offset(start, -STRING_HEADER);
                let object = self.ins().bor_imm_s(object, IS_IMMORTAL);
                self.finish_with(&[count, object])
            }
        }
    }

    fn call_closure_of_host(&mut self, position: usize, ty: &FunctionType) -> Result {
        let misfit =
            |_| Obstacle::Unsupported("a host function takes and returns only numbers".to_owned());
        let call = self.incoming(ty)?;
        for argument in call.arguments.iter().filter(|argument| !argument.values.is_empty()) {
            let number = self.number(&argument.repr, &argument.values).map_err(misfit)?;
            let word = self.number_as_word(number);
            self.ask_host(Request::Argument, word)?;
        }
        let position = self.word(position as u64);
        let value = self.ask_host(Request::Call, position)?.ok_or(Obstacle::Misfit)?;
        let has_failed = self.ask_host(Request::HasFailed, position)?.ok_or(Obstacle::Misfit)?;
        let done = self.rarely_if(has_failed);
        self.stop()?;
        self.enter(done);
        let result = match call.result.slots[..] {
            [] => Default::default(),
            [slot] if slot.scalar.is_float() => {
                self.repack(&[value], &[crate::repr::Slot::WORD], &[slot])
            }
            _ => {
                let number = Number::Int(Int { value, bits: I64.bits() }, Sign::Signed);
                self.number_as(number, &call.result, false).map_err(misfit)?
            }
        };
        self.finish_call(&call, &result)
    }

    /// The address and the length of the text of a `String`.
    fn string_bytes(&mut self, count: Value, object: Value) -> [Value; 2] {
        let inline = self.stack_slot(16);
        self.write(count, inline, 0);
        self.write(object, inline, 8);
        let (top, is_small) =
            (self.ins().ushr_imm_u(object, 56), self.ins().band_imm_s(object, IS_SMALL));
        let small = [inline, self.ins().band_imm_u(top, 15)];
        let address = self.ins().band_imm_u(object, (1 << 56) - 1);
        let large =
            [self.offset(address, STRING_HEADER), self.ins().band_imm_u(count, (1 << 48) - 1)];
        [0, 1].map(|part| self.ins().select(is_small, small[part], large[part]))
    }

    /// Traps with the first two texts among the arguments: what has failed, and why.
    fn define_stop(&mut self, name: &str, ty: &FunctionType) -> Result {
        let call = self.incoming(ty)?;
        let mut texts = Vec::new();
        for argument in call.arguments.iter().take(2) {
            match (
                self.program.concrete.library_name(argument.repr.layout.ty),
                &argument.values[..],
            ) {
                (Some("StaticString"), &[start, count, _]) => texts.push([start, count]),
                (Some("String"), &[count, object]) => texts.push(self.string_bytes(count, object)),
                _ => {}
            }
        }
        if texts.is_empty() {
            self.fail(&format!("@{name} stops the program"));
            return Ok(());
        }
        for (position, text) in texts.into_iter().enumerate() {
            let done = self.only_if(text[1]);
            if position > 0 {
                self.report(": ")?;
            }
            self.call_routine(Routine::Report, &text)?;
            self.merge(done, &[]);
        }
        self.stop()
    }
}
