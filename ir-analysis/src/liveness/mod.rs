//! Where one value is still needed.

mod together;

use hashbrown::HashMap;
use ir_core::{BlockId, EdgeId, Function, InstId, ValueId, View};
use smallvec::SmallVec;

use crate::lifetime::LifetimeUses;

/// The points between the definition of a value and some uses of it.
///
/// It is sparse: building it visits only the blocks that it covers, walking back from the uses.
#[derive(Clone, Debug)]
pub struct LiveRange {
    /// The instruction that defines the value; a block argument has none.
    def: Option<InstId>,
    def_block: Option<BlockId>,
    blocks: HashMap<BlockId, InBlock>,
}

#[derive(Clone, Copy, Debug, Default)]
struct InBlock {
    last_user: Option<InstId>,
    is_live_out: bool,
}

/// Where a [`LiveRange`] ends. Each path from the definition that leaves it crosses one of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Boundary {
    /// The uses after which the value is not needed.
    pub last_users: Vec<InstId>,
    /// The edges from a block at whose end the value is needed to one where it is not.
    pub edges: Vec<EdgeId>,
}

impl LiveRange {
    /// The lifetime of an owned value or a borrow scope: up to all of its [`LifetimeUses`].
    pub fn of(view: View<'_>, value: ValueId) -> Self {
        Self::from_users(
            &view,
            value,
            LifetimeUses::of(view, value).all().map(|operand| view.user(operand)),
        )
    }

    /// The range of `value` up to `users`, which its definition must dominate.
    pub fn from_users(
        function: &Function,
        value: ValueId,
        users: impl IntoIterator<Item = InstId>,
    ) -> Self {
        let mut range = Self::empty(function, value);
        users.into_iter().for_each(|user| range.extend(function, user));
        range
    }

    /// The same, unless it touches more than `limit` blocks, which also bounds the time.
    pub fn within(
        function: &Function,
        value: ValueId,
        users: impl IntoIterator<Item = InstId>,
        limit: usize,
    ) -> Option<Self> {
        let mut range = Self::empty(function, value);
        users.into_iter().all(|user| range.extend_within(function, user, limit)).then_some(range)
    }

    fn empty(function: &Function, value: ValueId) -> Self {
        let (def, def_block) = (function.def_inst(value), function.def_block(value));
        Self { def, def_block, blocks: HashMap::new() }
    }

    /// Makes the range reach `user`.
    pub fn extend(&mut self, function: &Function, user: InstId) {
        self.extend_within(function, user, usize::MAX);
    }

    fn extend_within(&mut self, function: &Function, user: InstId, limit: usize) -> bool {
        let block = function.block_of(user);
        let is_new = !self.blocks.contains_key(&block);
        let last = &mut self.blocks.entry(block).or_default().last_user;
        *last = last.filter(|&last| function.order(last) > function.order(user)).or(Some(user));
        let mut pending = SmallVec::<[BlockId; 8]>::from_iter(is_new.then_some(block));
        while let Some(block) = pending.pop() {
            if Some(block) == self.def_block {
                continue;
            }
            for before in function.predecessors(block) {
                let state = self.blocks.entry(before).or_insert_with(|| {
                    pending.push(before);
                    InBlock::default()
                });
                state.is_live_out = true;
                if self.blocks.len() > limit {
                    return false;
                }
            }
        }
        true
    }

    /// Whether the value is needed on entry to `block`, before its arguments are defined.
    pub fn is_live_in(&self, block: BlockId) -> bool {
        Some(block) != self.def_block && self.blocks.contains_key(&block)
    }

    /// Whether the value is needed in some successor of `block`.
    pub fn is_live_out(&self, block: BlockId) -> bool {
        self.blocks.get(&block).is_some_and(|state| state.is_live_out)
    }

    /// Whether the value is defined and still needed when `inst` is about to run.
    pub fn is_live_before(&self, function: &Function, inst: InstId) -> bool {
        self.covers(function, function.block_of(inst), function.order(inst))
    }

    /// Whether the value is defined and still needed when `inst` has run.
    pub fn is_live_after(&self, function: &Function, inst: InstId) -> bool {
        self.covers(function, function.block_of(inst), function.order(inst) + 1)
    }

    /// Whether the range holds the point just before `order` in `block`.
    fn covers(&self, function: &Function, block: BlockId, order: u64) -> bool {
        let Some(state) = self.blocks.get(&block) else { return false };
        let is_defined =
            Some(block) != self.def_block || self.def.is_none_or(|def| function.order(def) < order);
        is_defined
            && (state.is_live_out
                || state.last_user.is_some_and(|last| function.order(last) >= order))
    }

    /// How many blocks the range touches.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks that the range touches, in the order of their ids. Without uses there are none.
    pub fn blocks(&self) -> Vec<BlockId> {
        let mut blocks: Vec<_> = self.blocks.keys().copied().collect();
        blocks.sort_unstable();
        blocks
    }

    /// The instructions before which the value is needed.
    pub fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = InstId> + 'a {
        self.blocks().into_iter().flat_map(move |block| {
            let def = self.def.filter(|_| Some(block) == self.def_block);
            let first = def.map_or(function.first_inst(block), |def| function.next(def));
            let state = self.blocks[&block];
            let last = state.last_user.filter(|_| !state.is_live_out);
            std::iter::successors(first, move |&inst| {
                function.next(inst).filter(|_| Some(inst) != last)
            })
        })
    }

    /// Where the range ends. Without uses this is empty: the value is dead at its definition.
    pub fn boundary(&self, function: &Function) -> Boundary {
        let mut boundary = Boundary::default();
        for block in self.blocks() {
            if self.is_live_out(block) {
                boundary.edges.extend(
                    function
                        .outgoing(block)
                        .filter(|&edge| !self.is_live_in(function.target(edge))),
                );
            } else {
                boundary.last_users.extend(self.blocks[&block].last_user);
            }
        }
        boundary
    }
}
