//! Finds the case of an enum in memory, from the injection or store that comes shortly before.

use ir_analysis::accessed_addresses;
use ir_core::inst::{Enum, InjectEnumAddr, Store};
use ir_core::{Effects, Flag, InstId, Name, Opcode, ValueId, View};

use crate::tools::known;

/// How many instructions a search looks back, and how many projections it looks through.
pub(super) const MAX_DISTANCE: usize = 64;

/// The case that the memory at `address` has just before `inst`.
pub(super) fn case_before(view: View<'_>, inst: InstId, address: ValueId) -> Option<Name> {
    let previous = |&inst: &InstId| {
        view.prev(inst)
            .or_else(|| Some(view.edge_terminator(view.sole_incoming(view.block_of(inst))?)))
    };
    for earlier in std::iter::successors(previous(&inst), previous).take(MAX_DISTANCE) {
        if let Some(inject) =
            view.get::<InjectEnumAddr>(earlier).filter(|inject| inject.address == address)
        {
            return Some(view.cx()[inject.case].name);
        }
        if let Some(store) = view.get::<Store>(earlier).filter(|store| store.destination == address)
        {
            // The test may be all that shows that the memory needs no destroy.
            let made = view.def_as::<Enum>(known::original(view, store.source))?;
            let owns =
                made.payload.is_some_and(|payload| !view.types().is_trivial(view.ty(payload).ty()));
            let is_evident = owns || !view.has_ownership() || store.flags.has(Flag::Trivial);
            return is_evident.then(|| view.cx()[made.case].name);
        }
        if may_write(view, earlier, address) {
            return None;
        }
    }
    None
}

/// The address that `address` is a fixed part of.
pub(super) fn base_of(view: View<'_>, mut address: ValueId) -> ValueId {
    use Opcode::*;
    for _ in 0..MAX_DISTANCE {
        match view.def_inst(address).map(|def| (def, view.opcode(def))) {
            Some((
                def,
                StructElementAddr | TupleElementAddr | InitEnumDataAddr | UncheckedTakeEnumDataAddr,
            )) => {
                address = view.operand(def, 0);
            }
            _ => break,
        }
    }
    address
}

pub(super) fn is_slot(view: View<'_>, address: ValueId) -> bool {
    view.def_inst(address).is_some_and(|def| view.opcode(def) == Opcode::AllocStack)
}

/// Goes by the instruction alone, since each rewrite would outdate an alias analysis.
fn may_write(view: View<'_>, inst: InstId, address: ValueId) -> bool {
    use Opcode::*;
    let (effects, base) = (view.effects(inst), base_of(view, address));
    let is_apart = |other: ValueId| {
        let other = base_of(view, other);
        let is_named = |base| is_slot(view, base) || view.is_parameter(base);
        other != base
            && is_named(base)
            && is_named(other)
            && (is_slot(view, base) || is_slot(view, other))
    };
    match view.opcode(inst) {
        _ if effects.contains(Effects::RELEASE) => true,
        _ if !effects.contains(Effects::WRITE) => false,
        DeallocStack => view.operand(inst, 0) == base,
        Store | CopyAddr | Load | InjectEnumAddr => {
            !accessed_addresses(view, inst).all(|(operand, _)| is_apart(view.value(operand)))
        }
        _ => true,
    }
}
