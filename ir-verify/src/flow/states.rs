//! Arrays of four-bit cells that share their unchanged parts, so that each block can have its own.

use std::ops::Range;

use hashbrown::HashMap;

use super::{Change, Conditions};

const CELLS_PER_WORD: u64 = 16;
const FAN_OUT: usize = 8;
const EVERY_CELL: u64 = 0x1111_1111_1111_1111;

/// One array: the cells themselves if they fit a word, and else the index of a node.
/// Zero is the array of empty cells at every height.
pub(super) type State = u64;

#[derive(Clone, Copy)]
struct Node {
    children: [State; FAN_OUT],
    /// The conditions of all the cells below.
    union: Conditions,
}

/// The part of an array that one word or node stands for.
#[derive(Clone, Copy)]
struct Part {
    height: u32,
    start: u64,
}

impl Part {
    /// The whole of an array that fits a word, as nearly all do.
    const WORD: Self = Self { height: 0, start: 0 };

    #[inline]
    fn len(self) -> u64 {
        CELLS_PER_WORD << (FAN_OUT.ilog2() * self.height)
    }

    fn is_inside(self, cells: &Range<u32>) -> bool {
        u64::from(cells.start) <= self.start && self.start + self.len() <= u64::from(cells.end)
    }

    /// The offsets of those of `cells` that lie in this part.
    #[inline]
    fn clamp(self, cells: &Range<u32>) -> Range<u64> {
        let offset = |cell: u32| u64::from(cell).saturating_sub(self.start).min(self.len());
        offset(cells.start)..offset(cells.end)
    }

    /// The children that hold any of `cells`.
    fn children(self, cells: &Range<u32>) -> impl Iterator<Item = (usize, Self)> + use<> {
        let (offsets, size) = (self.clamp(cells), self.len() / FAN_OUT as u64);
        (offsets.start / size..offsets.end.div_ceil(size)).map(move |index| {
            (index as usize, Self { height: self.height - 1, start: self.start + index * size })
        })
    }

    /// `conditions` in each of `cells` within this word.
    #[inline]
    fn spread(self, cells: &Range<u32>, conditions: Conditions) -> u64 {
        let below = |offset: u64| 1u64.unbounded_shl(4 * offset as u32).wrapping_sub(1);
        let offsets = self.clamp(cells);
        below(offsets.end) & !below(offsets.start) & (EVERY_CELL * u64::from(conditions))
    }

    #[inline]
    fn find_in_word(
        self,
        word: State,
        cells: &Range<u32>,
        conditions: Conditions,
    ) -> Option<(u32, Conditions)> {
        let found = word & self.spread(cells, conditions);
        let offset = found.trailing_zeros() / 4;
        (found != 0).then(|| (self.start as u32 + offset, (found >> (4 * offset)) as u8 & 0xf))
    }

    #[inline]
    fn change_word(self, word: State, cells: &Range<u32>, change: Change) -> State {
        match change {
            Change::Keep => word,
            Change::Set(to) => word & !self.spread(cells, 0xf) | self.spread(cells, to),
            Change::RuleOut(gone) => word & !self.spread(cells, gone),
        }
    }
}

/// The storage of all the arrays of one problem.
pub(super) struct States {
    whole: Part,
    nodes: Vec<Node>,
    /// The nodes from here on belong to one array alone, and are changed in place.
    first_unshared: usize,
    joins: HashMap<(State, State), State>,
    uniform: HashMap<(u32, Conditions), State>,
}

impl States {
    pub fn new(cell_count: u32) -> Self {
        let mut whole = Part::WORD;
        while whole.len() < u64::from(cell_count) {
            whole.height += 1;
        }
        let empty = Node { children: [0; FAN_OUT], union: 0 };
        let nodes = if whole.height == 0 { Vec::new() } else { vec![empty] };
        Self { whole, nodes, first_unshared: 1, joins: HashMap::new(), uniform: HashMap::new() }
    }

    /// Protects every array made so far from later changes to those derived from it.
    pub fn share(&mut self) {
        self.first_unshared = self.nodes.len();
    }

    /// The first of `cells` that may be in any of `conditions`, and those that it may be in.
    #[inline]
    pub fn find(
        &self,
        state: State,
        cells: &Range<u32>,
        conditions: Conditions,
    ) -> Option<(u32, Conditions)> {
        match self.whole.height {
            0 => Part::WORD.find_in_word(state, cells, conditions),
            _ => self.find_in(state, self.whole, cells, conditions),
        }
    }

    /// `state` with `change` made to `cells`. Unless it was shared, `state` is used up.
    #[inline]
    pub fn change(&mut self, state: State, cells: &Range<u32>, change: Change) -> State {
        match self.whole.height {
            0 => Part::WORD.change_word(state, cells, change),
            _ => self.change_in(state, self.whole, cells, change),
        }
    }

    /// The conditions of both. It is `old` itself if `new` adds nothing.
    #[inline]
    pub fn join(&mut self, old: State, new: State) -> State {
        if self.whole.height == 0 {
            return old | new;
        }
        let joined = self.join_at(old, new, self.whole.height);
        self.share();
        joined
    }

    fn find_in(
        &self,
        state: State,
        part: Part,
        cells: &Range<u32>,
        conditions: Conditions,
    ) -> Option<(u32, Conditions)> {
        if part.height == 0 {
            return part.find_in_word(state, cells, conditions);
        }
        let node = &self.nodes[state as usize];
        if node.union & conditions == 0 {
            return None;
        }
        part.children(cells)
            .find_map(|(index, child)| self.find_in(node.children[index], child, cells, conditions))
    }

    fn change_in(&mut self, state: State, part: Part, cells: &Range<u32>, change: Change) -> State {
        match change {
            Change::Keep => return state,
            _ if part.height == 0 => return part.change_word(state, cells, change),
            Change::Set(to) if part.is_inside(cells) => return self.uniform(part.height, to),
            Change::RuleOut(gone) if self.nodes[state as usize].union & gone == 0 => return state,
            _ => {}
        }
        let mut children = self.nodes[state as usize].children;
        for (index, child) in part.children(cells) {
            children[index] = self.change_in(children[index], child, cells, change);
        }
        if state as usize >= self.first_unshared {
            self.nodes[state as usize] = self.node(children, part.height);
            state
        } else if children == self.nodes[state as usize].children {
            state
        } else {
            self.add(children, part.height)
        }
    }

    fn join_at(&mut self, old: State, new: State, height: u32) -> State {
        if height == 0 || old == new || old == 0 || new == 0 {
            return old | new;
        }
        // Many edges into one block bring much the same parts again and again.
        let remember = height > 1;
        if remember && let Some(&joined) = self.joins.get(&(old, new)) {
            return joined;
        }
        let (left, right) = (self.nodes[old as usize].children, self.nodes[new as usize].children);
        let children = std::array::from_fn(|i| self.join_at(left[i], right[i], height - 1));
        let joined = match children {
            _ if children == left => old,
            _ if children == right => new,
            _ => self.add(children, height),
        };
        if remember {
            self.joins.insert((old, new), joined);
        }
        joined
    }

    fn uniform(&mut self, height: u32, conditions: Conditions) -> State {
        if height == 0 || conditions == 0 {
            return EVERY_CELL * u64::from(conditions);
        }
        if let Some(&known) = self.uniform.get(&(height, conditions)) {
            return known;
        }
        let child = self.uniform(height - 1, conditions);
        let state = self.add([child; FAN_OUT], height);
        self.uniform.insert((height, conditions), state);
        self.share();
        state
    }

    fn node(&self, children: [State; FAN_OUT], height: u32) -> Node {
        let union = if height == 1 {
            let word = children.iter().fold(0, |all, word| all | word);
            [32, 16, 8, 4].iter().fold(word, |word, shift| word | word >> shift) as u8 & 0xf
        } else {
            children.iter().fold(0, |all, &child| all | self.nodes[child as usize].union)
        };
        Node { children, union }
    }

    fn add(&mut self, children: [State; FAN_OUT], height: u32) -> State {
        self.nodes.push(self.node(children, height));
        self.nodes.len() as State - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each operation is four numbers: what to do, to which earlier array, and to which cells.
    fn agrees_with_plain_arrays(size: u16, operations: Vec<(u8, u8, u16, u16)>) -> bool {
        let size = u32::from(size % 3000) + 1;
        let mut states = States::new(size);
        let mut kept = vec![(0, vec![0; size as usize])];
        let (mut state, mut plain) = kept[0].clone();
        for (code, other, from, to) in operations {
            let (from, to) = (u32::from(from) % size, u32::from(to) % size);
            let cells = from.min(to)..from.max(to) + 1;
            let (bits, other) = (code >> 4, usize::from(other) % kept.len());
            let part = &mut plain[cells.start as usize..cells.end as usize];
            let expected = cells.clone().zip(part.iter().map(|c| c & bits)).find(|c| c.1 != 0);
            if states.find(state, &cells, bits) != expected {
                return false;
            }
            match code % 4 {
                0 | 1 => {
                    state = states.change(state, &cells, Change::Set(bits));
                    part.fill(bits);
                }
                2 => {
                    state = states.change(state, &cells, Change::RuleOut(bits));
                    part.iter_mut().for_each(|cell| *cell &= !bits);
                }
                _ => {
                    state = states.join(kept[other].0, state);
                    plain.iter_mut().zip(&kept[other].1).for_each(|(cell, old)| *cell |= old);
                    kept.push((state, plain.clone()));
                }
            }
        }
        kept.iter().all(|(state, plain)| {
            (0..size).zip(plain).all(|(cell, &bits)| {
                states.find(*state, &(cell..cell + 1), 0xf).map_or(0, |found| found.1) == bits
            })
        })
    }

    #[test]
    fn behaves_as_separate_arrays() {
        quickcheck::QuickCheck::new()
            .tests(30)
            .quickcheck(agrees_with_plain_arrays as fn(_, _) -> bool);
    }
}
