//! A `select_enum` of a known case, or with one result for all cases, is that result.

use ir_core::inst::SelectEnum;
use ir_core::{CaseList, Editor, InstId, Name, ValueId};

use super::Rewritten;
use crate::tools::integer::Bits;
use crate::tools::known;

pub(super) fn simplify(editor: &mut Editor<'_>, select: SelectEnum) -> Rewritten {
    let view = editor.view();
    if let Some(case) = known::enum_case(view, select.value) {
        return choose(editor, select.id, select.cases, &select.results, case);
    }
    let (&first, rest) = select.results.split_first()?;
    let constant = Bits::of(view, first);
    rest.iter()
        .all(|&other| other == first || constant.is_some() && Bits::of(view, other) == constant)
        .then(|| editor.replace_inst(select.id, first))
}

/// Replaces `select` by the one of its `results` that it gives for `case`.
pub(crate) fn choose(
    editor: &mut Editor<'_>,
    select: InstId,
    cases: CaseList,
    results: &[ValueId],
    case: Name,
) -> Rewritten {
    let &result = results.get(known::case_position(editor.view(), cases, case))?;
    editor.replace_inst(select, result);
    Some(())
}
