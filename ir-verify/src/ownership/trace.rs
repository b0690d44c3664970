//! Finds the path that explains a fault, by searching backward from it.

use std::collections::VecDeque;

use hashbrown::HashSet;
use ir_core::{BlockId, InstId, OperandId};

use super::flow::Flow;
use super::lifetimes::Kind;

/// What a search looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// An operand that ends the lifetime.
    End,
    /// An operand that ends any reference to the box that it is the first reference to.
    EndOfBox,
    /// Its definition, by a path on which nothing ends it.
    Definition,
}

/// Where a search has arrived.
pub(super) struct Trace {
    pub end: Option<OperandId>,
    /// The blocks from there to the fault.
    pub path: Vec<BlockId>,
}

/// Searches within a budget, so that thousands of faults still take linear time.
pub(super) struct Tracer<'a> {
    pub flow: Flow<'a>,
    steps_left: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(flow: Flow<'a>) -> Self {
        Self { steps_left: 200_000 + 16 * flow.view.inst_capacity(), flow }
    }

    /// The shortest way from `goal` to the instruction of `from`, of which only the operands before
    /// `from` count. There is none if the budget is spent.
    pub fn back_from_use(&mut self, from: OperandId, lifetime: usize, goal: Goal) -> Option<Trace> {
        let view = self.flow.view;
        let inst = view.user(from);
        let block = view.block_of(inst);
        let together = view.edge_of(from).map_or(view.operands(inst), |edge| view.edge_args(edge));
        if self.flow.lifetimes.ended_by(view, from) == Some(lifetime) {
            self.steps_left = self.steps_left.checked_sub(together.len())?;
            let mut earlier = together.take_while(|&other| other != from);
            if let Some(end) = earlier.find(|&other| self.ends(other, lifetime, goal)) {
                return Some(Trace { end: Some(end), path: vec![block] });
            }
        }
        self.back_from(block, view.prev(inst), lifetime, goal)
    }

    /// The same, to just after `start` in `block`.
    pub fn back_from(
        &mut self,
        block: BlockId,
        start: Option<InstId>,
        lifetime: usize,
        goal: Goal,
    ) -> Option<Trace> {
        let view = self.flow.view;
        let value = self.flow.lifetimes.all[lifetime].value;
        // Each visit is a block and the visit that follows it on the way to the fault.
        let mut visits = vec![(block, None)];
        let (mut pending, mut seen) = (VecDeque::from([(0, start)]), HashSet::new());
        while let Some((visit, start)) = pending.pop_front() {
            let (block, following): (BlockId, Option<usize>) = visits[visit];
            let successor = following.map(|following| visits[following].0);
            let (mut end, mut is_defined) = (None, view.def_block(value) == Some(block));
            for inst in std::iter::successors(start, |&inst| view.prev(inst)) {
                self.steps_left = self.steps_left.checked_sub(1 + view.operands(inst).len())?;
                if view.def_inst(value) == Some(inst) {
                    break;
                }
                let is_taken = |operand| {
                    let edge = view.edge_of(operand).zip(successor);
                    edge.is_none_or(|(edge, successor)| view.target(edge) == successor)
                };
                end = view.operands(inst).find(|&it| self.ends(it, lifetime, goal) && is_taken(it));
                if end.is_some() {
                    is_defined = false;
                    break;
                }
            }
            let has_arrived = if goal == Goal::Definition { is_defined } else { end.is_some() };
            if has_arrived {
                let visited = std::iter::successors(Some(visit), |&visit| visits[visit].1);
                return Some(Trace { end, path: visited.map(|visit| visits[visit].0).collect() });
            }
            if end.is_some() || is_defined {
                continue;
            }
            for predecessor in view.function.predecessors(block) {
                self.steps_left = self.steps_left.checked_sub(1)?;
                let unreachable = &self.flow.unreachable;
                if unreachable.contains(predecessor) == unreachable.contains(block)
                    && seen.insert(predecessor)
                {
                    pending.push_back((visits.len(), view.terminator(predecessor)));
                    visits.push((predecessor, Some(visit)));
                }
            }
        }
        None
    }

    fn ends(&mut self, operand: OperandId, lifetime: usize, goal: Goal) -> bool {
        let Flow { view, lifetimes, places, sets, boxes, .. } = &mut self.flow;
        if let Some(boxes) = boxes.as_ref().filter(|_| goal == Goal::EndOfBox) {
            let owners = boxes.owners(lifetimes.all[lifetime].value);
            return lifetimes.ended_by(*view, operand).is_some_and(|it| sets.contains(owners, it));
        }
        match places {
            Some(places) if lifetimes.all[lifetime].kind == Kind::Contents => {
                let changed = places.changed_by(*view, operand, sets);
                sets.contains(changed, lifetime)
            }
            _ => lifetimes.ended_by(*view, operand) == Some(lifetime),
        }
    }
}
