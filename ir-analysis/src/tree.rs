//! The dominator tree of any rooted graph over dense node numbers.
//!
//! It is built with the simple algorithm of Lengauer and Tarjan ("A fast algorithm for finding
//! dominators in a flowgraph", 1979), which takes O(e log n) on every shape of graph. Common
//! ancestors use the jump pointers of Myers ("An applicative random-access stack", 1983).

use std::iter::successors;
use std::mem::replace;

use smallvec::{SmallVec, smallvec};

const ABSENT: u32 = u32::MAX;

/// One node of the tree. Links are ranks: positions in the preorder of the tree.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    node: u32,
    parent: u32,
    /// One past the rank of its last descendant.
    end: u32,
    depth: u32,
    /// An ancestor, spaced so that any other is a logarithmic number of steps away.
    jump: u32,
}

#[derive(Debug)]
pub(crate) struct Tree {
    ranks: SmallVec<[u32; 4]>,
    entries: SmallVec<[Entry; 1]>,
}

impl Tree {
    /// The tree of a graph in which `root` has no successors.
    pub fn leaf(root: usize) -> Self {
        let mut ranks = smallvec![ABSENT; root + 1];
        ranks[root] = 0;
        Self { ranks, entries: smallvec![Entry { node: root as u32, end: 1, ..Entry::default() }] }
    }

    pub fn build<S: Iterator<Item = usize>>(
        node_count: usize,
        root: usize,
        successors: impl Fn(usize) -> S,
    ) -> Self {
        let mut search = Search::run(node_count, root, successors);
        search.find_dominators();
        Self::from_search(search)
    }

    /// In search order, a dominator comes before all that it dominates.
    fn from_search(Search { numbers: mut ranks, mut visits, .. }: Search) -> Self {
        for number in (1..visits.len()).rev() {
            let Visit { dominator, size, .. } = visits[number];
            visits[dominator as usize].size += size;
        }
        let mut entries: SmallVec<[Entry; 1]> = smallvec![Entry::default(); visits.len()];
        let table = entries.as_mut_slice();
        table[0] = Entry { node: visits[0].node, end: 1, ..Entry::default() };
        for &Visit { node, dominator, size, .. } in &visits[1..] {
            let parent = ranks[visits[dominator as usize].node as usize];
            let above = table[parent as usize];
            // Until all of its children are placed, a node's `end` is where the next one goes.
            let rank = above.end;
            table[parent as usize].end += size;
            let far = table[above.jump as usize];
            let even = above.depth - far.depth == far.depth - table[far.jump as usize].depth;
            let jump = if even { far.jump } else { parent };
            ranks[node as usize] = rank;
            table[rank as usize] =
                Entry { node, parent, end: rank + 1, depth: above.depth + 1, jump };
        }
        Self { ranks: ranks.into(), entries }
    }

    /// The position of `node` in preorder, if the root reaches it.
    #[inline]
    pub fn rank(&self, node: usize) -> Option<usize> {
        self.ranks.get(node).filter(|&&rank| rank != ABSENT).map(|&rank| rank as usize)
    }

    #[inline]
    fn covers(&self, above: usize, below: usize) -> bool {
        above <= below && below < self.entries[above].end as usize
    }

    /// Whether both are in the tree, and `above` is `below` or one of its ancestors.
    #[inline]
    pub fn is_ancestor(&self, above: usize, below: usize) -> bool {
        self.rank(above).zip(self.rank(below)).is_some_and(|(a, b)| self.covers(a, b))
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        let rank = self.rank(node).filter(|&rank| rank != 0)?;
        Some(self.entries[self.entries[rank].parent as usize].node as usize)
    }

    pub fn depth(&self, node: usize) -> Option<usize> {
        Some(self.entries[self.rank(node)?].depth as usize)
    }

    /// The ranks of `node` and its descendants.
    pub fn subtree_ranks(&self, node: usize) -> Option<std::ops::Range<usize>> {
        self.rank(node).map(|rank| rank..self.entries[rank].end as usize)
    }

    fn subtree_entries(&self, node: usize) -> &[Entry] {
        &self.entries[self.subtree_ranks(node).unwrap_or_default()]
    }

    /// `node` and its descendants, in preorder.
    pub fn subtree(&self, node: usize) -> impl DoubleEndedIterator<Item = usize> + Clone + '_ {
        self.subtree_entries(node).iter().map(|entry| entry.node as usize)
    }

    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        let below = self.subtree_entries(node);
        let end = below.first().map_or(0, |entry| entry.end);
        successors(below.get(1), move |child| self.entries[..end as usize].get(child.end as usize))
            .map(|child| child.node as usize)
    }

    /// The child of the root that `node` is or lies under.
    pub fn top_ancestor(&self, node: usize) -> Option<usize> {
        let mut entry = self.entries[self.rank(node).filter(|&rank| rank != 0)?];
        while entry.parent != 0 {
            entry = self.entries[if entry.jump == 0 { entry.parent } else { entry.jump } as usize];
        }
        Some(entry.node as usize)
    }

    pub fn common_ancestor(&self, first: usize, second: usize) -> Option<usize> {
        let (mut rank, other) = (self.rank(first)?, self.rank(second)?);
        while !self.covers(rank, other) {
            let Entry { parent, jump, .. } = self.entries[rank];
            rank = if self.covers(jump as usize, other) { parent } else { jump } as usize;
        }
        Some(self.entries[rank].node as usize)
    }
}

/// A depth-first search, which numbers the nodes in the order that it meets them.
struct Search {
    numbers: Vec<u32>,
    visits: Vec<Visit>,
    /// The edges that the search has not gone along: a source, and the next edge into the same node.
    other_edges: Vec<(u32, u32)>,
}

/// A node that the search has met. Links to other nodes are their numbers.
#[derive(Clone, Copy)]
struct Visit {
    node: u32,
    first_other_edge: u32,
    /// Its parent in the search, and later a higher ancestor, as paths are compressed.
    ancestor: u32,
    /// Its semidominator.
    semi: u32,
    /// Of itself and those that `ancestor` skips, one with the least semidominator.
    best: u32,
    dominator: u32,
    /// A linked list of those whose semidominator it is.
    first_waiting: u32,
    next_waiting: u32,
    /// How many nodes it dominates.
    size: u32,
}

impl Visit {
    fn new(node: usize, number: u32, parent: u32) -> Self {
        Self {
            node: node as u32,
            first_other_edge: ABSENT,
            ancestor: parent,
            semi: number,
            best: number,
            dominator: 0,
            first_waiting: ABSENT,
            next_waiting: ABSENT,
            size: 1,
        }
    }
}

impl Search {
    fn run<S: Iterator<Item = usize>>(
        node_count: usize,
        root: usize,
        successors: impl Fn(usize) -> S,
    ) -> Self {
        let (mut numbers, mut visits) = (vec![ABSENT; node_count], Vec::with_capacity(node_count));
        let mut other_edges = Vec::with_capacity(node_count / 2);
        let mut path = Vec::with_capacity(node_count.min(64));
        numbers[root] = 0;
        visits.push(Visit::new(root, 0, 0));
        path.push((0, successors(root)));
        while let Some(&mut (source, ref mut edges)) = path.last_mut() {
            let Some(next) = edges.next() else {
                path.pop();
                continue;
            };
            if let Some(met) = visits.get_mut(numbers[next] as usize) {
                let earlier = replace(&mut met.first_other_edge, other_edges.len() as u32);
                other_edges.push((source, earlier));
            } else {
                numbers[next] = visits.len() as u32;
                visits.push(Visit::new(next, numbers[next], source));
                path.push((numbers[next], successors(next)));
            }
        }
        Self { numbers, visits, other_edges }
    }

    /// Sets the immediate dominator of each visit.
    fn find_dominators(&mut self) {
        let (visits, path) = (self.visits.as_mut_slice(), &mut Vec::new());
        for number in (0..visits.len()).rev() {
            let Visit { first_waiting: mut waiting, first_other_edge: mut edge, ancestor, .. } =
                visits[number];
            while waiting != ABSENT {
                let best = best_above(visits, path, waiting, number);
                let settled = visits[best as usize].semi as usize == number;
                visits[waiting as usize].dominator = if settled { number as u32 } else { best };
                waiting = visits[waiting as usize].next_waiting;
            }
            let mut semi = ancestor;
            while let Some(&(source, next)) = self.other_edges.get(edge as usize) {
                let best = best_above(visits, path, source, number);
                (semi, edge) = (semi.min(visits[best as usize].semi), next);
            }
            visits[number].semi = semi;
            if semi == ancestor {
                visits[number].dominator = semi;
            } else {
                visits[number].next_waiting =
                    replace(&mut visits[semi as usize].first_waiting, number as u32);
            }
        }
        for number in 1..visits.len() {
            let Visit { dominator, semi, .. } = visits[number];
            if dominator != semi {
                visits[number].dominator = visits[dominator as usize].dominator;
            }
        }
    }
}

/// Of `start` and its ancestors numbered above `limit`, one with the least semidominator.
#[inline]
fn best_above(visits: &mut [Visit], path: &mut Vec<u32>, start: u32, limit: usize) -> u32 {
    if start as usize <= limit {
        return start;
    }
    let mut top = start as usize;
    while visits[top].ancestor as usize > limit {
        path.push(top as u32);
        top = visits[top].ancestor as usize;
    }
    let Visit { ancestor, mut best, .. } = visits[top];
    while let Some(below) = path.pop() {
        let own = visits[below as usize].best;
        if visits[own as usize].semi <= visits[best as usize].semi {
            best = own;
        }
        (visits[below as usize].best, visits[below as usize].ancestor) = (best, ancestor);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: usize = 12;

    fn reaches(edges: &[(usize, usize)], goal: usize, without: Option<usize>) -> bool {
        let mut seen = [false; NODES];
        seen[0] = without != Some(0);
        for _ in 0..NODES {
            for &(from, to) in edges {
                seen[to] |= seen[from] && without != Some(to);
            }
        }
        seen[goal]
    }

    fn matches_the_definition(edges: Vec<(u8, u8)>) -> bool {
        let edges: Vec<_> =
            edges.iter().take(26).map(|&(a, b)| (a as usize % NODES, b as usize % NODES)).collect();
        let tree = Tree::build(NODES, 0, |node| {
            edges.iter().filter(move |edge| edge.0 == node).map(|edge| edge.1)
        });
        let dominates = |a, b| reaches(&edges, b, None) && !reaches(&edges, b, Some(a));
        (0..NODES).flat_map(|a| (0..NODES).map(move |b| (a, b))).all(|(a, b)| {
            let common = (0..NODES).filter(|&c| dominates(c, a) && dominates(c, b));
            tree.is_ancestor(a, b) == dominates(a, b)
                && tree.common_ancestor(a, b) == common.max_by_key(|&c| tree.depth(c))
                && tree.children(a).any(|child| child == b) == (tree.parent(b) == Some(a))
        })
    }

    #[test]
    fn random_graphs_match_the_definition_of_dominance() {
        quickcheck::QuickCheck::new().tests(300).quickcheck(matches_the_definition as fn(_) -> _);
    }
}
