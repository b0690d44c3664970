//! Passes that remove reference counting.

mod aggregates;
mod borrow_instead;
pub(crate) mod copy_propagation;
pub(crate) mod eliminate_ownership;
mod ends;
mod keep_alive;
mod lenders;
mod markers;
pub(crate) mod pairing;
mod phis;
pub(crate) mod remarks;
pub(crate) mod semantic;
mod take_instead;
mod web;

use ir_core::types::Fact;
use ir_core::{Flag, Opcode, ValueId, View};
use smallvec::SmallVec;

use crate::tools::known::introducers;

/// Whether `value` is known to stand for a variable, whose end may not move above a deinit barrier.
fn is_lexical(view: View<'_>, value: ValueId) -> bool {
    match view.def_inst(value) {
        Some(def) => {
            matches!(view.opcode(def), Opcode::MoveValue | Opcode::BeginBorrow)
                && view.flags(def).has(Flag::Lexical)
        }
        None => view.is_parameter(value) && !view.argument_flags(value).has(Flag::EagerMove),
    }
}

/// The parameters that guarantee `value` until the function returns, if it rests on nothing else.
fn guaranteeing_parameters(view: View<'_>, value: ValueId) -> Option<SmallVec<[ValueId; 2]>> {
    introducers(view, value)
        .filter(|all| !all.is_empty() && all.iter().all(|&it| view.is_parameter(it)))
}

/// Whether `value` could be borrowed in place and copied again. An opaque one may have to move.
fn can_be_lent(view: View<'_>, value: ValueId) -> bool {
    let properties = view.types().properties(view.ty(value).ty());
    properties.copyable != Fact::No && properties.loadable != Fact::No
}
