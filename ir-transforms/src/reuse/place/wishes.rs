//! Finds the parameters that a function could make use of owning.
//!
//! That is so if it consumes the value, or builds cells out of its parts, or passes any of it on to
//! a function that wishes to own it. One that only searches has no such wish: on shared data it
//! would have to count each cell that it passes.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use ir_core::types::Representation;
use ir_core::{
    FunctionFlag, FunctionId, InstId, Module, Opcode, OperandId, Ownership, Traits, Type, View,
};

use super::forest::{Demand, Forest, NodeId, Use};
use super::phis::is_lent;

/// How many parameters of one function may change. It may get a variant for each subset.
const MAX_PARAMETERS: usize = 3;
/// The largest function that gets variants, in instructions.
const MAX_SIZE: usize = 2000;
/// How many instructions may lie between a tail call and the `return`.
const MAX_TAIL: usize = 64;

/// A function, and the position of one of its arguments.
type Parameter = (FunctionId, usize);

#[derive(Default)]
pub(super) struct Wishes {
    /// The parameters whose ownership a variant may reverse: guaranteed ones that the function
    /// wishes to own, and owned ones that it does not always consume.
    flexible: BTreeMap<FunctionId, Vec<usize>>,
    wished: BTreeSet<Parameter>,
}

impl Wishes {
    pub fn of(module: &Module, forests: &BTreeMap<FunctionId, Forest>) -> Self {
        let views = forests.iter().filter_map(|(&id, forest)| Some((id, module.body(id)?, forest)));
        let views: Vec<_> = views.filter(|&(_, view, _)| may_have_variants(view)).collect();
        let mut wishes = Self::default();
        for &(id, view, forest) in &views {
            for (root, position) in parameters(view, forest) {
                if !is_lent(view, forest, root) && is_sometimes_dropped(view, forest, root) {
                    wishes.make_flexible((id, position));
                }
            }
        }
        let (mut pending, mut callers) = (Vec::new(), HashMap::<Parameter, Vec<Parameter>>::new());
        let mut lent = BTreeSet::new();
        for &(id, view, forest) in &views {
            let mut by_root = BTreeMap::<NodeId, Vec<_>>::new();
            forest
                .uses
                .iter()
                .for_each(|it| by_root.entry(forest.nodes[it.node].root).or_default().push(*it));
            for (root, position) in parameters(view, forest) {
                let offered = |callee| callers.entry(callee).or_default().push((id, position));
                pending.extend(
                    wishes
                        .gains_by_owning(view, forest, &by_root, root, offered)
                        .then_some((id, position)),
                );
                lent.extend(is_lent(view, forest, root).then_some((id, position)));
            }
        }
        while let Some(parameter) = pending.pop() {
            if wishes.wished.insert(parameter) {
                pending.extend(callers.get(&parameter).into_iter().flatten());
            }
        }
        lent.retain(|it| wishes.wished.contains(it));
        lent.into_iter().for_each(|it| wishes.make_flexible(it));
        wishes
    }

    fn make_flexible(&mut self, (id, position): Parameter) {
        let positions = self.flexible.entry(id).or_default();
        positions.extend((positions.len() < MAX_PARAMETERS).then_some(position));
    }

    fn is_flexible(&self, (id, position): Parameter) -> bool {
        self.flexible.get(&id).is_some_and(|positions| positions.contains(&position))
    }

    /// Each function with the positions of the arguments whose ownership a variant may reverse.
    pub fn flexible(&self) -> impl Iterator<Item = (FunctionId, &[usize])> {
        self.flexible.iter().map(|(&id, positions)| (id, &positions[..]))
    }

    /// What a use comes to, given the variants that there may be. It stays an offer only if the
    /// callee wishes to own the argument, and can do without.
    pub fn resolve(&self, view: View<'_>, forest: &Forest, it: &Use) -> Demand {
        let Demand::Offer(operand, callee) = it.demand else { return it.demand };
        let parameter = (callee, argument_position(view, operand));
        // What is lent has to be destroyed afterwards, which a tail call leaves no room for.
        let is_last_act =
            || !is_lent(view, forest, forest.nodes[it.node].root) && is_tail_call(view, it.inst);
        match (is_given(view, operand), self.is_flexible(parameter)) {
            (false, false) => Demand::Read(operand),
            (true, false) => Demand::Consume(operand),
            (true, true) if is_last_act() => Demand::Consume(operand),
            _ if self.wished.contains(&parameter) => it.demand,
            _ => Demand::Lend(operand, callee),
        }
    }

    /// Whether the function itself gains by owning `root`. `offered` hears where it passes that on.
    fn gains_by_owning(
        &self,
        view: View<'_>,
        forest: &Forest,
        by_root: &BTreeMap<NodeId, Vec<Use>>,
        root: NodeId,
        mut offered: impl FnMut(Parameter),
    ) -> bool {
        // Each family that the parameter gets to, and whether it gets there as a whole.
        let (mut pending, mut seen, mut gains) = (vec![(root, true)], BTreeSet::new(), false);
        while let Some((root, is_whole)) = pending.pop() {
            let uses = by_root.get(&root).filter(|_| seen.insert((root, is_whole)));
            for it in uses.into_iter().flatten() {
                let is_whole = is_whole && it.node == root;
                let is_gain = is_whole || !forest.allocated.is_empty();
                gains |= is_in_reusable_cell(forest, it.node);
                match it.demand {
                    Demand::Consume(_) => gains |= is_gain,
                    Demand::Offer(operand, callee) => {
                        let parameter = (callee, argument_position(view, operand));
                        gains |= is_given(view, operand) && !self.is_flexible(parameter);
                        offered(parameter);
                    }
                    Demand::Pass(_, phi) => {
                        match forest.members[phi].filter(|&it| forest.is_managed(it)) {
                            Some(next) => {
                                gains |= is_gain && is_fed_new_values(view, forest, phi);
                                pending.push((next, is_whole));
                            }
                            None => gains |= is_gain,
                        }
                    }
                    _ => {}
                }
            }
        }
        gains
    }
}

/// The roots and positions of the parameters whose lifetimes may change.
fn parameters<'a>(
    view: View<'a>,
    forest: &'a Forest,
) -> impl Iterator<Item = (NodeId, usize)> + 'a {
    let positions = view.function.args(view.entry()).iter().take(u64::BITS as usize).enumerate();
    positions.filter_map(move |(position, &value)| {
        let root = forest.members[value]
            .filter(|&it| forest.is_managed(it) && forest.family(it).is_quiet)?;
        forest
            .ties
            .iter()
            .all(|&(_, it)| forest.members[it] != Some(root))
            .then_some((root, position))
    })
}

/// Whether `root`, or a phi that it is passed to, is destroyed somewhere as a whole or in part.
fn is_sometimes_dropped(view: View<'_>, forest: &Forest, root: NodeId) -> bool {
    let phis = forest.uses.iter().filter_map(|it| match it.demand {
        Demand::Pass(_, phi) if forest.nodes[it.node].root == root => forest.members[phi],
        _ => None,
    });
    let families: BTreeSet<NodeId> = phis.chain([root]).collect();
    let mut plumbing = families.into_iter().flat_map(|it| &forest.family(it).plumbing);
    plumbing.any(|&inst| view.opcode(inst) == Opcode::DestroyValue)
}

/// Whether the callee, as it stands, owns the argument `operand`.
pub(super) fn is_given(view: View<'_>, operand: OperandId) -> bool {
    view.operand_ownership(operand).consumes()
}

/// Whether nothing is left to do after `call` but to end borrows and return its result.
fn is_tail_call(view: View<'_>, call: InstId) -> bool {
    let (mut result, mut next) = (view.results(call).next(), view.next(call));
    for _ in 0..MAX_TAIL {
        let Some(inst) = next else { break };
        let is_result = |&operand: &OperandId| Some(view.value(operand)) == result;
        let passed = view.operands(inst).find(is_result);
        next = view.next(inst);
        match view.opcode(inst) {
            Opcode::Return => {
                return passed.is_some() || view.ty(view.operand(inst, 0)).ty() == Type::UNIT;
            }
            Opcode::Br => {
                result = passed.and_then(|operand| view.phi_fed_by(operand)).or(result);
                next = view.edges(inst).find_map(|edge| view.first_inst(view.target(edge)));
            }
            Opcode::MoveValue if passed.is_some() => result = Some(view.result(inst)),
            Opcode::EndBorrow | Opcode::Tuple => {}
            opcode if opcode.is(Traits::DEBUG) => {}
            _ => break,
        }
    }
    false
}

pub(super) fn argument_position(view: View<'_>, operand: OperandId) -> usize {
    view.operand_position(operand).map_or(0, |position| position - 1)
}

fn may_have_variants(view: View<'_>) -> bool {
    let is_plain = |own: &ir_core::types::FunctionType| {
        own.coroutine.is_none() && matches!(own.repr, Representation::Thin | Representation::Method)
    };
    view.own_type().is_some_and(is_plain)
        && view.header().is_some_and(|header| {
            !header.has(FunctionFlag::DynamicallyReplaceable) && header.semantics().next().is_none()
        })
        && view.all_insts().nth(MAX_SIZE).is_none()
}

/// Whether `node` lies in a cell of a type that the function allocates.
fn is_in_reusable_cell(forest: &Forest, node: NodeId) -> bool {
    let is_reusable = |node: NodeId| {
        forest.nodes[node].parent.is_some_and(|(cell, step)| {
            step.enters_cell() && forest.allocated.contains(&forest.nodes[cell].ty.ty.ty())
        })
    };
    forest.lineage(node).any(is_reusable)
}

/// Whether `phi` has to own its value, whatever the parameters are.
fn is_fed_new_values(view: View<'_>, forest: &Forest, phi: ir_core::ValueId) -> bool {
    view.phi_inputs(phi).take(MAX_SIZE).map(|input| view.value(input)).any(|input| {
        let root = forest.members[input].map_or(input, |node| forest.family(node).value);
        view.ownership(root) == Ownership::Owned && !view.is_phi(root)
    })
}

/// The families that could make use of a reference of their own, directly or by way of phis.
pub(super) fn eager_families(view: View<'_>, forest: &Forest, wishes: &Wishes) -> BTreeSet<NodeId> {
    let (mut pending, mut feeders) = (Vec::new(), HashMap::<NodeId, Vec<NodeId>>::new());
    for it in &forest.uses {
        let root = forest.nodes[it.node].root;
        let is_eager = match wishes.resolve(view, forest, it) {
            Demand::Consume(_) | Demand::Offer(..) => true,
            Demand::Pass(_, phi) => match forest.members[phi].filter(|&it| forest.is_managed(it)) {
                Some(next) => {
                    feeders.entry(next).or_default().push(root);
                    false
                }
                None => true,
            },
            _ => false,
        };
        pending.extend((is_eager || is_in_reusable_cell(forest, it.node)).then_some(root));
    }
    let mut eager = BTreeSet::new();
    while let Some(root) = pending.pop() {
        if eager.insert(root) {
            pending.extend(feeders.get(&root).into_iter().flatten());
        }
    }
    eager
}
