//! Chooses the ownership of the block arguments that the input leaves without one.
//!
//! One that only ever holds parts of borrowed parameters is guaranteed, so a loop that walks a
//! borrowed structure counts nothing. Any other phi is owned.

use ir_core::{Editor, IdMap, IdSet, InstId, Opcode, Ownership, ValueId, View};

use super::order::Order;
use super::uses::{has_counted_type, is_counted, products, stated_forwarding};

/// Who holds the references that may flow into a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Nobody,
    Caller,
    Function,
}

/// Annotates the arguments, and gives the switches and casts whose choice is only provisional.
pub(super) fn annotate(editor: &mut Editor<'_>, order: &Order) -> IdSet<InstId> {
    let view = editor.view();
    let args = order.blocks[1..].iter().flat_map(|&block| view.function.args(block)).copied();
    let lacks_annotation = |&arg: &ValueId| {
        view.argument_flags(arg).ownership.is_none()
            && view.ownership(arg) == Ownership::None
            && has_counted_type(view, arg)
    };
    let bare: Vec<ValueId> = args.filter(lacks_annotation).collect();
    let mut open_switches = IdSet::default();
    if bare.is_empty() {
        return open_switches;
    }
    let (holders, mut choices) = (holders(view), Vec::new());
    for arg in bare {
        let mut ownership = match holders[arg] {
            Holder::Nobody => None,
            Holder::Caller => Some(Ownership::Guaranteed),
            Holder::Function => Some(Ownership::Owned),
        };
        if let Some(switch) = switch_of(view, arg) {
            let is_open = open_switches.contains(switch);
            match stated_forwarding(view, switch).filter(|_| !is_open) {
                None => _ = open_switches.insert(switch),
                stated => ownership = stated,
            }
        }
        choices.extend(ownership.map(|ownership| (arg, ownership)));
    }
    choices.into_iter().for_each(|(arg, ownership)| set_ownership(editor, arg, ownership));
    open_switches
}

/// Gives the block argument `arg` another ownership, and no scope of its own.
pub(super) fn set_ownership(editor: &mut Editor<'_>, arg: ValueId, ownership: Ownership) {
    let mut flags = editor.argument_flags(arg).without(ir_core::Flag::Reborrow);
    flags.ownership = Some(ownership);
    editor.set_argument_flags(arg, flags);
}

/// The terminator that forwards its operand to `arg`.
fn switch_of(view: View<'_>, arg: ValueId) -> Option<InstId> {
    let terminator = view.edge_terminator(view.producing_edge(arg)?);
    matches!(view.opcode(terminator), Opcode::SwitchEnum | Opcode::CheckedCastBr)
        .then_some(terminator)
}

/// Where references enter the function's values, who holds them.
fn source(view: View<'_>, value: ValueId) -> Holder {
    let forwards = |inst| view.operands(inst).any(|operand| view.is_forwarding(operand));
    match (view.def_inst(value), view.ownership(value)) {
        (None, Ownership::Guaranteed) if view.is_parameter(value) => Holder::Caller,
        (None, Ownership::None) if view.producing_edge(value).is_some() => {
            let is_result = switch_of(view, value).is_none() && has_counted_type(view, value);
            if is_result { Holder::Function } else { Holder::Nobody }
        }
        (None, Ownership::Guaranteed) if !view.is_reborrow(value) => Holder::Nobody,
        (Some(def), Ownership::Guaranteed) if forwards(def) => Holder::Nobody,
        _ if is_counted(&view, value) => Holder::Function,
        _ => Holder::Nobody,
    }
}

fn holders(view: View<'_>) -> IdMap<ValueId, Holder> {
    let mut holders = IdMap::filled(view.value_capacity(), Holder::Nobody);
    let mut pending: Vec<_> = view.all_values().map(|it| (it, source(view, it))).collect();
    // An instruction with many operands passes each kind of holder on only once.
    let mut passed = IdMap::filled(view.inst_capacity(), Holder::Nobody);
    while let Some((value, holder)) = pending.pop() {
        if holder <= holders[value] || !has_counted_type(view, value) {
            continue;
        }
        holders[value] = holder;
        for operand in view.uses(value) {
            let user = view.user(operand);
            if view.is_forwarding(operand) && passed[user] < holder {
                passed[user] = holder;
                pending.extend(products(&view, user).map(|product| (product, holder)));
            }
            pending.extend(view.phi_fed_by(operand).map(|phi| (phi, holder)));
        }
    }
    holders
}
