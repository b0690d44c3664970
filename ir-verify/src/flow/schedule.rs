//! The order in which blocks are visited, so that loops of any depth settle in a few sweeps.
//!
//! Even sweeps go forwards, and leave what a back edge changes for later. Odd sweeps start at those
//! loop headers, innermost first, and carry the changes outwards without entering another loop.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Only loops that are tangled beyond reason need more. States only grow, so stopping early can
/// miss a fault but raises no false alarm.
const MAX_SWEEPS: u8 = 64;

/// One visit. The least comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    sweep: u8,
    /// In an odd sweep, the rank of the header that the change comes from.
    header: Reverse<usize>,
    rank: usize,
}

#[derive(Clone, Copy)]
struct Block {
    is_queued: bool,
    is_header: bool,
    last_sweep: u8,
}

/// The visits that are still due. Blocks go by their rank in reverse postorder.
pub(super) struct Schedule {
    blocks: Vec<Block>,
    first_sweep: std::ops::Range<usize>,
    later: BinaryHeap<Reverse<Visit>>,
    current: Visit,
}

impl Schedule {
    pub fn new(count: usize) -> Self {
        let blocks = vec![Block { is_queued: true, is_header: false, last_sweep: 0 }; count];
        Self { blocks, first_sweep: 0..count, later: BinaryHeap::new(), current: Visit::default() }
    }

    #[inline]
    pub fn next_block(&mut self) -> Option<usize> {
        self.current = match self.first_sweep.next() {
            Some(rank) => Visit { rank, ..Visit::default() },
            None => self.later.pop().filter(|next| next.0.sweep < MAX_SWEEPS)?.0,
        };
        let block = &mut self.blocks[self.current.rank];
        (block.is_queued, block.last_sweep) = (false, self.current.sweep);
        Some(self.current.rank)
    }

    /// Notes an edge from the current block to `rank`, and whether it has changed the state there.
    #[inline]
    pub fn cross(&mut self, rank: usize, has_changed: bool) {
        let Visit { sweep, header, .. } = self.current;
        let (block, is_backward) = (&mut self.blocks[rank], rank <= self.current.rank);
        block.is_header |= is_backward;
        if !has_changed || std::mem::replace(&mut block.is_queued, true) {
            return;
        }
        let (sweep, header) = match (sweep % 2 == 1, is_backward) {
            (false, true) => (sweep + 1, Reverse(rank)),
            (false, false) => (sweep, header),
            (true, true) if block.last_sweep < sweep => (sweep, Reverse(rank)),
            (true, false) if block.last_sweep < sweep && !block.is_header => (sweep, header),
            (true, _) => (sweep + 1, Reverse(0)),
        };
        self.later.push(Reverse(Visit { sweep, header, rank }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Loop `n` has the header `n` and the latch `2 * depth - 1 - n`, which learns the fact `n`.
    #[test]
    fn nested_loops_settle_in_a_few_visits_each() {
        let (depth, count) = (120, 240);
        let (mut schedule, mut facts, mut visits) = (Schedule::new(count), vec![0u128; count], 0);
        while let Some(rank) = schedule.next_block() {
            visits += 1;
            let header = (rank >= depth).then(|| count - 1 - rank);
            let known = facts[rank] | header.map_or(0, |header| 1 << header);
            for target in header.into_iter().chain((rank + 1 < count).then_some(rank + 1)) {
                schedule.cross(target, known & !facts[target] != 0);
                facts[target] |= known;
            }
        }
        assert!(facts.iter().all(|known| known.count_ones() == 120));
        assert!(visits <= 4 * count, "{visits} visits");
    }
}
