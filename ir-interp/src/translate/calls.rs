//! Functions, methods, calls and closures.

use std::rc::Rc;

use ir_core::inst::{BeginApply, WitnessMethod};
use ir_core::types::{Convention, Representation, TypeKind};
use ir_core::{BlockId, Flag, Inst, Member, Name, Type, ValueId};

use super::{Memo, Translated, Translator};
use crate::FaultKind;
use crate::calls::Results;
use crate::closures::{CALLEE_WORDS, Capture, Captures, FORWARDER};
use crate::heap::Storage;
use crate::machine::{Machine, Reg, Step};
use crate::word::Word;

impl<'m> Translator<'_, 'm> {
    pub(super) fn call(&mut self, inst: &Inst) -> Translated {
        match inst {
            Inst::FunctionRef(reference) => self.function(reference.function),
            Inst::DynamicFunctionRef(reference) => self.function(reference.function),
            Inst::ClassMethod(method) => self.class_method(method.object, method.method),
            Inst::SuperMethod(method) => {
                let receiver = self.type_of(method.object);
                let code = self.m.concrete.super_method(receiver, method.method)?;
                let code = self.m.method(code);
                self.constant(&[code])
            }
            Inst::WitnessMethod(method) => self.witness(method),
            Inst::Apply(apply) => {
                let results = Results::to(self.reg(self.result())?);
                self.apply(apply.callee, &apply.args, results)
            }
            Inst::BeginApply(apply) => self.begin_apply(apply),
            Inst::TryApply(apply) => {
                let normal = self.sole_argument(apply.normal)?;
                let error = self.sole_argument(apply.error)?.or(Some(Reg::default()));
                self.apply(apply.callee, &apply.args, Results { normal, error })?;
                self.jump(apply.normal)?;
                self.jump(apply.error)
            }
            Inst::EndApply(end) => {
                let (token, results) =
                    (self.slot(end.token)?, Results::to(self.reg(self.result())?));
                self.emit(move |m| m.resume(m.bits(token), false, results))
            }
            Inst::AbortApply(abort) => {
                let token = self.slot(abort.token)?;
                self.emit(move |m| m.resume(m.bits(token), true, Results::NONE))
            }
            Inst::PartialApply(apply) => self.partial_apply(apply.callee, &apply.args),
            _ => return Ok(None),
        }
        .map(Some)
    }

    pub(super) fn sole_argument(&mut self, block: BlockId) -> Step<Option<Reg>> {
        self.view.function.args(block).first().map(|&arg| self.reg(arg)).transpose()
    }

    fn function(&mut self, name: Name) -> Step {
        let function = self.m.concrete.function(name)?;
        let code = self.m.callable(function, &[]);
        self.constant(&[code])
    }

    fn class_method(&mut self, object: ValueId, method: Member) -> Step {
        let ty = self.type_of(object);
        let is_static = matches!(self.m.types.kind(ty), TypeKind::Metatype { .. });
        let (object, methods) = (self.slot(object)?, Memo::new());
        self.emit_word(move |m| {
            let class =
                if is_static { m.word_type(m.get(object))? } else { m.class_of(m.get(object))? };
            methods.get(class, || {
                let found = m.concrete.class_method(class, method)?;
                Ok(m.method(found))
            })
        })
    }

    fn witness(&mut self, method: &WitnessMethod) -> Step {
        let generics = self.view.types().function(method.ty.ty()).and_then(|ty| ty.generics);
        let count = generics.map_or(0, |generics| self.view.cx()[generics].params.len());
        let ty = self.formal(method.conforming);
        let code = match self.m.concrete.witness_method(ty, method.method, count.saturating_sub(1))
        {
            Err(missing) => {
                self.m.number_witness(ty, method.method, method.ty.ty()).ok_or(missing)?
            }
            Ok(witness) => self.m.method(witness),
        };
        self.constant(&[code])
    }

    /// What gives the code and context of `callee`, with the generic arguments of this call.
    fn callee(
        &mut self,
        callee: ValueId,
    ) -> Step<impl Fn(&mut Machine<'m>) -> Step<[Word; 2]> + use<'m>> {
        let written =
            self.view.call_substitutions(self.inst).map_or(&[][..], |list| &self.view.cx()[list]);
        let args: Vec<Type> = written.iter().map(|arg| self.formal(arg.ty.ty())).collect();
        let (code, has_context) = (self.slot(callee)?, self.reg(callee)?.len > 1);
        let specialized = Memo::new();
        Ok(move |m: &mut Machine<'m>| {
            let (word, context) =
                (m.get(code), if has_context { m.get(code + 1) } else { Word::ZERO });
            if args.is_empty() {
                return Ok([word, context]);
            }
            Ok([specialized.get(word.bits, || Ok(m.specialize(word, &args)))?, context])
        })
    }

    fn consumes_callee(&self) -> bool {
        self.view
            .callee_type(self.inst)
            .is_some_and(|ty| ty.repr == Representation::Thick(Convention::Owned))
    }

    pub(super) fn apply(&mut self, callee: ValueId, args: &[ValueId], results: Results) -> Step {
        if self.view.has_ownership() {
            args.iter()
                .try_for_each(|&arg| self.check_alive(arg, FaultKind::UseAfterFree, "passed"))?;
        }
        let (callee, slots, consumes) =
            (self.callee(callee)?, self.slots(args)?, self.consumes_callee());
        self.emit(move |m| {
            let (callee, count) = (callee(m)?, m.gather(&slots)?);
            m.call_closure(callee, consumes, count, results)
        })
    }

    fn begin_apply(&mut self, apply: &BeginApply) -> Step {
        // The yields and the token are next to each other.
        let values: Vec<ValueId> = self.view.results(self.inst).collect();
        let count = self.view.callee_type(self.inst).map_or(0, |callee| callee.yields.len());
        let slots = self.slots(&values[..values.len().min(count + 1)])?;
        let Some(&at) = slots.first() else { return self.malformed() };
        self.apply(apply.callee, &apply.args, Results::to(Reg { at, len: slots.len() as u32 }))?;
        match values.get(count + 1) {
            Some(&frame) => {
                let frame = self.slot(frame)?;
                self.emit(move |m| m.allocate(0u32, Storage::Stack).map(|a| m.set(frame, a)))
            }
            None => Ok(()),
        }
    }

    fn partial_apply(&mut self, callee: ValueId, args: &[ValueId]) -> Step {
        let (on_stack, to) = (self.has(Flag::OnStack), self.reg(self.result())?);
        let Some(ty) = self.view.callee_type(self.inst).filter(|_| to.len == 2) else {
            return self.malformed();
        };
        let (mut captures, mut words) = (Vec::new(), CALLEE_WORDS);
        for (position, &arg) in args.iter().enumerate() {
            let Some(param) = ty.argument(position, args.len()) else { return self.malformed() };
            let source = self.reg(arg)?;
            let indirect =
                self.view.ty(arg).is_address().then(|| self.layout_of(arg)).transpose()?;
            let by_address = on_stack || param.convention.is_inout();
            let len = match &indirect {
                Some(layout) if !by_address => layout.words() as u32,
                _ => source.len,
            };
            let (stored, consumed) = (Reg { at: words, len }, param.convention.is_consumed());
            captures.push(Capture { source, stored, indirect, by_address, consumed });
            words += len;
        }
        let captures = Rc::new(Captures {
            captures,
            consumes_callee: self.consumes_callee(),
            on_stack,
            words,
        });
        // With ownership there is no `dealloc_stack`: the context lasts until it is made again.
        let (callee, is_scoped) = (self.callee(callee)?, on_stack && self.view.has_ownership());
        self.emit(move |m| {
            let callee = callee(m)?;
            let context = m.make_context(callee, &captures)?;
            if is_scoped {
                let (here, own) = (m.here(), m.frames.last().map_or(0, |frame| frame.scoped));
                match m.scoped[own..].iter_mut().find(|scoped| scoped.0 == here) {
                    Some((_, old)) => m.heap.free(std::mem::replace(old, context), here)?,
                    None => m.scoped.push((here, context)),
                }
            }
            m.words_mut(to).copy_from_slice(&[FORWARDER, context]);
            Ok(())
        })
    }
}
