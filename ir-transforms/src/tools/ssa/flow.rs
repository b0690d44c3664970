//! Which write of a variable reaches each read, worked out without visiting the blocks between.
//!
//! Writes merge at their iterated dominance frontier (Cytron et al., "Efficiently computing static
//! single assignment form", 1991). That is found deepest block first, as by Sreedhar and Gao
//! ("A linear time algorithm for placing φ-nodes", 1995), but from an index of the join edges, so
//! a variable costs time in proportion to its own writes, reads and merges.

use std::cell::Cell;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use ir_analysis::Dominators;
use ir_core::{BlockId, EdgeId, Function, View};

/// Where the contents of a variable come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The write at this position of the list given.
    Write(usize),
    /// The merge at this position of [`Flow::merges`].
    Merge(usize),
    /// From before any write.
    Unwritten,
    /// From a block that the entry does not reach.
    Unreachable,
}

/// A block in which different writes meet.
#[derive(Clone, Debug)]
pub struct Merge {
    /// The block.
    pub block: BlockId,
    /// What arrives along each edge.
    pub inputs: Vec<(EdgeId, Source)>,
}

/// How one variable gets from its writes to its reads.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// What each read sees, in the order given.
    pub reads: Vec<Source>,
    /// The merges that some read depends on.
    pub merges: Vec<Merge>,
}

impl Flow {
    /// For each merge, the merges that it is an input of.
    pub fn successors(&self) -> Vec<Vec<usize>> {
        let mut successors = vec![Vec::new(); self.merges.len()];
        for (position, merge) in self.merges.iter().enumerate() {
            for &(_, source) in &merge.inputs {
                if let Source::Merge(input) = source {
                    successors[input].push(position);
                }
            }
        }
        successors
    }

    /// For each merge, whether some path brings it a source that `picks` holds for.
    pub fn reached_by(&self, picks: impl Fn(Source) -> bool) -> Vec<bool> {
        let is_seed = |merge: &Merge| merge.inputs.iter().any(|&(_, source)| picks(source));
        let mut reached: Vec<bool> = self.merges.iter().map(is_seed).collect();
        let mut pending: Vec<usize> = (0..reached.len()).filter(|&at| reached[at]).collect();
        let successors = self.successors();
        while let Some(merge) = pending.pop() {
            let next = successors[merge].iter().copied();
            pending.extend(next.filter(|&next| !std::mem::replace(&mut reached[next], true)));
        }
        reached
    }
}

/// The join edges of a function. It stays right for as long as no edge changes.
pub struct Joins {
    dominators: Arc<Dominators>,
    /// The preorder rank of the source of each edge, ascending.
    sources: Vec<usize>,
    /// The depth and block of each edge's target. Level `k` is sorted within runs of `2^k`.
    levels: Vec<Vec<(u32, BlockId)>>,
    /// How many more join edges may be visited before [`Self::is_exhausted`].
    allowance: Cell<usize>,
}

impl Joins {
    const RESERVE: usize = 100_000;
    const PER_INST: usize = 4;
    /// A merge that is read becomes a phi, which every later pass pays for.
    const PER_MERGE: usize = 8;

    /// Indexes the edges that do not come from the immediate dominator of their target.
    pub fn new(view: View<'_>) -> Self {
        let dominators = view.analysis::<Dominators>();
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        for (rank, block) in dominators.preorder().enumerate() {
            for next in view.successors(block).filter(|&next| dominators.idom(next) != Some(block))
            {
                sources.push(rank);
                targets.push((dominators.depth(next).unwrap_or(0) as u32, next));
            }
        }
        let mut levels = vec![targets];
        while 1 << levels.len() <= sources.len() {
            let mut level = levels[levels.len() - 1].clone();
            level.chunks_mut(1 << levels.len()).for_each(<[_]>::sort);
            levels.push(level);
        }
        let allowance = Cell::new(Self::RESERVE + Self::PER_INST * view.inst_capacity());
        Self { dominators, sources, levels, allowance }
    }

    /// Whether the flows so far have met more merges than is linear in the function. The number of
    /// phis can be quadratic, so a caller should then leave further variables as they are.
    pub fn is_exhausted(&self) -> bool {
        self.allowance.get() == 0
    }

    /// The dominator tree that it was made from.
    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }

    /// Connects the starts of the blocks `reads` to the ends of the blocks `writes`.
    ///
    /// `scope` dominates all that are reachable, and the variable is unwritten at its start. Of
    /// two writes in one block the later in the list counts.
    pub fn flow(
        &self,
        function: &Function,
        scope: BlockId,
        writes: &[BlockId],
        reads: &[BlockId],
    ) -> Flow {
        let mut flow = Flow::default();
        if reads.is_empty() {
            return flow;
        }
        let mut sites = Sites::new(self, scope, writes);
        flow.reads = reads.iter().map(|&block| sites.at_start(block, &mut flow.merges)).collect();
        let mut next = 0;
        while let Some(block) = flow.merges.get(next).map(|merge| merge.block) {
            let arriving = |edge| (edge, sites.at_end(function.source(edge), &mut flow.merges));
            let inputs: Vec<_> = function.incoming(block).map(arriving).collect();
            self.allowance.set(self.allowance.get().saturating_sub(Self::PER_MERGE + inputs.len()));
            flow.merges[next].inputs = inputs;
            next += 1;
        }
        flow
    }

    /// The ranks of the reachable `block` and all that it dominates.
    fn subtree(&self, block: BlockId) -> Range<usize> {
        let last = self.dominators.dominated_by(block).next_back();
        let rank = |block| self.dominators.rank(block);
        rank(block).unwrap_or(0)..last.and_then(rank).map_or(0, |last| last + 1)
    }

    /// Visits the targets at one of `depths` of the join edges that leave the blocks at `ranks`.
    fn targets(&self, ranks: Range<usize>, depths: Range<u32>, mut visit: impl FnMut(BlockId)) {
        let position = |rank| self.sources.partition_point(|&source| source < rank);
        let (mut start, end) = (position(ranks.start), position(ranks.end));
        while start < end {
            let level = start.trailing_zeros().min((end - start).ilog2());
            let run = &self.levels[level as usize][start..start + (1 << level)];
            let from = run.partition_point(|&(depth, _)| depth < depths.start);
            let found = run[from..].iter().take_while(|&&(depth, _)| depth < depths.end);
            found.for_each(|&(_, block)| visit(block));
            start += run.len();
        }
    }

    /// Adds the iterated dominance frontier of `sites`, as far as it lies below `scope`.
    fn add_frontier(&self, scope: BlockId, sites: &mut HashMap<BlockId, Site>) {
        let depth = |block| self.dominators.depth(block).unwrap_or(0) as u32;
        let mut pending: BinaryHeap<_> = sites.keys().map(|&block| (depth(block), block)).collect();
        let mut searched = BTreeMap::new();
        while let Some((limit, block)) = pending.pop() {
            let mut visit = |target| {
                let site = sites.entry(target).or_insert_with(|| {
                    pending.push((depth(target), target));
                    Site::default()
                });
                site.merges = true;
                self.allowance.set(self.allowance.get().saturating_sub(1));
            };
            // Subtrees inside this one were searched with a looser limit.
            let (ranks, depths) = (self.subtree(block), depth(scope) + 1..limit + 1);
            let mut from = ranks.start;
            while let Some((&start, &end)) = searched.range(from..ranks.end).next() {
                searched.remove(&start);
                self.targets(from..start, depths.clone(), &mut visit);
                from = end;
            }
            self.targets(from..ranks.end, depths, &mut visit);
            searched.insert(ranks.start, ranks.end);
        }
    }
}

/// A block that changes the variable.
#[derive(Default)]
struct Site {
    write: Option<usize>,
    merges: bool,
    /// Its position among the merges, once a read depends on it.
    merge: Option<usize>,
}

struct Sites<'a> {
    dominators: &'a Dominators,
    sites: HashMap<BlockId, Site>,
    /// From each rank on, the nearest site that dominates.
    nearest: Vec<(usize, Option<BlockId>)>,
}

impl<'a> Sites<'a> {
    fn new(joins: &'a Joins, scope: BlockId, writes: &[BlockId]) -> Self {
        let dominators = joins.dominators();
        let mut sites: HashMap<BlockId, Site> = (writes.iter().enumerate())
            .filter(|&(_, &block)| dominators.is_reachable(block))
            .map(|(write, &block)| (block, Site { write: Some(write), ..Site::default() }))
            .collect();
        joins.add_frontier(scope, &mut sites);
        let mut ordered: Vec<_> = sites.keys().map(|&site| (joins.subtree(site), site)).collect();
        ordered.sort_unstable_by_key(|(ranks, _)| ranks.start);
        let (mut nearest, mut open) = (vec![(0, None)], Vec::<(usize, BlockId)>::new());
        for next in ordered.into_iter().map(Some).chain([None]) {
            let start = next.as_ref().map_or(usize::MAX, |(ranks, _)| ranks.start);
            while let Some((end, _)) = open.pop_if(|&mut (end, _)| end <= start) {
                nearest.push((end, open.last().map(|&(_, site)| site)));
            }
            if let Some((ranks, site)) = next {
                nearest.push((start, Some(site)));
                open.push((ranks.end, site));
            }
        }
        Self { dominators, sites, nearest }
    }

    fn at_start(&mut self, block: BlockId, merges: &mut Vec<Merge>) -> Source {
        if let Some(site) = self.sites.get_mut(&block).filter(|site| site.merges) {
            return Source::Merge(*site.merge.get_or_insert_with(|| {
                merges.push(Merge { block, inputs: Vec::new() });
                merges.len() - 1
            }));
        }
        match self.dominators.idom(block) {
            Some(above) => self.at_end(above, merges),
            None if self.dominators.is_reachable(block) => Source::Unwritten,
            None => Source::Unreachable,
        }
    }

    fn at_end(&mut self, block: BlockId, merges: &mut Vec<Merge>) -> Source {
        let Some(rank) = self.dominators.rank(block) else { return Source::Unreachable };
        let after = self.nearest.partition_point(|&(from, _)| from <= rank);
        let Some(site) = self.nearest[after - 1].1 else { return Source::Unwritten };
        self.sites[&site].write.map_or_else(|| self.at_start(site, merges), Source::Write)
    }
}
