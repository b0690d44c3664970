//! Builds a value where it is going, rather than in a temporary that it is then moved out of.
//!
//! ```text
//! %t = alloc_stack $T
//! apply %make(%t)                          %d = struct_element_addr %s, #S.field
//! %d = struct_element_addr %s, #S.field => apply %make(%d)
//! copy_addr [take] %t to [init] %d
//! dealloc_stack %t
//! ```
//!
//! The destination is empty at the move. If nothing touches it from the first use of the
//! temporary on, it is empty all that time, and nothing can see it being filled early.

use hashbrown::HashSet;
use ir_analysis::{Aliasing, Dominators, SideEffects};
use ir_core::inst::{AllocStack, CopyAddr};
use ir_core::{Editor, Flag, FunctionPass, InstId, MemoryUse, Opcode, Traits, ValueId, View};

use crate::tools::fuel::Fuel;
use crate::tools::memory::may_need_value;
use crate::tools::projections::Hoist;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("temp-lvalue-opt", "Builds values in place of moving them there", run)
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

/// A slot that is used within one block, and last by a move out of it.
struct Staging {
    alloc: InstId,
    first_use: InstId,
    copy: CopyAddr,
    deallocs: Vec<InstId>,
}

fn run(editor: &mut Editor<'_>) {
    for (staging, hoist) in choose(editor.view()) {
        hoist.apply(editor);
        editor.erase_all(staging.deallocs.into_iter().chain([staging.copy.id]));
        editor.replace_inst(staging.alloc, staging.copy.destination);
        editor.count("temporaries");
    }
}

/// None goes into another, and the move of one touches its destination, so they do not overlap.
fn choose(view: View<'_>) -> Vec<(Staging, Hoist)> {
    let slots = view.collect::<AllocStack>();
    let candidates: Vec<_> = slots.iter().filter_map(|alloc| Staging::of(view, alloc)).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let (aliasing, dominators) = (Aliasing::of(view), view.analysis::<Dominators>());
    let (mut removed, mut filled, mut fuel) = (HashSet::new(), HashSet::new(), Fuel::default());
    let mut plan = |staging: &Staging| {
        let (slot, destination) = (view.result(staging.alloc), staging.copy.destination);
        let base = aliasing.accesses().of(destination).base;
        let is_free = base != slot && !removed.contains(&base) && !filled.contains(&slot);
        (is_free && dominators.is_reachable(view.block_of(staging.copy.id))).then_some(())?;
        fuel.top_up();
        let hoist = Hoist::plan(view, &dominators, destination, staging.first_use, &mut fuel)?;
        let from_first = std::iter::successors(Some(staging.first_use), |&inst| view.next(inst));
        for inst in from_first.take_while(|&inst| inst != staging.copy.id) {
            let touches = may_need_value(view, &aliasing, inst, destination)
                || aliasing.may_write(view, inst, destination);
            fuel.spend(1).filter(|()| !touches)?;
        }
        removed.insert(slot);
        filled.insert(base);
        Some(hoist)
    };
    candidates
        .into_iter()
        .filter_map(|staging| plan(&staging).map(|hoist| (staging, hoist)))
        .collect()
}

impl Staging {
    fn of(view: View<'_>, alloc: &AllocStack) -> Option<Self> {
        let slot = view.result(alloc.id);
        let is_move = |copy: &CopyAddr| {
            copy.source == slot
                && [Flag::Take, Flag::Init].iter().all(|&flag| view.flags(copy.id).has(flag))
        };
        let is_anonymous = alloc.variable.is_none() && view.flags(alloc.id).is_empty();
        let mut copies =
            view.users(slot).filter(|_| is_anonymous).filter_map(|user| view.get(user));
        let copy: CopyAddr = copies.find(is_move)?;
        let (mut first_use, mut deallocs) = (copy.id, Vec::new());
        let mut addresses: Vec<ValueId> = vec![slot];
        while let Some(address) = addresses.pop() {
            for operand in view.uses(address).filter(|&operand| view.user(operand) != copy.id) {
                let user = view.user(operand);
                match (view.opcode(user), view.memory_use(operand)) {
                    (Opcode::DeallocStack, _) => {
                        deallocs.push(user);
                        continue;
                    }
                    (opcode, _) if opcode.is(Traits::BEGINS_SCOPE) => return None,
                    (Opcode::PartialApply | Opcode::MarkDependence, _) | (_, MemoryUse::Escape) => {
                        return None;
                    }
                    (_, MemoryUse::Project) => addresses.extend(view.results(user)),
                    _ => {}
                }
                let is_before = view.block_of(user) == view.block_of(copy.id)
                    && view.order(user) < view.order(copy.id);
                is_before.then_some(())?;
                first_use = std::cmp::min_by_key(first_use, user, |&inst| view.order(inst));
            }
        }
        Some(Self { alloc: alloc.id, first_use, copy, deallocs })
    }
}
