//! Moves the contents of a box that never outlives its function to the stack.
//!
//! ```text
//! %b = alloc_box ${ var T }           %s = alloc_stack $T
//! %a = project_box %b, 0         =>   …
//! …                                   destroy_addr %s
//! destroy_value %b                    dealloc_stack %s
//! ```
//!
//! All references to the box are in sight, so on each path the last release is known, and the
//! contents are destroyed there. A function that is lent the box, directly or as a closure that is
//! only called, is copied to take the address instead.
//!
//! It also works on raw SIL, where every variable of the source starts out in a box.

mod contents;
mod lifetime;
mod raw;
mod references;
mod rewrite;
mod specialize;

use std::collections::BTreeMap;

use hashbrown::HashMap;
use ir_core::inst::AllocBox;
use ir_core::{FunctionId, InstId, Module, ModuleOutcome, ModulePass, TypedSymbol, ValueId, View};
use lifetime::LocalBox;
use raw::may_optimize;
use rayon::prelude::*;
use references::{Follower, References, receiver};
use specialize::Specializer;

use crate::tools::bodies::edit_bodies;
use crate::tools::ssa::Joins;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "allocbox-to-stack",
    summary: "Moves boxes that do not escape to the stack",
    run,
};

/// What is to change in one function.
struct Plan {
    boxes: Vec<LocalBox>,
    /// In a copy: each box that stands in for a parameter, and the address that it is to be.
    parameters: Vec<(References, InstId, ValueId)>,
    /// The calls and closures that are to use a copy.
    calls: Vec<(InstId, TypedSymbol)>,
}

#[expect(clippy::unnecessary_wraps, reason = "the signature is that of a module pass")]
fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let plan = |&id: &FunctionId| Some((id, Plan::of(module.body(id)?, &[])?));
    let mut pending: Vec<(FunctionId, Plan)> = ids.par_iter().filter_map(plan).collect();
    pending.reverse();
    // No body changes until every copy has been made.
    let (mut specializer, mut plans, mut changed) =
        (Specializer::default(), HashMap::new(), Vec::new());
    while let Some((id, mut plan)) = pending.pop() {
        if plan.request_copies(module, id, &mut specializer).is_some() {
            plans.insert(id, plan);
            changed.push(id);
        }
        for draft in specializer.drafts.drain(..) {
            let plan = module.body(draft.id).and_then(|body| Plan::of(body, &draft.stand_ins));
            pending
                .push((draft.id, plan.expect("a copy lets a box escape that its original kept")));
        }
    }
    if !changed.is_empty() {
        edit_bodies(module, &changed, |editor, id| rewrite::carry_out(editor, &plans[&id]));
    }
    Ok(changed)
}

impl Plan {
    fn of(view: View<'_>, stand_ins: &[(ValueId, ValueId)]) -> Option<Self> {
        let allocs: Vec<InstId> = view.collect::<AllocBox>().iter().map(|alloc| alloc.id).collect();
        if allocs.is_empty() || !may_optimize(view) {
            return None;
        }
        let joins = Joins::new(view);
        let mut follower = Follower::default();
        let mut plan = Self { boxes: Vec::new(), parameters: Vec::new(), calls: Vec::new() };
        for &(cell, address) in stand_ins {
            plan.parameters.push((follower.follow(view, cell)?, view.def_inst(cell)?, address));
        }
        // The stand-ins are the first instructions.
        for &alloc in &allocs[stand_ins.len()..] {
            let references = follower.follow(view, view.result(alloc));
            plan.boxes
                .extend(references.and_then(|found| LocalBox::of(view, &joins, alloc, found)));
        }
        (!plan.boxes.is_empty() || !stand_ins.is_empty()).then_some(plan)
    }

    fn request_copies(
        &mut self,
        module: &mut Module,
        id: FunctionId,
        specializer: &mut Specializer,
    ) -> Option<()> {
        let view = module.body(id)?;
        let own = self.boxes.iter().map(|local| &local.references);
        let mut wanted = BTreeMap::<InstId, (FunctionId, Vec<usize>)>::new();
        for references in own.chain(self.parameters.iter().map(|(references, ..)| references)) {
            for &loan in &references.loans {
                let (callee, index) = receiver(view, loan)?;
                wanted.entry(view.user(loan)).or_insert((callee, Vec::new())).1.push(index);
            }
        }
        for (call, (callee, mut indices)) in wanted {
            indices.sort_unstable();
            self.calls.push((call, specializer.request(module, callee, indices)?));
        }
        Some(())
    }
}
