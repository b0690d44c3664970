//! Goes through a function from the top, and writes its copies, borrows and destroys anew.
//!
//! What the function owns where paths join depends only on what is held there, so all paths agree
//! on it. In between, letting go is put off until a call, an allocation or a consuming use, by when
//! more of the branches have been decided and fewer parts are needed.

use std::collections::BTreeMap;

use ir_core::inst::SwitchEnum;
use ir_core::{
    BlockId, Editor, Effects, Flags, IdMap, IdSet, InstId, Opcode, OperandId, Ownership, Traits,
    ValueId,
};

use super::forest::{Demand, NodeId, Use};
use super::holdings::{Emitter, Holdings, Side};
use super::plan::Plan;
use super::variants::Variant;
use super::wishes::{argument_position, is_given};

/// A call that is to go to a variant of its callee.
pub(super) struct Detour {
    pub call: InstId,
    pub variant: Variant,
}

struct Rewriter<'e, 'a> {
    editor: &'e mut Editor<'a>,
    plan: &'e Plan<'e>,
    /// What the function has at the end of each block that has been gone through.
    exits: IdMap<BlockId, Option<Holdings>>,
    /// The nodes for which each block has been given a new argument.
    new_phis: Vec<(BlockId, Vec<NodeId>)>,
    doomed: IdSet<BlockId>,
    garbage: Vec<InstId>,
    detours: Vec<Detour>,
}

/// The function is valid again once the calls take their detours.
pub(super) fn rewrite(editor: &mut Editor<'_>, plan: &Plan<'_>) -> Vec<Detour> {
    let (order, mut doomed) = (editor.reverse_postorder(), IdSet::default());
    for &block in order.iter().rev() {
        let returns = editor.terminator(block).is_some_and(|it| editor.opcode(it).is(Traits::EXIT));
        if !returns && editor.successors(block).all(|next| doomed.contains(next)) {
            doomed.insert(block);
        }
    }
    let managed = plan.forest.families.iter().filter(|(_, family)| family.is_managed);
    for (root, family) in
        managed.clone().filter(|(_, family)| editor.is_phi(family.value)).collect::<Vec<_>>()
    {
        let borrows = plan.borrowers.contains_key(root);
        editor.set_argument_flags(
            family.value,
            if borrows { Ownership::Unowned } else { Ownership::Owned },
        );
    }
    let garbage = managed.flat_map(|(_, family)| &family.plumbing).copied().collect();
    let (exits, new_phis, detours) = Default::default();
    let mut rewriter = Rewriter { editor, plan, exits, new_phis, doomed, garbage, detours };
    order.into_iter().for_each(|block| rewriter.rewrite_block(block));
    rewriter.finish()
}

impl Rewriter<'_, '_> {
    fn rewrite_block(&mut self, block: BlockId) {
        let args = self.editor.args(block).to_vec();
        let mut holdings = self.at_start(block);
        args.into_iter().for_each(|arg| self.receive(&mut holdings, arg));
        for at in self.editor.insts(block).collect::<Vec<_>>() {
            let (plan, is_doomed) = (self.plan, self.doomed.contains(block));
            let uses = plan.uses.get(&at).map_or(&[][..], |uses| uses);
            let mut out =
                Emitter { editor: self.editor, plan, holdings: &mut holdings, at, is_doomed };
            if let [Use { node, demand: Demand::Describe(operand), .. }] = *uses {
                match out.is_at_hand(node) {
                    true => out.set(operand, |out| out.read(node)),
                    false => self.garbage.push(at),
                }
                continue;
            }
            self.detours.extend(out.serve(uses));
            self.editor.results(at).for_each(|result| self.receive(&mut holdings, result));
        }
        self.exits[block] = Some(holdings);
    }

    fn at_start(&mut self, block: BlockId) -> Holdings {
        let exits = &self.exits;
        let arriving: Vec<&Holdings> =
            self.editor.predecessors(block).filter_map(|it| exits[it].as_ref()).collect();
        let mut holdings = arriving.first().copied().cloned().unwrap_or_default();
        let mut merged = Vec::new();
        for (&node, value) in &mut holdings.own {
            if arriving.iter().any(|other| other.own[&node] != *value) {
                let data = &self.plan.forest.nodes[node];
                let ownership = if data.is_trivial { Ownership::None } else { Ownership::Owned };
                *value = self.editor.add_argument(block, data.ty, ownership);
                merged.push(node);
            }
        }
        self.new_phis.extend((!merged.is_empty()).then_some((block, merged)));
        holdings
    }

    /// Notes a value that has just been defined.
    fn receive(&mut self, holdings: &mut Holdings, value: ValueId) {
        let forest = self.plan.forest;
        let Some(node) = forest.members[value].filter(|&node| forest.is_managed(node)) else {
            return;
        };
        if forest.family(node).value == value {
            holdings.own.extend(self.plan.owns(self.editor.view(), node).then_some((node, value)));
        } else if self.editor.def_inst(value).is_none() {
            // It comes from a switch, which now borrows.
            self.editor.set_argument_flags(value, Ownership::Guaranteed);
            // Swift 6.0 miscompiles a use of the payload that a `default` gets.
            let edge = self.editor.producing_edge(value);
            let is_listed = edge.is_some_and(|edge| {
                let switch = self.editor.get::<SwitchEnum>(self.editor.edge_terminator(edge));
                switch.is_some_and(|it| {
                    self.editor.edges(it.id).position_of(edge)
                        < self.editor.module().cx[it.cases].len()
                })
            });
            if is_listed {
                holdings.views.entry(node).or_insert(value);
            }
        }
    }

    fn finish(self) -> Vec<Detour> {
        for (block, nodes) in self.new_phis {
            for edge in self.editor.incoming(block).collect::<Vec<_>>() {
                let own = self.exits[self.editor.source(edge)]
                    .iter()
                    .flat_map(|it| nodes.iter().map(|node| it.own[node]));
                let args: Vec<_> = self
                    .editor
                    .edge_args(edge)
                    .map(|it| self.editor.value(it))
                    .chain(own)
                    .collect();
                self.editor.set_edge_args(edge, &args);
            }
        }
        self.editor.erase_all(self.garbage);
        self.detours
    }
}

impl Emitter<'_, '_> {
    fn set(&mut self, operand: OperandId, value: impl FnOnce(&mut Self) -> ValueId) {
        let value = value(self);
        self.editor.set_operand(operand, value);
    }

    /// Gives the instruction what it needs, and says if it now needs another callee.
    fn serve(&mut self, uses: &[Use]) -> Option<Detour> {
        let (at, opcode) = (self.at, self.editor.opcode(self.at));
        let ends_region =
            opcode == Opcode::Br || opcode.is_terminator() && self.editor.edges(at).is_empty();
        let allocates = opcode != Opcode::AllocStack
            && self.editor.view().effects(at).contains(Effects::ALLOCATE);
        if ends_region || allocates || uses.iter().any(|it| it.demand.taker().is_some()) {
            self.settle(Side::Before);
        }
        let moves = self.moves(uses);
        for (_, it) in
            uses.iter().enumerate().filter(|(index, it)| moves.get(&it.node) != Some(index))
        {
            self.lend(it.node, it.demand);
        }
        for (&node, &index) in &moves {
            if let Some(operand) = uses[index].demand.taker() {
                self.set(operand, |out| out.hand_over(node, Side::After));
            }
        }
        if ends_region {
            self.settle(Side::After);
            self.end_borrows(|_| true);
        }
        let mut variant: Option<Variant> = None;
        for (index, it) in uses.iter().enumerate() {
            if let Demand::Offer(operand, callee) | Demand::Lend(operand, callee) = it.demand
                && let view = self.editor.view()
                && is_given(view, operand) != (moves.get(&it.node) == Some(&index))
            {
                variant.get_or_insert((callee, 0)).1 |= 1 << argument_position(view, operand);
            }
        }
        variant.map(|variant| Detour { call: at, variant })
    }

    /// The nodes that the instruction takes over, each with the index of the use that does.
    fn moves(&self, uses: &[Use]) -> BTreeMap<NodeId, usize> {
        let (forest, mut moves) = (self.plan.forest, BTreeMap::new());
        if uses.iter().all(|it| it.demand.taker().is_none()) {
            return moves;
        }
        // How many uses may need each node to be there while the instruction runs.
        let mut readers = BTreeMap::<NodeId, usize>::new();
        for it in uses.iter().filter(|it| !matches!(it.demand, Demand::Consume(_))) {
            forest.lineage(it.node).for_each(|node| *readers.entry(node).or_default() += 1);
        }
        for (index, it) in uses.iter().enumerate().filter(|(_, it)| it.demand.taker().is_some()) {
            let is_offer = matches!(it.demand, Demand::Offer(..));
            let needs_copies = || {
                self.survivors(it.node, Side::After).iter().any(|&it| !forest.nodes[it].is_trivial)
            };
            if self.holdings.own.contains_key(&it.node)
                && !self.is_held(it.node, Side::After)
                && readers.get(&it.node).copied().unwrap_or(0) == usize::from(is_offer)
                && !(is_offer && needs_copies())
            {
                moves.insert(it.node, index);
            }
        }
        moves
    }

    /// Serves a use that leaves the function with what it has.
    fn lend(&mut self, node: NodeId, demand: Demand) {
        match demand {
            Demand::Read(operand) | Demand::Offer(operand, _) | Demand::Lend(operand, _) => {
                self.set(operand, |out| out.read(node))
            }
            Demand::Borrow(operand) if self.editor.ty(self.editor.value(operand)).is_address() => {
                self.set(operand, |out| out.address(node));
            }
            Demand::Borrow(operand) => {
                if self.editor.opcode(self.at) == Opcode::SwitchEnum {
                    self.editor.set_flags(self.at, Flags::default());
                }
                self.set(operand, |out| out.view(node));
            }
            Demand::Consume(operand) => self.set(operand, |out| out.copy(node)),
            Demand::Pass(operand, _) => self.set(operand, |out| {
                if out.plan.borrowers.contains_key(&node) {
                    return out.plan.forest.family(node).value;
                }
                let (value, at) = (out.view(node), out.at);
                out.editor.before(at).unchecked_ownership_conversion(
                    value,
                    Ownership::Guaranteed,
                    Ownership::Unowned,
                )
            }),
            Demand::Define(old) => {
                let value = self.view(node);
                self.editor.replace_uses(old, value);
            }
            Demand::Describe(_) | Demand::Pin => {}
        }
    }
}
