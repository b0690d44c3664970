//! Finds the phis that need no reference of their own, such as the cursor of a loop over a list.
//!
//! Such a phi only ever holds parts of values that outlast it: of guaranteed parameters, or of
//! owned roots, its *anchors*, which are then kept as they are until its last use.

use std::collections::{BTreeMap, BTreeSet};

use ir_analysis::{Dominators, LiveRange};
use ir_core::{Ownership, View};

use super::forest::{Demand, Forest, NodeId};

/// How often the phis are gone through before all are made to own their values.
const MAX_ROUNDS: usize = 32;

/// The anchors of each phi that borrows.
pub(super) type Borrowers = BTreeMap<NodeId, BTreeSet<NodeId>>;

/// The root of what each input of a phi comes from, if that is a managed family. Inputs without
/// ownership are left out.
fn sources<'a>(
    view: View<'a>,
    forest: &'a Forest,
    phi: NodeId,
) -> impl Iterator<Item = Option<NodeId>> + 'a {
    let inputs =
        view.function.phi_inputs(forest.families[&phi].value).map(move |it| view.value(it));
    inputs.filter(move |&input| view.ownership(input) != Ownership::None).map(|input| {
        forest.members[input].filter(|&it| forest.is_managed(it)).map(|it| forest.nodes[it].root)
    })
}

fn managed_phis<'a>(view: View<'a>, forest: &'a Forest) -> impl Iterator<Item = NodeId> + 'a {
    let families = forest.families.iter();
    families.filter(move |(_, it)| it.is_managed && view.is_phi(it.value)).map(|(&root, _)| root)
}

/// Whether `root` is a parameter that the caller keeps alive.
pub(super) fn is_lent(view: View<'_>, forest: &Forest, root: NodeId) -> bool {
    let value = forest.families[&root].value;
    view.is_parameter(value) && view.ownership(value) == Ownership::Guaranteed
}

/// Gives up the families that cannot change after all: those tied to one that cannot, and the
/// phis whose lifetime matters unless a parameter covers it. Gives nothing if that takes too long.
pub(super) fn settle_families(view: View<'_>, forest: &mut Forest) -> Option<()> {
    let mut covered: BTreeSet<NodeId> = managed_phis(view, forest).collect();
    for _ in 0..MAX_ROUNDS {
        let mut is_settled = true;
        for phi in covered.clone() {
            let lasts = |root| covered.contains(&root) || is_lent(view, forest, root);
            if !sources(view, forest, phi).all(|source| source.is_some_and(lasts)) {
                covered.remove(&phi);
                is_settled = false;
                if !forest.families[&phi].is_quiet {
                    forest.give_up(phi);
                }
            }
        }
        for index in 0..forest.ties.len() {
            let (first, second) = forest.ties[index];
            let managed =
                [first, second].map(|it| forest.members[it].filter(|&it| forest.is_managed(it)));
            if let [Some(node), None] | [None, Some(node)] = managed {
                forest.give_up(node);
                is_settled = false;
            }
        }
        if is_settled {
            return Some(());
        }
    }
    None
}

/// The phis that borrow. One whose family is `eager` for a reference does so only if its anchors
/// stay anyway, since it could otherwise take them apart.
pub(super) fn borrowers(
    view: View<'_>,
    forest: &Forest,
    eager: &BTreeSet<NodeId>,
) -> Option<Borrowers> {
    let mut candidates: BTreeSet<NodeId> = managed_phis(view, forest).collect();
    let (dominators, mut ranges) = (view.analysis::<Dominators>(), BTreeMap::new());
    for _ in 0..MAX_ROUNDS {
        let anchors = anchors(view, forest, &candidates);
        let mut suits = |phi: NodeId, anchor: NodeId| {
            let [home, block] = [anchor, phi].map(|it| view.def_block(forest.families[&it].value));
            let Some((home, block)) = home.zip(block) else { return false };
            let range = || {
                let uses = forest
                    .uses
                    .iter()
                    .filter(|it| it.node == anchor && !matches!(it.demand, Demand::Describe(_)));
                LiveRange::from_users(&view, forest.families[&anchor].value, uses.map(|it| it.inst))
            };
            dominators.strictly_dominates(home, block)
                && (!eager.contains(&phi)
                    || ranges.entry(anchor).or_insert_with(range).is_live_in(block))
        };
        // A phi that fails only by way of another may do well with that one as its anchor.
        let is_own_fault = |&phi: &NodeId| {
            sources(view, forest, phi).any(|source| {
                source.is_none_or(|it| anchors[&phi].contains(&it) && !suits(phi, it))
            })
        };
        let mut unfit: Vec<NodeId> = candidates.iter().copied().filter(is_own_fault).collect();
        if unfit.is_empty() {
            let is_unfit = |phi: &NodeId| anchors[phi].iter().any(|&anchor| !suits(*phi, anchor));
            unfit.extend(candidates.iter().copied().find(is_unfit));
        }
        if unfit.is_empty() {
            return Some(anchors);
        }
        unfit.iter().for_each(|phi| _ = candidates.remove(phi));
    }
    None
}

/// The owned roots that reach each of `phis`, directly or through others of them.
fn anchors(view: View<'_>, forest: &Forest, phis: &BTreeSet<NodeId>) -> Borrowers {
    let mut anchors: Borrowers = phis.iter().map(|&phi| (phi, BTreeSet::new())).collect();
    let (mut onward, mut pending) = (BTreeMap::<NodeId, BTreeSet<NodeId>>::new(), Vec::new());
    for &phi in phis {
        for source in sources(view, forest, phi).flatten() {
            if phis.contains(&source) {
                onward.entry(source).or_default().insert(phi);
            } else if !is_lent(view, forest, source) {
                pending.push((phi, source));
            }
        }
    }
    while let Some((phi, anchor)) = pending.pop() {
        if anchors.entry(phi).or_default().insert(anchor) {
            pending.extend(onward.get(&phi).into_iter().flatten().map(|&next| (next, anchor)));
        }
    }
    anchors
}
