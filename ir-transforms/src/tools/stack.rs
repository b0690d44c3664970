//! Restores the order of the stack after allocations or deallocations have been added.

use ir_analysis::DeadEnds;
use ir_analysis::stack::{allocated_by, freed_by};
use ir_core::{BlockId, Editor, IdSet, InstId, ValueId, View};

/// Delays each deallocation that is not of the top of the stack until what lies above is freed.
///
/// Each allocation must be freed once on every path that returns. Memory that lives longer
/// changes nothing that a program can observe.
pub fn restore_nesting(editor: &mut Editor<'_>) {
    let mut walk = Walk::new(editor.view());
    walk.run();
    let Walk { erased, delayed, .. } = walk;
    // Backwards, since each goes right after the deallocation that has uncovered it.
    for (original, after) in delayed.into_iter().rev() {
        let spec = editor.spec(original);
        editor.after(after).insert(&spec);
    }
    editor.erase_all(erased);
}

/// A depth-first walk that undoes its changes to the stack on the way back.
struct Walk<'a> {
    view: View<'a>,
    /// `None` hides what lies below, where paths that never return meet with different stacks.
    stack: Vec<Option<ValueId>>,
    /// For each allocation on the stack, how many `None`s lie below it, and its delayed deallocation.
    state: hashbrown::HashMap<ValueId, (usize, Option<InstId>)>,
    floors: usize,
    erased: Vec<InstId>,
    delayed: Vec<(InstId, InstId)>,
}

enum Step {
    Visit(BlockId),
    UndoPush,
    UndoPop(ValueId, (usize, Option<InstId>)),
    UndoDelay(ValueId),
}

impl<'a> Walk<'a> {
    fn new(view: View<'a>) -> Self {
        Self {
            view,
            stack: Vec::new(),
            state: Default::default(),
            floors: 0,
            erased: Vec::new(),
            delayed: Vec::new(),
        }
    }

    fn run(&mut self) {
        let (view, mut seen) = (self.view, IdSet::default());
        let dead_ends = view.analysis::<DeadEnds>();
        let mut steps = vec![Step::Visit(view.entry())];
        while let Some(step) = steps.pop() {
            match step {
                Step::Visit(block) if seen.insert(block) => {
                    if dead_ends.contains(block) && view.sole_incoming(block).is_none() {
                        self.push(None, &mut steps);
                    }
                    view.insts(block).for_each(|inst| self.step(inst, &mut steps));
                    steps.extend(view.successors(block).map(Step::Visit));
                }
                Step::Visit(_) => {}
                Step::UndoPush => match self.stack.pop().flatten() {
                    Some(allocation) => _ = self.state.remove(&allocation),
                    None => self.floors -= 1,
                },
                Step::UndoPop(allocation, state) => {
                    self.stack.push(Some(allocation));
                    self.state.insert(allocation, state);
                }
                Step::UndoDelay(allocation) => {
                    _ = self.state.entry(allocation).and_modify(|state| state.1 = None)
                }
            }
        }
    }

    fn push(&mut self, allocation: Option<ValueId>, steps: &mut Vec<Step>) {
        match allocation {
            Some(allocation) => _ = self.state.insert(allocation, (self.floors, None)),
            None => self.floors += 1,
        }
        self.stack.push(allocation);
        steps.push(Step::UndoPush);
    }

    fn step(&mut self, inst: InstId, steps: &mut Vec<Step>) {
        if let Some(allocation) = allocated_by(self.view, inst) {
            return self.push(Some(allocation), steps);
        }
        let Some(freed) = freed_by(self.view, inst) else { return };
        if self.stack.last() != Some(&Some(freed)) {
            if let Some(state) = self.state.get_mut(&freed).filter(|state| state.0 == self.floors) {
                state.1 = Some(inst);
                steps.push(Step::UndoDelay(freed));
            }
            return self.erased.push(inst);
        }
        while let Some(&Some(top)) = self.stack.last() {
            match self.state[&top] {
                (_, Some(original)) => self.delayed.push((original, inst)),
                _ if top == freed => {}
                _ => break,
            }
            self.stack.pop();
            steps.extend(self.state.remove(&top).map(|state| Step::UndoPop(top, state)));
        }
    }
}
