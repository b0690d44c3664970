//! Simplifies the control-flow graph: decides branches, threads jumps, merges blocks, and drops
//! the blocks and block arguments that are left over.
//!
//! Every rewrite keeps, on each path that can be taken, the same instructions in the same order.
//! So no lifetime changes. None makes a critical edge.

mod branches;
mod dominating;
mod merge;
mod phis;
mod thread;

use ir_core::{Editor, FunctionPass};

use crate::tools::blocks::erase_unreachable_blocks;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("simplify-cfg", "Decides branches, threads jumps and merges blocks", run);

/// Each round takes linear time, and real code settles in two or three.
const MAX_ROUNDS: usize = 8;

fn run(editor: &mut Editor<'_>) {
    erase_unreachable_blocks(editor);
    for _ in 0..MAX_ROUNDS {
        let mut changed = dominating::decide_repeated_tests(editor);
        for block in editor.reverse_postorder() {
            if editor.has_block(block) {
                changed |= phis::remove_redundant(editor, block);
                while branches::simplify(editor, block).is_some()
                    || merge::absorb_successor(editor, block).is_some()
                {
                    changed = true;
                }
            }
        }
        erase_unreachable_blocks(editor);
        changed |= thread::thread_jumps(editor) | merge::bypass_trampolines(editor);
        if !changed {
            break;
        }
        erase_unreachable_blocks(editor);
    }
}
