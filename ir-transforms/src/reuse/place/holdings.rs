//! The references and borrows that a function has at one point, and the code that changes them.

use std::collections::BTreeMap;

use ir_core::{Editor, Flag, InstId, Ownership, ValueId};

use super::forest::NodeId;
use super::plan::Plan;
use crate::reuse::paths::{Step, elements};
use crate::tools::memory::{self, Loading};
use crate::tools::parts::destructure;

#[derive(Clone, Default)]
pub(super) struct Holdings {
    /// The nodes that stand by themselves: owned values, and trivial ones whose cell is gone.
    pub own: BTreeMap<NodeId, ValueId>,
    /// Guaranteed or trivial values that have been derived from those, or from parameters.
    pub views: BTreeMap<NodeId, ValueId>,
    addresses: BTreeMap<NodeId, ValueId>,
    /// The open borrow scopes, outermost first.
    scopes: Vec<(NodeId, ValueId)>,
}

/// Which side of an instruction is meant.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

/// Inserts code before the instruction `at`.
pub(super) struct Emitter<'e, 'a> {
    pub editor: &'e mut Editor<'a>,
    pub plan: &'e Plan<'e>,
    pub holdings: &'e mut Holdings,
    pub at: InstId,
    /// Whether the program is about to stop, so that nothing needs destroying. An object may not
    /// even be initialized there.
    pub is_doomed: bool,
}

impl Emitter<'_, '_> {
    pub fn is_held(&self, node: NodeId, side: Side) -> bool {
        match side {
            Side::Before => self.plan.held[node].is_live_before(self.editor, self.at),
            Side::After => self.plan.held[node].is_live_after(self.editor, self.at),
        }
    }

    /// Whether `node` can be reached from what the function has here.
    pub fn is_at_hand(&self, node: NodeId) -> bool {
        let (forest, root) = (self.plan.forest, self.plan.forest.nodes[node].root);
        match self.plan.borrowers.get(&root) {
            Some(anchors) => anchors.iter().all(|it| self.holdings.own.contains_key(it)),
            None if !self.plan.owns(self.editor.view(), root) => true,
            None => forest.lineage(node).any(|it| self.holdings.own.contains_key(&it)),
        }
    }

    /// A value of `node` that is good for an instant, with any ownership.
    pub fn read(&mut self, node: NodeId) -> ValueId {
        self.holdings.own.get(&node).copied().unwrap_or_else(|| self.view(node))
    }

    /// A guaranteed or trivial value of `node`.
    pub fn view(&mut self, id: NodeId) -> ValueId {
        if let Some(&known) = self.holdings.views.get(&id) {
            return known;
        }
        let node = &self.plan.forest.nodes[id];
        let (value, opens_scope) = match (self.holdings.own.get(&id), node.parent) {
            (Some(&value), _) if node.is_trivial => return value,
            (Some(&owned), _) => (self.editor.before(self.at).begin_borrow(owned), true),
            (None, None) if self.plan.borrowers.contains_key(&id) => {
                let (phi, mut cursor) =
                    (self.plan.forest.family(id).value, self.editor.before(self.at));
                (
                    cursor.unchecked_ownership_conversion(
                        phi,
                        Ownership::Unowned,
                        Ownership::Guaranteed,
                    ),
                    true,
                )
            }
            (None, None) => return self.plan.forest.family(id).value,
            (None, Some(_)) if self.is_in_memory(id) => {
                let address = self.address(id);
                let mut cursor = self.editor.before(self.at);
                match node.is_trivial {
                    true => (cursor.flag(Flag::Trivial).load(address), false),
                    false => (cursor.load_borrow(address), true),
                }
            }
            (None, Some((parent, step))) => {
                let whole = self.view(parent);
                (step.take(&mut self.editor.before(self.at), whole, node.ty), false)
            }
        };
        self.holdings.scopes.extend(opens_scope.then_some((id, value)));
        self.holdings.views.insert(id, value);
        value
    }

    fn is_in_memory(&self, node: NodeId) -> bool {
        !self.holdings.own.contains_key(&node)
            && self.plan.forest.nodes[node].parent.is_some_and(|(parent, step)| {
                step.enters_cell() || matches!(step, Step::Element(_)) && self.is_in_memory(parent)
            })
    }

    /// The address of `node`, which lies in a cell.
    pub fn address(&mut self, id: NodeId) -> ValueId {
        let node = &self.plan.forest.nodes[id];
        let (None, Some((parent, step))) = (self.holdings.addresses.get(&id), node.parent) else {
            return self.holdings.addresses[&id];
        };
        let whole = if step.enters_cell() { self.view(parent) } else { self.address(parent) };
        let address = step.take(&mut self.editor.before(self.at), whole, node.ty);
        self.holdings.addresses.insert(id, address);
        address
    }

    /// A value of `node` that stands by itself.
    pub fn copy(&mut self, node: NodeId) -> ValueId {
        if self.is_in_memory(node) && !self.holdings.views.contains_key(&node) {
            let address = self.address(node);
            return memory::load(&mut self.editor.before(self.at), address, Loading::Copy);
        }
        let value = self.read(node);
        memory::copy(&mut self.editor.before(self.at), value)
    }

    /// Ends the borrows of the nodes that `ends` picks.
    pub fn end_borrows(&mut self, ends: impl Fn(NodeId) -> bool) {
        let Holdings { views, addresses, scopes, .. } = self.holdings;
        for &(_, scope) in scopes.iter().rev().filter(|(node, _)| ends(*node)) {
            self.editor.before(self.at).end_borrow(scope);
        }
        scopes.retain(|&(node, _)| !ends(node));
        views.retain(|&node, _| !ends(node));
        addresses.retain(|&node, _| !ends(node));
    }

    /// The highest parts of `node` that are held.
    pub fn survivors(&self, node: NodeId, side: Side) -> Vec<NodeId> {
        let nodes = &self.plan.forest.nodes;
        let (mut found, mut pending) =
            (Vec::new(), Vec::from_iter(nodes[node].children.iter().rev().copied()));
        while let Some(part) = pending.pop() {
            match self.is_held(part, side) {
                true => found.push(part),
                false => pending.extend(nodes[part].children.iter().rev()),
            }
        }
        found
    }

    /// Gives up the reference to `node`, after copying the parts that are still held.
    pub fn hand_over(&mut self, node: NodeId, side: Side) -> ValueId {
        let survivors = self.survivors(node, side).into_iter();
        let copies: Vec<_> = survivors.map(|part| (part, self.copy(part))).collect();
        self.holdings.own.extend(copies);
        self.take(node)
    }

    fn take(&mut self, node: NodeId) -> ValueId {
        let Plan { forest, borrowers, .. } = self.plan;
        let is_anchored = |it: NodeId| {
            borrowers.get(&forest.nodes[it].root).is_some_and(|all| all.contains(&node))
        };
        self.end_borrows(|it| forest.is_within(it, node) || is_anchored(it));
        self.holdings.own.remove(&node).expect("only what is owned is given up")
    }

    /// Lets go of all that is not held any more.
    pub fn settle(&mut self, side: Side) {
        for node in self.holdings.own.keys().copied().collect::<Vec<_>>() {
            self.release_unless_held(node, side);
        }
    }

    fn release_unless_held(&mut self, id: NodeId, side: Side) {
        if self.is_held(id, side) {
            return;
        }
        let (forest, types) = (self.plan.forest, self.editor.types());
        let (node, survivors) = (&forest.nodes[id], self.survivors(id, side));
        let step_to = |child: NodeId| forest.nodes[child].parent.map(|(_, step)| step);
        let leads_on = |&child: &NodeId| survivors.iter().any(|&it| forest.is_within(it, child));
        let needed: Vec<NodeId> = node.children.iter().copied().filter(leads_on).collect();
        // An enum or an aggregate passes its references on to its parts, without any counting.
        match (&needed[..], needed.first().and_then(|&first| step_to(first))) {
            (&[child], Some(step @ Step::Payload(_))) if !forest.nodes[child].is_trivial => {
                let whole = self.take(id);
                let payload =
                    step.take(&mut self.editor.before(self.at), whole, forest.nodes[child].ty);
                self.holdings.own.insert(child, payload);
                self.release_unless_held(child, side);
            }
            (_, Some(Step::Element(_)))
                if !node.is_trivial
                    && let Some(all) = elements(types, node.ty.ty.ty()) =>
            {
                let whole = self.take(id);
                for (part, value) in
                    all.into_iter().zip(destructure(&mut self.editor.before(self.at), whole))
                {
                    let is_part = |&&it: &&NodeId| {
                        step_to(it).is_some_and(|it| it.equals(Step::Element(part), types))
                    };
                    match needed.iter().find(is_part) {
                        Some(&child) => {
                            self.holdings.own.insert(child, value);
                            self.release_unless_held(child, side);
                        }
                        None => self.destroy(value),
                    }
                }
            }
            _ => {
                let value = self.hand_over(id, side);
                self.destroy(value);
            }
        }
    }

    fn destroy(&mut self, value: ValueId) {
        if !self.is_doomed {
            memory::destroy(&mut self.editor.before(self.at), value);
        }
    }
}
