//! Runs the steps along every path, until the state at the start of each block is stable.

use std::sync::Arc;

use ir_core::{EdgeId, IdMap, View};

use super::schedule::Schedule;
use super::states::{State, States};
use super::{BlockOrder, Change, Conditions, Step};

/// A cell that reaches a step in a condition which the step forbids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Violation {
    pub step: usize,
    pub cell: u32,
    pub found: Conditions,
}

/// The steps of a function, and what comes of them.
pub(crate) struct Solution<'a, T> {
    pub(super) view: View<'a>,
    pub(super) order: Arc<BlockOrder>,
    pub steps: Vec<Step<T>>,
    /// The first step of each block, by rank, and then the number of steps.
    pub(super) starts: Vec<usize>,
    pub(super) states: States,
    pub(super) on_edges: IdMap<EdgeId, State>,
    /// How much more searching may go into explanations, so that many faults take linear time too.
    pub(super) budget: usize,
}

impl<'a, T> Solution<'a, T> {
    /// Solves for `steps`, which are in the order of [`BlockOrder`] and of each block. All cells
    /// are empty at the entry. The violations come in the order of their steps.
    pub fn find(view: View<'a>, mut steps: Vec<Step<T>>, cells: u32) -> (Self, Vec<Violation>) {
        let order = view.analysis::<BlockOrder>();
        let mut starts = Vec::with_capacity(order.blocks.len() + 1);
        for (index, step) in steps.iter().enumerate() {
            starts.resize(order.rank(view.block_of(step.inst)) + 1, index);
        }
        starts.resize(order.blocks.len() + 1, steps.len());
        for block in starts.windows(2) {
            let steps = &mut steps[block[0]..block[1]];
            if !steps.is_sorted_by_key(|step| step.edge) {
                steps.sort_by_key(|step| step.edge);
            }
        }
        let budget = 100_000 + 16 * (steps.len() + order.blocks.len());
        let (states, on_edges) = (States::new(cells), IdMap::default());
        let mut solution = Self { view, order, steps, starts, states, on_edges, budget };
        let mut violations = solution.propagate();
        violations.sort_unstable();
        violations.dedup_by_key(|violation| (violation.step, violation.cell));
        (solution, violations)
    }

    fn propagate(&mut self) -> Vec<Violation> {
        let (view, order) = (self.view, self.order.clone());
        let mut violations = Vec::new();
        let mut entries = vec![0; order.blocks.len()];
        let mut schedule = Schedule::new(order.blocks.len());
        while let Some(rank) = schedule.next_block() {
            let mut next = self.starts[rank];
            let exit = self.run(entries[rank], &mut next, rank, None, &mut violations);
            for edge in view.outgoing(order.blocks[rank]) {
                self.states.share();
                let state = self.run(exit, &mut next, rank, Some(edge), &mut violations);
                self.on_edges[edge] = state;
                let target = order.rank(view.target(edge));
                let joined = self.states.join(entries[target], state);
                schedule.cross(target, std::mem::replace(&mut entries[target], joined) != joined);
            }
        }
        violations
    }

    /// Runs the steps from `next` on that happen on `edge`, or inside the block.
    #[inline]
    fn run(
        &mut self,
        mut state: State,
        next: &mut usize,
        rank: usize,
        edge: Option<EdgeId>,
        violations: &mut Vec<Violation>,
    ) -> State {
        let steps = &self.steps[*next..self.starts[rank + 1]];
        for step in steps.iter().take_while(|step| step.edge == edge) {
            let (known, mut unseen) = (violations.len(), step.cells.clone());
            while step.forbidden != 0
                && let Some((cell, found)) = self.states.find(state, &unseen, step.forbidden)
            {
                violations.push(Violation { step: *next, cell, found });
                unseen.start = cell + 1;
            }
            state = self.states.change(state, &step.cells, step.change);
            // Nothing more is demanded of a cell after a fault, so that it is reported once.
            for violation in &violations[known..] {
                let cell = violation.cell..violation.cell + 1;
                state = self.states.change(state, &cell, Change::Set(0));
            }
            *next += 1;
        }
        state
    }
}
