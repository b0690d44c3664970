//! The functions that only one place calls, which leave no copy behind when they are inlined.

use ir_core::{Changes, FunctionId, IdMap, IdSet, Linkage, Module, ModuleAnalysis, Opcode, View};
use rayon::prelude::*;

use super::linkage::has_unseen_callers;

pub(super) struct SoleCalls(IdSet<FunctionId>);

impl SoleCalls {
    pub fn include(&self, callee: FunctionId) -> bool {
        self.0.contains(callee)
    }
}

impl ModuleAnalysis for SoleCalls {
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(module: &Module) -> Self {
        let is_candidate = |&id: &FunctionId| {
            let header = module.header(id);
            matches!(header.effective_linkage(), Linkage::Private | Linkage::Hidden)
                && module.body(id).is_some()
                && !has_unseen_callers(module, header)
        };
        let mut sole = IdSet::default();
        module.functions().filter(is_candidate).for_each(|id| _ = sole.insert(id));
        if sole.iter().next().is_none() {
            return Self(sole);
        }
        let uses = module.par_bodies().flat_map_iter(|(_, view)| uses_of(view, &sole));
        let mut counts = IdMap::<FunctionId, usize>::default();
        uses.collect::<Vec<_>>().into_iter().for_each(|(id, count)| counts[id] += count);
        let named = module.functions_named_at_top_level();
        named
            .into_iter()
            .filter_map(|name| module.find_function(name))
            .for_each(|id| counts[id] = 0);
        module.functions().filter(|&id| counts[id] != 1).for_each(|id| _ = sole.remove(id));
        Self(sole)
    }
}

/// Each mention of one of `functions`, with how many uses it has. Any but a plain reference counts
/// as several.
fn uses_of(view: View<'_>, functions: &IdSet<FunctionId>) -> Vec<(FunctionId, usize)> {
    let count = |inst| match view.opcode(inst) {
        Opcode::FunctionRef => view.uses(view.result(inst)).take(2).count(),
        _ => 2,
    };
    let mentions =
        view.all_insts().flat_map(|inst| view.functions_named_by(inst).map(move |it| (inst, it)));
    mentions
        .filter_map(|(inst, name)| Some((view.module.find_function(name)?, inst)))
        .filter(|&(id, _)| functions.contains(id))
        .map(|(id, inst)| (id, count(inst)))
        .collect()
}
