//! The analyses as `ossa analyze` prints them.

mod cfg;
mod memory;
mod values;

use ir_core::AnalysisPrinter;

pub(crate) fn printers() -> impl Iterator<Item = AnalysisPrinter> {
    [
        cfg::DOMINATORS,
        cfg::POST_DOMINATORS,
        cfg::LOOPS,
        cfg::DEAD_ENDS,
        values::OWNERSHIP,
        values::RC_IDENTITY,
        memory::ACCESS_STORAGE,
    ]
    .into_iter()
}
