//! Which write of a variable reaches each read, worked out without visiting the blocks between.
//!
//! Writes merge at their iterated dominance frontier (Cytron et al., "Efficiently computing static
//! single assignment form", 1991). That is found deepest block first, as by Sreedhar and Gao
//! ("A linear time algorithm for placing φ-nodes", 1995), but from an index of the join edges, so
//! a variable costs time in proportion to its own writes, reads and merges.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::sync::Arc;

use ir_analysis::Dominators;
use ir_core::{BlockId, EdgeId, Function, IdMap, View};
use smallvec::SmallVec;

use super::join_edges::JoinEdges;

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
    pub inputs: SmallVec<[(EdgeId, Source); 2]>,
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
    pub fn successors(&self) -> Vec<SmallVec<[usize; 2]>> {
        let mut successors = vec![SmallVec::new(); self.merges.len()];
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
    edges: JoinEdges,
    /// Where each block is among the sites of the variable in hand. Between variables it is empty.
    positions: RefCell<IdMap<BlockId, Option<u32>>>,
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
        let edges = JoinEdges::new(view, &dominators);
        let allowance = Cell::new(Self::RESERVE + Self::PER_INST * view.inst_capacity());
        let positions = RefCell::new(IdMap::filled(view.block_capacity(), None));
        Self { dominators, edges, positions, allowance }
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
            let inputs: SmallVec<_> = function.incoming(block).map(arriving).collect();
            self.allowance.set(self.allowance.get().saturating_sub(Self::PER_MERGE + inputs.len()));
            flow.merges[next].inputs = inputs;
            next += 1;
        }
        flow
    }

    /// The site of `block`, which is added to `sites` when first asked for.
    fn site<'s>(&self, sites: &'s mut Vec<Site>, block: BlockId) -> &'s mut Site {
        let position = *self.positions.borrow_mut()[block].get_or_insert_with(|| {
            sites.push(Site::new(&self.dominators, block));
            sites.len() as u32 - 1
        });
        &mut sites[position as usize]
    }

    /// Adds the iterated dominance frontier of `sites`, as far as it lies below `scope`.
    fn add_frontier(&self, scope: BlockId, sites: &mut Vec<Site>) {
        let depth = |block| self.dominators.depth(block).unwrap_or(0) as u32;
        let top = depth(scope) + 1;
        let keys = sites.iter().map(|site| (depth(site.block), site.block));
        let mut pending: BinaryHeap<_> = keys.filter(|&(depth, _)| depth >= top).collect();
        let mut searched = BTreeMap::new();
        while let Some((limit, block)) = pending.pop() {
            let mut visit = |target| {
                let known = sites.len();
                self.site(sites, target).merges = true;
                if sites.len() > known {
                    pending.push((depth(target), target));
                }
                self.allowance.set(self.allowance.get().saturating_sub(1));
            };
            // Subtrees inside this one were searched with a looser limit.
            let (ranks, depths) = (self.dominators.ranks_below(block), top..limit + 1);
            let mut from = ranks.start;
            while let Some((&start, &end)) = searched.range(from..ranks.end).next() {
                searched.remove(&start);
                self.edges.targets(from..start, &depths, &mut visit);
                from = end;
            }
            self.edges.targets(from..ranks.end, &depths, &mut visit);
            searched.insert(ranks.start, ranks.end);
        }
    }

    /// The blocks that write a variable or merge its writes, in preorder.
    fn sites(&self, scope: BlockId, writes: &[BlockId]) -> Vec<Site> {
        let mut sites = Vec::with_capacity(2 * writes.len());
        for (write, &block) in writes.iter().enumerate() {
            if self.dominators.is_reachable(block) {
                self.site(&mut sites, block).write = Some(write as u32);
            }
        }
        self.add_frontier(scope, &mut sites);
        sites.iter().for_each(|site| self.positions.borrow_mut()[site.block] = None);
        sites.sort_by_key(|site| site.ranks.start);
        sites
    }
}

/// A block that changes the variable.
struct Site {
    block: BlockId,
    /// Those of the block and all that it dominates.
    ranks: Range<u32>,
    write: Option<u32>,
    merges: bool,
    /// Its position among the merges, once a read depends on it.
    merge: Option<u32>,
}

impl Site {
    fn new(dominators: &Dominators, block: BlockId) -> Self {
        let Range { start, end } = dominators.ranks_below(block);
        Self { block, ranks: start as u32..end as u32, write: None, merges: false, merge: None }
    }

    fn at_end(&mut self, merges: &mut Vec<Merge>) -> Source {
        self.write.map_or_else(|| self.merged(merges), |write| Source::Write(write as usize))
    }

    /// The merge at its start, which is added to `merges` when first asked for.
    fn merged(&mut self, merges: &mut Vec<Merge>) -> Source {
        let position = self.merge.get_or_insert_with(|| {
            merges.push(Merge { block: self.block, inputs: SmallVec::new() });
            merges.len() as u32 - 1
        });
        Source::Merge(*position as usize)
    }
}

struct Sites<'a> {
    dominators: &'a Dominators,
    sites: Vec<Site>,
    /// From each rank on, the position of the nearest site that dominates.
    nearest: Vec<(u32, Option<u32>)>,
}

impl<'a> Sites<'a> {
    fn new(joins: &'a Joins, scope: BlockId, writes: &[BlockId]) -> Self {
        let sites = joins.sites(scope, writes);
        let mut nearest = Vec::with_capacity(2 * sites.len() + 1);
        let mut open = Vec::<(u32, u32)>::new();
        nearest.push((0, None));
        for next in sites.iter().zip(0..).map(Some).chain([None]) {
            let start = next.map_or(u32::MAX, |(site, _)| site.ranks.start);
            while let Some((end, _)) = open.pop_if(|&mut (end, _)| end <= start) {
                nearest.push((end, open.last().map(|&(_, position)| position)));
            }
            if let Some((site, position)) = next {
                nearest.push((start, Some(position)));
                open.push((site.ranks.end, position));
            }
        }
        Self { dominators: joins.dominators(), sites, nearest }
    }

    /// The nearest site that dominates the block at `rank`.
    fn above(&mut self, rank: usize) -> Option<&mut Site> {
        let after = self.nearest.partition_point(|&(from, _)| from as usize <= rank);
        Some(&mut self.sites[self.nearest[after - 1].1? as usize])
    }

    fn at_start(&mut self, block: BlockId, merges: &mut Vec<Merge>) -> Source {
        let Some(rank) = self.dominators.rank(block) else { return Source::Unreachable };
        match self.above(rank) {
            None => Source::Unwritten,
            Some(site) if site.block != block => site.at_end(merges),
            Some(site) if site.merges => site.merged(merges),
            Some(_) => {
                self.dominators.idom(block).map_or(Source::Unwritten, |it| self.at_end(it, merges))
            }
        }
    }

    fn at_end(&mut self, block: BlockId, merges: &mut Vec<Merge>) -> Source {
        let Some(rank) = self.dominators.rank(block) else { return Source::Unreachable };
        self.above(rank).map_or(Source::Unwritten, |site| site.at_end(merges))
    }
}
