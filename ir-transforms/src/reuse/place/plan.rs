//! What each instruction needs of the nodes, and how long each node must be at hand.

use hashbrown::HashMap;
use ir_analysis::LiveRange;
use ir_core::{InstId, Opcode, OperandId, View};
use smallvec::SmallVec;

use super::forest::{Demand, Forest, NodeId, Use};
use super::phis::{self, Borrowers, is_lent};
use super::wishes::{Wishes, eager_families, is_given};
use crate::reuse::paths::Step;

pub(super) struct Plan<'f> {
    pub forest: &'f Forest,
    pub borrowers: Borrowers,
    /// The offers are resolved, and a `Pass` goes to a phi that borrows.
    pub uses: HashMap<InstId, SmallVec<[Use; 2]>>,
    /// Where each node is *held*: it needs a reference of its own unless an ancestor is held too.
    pub held: Vec<LiveRange>,
}

impl<'f> Plan<'f> {
    /// There is none if the function has nothing to gain.
    pub fn of(view: View<'_>, forest: &'f Forest, wishes: &Wishes) -> Option<Self> {
        let borrowers = phis::borrowers(view, forest, &eager_families(view, forest, wishes))?;
        let mut uses = Vec::new();
        for &it in forest.uses.iter().filter(|it| forest.is_managed(it.node)) {
            let demand = match wishes.resolve(view, forest, &it) {
                Demand::Pass(operand, phi)
                    if !forest.members[phi].is_some_and(|it| borrowers.contains_key(&it)) =>
                {
                    Demand::Consume(operand)
                }
                other => other,
            };
            uses.push(Use { demand, ..it });
            if !matches!(demand, Demand::Describe(_)) {
                let anchors = borrowers.get(&forest.nodes[it.node].root).into_iter().flatten();
                uses.extend(anchors.map(|&node| Use { inst: it.inst, node, demand: Demand::Pin }));
            }
        }
        if !has_gain(view, forest, &borrowers, &uses) {
            return None;
        }
        let mut plan = Self {
            forest,
            borrowers,
            uses: HashMap::new(),
            held: held_ranges(view, forest, &uses),
        };
        uses.into_iter().for_each(|it| plan.uses.entry(it.inst).or_default().push(it));
        Some(plan)
    }

    /// Whether the function has a reference of its own to `root`.
    pub fn owns(&self, view: View<'_>, root: NodeId) -> bool {
        self.forest.families.get(&root).is_some_and(|family| family.is_managed)
            && !self.borrowers.contains_key(&root)
            && !is_lent(view, self.forest, root)
    }
}

impl Demand {
    /// The operand that would take a reference, if it were given one.
    pub fn taker(self) -> Option<OperandId> {
        match self {
            Self::Consume(operand) | Self::Offer(operand, _) => Some(operand),
            _ => None,
        }
    }
}

/// Whether a copy may go, a call may take over a reference, or a cell may be reused.
fn has_gain(view: View<'_>, forest: &Forest, borrowers: &Borrowers, uses: &[Use]) -> bool {
    let mut takers = vec![0; forest.nodes.len()];
    uses.iter()
        .filter(|it| matches!(it.demand, Demand::Consume(_)))
        .for_each(|it| takers[forest.nodes[it.node].root] += 1);
    let is_owned = |root| !borrowers.contains_key(&root) && !is_lent(view, forest, root);
    let has_needless_copy =
        forest.families.iter().filter(|(_, it)| it.is_managed).any(|(&root, family)| {
            let is_copy = |&&inst: &&InstId| {
                view.opcode(inst) == Opcode::CopyValue || view.flags(inst).has(ir_core::Flag::Copy)
            };
            family.plumbing.iter().filter(is_copy).count()
                > if is_owned(root) { 0 } else { takers[root] }
        });
    let has_spare_cell = forest.nodes.iter().any(|node| {
        forest.is_managed(node.root)
            && is_owned(node.root)
            && forest.allocated.contains(&node.ty.ty.ty())
            && !node.children.is_empty()
    });
    has_needless_copy
        || has_spare_cell
        || uses.iter().any(|it| match it.demand {
            Demand::Offer(operand, _) => {
                !is_given(view, operand) && is_owned(forest.nodes[it.node].root)
            }
            _ => false,
        })
}

/// A node is held up to its last use. If nothing wants to take over any of its parts, it is also
/// held for their uses, which is cheaper than a reference to each.
fn held_ranges(view: View<'_>, forest: &Forest, uses: &[Use]) -> Vec<LiveRange> {
    let mut shelters: Vec<bool> = (forest.nodes.iter())
        .map(|node| node.is_loadable && !matches!(node.parent, Some((_, Step::Contents))))
        .collect();
    for it in uses.iter().filter(|it| it.demand.taker().is_some()) {
        forest.lineage(it.node).skip(1).for_each(|ancestor| shelters[ancestor] = false);
    }
    let empty = |node| LiveRange::from_users(&view, forest.family(node).value, []);
    let mut held: Vec<LiveRange> = (0..forest.nodes.len()).map(empty).collect();
    for it in uses.iter().filter(|it| !matches!(it.demand, Demand::Describe(_))) {
        held[it.node].extend(&view, it.inst);
        if !forest.nodes[it.node].is_trivial {
            let sheltering = forest.lineage(it.node).skip(1).filter(|&ancestor| shelters[ancestor]);
            sheltering.for_each(|ancestor| held[ancestor].extend(&view, it.inst));
        }
    }
    held
}
