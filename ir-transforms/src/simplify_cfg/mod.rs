//! Simplifies the control-flow graph: decides branches, threads jumps, merges blocks, and drops
//! the blocks and block arguments that are left over.
//!
//! Every rewrite keeps, on each path that can be taken, the same effects in the same order. So no
//! lifetime changes. None makes a critical edge.

pub(crate) mod branches;
mod casts;
mod dead_ends;
mod diamonds;
mod dominating;
pub(crate) mod merge;
mod outcome;
mod phis;
mod thread;
mod unwrap;

use ir_core::{BlockId, Editor, FunctionPass, Opcode};

use self::dominating::Repeats;
use crate::tools::blocks::{erase_orphans, erase_unreachable_blocks};
use crate::tools::fuel::Fuel;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("simplify-cfg", "Decides branches, threads jumps and merges blocks", run)
        .keeps_behavior();

/// Each round takes linear time, and real code settles in three or four.
const MAX_ROUNDS: usize = 10;
/// Threading leaves blocks to merge, so the last rounds do none.
const THREADING_ROUNDS: usize = 6;

fn run(editor: &mut Editor<'_>) {
    let mut fuel = Fuel::for_function(editor);
    erase_unreachable_blocks(editor);
    for round in 0..MAX_ROUNDS {
        let mut changed = false;
        for block in editor.reverse_postorder() {
            changed |= editor.has_block(block) && simplify_block(editor, block, &mut fuel);
        }
        if changed {
            erase_unreachable_blocks(editor);
        }
        let repeats = Repeats::find(editor.view());
        changed |= repeats.decide(editor)
            || round < THREADING_ROUNDS && thread::thread_jumps(editor, &repeats.jumps);
        changed |= merge::bypass_trampolines(editor);
        if !changed {
            if round < THREADING_ROUNDS {
                editor.mark_settled();
            }
            break;
        }
        erase_unreachable_blocks(editor);
    }
}

/// Says whether anything has changed.
fn simplify_block(editor: &mut Editor<'_>, block: BlockId, fuel: &mut Fuel) -> bool {
    let mut changed = !editor.args(block).is_empty()
        && phis::remove_redundant(editor, block) | unwrap::unwrap_phis(editor, block);
    loop {
        let edges = editor.outgoing(block);
        if simplify_end(editor, block, fuel).is_none() {
            return dead_ends::cut_after_trap(editor, block).is_some() || changed;
        }
        changed = true;
        // The sides that are cut off would keep their join from being merged until the next round.
        erase_orphans(editor, edges);
        if !editor.has_block(block) {
            return true;
        }
    }
}

fn simplify_end(editor: &mut Editor<'_>, block: BlockId, fuel: &mut Fuel) -> Option<()> {
    let terminator = editor.terminator(block)?;
    match editor.opcode(terminator) {
        Opcode::Br => merge::absorb_successor(editor, block),
        _ if editor.edges(terminator).is_empty() => None,
        Opcode::TryApply => crate::combine::apply::simplify(editor, terminator, fuel)
            .or_else(|| dead_ends::simplify(editor, terminator)),
        _ => branches::simplify(editor, terminator)
            .or_else(|| dead_ends::simplify(editor, terminator))
            .or_else(|| diamonds::simplify(editor, terminator)),
    }
}
