//! The builtins on types and memory, and those that trap or run initializers.

use std::rc::Rc;

use ir_concrete::Transfer;
use ir_concrete::builtins::{self, ONCE_DONE, ONCE_RUNNING};
use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, Inst};

use super::{Translated, Translator};
use crate::calls::Results;
use crate::heap::Storage;
use crate::layout::Layout;
use crate::machine::{Machine, Step, trap, undefined, unsupported};
use crate::release::Task;
use crate::word::{self, Word};

impl Translator<'_, '_> {
    pub(super) fn builtin(&mut self, inst: &Inst) -> Translated {
        let Inst::BuiltinCall(call) = inst else { return Ok(None) };
        if let Some(builtin) = call.name.builtin
            && (self.integer_builtin(builtin)?.is_some()
                || self.float_builtin(builtin)?.is_some()
                || self.other_builtin(builtin, call)?.is_some())
        {
            return Ok(Some(()));
        }
        unsupported(format!("the builtin `{}` cannot be executed", &self.view.cx()[call.name.text]))
    }

    /// The layout of the builtin's first generic argument.
    fn element(&mut self, call: &BuiltinCall) -> Step<Rc<Layout>> {
        match self.view.cx()[call.substitutions].first() {
            Some(ty) => self.formal_layout(ty.ty.ty()),
            None => self.malformed(),
        }
    }

    /// The registers of `N` arguments, from the one at `first` on.
    fn arguments<const N: usize>(&mut self, call: &BuiltinCall, first: usize) -> Step<[u32; N]> {
        let slots = call.args.iter().skip(first).take(N).map(|&arg| self.slot(arg));
        slots.collect::<Step<Vec<u32>>>()?.try_into().or_else(|_| self.malformed())
    }

    fn other_builtin(&mut self, builtin: Builtin, call: &BuiltinCall) -> Translated {
        use Builtin::*;
        match builtin {
            _ if builtins::does_nothing(builtin) || builtin == Fence => Ok(()),
            _ if let Some(constant) = builtins::constant(builtin) => self.number(constant.into()),
            _ if let Some(measure) = builtins::measure(builtin) => {
                let element = self.element(call)?;
                self.number(measure(&self.m.concrete, &element).into())
            }
            AssumeAlignment | CowBufferForReading => {
                let [value] = self.arguments(call, 0)?;
                self.emit_word(move |m| Ok(m.get(value)))
            }
            ZeroInitializer if call.args.is_empty() => self.number(0),
            ZeroInitializer => {
                let ([address], size) =
                    (self.arguments(call, 0)?, self.layout_of(call.args[0])?.size);
                self.emit(move |m| m.fill(m.get(address), size, 0))
            }
            Trap => trap("the program has trapped"),
            Unreachable | ConditionallyUnreachable => undefined("`unreachable` is reached"),
            ErrorInMain => trap("an error is thrown and never caught"),
            UnexpectedError => trap("`try!` has met an error"),
            CondFailMessage => {
                let [condition, text] = self.arguments(call, 0)?;
                self.emit(move |m| {
                    if m.bits(condition) == 0 {
                        Ok(())
                    } else {
                        trap(m.read_text(m.get(text), 1024))
                    }
                })
            }
            Once | OnceWithContext => self.once(call),
            AllocRaw => {
                let [size] = self.arguments(call, 0)?;
                self.emit_word(move |m| m.allocate(m.bits(size), Storage::Heap))
            }
            StackAlloc | UnprotectedStackAlloc => {
                let [count, stride] = self.arguments(call, 0)?;
                self.emit_word(move |m| {
                    m.allocate(m.bits(count).saturating_mul(m.bits(stride)), Storage::Stack)
                })
            }
            DeallocRaw | StackDealloc => {
                let [pointer] = self.arguments(call, 0)?;
                self.emit(move |m| m.free(m.get(pointer)))
            }
            MemCpy | MemMove => {
                let [to, from, size] = self.arguments(call, 0)?;
                self.emit(move |m| m.move_bytes(m.get(to), m.get(from), m.bits(size)))
            }
            MemSet => {
                let [to, byte, size] = self.arguments(call, 0)?;
                self.emit(move |m| m.fill(m.get(to), clamp(m.bits(size)), m.bits(byte) as u8))
            }
            _ if let Some(transfer) = builtins::array_transfer(builtin) => {
                self.copy_array(call, transfer)
            }
            DestroyArray => {
                let ([start, count], layout) = (self.arguments(call, 1)?, self.element(call)?);
                if layout.is_trivial() {
                    return Ok(Some(()));
                }
                self.emit(move |m| {
                    for offset in m.element_offsets(m.get(start), m.bits(count), &layout)?.rev() {
                        m.tasks.push(Task::Destroy(m.get(start).offset(offset), layout.clone()));
                    }
                    m.run_tasks()
                })
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn once(&mut self, call: &BuiltinCall) -> Step {
        let [token, function] = self.arguments(call, 0)?;
        let context = call.args.get(2).map(|&context| self.slot(context)).transpose()?;
        let ty = self.view.types().function(self.view.ty(call.args[1]).ty());
        let count = ty.map_or(0, |ty| ty.params.len().min(1));
        self.emit(move |m| match m.read_word(m.get(token))?.bits {
            ONCE_DONE => {
                m.pc += 1;
                Ok(())
            }
            ONCE_RUNNING => trap("a lazy initializer needs its own result"),
            _ => {
                m.write(m.get(token), &[Word::plain(ONCE_RUNNING)], 8)?;
                let context = [context.map_or(Word::ZERO, |context| m.get(context))];
                m.call_with(m.get(function), &context[..count], Results::NONE)
            }
        })?;
        self.emit(move |m| m.write(m.get(token), &[Word::plain(ONCE_DONE)], 8))
    }

    fn copy_array(&mut self, call: &BuiltinCall, transfer: Transfer) -> Step {
        let ([to, from, count], layout) = (self.arguments(call, 1)?, self.element(call)?);
        self.emit(move |m| {
            let (to, from, count) = (m.get(to), m.get(from), m.bits(count));
            if layout.is_trivial() {
                let gaps = count.saturating_sub(1).saturating_mul(layout.stride().into());
                return m.move_bytes(
                    to,
                    from,
                    gaps.saturating_add(count.min(1) * u64::from(layout.size)),
                );
            }
            let mut offsets: Vec<u64> = m.element_offsets(from, count, &layout)?.collect();
            if to.bits > from.bits {
                offsets.reverse();
            }
            let first_task = m.tasks.len();
            for offset in offsets {
                m.copy_value(from.offset(offset), to.offset(offset), &layout, transfer)?;
            }
            // The old elements go first to last.
            if to.bits <= from.bits && !layout.runs_deinit {
                m.tasks[first_task..].reverse();
            }
            m.run_tasks()
        })
    }
}

/// A size that is too large for any allocation stays so.
fn clamp(size: u64) -> u32 {
    size.try_into().unwrap_or(u32::MAX)
}

impl Machine<'_> {
    /// The offsets of `count` elements, after checking that the last one lies in the allocation.
    fn element_offsets(
        &mut self,
        start: Word,
        count: u64,
        layout: &Layout,
    ) -> Step<impl DoubleEndedIterator<Item = u64> + use<>> {
        let stride = u64::from(layout.stride());
        if let Some(gaps) = count.checked_sub(1) {
            self.heap.bytes(
                start,
                clamp(gaps.saturating_mul(stride).saturating_add(layout.size.into())),
            )?;
        }
        Ok((0..count).map(move |index| index * stride))
    }

    fn move_bytes(&mut self, to: Word, from: Word, size: u64) -> Step {
        if size == 0 {
            return Ok(());
        }
        let (words, offset) = self.heap.bytes(from, clamp(size))?;
        let bytes = word::extract(words, offset, clamp(size));
        self.write(to, &bytes, clamp(size))
    }
}
