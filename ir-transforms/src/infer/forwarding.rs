//! Decides whether each forwarding instruction consumes its operands or borrows them, and opens
//! the borrow scopes.
//!
//! It consumes what dies there anyway. Otherwise it borrows, which leaves any copy to the use that
//! consumes the result, and so to the paths that have one. An aggregate of both kinds of operand
//! consumes if its result is consumed.

use hashbrown::HashSet;
use ir_analysis::lifetime::coroutine_token;
use ir_analysis::sets::{Set, Sets};
use ir_core::{BlockId, Editor, Id, IdMap, IdSet, InstId, Opcode, OperandId, Ownership, ValueId};
use smallvec::SmallVec;

use super::arguments::set_ownership;
use super::detach::Leaners;
use super::faults::{Copier, Reason, is_noncopyable};
use super::heirs::Heirs;
use super::live::Liveness;
use super::order::Order;
use super::phis::make_owned;
use super::scopes::{FixedScopes, Handovers, Outlasting, first_place};
use super::uses::{
    Demand, Lean, demand, is_counted, is_use, leaning, products, stated_forwarding, wanted_values,
};
use crate::tools::fuel::Fuel;

/// The walk over a function. Behind it, every value has its final ownership.
pub(super) struct Walk<'w, 'a> {
    pub editor: &'w mut Editor<'a>,
    pub order: &'w Order,
    pub copier: &'w mut Copier,
    pub sets: Sets,
    pub fuel: Fuel,
    /// The liveness of the values of the input, by their own uses alone.
    pub live: Liveness,
    /// For a copy that has taken over uses, the value of the input that had them.
    pub originals: IdMap<ValueId, Option<ValueId>>,
    pub wanted: IdSet<ValueId>,
    pub leaners: Leaners,
    pub heirs: Heirs,
    open_switches: &'w IdSet<InstId>,
    handovers: &'w mut Handovers,
    scopes: FixedScopes,
    /// The latest `begin_borrow` of each owned value.
    borrows: IdMap<ValueId, Option<InstId>>,
}

pub(super) fn decide(
    editor: &mut Editor<'_>,
    order: &Order,
    open_switches: &IdSet<InstId>,
    handovers: &mut Handovers,
    copier: &mut Copier,
) -> Outlasting {
    let view = editor.view();
    let mut sets = Sets::new(view.value_capacity());
    let live = Liveness::of_operands(view, order, &mut sets, |operand| {
        let value = view.value(operand);
        (is_counted(&view, value) || view.ty(value).is_address()) && is_use(view, operand)
    });
    let follows = |it, demand| demand == Demand::Forwarded || open_switches.contains(view.user(it));
    let is_last = |it| !sets.contains(live.after[view.user(it)], view.value(it).index());
    let wanted = wanted_values(view, order, follows, is_last);
    let scopes = FixedScopes::of(view, order, handovers, &mut sets);
    let (fuel, inputs) = (Fuel::for_function(&view), view.inst_capacity());
    let (originals, leaners, heirs, borrows) = Default::default();
    let mut walk = Walk {
        editor,
        order,
        copier,
        sets,
        fuel,
        live,
        originals,
        wanted,
        leaners,
        heirs,
        open_switches,
        handovers,
        scopes,
        borrows,
    };
    for &block in &order.blocks {
        walk.enter(block);
        let insts = walk.editor.insts(block).filter(|inst| inst.index() < inputs);
        for inst in insts.collect::<Vec<_>>() {
            if walk.editor.has_inst(inst) {
                walk.visit(inst);
            }
        }
    }
    walk.scopes.outlasting(walk.editor.view(), order, walk.handovers, walk.sets)
}

impl Walk<'_, '_> {
    fn enter(&mut self, block: BlockId) {
        let view = self.editor.view();
        if view.args(block).iter().any(|&arg| view.ownership(arg) == Ownership::Guaranteed) {
            self.heirs.find(view, self.order, self.handovers, block);
        }
        for position in 0..self.editor.args(block).len() {
            let arg = self.editor.args(block)[position];
            if self.editor.ownership(arg) == Ownership::Guaranteed && self.editor.is_phi(arg) {
                self.enter_guaranteed_phi(arg, block);
            }
            self.define(arg);
        }
    }

    /// A phi cannot be borrowed from a scope that is over by the time its block is entered.
    fn enter_guaranteed_phi(&mut self, phi: ValueId, block: BlockId) {
        let mut around = Set::EMPTY;
        for input in self.editor.phi_inputs(phi).collect::<Vec<_>>() {
            let value = self.editor.value(input);
            let mut inherited = self.scopes.around[value];
            if self.handovers.operands.contains(input) {
                inherited = self.sets.without(inherited, value.index());
            }
            around = self.sets.union(around, inherited);
            self.leaners.inherit(self.editor.view(), value, phi, &mut self.sets);
            self.lean_on_heirs(phi, input);
        }
        if self.sets.intersection(around, self.scopes.over_at_entry[block]).is_empty() {
            self.scopes.around[phi] = around;
        } else {
            make_owned(self.editor, phi, self.handovers, self.copier);
            self.leaners.forget(phi, &mut self.sets);
        }
    }

    fn visit(&mut self, inst: InstId) {
        self.editor.settle(inst);
        let view = self.editor.view();
        let is_open = self.open_switches.contains(inst);
        let mut demands: SmallVec<[(OperandId, Demand); 4]> = (view.operands(inst))
            .filter(|&operand| is_counted(&view, view.value(operand)))
            .map(|operand| {
                (operand, if is_open { Demand::Forwarded } else { demand(view, operand) })
            })
            .collect();
        let forwarded: SmallVec<[OperandId; 4]> =
            demands.iter().filter(|it| it.1 == Demand::Forwarded).map(|it| it.0).collect();
        if !forwarded.is_empty() && view.forwarded_ownership(inst) != Ownership::Unowned {
            let (choice, ownership) = match self.should_consume(inst, &forwarded) {
                true => (Demand::Consumed, Ownership::Owned),
                false => (Demand::Borrowed, Ownership::Guaranteed),
            };
            demands.iter_mut().filter(|it| it.1 == Demand::Forwarded).for_each(|it| it.1 = choice);
            if is_open {
                self.annotate_payloads(inst, ownership);
            }
        }
        let kept = (self.editor.opcode(inst) == Opcode::Br).then(|| self.owners_to_keep(inst));
        for &(operand, _) in demands.iter().filter(|it| it.1 == Demand::Consumed) {
            let is_detached = self.detach_leaners(operand, &demands).is_some();
            if kept.as_ref().is_some_and(|kept| !kept.contains(&operand))
                && (is_detached || self.can_give_away(self.editor.value(operand), inst, false))
            {
                self.handovers.owners.insert(operand);
            }
        }
        demands.into_iter().for_each(|(operand, demand)| self.satisfy(operand, demand));
        self.editor.settle(inst);
        self.state_forwarding(inst);
        self.pass_on(inst);
        self.editor.results(inst).for_each(|result| self.define(result));
    }

    fn should_consume(&mut self, inst: InstId, operands: &[OperandId]) -> bool {
        let view = self.editor.view();
        let values: SmallVec<[ValueId; 4]> = operands.iter().map(|&it| view.value(it)).collect();
        let is_unique = |value| is_noncopyable(view, value);
        if products(&view, inst).any(is_unique) && !values.iter().copied().any(is_unique) {
            // A noncopyable value is made here, and someone must own it.
            return true;
        }
        let parts: SmallVec<[ValueId; 4]> =
            products(&view, inst).filter(|&part| is_counted(&view, part)).collect();
        let is_wanted = parts.iter().any(|&part| self.wanted.contains(part));
        if !is_wanted && view.opcode(inst) == Opcode::DestructureStruct && is_unique(values[0]) {
            // Taking it apart would skip its deinitializer, unless that has been dropped.
            return view.def_as::<ir_core::inst::DropDeinit>(values[0]).is_some();
        }
        let mut seen = HashSet::new();
        let mut is_free =
            |&&value: &&ValueId| seen.insert(value) && self.can_give_away(value, inst, is_wanted);
        match values.iter().filter(&mut is_free).count() {
            free if free == values.len() => true,
            0 => self.are_all_consumed(inst, &parts),
            _ => is_wanted || self.outlives_scope(&values, &parts),
        }
    }

    /// Whether each of several parts is consumed straight away, so that one copy can serve all.
    fn are_all_consumed(&self, inst: InstId, parts: &[ValueId]) -> bool {
        let view = self.editor.view();
        let is_consumed = |&part: &ValueId| {
            crate::tools::dead::sole_real_use(view, part).is_some_and(|only| {
                let user = view.user(only);
                view.block_of(user) == view.block_of(inst) && demand(view, only) == Demand::Consumed
            })
        };
        parts.len() > 1 && parts.iter().all(is_consumed)
    }

    fn outlives_scope(&mut self, operands: &[ValueId], products: &[ValueId]) -> bool {
        let Self { sets, scopes, .. } = self;
        let around =
            operands.iter().fold(Set::EMPTY, |all, &it| sets.union(all, scopes.around[it]));
        products
            .iter()
            .any(|&it| !sets.intersection(around, scopes.over_when_needed[it]).is_empty())
    }

    fn annotate_payloads(&mut self, switch: InstId, ownership: Ownership) {
        let editor = &*self.editor;
        let differs = |&it: &ValueId| is_counted(editor, it) && editor.ownership(it) != ownership;
        for payload in products(editor, switch).filter(differs).collect::<Vec<_>>() {
            set_ownership(self.editor, payload, ownership);
        }
    }

    /// A switch over a value without ownership, such as an empty case, must say what it gives.
    fn state_forwarding(&mut self, inst: InstId) {
        let view = self.editor.view();
        if matches!(view.opcode(inst), Opcode::SwitchEnum | Opcode::CheckedCastBr)
            && view.forwarded_ownership(inst) == Ownership::None
            && let stated @ Some(_) = stated_forwarding(view, inst)
        {
            let mut flags = view.flags(inst);
            flags.ownership = stated;
            self.editor.set_flags(inst, flags);
        }
    }

    /// Gives `operand` the ownership that it demands. Other consuming uses get their copies later.
    fn satisfy(&mut self, operand: OperandId, demand: Demand) {
        let (value, user) = (self.editor.value(operand), self.editor.user(operand));
        match (demand, self.editor.ownership(value)) {
            (Demand::Borrowed, Ownership::Owned) => {
                let borrow = self.borrow(value, user);
                self.editor.relink(operand, borrow);
            }
            (Demand::Consumed, Ownership::Guaranteed)
                if self.editor.view().is_forwarding(operand) =>
            {
                self.copier.copy_operand(self.editor, operand, Reason::Borrowed(user));
            }
            _ => {}
        }
    }

    /// A borrow that dominates `user` is made longer for nothing, since its owner lives on anyway.
    fn borrow(&mut self, owner: ValueId, user: InstId) -> ValueId {
        if let Some(earlier) = self.borrows[owner]
            && self.order.dominates(self.editor, earlier, user)
        {
            return self.editor.result(earlier);
        }
        let borrow = self.editor.before(user).begin_borrow(owner);
        self.borrows[owner] = self.editor.def_inst(borrow);
        self.scopes.around[borrow] = self.scopes.around[owner];
        self.leaners.note_borrow(owner, borrow);
        borrow
    }

    /// Notes what the products of `inst` lean on.
    fn pass_on(&mut self, inst: InstId) {
        let view = self.editor.view();
        for operand in view.operands(inst) {
            let Some((lean, products)) = leaning(view, operand) else { continue };
            let value = view.value(operand);
            for product in products {
                if lean == Lean::Inherited {
                    self.leaners.succeed(value, product, &mut self.sets);
                } else {
                    self.leaners.inherit(view, value, product, &mut self.sets);
                }
                if lean != Lean::Pointing && !self.scopes.around[value].is_empty() {
                    let known = self.scopes.around[product];
                    self.scopes.around[product] = self.sets.union(known, self.scopes.around[value]);
                }
            }
        }
        if let Some(token) = coroutine_token(view, inst) {
            let around = self.sets.with(self.scopes.around[token], token.index());
            for lent in view.results(inst).filter(|&it| view.ownership(it) != Ownership::Owned) {
                self.scopes.around[lent] = around;
            }
        }
    }

    fn define(&mut self, value: ValueId) {
        let is_scope = self.sets.contains(self.scopes.all, value.index());
        if is_scope && self.editor.ownership(value) != Ownership::Owned {
            self.scopes.around[value] = self.sets.with(self.scopes.around[value], value.index());
        }
        match self.editor.ownership(value) {
            Ownership::Guaranteed => {
                let tools = (&mut self.sets, &mut self.fuel, &mut *self.copier);
                let facts = (self.order, &*self.handovers);
                for copy in self.scopes.copy_out(self.editor, value, facts, tools) {
                    self.originals[copy] = Some(value);
                }
            }
            Ownership::Unowned => self.secure_unowned(value),
            _ => {}
        }
    }

    /// Nothing keeps an unowned value alive, so the uses that need that share one prompt copy.
    fn secure_unowned(&mut self, value: ValueId) {
        let view = self.editor.view();
        let needs_copy = |&operand: &OperandId| match demand(view, operand) {
            Demand::Nothing => false,
            // Swift 6.0 does not take an unowned operand here.
            Demand::Alive if view.opcode(view.user(operand)) == Opcode::StrongCopyUnownedValue => {
                true
            }
            Demand::Alive => !view.operand_ownership(operand).accepts(Ownership::Unowned),
            Demand::Borrowed | Demand::Consumed => true,
            Demand::Forwarded => {
                let user = view.user(operand);
                let is_held =
                    |it| is_counted(&view, it) && view.ownership(it) != Ownership::Unowned;
                view.operands(user).len() > 1
                    && (products(&view, user).any(|whole| self.wanted.contains(whole))
                        || view.operand_values(user).any(is_held))
            }
        };
        let uses: Vec<_> = view.uses(value).filter(needs_copy).collect();
        let Some(&first) = uses.first() else { return };
        let (place, reason) = (first_place(&view, value), Reason::Borrowed(view.user(first)));
        let copy = self.copier.copy_before(self.editor, place, value, reason);
        self.originals[copy] = Some(value);
        uses.into_iter().for_each(|operand| self.editor.relink(operand, copy));
    }
}
