//! A test that a dominating branch has made already has the same outcome again.

use hashbrown::HashMap;
use ir_analysis::Dominators;
use ir_core::inst::{CondFail, SwitchEnum};
use ir_core::{BlockId, Editor, InstId, Opcode, ValueId, View};

use super::branches::{Outcome, decide, tested_value};
use crate::tools::known::original;

pub(super) fn decide_repeated_tests(editor: &mut Editor<'_>) -> bool {
    let view = editor.view();
    if view.outgoing(view.entry()).is_empty() {
        return false;
    }
    let dominators = view.analysis::<Dominators>();
    // For each value, the outermost block in which its outcome is known. In preorder, one that
    // does not dominate the current block dominates no later one.
    let mut known: HashMap<ValueId, (BlockId, Outcome)> = HashMap::new();
    let mut decided: Vec<(InstId, Outcome)> = Vec::new();
    for block in dominators.preorder() {
        let here = |entry: &(BlockId, Outcome)| dominators.dominates(entry.0, block);
        if let Some((value, outcome)) =
            learned_on_entry(view, block).filter(|(value, _)| !known.get(value).is_some_and(here))
        {
            known.insert(value, (block, outcome));
        }
        for inst in view.insts(block) {
            let tested = view
                .get::<CondFail>(inst)
                .map(|check| check.condition)
                .or_else(|| tested_value(view, inst));
            let entry = tested
                .and_then(|value| known.get(&original(view, value)))
                .filter(|entry| here(entry));
            decided.extend(entry.map(|&(_, outcome)| (inst, outcome)));
        }
    }
    let mut changed = false;
    for (inst, outcome) in decided {
        if editor.opcode(inst) != Opcode::CondFail {
            changed |= decide(editor, inst, outcome).is_some();
        } else if outcome == Outcome::Integer(false.into()) {
            editor.erase(inst);
            editor.count("passed checks");
        }
    }
    changed
}

/// What being in `block` shows about the value that its one predecessor has tested.
fn learned_on_entry(view: View<'_>, block: BlockId) -> Option<(ValueId, Outcome)> {
    let edge = view.sole_incoming(block)?;
    let terminator = view.edge_terminator(edge);
    let position = view.edges(terminator).position_of(edge);
    let outcome = match view.opcode(terminator) {
        Opcode::CondBr => Outcome::Integer((position == 0).into()),
        Opcode::SwitchEnum if view.edges(terminator).len() <= MAX_CASES => Outcome::Case(
            view.cx()[*view.cx()[view.get::<SwitchEnum>(terminator)?.cases].get(position)?].name,
        ),
        _ => return None,
    };
    Some((original(view, view.operand(terminator, 0)), outcome))
}

/// Viewing a switch takes time for each of its cases.
const MAX_CASES: usize = 64;
