//! Jump threading: a branch that passes a constant to a small block that tests it gets its own
//! copy of that block, in which the test is decided.
//!
//! ```text
//! bb1: %t = integer_literal $Builtin.Int1, -1; br bb3(%t)      bb1: br bb4
//! bb3(%c): cond_br %c, bb4, bb5
//! ```

use ir_core::{BlockId, Cloner, EdgeId, Editor, IdMap, Opcode, Ownership, ValueId, View};

use super::branches::{Outcome, decide, tested_value};
use crate::tools::known;

/// The largest block that is copied, in instructions and in arguments.
const MAX_SIZE: usize = 8;
/// The most successors that a copied block may have.
const MAX_SUCCESSORS: usize = 16;

pub(super) fn thread_jumps(editor: &mut Editor<'_>) -> bool {
    let order = editor.reverse_postorder();
    let mut rank = IdMap::filled(editor.block_capacity(), 0);
    order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
    let mut changed = false;
    for &block in &order {
        // Threading through the header of a loop would give the loop a second entry.
        let is_header =
            editor.predecessors(block).any(|predecessor| rank[predecessor] >= rank[block]);
        if is_header || !is_copyable(editor.view(), block) {
            continue;
        }
        let view = editor.view();
        let threads: Vec<_> = view
            .incoming(block)
            .filter_map(|edge| Some((edge, outcome_along(view, edge)?)))
            .collect();
        if !threads.is_empty() {
            // The successors get more predecessors, which a conditional branch may not lead to.
            editor.outgoing(block).for_each(|edge| _ = editor.split_edge(edge));
            threads.into_iter().for_each(|(edge, outcome)| thread(editor, edge, outcome));
            changed = true;
        }
    }
    changed
}

/// Whether `block` is small, and no other block uses its values, so that a copy needs no phis.
fn is_copyable(view: View<'_>, block: BlockId) -> bool {
    let is_local = |value: ValueId| {
        matches!(view.ownership(value), Ownership::None | Ownership::Owned)
            && view.users(value).all(|user| view.block_of(user) == block)
    };
    let becomes_plain_phi = |&arg: &ValueId| {
        matches!(view.ownership(arg), Ownership::None | Ownership::Owned)
            && !view.ty(arg).is_address()
    };
    (1..=MAX_SIZE).contains(&view.args(block).len())
        && view.sole_incoming(block).is_none()
        && view.insts(block).nth(MAX_SIZE).is_none()
        && view.outgoing(block).len() <= MAX_SUCCESSORS
        && view.terminator(block).is_some_and(|terminator| tested_value(view, terminator).is_some())
        && view
            .args(block)
            .iter()
            .copied()
            .chain(view.insts(block).flat_map(|inst| view.results(inst)))
            .all(is_local)
        && view
            .successors(block)
            .all(|successor| view.args(successor).iter().all(becomes_plain_phi))
}

/// What the test at the end of the target of `edge` finds, when coming along `edge`.
fn outcome_along(view: View<'_>, edge: EdgeId) -> Option<Outcome> {
    let block = view.target(edge);
    let tested = tested_value(view, view.terminator(block)?)
        .filter(|_| view.opcode(view.edge_terminator(edge)) == Opcode::Br)?;
    let passed = |phi: ValueId| {
        let input = view
            .edge_args(edge)
            .get(view.position(phi))
            .filter(|_| view.def(phi) == ir_core::Def::Argument(block))?;
        Some(view.value(input))
    };
    match known::extracted_from(view, tested) {
        Some((whole, position)) => {
            Outcome::of(view, known::element(view, passed(whole)?, position)?)
        }
        None => Outcome::of(view, passed(known::original(view, tested))?),
    }
}

fn thread(editor: &mut Editor<'_>, edge: EdgeId, outcome: Outcome) {
    let (source, block, branch) =
        (editor.source(edge), editor.target(edge), editor.edge_terminator(edge));
    let mut cloner = Cloner::default();
    for (&phi, input) in editor.args(block).iter().zip(editor.edge_args(edge)) {
        cloner.map_value(phi, editor.value(input));
    }
    editor.erase(branch);
    cloner.map_block(block, source);
    let copied: Vec<BlockId> = [block].into_iter().chain(editor.successors(block)).collect();
    cloner.clone_blocks(editor, None, &copied, source);
    editor.terminator(source).and_then(|terminator| decide(editor, terminator, outcome));
    editor.count("threaded jumps");
}
