//! Checks that a slot which `store_borrow` lends to is used for nothing else.

use ir_analysis::lifetime::opens_scope;
use ir_core::inst::StoreBorrow;
use ir_core::{Findings, IdSet, InstId, Opcode, Traits, ValueId, View};

/// Checks the destination of the `store_borrow` `inst`, unless it is among the `checked` slots.
pub(super) fn check<'a>(
    view: View<'a>,
    inst: InstId,
    checked: &mut IdSet<ValueId>,
    findings: &mut Findings<'a>,
) {
    let Some(StoreBorrow { destination: slot, .. }) = view.get(inst) else { return };
    if !opens_scope(view, view.result(inst)) || !checked.insert(slot) {
        return;
    }
    let name = view.value_label(slot);
    if !is_whole_slot(view, slot) {
        let message = format!("`store_borrow` lends to {name}, which is not a whole stack slot");
        findings
            .error("store-borrow-destination", inst, message)
            .here("needs the result of an `alloc_stack`")
            .about(slot)
            .help("lend the value to an `alloc_stack` of its own");
        return;
    }
    let is_direct = |&operand: &_| {
        let user = view.opcode(view.user(operand));
        view.operand_position(operand).is_some()
            && user != Opcode::StoreBorrow
            && !user.is(Traits::POPS | Traits::DEBUG)
    };
    if let Some(direct) = view.uses(slot).filter(is_direct).min() {
        let message = format!("the slot {name} holds a borrowed value, but is used directly");
        findings
            .error("store-borrow-destination", direct, message)
            .here("used here")
            .label(inst, "lent to here")
            .help("read through the result of `store_borrow`, and use another slot for the rest");
    }
}

/// The move checker's markers may stand between a slot and its uses.
fn is_whole_slot(view: View<'_>, address: ValueId) -> bool {
    use Opcode::*;
    view.def(address) == ir_core::Def::Undef
        || view.def_inst(address).is_some_and(|def| {
            matches!(
                view.opcode(def),
                AllocStack
                    | MarkUnresolvedNonCopyableValue
                    | MoveOnlyWrapperToCopyableAddr
                    | CopyableToMoveOnlyWrapperAddr
            )
        })
}
