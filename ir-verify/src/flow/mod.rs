//! Follows the state of many small cells along every path of a function at once.
//!
//! A check describes what each instruction demands of some cells and does to them, as [`Step`]s.
//! The solver finds the steps whose demand some path breaks, and then that path.

mod schedule;
mod solve;
mod states;
mod trace;

use std::ops::Range;

use ir_core::{Analysis, BlockId, Changes, EdgeId, IdMap, InstId, View};
pub(crate) use solve::{Solution, Violation};
pub(crate) use trace::note_path;

/// The conditions that a cell may be in at one point, one in each of the low four bits.
/// A cell in none of them satisfies every demand.
pub(crate) type Conditions = u8;

/// What a step does to each of its cells.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Change {
    Keep,
    Set(Conditions),
    RuleOut(Conditions),
}

/// One demand on a run of cells, followed by one change to them.
#[derive(Clone, Debug)]
pub(crate) struct Step<T> {
    pub inst: InstId,
    /// The one edge of the terminator `inst` on which it happens.
    pub edge: Option<EdgeId>,
    pub cells: Range<u32>,
    pub forbidden: Conditions,
    pub change: Change,
    /// What the check needs in order to describe it.
    pub tag: T,
}

/// The reachable blocks in reverse postorder, which is the order that steps are listed in.
pub(crate) struct BlockOrder {
    pub blocks: Vec<BlockId>,
    ranks: IdMap<BlockId, u32>,
}

impl BlockOrder {
    /// The position of `block`, which is past all others if it is unreachable.
    #[inline]
    pub fn rank(&self, block: BlockId) -> usize {
        self.ranks[block] as usize
    }

    /// The edges from `block` that close a cycle, each with the rank of its target.
    pub fn back_edges(
        &self,
        view: View<'_>,
        block: BlockId,
    ) -> impl Iterator<Item = (EdgeId, usize)> {
        let ranked = view.outgoing(block).map(move |edge| (edge, self.rank(view.target(edge))));
        ranked.filter(move |&(_, target)| target <= self.rank(block))
    }
}

impl Analysis for BlockOrder {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(view: View<'_>) -> Self {
        let blocks = view.function.reverse_postorder();
        let mut ranks = IdMap::filled(view.block_capacity(), u32::MAX);
        for (rank, &block) in blocks.iter().enumerate() {
            ranks[block] = rank as u32;
        }
        Self { blocks, ranks }
    }
}

/// Gives each node of a forest one run of cells: `own` for itself, and then those of its children.
/// A node comes after its parent, and the first root starts at cell 0.
pub(crate) fn nested_runs(
    own: impl Iterator<Item = u32>,
    parent: impl Fn(usize) -> Option<usize>,
) -> Vec<Range<u32>> {
    let own: Vec<u32> = own.collect();
    let mut sizes = own.clone();
    for node in (0..own.len()).rev() {
        if let Some(parent) = parent(node) {
            sizes[parent] += sizes[node];
        }
    }
    let (mut total, mut next_free) = (0, own);
    let mut runs = Vec::with_capacity(sizes.len());
    for (node, size) in sizes.into_iter().enumerate() {
        let free = parent(node).map_or(&mut total, |parent| &mut next_free[parent]);
        let start = std::mem::replace(free, *free + size);
        next_free[node] += start;
        runs.push(start..start + size);
    }
    runs
}
