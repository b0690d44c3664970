//! Coroutines that have not been inlined.
//!
//! One becomes two routines: the part up to the yield, which returns a frame as the token, and the
//! part after it. The frame holds the stack slots, and the values that the second part uses.

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use hashbrown::HashMap;
use ir_concrete::opened_by;
use ir_core::inst::{BeginApply, Yield};
use ir_core::{BlockId, Def, IdSet, InstId, Name, Traits, Type, ValueId, View};

use super::Translator;
use crate::abi::Abi;
use crate::emit::calls::Callee;
use crate::emit::{Emitter, Values};
use crate::error::{Obstacle, Result};
use crate::repr::Scalar;
use crate::routine::Routine;

/// The words at the start of a frame: the code that resumes it, its size, and which yield it is at.
const CODE: i32 = 0;
const SIZE: i32 = 8;
const YIELD: i32 = 16;
const FIRST_VALUE: i32 = 24;

pub struct Frame {
    address: Value,
    /// In the first part, the constant that is the frame's size once that is known.
    size: Option<Value>,
    yields: Vec<Yield>,
    values: HashMap<ValueId, i32>,
    numbers: HashMap<Name, i32>,
}

/// The blocks that `starts` reach without a yield, each after those that dominate it.
fn blocks_from(view: View<'_>, starts: impl IntoIterator<Item = BlockId>) -> Vec<BlockId> {
    let (mut reached, mut pending) = (IdSet::default(), Vec::from_iter(starts));
    while let Some(block) = pending.pop() {
        if reached.insert(block)
            && view.terminator(block).and_then(|last| view.get::<Yield>(last)).is_none()
        {
            pending.extend(view.successors(block));
        }
    }
    view.reverse_postorder().into_iter().filter(|&block| reached.contains(block)).collect()
}

/// Writes the part of a coroutine after its yield.
pub fn resumption<'m>(e: &mut Emitter<'_, 'm>, view: View<'m>, args: &[Type]) -> Result {
    let (address, unwinds) = (e.params[0], e.params[1]);
    let mut translator = Translator::new(e, view, args)?;
    let (frame, blocks, _) = translator.plan_frame(address)?;
    let arms: Vec<_> = frame.yields.iter().map(|_| translator.e.block()).collect();
    let position = translator.e.read(I64, address, YIELD);
    translator.e.switch(position, (0..).zip(arms.iter().copied()).collect(), None);
    for (&arm, exit) in arms.iter().zip(&frame.yields) {
        translator.e.enter(arm);
        let (unwind, resume) =
            (translator.target(exit.unwind, &[])?, translator.target(exit.resume, &[])?);
        translator.e.branch(unwinds, (unwind, &[]), (resume, &[]));
    }
    translator.frame = Some(frame);
    translator.translate(&blocks)
}

impl Translator<'_, '_, '_> {
    /// The frame at `address`, the blocks after the yields, and where the stack slots start.
    fn plan_frame(&mut self, address: Value) -> Result<(Frame, Vec<BlockId>, i32)> {
        let (view, yields) = (self.view, self.view.collect::<Yield>());
        let later = blocks_from(view, yields.iter().flat_map(|exit| [exit.resume, exit.unwind]));
        let mut is_later = IdSet::default();
        later.iter().for_each(|&block| _ = is_later.insert(block));
        let is_earlier =
            |value| view.def_block(value).is_some_and(|block| !is_later.contains(block));
        let mut frame =
            Frame { address, size: None, yields, values: HashMap::new(), numbers: HashMap::new() };
        let mut end = FIRST_VALUE;
        let insts = later.iter().flat_map(|&block| view.insts(block));
        let uses = insts
            .filter(|&inst| !view.opcode(inst).is(Traits::DEBUG))
            .flat_map(|inst| view.operand_values(inst));
        for value in uses.filter(|&value| view.def(value) != Def::Undef && is_earlier(value)) {
            if !frame.values.contains_key(&value) {
                frame.values.insert(value, end);
                end += 8 * self.all_scalars([value])?.len() as i32;
            }
        }
        let opens = |inst: InstId| {
            view.opcode(inst).is(Traits::OPENS).then(|| opened_by(view, view.result(inst)))?
        };
        for name in view.all_insts().filter_map(opens).chain([Name::SELF]) {
            frame.numbers.insert(name, end);
            end += 8;
        }
        Ok((frame, later, end))
    }

    /// Allocates the frame, and gives the blocks up to the yields.
    pub(super) fn begin_coroutine(&mut self, args: &[Type]) -> Result<Vec<BlockId>> {
        let function = self.view.module.find_function(self.view.name()).ok_or(Obstacle::Misfit)?;
        let size = self.e.word(0u64);
        let address = self.e.call_routine(Routine::Allocate, &[size])?[0];
        let code = self.e.code_address(Routine::Resume(function, args.to_vec()))?;
        self.e.write(code, address, CODE);
        self.e.write(size, address, SIZE);
        let (frame, _, end) = self.plan_frame(address)?;
        (self.frame, self.e.frame) =
            (Some(Frame { size: Some(size), ..frame }), Some((address, end as u32)));
        Ok(blocks_from(self.view, [self.view.entry()]))
    }

    pub(super) fn end_coroutine(&mut self) {
        if let Some((size, (_, end))) =
            self.frame.as_ref().and_then(|frame| frame.size).zip(self.e.frame.take())
        {
            let func = &mut self.e.builder.func;
            let constant = func.dfg.value_def(size).unwrap_inst();
            func.replace(constant).iconst(I64, i64::from(end));
        }
    }

    /// Keeps `value` in the frame, if the part after the yield uses it.
    pub(super) fn save(&mut self, value: ValueId, registers: &[Value]) {
        if let Some(frame) = &self.frame
            && let Some(&start) = frame.values.get(&value)
        {
            registers
                .iter()
                .zip(0..)
                .for_each(|(&register, at)| self.e.write(register, frame.address, start + 8 * at));
        }
    }

    pub(super) fn restore(&mut self, value: ValueId, scalars: &[Scalar]) -> Option<Values> {
        let frame = self.frame.as_ref()?;
        let start = frame.values.get(&value)?;
        Some(
            scalars
                .iter()
                .zip(0..)
                .map(|(&scalar, at)| self.e.read(scalar, frame.address, start + 8 * at))
                .collect(),
        )
    }

    pub(super) fn save_number(&mut self, name: Name, number: Value) {
        if let Some(frame) = &self.frame {
            self.e.write(number, frame.address, frame.numbers[&name]);
        }
    }

    pub(super) fn restore_number(&mut self, name: Name) -> Option<Value> {
        let frame = self.frame.as_ref()?;
        Some(self.e.read(I64, frame.address, *frame.numbers.get(&name)?))
    }

    pub(super) fn suspend(&mut self, values: &[ValueId]) -> Result {
        let mut values = self.get_all(values)?;
        let Some(frame) = self.frame.as_ref().filter(|frame| frame.size.is_some()) else {
            return crate::error::unsupported("a coroutine yields more than once");
        };
        let position =
            frame.yields.iter().position(|exit| exit.id == self.inst).ok_or(Obstacle::Misfit)?;
        self.e.write_constant(I64, position as u64, frame.address, YIELD);
        values.push(frame.address);
        self.e.finish_with(&values)
    }

    /// Frees the frame, if there is one. Says whether the routine may return.
    pub(super) fn leave_coroutine(&mut self) -> Result<bool> {
        match self.frame {
            Some(Frame { size: Some(_), .. }) => {
                self.e.fail(&self.located("a coroutine ends without a yield"));
                Ok(false)
            }
            Some(Frame { address, .. }) => {
                let size = self.e.read(I64, address, SIZE);
                self.e.call_routine(Routine::Free, &[address, size]).map(|_| true)
            }
            None => Ok(true),
        }
    }

    /// Lets the coroutine of `token` run to its end.
    pub(super) fn resume(&mut self, token: ValueId, unwinds: bool) -> Result<Values> {
        let begin = self.view.def_as::<BeginApply>(token).ok_or(Obstacle::Misfit)?;
        let signature = self.view.call_signature(begin.id).ok_or(Obstacle::Misfit)?;
        let result = self.lowered(self.view.types().result_type(signature.direct_results()));
        let abi = Abi::own(&[I64, I8], &self.e.repr(result)?.scalars().collect::<Vec<_>>());
        let (frame, unwinds) = (self.word(token)?, self.e.ins().iconst(I8, i64::from(unwinds)));
        let code = self.e.read(I64, frame, CODE);
        Ok(self.e.call(&Callee::Pointer(code, abi.into()), &[frame, unwinds])?.values)
    }
}
