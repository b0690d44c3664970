//! The bit-vector dataflow solver.
//!
//! It keeps one state for each block, and the client replays instructions within a block. That
//! is blocks × bits of memory, so it serves small domains; liveness of values is sparse instead.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bitvec::prelude::{BitSlice, BitVec};
use bitvec::view::BitView;
use ir_core::{BlockId, EdgeId, Function, IdMap};

/// Which way facts flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the entry, along edges.
    Forward,
    /// From the blocks without successors, against edges.
    Backward,
}

/// How the states of several paths combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// A fact holds if it does on some path.
    Union,
    /// A fact holds if it does on every path.
    Intersection,
}

/// A dataflow problem. Its transfer functions must be monotone.
pub trait Problem {
    /// Which way facts flow.
    const DIRECTION: Direction;
    /// How the states of several paths combine.
    const JOIN: Join;

    /// How many facts there are.
    fn bit_count(&self) -> usize;

    /// Sets the facts that hold where flow starts; `state` is all zeros. `block` is the entry, or
    /// going backward one without successors.
    fn boundary(&mut self, _block: BlockId, _state: &mut BitSlice) {}

    /// Takes `state` through `block`, in the direction of flow.
    fn transfer_block(&mut self, block: BlockId, state: &mut BitSlice);

    /// Takes `state` across `edge`.
    fn transfer_edge(&mut self, _edge: EdgeId, _state: &mut BitSlice) {}
}

/// The fixed point of a [`Problem`].
#[derive(Debug)]
pub struct Solution {
    positions: IdMap<BlockId, Option<u32>>,
    words: Vec<usize>,
    bit_count: usize,
}

impl Solution {
    /// The state in which flow enters `block`: at its start going forward, and at its end going
    /// backward. A block that the entry does not reach has none.
    pub fn entering(&self, block: BlockId) -> Option<&BitSlice> {
        let state = &self.words[self.range(self.positions[block]?)];
        Some(&state.view_bits()[..self.bit_count])
    }

    fn range(&self, position: u32) -> std::ops::Range<usize> {
        let width = self.bit_count.div_ceil(usize::BITS as usize);
        position as usize * width..(position as usize + 1) * width
    }

    /// Joins `state` into that of the block at `position`, and says whether that changed.
    fn join(&mut self, position: u32, state: &BitVec, join: Join) -> bool {
        let range = self.range(position);
        let mut changed = false;
        for (word, &incoming) in self.words[range].iter_mut().zip(state.as_raw_slice()) {
            let joined = if join == Join::Union { *word | incoming } else { *word & incoming };
            changed |= std::mem::replace(word, joined) != joined;
        }
        changed
    }
}

/// Solves `problem` over the reachable blocks of `function`.
pub fn solve<P: Problem>(function: &Function, problem: &mut P) -> Solution {
    let forward = P::DIRECTION == Direction::Forward;
    let mut order = function.reverse_postorder();
    if !forward {
        order.reverse();
    }
    let bit_count = problem.bit_count();
    let mut state: BitVec = BitVec::repeat(false, bit_count);
    let mut crossing = state.clone();
    let identity = if P::JOIN == Join::Union { 0 } else { usize::MAX };
    let mut solution = Solution {
        positions: IdMap::filled(function.block_capacity(), None),
        words: vec![identity; state.as_raw_slice().len() * order.len()],
        bit_count,
    };
    for (position, &block) in (0..).zip(&order) {
        solution.positions[block] = Some(position);
        if if forward { position == 0 } else { function.outgoing(block).is_empty() } {
            state.fill(false);
            problem.boundary(block, &mut state);
            solution.join(position, &state, P::JOIN);
        }
    }

    // Blocks are visited in sweeps, and only those whose state has changed.
    let mut queued = vec![true; order.len()];
    let mut queue: BinaryHeap<_> = (0..order.len() as u32).map(|at| Reverse((0u32, at))).collect();
    while let Some(Reverse((sweep, position))) = queue.pop() {
        let block = order[position as usize];
        queued[position as usize] = false;
        state.as_raw_mut_slice().copy_from_slice(&solution.words[solution.range(position)]);
        problem.transfer_block(block, &mut state);
        let mut cross = |edge, next| {
            let Some(next) = solution.positions[next] else { return };
            crossing.as_raw_mut_slice().copy_from_slice(state.as_raw_slice());
            problem.transfer_edge(edge, &mut crossing);
            if solution.join(next, &crossing, P::JOIN)
                && !std::mem::replace(&mut queued[next as usize], true)
            {
                queue.push(Reverse((sweep + u32::from(next <= position), next)));
            }
        };
        if forward {
            function.outgoing(block).for_each(|edge| cross(edge, function.target(edge)));
        } else {
            function.incoming(block).for_each(|edge| cross(edge, function.source(edge)));
        }
    }
    solution
}
