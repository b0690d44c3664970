//! Builds the [`Forest`] of a function, and finds the families that have a use it cannot express.

use hashbrown::HashMap;
use ir_analysis::lifetime::{Dependence, LifetimeUses, dependence, dependents};
use ir_core::inst::BorrowedFrom;
use ir_core::types::{Convention, Fact};
use ir_core::{
    BlockId, Flag, FunctionId, IdMap, InstId, MemoryUse, Opcode, OperandId, OperandOwnership,
    Ownership, Traits, Type, ValueId, View,
};
use smallvec::SmallVec;

use super::forest::{Demand, Family, Forest, Node, NodeId, Use};
use crate::reuse::observers::Observers;
use crate::reuse::paths::{MAX_DEPTH, Step, allocated_cell, origin};
use crate::tools::calls::referenced_function;
use crate::tools::fuel::Fuel;
use crate::tools::types::{is_loadable, is_noescape};

/// The work for one instruction grows with the nodes, so a function with more is left alone.
const MAX_NODES: usize = 2048;

impl Forest {
    pub fn of(view: View<'_>, observers: &Observers) -> Option<Self> {
        let order = view.reverse_postorder();
        if !has_simple_joins(view, &order) {
            return None;
        }
        // These say that a value must be gone before something else is.
        let has_deadline = view.all_insts().any(|inst| match view.opcode(inst) {
            Opcode::MarkDependence => view.flags(inst).has(Flag::NonEscaping),
            opcode => opcode == Opcode::DeallocStackRef,
        });
        let observers = (!has_deadline).then_some(observers);
        let mut builder =
            Builder { view, observers, quiet: HashMap::new(), forest: Self::default() };
        for &block in &order {
            builder.add_arguments(block);
            for inst in view.insts(block) {
                builder.add(inst);
                let forest = &builder.forest;
                if forest.nodes.len() > MAX_NODES || forest.uses.len() > 16 * view.inst_capacity() {
                    return None;
                }
            }
        }
        // Each node may have to be followed through each block.
        Fuel::for_function(&view).spend(builder.forest.nodes.len() * order.len() / 4)?;
        Some(builder.forest).filter(|forest| !forest.nodes.is_empty())
    }
}

/// Whether all blocks are reached, paths join only by `br`, and each loop has one way in.
fn has_simple_joins(view: View<'_>, order: &[BlockId]) -> bool {
    let mut ranks = IdMap::<BlockId, usize>::default();
    order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
    let is_simple = |block, edge| {
        let source = view.source(edge);
        view.opcode(view.edge_terminator(edge)) == Opcode::Br
            && (ranks[source] < ranks[block]
                || view.analysis::<ir_analysis::Dominators>().dominates(block, source))
    };
    let is_plain_fork = |edge| {
        view.opcode(view.edge_terminator(edge)) != Opcode::CondBr
            || view.edge_args(edge).all(|arg| {
                view.phi_fed_by(arg).is_some_and(|phi| view.ownership(phi) == Ownership::None)
            })
    };
    order.len() == view.blocks().count()
        && view.incoming(view.entry()).next().is_none()
        && order.iter().all(|&block| match view.sole_incoming(block) {
            Some(edge) => is_plain_fork(edge),
            None => view.incoming(block).all(|edge| is_simple(block, edge)),
        })
}

struct Builder<'a> {
    view: View<'a>,
    /// Without them, nothing is quiet.
    observers: Option<&'a Observers>,
    quiet: HashMap<Type, bool>,
    forest: Forest,
}

impl Builder<'_> {
    fn add_arguments(&mut self, block: BlockId) {
        let view = self.view;
        for &arg in view.args(block).iter().filter(|&&arg| view.ownership(arg) != Ownership::None) {
            match origin(view, arg)
                .and_then(|(whole, step)| Some((self.forest.members[whole]?, step)))
            {
                Some((whole, step)) => self.forest.members[arg] = Some(self.part(whole, step, arg)),
                None => self.add_root(arg),
            }
        }
        // A guaranteed phi may borrow any of its neighbors, and not say so.
        let counted = view
            .args(block)
            .iter()
            .filter(|&&it| view.is_phi(it) && view.ownership(it) != Ownership::None);
        if let Some(&borrowed) =
            counted.clone().find(|&&it| view.ownership(it) == Ownership::Guaranteed)
        {
            self.forest.ties.extend(counted.map(|&other| (borrowed, other)));
            let inputs =
                view.args(block).iter().filter(|&&it| view.ownership(it) == Ownership::Guaranteed);
            let inputs =
                inputs.flat_map(|&phi| view.function.phi_inputs(phi)).map(|it| view.value(it));
            let inputs = inputs.filter(|&input| view.ownership(input) != Ownership::None);
            self.forest.ties.extend(inputs.map(|input| (borrowed, input)));
        }
    }

    fn add_root(&mut self, value: ValueId) {
        let (view, types, ty) = (self.view, self.view.types(), self.view.ty(value).ty());
        let is_new_cell = view.def_inst(value).is_some_and(|def| {
            matches!(
                view.opcode(def),
                Opcode::AllocBox | Opcode::AllocRef | Opcode::AllocRefDynamic
            )
        });
        let is_candidate = match view.ownership(value) {
            Ownership::Owned => !is_new_cell,
            Ownership::Guaranteed => view.is_parameter(value) || view.is_phi(value),
            _ => false,
        };
        if !is_candidate {
            return;
        }
        let observers = self.observers;
        let is_quiet = *self
            .quiet
            .entry(ty)
            .or_insert_with(|| observers.is_some_and(|it| it.is_quiet(types, ty)));
        if is_quiet || view.ownership(value) == Ownership::Guaranteed || view.is_phi(value) {
            let root = self.forest.nodes.len();
            let is_on_stack = is_noescape(types, ty);
            let family = Family { value, is_managed: !is_on_stack, is_quiet, plumbing: Vec::new() };
            self.forest.families.insert(root, family);
            self.forest.members[value] = Some(self.add_node(root, None, value));
        }
    }

    fn add_node(&mut self, root: NodeId, parent: Option<(NodeId, Step)>, like: ValueId) -> NodeId {
        let (written, types) = (self.view.written_type(like), self.view.types());
        let (id, ty) = (self.forest.nodes.len(), written.ty.ty());
        let depth = parent.map_or(0, |(parent, _)| self.forest.nodes[parent].depth + 1);
        let (properties, is_loadable) = (types.properties(ty), is_loadable(types, ty));
        self.forest.nodes.push(Node {
            root,
            parent,
            children: SmallVec::new(),
            ty: written.replaced(written.ty.to_object()),
            is_trivial: properties.trivial == Fact::Yes,
            is_loadable,
            depth,
        });
        parent.into_iter().for_each(|(parent, _)| self.forest.nodes[parent].children.push(id));
        if depth > MAX_DEPTH
            || properties.copyable != Fact::Yes
            || types.unwrapped(ty) != ty
            || !(is_loadable || written.ty.is_address())
        {
            self.forest.give_up(id);
        }
        id
    }

    /// The node that `step` leads to from `whole`, whose type is that of `like`.
    fn part(&mut self, whole: NodeId, step: Option<Step>, like: ValueId) -> NodeId {
        let Some(step) = step.filter(|_| self.forest.is_managed(whole)) else { return whole };
        let (nodes, types) = (&self.forest.nodes, self.view.types());
        let is_same = |&child: &NodeId| {
            nodes[child].parent.is_some_and(|(_, known)| known.equals(step, types))
        };
        let known = nodes[whole].children.iter().copied().find(is_same);
        known.unwrap_or_else(|| {
            self.add_node(self.forest.nodes[whole].root, Some((whole, step)), like)
        })
    }

    fn add(&mut self, inst: InstId) {
        let view = self.view;
        if let Some(ty) =
            allocated_cell(view, inst).filter(|ty| !self.forest.allocated.contains(ty))
        {
            self.forest.allocated.extend((self.forest.allocated.len() < MAX_NODES).then_some(ty));
        }
        let first = view.operand_values(inst).next();
        if let Some(BorrowedFrom { value, enclosing, .. }) = view.get(inst) {
            self.forest.ties.extend(enclosing.into_iter().map(|owner| (value, owner)));
        }
        if let Some(whole) = first.and_then(|first| self.forest.members[first])
            && !view.results(inst).is_empty()
            && let Some(steps) =
                view.results(inst).map(|it| Some(origin(view, it)?.1)).collect::<Option<Vec<_>>>()
        {
            return self.add_projection(inst, whole, steps);
        }
        for operand in view.all_operands(inst) {
            if let Some(node) = self.forest.members[view.value(operand)]
                && self.forest.is_managed(node)
                && view.opcode(inst) != Opcode::BorrowedFrom
                && self.add_use(inst, operand, node).is_none()
            {
                self.forest.give_up(node);
            }
        }
        view.results(inst).for_each(|result| self.add_root(result));
    }

    fn add_plumbing(&mut self, inst: InstId, node: NodeId) {
        let family = self.forest.families.entry(self.forest.nodes[node].root);
        family.and_modify(|family| family.plumbing.push(inst));
    }

    fn add_projection(&mut self, inst: InstId, whole: NodeId, steps: Vec<Option<Step>>) {
        let view = self.view;
        self.add_plumbing(inst, whole);
        for (result, step) in view.results(inst).zip(steps) {
            // A payload exists only from here on, so nothing above may part with the enum.
            if matches!(step, Some(Step::Payload(_))) {
                self.forest.uses.push(Use { inst, node: whole, demand: Demand::Pin });
            }
            if view.is_used(result) {
                let node = self.part(whole, step, result);
                if view.ty(result).is_address() || view.ownership(result) != Ownership::None {
                    self.forest.members[result] = Some(node);
                } else if self.forest.nodes[node].is_trivial {
                    self.forest.uses.push(Use { inst, node, demand: Demand::Define(result) });
                } else {
                    self.forest.give_up(node);
                }
            }
        }
    }

    fn add_use(&mut self, inst: InstId, operand: OperandId, node: NodeId) -> Option<()> {
        use {Opcode as O, OperandOwnership as Kind};
        let (view, root) = (self.view, self.forest.nodes[node].root);
        let is_address = view.ty(view.value(operand)).is_address();
        let demand = match (view.opcode(inst), view.operand_ownership(operand)) {
            (O::DebugValue, _) if !is_address && view.operand_position(operand).is_some() => {
                Demand::Describe(operand)
            }
            (
                O::DestroyValue | O::EndBorrow | O::EndAccess | O::ExtendLifetime | O::DebugValue,
                _,
            ) => {
                self.add_plumbing(inst, node);
                return Some(());
            }
            // These need the very reference that they have, or an object that is not complete yet.
            (
                O::EndLifetime
                | O::DeallocRef
                | O::DeallocPartialRef
                | O::DeallocBox
                | O::BeginDeallocRef
                | O::EndInitLetRef
                | O::BeginCowMutation
                | O::MarkDependence,
                _,
            ) => return None,
            (O::SwitchEnum, _) => Demand::Borrow(operand),
            (O::Br, _) => Demand::Pass(
                operand,
                view.phi_fed_by(operand).filter(|&it| {
                    matches!(view.ownership(it), Ownership::Owned | Ownership::Guaranteed)
                })?,
            ),
            _ if !is_address && let Some(callee) = direct_callee(view, operand) => {
                Demand::Offer(operand, callee)
            }
            (_, kind) if kind.consumes() => Demand::Consume(operand),
            (opcode, _) if opcode.is(Traits::EXIT) => return None,
            _ if dependence(view, operand) == Some(Dependence::Within) => {
                self.pin_dependents(operand, root)?;
                self.forest.uses.push(Use { inst, node: root, demand: Demand::Pin });
                Demand::Borrow(operand)
            }
            _ if view.memory_use(operand) == MemoryUse::Read => {
                self.forest.uses.push(Use { inst, node: root, demand: Demand::Pin });
                Demand::Borrow(operand)
            }
            (_, Kind::InstantaneousUse | Kind::UnownedInstantaneousUse | Kind::BitwiseEscape)
                if !is_address =>
            {
                Demand::Read(operand)
            }
            _ => return None,
        };
        self.forest.uses.push(Use { inst, node, demand });
        Some(())
    }

    /// Keeps the family of `root` as it is for as long as anything leans on `operand`. Borrow
    /// scopes end at each `br`, so none may lie between.
    fn pin_dependents(&mut self, operand: OperandId, root: NodeId) -> Option<()> {
        let (view, home) = (self.view, self.view.block_of(self.view.user(operand)));
        let follows = |block| {
            let above = |&block: &BlockId| {
                let edge = view.sole_incoming(block)?;
                (view.opcode(view.edge_terminator(edge)) != Opcode::Br).then(|| view.source(edge))
            };
            std::iter::successors(Some(block), above).take(MAX_DEPTH).any(|it| it == home)
        };
        if view.operand_ownership(operand) == OperandOwnership::Borrow
            || view.opcode(view.user(operand)).is(Traits::CALL)
        {
            return None;
        }
        for dependent in dependents(view, operand) {
            let uses = Some(LifetimeUses::of(view, dependent)).filter(|uses| !uses.escapes)?;
            for inst in uses.all().map(|operand| view.user(operand)) {
                let opcode = view.opcode(inst);
                if matches!(opcode, Opcode::Br | Opcode::BorrowedFrom)
                    || opcode.is(Traits::EXIT)
                    || !follows(view.block_of(inst))
                {
                    return None;
                }
                self.forest.uses.push(Use { inst, node: root, demand: Demand::Pin });
            }
        }
        Some(())
    }
}

/// The function that `operand` is lent or given to, if that is called directly.
fn direct_callee(view: View<'_>, operand: OperandId) -> Option<FunctionId> {
    let (call, position) = (view.user(operand), view.operand_position(operand)?);
    let is_argument = matches!(view.opcode(call), Opcode::Apply | Opcode::TryApply)
        && position > 0
        && matches!(
            view.argument_convention(call, position),
            Some(Convention::Guaranteed | Convention::Owned)
        );
    // Other modules get a copy of a serialized body, but not of the variants that it would call.
    (is_argument && !view.env().serialized)
        .then(|| referenced_function(view, view.operand(call, 0)))?
}
