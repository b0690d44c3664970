//! What a function does with its immutable data, leaving aside how it keeps that alive.
//!
//! Each value that comes from elsewhere is the root of a *family*: a tree with a node for each part
//! that the function looks at. All copies, borrows and loads of a part are that one node.

use std::collections::BTreeMap;

use ir_core::{FunctionId, IdMap, InstId, OperandId, Type, ValueId, Written};
use smallvec::SmallVec;

use crate::reuse::paths::Step;

/// The index of a node. A parent comes before its children, and a family is known by its root.
pub(super) type NodeId = usize;

pub(super) struct Node {
    pub root: NodeId,
    pub parent: Option<(NodeId, Step)>,
    pub children: SmallVec<[NodeId; 2]>,
    /// As an object.
    pub ty: Written,
    pub is_trivial: bool,
    pub is_loadable: bool,
    pub depth: usize,
}

pub(super) struct Family {
    pub value: ValueId,
    /// Whether every use is understood, so that the counting can be done anew.
    pub is_managed: bool,
    /// Whether its lifetime may be made longer or shorter.
    pub is_quiet: bool,
    /// The instructions that only count, borrow or project.
    pub plumbing: Vec<InstId>,
}

#[derive(Clone, Copy)]
pub(super) enum Demand {
    /// An operand that looks at the value for an instant.
    Read(OperandId),
    /// An operand that must be guaranteed, or an address.
    Borrow(OperandId),
    Consume(OperandId),
    /// An argument of a known function, which may have variants that own it and that borrow it.
    Offer(OperandId, FunctionId),
    /// An argument that is to be borrowed in any case, by a variant of the function that owns it.
    Lend(OperandId, FunctionId),
    /// An input of the phi.
    Pass(OperandId, ValueId),
    Describe(OperandId),
    /// The value of a trivial part, which the instruction has given so far.
    Define(ValueId),
    /// Nothing but that the node is still there as it is.
    Pin,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub inst: InstId,
    pub node: NodeId,
    pub demand: Demand,
}

#[derive(Default)]
pub(super) struct Forest {
    pub nodes: Vec<Node>,
    /// By root, in the order of their definitions.
    pub families: BTreeMap<NodeId, Family>,
    pub uses: Vec<Use>,
    /// The node that each value or address stands for.
    pub members: IdMap<ValueId, Option<NodeId>>,
    /// Values whose families meet in a guaranteed phi, so that neither can change without the other.
    pub ties: Vec<(ValueId, ValueId)>,
    /// The types of the cells that the function makes.
    pub allocated: Vec<Type>,
}

impl Forest {
    pub fn family(&self, node: NodeId) -> &Family {
        &self.families[&self.nodes[node].root]
    }

    pub fn is_managed(&self, node: NodeId) -> bool {
        self.family(node).is_managed
    }

    pub fn give_up(&mut self, node: NodeId) {
        self.families.entry(self.nodes[node].root).and_modify(|family| family.is_managed = false);
    }

    /// `node`, its parent, and so on up to the root.
    pub fn lineage(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent?.0))
    }

    pub fn is_within(&self, node: NodeId, ancestor: NodeId) -> bool {
        self.lineage(node).any(|it| it == ancestor)
    }
}
