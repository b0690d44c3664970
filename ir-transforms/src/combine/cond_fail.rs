//! A `cond_fail` on what is known to be false never traps.

use ir_analysis::Zeroness;
use ir_core::Editor;
use ir_core::inst::CondFail;

use super::{Facts, Rewritten};

pub(super) fn simplify(editor: &mut Editor<'_>, check: CondFail, facts: &mut Facts) -> Rewritten {
    (facts.zeroness(editor.view(), check.condition) == Zeroness::Zero)
        .then(|| editor.erase(check.id))
}
