//! Persistent sets of small numbers, so that every block can keep its own at little cost.
//!
//! A set is a trie of fixed height with 64 members to a leaf. Sets share the nodes that they have
//! in common, and an operation remembers its answer for each pair of nodes, so it costs in
//! proportion to what has changed since a like operation, not to the size of the sets.

use hashbrown::HashMap;

const LEAF_BITS: u32 = 6;
const NODE_BITS: u32 = 2;
const FAN_OUT: usize = 1 << NODE_BITS;
/// Marks a set of one member, which is how most begin. It would take a node on each level.
const SINGLE: u64 = 1 << 63;

/// A set in a [`Sets`]: the bits of a leaf, or above the leaves a single member or a node's index.
///
/// Equal handles mean equal sets, but equal sets may have different handles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Set(u64);

impl Set {
    /// The set without members.
    pub const EMPTY: Self = Self(0);

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// Just `member`, as a part at `height`.
    #[inline]
    fn single(member: usize, height: u32) -> Self {
        Self(if height == 0 { 1 << (member % 64) } else { SINGLE | member as u64 })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// What [`Sets::image`] has worked out for one mapping, by first member and part of a set.
pub type Images = HashMap<(usize, u32, Set), Set>;

/// The store of all sets over one range of numbers. Up to 64 numbers need no memory.
pub struct Sets {
    height: u32,
    nodes: Vec<[Set; FAN_OUT]>,
    answers: HashMap<(Operation, u32, Set, Set), Set>,
}

/// How far a member is shifted to pick a child of a node at `height`.
fn shift(height: u32) -> u32 {
    LEAF_BITS + NODE_BITS * (height - 1)
}

impl Sets {
    /// A store for sets of the numbers below `count`.
    pub fn new(count: usize) -> Self {
        let bits = count.next_power_of_two().ilog2();
        let height = bits.saturating_sub(LEAF_BITS).div_ceil(NODE_BITS);
        Self { height, nodes: Vec::new(), answers: HashMap::new() }
    }

    #[inline]
    fn children(&self, set: Set, height: u32) -> [Set; FAN_OUT] {
        let mut children = [Set::EMPTY; FAN_OUT];
        match set.0 {
            0 => {}
            1..SINGLE => children = self.nodes[set.0 as usize - 1],
            _ => {
                let member = (set.0 - SINGLE) as usize;
                children[(member >> shift(height)) % FAN_OUT] = Set::single(member, height - 1);
            }
        }
        children
    }

    fn node(&mut self, children: [Set; FAN_OUT]) -> Set {
        if children == [Set::EMPTY; FAN_OUT] {
            return Set::EMPTY;
        }
        self.nodes.push(children);
        Set(self.nodes.len() as u64)
    }

    /// Whether `member` is in `set`.
    #[inline]
    pub fn contains(&self, set: Set, member: usize) -> bool {
        self.holds(set, self.height, member)
    }

    #[inline]
    fn holds(&self, mut set: Set, height: u32, member: usize) -> bool {
        for height in (1..=height).rev() {
            set = self.children(set, height)[(member >> shift(height)) % FAN_OUT];
        }
        set.0 >> (member % 64) & 1 == 1
    }

    /// `set` and `member`.
    #[inline]
    pub fn with(&mut self, set: Set, member: usize) -> Set {
        self.put_all(set, [member], true)
    }

    /// `set` less `member`.
    #[inline]
    pub fn without(&mut self, set: Set, member: usize) -> Set {
        self.put_all(set, [member], false)
    }

    /// `set` and `members`, or if they are not to be `present`, `set` less them.
    #[inline]
    pub fn put_all(
        &mut self,
        set: Set,
        members: impl IntoIterator<Item = usize>,
        present: bool,
    ) -> Set {
        let (height, shared) = (self.height, self.nodes.len());
        members.into_iter().fold(set, |set, member| self.put(set, height, member, present, shared))
    }

    /// Only the first `shared` nodes are part of other sets, so the rest is changed in place.
    fn put(&mut self, set: Set, height: u32, member: usize, present: bool, shared: usize) -> Set {
        if height == 0 {
            let bit = 1 << (member % 64);
            return Set(if present { set.0 | bit } else { set.0 & !bit });
        }
        if set.is_empty() || set == Set::single(member, height) {
            return if present { Set::single(member, height) } else { Set::EMPTY };
        }
        let mut children = self.children(set, height);
        let child = &mut children[(member >> shift(height)) % FAN_OUT];
        let changed = self.put(*child, height - 1, member, present, shared);
        if std::mem::replace(child, changed) == changed {
            return set;
        }
        if changed.is_empty() || !(shared as u64 + 1..SINGLE).contains(&set.0) {
            return self.node(children);
        }
        self.nodes[set.0 as usize - 1] = children;
        set
    }

    /// The members of either.
    #[inline]
    pub fn union(&mut self, a: Set, b: Set) -> Set {
        self.combine(Operation::Union, a, b, self.height)
    }

    /// The members of both. It is `a` itself if `b` has all of `a`.
    #[inline]
    pub fn intersection(&mut self, a: Set, b: Set) -> Set {
        self.combine(Operation::Intersection, a, b, self.height)
    }

    /// The members of `a` that `b` lacks.
    #[inline]
    pub fn difference(&mut self, a: Set, b: Set) -> Set {
        self.combine(Operation::Difference, a, b, self.height)
    }

    #[inline]
    fn combine(&mut self, operation: Operation, a: Set, b: Set, height: u32) -> Set {
        // With an empty or a repeated operand, the handles of nodes combine as bits do.
        if height > 0 && a != b && !a.is_empty() && !b.is_empty() {
            return self.combine_nodes(operation, a, b, height);
        }
        Set(match operation {
            Operation::Union => a.0 | b.0,
            Operation::Intersection => a.0 & b.0,
            Operation::Difference => a.0 & !b.0,
        })
    }

    fn combine_nodes(&mut self, operation: Operation, a: Set, b: Set, height: u32) -> Set {
        if a.0 >= SINGLE && operation != Operation::Union {
            let is_in_both = self.holds(b, height, (a.0 - SINGLE) as usize);
            return if is_in_both == (operation == Operation::Intersection) {
                a
            } else {
                Set::EMPTY
            };
        }
        // Just above the leaves, working it out is quicker than looking it up.
        // So it is along a single path, unless the answer is a new node that later sets should share.
        let (left, right) = (self.children(a, height), self.children(b, height));
        let is_open =
            |&i: &usize| left[i] != right[i] && !left[i].is_empty() && !right[i].is_empty();
        let forks = || (0..FAN_OUT).filter(is_open).nth(1).is_some();
        let remember = height > 1 && (operation == Operation::Union || forks());
        if remember && let Some(&answer) = self.answers.get(&(operation, height, a, b)) {
            return answer;
        }
        let children =
            std::array::from_fn(|i| self.combine(operation, left[i], right[i], height - 1));
        let answer = match children {
            _ if children == left => a,
            _ if children == right => b,
            _ => self.node(children),
        };
        if remember {
            self.answers.insert((operation, height, a, b), answer);
        }
        answer
    }

    /// The greatest member.
    pub fn last(&self, mut set: Set) -> Option<usize> {
        let mut member = 0;
        for height in (1..=self.height).rev() {
            let children = self.children(set, height);
            let position = children.iter().rposition(|child| !child.is_empty())?;
            member |= position << shift(height);
            set = children[position];
        }
        Some(member | set.0.checked_ilog2()? as usize)
    }

    /// Removes the greatest member from `set` and gives it.
    pub fn pop(&mut self, set: &mut Set) -> Option<usize> {
        let member = self.last(*set)?;
        *set = self.without(*set, member);
        Some(member)
    }

    /// The set of what `map` gives for each member. `known` must serve this `map` alone.
    pub fn image(
        &mut self,
        set: Set,
        map: &impl Fn(usize) -> Option<usize>,
        known: &mut Images,
    ) -> Set {
        self.image_of_part(set, self.height, 0, map, known)
    }

    fn image_of_part(
        &mut self,
        part: Set,
        height: u32,
        base: usize,
        map: &impl Fn(usize) -> Option<usize>,
        known: &mut Images,
    ) -> Set {
        if part.is_empty() {
            return part;
        }
        if let Some(&image) = known.get(&(base, height, part)) {
            return image;
        }
        let mut image = Set::EMPTY;
        if height > 0 {
            for (position, child) in self.children(part, height).into_iter().enumerate() {
                let base = base | position << shift(height);
                let more = self.image_of_part(child, height - 1, base, map, known);
                image = self.union(image, more);
            }
        } else if part.0.is_power_of_two() {
            if let Some(member) = map(base | part.0.ilog2() as usize) {
                image = self.with(image, member);
            }
        } else {
            // Halves that are cut at round positions recur in other leaves.
            let (low, high) = (part.0.trailing_zeros(), part.0.ilog2());
            let level = (low ^ high).ilog2();
            let below = (1 << (high >> level << level)) - 1;
            for half in [part.0 & below, part.0 & !below] {
                let more = self.image_of_part(Set(half), 0, base, map, known);
                image = self.union(image, more);
            }
        }
        known.insert((base, height, part), image);
        image
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn members(sets: &mut Sets, mut set: Set) -> BTreeSet<usize> {
        std::iter::from_fn(|| sets.pop(&mut set)).collect()
    }

    #[test]
    fn single_members_meet_at_any_height() {
        let sets = &mut Sets::new(5000);
        let [near, other, far] = [1, 300, 4999].map(|member| sets.with(Set::EMPTY, member));
        let (pair, wide) = (sets.union(near, other), sets.union(near, far));
        let all = sets.union(wide, other);
        assert_eq!(members(sets, pair), [1, 300].into());
        assert_eq!(members(sets, all), [1, 300, 4999].into());
    }

    quickcheck::quickcheck! {
        fn agrees_with_ordinary_sets(size: u8, a: Vec<usize>, b: Vec<usize>) -> bool {
            let count = [1, 64, 65, 300, 5000][usize::from(size) % 5];
            let sets = &mut Sets::new(count);
            let [a, b] = [a, b].map(|list| list.iter().map(|n| n % count).collect::<BTreeSet<_>>());
            let [x, y] = [&a, &b].map(|set| set.iter().fold(Set::EMPTY, |all, &n| sets.with(all, n)));
            let map = |n: usize| n.is_multiple_of(3).then_some(n / 2);
            let results = [
                (sets.union(x, y), &a | &b),
                (sets.put_all(x, b.iter().copied(), true), &a | &b),
                (sets.put_all(x, b.iter().copied(), false), &a - &b),
                (sets.intersection(x, y), &a & &b),
                (sets.difference(x, y), &a - &b),
                (sets.image(x, &map, &mut Images::new()), a.iter().filter_map(|&n| map(n)).collect()),
            ];
            results.into_iter().all(|(set, expected)| members(sets, set) == expected)
                && b.iter().all(|n| sets.contains(x, *n) == a.contains(n))
        }
    }
}
