//! An aggregate of copies of guaranteed values is a copy of the aggregate of those values.
//!
//! ```text
//! %t = tuple (copy_value %a, copy_value %b)        %t = copy_value (tuple (%a, %b))
//! ```
//!
//! The same references are added, but by one copy, which may then become a borrow.

use ir_core::inst::CopyValue;
use ir_core::{Editor, InstId, Opcode, Ownership, Traits};

use super::can_be_lent;
use crate::tools::dead::{erase_with_users, sole_real_use};

/// How far above the aggregate its copies may be.
const MAX_DISTANCE: usize = 32;

pub(super) fn copy_as_one(editor: &mut Editor<'_>, aggregate: InstId) -> Option<()> {
    let (view, result) = (editor.view(), editor.result(aggregate));
    // No scope ends in this stretch, so what is copied in it is still alive at the aggregate.
    let above =
        std::iter::successors(view.prev(aggregate), |&inst| view.prev(inst)).take(MAX_DISTANCE);
    let stretch: Vec<InstId> = above
        .take_while(|&inst| {
            view.opcode(inst) == Opcode::EndAccess || !view.opcode(inst).is(Traits::ENDS_SCOPE)
        })
        .collect();
    let copy_of = |operand| {
        let copy = view
            .def_as::<CopyValue>(view.value(operand))
            .filter(|copy| stretch.contains(&copy.id))?;
        let is_only_for_this = sole_real_use(view, view.value(operand)) == Some(operand);
        (is_only_for_this && view.ownership(copy.value) == Ownership::Guaranteed)
            .then_some((operand, copy))
    };
    let counted = view
        .operands(aggregate)
        .filter(|&operand| view.ownership(view.value(operand)) != Ownership::None);
    let copies = counted.map(copy_of).collect::<Option<Vec<_>>>()?;
    if copies.len() < 2 || !can_be_lent(view, result) || view.flags(aggregate).ownership.is_some() {
        return None;
    }
    let uses: Vec<_> = view.uses(result).collect();
    let whole = editor.after(aggregate).copy_value(result);
    uses.into_iter().for_each(|operand| editor.set_operand(operand, whole));
    for (operand, copy) in copies {
        editor.set_operand(operand, copy.value);
        erase_with_users(editor, copy.id);
    }
    editor.count("aggregates");
    Some(())
}
