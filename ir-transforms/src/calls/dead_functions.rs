//! Erases the functions that nothing can call.
//!
//! A function lives if other files or the runtime may call it, if a table, global or attribute
//! names it, or if a living function refers to it.

use hashbrown::HashSet;
use ir_core::{
    FunctionHeader, FunctionId, IdSet, Implementation, Item, Module, ModuleOutcome, ModulePass,
    ScopeParent, View,
};
use rayon::prelude::*;

use super::linkage::has_unseen_callers;
use crate::tools::scopes::Scopes;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "sil-deadfuncelim",
    summary: "Erases the functions that nothing can call",
    run,
};

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let (unseen, named): (Vec<_>, _) = rayon::join(
        || ids.par_iter().filter(|&&id| !has_unseen_callers(module, module.header(id))).collect(),
        || module.functions_named_at_top_level(),
    );
    let mut doomed = IdSet::default();
    unseen.into_iter().for_each(|&id| _ = doomed.insert(id));
    for id in named.into_iter().filter_map(|name| module.find_function(name)) {
        doomed.remove(id);
    }
    let mut living: Vec<_> = module.functions().filter(|&id| !doomed.contains(id)).collect();
    while !living.is_empty() {
        let doomed_callees = |view: View<'_>| -> Vec<FunctionId> {
            let names = view.all_insts().flat_map(|inst| view.functions_named_by(inst));
            names
                .filter_map(|it| module.find_function(it))
                .filter(|&it| doomed.contains(it))
                .collect()
        };
        let bodies = living.par_iter().filter_map(|&id| module.body(id));
        living = bodies.flat_map_iter(doomed_callees).collect();
        living.retain(|&id| doomed.remove(id));
    }
    if doomed.iter().next().is_some() {
        erase(module, &doomed);
    }
    Ok(Vec::new())
}

/// Erases functions, and the debug scopes that only they have used.
fn erase(module: &mut Module, doomed: &IdSet<FunctionId>) {
    let scopes = Scopes::of(module);
    let initializers = module.globals().filter_map(|(_, global)| global.initializer.as_deref());
    let bodies = module.bodies().filter(|&(id, _)| !doomed.contains(id)).map(|(_, view)| view);
    let living = bodies.chain(initializers.map(|function| View { module, function }));
    let living: Vec<View<'_>> = living.collect();
    let used: Vec<_> =
        living.into_par_iter().flat_map_iter(|view| scopes.used_by(view)).map(|it| it.id).collect();
    let mut used: HashSet<_> = used.into_iter().collect();
    // The text of a body that was not read may name any scope.
    let keeps_all = module
        .functions()
        .any(|id| matches!(module.header(id).implementation, Implementation::Unread(_)));
    let mut described = IdSet::default();
    for item in module.items() {
        if let Item::Scope(scope) = item
            && (keeps_all || used.contains(&scope.id))
        {
            used.insert(scope.id);
            if let ScopeParent::Function(parent) = scope.parent {
                module
                    .find_function(parent.name)
                    .into_iter()
                    .for_each(|id| _ = described.insert(id));
            }
        }
    }
    // Swift reads the scope of inlined code only if its function is declared.
    let declaration = |id| FunctionHeader {
        linkage: None,
        attributes: Vec::new(),
        effects: Vec::new(),
        implementation: Implementation::External,
        ..module.header(id).clone()
    };
    let declarations: Vec<_> =
        described.iter().filter(|&id| doomed.contains(id)).map(declaration).collect();
    module.erase_functions(|id| doomed.contains(id));
    module.erase_scopes(|id| !used.contains(&id));
    declarations.into_iter().for_each(|header| _ = module.add_function(header));
}
