//! Erases the functions that nothing can call.
//!
//! A function lives if other files or the runtime may call it, if a table, global or attribute
//! names it, or if a living function refers to it.

use hashbrown::{HashMap, HashSet};
use ir_core::{Diagnostic, FunctionId, IdSet, Item, Module, ModulePass, ScopeId, ScopeParent};

use super::linkage::has_unseen_callers;
use crate::tools::variables::variable_of;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "sil-deadfuncelim",
    summary: "Erases the functions that nothing can call",
    run,
};

fn run(module: &mut Module, ids: &[FunctionId]) -> Result<Vec<FunctionId>, Vec<Diagnostic>> {
    let mut doomed = IdSet::default();
    for &id in ids.iter().filter(|&&id| !has_unseen_callers(module, module.header(id))) {
        doomed.insert(id);
    }
    let mut pending: Vec<_> = module.functions().filter(|&id| !doomed.contains(id)).collect();
    let mut names = module.functions_named_at_top_level();
    loop {
        let named = names.drain(..).filter_map(|name| module.find_function(name));
        pending.extend(named.filter(|&id| doomed.remove(id)));
        let Some(id) = pending.pop() else { break };
        if let Some(view) = module.body(id) {
            names.extend(view.all_insts().flat_map(|inst| view.functions_named_by(inst)));
        }
    }
    if doomed.iter().next().is_some() {
        module.erase_functions(|id| doomed.contains(id));
        erase_unused_scopes(module);
    }
    Ok(Vec::new())
}

fn erase_unused_scopes(module: &mut Module) {
    let scope =
        |item: &Item| if let Item::Scope(scope) = item { Some((scope.id, *scope)) } else { None };
    let mut unused: HashMap<_, _> = module.items().iter().filter_map(scope).collect();
    // The text of a body that was not read may name any scope.
    let is_unread =
        |id| matches!(module.header(id).implementation, ir_core::Implementation::Unread(_));
    if unused.is_empty() || module.functions().any(is_unread) {
        return;
    }
    let initializers = module.globals().filter_map(|(_, global)| global.initializer.as_deref());
    let bodies = module.bodies().map(|(_, view)| view.function).chain(initializers);
    let mut used = HashSet::<ScopeId>::new();
    for view in bodies.map(|function| ir_core::View { module, function }) {
        for inst in view.all_insts() {
            let declared = variable_of(view, inst).and_then(|it| module.cx[it].declared?.scope);
            used.extend(view.debug_info(inst).scope.into_iter().chain(declared));
        }
    }
    let mut pending: Vec<_> = used.into_iter().collect();
    while let Some(id) = pending.pop() {
        if let Some(scope) = unused.remove(&id) {
            pending.extend(scope.inlined_at);
            if let ScopeParent::Scope(parent) = scope.parent {
                pending.push(parent);
            }
        }
    }
    module.erase_scopes(|id| unused.contains_key(&id));
}
