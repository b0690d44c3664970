//! Turns what a front end has emitted into a function that SIL allows.

use super::FunctionBuilder;
use super::dominance::DominatorTree;
use crate::build::error::{Misuse, Result};
use crate::{BlockId, EdgeId, Editor, Flags, Function, IdSet, InstId, Opcode, Target};

impl FunctionBuilder<'_> {
    /// Ends the function and gives it to the module. This places the phis of the variables.
    ///
    /// It reports what could not be known earlier: a block without an end, a variable that may be
    /// unset, and a value that a later jump has bypassed. The error names the call that is at fault.
    #[track_caller]
    pub fn finish(mut self) -> Result<()> {
        let mut order = self.body.reverse_postorder();
        let (mut critical, mut exits) = (Vec::new(), [Vec::new(), Vec::new()]);
        for &block in &order {
            let Some(terminator) = self.body.terminator(block) else {
                return Misuse::Unterminated.at(self.makers[block].expect("a call has made it"));
            };
            match self.body.opcode(terminator) {
                Opcode::Br => {}
                Opcode::Return => exits[0].push(terminator),
                Opcode::Throw => exits[1].push(terminator),
                _ => critical
                    .extend(self.body.edges(terminator).filter(|&it| is_critical(&self.body, it))),
            }
        }
        let editor = &mut Editor::new(&self.builder.module, &mut self.body);
        let count = editor.block_capacity();
        if order.len() < count {
            erase_all_blocks_but(editor, &order);
        }
        for edge in critical {
            // The other ways to its target may have been erased.
            if is_critical(editor, edge) {
                editor.split_edge(edge);
            }
        }
        exits.iter().for_each(|exits| merge_exits(editor, exits));
        if editor.block_capacity() > count {
            order = editor.reverse_postorder();
        }

        if !self.tree.complete(editor, &order) {
            (self.tree, self.has_unchecked_uses) = (DominatorTree::of(editor, &order), true);
        }
        for &(home, block, caller) in self.distant_uses.iter().filter(|_| self.has_unchecked_uses) {
            if editor.has_block(block) && self.tree.dominates(home, block) != Some(true) {
                return Misuse::NotDominated.at(caller);
            }
        }
        self.variables.resolve(&self.builder.module, &mut self.body, &order, &self.tree)?;
        let editor = &mut Editor::new(&self.builder.module, &mut self.body);
        for &inst in self.speculative.iter().rev() {
            if editor.has_inst(inst) && !editor.results(inst).any(|result| editor.is_used(result)) {
                editor.erase(inst);
            }
        }
        for pair in order.windows(2) {
            if editor.blocks[pair[0]].next != Some(pair[1]) {
                editor.move_block_after(pair[1], pair[0]);
            }
        }
        self.builder.end_body(self.id, self.body)
    }
}

fn erase_all_blocks_but(editor: &mut Editor<'_>, kept: &[BlockId]) {
    let mut is_kept = IdSet::default();
    kept.iter().for_each(|&block| _ = is_kept.insert(block));
    editor.erase_blocks(&editor.blocks().filter(|&it| !is_kept.contains(it)).collect::<Vec<_>>());
}

/// Whether the `edge` of a fork leads to a join.
fn is_critical(function: &Function, edge: EdgeId) -> bool {
    function.sole_incoming(function.target(edge)).is_none()
}

/// A function has at most one `return` and one `throw`.
fn merge_exits(editor: &mut Editor<'_>, exits: &[InstId]) {
    let [.., _, last] = exits[..] else { return };
    let (block, mut spec, debug) = (editor.add_block(), editor.spec(last), editor.debug_info(last));
    spec.operands[0] = editor.add_argument(block, editor.ty(spec.operands[0]), Flags::default());
    editor.at_end(block).located(debug).insert(&spec);
    for &exit in exits {
        let target = Target::new(block, [editor.operand(exit, 0)]);
        editor.before(exit).br(target);
        editor.erase(exit);
    }
}
