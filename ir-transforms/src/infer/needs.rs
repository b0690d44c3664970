//! The lifetimes that must last wherever a value is used: its own, and all that it leans on.

use ir_analysis::lifetime::{coroutine_token, opens_scope};
use ir_analysis::sets::{Set, Sets};
use ir_core::{BlockId, EdgeId, Id, IdMap, OperandId, Ownership, ValueId, View};

use super::heirs::Heirs;
use super::order::Order;
use super::scopes::Handovers;
use super::uses::{Lean, leaning};

/// Lifetimes are named by the indices of the values that begin them.
pub(super) struct Needs {
    pub sets: Sets,
    pub of: IdMap<ValueId, Set>,
    /// The lifetimes that have begun, on every path, at the end of each block.
    begun: IdMap<BlockId, Set>,
    scopes: Set,
    pub heirs: Heirs,
}

/// What one input asks of a phi.
pub(super) struct Inheritance {
    pub kept: Set,
    /// Whether the input also leans on something that the block of the phi cannot name.
    pub is_incomplete: bool,
}

impl Needs {
    /// Nothing known yet, with room for the values below `capacity`.
    pub fn with_capacity(capacity: usize) -> Self {
        let (of, begun, scopes, heirs) = Default::default();
        Self { sets: Sets::new(capacity), of, begun, scopes, heirs }
    }

    /// The needs of all values of a function whose reborrows all get a scope of their own.
    pub fn of_function(view: View<'_>, order: &Order, handovers: &Handovers) -> Self {
        let mut needs = Self::with_capacity(view.value_capacity());
        loop {
            for &block in &order.blocks {
                needs.heirs.find(view, order, handovers, block);
                for &arg in view.args(block) {
                    let inherited = needs.of_all_inputs(view, order, arg, |_| true);
                    needs.of[arg] = needs.sets.union(needs.of[arg], inherited);
                }
                needs.walk(view, order, block);
            }
            if !needs.learns_from_back_edges(view, order) {
                return needs;
            }
        }
    }

    fn of_all_inputs(
        &mut self,
        view: View<'_>,
        order: &Order,
        phi: ValueId,
        counts: impl Fn(EdgeId) -> bool,
    ) -> Set {
        let mut all = Set::EMPTY;
        for input in view.function.phi_inputs(phi) {
            if !self.of[view.value(input)].is_empty() && view.edge_of(input).is_some_and(&counts) {
                let kept = self.inheritance(view, order, input, view.ends_lifetime(input)).kept;
                all = self.sets.union(all, kept);
            }
        }
        all
    }

    fn learns_from_back_edges(&mut self, view: View<'_>, order: &Order) -> bool {
        let leads_back = |edge| !order.leads_forward(&view, edge);
        let headers = order.blocks.iter().filter(|&&block| view.incoming(block).any(leads_back));
        headers.flat_map(|&header| view.function.args(header)).any(|&phi| {
            let inherited = self.of_all_inputs(view, order, phi, leads_back);
            !self.sets.difference(inherited, self.of[phi]).is_empty()
        })
    }

    /// What the phi that `input` feeds needs for its sake. With `ends`, the branch ends its lifetime.
    pub fn inheritance(
        &mut self,
        view: View<'_>,
        order: &Order,
        input: OperandId,
        ends: bool,
    ) -> Inheritance {
        let value = view.value(input);
        let edge = view.edge_of(input).expect("an input is passed along an edge");
        let mut needed = self.of[value];
        if ends {
            needed = self.sets.without(needed, value.index());
        }
        let above = order.dominators.idom(view.target(edge));
        let nameable = above.map_or(Set::EMPTY, |above| self.begun[above]);
        // A borrow goes on borrowing the phi that its owner is passed to.
        let borrow = view.def_as::<ir_core::inst::BeginBorrow>(value).filter(|_| ends);
        let lender = borrow.map_or(value, |borrow| borrow.value);
        let mut lost = self.sets.difference(needed, nameable);
        if self.sets.contains(needed, lender.index()) && self.heirs.of(edge, lender).is_some() {
            lost = self.sets.with(lost, lender.index());
        }
        let mut kept = self.sets.difference(needed, lost);
        while let Some(owner) = self.sets.pop(&mut lost) {
            match self.heirs.of(edge, ValueId::new(owner)) {
                Some(heir) => kept = self.sets.with(kept, heir.index()),
                None => return Inheritance { kept, is_incomplete: true },
            }
        }
        Inheritance { kept, is_incomplete: false }
    }

    /// Works out the needs of what `block` defines, once those that its phis inherit are known.
    pub fn walk(&mut self, view: View<'_>, order: &Order, block: BlockId) {
        let above = order.dominators.idom(block);
        self.begun[block] = above.map_or(Set::EMPTY, |above| self.begun[above]);
        view.args(block).iter().for_each(|&arg| self.define(view, arg, block));
        for inst in view.insts(block) {
            view.operands(inst).for_each(|operand| self.pass_on(view, operand));
            view.results(inst).for_each(|result| self.define(view, result, block));
            if let Some(token) = coroutine_token(view, inst) {
                let is_lent = |&it: &ValueId| {
                    view.ownership(it) == Ownership::Guaranteed || view.ty(it).is_address()
                };
                view.results(inst).filter(is_lent).for_each(|it| self.of[it] = self.of[token]);
            }
        }
    }

    fn define(&mut self, view: View<'_>, value: ValueId, block: BlockId) {
        if opens_scope(view, value) {
            self.scopes = self.sets.with(self.scopes, value.index());
        } else if view.ownership(value) != Ownership::Owned {
            return;
        }
        self.of[value] = self.sets.with(self.of[value], value.index());
        self.begun[block] = self.sets.with(self.begun[block], value.index());
    }

    fn pass_on(&mut self, view: View<'_>, operand: OperandId) {
        let value = view.value(operand);
        let needed = self.of[value];
        let Some((lean, products)) = (!needed.is_empty()).then(|| leaning(view, operand)).flatten()
        else {
            return;
        };
        let passed = match lean {
            Lean::Within => needed,
            Lean::Inherited => self.sets.without(needed, value.index()),
            Lean::Pointing => self.sets.difference(needed, self.scopes),
        };
        for product in products.into_iter().filter(|_| !passed.is_empty()) {
            self.of[product] = self.sets.union(self.of[product], passed);
        }
    }
}
