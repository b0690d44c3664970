//! The dominator tree of any rooted graph over dense node numbers.
//!
//! It is built with the simple algorithm of Lengauer and Tarjan ("A fast algorithm for finding
//! dominators in a flowgraph", 1979), which takes O(e log n) on every shape of graph. Common
//! ancestors use the jump pointers of Myers ("An applicative random-access stack", 1983).

use std::iter::successors;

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

    pub fn build<S: Iterator<Item = usize>, P: Iterator<Item = usize>>(
        node_count: usize,
        root: usize,
        successors: impl Fn(usize) -> S,
        predecessors: impl Fn(usize) -> P,
    ) -> Self {
        let search = Search::run(node_count, root, successors);
        let parents = search.immediate_dominators(predecessors);
        Self::from_parents(search, &parents)
    }

    /// `parents` is in search order, where a dominator comes before all that it dominates.
    fn from_parents(search: Search, parents: &[u32]) -> Self {
        let count = parents.len();
        let mut sizes = vec![1; count];
        for number in (1..count).rev() {
            sizes[parents[number] as usize] += sizes[number];
        }
        let Search { numbers: mut ranks, nodes, .. } = search;
        let mut entries: SmallVec<[Entry; 1]> = smallvec![Entry::default(); count];
        entries[0] = Entry { node: nodes[0], end: 1, ..Entry::default() };
        for number in 1..count {
            let parent = ranks[nodes[parents[number] as usize] as usize];
            let above = entries[parent as usize];
            // Until all of its children are placed, a node's `end` is where the next one goes.
            let rank = above.end;
            entries[parent as usize].end += sizes[number];
            let far = entries[above.jump as usize];
            let even = above.depth - far.depth == far.depth - entries[far.jump as usize].depth;
            let (node, jump) = (nodes[number], if even { far.jump } else { parent });
            ranks[node as usize] = rank;
            entries[rank as usize] =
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
    nodes: Vec<u32>,
    parents: Vec<u32>,
}

impl Search {
    fn run<S: Iterator<Item = usize>>(
        node_count: usize,
        root: usize,
        successors: impl Fn(usize) -> S,
    ) -> Self {
        let mut numbers = vec![ABSENT; node_count];
        let (mut nodes, mut parents) =
            (Vec::with_capacity(node_count), Vec::with_capacity(node_count));
        let mut path = Vec::with_capacity(node_count.min(64));
        numbers[root] = 0;
        nodes.push(root as u32);
        parents.push(0);
        path.push((0, successors(root)));
        while let Some((number, edges)) = path.last_mut() {
            let Some(next) = edges.find(|&next| numbers[next] == ABSENT) else {
                path.pop();
                continue;
            };
            numbers[next] = nodes.len() as u32;
            nodes.push(next as u32);
            parents.push(*number);
            path.push((numbers[next], successors(next)));
        }
        Self { numbers, nodes, parents }
    }

    /// The number of each node's immediate dominator, by number.
    fn immediate_dominators<P: Iterator<Item = usize>>(
        &self,
        predecessors: impl Fn(usize) -> P,
    ) -> Vec<u32> {
        let count = self.nodes.len();
        let mut forest = Forest::new(&self.parents);
        let mut dominators = vec![0; count];
        // For each node, a linked list of those whose semidominator it is.
        let (mut first_waiting, mut next_waiting) = (vec![ABSENT; count], vec![ABSENT; count]);
        for number in (0..count).rev() {
            let mut waiting = first_waiting[number];
            while waiting != ABSENT {
                let best = forest.best_above(waiting, number);
                let settled = forest.semi[best as usize] as usize == number;
                dominators[waiting as usize] = if settled { number as u32 } else { best };
                waiting = next_waiting[waiting as usize];
            }
            let mut semi = self.parents[number];
            for before in predecessors(self.nodes[number] as usize) {
                if self.numbers[before] != ABSENT {
                    let best = forest.best_above(self.numbers[before], number);
                    semi = semi.min(forest.semi[best as usize]);
                }
            }
            forest.semi[number] = semi;
            next_waiting[number] =
                std::mem::replace(&mut first_waiting[semi as usize], number as u32);
        }
        for number in 1..count {
            if dominators[number] != forest.semi[number] {
                dominators[number] = dominators[dominators[number] as usize];
            }
        }
        dominators
    }
}

/// The part of the search tree that has been processed, with compressed paths.
struct Forest {
    ancestors: Vec<u32>,
    best: Vec<u32>,
    semi: Vec<u32>,
    path: Vec<u32>,
}

impl Forest {
    fn new(parents: &[u32]) -> Self {
        let identity: Vec<u32> = (0..parents.len() as u32).collect();
        Self { ancestors: parents.into(), best: identity.clone(), semi: identity, path: Vec::new() }
    }

    /// Of `start` and its ancestors numbered above `limit`, one with the least semidominator.
    #[inline]
    fn best_above(&mut self, start: u32, limit: usize) -> u32 {
        if start as usize <= limit {
            return start;
        }
        let mut top = start as usize;
        while self.ancestors[top] as usize > limit {
            self.path.push(top as u32);
            top = self.ancestors[top] as usize;
        }
        while let Some(below) = self.path.pop() {
            let below = below as usize;
            if self.semi[self.best[top] as usize] < self.semi[self.best[below] as usize] {
                self.best[below] = self.best[top];
            }
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.best[start as usize]
    }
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
        let tree = Tree::build(
            NODES,
            0,
            |node| edges.iter().filter(move |edge| edge.0 == node).map(|edge| edge.1),
            |node| edges.iter().filter(move |edge| edge.1 == node).map(|edge| edge.0),
        );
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
