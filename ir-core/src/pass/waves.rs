//! Orders functions bottom-up, for passes that read the bodies of callees.

use rayon::prelude::*;

use crate::graph::strongly_connected_components;
use crate::{FunctionId, Id, Module};

/// `ids` in waves. A function refers only to those of earlier waves, and of its own cycle.
pub(super) fn bottom_up_waves(module: &Module, ids: &[FunctionId]) -> Vec<Vec<FunctionId>> {
    let referred = |index| -> Vec<usize> {
        let Some(view) = module.body(FunctionId::new(index)) else { return Vec::new() };
        let names = view.all_insts().flat_map(|inst| view.functions_named_by(inst));
        names.filter_map(|name| module.find_function(name)).map(Id::index).collect()
    };
    let callees: Vec<Vec<usize>> =
        (0..module.function_capacity()).into_par_iter().map(referred).collect();
    let mut heights = vec![0; callees.len()];
    for component in
        strongly_connected_components(callees.len(), |caller| callees[caller].iter().copied())
    {
        // The members' own heights are still 0, so they do not count.
        let below = component
            .iter()
            .flat_map(|&caller| &callees[caller])
            .map(|&callee| heights[callee])
            .max();
        component.iter().for_each(|&member| heights[member] = below.unwrap_or(0) + 1);
    }
    let mut ids = ids.to_vec();
    ids.sort_by_key(|id| heights[id.index()]);
    ids.chunk_by(|a, b| heights[a.index()] == heights[b.index()]).map(<[_]>::to_vec).collect()
}
