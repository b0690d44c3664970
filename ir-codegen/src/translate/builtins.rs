//! The builtins on types and memory, and those that trap or run initializers.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::Transfer;
use ir_concrete::builtins::{self, ONCE_DONE, ONCE_RUNNING};
use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, Inst, TypeList};

use super::{Translated, Translator, nothing, one};
use crate::abi::Abi;
use crate::emit::Values;
use crate::emit::counting::Op;
use crate::emit::values::ACCESS;
use crate::error::{Obstacle, Result, unsupported};
use crate::repr::Repr;
use crate::routine::Routine;

impl Translator<'_, '_, '_> {
    pub(super) fn builtin(&mut self, inst: &Inst) -> Translated {
        let Inst::BuiltinCall(call) = inst else { return Ok(None) };
        if let Some(builtin) = call.name.builtin {
            if let Some(values) = self.integer_builtin(builtin)? {
                return Ok(Some(values));
            }
            if let Some(values) = self.float_builtin(builtin)? {
                return Ok(Some(values));
            }
            if let Some(values) = self.valued_builtin(builtin, call)? {
                return Ok(Some(values));
            }
            if self.effect_builtin(builtin, call)?.is_some() {
                return self.zero_results().map(Some);
            }
        }
        unsupported(format!("the builtin `{}` is not supported", &self.view.cx()[call.name.text]))
    }

    /// The builtin's first generic argument.
    fn element(&mut self, call: &BuiltinCall) -> Result<Rc<Repr>> {
        self.formal_repr(
            self.view.cx()[call.substitutions].first().ok_or(Obstacle::Misfit)?.ty.ty(),
        )
    }

    /// The first register of `N` arguments, from the one at `first` on.
    fn arguments<const N: usize>(
        &mut self,
        call: &BuiltinCall,
        first: usize,
    ) -> Result<[Value; N]> {
        let words = call.args.iter().skip(first).take(N).map(|&arg| self.word(arg));
        words.collect::<Result<Vec<Value>>>()?.try_into().map_err(|_| Obstacle::Misfit)
    }

    fn valued_builtin(&mut self, builtin: Builtin, call: &BuiltinCall) -> Translated {
        use Builtin::*;
        let number: u32 = match builtin {
            _ if let Some(constant) = builtins::constant(builtin) => constant,
            _ if let Some(measure) = builtins::measure(builtin) => {
                let element = self.element(call)?;
                measure(&self.e.program.concrete, &element.layout)
            }
            AssumeAlignment | CowBufferForReading => {
                return self.arguments(call, 0).map(|[it]| Some(one(it)));
            }
            ZeroInitializer if call.args.is_empty() => return self.zero_results().map(Some),
            AllocRaw => {
                let [size] = self.arguments(call, 0)?;
                return self.e.allocate_raw(size).map(|memory| Some(one(memory)));
            }
            StackAlloc | UnprotectedStackAlloc => {
                let [count, stride] = self.arguments(call, 0)?;
                let (size, overflowed) = self.e.ins().umul_overflow(count, stride);
                self.e.fail_if(overflowed, "out of memory");
                return self.e.allocate_raw(size).map(|memory| Some(one(memory)));
            }
            _ => return Ok(None),
        };
        self.literal(number.into()).map(Some)
    }

    fn effect_builtin(&mut self, builtin: Builtin, call: &BuiltinCall) -> Result<Option<()>> {
        use Builtin::*;
        match builtin {
            _ if builtins::does_nothing(builtin) => {}
            Fence => _ = self.e.ins().fence(),
            Trap => self.e.fail(&self.located("the program has trapped")),
            Unreachable | ConditionallyUnreachable => self.e.enter_dead_code(),
            ErrorInMain => self.e.fail("an error is thrown and never caught"),
            UnexpectedError => self.e.fail(&self.located("`try!` has met an error")),
            CondFailMessage => {
                let [condition, text] = self.arguments(call, 0)?;
                let done = self.e.rarely_if(condition);
                let length = self.e.call_c("strlen", Abi::c(&[I64], &[I64]), &[text])?[0];
                self.e.call_routine(Routine::Fail, &[text, length])?;
                self.e.enter(done);
            }
            Once | OnceWithContext => self.once(call)?,
            DeallocRaw | StackDealloc => {
                self.arguments(call, 0).and_then(|[memory]| self.e.free_raw(memory))?
            }
            MemCpy | MemMove => {
                let [to, from, size] = self.arguments(call, 0)?;
                let size = self.e.resize(size, I64);
                self.e.move_bytes(to, from, size)?;
            }
            MemSet => {
                self.arguments(call, 0).and_then(|[to, byte, size]| self.fill(to, byte, size))?
            }
            ZeroInitializer => {
                let ([to], size) = (self.arguments(call, 0)?, self.repr(call.args[0])?.layout.size);
                let (byte, size) = (self.e.zero(I32), self.e.word(size));
                self.fill(to, byte, size)?;
            }
            _ if let Some(transfer) = builtins::array_transfer(builtin) => {
                self.copy_array(call, transfer)?
            }
            DestroyArray => {
                let ([start, count], repr) = (self.arguments(call, 1)?, self.element(call)?);
                self.count_array(Op::Release, &repr, start, count)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    fn fill(&mut self, to: Value, byte: Value, size: Value) -> Result {
        let args = [to, self.e.resize(byte, I32), self.e.resize(size, I64)];
        self.e.call_c("memset", Abi::c(&[I64, I32, I64], &[]), &args).map(drop)
    }

    fn once(&mut self, call: &BuiltinCall) -> Result {
        let ([token], function) =
            (self.arguments(call, 0)?, *call.args.get(1).ok_or(Obstacle::Misfit)?);
        let (is_atomic, retry) = (self.e.program.options.atomic, self.e.block());
        self.e.merge(retry, &[]);
        let state = self.e.read_shared(I64, token);
        let is_pending = self.e.compare(IntCC::NotEqual, state, ONCE_DONE);
        let (done, zero, running) =
            (self.e.rarely_if(is_pending), self.e.word(0u64), self.e.word(ONCE_RUNNING));
        if is_atomic {
            let found = self.e.ins().atomic_cas(ACCESS, token, zero, running);
            self.e.leave_if(found, retry, &[]);
        } else {
            self.e.fail_if(state, "a lazy initializer needs its own result");
            self.e.write(running, token, 0);
        }
        let context = call.args.get(2).map_or(Ok(zero), |&context| self.word(context))?;
        self.with_callee(function, TypeList::EMPTY, Vec::new(), |this, callee| {
            let (callee, first) = this.code_of(callee)?;
            let count = this.e.abi_of(&callee).params.len();
            let args: Values = first.into_iter().chain([context]).take(count).collect();
            this.e.call(&callee, &args).map(drop).map(nothing)
        })?;
        let finished = self.e.word(ONCE_DONE);
        if is_atomic {
            self.e.ins().atomic_store(ACCESS, finished, token);
        } else {
            self.e.write(finished, token, 0);
        }
        self.e.merge(done, &[]);
        Ok(())
    }

    fn element_at(&mut self, repr: &Repr, start: Value, index: Value) -> Value {
        let offset = self.e.ins().imul_imm_s(index, i64::from(repr.layout.stride()));
        self.e.ins().iadd(start, offset)
    }

    fn count_array(&mut self, op: Op, repr: &Repr, start: Value, count: Value) -> Result {
        if !repr.is_trivial() {
            let each = self.e.begin_loop(count);
            let element = self.element_at(repr, start, each.index);
            self.e.count_at(op, repr, element)?;
            self.e.end_loop(each);
        }
        Ok(())
    }

    /// The new elements are retained before any old one is released, so overlap does no harm.
    fn copy_array(&mut self, call: &BuiltinCall, transfer: Transfer) -> Result {
        let ([to, from, count], repr) = (self.arguments(call, 1)?, self.element(call)?);
        if !transfer.takes {
            self.count_array(Op::Retain, &repr, from, count)?;
        }
        if !transfer.initializes {
            self.count_array(Op::Release, &repr, to, count)?;
        }
        let done = self.e.only_if(count);
        let (gaps, size) = (self.e.offset(count, -1), self.e.word(repr.layout.size));
        let bytes = self.element_at(&repr, size, gaps);
        self.e.move_bytes(to, from, bytes)?;
        self.e.merge(done, &[]);
        Ok(())
    }
}
