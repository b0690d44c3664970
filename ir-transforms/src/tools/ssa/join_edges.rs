//! An index of the edges that do not come from the immediate dominator of their target.

use std::cell::OnceCell;
use std::ops::Range;

use ir_analysis::Dominators;
use ir_core::{BlockId, Successors, View};

/// Fewer edges than this are looked at one by one.
const SHORT: usize = 32;

/// The depth of a block in the dominator tree, and the block.
type Target = (u32, BlockId);

pub(super) struct JoinEdges {
    /// By the preorder rank of their sources.
    targets: Vec<Target>,
    /// Where the edges of each rank begin.
    starts: Vec<u32>,
    /// At `k`, the targets sorted within runs of `SHORT << k`. Made when first needed.
    levels: OnceCell<Vec<Vec<Target>>>,
}

impl JoinEdges {
    pub fn new(view: View<'_>, dominators: &Dominators) -> Self {
        let (successors, mut targets) = (Successors::new(&view), Vec::new());
        let mut starts = Vec::with_capacity(view.block_capacity() + 1);
        starts.push(0);
        for block in dominators.preorder() {
            for next in successors.of(block).filter(|&next| dominators.idom(next) != Some(block)) {
                targets.push((dominators.depth(next).unwrap_or(0) as u32, next));
            }
            starts.push(targets.len() as u32);
        }
        Self { targets, starts, levels: OnceCell::new() }
    }

    /// Visits the targets at one of `depths` of the edges that leave the blocks at `ranks`.
    pub fn targets(
        &self,
        ranks: Range<usize>,
        depths: &Range<u32>,
        visit: &mut impl FnMut(BlockId),
    ) {
        let (mut start, end) = (self.starts[ranks.start] as usize, self.starts[ranks.end] as usize);
        while start < end {
            let length = 1 << start.trailing_zeros().min((end - start).ilog2());
            let candidates = match length < SHORT {
                true => &self.targets[start..start + length],
                false => {
                    let run =
                        &self.levels()[(length / SHORT).ilog2() as usize][start..start + length];
                    let below = |limit| run.partition_point(|&(depth, _)| depth < limit);
                    &run[below(depths.start)..below(depths.end)]
                }
            };
            let found = candidates.iter().filter(|(depth, _)| depths.contains(depth));
            found.for_each(|&(_, block)| visit(block));
            start += length;
        }
    }

    fn levels(&self) -> &[Vec<Target>] {
        self.levels.get_or_init(|| {
            let mut levels = Vec::<Vec<Target>>::new();
            while SHORT << levels.len() <= self.targets.len() {
                let mut level = levels.last().unwrap_or(&self.targets).clone();
                level.chunks_mut(SHORT << levels.len()).for_each(|run| run.sort_by_key(|it| it.0));
                levels.push(level);
            }
            levels
        })
    }
}

#[cfg(test)]
mod tests {
    use ir_core::Id;

    use super::*;

    #[test]
    fn long_and_short_ranges_give_the_targets_at_the_depths_asked_for() {
        const COUNT: usize = 9 * SHORT + 5;
        let targets: Vec<_> = (0..COUNT).map(|at| (at as u32 * 7 % 11, BlockId::new(at))).collect();
        let starts = (0..=COUNT as u32).collect();
        let edges = JoinEdges { targets: targets.clone(), starts, levels: OnceCell::new() };
        for start in (0..COUNT).step_by(13) {
            for (end, depths) in (start..=COUNT).zip([0..11, 3..4, 2..9].into_iter().cycle()) {
                let mut found = Vec::new();
                edges.targets(start..end, &depths, &mut |block| found.push(block));
                found.sort_unstable();
                let wanted = targets[start..end].iter().filter(|it| depths.contains(&it.0));
                assert_eq!(found, wanted.map(|it| it.1).collect::<Vec<_>>());
            }
        }
    }
}
