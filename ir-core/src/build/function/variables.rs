//! Mutable variables, which become values and block arguments when the function is finished.
//!
//! Phis may go on the iterated dominance frontier of the writes (Cytron and others, "Efficiently
//! computing static single assignment form", 1991). Only those that a read needs are made.

use std::collections::BTreeMap;
use std::panic::Location;

use hashbrown::{HashMap, HashSet};

use super::dominance::DominatorTree;
use super::{FunctionBuilder, Stamp, Value};
use crate::build::error::{Caller, Misuse, Result};
use crate::{
    BlockId, Def, EdgeId, Editor, Flags, Function, IdMap, LocalName, SilType, Type, ValueId,
};

/// A mutable local variable. It holds values, and has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    index: u32,
    ty: Type,
    stamp: Stamp,
}

impl Variable {
    /// The type of its values.
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A read of what a variable holds on entry to a block.
#[derive(Clone, Copy)]
struct Read {
    variable: usize,
    placeholder: ValueId,
    caller: Caller,
}

#[derive(Default)]
pub(super) struct Variables {
    types: Vec<Type>,
    /// What a variable is known to hold at the end of a block so far, and whether it was set there.
    held: HashMap<(BlockId, u32), (Value, bool)>,
    written: IdMap<BlockId, Vec<u32>>,
    reads: IdMap<BlockId, Vec<Read>>,
    has_reads: bool,
}

impl FunctionBuilder<'_> {
    /// A new variable that holds `value`.
    #[track_caller]
    pub fn variable(&mut self, value: Value) -> Result<Variable> {
        self.object(value)?;
        let variable = self.declare_variable(value.ty())?;
        self.set(variable, value)?;
        Ok(variable)
    }

    /// A new variable, which must be set on every path before it is read.
    #[track_caller]
    pub fn declare_variable(&mut self, ty: Type) -> Result<Variable> {
        self.builder.check_type(ty)?;
        self.variables.types.push(ty);
        Ok(Variable { index: self.variables.types.len() as u32 - 1, ty, stamp: self.stamp })
    }

    /// Makes `variable` hold `value`.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) -> Result<()> {
        self.check_stamp(variable.stamp, "variable")?;
        self.typed(value, SilType::object(variable.ty), |_| "the value of the variable".into())?;
        let before = self.variables.held.insert((self.block, variable.index), (value, true));
        if before.is_none_or(|(_, was_set)| !was_set) {
            self.variables.written[self.block].push(variable.index);
        }
        Ok(())
    }

    /// The value that `variable` holds here.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Result<Value> {
        self.check_open()?;
        self.check_stamp(variable.stamp, "variable")?;
        let key = (self.block, variable.index);
        if let Some(&(value, _)) = self.variables.held.get(&key) {
            return Ok(value);
        }
        if self.block == self.body.entry() {
            return Misuse::Unset.here();
        }
        let placeholder =
            self.body.add_value(variable.ty.into(), Def::Undef, 0, LocalName::Anonymous);
        let read =
            Read { variable: variable.index as usize, placeholder, caller: Location::caller() };
        let value = self.define(placeholder);
        self.variables.reads[self.block].push(read);
        self.variables.held.insert(key, (value, false));
        self.variables.has_reads = true;
        Ok(value)
    }
}

/// Where the value of a variable comes from.
#[derive(Clone, Copy)]
enum Source {
    Nowhere,
    Value(ValueId),
    Phi(usize),
}

/// A place where a variable may need a block argument.
struct Phi {
    variable: usize,
    block: BlockId,
    inputs: Vec<(EdgeId, Source)>,
    argument: Option<ValueId>,
}

impl Variables {
    /// Whether any placeholder has been handed out.
    pub(super) fn has_reads(&self) -> bool {
        self.has_reads
    }

    /// Replaces the placeholders. Every block is in `order`, and only a `br` leads to a join.
    pub(super) fn resolve(
        &self,
        editor: &mut Editor<'_>,
        order: &[BlockId],
        tree: &DominatorTree,
    ) -> Result<()> {
        if !self.has_reads {
            return Ok(());
        }
        let mut phis = self.candidates(editor, order, tree);
        let reads = self.rename(editor, order, tree, &mut phis);
        let mut needed = Vec::new();
        let mut seen = vec![false; phis.len()];
        for &(read, source) in &reads {
            let mut pending = vec![source];
            while let Some(source) = pending.pop() {
                match source {
                    Source::Nowhere => return Misuse::Unset.at(read.caller),
                    Source::Phi(phi) if !std::mem::replace(&mut seen[phi], true) => {
                        needed.push(phi);
                        pending.extend(phis[phi].inputs.iter().map(|&(_, input)| input));
                    }
                    _ => {}
                }
            }
        }
        needed.sort_unstable();
        for &phi in &needed {
            let Phi { variable, block, .. } = phis[phi];
            phis[phi].argument =
                Some(editor.add_argument(block, self.types[variable], Flags::default()));
        }
        let value_of = |source| match source {
            Source::Value(value) => value,
            Source::Phi(phi) => phis[phi].argument.expect("the phi is needed"),
            Source::Nowhere => unreachable!("a read of nothing has been reported"),
        };
        for &(read, source) in &reads {
            for operand in editor.uses(read.placeholder).collect::<Vec<_>>() {
                editor.relink(operand, value_of(source));
            }
        }
        let mut passed = BTreeMap::<EdgeId, Vec<ValueId>>::new();
        for &(edge, source) in needed.iter().flat_map(|&phi| &phis[phi].inputs) {
            let given = || editor.edge_args(edge).map(|operand| editor.value(operand)).collect();
            passed.entry(edge).or_insert_with(given).push(value_of(source));
        }
        passed.into_iter().for_each(|(edge, values)| editor.set_edge_args(edge, &values));
        Ok(())
    }

    fn candidates(&self, function: &Function, order: &[BlockId], tree: &DominatorTree) -> Vec<Phi> {
        let mut frontiers = IdMap::<BlockId, Vec<BlockId>>::default();
        let mut writes = vec![Vec::new(); self.types.len()];
        let mut reads = writes.clone();
        for &block in order {
            for mut runner in function.predecessors(block) {
                while runner != tree.parent(block) && frontiers[runner].last() != Some(&block) {
                    frontiers[runner].push(block);
                    runner = tree.parent(runner);
                }
            }
            self.written[block].iter().for_each(|&it| writes[it as usize].push(block));
            self.reads[block].iter().for_each(|read| reads[read.variable].push(block));
        }
        let mut phis = Vec::new();
        for (variable, (mut pending, reads)) in writes.into_iter().zip(reads).enumerate() {
            // A variable that is set before all its reads and writes needs no phi above that.
            let is_below = |top, block| top != block && tree.dominates(top, block) == Some(true);
            let top = pending.first().copied().filter(|&top| {
                reads.iter().chain(&pending[1..]).all(|&block| is_below(top, block))
            });
            let mut seen = HashSet::new();
            while let Some(block) = pending.pop().filter(|_| !reads.is_empty()) {
                for &join in &frontiers[block] {
                    if top.is_none_or(|top| is_below(top, join)) && seen.insert(join) {
                        phis.push(Phi {
                            variable,
                            block: join,
                            inputs: Vec::new(),
                            argument: None,
                        });
                        pending.push(join);
                    }
                }
            }
        }
        phis
    }

    /// Walks down the dominator tree, fills in the inputs of `phis`, and gives the source of each read.
    fn rename(
        &self,
        function: &Function,
        order: &[BlockId],
        tree: &DominatorTree,
        phis: &mut [Phi],
    ) -> Vec<(Read, Source)> {
        enum Step {
            Enter(BlockId),
            Restore(usize, Source),
        }
        let mut children = IdMap::<BlockId, Vec<BlockId>>::default();
        order[1..].iter().rev().for_each(|&block| children[tree.parent(block)].push(block));
        let mut phis_at = IdMap::<BlockId, Vec<usize>>::default();
        phis.iter().enumerate().for_each(|(index, phi)| phis_at[phi.block].push(index));
        let mut current = vec![Source::Nowhere; self.types.len()];
        let (mut reads, mut resolved) = (Vec::new(), HashMap::new());
        let mut steps = vec![Step::Enter(order[0])];
        while let Some(step) = steps.pop() {
            let block = match step {
                Step::Enter(block) => block,
                Step::Restore(variable, source) => {
                    current[variable] = source;
                    continue;
                }
            };
            let mut assign = |current: &mut [Source], variable: usize, source| {
                steps.push(Step::Restore(
                    variable,
                    std::mem::replace(&mut current[variable], source),
                ));
            };
            phis_at[block]
                .iter()
                .for_each(|&it| assign(&mut current, phis[it].variable, Source::Phi(it)));
            for &read in &self.reads[block] {
                resolved.insert(read.placeholder, current[read.variable]);
                reads.push((read, current[read.variable]));
            }
            for &variable in &self.written[block] {
                let value = self.held[&(block, variable)].0.id;
                let source = resolved.get(&value).copied().unwrap_or(Source::Value(value));
                assign(&mut current, variable as usize, source);
            }
            for edge in function.outgoing(block) {
                for &phi in &phis_at[function.target(edge)] {
                    phis[phi].inputs.push((edge, current[phis[phi].variable]));
                }
            }
            steps.extend(children[block].iter().map(|&child| Step::Enter(child)));
        }
        reads
    }
}
