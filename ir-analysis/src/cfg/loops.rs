//! The nesting of loops, in any graph.
//!
//! The loops are those of Havlak ("Nesting of reducible and irreducible loops", 1997): a header
//! and the blocks below it in a depth-first search that get back to it. Holding each edge back
//! until the search's common ancestor of its ends keeps this near-linear, as Ramalingam shows
//! ("Identifying loops in almost linear time", 1999).

use std::ops::Index;

use ir_core::{Analysis, BlockId, Changes, EdgeId, Function, IdMap, IdSet, Successors, View};
use smallvec::SmallVec;

/// A loop of a function. A loop's id is less than those of the loops inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(u32);

/// One loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The block that its back edges go to. It dominates the loop if that is reducible.
    pub header: BlockId,
    /// The loop directly around it.
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether it can be entered only through its header.
    pub is_reducible: bool,
    /// Where its blocks are in [`Loops::blocks`].
    start: u32,
    end: u32,
}

/// The loops among the reachable blocks. Every cycle lies in one.
#[derive(Debug, Default)]
pub struct Loops {
    loops: Vec<Loop>,
    innermost: IdMap<BlockId, Option<LoopId>>,
    blocks: Vec<BlockId>,
}

impl Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.0 as usize]
    }
}

impl Loops {
    /// Whether the function has any, which is quicker to tell than where they are.
    pub fn exist_in(view: View<'_>) -> bool {
        let mut passed = IdSet::default();
        !view.outgoing(view.entry()).is_empty()
            && view.reverse_postorder().into_iter().any(|block| {
                passed.insert(block);
                view.successors(block).any(|next| passed.contains(next))
            })
    }

    /// All the loops, each before those inside it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(LoopId)
    }

    /// Whether the function has no reachable cycle.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The smallest loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost(block).map_or(0, |id| self[id].depth)
    }

    /// Whether `block` is in the loop, directly or in one inside it.
    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        let outer = self[id].start..self[id].end;
        self.innermost(block).is_some_and(|inner| outer.contains(&self[inner].start))
    }

    /// The blocks of a loop and of those inside it, the header first.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        &self.blocks[self[id].start as usize..self[id].end as usize]
    }

    /// The edges that leave a loop.
    pub fn exits<'a>(
        &'a self,
        function: &'a Function,
        id: LoopId,
    ) -> impl Iterator<Item = EdgeId> + 'a {
        let edges = self.blocks(id).iter().flat_map(|&block| function.outgoing(block));
        edges.filter(move |&edge| !self.contains(id, function.target(edge)))
    }

    /// The only way into a reducible loop, if that block goes nowhere else.
    pub fn preheader(&self, function: &Function, id: LoopId) -> Option<BlockId> {
        let mut outside =
            function.predecessors(self[id].header).filter(|&block| !self.contains(id, block));
        let block = outside.next().filter(|_| outside.next().is_none())?;
        (self[id].is_reducible && function.outgoing(block).len() == 1).then_some(block)
    }

    /// Lays the blocks out so that those of each loop are consecutive.
    fn from_nesting(nodes: &[Node]) -> Self {
        let mut loops = Self::default();
        let mut outermost_end = 0;
        for node in nodes.iter().filter(|node| node.is_header() || node.header.is_some()) {
            let parent = node.header.and_then(|header| loops.innermost[nodes[header].block]);
            // Until all of its members are placed, a loop's `end` is where the next one goes.
            let next = parent.map_or(&mut outermost_end, |id| &mut loops.loops[id.0 as usize].end);
            let start = std::mem::replace(next, *next + node.size);
            loops.blocks.resize(outermost_end as usize, node.block);
            loops.blocks[start as usize] = node.block;
            loops.innermost[node.block] = parent;
            if node.is_header() {
                loops.innermost[node.block] = Some(LoopId(loops.loops.len() as u32));
                loops.loops.push(Loop {
                    header: node.block,
                    parent,
                    depth: parent.map_or(1, |id| loops[id].depth + 1),
                    is_reducible: node.is_reducible,
                    start,
                    end: start + 1,
                });
            }
        }
        loops
    }
}

impl Analysis for Loops {
    const DEPENDS_ON: Changes = Changes::BRANCHES;

    fn compute(view: View<'_>) -> Self {
        let mut nodes = classify_edges(&view);
        if !nodes.iter().any(Node::is_header) {
            return Self::default();
        }
        for number in (0..nodes.len()).rev() {
            collapse_loop(&mut nodes, number);
        }
        Self::from_nesting(&nodes)
    }
}

/// A block, and later the loop that it heads. Nodes are numbered in search order.
struct Node {
    block: BlockId,
    /// The sources of the back edges into it.
    latches: SmallVec<[usize; 2]>,
    /// The other edges whose ends have this node as their nearest common ancestor.
    held_edges: SmallVec<[(usize, usize); 2]>,
    /// The sources of the released edges into it.
    sources: SmallVec<[usize; 2]>,
    /// The highest ancestor that holds an edge into it or its loop.
    entered_from: usize,
    /// The header of the loop directly around it.
    header: Option<usize>,
    /// Leads toward the header of the largest loop found so far around it.
    merged_into: usize,
    size: u32,
    is_reducible: bool,
}

impl Node {
    fn new(block: BlockId, number: usize) -> Self {
        Self {
            block,
            latches: SmallVec::new(),
            held_edges: SmallVec::new(),
            sources: SmallVec::new(),
            entered_from: number,
            header: None,
            merged_into: number,
            size: 1,
            is_reducible: true,
        }
    }

    fn is_header(&self) -> bool {
        !self.latches.is_empty()
    }
}

fn classify_edges(function: &Function) -> Vec<Node> {
    let (entry, successors) = (function.entry(), Successors::new(function));
    let mut numbers = IdMap::filled(function.block_capacity(), None);
    numbers[entry] = Some(0);
    let mut nodes = vec![Node::new(entry, 0)];
    let mut path = vec![(0, successors.of(entry))];
    while let Some((source, edges)) = path.last_mut() {
        let source = *source;
        let Some(block) = edges.next() else {
            path.pop();
            continue;
        };
        let target = numbers[block].unwrap_or(nodes.len());
        let ancestor = path[path.partition_point(|&(open, _)| open <= target) - 1].0;
        if numbers[block].replace(target).is_none() {
            nodes.push(Node::new(block, target));
            path.push((target, successors.of(block)));
        }
        if ancestor == target {
            nodes[target].latches.push(source);
        } else {
            nodes[ancestor].held_edges.push((source, target));
            nodes[target].entered_from = nodes[target].entered_from.min(ancestor);
        }
    }
    nodes
}

fn representative(nodes: &mut [Node], mut number: usize) -> usize {
    while nodes[number].merged_into != number {
        nodes[number].merged_into = nodes[nodes[number].merged_into].merged_into;
        number = nodes[number].merged_into;
    }
    number
}

/// Merges into `header` all that gets back to it. The nodes after it are done.
fn collapse_loop(nodes: &mut [Node], header: usize) {
    for (source, target) in std::mem::take(&mut nodes[header].held_edges) {
        let target = representative(nodes, target);
        nodes[target].sources.push(source);
    }
    let mut pending = nodes[header].latches.clone();
    while let Some(number) = pending.pop() {
        let member = representative(nodes, number);
        if member == header {
            continue;
        }
        let node = &mut nodes[member];
        (node.header, node.merged_into) = (Some(header), header);
        pending.append(&mut node.sources);
        let (size, entered_from) = (node.size, node.entered_from);
        let head = &mut nodes[header];
        head.size += size;
        head.is_reducible &= entered_from >= header;
        head.entered_from = head.entered_from.min(entered_from);
    }
}
