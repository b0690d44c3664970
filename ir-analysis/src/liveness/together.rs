//! The boundaries of many values at once, without a walk for each.
//!
//! In SSA two sweeps settle liveness: one backward that ignores back edges, and one that makes
//! what is live at a loop's header live throughout the loop. Blocks share the parts that their
//! sets have in common.

use hashbrown::HashMap;
use ir_core::graph::strongly_connected_components;
use ir_core::{BlockId, EdgeId, Id, IdMap, InstId, ValueId, View};

use super::{Boundary, LiveRange};
use crate::sets::{Set, Sets};
use crate::{Dominators, LoopId, Loops};

impl Boundary {
    /// The boundary of each value up to its users, as [`LiveRange::boundary`] gives it.
    ///
    /// Where the definition dominates all users and they are reachable, the time does not grow with
    /// the length of the range, and the edges out of unreachable blocks are left out.
    pub fn of_all(view: View<'_>, needs: &[(ValueId, Vec<InstId>)]) -> Vec<Self> {
        let is_local = |(value, users): &(ValueId, Vec<InstId>)| {
            users.iter().all(|&user| Some(view.block_of(user)) == view.def_block(*value))
        };
        let alone = |(value, users): &(ValueId, Vec<InstId>)| {
            LiveRange::from_users(&view, *value, users.iter().copied()).boundary(&view)
        };
        if needs.iter().all(is_local) {
            return needs.iter().map(alone).collect();
        }
        let dominators = view.analysis::<Dominators>();
        let mut sweep = Sweep::new(view, needs.len());
        let mut boundaries = vec![Self::default(); needs.len()];
        for (number, need @ (value, users)) in needs.iter().enumerate() {
            let is_below =
                |home| users.iter().all(|&user| dominators.dominates(home, view.block_of(user)));
            match view.def_block(*value).filter(|&home| !is_local(need) && is_below(home)) {
                Some(home) => sweep.add(number, home, users),
                None => boundaries[number] = alone(need),
            }
        }
        let live_in = sweep.live_in(&view.analysis::<Loops>());
        let blocks = (0..view.block_capacity()).map(BlockId::new);
        for block in blocks.filter(|&block| dominators.is_reachable(block)) {
            sweep.find_ends(block, &live_in, &mut boundaries);
        }
        boundaries
    }
}

/// The values of one function, by number.
struct Sweep<'a> {
    view: View<'a>,
    sets: Sets,
    defined: IdMap<BlockId, Set>,
    used: IdMap<BlockId, Set>,
    last_users: HashMap<(BlockId, usize), InstId>,
}

impl<'a> Sweep<'a> {
    fn new(view: View<'a>, count: usize) -> Self {
        let (defined, used, last_users) = Default::default();
        Self { view, sets: Sets::new(count), defined, used, last_users }
    }

    fn add(&mut self, number: usize, home: BlockId, users: &[InstId]) {
        let view = self.view;
        self.defined[home] = self.sets.with(self.defined[home], number);
        for &user in users {
            let block = view.block_of(user);
            self.used[block] = self.sets.with(self.used[block], number);
            let last = self.last_users.entry((block, number)).or_insert(user);
            *last = std::cmp::max_by_key(*last, user, |&it| view.order(it));
        }
    }

    /// The values that are needed on entry to each reachable block.
    fn live_in(&mut self, loops: &Loops) -> IdMap<BlockId, Set> {
        let view = self.view;
        let reachable = view.reverse_postorder();
        let mut onward: IdMap<BlockId, Vec<usize>> = IdMap::default();
        for &block in &reachable {
            let targets = view.outgoing(block).filter_map(|edge| forward_target(view, loops, edge));
            onward[block] = targets.map(Id::index).collect();
        }
        let onward = |node| onward[BlockId::new(node)].iter().copied();
        let mut live = IdMap::filled(view.block_capacity(), Set::EMPTY);
        // Without cycles, each component is one block.
        for node in strongly_connected_components(view.block_capacity(), onward).concat() {
            let block = BlockId::new(node);
            let later = onward(node).map(|next| live[BlockId::new(next)]);
            let needed = later.fold(self.used[block], |all, set| self.sets.union(all, set));
            live[block] = self.sets.difference(needed, self.defined[block]);
        }
        let header = |id: LoopId| loops[id].header;
        for id in loops.iter() {
            let around = loops[id].parent.map_or(Set::EMPTY, |parent| live[header(parent)]);
            live[header(id)] = self.sets.union(around, live[header(id)]);
        }
        for block in reachable {
            let around = loops.innermost(block).map_or(Set::EMPTY, |id| live[header(id)]);
            live[block] = self.sets.union(around, live[block]);
        }
        live
    }

    /// Adds the last uses in `block`, and the edges out of it on which values die.
    fn find_ends(&mut self, block: BlockId, live_in: &IdMap<BlockId, Set>, ends: &mut [Boundary]) {
        let (view, sets) = (self.view, &mut self.sets);
        let later = view.successors(block).map(|next| live_in[next]);
        let live_out = later.fold(Set::EMPTY, |all, set| sets.union(all, set));
        let mut last_used = sets.difference(self.used[block], live_out);
        while let Some(number) = sets.pop(&mut last_used) {
            ends[number].last_users.push(self.last_users[&(block, number)]);
        }
        for edge in view.outgoing(block) {
            let mut dying = sets.difference(live_out, live_in[view.target(edge)]);
            while let Some(number) = sets.pop(&mut dying) {
                ends[number].edges.push(edge);
            }
        }
    }
}

/// Where `edge` leads once the cycles are cut: nowhere if it closes one, and to the header of the
/// outermost loop that it enters, even if it enters that from the side.
fn forward_target(view: View<'_>, loops: &Loops, edge: EdgeId) -> Option<BlockId> {
    let (source, target) = (view.source(edge), view.target(edge));
    let around = std::iter::successors(loops.innermost(target), |&id| loops[id].parent);
    match around.take_while(|&id| !loops.contains(id, source)).last() {
        Some(entered) => Some(loops[entered].header),
        None if loops.innermost(target).is_some_and(|id| loops[id].header == target) => None,
        None => Some(target),
    }
}
