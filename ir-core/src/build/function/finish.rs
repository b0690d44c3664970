//! Turns what a front end has emitted into a function that SIL allows.

use super::FunctionBuilder;
use super::dominance::DominatorTree;
use crate::build::error::{Misuse, Result};
use crate::{BlockId, Editor, Flags, IdSet, InstId, Opcode, Target};

impl FunctionBuilder<'_> {
    /// Ends the function and gives it to the module. This places the phis of the variables.
    ///
    /// It reports what could not be known earlier: a block without an end, a variable that may be
    /// unset, and a value that a later jump has bypassed. The error names the call that is at fault.
    #[track_caller]
    pub fn finish(mut self) -> Result<()> {
        let mut reachable = IdSet::default();
        for block in self.body.reverse_postorder() {
            reachable.insert(block);
            if self.body.terminator(block).is_none() {
                return Misuse::Unterminated.at(self.makers[block].expect("a call has made it"));
            }
        }
        let editor = &mut Editor::new(&self.builder.module, &mut self.body);
        let dead: Vec<BlockId> = editor.blocks().filter(|&it| !reachable.contains(it)).collect();
        editor.erase_blocks(&dead);
        split_critical_edges(editor);
        merge_exits(editor, Opcode::Return);
        merge_exits(editor, Opcode::Throw);

        let order = editor.reverse_postorder();
        let tree = DominatorTree::of(editor, &order);
        for &(home, block, caller) in &self.distant_uses {
            if tree.has(block) && tree.dominates(home, block) != Some(true) {
                return Misuse::NotDominated.at(caller);
            }
        }
        self.variables.resolve(editor, &order, &tree)?;
        for &inst in self.speculative.iter().rev() {
            if editor.has_inst(inst) && !editor.results(inst).any(|result| editor.is_used(result)) {
                editor.erase(inst);
            }
        }
        order.windows(2).for_each(|pair| editor.move_block_after(pair[1], pair[0]));
        if self.variables.has_reads() {
            self.body.refresh_ownership(&self.builder.module);
        }
        self.builder.end_body(self.id, self.body)
    }
}

fn split_critical_edges(editor: &mut Editor<'_>) {
    for fork in editor.blocks().filter(|&it| editor.outgoing(it).len() > 1).collect::<Vec<_>>() {
        for edge in editor.outgoing(fork) {
            if editor.sole_incoming(editor.target(edge)).is_none() {
                editor.split_edge(edge);
            }
        }
    }
}

/// A function has at most one `return` and one `throw`.
fn merge_exits(editor: &mut Editor<'_>, opcode: Opcode) {
    let terminators = editor.blocks().filter_map(|block| editor.terminator(block));
    let exits: Vec<InstId> = terminators.filter(|&exit| editor.opcode(exit) == opcode).collect();
    let [.., _, last] = exits[..] else { return };
    let (block, mut spec, debug) = (editor.add_block(), editor.spec(last), editor.debug_info(last));
    spec.operands[0] = editor.add_argument(block, editor.ty(spec.operands[0]), Flags::default());
    editor.at_end(block).located(debug).insert(&spec);
    for exit in exits {
        let target = Target::new(block, [editor.operand(exit, 0)]);
        editor.before(exit).br(target);
        editor.erase(exit);
    }
}
