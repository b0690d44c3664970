//! Translates a SIL function, for one list of generic arguments, into Cranelift's IR.

mod aggregates;
mod builtins;
mod callees;
mod calls;
mod control;
mod coroutines;
mod existentials;
mod floats;
mod integers;
mod local_types;
mod memory;

mod objects;
mod references;
mod tail_calls;
mod twins;

use std::rc::Rc;

pub use callees::calls_throwing_value;
pub use coroutines::resumption;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Value};
use hashbrown::HashMap;
use ir_concrete::{LocalType, Specialization, casts_bits, keeps_bytes, leaves_no_trace};

use ir_core::{
    BlockId, Def, Findings, Flag, GlobalId, IdMap, IdSet, InstId, Name, Opcode, Severity, Type,
    ValueId, View,
};

use self::coroutines::Frame;
use crate::emit::{Emitter, Values};
use crate::error::{Obstacle, Result, unsupported};
use crate::program::refusal;
use crate::repr::{Repr, Scalar, Slot};

struct Translator<'t, 'a, 'm> {
    e: &'t mut Emitter<'a, 'm>,
    view: View<'m>,
    specialization: Specialization,
    values: IdMap<ValueId, Option<Values>>,
    blocks: IdMap<BlockId, Option<Block>>,
    /// The blocks that can only end in a trap.
    doomed: IdSet<BlockId>,
    /// The number of each opened type, and of `Self`.
    numbers: HashMap<Name, Value>,
    /// What these types are in the arm being written.
    locals: Vec<LocalType>,
    frame: Option<Frame>,
    /// The global whose initializer this is.
    global: Option<GlobalId>,
    /// Where the part of a `deinit` that has to run ends.
    end: Option<InstId>,
    allows_tail_calls: bool,
    /// The instruction that is being translated.
    inst: InstId,
}

/// What a family of instructions answers: the registers of all results, or `None` if the
/// instruction is none of its own.
type Translated = Result<Option<Values>>;

fn one(value: Value) -> Values {
    Values::from_slice(&[value])
}

/// For an instruction without results.
fn nothing((): ()) -> Values {
    Values::new()
}

/// Writes the body of a function, which returns nothing at `end` if there is one.
pub fn function<'m>(
    e: &mut Emitter<'_, 'm>,
    view: View<'m>,
    args: &[Type],
    end: Option<InstId>,
) -> Result {
    if view.has_opaque_values() {
        return unsupported("it has address-only values in SSA form");
    }
    let mut translator = Translator { end, ..Translator::new(e, view, args)? };
    let blocks = match view.own_type().and_then(|ty| ty.coroutine) {
        Some(_) => translator.begin_coroutine(args)?,
        None => view.reverse_postorder(),
    };
    let (entry, params) = (translator.block(view.entry())?, translator.e.params.clone());
    let scalars = translator.all_scalars(view.args(view.entry()).iter().copied())?;
    translator.e.expect(&params, scalars)?;
    translator.e.jump(entry, &params);
    translator.translate(&blocks)?;
    translator.end_coroutine();
    Ok(())
}

/// Writes the routine that gives a global its initial value.
pub fn initializer(e: &mut Emitter<'_, '_>, global: GlobalId) -> Result {
    let module = e.program.concrete.module;
    let Some(function) = module.global(global).initializer.as_deref() else {
        return e.define_empty_array(global);
    };
    let view = View { module, function };
    let mut translator = Translator { global: Some(global), ..Translator::new(e, view, &[])? };
    let entry = translator.block(view.entry())?;
    translator.e.jump(entry, &[]);
    translator.translate(&[view.entry()])?;
    let value = view.results(translator.inst).next().ok_or(Obstacle::Misfit)?;
    let (values, repr) = translator.typed(value)?;
    let (address, _) = e.global(global)?;
    e.store(&repr.slots, &values, address, 0);
    e.finish_with(&[])
}

/// The blocks from which every path ends in `unreachable`, without a loop on the way.
fn doomed_blocks(view: View<'_>) -> IdSet<BlockId> {
    let mut doomed = IdSet::default();
    for block in view.reverse_postorder().into_iter().rev() {
        let is_doomed = match view.terminator(block).map(|last| view.opcode(last)) {
            Some(Opcode::Unreachable) => true,
            _ => {
                view.successors(block).len() > 0
                    && view.successors(block).all(|next| doomed.contains(next))
            }
        };
        if is_doomed {
            doomed.insert(block);
        }
    }
    // A function that never returns may be the whole program.
    if doomed.contains(view.entry()) { IdSet::default() } else { doomed }
}

impl<'t, 'a, 'm> Translator<'t, 'a, 'm> {
    fn new(e: &'t mut Emitter<'a, 'm>, view: View<'m>, args: &[Type]) -> Result<Self> {
        Ok(Self {
            specialization: Specialization::new(&e.program.concrete, view, args),
            e,
            view,

            values: IdMap::filled(view.value_capacity(), None),
            blocks: IdMap::filled(view.block_capacity(), None),
            doomed: doomed_blocks(view),
            numbers: HashMap::new(),
            locals: Vec::new(),
            frame: None,
            global: None,
            end: None,
            allows_tail_calls: tail_calls::are_possible(view),
            inst: view.first_inst(view.entry()).ok_or(Obstacle::Misfit)?,
        })
    }

    /// Translates `blocks`, each of which comes after those that dominate it.
    fn translate(&mut self, blocks: &[BlockId]) -> Result {
        let view = self.view;
        for &block in blocks {
            self.e.is_doomed = self.doomed.contains(block);
            // Without a layout for its arguments, every branch to it has been reported.
            let Ok(start) = self.block(block) else { continue };
            let params = self.e.enter(start);
            self.define(view.args(block).iter().copied(), &params)?;
            if block == view.entry() {
                self.find_dynamic_self()?;
            }
            for inst in view.insts(block) {
                if self.end == Some(inst) {
                    self.e.finish_with(&[])?;
                    break;
                }
                self.inst = inst;
                let translated = self
                    .with_local_types()
                    .and_then(|values| self.define(view.results(inst), &values));
                if let Err(obstacle) = translated {
                    self.give_up(&obstacle);
                }
            }
        }
        self.e.is_doomed = false;
        Ok(())
    }

    /// Traps in place of the instruction. That is an error, unless a trap would follow anyway.
    fn give_up(&mut self, obstacle: &Obstacle) {
        let refusal = refusal(&self.view.cx()[self.view.name()], obstacle);
        self.e.fail(&refusal.message);
        let is_error = !self.e.is_doomed && !matches!(obstacle, Obstacle::TooManyTypes);
        // What follows from the first obstacle says nothing new.
        let is_consequence = matches!(obstacle, Obstacle::Undefined);
        if !is_consequence
            && self.e.notes.diagnostics.iter().all(|earlier| is_error && !earlier.is_error())
        {
            let mut findings = Findings::new(self.view);
            findings.error(refusal.kind, self.inst, refusal.message);
            for mut diagnostic in findings.finish() {
                if !is_error {
                    diagnostic.severity = Severity::Warning;
                    diagnostic.notes.push("the program traps if it comes here".to_owned());
                }
                self.e.notes.diagnostics.push(diagnostic);
            }
        }
        let results = self.view.results(self.inst);
        if let Ok(scalars) = self.all_scalars(results) {
            let zeros = self.e.zeros(scalars);
            _ = self.define(results, &zeros);
        }
    }

    /// Translates the instruction, for the local types that are bound.
    fn instruction(&mut self) -> Result<Values> {
        let opcode = self.view.opcode(self.inst);
        if leaves_no_trace(opcode) {
            return self.zero_results();
        }
        let inst = self.view.decode(self.inst).ok_or(Obstacle::Misfit)?;
        let families = [
            Self::aggregate,
            Self::memory,
            Self::object,
            Self::reference,
            Self::call,
            Self::control,
            Self::existential,
            Self::builtin,
        ];
        match families.into_iter().find_map(|family| family(self, &inst).transpose()) {
            Some(translated) => translated,
            None if keeps_bytes(opcode) || casts_bits(opcode) => {
                self.reinterpret(self.view.operand(self.inst, 0))
            }
            None => unsupported(format!("`{opcode}` is not supported")),
        }
    }

    fn has(&self, flag: Flag) -> bool {
        self.view.flags(self.inst).has(flag)
    }

    /// The concrete type that the lowered type `ty` of the function stands for.
    fn lowered(&mut self, ty: Type) -> Type {
        self.specialization.lowered(&mut self.e.program.concrete, ty, &self.locals)
    }

    /// The concrete type that the formal type `ty` of the function stands for.
    fn formal(&mut self, ty: Type) -> Type {
        self.specialization.formal(&mut self.e.program.concrete, ty, &self.locals)
    }

    fn formal_repr(&mut self, ty: Type) -> Result<Rc<Repr>> {
        let ty = self.formal(ty);
        self.e.repr(ty)
    }

    fn type_of(&mut self, value: ValueId) -> Type {
        self.lowered(self.view.ty(value).ty())
    }

    /// The registers of `value`, or of what it points to if it is an address.
    fn repr(&mut self, value: ValueId) -> Result<Rc<Repr>> {
        let ty = self.type_of(value);
        self.e.repr(ty)
    }

    fn result_repr(&mut self) -> Result<Rc<Repr>> {
        self.repr(self.view.result(self.inst))
    }

    /// The registers of `value` itself.
    fn slots(&mut self, value: ValueId) -> Result<Vec<Slot>> {
        if self.view.ty(value).is_address() {
            Ok(vec![Slot::WORD])
        } else {
            Ok(self.repr(value)?.slots.clone())
        }
    }

    fn all_scalars(&mut self, values: impl IntoIterator<Item = ValueId>) -> Result<Vec<Scalar>> {
        let mut scalars = Vec::new();
        for value in values {
            match self.view.ty(value).is_address() {
                true => scalars.push(I64),
                false => scalars.extend(self.repr(value)?.scalars()),
            }
        }
        Ok(scalars)
    }

    fn zero_results(&mut self) -> Result<Values> {
        let scalars = self.all_scalars(self.view.results(self.inst))?;
        Ok(self.e.zeros(scalars))
    }

    /// Shares out `registers` among `values`.
    fn define(
        &mut self,
        values: impl IntoIterator<Item = ValueId>,
        mut registers: &[Value],
    ) -> Result {
        for value in values {
            // A function that is only named has no registers until it is used as a value.
            if self.names_function(value) {
                continue;
            }
            let scalars = self.all_scalars([value])?;
            let own = registers.split_off(..scalars.len()).ok_or(Obstacle::Misfit)?;
            self.e.expect(own, scalars)?;
            self.save(value, own);
            self.values[value] = Some(own.into());
        }
        Ok(())
    }

    /// The registers of `value`.
    fn get(&mut self, value: ValueId) -> Result<Values> {
        match self.function_value(value)? {
            Some(code) => Ok(one(code)),
            None => self.registers(value),
        }
    }

    /// What the definition of `value` has given.
    fn registers(&mut self, value: ValueId) -> Result<Values> {
        if let Some(known) = &self.values[value] {
            return Ok(known.clone());
        }
        let scalars = self.all_scalars([value])?;
        if self.view.def(value) == Def::Undef {
            return Ok(self.e.zeros(scalars));
        }
        self.restore(value, &scalars).ok_or(Obstacle::Undefined)
    }

    fn get_all(&mut self, values: &[ValueId]) -> Result<Values> {
        values.iter().try_fold(Values::new(), |mut all, &value| {
            all.extend(self.get(value)?);
            Ok(all)
        })
    }

    /// The first register of `value`.
    fn word(&mut self, value: ValueId) -> Result<Value> {
        self.get(value)?.first().copied().ok_or(Obstacle::Misfit)
    }

    /// The registers of `value`, or of what it points to, and their type.
    fn typed(&mut self, value: ValueId) -> Result<(Values, Rc<Repr>)> {
        let (values, repr) = (self.get(value)?, self.repr(value)?);
        if self.view.ty(value).is_address() {
            return Ok((self.e.load(&repr.slots, values[0], 0), repr));
        }
        self.e.expect(&values, repr.scalars())?;
        Ok((values, repr))
    }

    /// The bytes of `value`, as the type of the result.
    fn reinterpret(&mut self, value: ValueId) -> Result<Values> {
        let (from, to) = (self.slots(value)?, self.slots(self.view.result(self.inst))?);
        let values = self.get(value)?;
        Ok(self.e.repack(&values, &from, &to))
    }

    fn block(&mut self, block: BlockId) -> Result<Block> {
        if let Some(known) = self.blocks[block] {
            return Ok(known);
        }
        let locals = std::mem::take(&mut self.locals);
        let view = self.view;
        let scalars = self.all_scalars(view.args(block).iter().copied());
        self.locals = locals;
        let made = self.e.block_with(scalars?);
        if self.doomed.contains(block) {
            self.e.builder.set_cold_block(made);
        }
        self.blocks[block] = Some(made);
        Ok(made)
    }

    /// Goes to `block`, which takes `values` or nothing.
    fn go_to(&mut self, block: BlockId, values: &[Value]) -> Result {
        let values = if self.view.args(block).is_empty() { &[] } else { values };
        let target = self.target(block, values)?;
        self.e.jump(target, values);
        Ok(())
    }

    /// The block for `block`, after checking that it takes `values`.
    fn target(&mut self, block: BlockId, values: &[Value]) -> Result<Block> {
        let target = self.block(block)?;
        let params =
            self.e.builder.block_params(target).iter().map(|&param| self.e.scalar_of(param));
        self.e.expect(values, params).map(|()| target)
    }
}
