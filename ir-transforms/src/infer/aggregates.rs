//! Builds a struct or tuple where it is consumed, if that is on some later path and its elements
//! have other uses or are borrowed from a whole.
//!
//! ```text
//! %p = tuple (%x, %y)
//! consume %x                              consume %x
//! if … { return %p }                      if … { return tuple (%x, %y) }
//! ```
//!
//! Built early, it would be copied as a whole, or hold references on the paths that do not need
//! them. Built late, each element is copied only where it must be.

use ir_analysis::Loops;
use ir_core::{Editor, InstId, Opcode, OperandId, Ownership, View};

use super::order::Order;
use super::parts::is_projection;
use super::steady::steady_values;
use super::uses::{Demand, demand, is_counted};
use crate::tools::dead::sole_real_use;
use crate::tools::types::is_copyable;

/// A larger one is not built again, so that the function grows only in proportion.
const MAX_ELEMENTS: usize = 8;

pub(super) fn build_late(editor: &mut Editor<'_>, order: &Order) {
    let view = editor.view();
    let aggregates: Vec<InstId> =
        view.all_insts().filter(|&it| gains_by_waiting(view, it)).collect();
    if aggregates.is_empty() {
        return;
    }
    let steady = steady_values(view, order);
    for aggregate in aggregates {
        let view = editor.view();
        let consumers = later_consumers(view, aggregate);
        // With other uses it is there twice, and so would be each copy out of a borrow.
        let only_moves =
            consumers.len() == 1 && sole_real_use(view, view.result(aggregate)).is_some();
        let can_wait = |element| !is_counted(&view, element) || steady.contains(element);
        if !only_moves && !view.operand_values(aggregate).all(can_wait) {
            continue;
        }
        let (spec, debug) = (editor.spec(aggregate), editor.debug_info(aggregate));
        for &operand in &consumers {
            let user = editor.user(operand);
            let again = editor.before(user).located(debug).insert(&spec);
            editor.relink(operand, editor.result(again));
        }
        if !consumers.is_empty() && !editor.is_used(editor.result(aggregate)) {
            editor.erase(aggregate);
        }
    }
}

fn gains_by_waiting(view: View<'_>, inst: InstId) -> bool {
    let counted = || view.operands(inst).filter(|&it| is_counted(&view, view.value(it)));
    let is_borrowed_part = |value| {
        view.ownership(value) == Ownership::Guaranteed
            && view.def_inst(value).is_some_and(|def| is_projection(view, def))
    };
    matches!(view.opcode(inst), Opcode::Struct | Opcode::Tuple)
        && view.operands(inst).len() <= MAX_ELEMENTS
        && counted().count() > 1
        && is_copyable(view, view.result(inst))
        && counted().all(|it| demand(view, it) == Demand::Forwarded)
        && counted().all(|it| view.ownership(view.value(it)) != Ownership::Unowned)
        && counted()
            .map(|it| view.value(it))
            .any(|it| sole_real_use(view, it).is_none() || is_borrowed_part(it))
}

/// The uses that consume the result of `aggregate` in other blocks, but in no deeper loop.
fn later_consumers(view: View<'_>, aggregate: InstId) -> Vec<OperandId> {
    let home = view.block_of(aggregate);
    let is_later = |&operand: &OperandId| {
        let block = view.block_of(view.user(operand));
        block != home && demand(view, operand) == Demand::Consumed && {
            let loops = view.analysis::<Loops>();
            loops.depth(block) <= loops.depth(home)
        }
    };
    view.uses(view.result(aggregate)).filter(is_later).collect()
}
