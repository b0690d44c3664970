//! Turns stack slots into values.
//!
//! ```text
//! %s = alloc_stack $T
//! store %v to [init] %s
//! %c = load [copy] %s      =>   %c = copy_value %v
//! destroy_addr %s               destroy_value %v
//! dealloc_stack %s
//! ```
//!
//! A slot qualifies if it is only stored to as a whole and its address goes nowhere else, so each
//! load sees the last store. The stored value lives exactly as long as it did in memory, and a
//! lexical slot makes it lexical. Memory may be left holding an enum case that needs no
//! destroying; a value may not, so it is ended where the memory is given up.

mod accesses;
mod leftovers;
mod rewrite;

use accesses::{Action, Slot};
use ir_analysis::DeadEnds;
use ir_core::inst::AllocStack;
use ir_core::{Editor, FunctionPass, InstId, Opcode};
use rewrite::Rewriter;

use crate::tools::memory::lower_copy_addr;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("mem2reg", "Turns stack slots into values", run).keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    promote(editor, editor.collect());
}

/// Turns those of `candidates` that qualify into values.
pub(crate) fn promote(editor: &mut Editor<'_>, mut candidates: Vec<AllocStack>) {
    // A copy between two slots belongs to both, so it is taken apart before either is rewritten.
    if editor.may_hold(&[Opcode::CopyAddr]) {
        candidates.retain(|alloc| lower_copies(editor, alloc.id).is_some());
    }
    let mut tools = None;
    for alloc in candidates {
        let view = editor.view();
        let Some(slot) = Slot::of(view, alloc.id) else { continue };
        let (rewriter, dead_ends) =
            tools.get_or_insert_with(|| (Rewriter::new(view), view.analysis::<DeadEnds>()));
        let slot = Some(slot)
            .filter(|slot| !rewriter.joins().is_exhausted() || slot.by_block(view).len() == 1)
            .and_then(|slot| leftovers::settle(view, rewriter.joins(), dead_ends, slot));
        if let Some(slot) = slot {
            rewriter.promote(editor, &slot);
            editor.count("slots");
        }
    }
    if let Some((rewriter, _)) = tools {
        rewriter.finish(editor);
    }
}

/// Makes loads and stores of the copies from and to the slot of `alloc`, if that qualifies.
fn lower_copies(editor: &mut Editor<'_>, alloc: InstId) -> Option<()> {
    let slot = Slot::of(editor.view(), alloc)?;
    for access in slot.accesses.iter().filter(|access| access.action == Action::CopyAddr) {
        if let Some(copy) = editor.get(access.inst).filter(|_| editor.has_inst(access.inst)) {
            lower_copy_addr(editor, copy);
        }
    }
    Some(())
}
