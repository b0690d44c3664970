//! The scopes that the input opens and ends itself: borrows of memory, coroutines and reborrows.
//!
//! They stay as they are. A value that is used past the end of one is copied inside it:
//!
//! ```text
//! %b = load_borrow %a; end_borrow %b; use %b        … %c = copy_value %b; end_borrow %b; use %c
//! ```
//!
//! An address or a closure cannot be copied out, so then the object that it comes from is.

use hashbrown::HashSet;
use ir_analysis::lifetime::opens_scope;
use ir_analysis::sets::{Set, Sets};
use ir_core::{
    BlockId, Editor, Function, Id, IdMap, IdSet, InstId, Opcode, OperandId, Ownership, ValueId,
    View,
};

use super::faults::{Copier, Reason, is_noncopyable};
use super::live::Liveness;
use super::order::Order;
use super::uses::{Lean, is_use, leaning};
use crate::tools::fuel::Fuel;
use crate::tools::types::is_noescape;

/// Whether `operand` is that of an instruction which ends a borrow or a coroutine.
pub(super) fn is_scope_end(function: &Function, operand: OperandId) -> bool {
    use Opcode::{AbortApply, EndApply, EndBorrow};
    matches!(function.opcode(function.user(operand)), AbortApply | EndApply | EndBorrow)
}

/// The operands of branches that end a scope of the input, for a phi to carry it on.
pub(super) struct Handovers {
    pub operands: IdSet<OperandId>,
    /// The scopes that an instruction of the input ends. No end is added to them.
    pub ended: IdSet<ValueId>,
    /// The operands of branches that are the last use of an owned value, whose phi then lends in
    /// its place.
    pub owners: IdSet<OperandId>,
}

impl Handovers {
    /// A scope that is passed to a reborrow is handed over, unless another end of it lies ahead.
    pub fn find(view: View<'_>, order: &Order) -> Self {
        let (mut ended, mut passes) = (IdSet::default(), IdSet::default());
        for operand in view.all_insts().flat_map(|inst| view.operands(inst)) {
            if is_scope_end(&view, operand) {
                ended.insert(view.value(operand));
            } else if view.phi_fed_by(operand).is_some_and(|phi| view.is_reborrow(phi))
                && opens_scope(view, view.value(operand))
            {
                passes.insert(operand);
            }
        }
        let mut operands = IdSet::default();
        if passes.iter().next().is_some() {
            let mut sets = Sets::new(view.value_capacity());
            let is_end = |operand| passes.contains(operand) || is_scope_end(&view, operand);
            let open = Liveness::of_operands(view, order, &mut sets, is_end);
            let mut seen = HashSet::new();
            for pass in passes.iter() {
                let (branch, scope) = (view.user(pass), view.value(pass));
                // The scope of a phi without ends is ours to place.
                let is_fixed = ended.contains(scope) || !view.is_phi(scope);
                if is_fixed
                    && !sets.contains(open.after[branch], scope.index())
                    && seen.insert((branch, scope))
                {
                    operands.insert(pass);
                }
            }
        }
        Self { operands, ended, owners: IdSet::default() }
    }

    fn ends_scope(&self, function: &Function, operand: OperandId) -> bool {
        self.operands.contains(operand) || is_scope_end(function, operand)
    }

    /// The scope that each of the operands of `inst` ends.
    fn ended_by<'f>(
        &'f self,
        function: &'f Function,
        inst: InstId,
    ) -> impl Iterator<Item = ValueId> {
        let ends = function.operands(inst).filter(|&operand| self.ends_scope(function, operand));
        ends.map(|end| function.value(end))
    }
}

/// Where the scopes of the input are over, and which of them each value lies in.
pub(super) struct FixedScopes {
    /// The scopes that have an end.
    pub all: Set,
    /// The scopes that each value lies in. The caller fills this in, in order.
    pub around: IdMap<ValueId, Set>,
    pub over_at_entry: IdMap<BlockId, Set>,
    over_before: IdMap<InstId, Set>,
    /// How many instructions `over_before` knows of.
    inputs: usize,
    /// The scopes that are over at some point which needs the value.
    pub over_when_needed: IdMap<ValueId, Set>,
}

/// The scopes that are over at some point which needs a value, or anything that leans on it.
pub(super) struct Outlasting {
    sets: Sets,
    over: IdMap<ValueId, Set>,
}

impl Outlasting {
    pub fn outlasts(&self, value: ValueId, scope: ValueId) -> bool {
        self.sets.contains(self.over[value], scope.index())
    }
}

impl FixedScopes {
    pub fn of(view: View<'_>, order: &Order, handovers: &Handovers, sets: &mut Sets) -> Self {
        let mut scopes = Self {
            all: Set::EMPTY,
            around: IdMap::default(),
            over_at_entry: IdMap::default(),
            over_before: IdMap::default(),
            inputs: view.inst_capacity(),
            over_when_needed: IdMap::default(),
        };
        if handovers.ended.iter().next().is_none() && handovers.operands.iter().next().is_none() {
            return scopes;
        }
        // A scope that is over on a back edge is opened again before it is next used.
        for &block in &order.blocks {
            let mut over = scopes.over_at_entry[block];
            for inst in view.insts(block) {
                scopes.over_before[inst] = over;
                for scope in handovers.ended_by(&view, inst) {
                    over = sets.with(over, scope.index());
                    scopes.all = sets.with(scopes.all, scope.index());
                }
            }
            for edge in view.outgoing(block).filter(|&edge| order.leads_forward(&view, edge)) {
                let known = &mut scopes.over_at_entry[view.target(edge)];
                *known = sets.union(*known, over);
            }
        }
        for inst in order.insts_rev(&view) {
            for operand in view.operands(inst).filter(|&operand| is_use(view, operand)) {
                let value = view.value(operand);
                // What lies in a scope is copied out of it, so only the ends speak for the scope.
                if !sets.contains(scopes.all, value.index()) || handovers.ends_scope(&view, operand)
                {
                    let over = scopes.over_during(view, operand, sets);
                    scopes.over_when_needed[value] =
                        sets.union(scopes.over_when_needed[value], over);
                }
            }
        }
        scopes
    }

    /// Which scopes each value outlasts, once the copies out of scopes have been made.
    pub fn outlasting(
        &self,
        view: View<'_>,
        order: &Order,
        handovers: &Handovers,
        mut sets: Sets,
    ) -> Outlasting {
        let mut over = IdMap::<ValueId, Set>::default();
        for &block in order.blocks.iter().rev().filter(|_| !self.all.is_empty()) {
            // An instruction of ours has no entry, and is where the next one of the input is.
            let mut here = Set::EMPTY;
            for inst in view.insts_rev(block) {
                if inst.index() < self.inputs {
                    here = self.over_before[inst];
                }
                for operand in view.operands(inst).filter(|&operand| is_use(view, operand)) {
                    let leaners = leaning(view, operand).into_iter().flat_map(|(_, all)| all);
                    let phi = view.phi_fed_by(operand);
                    let phi = phi.filter(|&phi| view.ownership(phi) == Ownership::Guaranteed);
                    let mut all =
                        leaners.chain(phi).fold(here, |all, it| sets.union(all, over[it]));
                    let value = view.value(operand);
                    if handovers.operands.contains(operand) {
                        all = sets.without(all, value.index());
                    }
                    over[value] = sets.union(over[value], all);
                }
            }
            for &arg in view.args(block) {
                over[arg] = sets.union(over[arg], self.over_at_entry[block]);
            }
        }
        Outlasting { sets, over }
    }

    /// The scopes that are over at `operand`, or while something that is tied to it is needed.
    fn over_during(&self, view: View<'_>, operand: OperandId, sets: &mut Sets) -> Set {
        let mut over = self.over_before[view.user(operand)];
        let leaning = match view.phi_fed_by(operand) {
            Some(phi) if sets.contains(self.all, phi.index()) => {
                let during = sets.without(self.over_when_needed[phi], view.value(operand).index());
                return sets.union(over, during);
            }
            _ => leaning(view, operand).filter(|&(lean, _)| lean != Lean::Pointing),
        };
        for product in leaning.into_iter().flat_map(|(_, products)| products) {
            if !(view.is_forwarding(operand) && can_be_copied_out(view, product)) {
                over = sets.union(over, self.over_when_needed[product]);
            }
        }
        over
    }

    /// Makes the uses of the guaranteed `value` that outlast its scopes use copies, and gives those.
    pub fn copy_out(
        &self,
        editor: &mut Editor<'_>,
        value: ValueId,
        (order, handovers): (&Order, &Handovers),
        (sets, fuel, copier): (&mut Sets, &mut Fuel, &mut Copier),
    ) -> Vec<ValueId> {
        let (view, around) = (editor.view(), self.around[value]);
        if around.is_empty() || view.ty(value).ty() == ir_core::Type::TOKEN {
            return Vec::new();
        }
        let mut late = Vec::new();
        for operand in view.uses(value) {
            if is_use(view, operand) && !handovers.ends_scope(&view, operand) {
                let over = self.over_during(view, operand, sets);
                if !sets.intersection(over, around).is_empty() {
                    let place =
                        self.last_place_inside(view, operand, (order, handovers), sets, fuel);
                    late.push((place.unwrap_or_else(|| first_place(&view, value)), operand));
                }
            }
        }
        late.sort_unstable_by_key(|&(place, operand)| (order.key(&view, place), operand));
        let (mut copies, mut latest) = (Vec::new(), None::<(InstId, ValueId)>);
        for (place, operand) in late {
            let serves = |&(at, _): &(InstId, _)| at == place || order.dominates(editor, at, place);
            let (at, copy) = latest.filter(serves).unwrap_or_else(|| {
                let reason = Reason::OutlivesScope(editor.user(operand));
                copies.push(copier.copy_before(editor, place, value, reason));
                (place, copies[copies.len() - 1])
            });
            latest = Some((at, copy));
            editor.relink(operand, copy);
        }
        copies
    }

    /// The last instruction that dominates `operand`, and before which its value is still valid.
    fn last_place_inside(
        &self,
        view: View<'_>,
        operand: OperandId,
        (order, handovers): (&Order, &Handovers),
        sets: &mut Sets,
        fuel: &mut Fuel,
    ) -> Option<InstId> {
        let (value, user) = (view.value(operand), view.user(operand));
        let around = self.around[value];
        if sets.intersection(self.over_before[user], around).is_empty() {
            return Some(user);
        }
        let (home, mut block) = (view.def_block(value)?, view.block_of(user));
        while block != home && !sets.intersection(self.over_at_entry[block], around).is_empty() {
            fuel.spend(1)?;
            block = order.dominators.idom(block)?;
        }
        let mut inst =
            if block == home { first_place(&view, value) } else { view.first_inst(block)? };
        let leaves =
            |inst| handovers.ended_by(&view, inst).any(|it| sets.contains(around, it.index()));
        while let Some(next) = view.next(inst).filter(|_| !leaves(inst)) {
            fuel.spend(1)?;
            inst = next;
        }
        Some(inst)
    }
}

/// The first instruction before which `value` is defined.
pub(super) fn first_place(function: &Function, value: ValueId) -> InstId {
    let first = match function.def_inst(value) {
        Some(def) => function.next(def),
        None => function.def_block(value).and_then(|block| function.first_inst(block)),
    };
    first.expect("a block ends in a terminator")
}

/// Whether a copy of `value` leans on nothing that `value` does.
pub(super) fn can_be_copied_out(view: View<'_>, value: ValueId) -> bool {
    super::uses::is_counted(&view, value)
        && !is_noncopyable(view, value)
        && !is_noescape(view.types(), view.ty(value).ty())
}
