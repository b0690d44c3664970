//! Everything that needs one value alive.

use hashbrown::HashSet;
use ir_core::{Opcode, OperandId, OperandOwnership, Ownership, ValueId, View};

use super::{Dependence, dependence, dependents, opens_scope, reborrows_by_owner};

/// The uses that bound the lifetime of an owned value or a borrow scope.
///
/// An operand of a branch is a use on its own edge: see [`ir_core::Function::edge_of`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LifetimeUses {
    /// The uses that end the lifetime.
    pub ending: Vec<OperandId>,
    /// The other uses of the value, and of what is forwarded or projected from it.
    pub regular: Vec<OperandId>,
    /// The uses inside scopes that borrow the value, with the ends of those scopes.
    pub implicit: Vec<OperandId>,
    /// Whether a pointer gets away, so that the lists may miss something that needs the value.
    pub escapes: bool,
}

impl LifetimeUses {
    /// Gathers them, in time proportional to their number. For a phi, the reborrows among the
    /// arguments of its block count too.
    pub fn of(view: View<'_>, value: ValueId) -> Self {
        let value = view.underlying_phi(value);
        let block = view.def_block(value).filter(|_| view.is_phi(value));
        let others = block.map(|block| view.args(block)).filter(|args| args.len() > 1);
        let beside = others.and_then(|args| reborrows_by_owner(view, args).remove(&value));
        Self::entering(view, value, &beside.unwrap_or_default(), |_| true)
    }

    /// The same, without the uses of the dependent values that `enters` turns down. `beside`
    /// are the reborrows that arrive together with `value` and go on borrowing it.
    pub(crate) fn entering(
        view: View<'_>,
        value: ValueId,
        beside: &[ValueId],
        mut enters: impl FnMut(ValueId) -> bool,
    ) -> Self {
        let (mut uses, mut seen) = (Self::default(), HashSet::<_>::from_iter(beside.to_vec()));
        let mut pending = vec![(value, false)];
        pending.extend(beside.iter().map(|&reborrow| (reborrow, true)));
        let mut last_edges = None;
        let mut is_passed_on_beside = |operand| {
            let edges = || lifetime_ends(view, value).filter_map(|end| view.edge_of(end)).collect();
            let edges: &HashSet<_> = last_edges.get_or_insert_with(edges);
            view.edge_of(operand).is_some_and(|edge| edges.contains(&edge))
        };
        while let Some((current, in_inner_scope)) = pending.pop() {
            let is_own = view.underlying_phi(current) == value;
            for operand in view.uses(current) {
                let ownership = view.operand_ownership(operand);
                let extends = view.opcode(view.user(operand)) == Opcode::ExtendLifetime;
                if ownership == OperandOwnership::NonUse && !extends {
                    continue;
                }
                let ends = ends_scope_or_lifetime(view, operand);
                if is_own && ends {
                    uses.ending.push(operand);
                    continue;
                }
                if in_inner_scope { &mut uses.implicit } else { &mut uses.regular }.push(operand);
                let dependence = dependence(view, operand);
                uses.escapes |= dependence.is_none() && lets_pointer_escape(view, operand);
                // What a copy of the value inherits is not the value's own lifetime.
                if dependence.is_none_or(|how| is_own && how == Dependence::Inherited) {
                    continue;
                }
                for next in dependents(view, operand) {
                    // A branch that ends the lifetime too hands its borrows to the new owner.
                    if !(view.is_phi(next) && is_passed_on_beside(operand))
                        && seen.insert(next)
                        && enters(next)
                    {
                        let opens =
                            opens_scope(view, next) || view.ownership(next) == Ownership::Owned;
                        pending.push((next, in_inner_scope || opens));
                    }
                }
                if view.opcode(view.user(operand)) == Opcode::BeginApply {
                    let yields = view.results(view.user(operand));
                    let lent = yields.filter(|&lent| view.ownership(lent) == Ownership::Guaranteed);
                    pending.extend(lent.filter(|&lent| seen.insert(lent)).map(|lent| (lent, true)));
                }
            }
        }
        uses
    }

    /// Every use, whether it ends the lifetime or not.
    pub fn all(&self) -> impl Iterator<Item = OperandId> + '_ {
        self.ending.iter().chain(&self.regular).chain(&self.implicit).copied()
    }
}

fn lets_pointer_escape(view: View<'_>, operand: OperandId) -> bool {
    use OperandOwnership::{ForwardingUnowned, PointerEscape};
    matches!(view.operand_ownership(operand), PointerEscape | ForwardingUnowned)
        || view.memory_use(operand) == ir_core::MemoryUse::Escape
}

/// The address that `store_borrow` gives has no ownership, but its scope has an end.
fn ends_scope_or_lifetime(view: View<'_>, operand: OperandId) -> bool {
    view.ends_lifetime(operand) || view.opcode(view.user(operand)) == Opcode::EndBorrow
}

/// The operands that end the lifetime of `value`, under its own name or that of `borrowed … from`.
pub fn lifetime_ends(view: View<'_>, value: ValueId) -> impl Iterator<Item = OperandId> + '_ {
    let function = view.function;
    let aliases = function.uses(value).filter_map(move |operand| {
        let user = view.user(operand);
        (view.opcode(user) == Opcode::BorrowedFrom && view.operand_position(operand) == Some(0))
            .then(|| view.result(user))
    });
    std::iter::once(value)
        .chain(aliases)
        .flat_map(|name| function.uses(name))
        .filter(move |&operand| ends_scope_or_lifetime(view, operand))
}
