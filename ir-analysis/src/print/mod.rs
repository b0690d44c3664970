//! The analyses as `ossa analyze` prints them.

mod cfg;

use ir_core::AnalysisPrinter;

pub(crate) fn printers() -> impl Iterator<Item = AnalysisPrinter> {
    [cfg::DOMINATORS, cfg::POST_DOMINATORS, cfg::LOOPS, cfg::DEAD_ENDS].into_iter()
}
