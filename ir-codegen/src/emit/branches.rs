//! Blocks, branches, switches and traps.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};
use cranelift_frontend::Switch;
use ir_core::Type;
use smallvec::SmallVec;

use super::{Emitter, UNREACHABLE, Values};
use crate::error::Result;
use crate::repr::Scalar;

/// A switch with up to so many ranges is a chain of comparisons.
const LONGEST_CHAIN: usize = 8;

fn arguments(values: &[Value]) -> SmallVec<[BlockArg; 4]> {
    values.iter().map(|&value| value.into()).collect()
}

/// A loop over the numbers below a count, whose body is being written.
pub struct Loop {
    pub index: Value,
    head: Block,
    done: Block,
}

impl Emitter<'_, '_> {
    pub fn block(&mut self) -> Block {
        self.block_with([])
    }

    pub fn block_with(&mut self, params: impl IntoIterator<Item = Scalar>) -> Block {
        let block = self.builder.create_block();
        params.into_iter().for_each(|scalar| _ = self.builder.append_block_param(block, scalar));
        if self.is_doomed {
            self.builder.set_cold_block(block);
        }
        block
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.builder.set_cold_block(block);
        block
    }

    /// Whether the current block has no terminator yet.
    pub fn is_open(&self) -> bool {
        let func = &self.builder.func;
        let last = self.builder.current_block().and_then(|block| func.layout.last_inst(block));
        !last.is_some_and(|last| func.dfg.insts[last].opcode().is_terminator())
    }

    /// Ends the current block, which nothing runs to the end of, unless it has been ended.
    pub fn close(&mut self) {
        if self.is_open() {
            self.ins().trap(UNREACHABLE);
        }
    }

    /// Goes on writing in `block`, and gives its parameters.
    pub fn enter(&mut self, block: Block) -> Values {
        self.close();
        self.builder.switch_to_block(block);
        Values::from_slice(self.builder.block_params(block))
    }

    /// Goes on in a block that nothing reaches, so that callers need not know that code has ended.
    pub fn enter_dead_code(&mut self) {
        let dead = self.block();
        self.enter(dead);
    }

    pub fn jump(&mut self, block: Block, values: &[Value]) {
        self.ins().jump(block, &arguments(values));
    }

    /// Jumps to `block` and goes on there.
    pub fn merge(&mut self, block: Block, values: &[Value]) -> Values {
        self.jump(block, values);
        self.enter(block)
    }

    pub fn branch(&mut self, condition: Value, yes: (Block, &[Value]), no: (Block, &[Value])) {
        self.ins().brif(condition, yes.0, &arguments(yes.1), no.0, &arguments(no.1));
    }

    /// Jumps to `block` if `condition` is not zero, and otherwise goes on.
    pub fn leave_if(&mut self, condition: Value, block: Block, values: &[Value]) {
        let next = self.block();
        self.branch(condition, (block, values), (next, &[]));
        self.enter(next);
    }

    /// What follows, up to a [`Self::merge`] with the block that this gives, runs only if
    /// `condition` is not zero.
    pub fn only_if(&mut self, condition: Value) -> Block {
        let (then, done) = (self.block(), self.block());
        self.branch(condition, (then, &[]), (done, &[]));
        self.enter(then);
        done
    }

    /// The same, for a condition that seldom holds.
    pub fn rarely_if(&mut self, condition: Value) -> Block {
        let (then, done) = (self.cold_block(), self.block());
        self.branch(condition, (then, &[]), (done, &[]));
        self.enter(then);
        done
    }

    pub fn begin_loop(&mut self, count: Value) -> Loop {
        let (head, done, zero) = (self.block_with([I64]), self.block(), self.word(0u64));
        let index = self.merge(head, &[zero])[0];
        let is_done = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, count);
        self.leave_if(is_done, done, &[]);
        Loop { index, head, done }
    }

    pub fn end_loop(&mut self, Loop { index, head, done }: Loop) {
        let next = self.offset(index, 1);
        self.jump(head, &[next]);
        self.enter(done);
    }

    /// The block that traps with `message`.
    pub fn failure(&mut self, message: &str) -> Block {
        if let Some(&known) = self.failure_blocks.get(message) {
            return known;
        }
        let block = self.cold_block();
        self.failure_blocks.insert(message.to_owned(), block);
        self.failures.push((block, message.to_owned()));
        block
    }

    pub fn fail(&mut self, message: &str) {
        let failure = self.failure(message);
        if self.is_open() {
            self.jump(failure, &[]);
        }
        self.enter_dead_code();
    }

    pub fn fail_if(&mut self, condition: Value, message: &str) {
        if self.constant(condition) != Some(0) {
            let failure = self.failure(message);
            self.leave_if(condition, failure, &[]);
        }
    }

    /// Goes to the block of the number that `value` is. Without `otherwise`, it is one of them.
    pub fn switch(&mut self, value: Value, mut cases: Vec<(u64, Block)>, otherwise: Option<Block>) {
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        if let Some(known) = self.constant(value) {
            cases.retain(|case| case.0 == known);
            cases.extend(otherwise.filter(|_| cases.is_empty()).map(|block| (known, block)));
            return match cases.first() {
                Some(case) => self.jump(case.1, &[]),
                None => self.close(),
            };
        }
        // Numbers that cannot occur may lie inside a range.
        let mut ranges: Vec<(u64, u64, Block)> = Vec::new();
        for &(number, block) in &cases {
            match ranges.last_mut() {
                Some(last) if last.2 == block && (otherwise.is_none() || last.1 + 1 == number) => {
                    last.1 = number
                }
                _ => ranges.push((number, number, block)),
            }
        }
        let lowest = otherwise.is_none().then(|| ranges.first().map(|range| range.0)).flatten();
        let Some(otherwise) = otherwise.or(ranges.last().map(|range| range.2)) else {
            return self.close();
        };
        ranges.retain(|range| range.2 != otherwise);
        if ranges.len() > LONGEST_CHAIN {
            return self.switch_by_table(value, &cases, otherwise);
        }
        for (first, last, block) in ranges {
            let is_inside = if first == last {
                self.compare(IntCC::Equal, value, first)
            } else if first == 0 || lowest == Some(first) {
                self.compare(IntCC::UnsignedLessThanOrEqual, value, last)
            } else {
                let from_first = self.ins().iadd_imm_s(value, first.wrapping_neg() as i64);
                self.compare(IntCC::UnsignedLessThanOrEqual, from_first, last - first)
            };
            self.leave_if(is_inside, block, &[]);
        }
        self.jump(otherwise, &[]);
    }

    fn switch_by_table(&mut self, value: Value, cases: &[(u64, Block)], otherwise: Block) {
        /// Filling a gap of up to so many numbers keeps one table from being split in two.
        const GAP: u64 = 16;
        let mut switch = Switch::new();
        for (position, &(number, block)) in cases.iter().enumerate() {
            switch.set_entry(number.into(), block);
            let next =
                cases.get(position + 1).map(|next| next.0).filter(|next| next - number <= GAP);
            for unused in next.map_or(0..0, |next| number + 1..next) {
                switch.set_entry(unused.into(), otherwise);
            }
        }
        switch.emit(&mut self.builder, value, otherwise);
    }

    /// Switches on the number of a type. The `types` with equal keys share a block, which is
    /// given with that key.
    pub fn switch_types<K: PartialEq>(
        &mut self,
        number: Value,
        types: impl IntoIterator<Item = (Type, K)>,
        otherwise: Option<Block>,
    ) -> Result<Vec<(Block, K)>> {
        /// How far back an equal key is looked for, which keeps this linear.
        const RECENT: usize = 32;
        let (mut arms, mut cases) = (Vec::<(Block, K)>::new(), Vec::new());
        for (ty, key) in types {
            let known = arms.iter().rev().take(RECENT).find(|arm| arm.1 == key).map(|arm| arm.0);
            let block = known.unwrap_or_else(|| {
                arms.push((self.block(), key));
                arms[arms.len() - 1].0
            });
            cases.push((self.program.census.number(ty)?, block));
        }
        self.switch(number, cases, otherwise);
        Ok(arms)
    }

    /// The same, with a block for each of `types`.
    pub fn switch_each_type(
        &mut self,
        number: Value,
        types: Vec<Type>,
        otherwise: Option<Block>,
    ) -> Result<Vec<(Block, Type)>> {
        self.switch_types(number, types.into_iter().map(|ty| (ty, ty)), otherwise)
    }
}
