//! Prints the facts about calls.

use ir_core::{AnalysisPrinter, FunctionId, Module, Record};
use serde_json::json;

use super::site_of;
use crate::calls::full_calls;
use crate::{CallGraph, Callees, DispatchTables};

fn names<'a>(module: &'a Module, functions: &[FunctionId]) -> Vec<&'a str> {
    functions.iter().map(|&id| &module.cx[module.header(id).name]).collect()
}

fn list_text(names: &[&str], is_complete: bool) -> String {
    let words: Vec<_> = names.iter().map(|name| format!("@{name}")).collect();
    match (words.is_empty(), is_complete) {
        (true, true) => "nothing".to_owned(),
        (true, false) => "unknown".to_owned(),
        (false, true) => words.join(" "),
        (false, false) => words.join(" ") + " or unknown",
    }
}

fn call_graph_dot(module: &Module) -> String {
    module.analysis::<CallGraph>().to_dot(module)
}

pub const CALLEES: AnalysisPrinter = AnalysisPrinter {
    prepare: |module| _ = module.analysis::<DispatchTables>(),
    dot: Some(call_graph_dot),
    compute: Some(|view| {
        let callees = view.analysis::<Callees>();
        full_calls(view).for_each(|call| _ = callees.of(view, call));
    }),
    ..AnalysisPrinter::new("callees", "The functions that each call may reach", |view, _| {
        let callees = view.analysis::<Callees>();
        let record = |call| {
            let list = callees.of(view, call);
            let names = names(view.module, &list.functions);
            Record {
                text: format!("{}: {}", site_of(view, call), list_text(&names, list.is_complete)),
                fields: json!({ "line": view.source_line(call), "callees": names, "complete": list.is_complete }),
            }
        };
        full_calls(view).map(record).collect()
    })
};

pub const CALL_GRAPH: AnalysisPrinter = AnalysisPrinter {
    prepare: |module| _ = module.analysis::<CallGraph>(),
    dot: Some(call_graph_dot),
    ..AnalysisPrinter::new(
        "call-graph",
        "What each function calls, and its component, bottom-up",
        |view, _| {
            let graph = view.module.analysis::<CallGraph>();
            let record = |id| {
                let (names, is_complete) =
                    (names(view.module, &graph.callees(id)), !graph.calls_unknown(id));
                let (component, is_recursive) = (graph.component(id), graph.is_recursive(id));
                let recursive = if is_recursive { ", recursive" } else { "" };
                Record {
                    text: format!(
                        "component {component}{recursive}: calls {}",
                        list_text(&names, is_complete)
                    ),
                    fields: json!({
                        "component": component, "recursive": is_recursive, "callees": names, "complete": is_complete,
                    }),
                }
            };
            view.module.find_function(view.name()).map(record).into_iter().collect()
        },
    )
};
