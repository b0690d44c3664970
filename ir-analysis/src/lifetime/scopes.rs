//! Borrow scopes: which values open one, and which scopes a guaranteed value lies in.

use hashbrown::{HashMap, HashSet};
use ir_core::types::TypeKind;
use ir_core::{
    InstId, Opcode, OperandId, OperandOwnership, Ownership, Release, SilType, Type, ValueId, View,
};
use smallvec::{SmallVec, smallvec};

/// Whether `value` opens a scope that `end_borrow`, a reborrow or the end of a coroutine closes.
#[inline]
pub fn opens_scope(view: View<'_>, value: ValueId) -> bool {
    let is_guaranteed = view.ownership(value) == Ownership::Guaranteed;
    match view.def_inst(value).map(|def| view.opcode(def)) {
        None => is_guaranteed && view.is_reborrow(value),
        Some(Opcode::BeginBorrow | Opcode::LoadBorrow | Opcode::UncheckedOwnershipConversion) => {
            is_guaranteed
        }
        Some(Opcode::BeginApply) => is_guaranteed && view.ty(value).ty() == Type::TOKEN,
        // In Swift 5 the loan lasts as long as the slot, and nothing uses the result.
        Some(Opcode::StoreBorrow) => {
            view.module.dialect.release != Release::Swift5 || view.is_used(value)
        }
        Some(_) => false,
    }
}

/// Whether `begin_borrow [lexical]` may take `value`. Of boxes, Swift allows only that of a variable
/// or a capture, in sight of where it comes from. A very long way there is given the benefit.
pub fn may_borrow_lexically(view: View<'_>, mut value: ValueId) -> bool {
    use Opcode::{AllocBox, BeginBorrow, CopyValue, MarkUninitialized};
    const MAX_STEPS: usize = 64;
    let is_box = matches!(view.types().kind(view.ty(value).ty()), TypeKind::Box(_));
    for _ in (0..MAX_STEPS).take_while(|_| is_box) {
        match view.def_inst(value).map(|def| (def, view.opcode(def))) {
            Some((def, BeginBorrow | CopyValue | MarkUninitialized)) => {
                value = view.operand(def, 0)
            }
            Some((_, opcode)) => return opcode == AllocBox,
            None => return view.is_parameter(value),
        }
    }
    true
}

/// The token of `call`, if it is a `begin_apply`. The address of one that may follow is its frame.
pub fn coroutine_token(view: View<'_>, call: InstId) -> Option<ValueId> {
    let results = (view.opcode(call) == Opcode::BeginApply).then(|| view.results(call));
    results?.rfind(|&result| view.ty(result) == SilType::object(Type::TOKEN))
}

/// The values whose scopes the guaranteed `value` is forwarded from: those that open a scope,
/// parameters, and yields. A value that is such a one is its own introducer.
///
/// Behind a phi, an introducer need not dominate `value`.
pub fn borrow_introducers(view: View<'_>, value: ValueId) -> SmallVec<[ValueId; 2]> {
    borrow_introducers_within(view, value, usize::MAX, |_| false).unwrap_or_default()
}

/// The same, unless more than `limit` values lie on the way to them. A value for which `is_known`
/// holds is given in place of its introducers.
pub fn borrow_introducers_within(
    view: View<'_>,
    value: ValueId,
    limit: usize,
    is_known: impl Fn(ValueId) -> bool,
) -> Option<SmallVec<[ValueId; 2]>> {
    let value = view.underlying_phi(value);
    if view.ownership(value) == Ownership::Guaranteed
        && (view.is_parameter(value) || opens_scope(view, value))
    {
        return Some(smallvec![value]);
    }
    let (mut introducers, mut seen) = (SmallVec::new(), HashSet::new());
    let mut pending: SmallVec<[ValueId; 4]> = smallvec![value];
    while let Some(value) = pending.pop() {
        let value = view.underlying_phi(value);
        if view.ownership(value) != Ownership::Guaranteed || !seen.insert(value) {
            continue;
        }
        let before = pending.len();
        if !opens_scope(view, value) && !is_known(value) {
            let forwards = |&operand: &OperandId| {
                view.operand_ownership(operand) == OperandOwnership::GuaranteedForwarding
            };
            pending.extend(
                inputs(view, value).filter(forwards).map(|input| view.value(input)).take(limit),
            );
        }
        if seen.len() + pending.len() > limit {
            return None;
        }
        if pending.len() == before {
            introducers.push(value);
        }
    }
    Some(introducers)
}

/// The operands of the instruction, terminator or branches that make `value`.
fn inputs(view: View<'_>, value: ValueId) -> impl Iterator<Item = OperandId> + '_ {
    let terminator = || view.producing_edge(value).map(|edge| view.edge_terminator(edge));
    let operands = view.def_inst(value).or_else(terminator).map(|def| view.operands(def));
    operands.into_iter().flatten().chain(view.function.phi_inputs(value))
}

/// The owned values and borrow introducers that directly keep the guaranteed `value` alive.
///
/// For a reborrow these are the owners of its inputs, or the block arguments that take them over.
pub fn enclosing_values(view: View<'_>, value: ValueId) -> SmallVec<[ValueId; 2]> {
    let value = view.underlying_phi(value);
    if !opens_scope(view, value) {
        let mut introducers = borrow_introducers(view, value);
        introducers.retain(|&mut introducer| introducer != value);
        return introducers;
    }
    if !view.is_reborrow(value) {
        return lenders(view, value);
    }
    owners_of_reborrows(view, vec![value]).remove(&value).unwrap_or_default()
}

/// The [`enclosing_values`] of the reborrows `phis` and of those that feed them, in one walk.
pub fn owners_of_reborrows(
    view: View<'_>,
    mut phis: Vec<ValueId>,
) -> HashMap<ValueId, SmallVec<[ValueId; 2]>> {
    // Each owner flows forward along the reborrows, and is renamed where a branch passes it on.
    let (mut web, mut pending, mut next) = (HashSet::<_>::from_iter(phis.clone()), Vec::new(), 0);
    while let Some(&phi) = phis.get(next) {
        next += 1;
        for input in view.function.phi_inputs(phi) {
            let scope = view.underlying_phi(view.value(input));
            if !view.is_reborrow(scope) {
                pending.extend(lenders(view, scope).into_iter().map(|owner| (input, owner)));
            } else if web.insert(scope) {
                phis.push(scope);
            }
        }
    }
    let (mut enclosing, mut seen) = (HashMap::<_, SmallVec<_>>::new(), HashSet::new());
    let mut passed = HashMap::new();
    while let Some((input, owner)) = pending.pop() {
        let Some((edge, phi)) = view.edge_of(input).zip(view.phi_fed_by(input)) else { continue };
        let passed = passed.entry(edge).or_insert_with(|| {
            let ends = view.edge_args(edge).rev().filter(|&other| view.ends_lifetime(other));
            ends.map(|end| (view.underlying_phi(view.value(end)), end)).collect::<HashMap<_, _>>()
        });
        let passed = passed.get(&owner).copied();
        let owner = passed.and_then(|passed| view.phi_fed_by(passed)).unwrap_or(owner);
        if web.contains(&phi) && seen.insert((phi, owner)) {
            enclosing.entry(phi).or_default().push(owner);
            pending.extend(super::uses::lifetime_ends(view, phi).map(|end| (end, owner)));
        }
    }
    enclosing
}

/// For each phi that the reborrows among `values` arrive together with and go on borrowing, those.
pub(crate) fn reborrows_by_owner(
    view: View<'_>,
    values: &[ValueId],
) -> HashMap<ValueId, Vec<ValueId>> {
    let reborrows: Vec<_> = values.iter().copied().filter(|&it| view.is_reborrow(it)).collect();
    let mut by_owner = HashMap::<_, Vec<_>>::new();
    if reborrows.is_empty() {
        return by_owner;
    }
    let owners = owners_of_reborrows(view, reborrows.clone());
    for reborrow in reborrows {
        for &owner in owners.get(&reborrow).into_iter().flatten() {
            if owner != reborrow && view.def(owner) == view.def(reborrow) {
                by_owner.entry(owner).or_default().push(reborrow);
            }
        }
    }
    by_owner
}

/// What the instruction that opens `scope` borrows.
fn lenders(view: View<'_>, scope: ValueId) -> SmallVec<[ValueId; 2]> {
    let borrows = |&input: &OperandId| view.operand_ownership(input) == OperandOwnership::Borrow;
    let mut lenders = SmallVec::new();
    for lent in inputs(view, scope).filter(borrows).map(|input| view.value(input)) {
        match view.ownership(lent) {
            Ownership::Owned => lenders.push(lent),
            _ => lenders.extend(borrow_introducers(view, lent)),
        }
    }
    lenders
}
