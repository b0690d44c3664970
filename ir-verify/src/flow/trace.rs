//! Finds the step that put a cell into a forbidden condition, and the way from there.

use std::collections::VecDeque;
use std::iter::successors;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use ir_core::{BlockId, EdgeId, Report, View};

use super::{Change, Solution, Violation};

/// How a violation comes about.
pub(crate) struct Trace {
    /// The step that brings the forbidden condition about.
    pub cause: usize,
    /// The blocks from that step to the violated one.
    pub path: Vec<BlockId>,
}

impl<T> Solution<'_, T> {
    /// The shortest way to `violation`, unless earlier searches have used up the budget.
    pub fn trace(&mut self, violation: Violation) -> Option<Trace> {
        let (view, cell) = (self.view, violation.cell..violation.cell + 1);
        let step = &self.steps[violation.step];
        let last = view.block_of(step.inst);
        // Each edge that has been reached, with the one that follows it on the way.
        let mut onward: HashMap<EdgeId, Option<EdgeId>> = HashMap::new();
        let mut queue = VecDeque::from([(last, None)]);
        while let Some((block, leaving)) = queue.pop_front() {
            let rank = self.order.rank(block);
            let end = leaving.map_or(violation.step, |_| self.starts[rank + 1]);
            let mut passes_through = true;
            for index in (self.starts[rank]..end).rev() {
                self.budget = self.budget.checked_sub(1)?;
                let earlier = &self.steps[index];
                let on_the_way = earlier.edge.is_none() || earlier.edge == leaving.or(step.edge);
                match earlier.change {
                    _ if !on_the_way || !earlier.cells.contains(&violation.cell) => continue,
                    Change::Set(to) if to & violation.found != 0 => {
                        let edges = successors(leaving, |edge| onward[edge]);
                        let path = edges.map(|edge| view.source(edge)).chain([last]).collect();
                        return Some(Trace { cause: index, path });
                    }
                    Change::Set(_) => {}
                    Change::RuleOut(gone) if violation.found & !gone == 0 => {}
                    Change::RuleOut(_) | Change::Keep => continue,
                }
                passes_through = false;
                break;
            }
            for edge in view.incoming(block).filter(|_| passes_through) {
                self.budget = self.budget.checked_sub(1)?;
                if self.states.find(self.on_edges[edge], &cell, violation.found).is_some()
                    && let Entry::Vacant(entry) = onward.entry(edge)
                {
                    entry.insert(leaving);
                    queue.push_back((view.source(edge), Some(edge)));
                }
            }
        }
        None
    }
}

/// Adds `path` to a finding, if it leaves its first block.
pub(crate) fn note_path(view: View<'_>, report: &mut Report<'_, '_>, path: &[BlockId]) {
    const SHOWN_AT_EACH_END: usize = 5;
    report.path(path);
    let join = |blocks: &[BlockId]| {
        blocks.iter().map(|&block| view.block_label(block)).collect::<Vec<_>>().join(" -> ")
    };
    if path.len() > 2 * SHOWN_AT_EACH_END + 1 {
        let (head, tail) = (&path[..SHOWN_AT_EACH_END], &path[path.len() - SHOWN_AT_EACH_END..]);
        report.note(format!("on the path {} -> ... -> {}", join(head), join(tail)));
    } else if path.len() > 1 {
        report.note(format!("on the path {}", join(path)));
    }
}
