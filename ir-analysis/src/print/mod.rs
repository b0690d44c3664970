//! The analyses as `ossa analyze` prints them.

mod calls;
mod cfg;
mod effects;
mod liveness;
mod memory;
mod values;

use ir_core::{AnalysisPrinter, InstId, View};

pub(crate) const PRINTERS: &[AnalysisPrinter] = &[
    cfg::DOMINATORS,
    cfg::POST_DOMINATORS,
    cfg::LOOPS,
    cfg::DEAD_ENDS,
    liveness::LIVENESS,
    values::OWNERSHIP,
    values::RC_IDENTITY,
    memory::ACCESS_STORAGE,
    calls::CALLEES,
    calls::CALL_GRAPH,
    effects::ALIAS,
    effects::MEMORY_BEHAVIOR,
    effects::SIDE_EFFECTS,
    values::ZERO,
];

/// `line 12 apply`, or `bb1 apply` in a function that has been edited.
fn site_of(view: View<'_>, inst: InstId) -> String {
    let place = view
        .source_line(inst)
        .map_or_else(|| view.block_label(view.block_of(inst)), |line| format!("line {line}"));
    format!("{place} {}", view.opcode(inst).mnemonic())
}
