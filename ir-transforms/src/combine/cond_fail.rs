//! A `cond_fail` on a literal false never traps.

use ir_core::Editor;
use ir_core::inst::CondFail;

use super::Rewritten;
use crate::tools::integer::Bits;

pub(super) fn simplify(editor: &mut Editor<'_>, check: CondFail) -> Rewritten {
    (Bits::of(editor.view(), check.condition)?.unsigned() == 0).then(|| editor.erase(check.id))
}
