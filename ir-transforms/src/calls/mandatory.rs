//! Inlines `[transparent]` functions, also where they are called through closures or boxes.
//!
//! Callees are finished first. A cycle of calls among them could never be inlined, and is an
//! error. Functions that double at each level are inlined only until a limit is reached.

use ir_core::graph::strongly_connected_components;
use ir_core::{
    Diagnostic, Editor, Findings, FunctionFlag, FunctionId, Id, IdSet, InstId, Module,
    ModuleOutcome, ModulePass, View, may_optimize,
};

use super::devirtualize::devirtualize;
use super::inliner::inline_calls;
use crate::simplify_cfg::merge::absorb_successor;
use crate::tools::calls::{full_calls, referenced_function};
use crate::tools::closures::origin;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "mandatory-inlining",
    summary: "Inlines transparent functions, and reports cycles among them",
    run,
};

/// The module may grow by this many instructions, and by `GROWTH` times its size.
const ALLOWANCE: usize = 200_000;
const GROWTH: usize = 10;

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    check_for_cycles(module)?;
    let mut chosen = IdSet::default();
    ids.iter().for_each(|&id| _ = chosen.insert(id));
    let size: usize = module.bodies().map(|(_, view)| view.inst_capacity()).sum();
    let mut budget = ALLOWANCE + GROWTH * size;
    let tables = module.analysis();
    let mut changed = Vec::new();
    for id in bottom_up(module).into_iter().filter(|&id| chosen.contains(id)) {
        if !module.body(id).is_some_and(may_optimize) {
            continue;
        }
        let changes = module.edit(id, |editor| {
            devirtualize(editor, &tables);
            inline_calls(editor, |_, site| {
                let left = budget.checked_sub(site.template.size);
                left.filter(|_| is_transparent(site.callee)).map(|left| budget = left).is_some()
            });
            merge_blocks(editor);
            editor.changes()
        });
        changed.extend(changes.filter(|changes| !changes.is_empty()).map(|_| id));
    }
    Ok(changed)
}

/// Joins the blocks that run one after the other, as those around an inlined body do.
fn merge_blocks(editor: &mut Editor<'_>) {
    for block in editor.reverse_postorder() {
        while editor.has_block(block) && absorb_successor(editor, block).is_some() {}
    }
}

fn is_transparent(view: View<'_>) -> bool {
    view.header().is_some_and(|header| header.has(FunctionFlag::Transparent))
}

/// The functions, each after those that it refers to.
fn bottom_up(module: &Module) -> Vec<FunctionId> {
    let referred = |index| {
        let view = module.body(FunctionId::new(index));
        let names = view.into_iter().flat_map(|view| {
            view.function.all_insts().flat_map(move |inst| view.functions_named_by(inst))
        });
        names.filter_map(|name| module.find_function(name)).map(Id::index).collect::<Vec<_>>()
    };
    let components = strongly_connected_components(module.function_capacity(), referred);
    components.into_iter().flatten().map(FunctionId::new).collect()
}

/// The calls in the function at `index`, if it is transparent, with the indices of their callees.
fn calls_of_transparent(module: &Module, index: usize) -> Vec<(InstId, usize)> {
    let Some(view) = module.body(FunctionId::new(index)).filter(|&view| is_transparent(view))
    else {
        return Vec::new();
    };
    let callee =
        |call| Some((call, referenced_function(view, origin(view, call)?.function)?.index()));
    full_calls(view).into_iter().filter_map(callee).collect()
}

fn check_for_cycles(module: &Module) -> Result<(), Vec<Diagnostic>> {
    let calls: Vec<_> =
        (0..module.function_capacity()).map(|it| calls_of_transparent(module, it)).collect();
    let mut errors = Vec::new();
    for mut cycle in
        strongly_connected_components(calls.len(), |it| calls[it].iter().map(|call| call.1))
    {
        cycle.sort_unstable();
        let closing = calls[cycle[0]].iter().find(|call| cycle.binary_search(&call.1).is_ok());
        let Some((&(call, callee), view)) = closing.zip(module.body(FunctionId::new(cycle[0])))
        else {
            continue;
        };
        let name = |index| &module.cx[module.header(FunctionId::new(index)).name];
        let mut findings = Findings::new(view);
        let message =
            format!("the transparent function @{} would be inlined into itself", name(cycle[0]));
        findings
            .error("transparent-cycle", call, message)
            .here(format!("this calls @{}", name(callee)))
            .help("remove `[transparent]` from one function of the cycle");
        errors.extend(findings.finish());
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
