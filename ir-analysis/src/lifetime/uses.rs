//! Everything that needs one value alive.

use hashbrown::HashSet;
use ir_core::{Opcode, OperandId, OperandOwnership, Ownership, ValueId, View};

use super::{Dependence, dependence, dependents, opens_scope};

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
    /// Gathers them, in time proportional to their number.
    pub fn of(view: View<'_>, value: ValueId) -> Self {
        Self::entering(view, value, |_| true)
    }

    /// The same, without the uses of the dependent values that `enters` turns down.
    pub(crate) fn entering(
        view: View<'_>,
        value: ValueId,
        mut enters: impl FnMut(ValueId) -> bool,
    ) -> Self {
        let value = view.underlying_phi(value);
        let (mut uses, mut seen) = (Self::default(), HashSet::new());
        let mut pending = vec![(value, false)];
        let beside = adjacent_reborrows(view, value).filter(|&reborrow| seen.insert(reborrow));
        pending.extend(beside.map(|reborrow| (reborrow, true)));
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
                    if !(view.is_phi(next) && passes_on(view, operand, value))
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

/// The reborrows that arrive together with the phi `owner`, and go on borrowing it.
fn adjacent_reborrows(view: View<'_>, owner: ValueId) -> impl Iterator<Item = ValueId> + '_ {
    let block = view.def_block(owner).filter(|_| view.is_phi(owner));
    block.into_iter().flat_map(|block| view.function.args(block)).copied().filter(move |&phi| {
        phi != owner && view.is_reborrow(phi) && super::enclosing_values(view, phi).contains(&owner)
    })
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

/// Whether the edge that `operand` is passed along also ends the lifetime of `value`.
fn passes_on(view: View<'_>, operand: OperandId, value: ValueId) -> bool {
    view.edge_of(operand).is_some_and(|edge| {
        view.edge_args(edge)
            .any(|arg| view.underlying_phi(view.value(arg)) == value && view.ends_lifetime(arg))
    })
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
