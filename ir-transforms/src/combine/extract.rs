//! An element of an aggregate that was just made is what it was made of.
//!
//! `%s = struct $S (%a, %b); %x = struct_extract %s, #S.b` gives `%b` for `%x`. A guaranteed
//! aggregate lies inside the scopes of its elements, so they are alive wherever it is. A trivial
//! element has no lifetime, and is found through copies and borrows too. The overflow bit of
//! an operation on small enough values is false.

use ir_core::{Editor, InstId, Ownership, ValueId, View};

use super::Rewritten;
use super::builtin::{never_overflows, replace_with_integer};
use crate::tools::known;

pub(super) fn simplify(editor: &mut Editor<'_>, extract: InstId) -> Rewritten {
    let (view, result) = (editor.view(), editor.result(extract));
    let (mut aggregate, position) = known::extracted_from(view, result)?;
    if view.ownership(result) == Ownership::None {
        aggregate = known::original(view, aggregate);
    }
    if position == 1 && never_overflows(view, aggregate) {
        return replace_with_integer(editor, extract, 0);
    }
    let element = known::element(view, aggregate, position)?;
    can_stand_for(view, element, result).then(|| editor.replace_inst(extract, element))
}

/// Whether the uses of a projected value accept the `element` that it was made of.
pub(super) fn can_stand_for(view: View<'_>, element: ValueId, projected: ValueId) -> bool {
    let (have, want) = (view.ownership(element), view.ownership(projected));
    view.ty(element) == view.ty(projected)
        && !known::is_forwarded_to_phi(view, projected)
        && have != Ownership::Unknown
        && (have == want || have == Ownership::None)
}
