//! Checks all lifetimes together, in one walk over the blocks.
//!
//! The walk carries the set of lifetimes that last on every path to the current point. Each value
//! has the set of those that it needs: its own, and all that it leans on. A use is sound if the
//! second set lies in the first. Sound code leaves each loop as it entered it, so one round in
//! reverse postorder settles everything; otherwise the walk repeats with what it has learned.

use std::borrow::Cow;

use ir_analysis::lifetime::{Dependence, dependence, dependents};
use ir_analysis::sets::{Set, Sets};
use ir_core::{
    BlockId, IdMap, IdRange, IdSet, InstId, MemoryUse, Opcode, OperandId, OperandOwnership,
    Ownership, Traits, ValueId, View,
};
use smallvec::SmallVec;

use super::boxes::Boxes;
use super::extensions::Extensions;
use super::lifetimes::{Lifetime, Lifetimes};
use super::places::Places;
use crate::flow::BlockOrder;

/// Only loops that are tangled beyond reason need more. Stopping early raises no false alarm.
const MAX_ROUNDS: usize = 16;

/// What must last wherever a value is used.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Needs {
    pub lifetimes: Set,
    /// The first reference to the box that the value points into, of which any one must last.
    pub cell: Option<ValueId>,
}

/// What holds at one point.
#[derive(Clone, Copy, Default)]
pub(super) struct State {
    /// The lifetimes that last on every path to here.
    pub alive: Set,
    /// Those whose absence has been reported on some path to here.
    pub reported: Set,
}

/// Why a use comes too late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lateness {
    /// The lifetime has ended on some path.
    Ended,
    /// So have those of all other references to the box that it is the first of.
    BoxEnded,
    /// This other operand of the same call ends it.
    EndedByCall(OperandId),
    /// This `extend_lifetime` has marked the last point that needs it.
    PastExtension(OperandId),
    /// The use is an `extend_lifetime` on a path that has to end the lifetime.
    NeedlessExtension,
}

/// A use that needs a lifetime which is over.
#[derive(Clone, Copy, Debug)]
pub(super) struct LateUse {
    pub operand: OperandId,
    pub lifetime: usize,
    pub lateness: Lateness,
}

/// The lifetimes that last when a block is left, for a successor or else for the caller.
#[derive(Clone, Copy)]
pub(super) struct Departure {
    pub from: BlockId,
    pub to: Option<BlockId>,
    pub alive: Set,
}

/// The walk, and what it has found.
pub(super) struct Flow<'a> {
    pub view: View<'a>,
    pub lifetimes: Lifetimes,
    pub places: Option<Places>,
    pub sets: Sets,
    pub needs: IdMap<ValueId, Needs>,
    /// The state before the arguments of each block that the walk has reached.
    pub entries: IdMap<BlockId, Option<State>>,
    pub state: State,
    pub late_uses: Vec<LateUse>,
    /// The exits, and the edges into joins.
    pub departures: Vec<Departure>,
    /// The round in which each block was last walked, counted from 1.
    pub walked: IdMap<BlockId, u8>,
    pub round: u8,
    pub is_settled: bool,
    pub unreachable: IdSet<BlockId>,
    /// The lifetimes that begin in reachable blocks, if there are other blocks.
    pub outer: Set,
    pub extensions: Extensions,
    pub boxes: Option<Boxes>,
}

impl<'a> Flow<'a> {
    /// Walks the function, unless nothing in it has a lifetime.
    pub fn run(view: View<'a>) -> Option<Self> {
        let reachable = view.analysis::<BlockOrder>();
        let (mut order, mut unreachable) = (Cow::from(&reachable.blocks), IdSet::default());
        if order.len() < view.block_capacity() {
            order = view.definition_order().into();
            order[reachable.blocks.len()..].iter().for_each(|&block| _ = unreachable.insert(block));
        }
        let (lifetimes, mut places) = Lifetimes::of(view, &order)?;
        let mut sets = Sets::new(lifetimes.all.len());
        if let Some(places) = &mut places {
            places.watch(&lifetimes, &mut sets);
        }
        let opens_boxes = view.may_hold(&[Opcode::ProjectBox, Opcode::ProjectExistentialBox]);
        let boxes = opens_boxes.then(|| Boxes::of(view, &order, &lifetimes, &mut sets));
        let mut outer = Set::EMPTY;
        if unreachable.iter().next().is_some() {
            let is_reachable = |it: &&Lifetime| {
                view.def_block(it.value).is_some_and(|block| !unreachable.contains(block))
            };
            let count = lifetimes.all.iter().take_while(is_reachable).count();
            outer = (0..count).fold(outer, |all, lifetime| sets.with(all, lifetime));
        }
        let mut flow = Self {
            view,
            lifetimes,
            places,
            sets,
            needs: IdMap::filled(view.value_capacity(), Needs::default()),
            entries: IdMap::filled(view.block_capacity(), None),
            state: State::default(),
            late_uses: Vec::new(),
            departures: Vec::new(),
            walked: IdMap::filled(view.block_capacity(), 0),
            round: 0,
            is_settled: false,
            unreachable,
            outer,
            extensions: Extensions::default(),
            boxes,
        };
        while !flow.is_settled && usize::from(flow.round) < MAX_ROUNDS {
            (flow.round, flow.is_settled) = (flow.round + 1, true);
            flow.late_uses.clear();
            flow.departures.clear();
            order.iter().for_each(|&block| flow.walk(block));
        }
        Some(flow)
    }

    fn walk(&mut self, block: BlockId) {
        let view = self.view;
        self.walked[block] = self.round;
        // Code that never runs is judged by itself, as if all else were alive when it starts.
        let alive = if block == view.entry() { Set::EMPTY } else { self.outer };
        let entry = self.entries[block].get_or_insert(State { alive, reported: Set::EMPTY });
        self.state = State { alive: entry.alive, reported: std::mem::take(&mut entry.reported) };
        self.extensions.lifetimes = Set::EMPTY;
        self.begin(view.args(block).iter().copied());
        for &arg in view.args(block) {
            // What lasts on only some of the ways here is no business of the block argument.
            let needed = &mut self.needs[arg].lifetimes;
            *needed = self.sets.intersection(*needed, self.state.alive);
        }
        for inst in view.insts(block) {
            match view.opcode(inst) {
                Opcode::Br | Opcode::CondBr => {}
                _ => self.step(inst),
            }
        }
        if view.terminator(block).is_some_and(|last| view.opcode(last).is(Traits::EXIT)) {
            self.departures.push(Departure { from: block, to: None, alive: self.state.alive });
        }
        let before = self.state;
        for edge in view.outgoing(block) {
            self.state = before;
            self.cross(edge);
        }
    }

    fn step(&mut self, inst: InstId) {
        let view = self.view;
        let mut has_needs = false;
        for operand in view.operands(inst) {
            let needs = self.needs[view.value(operand)];
            if needs != Needs::default() {
                has_needs = true;
                self.check_use(operand, needs);
                self.pass_on(operand, needs);
            }
        }
        if has_needs {
            let before = self.state.alive;
            self.end_lifetimes(view.operands(inst));
            if matches!(view.opcode(inst), Opcode::Apply | Opcode::TryApply) {
                self.check_lent_and_consumed(inst, before);
            }
        }
        if let Some(places) = &self.places {
            for operand in view.operands(inst) {
                let changed = places.changed_by(view, operand, &mut self.sets);
                self.state.alive = self.sets.difference(self.state.alive, changed);
            }
        }
        self.begin(view.results(inst));
        if view.opcode(inst) == Opcode::BeginApply {
            self.tie_yields_to_token(inst);
        }
    }

    #[inline]
    fn begin(&mut self, values: impl Iterator<Item = ValueId>) {
        let mut all = SmallVec::<[usize; 4]>::new();
        for value in values {
            let Some(lifetime) = self.lifetimes.begun_by(value) else { continue };
            let (parts, needed) =
                (self.lifetimes.with_contents(lifetime), &mut self.needs[value].lifetimes);
            *needed = self.sets.put_all(*needed, parts.clone(), true);
            all.extend(parts);
        }
        self.state.alive = self.sets.put_all(self.state.alive, all.iter().copied(), true);
    }

    fn tie_yields_to_token(&mut self, call: InstId) {
        let view = self.view;
        let lent = view.results(call).filter(|&lent| view.ownership(lent) == Ownership::Guaranteed);
        if let Some(token) = lent.clone().next_back().map(|token| self.needs[token]) {
            lent.for_each(|lent| self.needs[lent] = token);
        }
    }

    pub fn check_use(&mut self, operand: OperandId, needs: Needs) {
        let view = self.view;
        if view.opcode(view.user(operand)) == Opcode::ExtendLifetime {
            self.extend(operand);
        } else if !self.extensions.lifetimes.is_empty() {
            self.check_extensions(operand, needs);
        }
        let missing = self.sets.difference(needs.lifetimes, self.state.alive);
        if !missing.is_empty() && is_use(view, operand) {
            self.blame(operand, missing, Lateness::Ended);
        } else if let Some(cell) = needs.cell
            && let Some((boxes, first)) = self.boxes.as_ref().zip(self.lifetimes.begun_by(cell))
            && self.sets.intersection(boxes.owners(cell), self.state.alive).is_empty()
            && is_use(view, operand)
        {
            let missing = self.sets.with(Set::EMPTY, first);
            self.blame(operand, missing, Lateness::BoxEnded);
        }
    }

    #[cold]
    fn blame(&mut self, operand: OperandId, missing: Set, lateness: Lateness) {
        let ended = self.lifetimes.ended_by(self.view, operand);
        let ended_again = ended.filter(|&own| self.sets.contains(missing, own));
        let news = self.sets.difference(missing, self.state.reported);
        // The contents of a scope go with it, so the scope comes first.
        let innermost = self.sets.last(news).map(|last| {
            let scope = last.checked_sub(1).filter(|&scope| self.sets.contains(news, scope));
            scope.filter(|&scope| self.lifetimes.contents_of(scope).is_some()).unwrap_or(last)
        });
        // The check of scopes reports a coroutine that is ended twice.
        let resumes = matches!(
            self.view.opcode(self.view.user(operand)),
            Opcode::EndApply | Opcode::AbortApply
        );
        if let Some(lifetime) =
            ended_again.or(innermost).filter(|_| !resumes || ended_again.is_none())
        {
            self.late_uses.push(LateUse { operand, lifetime, lateness });
        }
        self.state.reported = self.sets.union(self.state.reported, missing);
    }

    /// Makes the results that `operand` feeds need what its value needs.
    fn pass_on(&mut self, operand: OperandId, needs: Needs) {
        let view = self.view;
        let needs = match dependence(view, operand) {
            None => return,
            Some(Dependence::Within) => needs,
            Some(Dependence::InBox) => {
                let boxes = self.boxes.as_ref();
                let cell = boxes.and_then(|boxes| boxes.first_reference(view.value(operand)));
                Needs { lifetimes: Set::EMPTY, cell }
            }
            Some(Dependence::Inherited) => self.without_own(view.value(operand), needs),
        };
        if needs != Needs::default() {
            for dependent in dependents(view, operand) {
                let known = &mut self.needs[dependent];
                known.lifetimes = self.sets.union(known.lifetimes, needs.lifetimes);
                known.cell = known.cell.or(needs.cell);
            }
        }
    }

    /// Ends the lifetimes that `operands` end, whose uses have been checked.
    pub fn end_lifetimes(&mut self, operands: IdRange<OperandId>) {
        let (view, before) = (self.view, self.state.alive);
        let ended = operands.filter_map(|it| Some((self.lifetimes.ended_by(view, it)?, it)));
        let mut ended: SmallVec<[_; 4]> = ended.collect();
        ended.sort_unstable();
        let known = self.late_uses.len();
        for &[(earlier, _), (lifetime, operand)] in ended.array_windows() {
            if earlier == lifetime && self.sets.contains(before, lifetime) {
                self.late_uses.push(LateUse { operand, lifetime, lateness: Lateness::Ended });
            }
        }
        self.late_uses[known..].sort_unstable_by_key(|late| late.operand);
        let parts = ended.iter().flat_map(|&(lifetime, _)| self.lifetimes.with_contents(lifetime));
        self.state.alive = self.sets.put_all(before, parts, false);
    }

    /// A callee may destroy what it owns before it reads what it is lent.
    fn check_lent_and_consumed(&mut self, call: InstId, before: Set) {
        let view = self.view;
        let consumed = self.sets.difference(before, self.state.alive);
        if consumed.is_empty() {
            return;
        }
        for operand in view.operands(call) {
            let lost = self.sets.intersection(self.needs[view.value(operand)].lifetimes, consumed);
            let Some(lifetime) = self.sets.last(lost) else { continue };
            let ends = |&other: &OperandId| self.lifetimes.ended_by(view, other) == Some(lifetime);
            if view.operand_ownership(operand) == OperandOwnership::InstantaneousUse
                && let Some(end) = view.operands(call).find(ends)
            {
                let lateness = Lateness::EndedByCall(end);
                return self.late_uses.push(LateUse { operand, lifetime, lateness });
            }
        }
    }

    /// `needs`, less the lifetime of `value` itself.
    pub fn without_own(&mut self, value: ValueId, needs: Needs) -> Needs {
        match self.lifetimes.named_by(self.view, value) {
            Some(own) => {
                let own = self.lifetimes.with_contents(own);
                Needs { lifetimes: self.sets.put_all(needs.lifetimes, own, false), ..needs }
            }
            None => needs,
        }
    }
}

/// Whether `operand` needs its value alive.
pub(super) fn is_use(view: View<'_>, operand: OperandId) -> bool {
    let is_freed = view.memory_use(operand) == MemoryUse::Dealloc;
    (view.operand_ownership(operand) != OperandOwnership::NonUse && !is_freed)
        || view.opcode(view.user(operand)) == Opcode::ExtendLifetime
}
