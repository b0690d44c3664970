//! The call graph.

use std::fmt::Write;

use hashbrown::{HashMap, HashSet};
use ir_core::graph::strongly_connected_components;
use ir_core::{Changes, FunctionId, Id, Module, ModuleAnalysis, View};
use rayon::prelude::*;

use super::{Callee, CalleeList, Callees, Dispatch, DispatchTables, full_calls};
use crate::adjacency::Adjacency;

/// A function, or a callee list. With a node for each list, many calls of one method with many
/// overrides add their numbers of edges, and do not multiply them.
pub(crate) enum Node<'a> {
    Function(FunctionId),
    List(&'a CalleeList),
}

/// Which functions each function may call.
#[derive(Debug)]
pub struct CallGraph {
    function_count: usize,
    lists: Vec<CalleeList>,
    list_nodes: HashMap<Dispatch, usize>,
    callees: Adjacency,
    calls_unknown: Vec<bool>,
    /// The strongly connected components, bottom-up.
    components: Vec<Vec<usize>>,
    component_of: Vec<usize>,
}

impl ModuleAnalysis for CallGraph {
    /// Any edit may change which value a call takes its callee from.
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(module: &Module) -> Self {
        let (calls, tables): (Vec<_>, _) = rayon::join(
            || module.par_bodies().map(|(id, view)| (id, distinct_callees(view))).collect(),
            || module.analysis::<DispatchTables>(),
        );
        let function_count = module.function_capacity();
        let (mut dispatches, mut list_nodes, mut edges) = (Vec::new(), HashMap::new(), Vec::new());
        let mut calls_unknown = vec![true; function_count];
        for (caller, callees) in &calls {
            calls_unknown[caller.index()] = callees.contains(&Callee::Unknown);
            let node_of = |callee: &Callee| match *callee {
                Callee::Direct(function) => Some(function.index()),
                Callee::Dispatched(dispatch) => {
                    Some(*list_nodes.entry(dispatch).or_insert_with(|| {
                        dispatches.push(dispatch);
                        function_count + dispatches.len() - 1
                    }))
                }
                Callee::Unknown => None,
            };
            edges.extend(callees.iter().filter_map(node_of).map(|node| (caller.index(), node)));
        }
        let lists: Vec<_> =
            dispatches.into_par_iter().map(|it| tables.resolve(module, it)).collect();
        for &(caller, node) in edges.iter().filter(|edge| edge.1 >= function_count) {
            calls_unknown[caller] |= !lists[node - function_count].is_complete;
        }
        for (node, list) in (function_count..).zip(&lists) {
            edges.extend(list.functions.iter().map(|function| (node, function.index())));
        }
        let node_count = function_count + lists.len();
        let callees = Adjacency::new(node_count, edges.iter().copied());
        let components = strongly_connected_components(node_count, |node| callees.of(node));
        let mut component_of = vec![0; node_count];
        for (position, component) in components.iter().enumerate() {
            component.iter().for_each(|&node| component_of[node] = position);
        }
        Self { function_count, lists, list_nodes, callees, calls_unknown, components, component_of }
    }
}

/// What the calls of a function go to, each once.
fn distinct_callees(view: View<'_>) -> Vec<Callee> {
    const FEW: usize = 8;
    let (callees, mut seen) = (view.analysis::<Callees>(), HashSet::new());
    let mut distinct = Vec::new();
    for callee in full_calls(view).map(|call| callees.callee(view, call)) {
        // Most functions call only a few others, which are quicker to compare than to hash.
        let few = &distinct[..distinct.len().min(FEW)];
        if !few.contains(&callee) && (few.len() < FEW || seen.insert(callee)) {
            distinct.push(callee);
        }
    }
    distinct
}

impl CallGraph {
    /// The functions of the module that `caller` may call, in the module's order.
    pub fn callees(&self, caller: FunctionId) -> Vec<FunctionId> {
        let mut functions = Vec::new();
        for node in self.successors(caller.index()) {
            match self.node(node) {
                Node::Function(function) => functions.push(function),
                Node::List(list) => functions.extend(list.functions.iter()),
            }
        }
        functions.sort_unstable();
        functions.dedup();
        functions
    }

    /// Whether `caller` may call more than [`Self::callees`], or has no body that tells.
    pub fn calls_unknown(&self, caller: FunctionId) -> bool {
        self.calls_unknown[caller.index()]
    }

    /// The sets of functions that call each other, each after all that it calls.
    pub fn components(&self) -> impl Iterator<Item = Vec<FunctionId>> + '_ {
        let functions = |component: &Vec<usize>| {
            let members = component.iter().filter(|&&node| node < self.function_count);
            Some(members.map(|&node| FunctionId::new(node)).collect::<Vec<_>>())
                .filter(|ids| !ids.is_empty())
        };
        self.components.iter().filter_map(functions)
    }

    /// A number that functions share if they call each other, and that is less for a callee.
    pub fn component(&self, function: FunctionId) -> usize {
        self.component_of[function.index()]
    }

    /// Whether `function` lies on a cycle of known calls.
    pub fn is_recursive(&self, function: FunctionId) -> bool {
        self.is_on_cycle(function.index())
    }

    /// The graph for Graphviz. A function without a body is dashed; `?` is unknown code.
    pub fn to_dot(&self, module: &Module) -> String {
        let quoted = |id| format!("{:?}", &module.cx[module.header(id).name]);
        let mut dot = "digraph calls {\n  node [shape=box];\n".to_owned();
        for caller in module.functions() {
            let (name, has_body) = (quoted(caller), module.body(caller).is_some());
            _ = writeln!(dot, "  {name}{};", if has_body { "" } else { " [style=dashed]" });
            for callee in self.callees(caller) {
                _ = writeln!(dot, "  {name} -> {};", quoted(callee));
            }
            if has_body && self.calls_unknown(caller) {
                _ = writeln!(dot, "  {name} -> \"?\" [style=dashed];");
            }
        }
        dot + "}\n"
    }

    pub(crate) fn node_count(&self) -> usize {
        self.component_of.len()
    }

    pub(crate) fn node(&self, node: usize) -> Node<'_> {
        match node.checked_sub(self.function_count) {
            Some(list) => Node::List(&self.lists[list]),
            None => Node::Function(FunctionId::new(node)),
        }
    }

    /// The node of `callee`, unless that is unknown or newer than the graph.
    pub(crate) fn node_of(&self, callee: Callee) -> Option<usize> {
        match callee {
            Callee::Direct(function) => {
                Some(function.index()).filter(|&node| node < self.function_count)
            }
            Callee::Dispatched(dispatch) => self.list_nodes.get(&dispatch).copied(),
            Callee::Unknown => None,
        }
    }

    pub(crate) fn successors(&self, node: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        self.callees.of(node)
    }

    pub(crate) fn is_on_cycle(&self, node: usize) -> bool {
        self.components[self.component_of[node]].len() > 1
            || self.successors(node).any(|next| next == node)
    }

    pub(crate) fn node_components(&self) -> &[Vec<usize>] {
        &self.components
    }
}
