//! Summarizes all functions bottom-up, and those on a cycle to a fixed point.

use std::collections::VecDeque;

use hashbrown::HashMap;
use ir_core::Module;
use rayon::prelude::*;

use super::declared::{declared_effects, ends_program, parameter_count};
use super::summarize::summarize;
use super::{Behavior, BodyFacts, FunctionEffects};
use crate::CallGraph;
use crate::adjacency::Adjacency;
use crate::calls::Node;

/// A function that is summarized this often is given the worst effects, so that one with very
/// many callees on its own cycle cannot take quadratic time.
const MAX_VISITS: u32 = 24;

type Summary = Option<FunctionEffects>;

/// The summaries of the nodes that some call may ask for.
pub(super) fn summarize_called(module: &Module, graph: &CallGraph) -> Vec<Summary> {
    let mut is_called = vec![false; graph.node_count()];
    for node in 0..graph.node_count() {
        if !matches!(graph.node(node), Node::List(list) if !list.is_complete) {
            graph.successors(node).for_each(|callee| is_called[callee] = true);
        }
    }
    let mut heights = vec![0; graph.node_count()];
    let mut components: Vec<&[usize]> = graph.node_components().iter().map(Vec::as_slice).collect();
    components.retain(|component| component.iter().any(|&node| is_called[node]));
    for &component in &components {
        let below = component.iter().flat_map(|&node| graph.successors(node));
        let height = below.map(|node| heights[node]).max().unwrap_or(0) + 1;
        component.iter().for_each(|&node| heights[node] = height);
    }
    components.sort_by_key(|component| heights[component[0]]);

    let mut summaries = vec![None; graph.node_count()];
    for wave in components.chunk_by(|first, second| heights[first[0]] == heights[second[0]]) {
        let solver = Solver { module, graph, finished: &summaries };
        let solved: Vec<_> =
            wave.par_iter().with_max_len(8).map(|component| solver.solve(component)).collect();
        for (&node, summary) in wave.iter().copied().flatten().zip(solved.into_iter().flatten()) {
            summaries[node] = summary;
        }
    }
    summaries
}

/// The summary of a function that is on no cycle, given those of all that it calls.
pub(super) fn summarize_one(
    module: &Module,
    graph: &CallGraph,
    finished: &[Summary],
    node: usize,
) -> Summary {
    Solver { module, graph, finished }.evaluate(node, &|node| finished[node].as_ref())
}

struct Solver<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    finished: &'a [Summary],
}

impl Solver<'_> {
    fn solve(&self, component: &[usize]) -> Vec<Summary> {
        if !self.graph.is_on_cycle(component[0]) {
            return vec![self.evaluate(component[0], &|node| self.finished[node].as_ref())];
        }
        let members: HashMap<usize, usize> = component.iter().copied().zip(0..).collect();
        let calls = component.iter().enumerate().flat_map(|(caller, &node)| {
            let members = &members;
            self.graph.successors(node).filter_map(move |next| Some((*members.get(&next)?, caller)))
        });
        let callers = Adjacency::new(component.len(), calls);
        let mut current: Vec<_> = component.iter().map(|&node| self.optimistic(node)).collect();
        let (mut visits, mut is_queued) = (vec![0; component.len()], vec![true; component.len()]);
        // A component lists callers before their callees, more or less.
        let mut queue: VecDeque<_> = (0..component.len()).rev().collect();
        while let Some(member) = queue.pop_front() {
            is_queued[member] = false;
            visits[member] += 1;
            let Some(mut joined) = current[member].clone() else { continue };
            let lookup =
                |node| members.get(&node).map_or(&self.finished[node], |&at| &current[at]).as_ref();
            let found =
                (visits[member] <= MAX_VISITS).then(|| self.evaluate(component[member], &lookup));
            joined.join(&found.flatten().unwrap_or_else(|| exhausted(joined.parameters.len())));
            if current[member].as_ref() != Some(&joined) {
                current[member] = Some(joined);
                queue.extend(
                    callers.of(member).filter(|&at| !std::mem::replace(&mut is_queued[at], true)),
                );
            }
        }
        current
    }

    /// Where the fixed point starts. Whatever is on a cycle may recurse forever.
    fn optimistic(&self, node: usize) -> Summary {
        let function = match self.graph.node(node) {
            Node::Function(function) => function,
            Node::List(list) => *list.functions.first().filter(|_| list.is_complete)?,
        };
        Some(FunctionEffects {
            may_diverge: true,
            ..FunctionEffects::none(parameter_count(self.module, function))
        })
    }

    fn evaluate<'a>(
        &self,
        node: usize,
        lookup: &dyn Fn(usize) -> Option<&'a FunctionEffects>,
    ) -> Summary {
        match self.graph.node(node) {
            Node::Function(function) => Some(match self.module.body(function) {
                Some(view) if !ends_program(self.module, function) => {
                    let (facts, of_callee) =
                        (BodyFacts::new(view), |callee| lookup(self.graph.node_of(callee)?));
                    summarize(Behavior { view, facts: &facts, of_callee: &of_callee })
                }
                _ => declared_effects(self.module, function),
            }),
            Node::List(list) if list.is_complete => {
                let mut members = self.graph.successors(node).map(lookup);
                let mut joined = members.next()??.clone();
                for member in members {
                    joined.join(member?);
                }
                Some(joined)
            }
            Node::List(_) => None,
        }
    }
}

fn exhausted(parameter_count: usize) -> FunctionEffects {
    let mut worst = FunctionEffects::worst(parameter_count);
    worst.parameters.iter_mut().for_each(|parameter| parameter.leaks_address = true);
    worst
}
