//! An `enum` that wraps the payload of another of the same case and type is that other. An
//! owned one that is only looked into and destroyed is not made.

use ir_core::inst::{Enum, SwitchEnum, UncheckedEnumData};
use ir_core::{Editor, Member, Ownership, ValueId, View};

use super::Rewritten;
use super::aggregate::borrow_elements;
use super::forwarding::{MAX_USES, bypass};
use crate::tools::types::is_copyable;

pub(super) fn simplify(editor: &mut Editor<'_>, made: Enum) -> Rewritten {
    rewrap(editor, &made).or_else(|| borrow_elements(editor, made.id))
}

fn rewrap(editor: &mut Editor<'_>, made: &Enum) -> Rewritten {
    let (view, payload, result) = (editor.view(), made.payload?, editor.result(made.id));
    let (whole, case) = unwrapped_from(view, payload)?;
    if view.ty(whole) != view.ty(result)
        || view.cx()[case].name != view.cx()[made.case].name
        || view.ownership(whole) != view.ownership(result)
        || !is_copyable(view, whole)
    {
        return None;
    }
    match view.def_inst(payload) {
        Some(data) => bypass(editor, made.id, data, |_, whole| whole),
        None => matches!(view.ownership(whole), Ownership::None | Ownership::Guaranteed)
            .then(|| editor.replace_inst(made.id, whole)),
    }
}

/// The enum and the case that `payload` is the payload of.
fn unwrapped_from(view: View<'_>, payload: ValueId) -> Option<(ValueId, Member)> {
    if let Some(data) = view.def_as::<UncheckedEnumData>(payload) {
        return Some((data.value, data.case));
    }
    let edge = view
        .producing_edge(payload)
        .filter(|&edge| view.sole_incoming(view.target(edge)).is_some())?;
    let terminator =
        Some(view.edge_terminator(edge)).filter(|&inst| view.edges(inst).len() <= MAX_USES)?;
    let switch = view.get::<SwitchEnum>(terminator)?;
    Some((switch.value, *view.cx()[switch.cases].get(view.edges(terminator).position_of(edge))?))
}
