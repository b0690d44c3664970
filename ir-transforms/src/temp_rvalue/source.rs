//! Whether the source of a temporary stays as it is, and within reach, for as long as needed.

use hashbrown::HashSet;
use ir_analysis::lifetime::coroutine_token;
use ir_analysis::{Aliasing, Dominators, Storage, Through};
use ir_core::{Effects, Flag, InstId, MemoryUse, Opcode, Ownership, Traits, ValueId, View};

use super::uses::Temporary;
use crate::tools::fuel::Fuel;
use crate::tools::known::introducers;
use crate::tools::location::{Location, is_marker};

/// The address that can stand for `temporary`, if there is one.
pub(super) fn lasting(
    view: View<'_>,
    aliasing: &Aliasing,
    dominators: &Dominators,
    temporary: &Temporary,
    fuel: &mut Fuel,
) -> Option<ValueId> {
    let (copy, slot) = (temporary.copy.id, view.result(temporary.alloc));
    let source = outside_static_read(view, temporary.copy.source);
    let ends = temporary.ends.iter().filter(|_| temporary.lives_to_its_ends);
    let users: Vec<InstId> = temporary.users.iter().chain(ends).copied().collect();
    let follows_copy = |&user: &InstId| dominators.inst_dominates(&view, copy, user);
    let storage = aliasing.accesses().storage(source);
    let is_usable = dominators.is_reachable(view.block_of(copy))
        && storage != Storage::Stack(slot)
        && users.iter().chain(&temporary.ends).all(follows_copy)
        && temporary
            .projections
            .iter()
            .all(|&inst| dominators.value_dominates(&view, source, inst))
        && keeps_lexical_lifetime(view, temporary, storage);
    is_usable.then_some(())?;

    fuel.top_up();
    let scopes = enclosing_scopes(view, source, fuel)?;
    let ends_scope = |inst| {
        view.operands(inst).any(|operand| {
            (view.opcode(inst).is(Traits::ENDS_SCOPE) || view.ends_lifetime(operand))
                && scopes.contains(&view.underlying_phi(view.value(operand)))
        })
    };
    let is_fixed = !temporary.is_move && Location::of(view, source).immutable_owner(view).is_some();
    let mut checked = HashSet::<_>::from([copy]);
    let mut pending = users;
    while let Some(inst) = pending.pop() {
        if !checked.insert(inst) {
            continue;
        }
        fuel.spend(1)?;
        // Letting go of the temporary itself only runs a deinitializer if it holds the value alone.
        let is_own_end = view.opcode(inst) == Opcode::DestroyAddr
            && !temporary.is_move
            && view.operand(inst, 0) == slot;
        // A read inside another's exclusive access would conflict with it.
        let conflicts =
            is_marker(view, inst) && temporary.is_move && aliasing.may_read(view, inst, source);
        // So would a read by a call that has the source `inout`, even if it never writes there.
        let is_lent = ir_analysis::accessed_addresses(view, inst).any(|(operand, usage)| {
            usage == MemoryUse::Modify && aliasing.may_alias(view, view.value(operand), source)
        });
        if ends_scope(inst)
            || conflicts
            || is_lent
            || !is_own_end && !is_fixed && aliasing.may_write(view, inst, source)
        {
            return None;
        }
        match view.prev(inst) {
            Some(before) => pending.push(before),
            None => {
                let before = view.predecessors(view.block_of(inst));
                pending.extend(before.filter_map(|block| view.terminator(block)));
            }
        }
    }
    Some(source)
}

/// A read that is checked at compile time protects nothing at run time, and often ends too soon.
fn outside_static_read(view: View<'_>, address: ValueId) -> ValueId {
    let is_static_read = |&def: &InstId| {
        view.opcode(def) == Opcode::BeginAccess
            && view.flags(def).has(Flag::Read)
            && view.flags(def).has(Flag::Static)
            && !view.effects(def).contains(Effects::TRAP)
    };
    view.def_inst(address).filter(is_static_read).map_or(address, |def| view.operand(def, 0))
}

/// The destroy of a lexical variable must not become that of a temporary, which may move up.
fn keeps_lexical_lifetime(view: View<'_>, temporary: &Temporary, storage: Storage) -> bool {
    let is_lexical = |alloc| view.flags(alloc).has(Flag::Lexical);
    match storage {
        Storage::Stack(slot) if is_lexical(temporary.alloc) => {
            view.def_inst(slot).is_some_and(is_lexical)
        }
        Storage::Argument(_) => true,
        _ => !is_lexical(temporary.alloc),
    }
}

/// The accesses, borrows, coroutines and owners after whose end `address` must not be used.
fn enclosing_scopes(
    view: View<'_>,
    mut address: ValueId,
    fuel: &mut Fuel,
) -> Option<HashSet<ValueId>> {
    let mut scopes = HashSet::new();
    loop {
        fuel.spend(1)?;
        scopes.insert(address);
        let Some(def) = view.def_inst(address) else {
            return (!view.is_phi(address) || !view.has_ownership()).then_some(scopes);
        };
        let is_base = !matches!(view.opcode(def), Opcode::BeginAccess | Opcode::MarkDependence)
            && Through::SAME_STORAGE.step(&view, address).is_none();
        let owners = view.operand_values(def).filter(|&value| !view.ty(value).is_address());
        for owner in owners.filter(|_| view.opcode(def) != Opcode::BeginApply) {
            match view.ownership(owner) {
                Ownership::Guaranteed => scopes
                    .extend(introducers(view, owner)?.into_iter().map(|scope| closer(view, scope))),
                Ownership::Owned => _ = scopes.insert(owner),
                _ => {}
            }
        }
        if is_base {
            scopes.insert(closer(view, address));
            return Some(scopes);
        }
        address = view.operand(def, 0);
    }
}

/// The value whose end closes the scope of `value`: for what a coroutine yields, its token.
fn closer(view: View<'_>, value: ValueId) -> ValueId {
    view.def_inst(value).and_then(|def| coroutine_token(view, def)).unwrap_or(value)
}
