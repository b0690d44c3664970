//! Translates a function, once for each list of generic arguments, into operations.
//!
//! An operation is a closure that holds the registers, layouts and labels that it needs. An
//! instruction that cannot be translated becomes one that faults, so only executing it is an error.

mod aggregates;
mod builtins;
mod calls;
mod control;
mod error_slots;
mod existentials;
mod floats;
mod integers;
mod memory;
mod objects;
mod plan;
mod references;

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

use hashbrown::HashMap;
use ir_concrete::{LocalType, leaves_no_trace};
use ir_core::{Flag, InstId, Name, Opcode, Traits, Type, ValueId, View};
use smallvec::SmallVec;

use self::plan::Plan;
use crate::calls::Body;
use crate::layout::Layout;
use crate::machine::{Label, Machine, Pc, Reg, Step, undefined, unsupported};
use crate::word::Word;

/// What one instruction of a generic is taken to need, with its types and their layouts.
const BYTES_PER_INSTRUCTION: usize = 2048;

/// Translates one instruction.
struct Translator<'t, 'm> {
    m: &'t mut Machine<'m>,
    plan: &'t Plan<'m>,
    view: View<'m>,
    inst: InstId,
    locals: &'t [LocalType],
}

/// The answers that one operation has worked out, with the last one at hand.
struct Memo<K, V> {
    last: std::cell::Cell<Option<(K, V)>>,
    all: RefCell<HashMap<K, V>>,
}

impl<K: Copy + Eq + Hash, V: Copy> Memo<K, V> {
    fn new() -> Self {
        Self { last: None.into(), all: RefCell::default() }
    }

    #[inline]
    fn get(&self, key: K, compute: impl FnOnce() -> Step<V>) -> Step<V> {
        if let Some((_, value)) = self.last.get().filter(|last| last.0 == key) {
            return Ok(value);
        }
        let known = self.all.borrow().get(&key).copied();
        let value = match known {
            Some(value) => value,
            None => {
                let value = compute()?;
                self.all.borrow_mut().insert(key, value);
                value
            }
        };
        self.last.set(Some((key, value)));
        Ok(value)
    }
}

impl<'m> Machine<'m> {
    pub(crate) fn translate(&mut self, view: View<'m>, args: &[Type]) -> Step<Body> {
        if !args.is_empty() {
            // A generic that calls itself with ever new types would never be done.
            self.heap.reserve(view.inst_capacity() * BYTES_PER_INSTRUCTION)?;
        }
        let blocks = view.reverse_postorder();
        let plan = Rc::new(Plan::new(self, view, args, &blocks)?);
        self.labels.resize(self.labels.len() + view.block_capacity(), Label::default());
        let observed = self.observer.is_some().then(|| Rc::new(plan.whereabouts(self)));
        for &block in &blocks {
            let counted = view.insts(block).filter(|&inst| !view.opcode(inst).is(Traits::DEBUG));
            self.labels[plan.label(block) as usize] =
                Label { pc: self.code.len() as Pc, instructions: counted.count() as u32 };
            let Some(last) = view.insts_rev(block).next() else {
                return undefined("a block is empty");
            };
            for inst in view.insts(block) {
                let mut translator = Translator { m: self, plan: &plan, view, inst, locals: &[] };
                if block == view.entry() && view.prev(inst).is_none() {
                    translator.or_fault(Translator::prologue);
                }
                if let Some(values) = &observed {
                    translator.m.observe(view, inst, values.clone());
                }
                match plan.local_types(inst) {
                    [] => translator.or_fault(Translator::instruction),
                    locals => translator.defer(&plan, locals.to_vec()),
                }
                if inst == last && !view.opcode(last).is_terminator() {
                    translator.or_fault(Translator::end_of_initializer);
                }
            }
        }
        Ok(Body {
            entry: plan.label(view.entry()),
            parameters: plan.parameters,
            registers: plan.registers,
        })
    }
}

impl<'m> Translator<'_, 'm> {
    fn emit(&mut self, op: impl Fn(&mut Machine<'m>) -> Step + 'm) -> Step {
        self.m.code.push(Rc::new(op));
        self.m.sites.push(Some((self.view, self.inst)));
        Ok(())
    }

    /// Emits an operation that cannot fail.
    fn emit_total(&mut self, op: impl Fn(&mut Machine<'m>) + 'm) -> Step {
        self.emit(move |m| {
            op(m);
            Ok(())
        })
    }

    /// Emits an operation that computes the one word of the result.
    fn emit_word(&mut self, op: impl Fn(&mut Machine<'m>) -> Step<Word> + 'm) -> Step {
        let to = self.slot(self.view.result(self.inst))?;
        self.emit(move |m| op(m).map(|word| m.set(to, word)))
    }

    fn or_fault(&mut self, translate: impl FnOnce(&mut Self) -> Step) {
        let start = self.m.code.len();
        if let Err(stop) = translate(self) {
            self.m.code.truncate(start);
            self.m.sites.truncate(start);
            _ = self.emit(move |_| Err(stop.clone()));
        }
    }

    /// Puts off an instruction that mentions opened existentials or `Self`. It is translated once
    /// for each list of types that turns up in their `slots`.
    fn defer(&mut self, plan: &Rc<Plan<'m>>, slots: Vec<(Name, u32)>) {
        let (plan, view, inst) = (plan.clone(), self.view, self.inst);
        let versions = RefCell::new(HashMap::<SmallVec<[u64; 2]>, Pc>::new());
        _ = self.emit(move |m| {
            let key: SmallVec<[u64; 2]> = slots.iter().map(|&(_, slot)| m.bits(slot)).collect();
            if let Some(&known) = versions.borrow().get(&key) {
                m.pc = known;
                return Ok(());
            }
            let local = |&(name, slot): &(Name, u32)| Ok((name, m.word_type(m.get(slot))?));
            let locals: Vec<LocalType> = slots.iter().map(local).collect::<Step<_>>()?;
            let (start, next) = (m.code.len() as Pc, m.pc);
            let mut translator = Translator { m, plan: &plan, view, inst, locals: &locals };
            translator.or_fault(Translator::instruction);
            translator.emit_total(move |m| m.pc = next)?;
            versions.borrow_mut().insert(key, start);
            m.pc = start;
            Ok(())
        });
    }

    fn prologue(&mut self) -> Step {
        for &reg in &self.plan.undefs {
            self.emit_total(move |m| m.words_mut(reg).fill(Word::ZERO))?;
        }
        self.find_dynamic_self()
    }

    fn end_of_initializer(&mut self) -> Step {
        let value = self.view.results(self.inst).next().filter(|_| self.view.header().is_none());
        let Some(value) = value else { return undefined("this block has no terminator") };
        let value = self.reg(value)?;
        self.emit(move |m| m.leave(value, false))
    }

    fn instruction(&mut self) -> Step {
        let opcode = self.view.opcode(self.inst);
        if leaves_no_trace(opcode)
            || matches!(opcode, Opcode::UnownedRetain | Opcode::UnownedRelease)
        {
            return Ok(());
        }
        let Some(inst) = self.view.decode(self.inst) else { return self.malformed() };
        let is_projection = self.projections()?;
        let families = [
            Self::aggregate,
            Self::memory,
            Self::object,
            Self::reference,
            Self::call,
            Self::control,
            Self::existential,
            Self::builtin,
            Self::error_slot,
        ];
        match families.into_iter().find_map(|family| family(self, &inst).transpose()) {
            Some(translated) => translated,
            None if is_projection => Ok(()),
            None => unsupported(format!("`{opcode}` cannot be executed")),
        }
    }

    fn malformed<T>(&self) -> Step<T> {
        undefined(format!("the operands of this `{}` do not fit it", self.view.opcode(self.inst)))
    }

    fn has(&self, flag: Flag) -> bool {
        self.view.flags(self.inst).has(flag)
    }

    /// The concrete type that the lowered type `ty` of the function stands for.
    fn lowered(&mut self, ty: Type) -> Type {
        self.plan.lowered(self.m, ty, self.locals)
    }

    /// The concrete type that the formal type `ty` of the function stands for.
    fn formal(&mut self, ty: Type) -> Type {
        self.plan.specialization.formal(&mut self.m.concrete, ty, self.locals)
    }

    fn formal_layout(&mut self, ty: Type) -> Step<Rc<Layout>> {
        let ty = self.formal(ty);
        Ok(self.m.concrete.layout(ty)?)
    }

    fn type_of(&mut self, value: ValueId) -> Type {
        self.lowered(self.view.ty(value).ty())
    }

    /// The layout of `value`, or of what it points to if it is an address.
    fn layout_of(&mut self, value: ValueId) -> Step<Rc<Layout>> {
        let ty = self.type_of(value);
        Ok(self.m.concrete.layout(ty)?)
    }

    fn reg(&mut self, value: ValueId) -> Step<Reg> {
        match self.plan.regs[value] {
            Some(reg) => Ok(reg),
            None => self
                .layout_of(value)
                .and_then(|_| undefined("a value is used before it is defined")),
        }
    }

    /// The registers of `value`, which has the type `layout`.
    fn reg_as(&mut self, value: ValueId, layout: &Layout) -> Step<Reg> {
        let reg = self.reg(value)?;
        if reg.len as usize == layout.words() { Ok(reg) } else { self.malformed() }
    }

    /// The first register of `value`.
    fn slot(&mut self, value: ValueId) -> Step<u32> {
        let reg = self.reg(value)?;
        if reg.len > 0 { Ok(reg.at) } else { self.malformed() }
    }

    /// The registers of all of `values`, in order.
    fn slots(&mut self, values: &[ValueId]) -> Step<Box<[u32]>> {
        let regs = values.iter().map(|&value| self.reg(value)).collect::<Step<Vec<Reg>>>()?;
        Ok(regs.into_iter().flat_map(Reg::slots).collect())
    }

    fn result(&self) -> ValueId {
        self.view.result(self.inst)
    }

    /// The registers of the result, and its layout.
    fn typed_result(&mut self) -> Step<(Reg, Rc<Layout>)> {
        let layout = self.layout_of(self.result())?;
        Ok((self.reg_as(self.result(), &layout)?, layout))
    }

    /// Makes `words` the result.
    fn constant(&mut self, words: &[Word]) -> Step {
        let to = self.reg(self.result())?;
        match *words {
            _ if to.len == 0 => Ok(()),
            _ if to.len as usize != words.len() => self.malformed(),
            [word] => self.emit_total(move |m| m.set(to.at, word)),
            _ => {
                let words = words.to_vec();
                self.emit_total(move |m| m.words_mut(to).copy_from_slice(&words))
            }
        }
    }
}

/// What a family of instructions answers: `None` if the instruction is none of its own.
type Translated = Step<Option<()>>;
