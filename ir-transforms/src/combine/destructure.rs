//! Taking apart an aggregate that was just made gives back what it was made of.
//!
//! `%t = tuple (%a, %b); (%x, %y) = destructure_tuple %t` gives `%a` and `%b`. An owned aggregate
//! has consumed its elements, so it must have no other use, and goes as well.

use ir_core::{Editor, InstId, Opcode, Ownership, ValueId, ValueList};

use super::Rewritten;
use super::extract::can_stand_for;
use crate::tools::dead::{erase_with_users, sole_real_use};

pub(super) fn simplify(editor: &mut Editor<'_>, destructure: InstId) -> Rewritten {
    let made = editor.def_inst(editor.operand(destructure, 0))?;
    if !matches!(editor.opcode(made), Opcode::Struct | Opcode::Tuple) {
        return None;
    }
    let elements: ValueList = editor.operand_values(made).collect();
    undo(editor, made, destructure, &elements)
}

/// Replaces the results of `inverse`, which takes apart what `made` puts together, by `elements`.
pub(super) fn undo(
    editor: &mut Editor<'_>,
    made: InstId,
    inverse: InstId,
    elements: &[ValueId],
) -> Rewritten {
    let (view, results) = (editor.view(), editor.results(inverse));
    let is_owned = view.ownership(view.result(made)) == Ownership::Owned;
    if elements.len() != results.len()
        || !elements
            .iter()
            .zip(results)
            .all(|(&element, result)| can_stand_for(view, element, result))
        || (is_owned && sole_real_use(view, view.result(made)).is_none())
    {
        return None;
    }
    results.zip(elements).for_each(|(result, &element)| editor.replace_uses(result, element));
    editor.erase(inverse);
    if is_owned {
        erase_with_users(editor, made);
    }
    Some(())
}
