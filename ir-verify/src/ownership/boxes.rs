//! Groups the owned references to one box, any of which keeps its contents alive.

use hashbrown::HashMap;
use ir_analysis::lifetime::dependents;
use ir_analysis::sets::{Set, Sets};
use ir_core::{
    BlockId, Flag, IdMap, Opcode, OperandId, OperandOwnership, Ownership, ValueId, View,
};

use super::lifetimes::Lifetimes;

/// The values that are, borrow or hold one object, grouped under the first of them.
pub(super) struct Boxes {
    first_references: IdMap<ValueId, Option<ValueId>>,
    /// The owned members of each group, unless the object may be held from elsewhere too.
    owners: HashMap<ValueId, Option<Set>>,
}

impl Boxes {
    pub fn of(view: View<'_>, order: &[BlockId], lifetimes: &Lifetimes, sets: &mut Sets) -> Self {
        let first_references = IdMap::filled(view.value_capacity(), None);
        let mut boxes = Self { first_references, owners: HashMap::new() };
        for &block in order {
            view.args(block).iter().for_each(|&arg| boxes.define(view, arg, lifetimes, sets));
            for inst in view.insts(block) {
                view.operands(inst).for_each(|operand| boxes.follow(view, operand));
                view.results(inst).for_each(|result| boxes.define(view, result, lifetimes, sets));
            }
        }
        boxes
    }

    /// The first reference to the box `cell`, if the function holds all that there are.
    pub fn first_reference(&self, cell: ValueId) -> Option<ValueId> {
        self.first_references[cell].filter(|first| self.owners[first].is_some())
    }

    /// The lifetimes of all owned references in the group of `first`.
    pub fn owners(&self, first: ValueId) -> Set {
        self.owners[&first].unwrap_or_default()
    }

    fn define(&mut self, view: View<'_>, value: ValueId, lifetimes: &Lifetimes, sets: &mut Sets) {
        let is_owned = view.ownership(value) == Ownership::Owned;
        let Some(lifetime) = lifetimes.begun_by(value).filter(|_| is_owned) else { return };
        let first = *self.first_references[value].get_or_insert(value);
        let owners = self.owners.entry(first).or_insert_with(|| {
            let is_copy = |def| {
                matches!(view.opcode(def), Opcode::CopyValue | Opcode::ExplicitCopyValue)
                    || view.flags(def).has(Flag::Copy)
            };
            (!view.is_phi(value) && !view.def_inst(value).is_some_and(is_copy))
                .then_some(Set::EMPTY)
        });
        *owners = owners.map(|owners| sets.with(owners, lifetime));
    }

    fn follow(&mut self, view: View<'_>, operand: OperandId) {
        use Opcode::*;
        let Some(first) = self.first_references[view.value(operand)] else { return };
        let mut is_lost = false;
        match view.opcode(view.user(operand)) {
            DestroyValue | DeallocBox | DeallocExistentialBox | EndBorrow => {}
            opcode
                if view.is_forwarding(operand)
                    || matches!(
                        opcode,
                        CopyValue | ExplicitCopyValue | MoveValue | BeginBorrow | PartialApply
                    ) =>
            {
                for holder in dependents(view, operand) {
                    is_lost |= *self.first_references[holder].get_or_insert(first) != first;
                }
            }
            Br | CondBr | StoreBorrow | UnmanagedRetainValue => is_lost = true,
            ProjectBox | ProjectExistentialBox => {}
            _ => {
                let role = view.operand_ownership(operand);
                is_lost = role.consumes() || role == OperandOwnership::PointerEscape;
            }
        }
        if is_lost {
            self.owners.insert(first, None);
        }
    }
}
