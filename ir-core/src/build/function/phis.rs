//! Replaces the reads of variables by values and block arguments.
//!
//! Phis may go on the iterated dominance frontier of the writes (Cytron and others, "Efficiently
//! computing static single assignment form", 1991). Only those that a read needs are made.

use smallvec::SmallVec;

use super::dominance::DominatorTree;
use super::lists::Lists;
use super::variables::{Read, Variables};
use crate::build::error::{Misuse, Result};
use crate::{
    BlockId, Def, EdgeId, Editor, Function, IdMap, LocalName, Module, Ownership, ValueId, ValueList,
};

/// Where the value of a variable comes from.
#[derive(Clone, Copy)]
enum Source {
    Nowhere,
    Value(ValueId),
    Phi(u32),
}

/// A place where a variable may need a block argument.
struct Phi {
    variable: u32,
    block: BlockId,
    /// The phis of one block have their edges in the same order.
    inputs: SmallVec<[(EdgeId, Source); 2]>,
    argument: Option<ValueId>,
}

impl Variables {
    /// Replaces the placeholders. Every block is in `order`, and only a `br` leads to a join.
    pub(super) fn resolve(
        &self,
        module: &Module,
        body: &mut Function,
        order: &[BlockId],
        tree: &DominatorTree,
    ) -> Result<()> {
        if self.reads.len() == 0 {
            return Ok(());
        }
        let mut phis = self.candidates(body, order, tree);
        let reads = self.rename(body, order, tree, &mut phis);
        let needed = self.add_arguments(body, &reads, &mut phis)?;
        let value_of = |source| match source {
            Source::Value(value) => value,
            Source::Phi(phi) => phis[phi as usize].argument.expect("the phi is needed"),
            Source::Nowhere => unreachable!("a read of nothing has been reported"),
        };
        let mut values = ValueList::new();
        for &block in order {
            let Some(any) = needed.of(block).next() else { continue };
            for (position, &(edge, _)) in phis[any].inputs.iter().enumerate() {
                let branch = body.edge_terminator(edge);
                values.clear();
                body.operand_values(branch).for_each(|given| values.push(given));
                let given = values.len();
                needed
                    .of(block)
                    .for_each(|phi| values.push(value_of(phis[phi].inputs[position].1)));
                values[given..].reverse();
                body.replace_operands(branch, &values, 0, |_| None);
                body.spell_operands(module, branch);
                body.edges[edge].arg_count = values.len() as u32;
            }
        }
        for &(read, source) in reads.iter().flatten() {
            let value = value_of(source);
            while let Some(operand) = body.values[read.placeholder].first_use {
                if body.ownership(value) == Ownership::None {
                    body.unlink_use(operand);
                    body.link_use(operand, value);
                } else {
                    Editor::new(module, body).set_operand(operand, value);
                }
            }
        }
        Ok(())
    }

    /// Gives an argument to each phi that a read needs, and lists those.
    fn add_arguments(
        &self,
        body: &mut Function,
        reads: &[Option<(Read, Source)>],
        phis: &mut [Phi],
    ) -> Result<Lists<usize>> {
        let (mut needed, mut pending) = (Lists::for_blocks(body.block_capacity()), Vec::new());
        for &(read, source) in reads.iter().flatten() {
            pending.push(source);
            while let Some(source) = pending.pop() {
                let index = match source {
                    Source::Nowhere => return Misuse::Unset.at(read.caller),
                    Source::Phi(index) if phis[index as usize].argument.is_none() => index as usize,
                    _ => continue,
                };
                let phi = &mut phis[index];
                let (ty, def) = (self.types[phi.variable as usize], Def::Argument(phi.block));
                let position = body.args(phi.block).len();
                let argument = body.add_value(ty.into(), def, position, LocalName::Number(0));
                body.blocks[phi.block].args.push(argument);
                phi.argument = Some(argument);
                needed.push(phi.block, index);
                pending.extend(phi.inputs.iter().map(|&(_, input)| input));
            }
        }
        Ok(needed)
    }

    fn candidates(&self, body: &Function, order: &[BlockId], tree: &DominatorTree) -> Vec<Phi> {
        let mut frontiers = Lists::for_blocks(body.block_capacity());
        let lists = |entries: usize| -> Vec<Vec<BlockId>> {
            self.types.iter().map(|_| Vec::with_capacity(entries / self.types.len() + 1)).collect()
        };
        let (mut writes, mut reads) = (lists(self.written.len()), lists(self.reads.len()));
        for &block in order {
            let parent = tree.parent(block);
            let joining = body.sole_incoming(block).is_none().then(|| body.incoming(block));
            for mut runner in joining.into_iter().flatten().map(|edge| body.source(edge)) {
                while runner != parent && frontiers.of(runner).next() != Some(block) {
                    frontiers.push(runner, block);
                    runner = tree.parent(runner);
                }
            }
            self.written.of(block).for_each(|(variable, _)| writes[variable as usize].push(block));
            self.reads.of(block).for_each(|read| reads[read.variable as usize].push(block));
        }
        let mut phis = Vec::with_capacity(self.reads.len());
        let mut latest = IdMap::filled(body.block_capacity(), None);
        for ((mut pending, reads), variable) in writes.into_iter().zip(reads).zip(0..) {
            // A variable that is set before all its reads and writes needs no phi above that.
            let is_below = |top, block| top != block && tree.dominates(top, block) == Some(true);
            let top = pending.first().copied().filter(|&top| {
                top != order[0] && reads.iter().chain(&pending[1..]).all(|&it| is_below(top, it))
            });
            while let Some(written) = pending.pop().filter(|_| !reads.is_empty()) {
                for block in frontiers.of(written) {
                    if latest[block].replace(variable) != Some(variable)
                        && top.is_none_or(|top| is_below(top, block))
                    {
                        phis.push(Phi { variable, block, inputs: SmallVec::new(), argument: None });
                        pending.push(block);
                    }
                }
            }
        }
        phis
    }

    /// Walks down the dominator tree, fills in the inputs of `phis`, and gives the source of each
    /// read that can be reached.
    fn rename(
        &self,
        body: &Function,
        order: &[BlockId],
        tree: &DominatorTree,
        phis: &mut [Phi],
    ) -> Vec<Option<(Read, Source)>> {
        enum Step {
            Enter(BlockId),
            Restore(u32, Source),
        }
        let mut children = Lists::for_blocks(body.block_capacity());
        order[1..].iter().for_each(|&block| children.push(tree.parent(block), block));
        let mut phis_at = Lists::for_blocks(body.block_capacity());
        phis.iter().zip(0..).for_each(|(phi, index)| phis_at.push(phi.block, index));
        let mut current = vec![Source::Nowhere; self.types.len()];
        let mut reads = vec![None::<(Read, Source)>; self.reads.len()];
        let mut steps = Vec::with_capacity(order.len());
        steps.push(Step::Enter(order[0]));
        while let Some(step) = steps.pop() {
            let block = match step {
                Step::Enter(block) => block,
                Step::Restore(variable, source) => {
                    current[variable as usize] = source;
                    continue;
                }
            };
            let mut assign = |current: &mut [Source], variable: u32, source| {
                let before = std::mem::replace(&mut current[variable as usize], source);
                steps.push(Step::Restore(variable, before));
            };
            for phi in phis_at.of(block) {
                assign(&mut current, phis[phi as usize].variable, Source::Phi(phi));
            }
            for read in self.reads.of(block) {
                reads[body.position(read.placeholder)] =
                    Some((read, current[read.variable as usize]));
            }
            for (variable, value) in self.written.of(block) {
                let read =
                    (body.def(value) == Def::Undef).then(|| *reads.get(body.position(value))?);
                let read = read.flatten().filter(|(read, _)| read.placeholder == value);
                assign(
                    &mut current,
                    variable,
                    read.map_or(Source::Value(value), |(_, source)| source),
                );
            }
            for edge in body.outgoing(block) {
                for phi in phis_at.of(body.target(edge)) {
                    let phi = &mut phis[phi as usize];
                    phi.inputs.push((edge, current[phi.variable as usize]));
                }
            }
            children.of(block).for_each(|child| steps.push(Step::Enter(child)));
        }
        reads
    }
}
