//! Places the copies and destroys of immutable data anew.
//!
//! ```text
//! %tail = load [copy] (field of %list)          %tail = load_borrow (field of %list)
//! apply @length(%tail)                     =>   apply @length(%tail)
//!
//! %new = apply @insert(%tree)              =>   %new = apply @insert_owning_0(%tree)
//! destroy_value %tree
//! ```
//!
//! A part of a value is borrowed for as long as the value is there. A value that is owned dies as
//! soon as only its parts are needed, and its last use takes it over. Data that a guaranteed
//! parameter holds lives as long as it did. The lifetime of any other changes, so it must be
//! [quiet](super::observers).

mod forest;
mod gather;
mod holdings;
mod late_stores;
mod phis;
mod plan;
mod rewrite;
mod takes;
mod variants;
mod wishes;

use std::collections::{BTreeMap, BTreeSet};

use ir_core::{
    FunctionId, Module, ModuleOutcome, ModulePass, Opcode, Release, Stage, View, may_optimize,
};
use rayon::prelude::*;

use self::forest::Forest;
use self::plan::Plan;
use self::variants::{Originals, Variant};
use self::wishes::Wishes;
use super::observers::Observers;
use crate::tools::bodies::{change_bodies, edit_bodies};
use crate::tools::scopes::Scopes;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "place-copies",
    summary: "Borrows immutable data while it lasts, and hands it over at its last use",
    run,
};

/// Once the variants have so many instructions more than the module had, they call no new ones.
const MAX_GROWTH: usize = 20_000;

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let observers = module.analysis::<Observers>();
    let has_cells = |view: View<'_>| view.may_hold(&[Opcode::ProjectBox, Opcode::RefElementAddr]);
    // Where nothing is quiet, all that is left to do is to borrow from the cells of parameters.
    let has_quiet_types = observers.may_have_quiet_types(module);
    let has_work = |view| (has_quiet_types || has_cells(view)) && is_eligible(view);
    let ids: &Vec<_> =
        &ids.par_iter().copied().filter(|&id| module.body(id).is_some_and(has_work)).collect();
    let mut changed = prepare(module, ids, &observers);
    let mut forests = forests_of(module, ids, &observers);
    let mut wishes = Wishes::of(module, &forests);
    let (originals, mut scopes) = (Originals::of(module, &wishes), None);
    let mut made = BTreeSet::<Variant>::new();
    let mut room = MAX_GROWTH + size_of(module, ids);
    while !forests.is_empty() {
        let ids: Vec<FunctionId> = forests.keys().copied().collect();
        let outcomes = edit_bodies(module, &ids, |editor, id| {
            let plan = Plan::of(editor.view(), &forests[&id], &wishes)?;
            let detours = rewrite::rewrite(editor, &plan);
            detours.iter().for_each(|detour| originals.redirect(editor, detour));
            Some((id, detours))
        });
        let mut created = Vec::new();
        for (id, detours) in outcomes.into_iter().flatten() {
            changed.push(id);
            for variant in detours.iter().map(|it| it.variant).filter(|&it| made.insert(it)) {
                let scopes = scopes.get_or_insert_with(|| Scopes::of(module));
                created.extend(originals.create(module, scopes, variant));
            }
        }
        room = room.saturating_sub(size_of(module, &created));
        if room == 0 {
            wishes = Wishes::default();
        }
        forests = forests_of(module, &created, &observers);
        changed.extend(created);
    }
    changed.sort_unstable();
    changed.dedup();
    Ok(changed)
}

fn is_eligible(view: View<'_>) -> bool {
    view.has_ownership()
        && may_optimize(view)
        && view.stage() != Stage::Raw
        && view.module.dialect.release != Release::Swift5
        && !view.has_opaque_values()
}

/// Gets the references out of the way that memory holds for no reason, and gives what has changed.
fn prepare(module: &mut Module, ids: &[FunctionId], observers: &Observers) -> Vec<FunctionId> {
    // One after the other, since the first to need the effects of all functions computes them.
    let find = |&id: &FunctionId| Some((id, takes::find(module.body(id)?, observers)));
    let takes: BTreeMap<FunctionId, _> = ids.iter().filter_map(find).collect();
    change_bodies(module, ids, |editor, id| {
        takes[&id].iter().for_each(|take| take.apply(editor));
        late_stores::run(editor, observers);
    })
}

fn size_of(module: &Module, ids: &[FunctionId]) -> usize {
    ids.iter().filter_map(|&id| module.body(id)).map(|view| view.all_insts().count()).sum()
}

fn forests_of(
    module: &Module,
    ids: &[FunctionId],
    observers: &Observers,
) -> BTreeMap<FunctionId, Forest> {
    let forest = |&id: &FunctionId| {
        let view = module.body(id)?;
        let mut forest = Forest::of(view, observers)?;
        phis::settle_families(view, &mut forest)?;
        forest.families.values().any(|family| family.is_managed).then_some((id, forest))
    };
    ids.par_iter().filter_map(forest).collect()
}
