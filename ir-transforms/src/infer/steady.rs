//! The values whose ownership is clear before `forwarding` has decided anything.

use ir_analysis::Loops;
use ir_core::{IdSet, InstId, OperandId, Ownership, ValueId, View};

use super::order::Order;
use super::uses::{Demand, demand, is_counted};
use crate::tools::dead::sole_real_use;

/// The values that can be made to last longer without a copy of them, or of anything that they lie
/// in. They are owned for good, or are parts of what the caller lends.
pub(super) fn steady_values(view: View<'_>, order: &Order) -> IdSet<ValueId> {
    let (mut steady, loops) = (IdSet::default(), view.analysis::<Loops>());
    let is_owned = |value| view.ownership(value) == Ownership::Owned;
    for &block in &order.blocks {
        for &arg in view.args(block) {
            if view.is_parameter(arg) || is_owned(arg) && view.is_phi(arg) {
                steady.insert(arg);
            }
        }
        let is_handed_over = |operand: OperandId| {
            let value = view.value(operand);
            let runs_once = |id| view.def_block(value).is_some_and(|def| loops.contains(id, def));
            is_owned(value)
                && demand(view, operand) != Demand::Borrowed
                && sole_real_use(view, value).is_some()
                && loops.innermost(block).is_none_or(runs_once)
        };
        let is_lent = |operand| view.ownership(view.value(operand)) == Ownership::Guaranteed;
        for inst in view.insts(block) {
            let sources = || forwarded(view, inst);
            let is_steady = match sources().next() {
                None => view.results(inst).all(|it| is_owned(it) || !is_counted(&view, it)),
                Some(_) => {
                    sources().all(|operand| steady.contains(view.value(operand)))
                        && (sources().all(is_handed_over) || sources().all(is_lent))
                }
            };
            view.results(inst).filter(|_| is_steady).for_each(|result| _ = steady.insert(result));
        }
    }
    steady
}

fn forwarded(view: View<'_>, inst: InstId) -> impl Iterator<Item = OperandId> {
    let operands = view.function.operands(inst);
    operands.filter(move |&it| is_counted(&view, view.value(it)) && view.is_forwarding(it))
}
