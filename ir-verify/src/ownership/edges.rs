//! Carries the walk along an edge: hands lifetimes over to phis, and joins states.

use hashbrown::HashMap;
use ir_analysis::sets::{Images, Set};
use ir_core::{EdgeId, IdRange, OperandId, Ownership, ValueId};

use super::flow::{Departure, Flow, Needs, State};

/// The lifetimes that one branch ends, and those of the phis that take them over.
#[derive(Default)]
struct Handover {
    ended: Set,
    successors: HashMap<usize, usize>,
    images: Images,
}

impl Flow<'_> {
    /// Takes the current state along `edge`.
    pub fn cross(&mut self, edge: EdgeId) {
        let view = self.view;
        let (from, to, inputs) = (view.source(edge), view.target(edge), view.edge_args(edge));
        let is_backward = self.walked[to] == self.round;
        if inputs.clone().any(|input| self.needs[view.value(input)] != Needs::default()) {
            self.feed_phis(inputs, view.args(to), is_backward);
        }
        let State { alive, reported } = self.state;
        if view.sole_incoming(to).is_none() {
            self.departures.push(Departure { from, to: Some(to), alive });
        }
        if self.unreachable.contains(from) && !self.unreachable.contains(to) {
            return;
        }
        let entry = self.entries[to].get_or_insert(State { alive, reported: Set::EMPTY });
        let common = self.sets.intersection(entry.alive, alive);
        if is_backward {
            self.is_settled &= common == entry.alive;
        } else {
            entry.reported = self.sets.union(entry.reported, reported);
        }
        entry.alive = common;
    }

    fn feed_phis(&mut self, inputs: IdRange<OperandId>, phis: &[ValueId], is_backward: bool) {
        let view = self.view;
        for input in inputs {
            self.check_use(input, self.needs[view.value(input)]);
        }
        let before = self.state.alive;
        self.end_lifetimes(inputs);
        let ended = self.sets.difference(before, self.state.alive);
        let mut handover = Handover { ended, ..Handover::default() };
        let mut inherited = Vec::new();
        for (input, &phi) in inputs.zip(phis) {
            let mut needs = self.needs[view.value(input)];
            if self.lifetimes.ended_by(view, input).is_some() {
                needs = self.without_own(view.value(input), needs);
            }
            let leans = matches!(view.ownership(phi), Ownership::Owned | Ownership::Guaranteed);
            if leans && !needs.lifetimes.is_empty() {
                inherited.push((phi, needs.lifetimes));
            }
        }
        if inherited.is_empty() {
            return;
        }
        for (input, &phi) in inputs.zip(phis) {
            let lifetimes = &self.lifetimes;
            if let Some((old, new)) = lifetimes.ended_by(view, input).zip(lifetimes.begun_by(phi)) {
                handover.successors.insert(old, new);
                handover
                    .successors
                    .extend(lifetimes.contents_of(old).zip(lifetimes.contents_of(new)));
            }
        }
        for (phi, needed) in inherited {
            let (known, more) = (self.needs[phi].lifetimes, self.renamed(needed, &mut handover));
            let all = self.sets.union(known, more);
            self.is_settled &= !is_backward || all == known;
            self.needs[phi].lifetimes = all;
        }
    }

    /// `needed`, as the target of the branch knows it.
    fn renamed(&mut self, needed: Set, handover: &mut Handover) -> Set {
        let kept = self.sets.intersection(needed, self.state.alive);
        let handed = self.sets.intersection(needed, handover.ended);
        let successor = |lifetime| handover.successors.get(&lifetime).copied();
        let taken_over = self.sets.image(handed, &successor, &mut handover.images);
        self.sets.union(kept, taken_over)
    }
}
