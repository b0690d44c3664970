//! Removes a store that nothing can read.
//!
//! ```text
//! store %x to [trivial] %a
//! store %y to [trivial] %a     =>    store %y to [trivial] %a
//! ```
//!
//! On every path the memory is overwritten or freed, or the program stops, before anything may
//! read it. With ownership only trivial values qualify, since memory must destroy the others.

use hashbrown::HashSet;
use ir_analysis::{Aliasing, SideEffects, Storage};
use ir_core::inst::Store;
use ir_core::{Editor, FunctionPass, InstId, Opcode, Traits, View};

use crate::tools::blocks::reachable_insts;
use crate::tools::fuel::Fuel;
use crate::tools::location::{Location, Relation, is_marker};
use crate::tools::memory::may_need_value;
use crate::tools::parts::{Part, few_siblings, split_store};
use crate::tools::types::is_loadable;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("dead-store-elimination", "Removes stores that nothing can read", run)
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

/// Each round takes stores apart by one more level of fields.
const MAX_ROUNDS: usize = 4;

enum Fate {
    Dead,
    /// One of these parts is overwritten, so the store is better made of one for each.
    PartlyDead(Vec<Part>),
}

fn run(editor: &mut Editor<'_>) {
    for _ in 0..MAX_ROUNDS {
        let mut has_split = false;
        for (store, fate) in find_all(editor.view()) {
            match fate {
                Fate::Dead => {
                    editor.erase(store.id);
                    editor.count("stores");
                }
                Fate::PartlyDead(parts) => {
                    split_store(editor, store.id, &parts);
                    has_split = true;
                }
            }
        }
        if !has_split {
            break;
        }
    }
}

fn find_all(view: View<'_>) -> Vec<(Store, Fate)> {
    if !view.may_hold(&[Opcode::Store]) {
        return Vec::new();
    }
    let insts = reachable_insts(view, |inst| view.opcode(inst) == Opcode::Store).into_iter();
    let qualifies = |store: &Store| {
        let (types, ty) = (view.types(), view.ty(store.destination).ty());
        if view.has_ownership() { types.is_trivial(ty) } else { is_loadable(types, ty) }
    };
    let stores: Vec<Store> = insts.filter_map(|inst| view.get(inst)).filter(qualifies).collect();
    if stores.is_empty() {
        return Vec::new();
    }
    let (aliasing, mut fuel) = (Aliasing::of(view), Fuel::default());
    let judged = |store| fate(view, &aliasing, &store, &mut fuel).map(|fate| (store, fate));
    stores.into_iter().filter_map(judged).collect()
}

/// Follows every path from `store`; gives nothing if one may read what it stores.
fn fate(view: View<'_>, aliasing: &Aliasing, store: &Store, fuel: &mut Fuel) -> Option<Fate> {
    let (address, home) = (store.destination, view.block_of(store.id));
    let location = Location::of(view, address);
    let (anchors, storage) = (location.anchors(aliasing), aliasing.accesses().storage(address));
    let (mut pending, mut entered) = (vec![(home, view.next(store.id))], HashSet::new());
    fuel.top_up();
    'blocks: while let Some((block, first)) = pending.pop() {
        for inst in std::iter::successors(first, |&inst| view.next(inst)) {
            fuel.spend(1)?;
            let reads = !is_marker(view, inst) && may_need_value(view, aliasing, inst, address);
            if frees(view, aliasing, inst, storage) {
                continue 'blocks;
            }
            if reads || anchors.include_result_of(view, inst) || view.opcode(inst).is(Traits::EXIT)
            {
                return None;
            }
            // A store that is its own reason to go would leave nothing in its place.
            let later = view.get::<Store>(inst).filter(|later| later.id != store.id);
            match later.map(|later| location.relation(view, aliasing, later.destination)) {
                Some(Relation::PartOf(_)) => continue 'blocks,
                Some(Relation::Holds(path)) if block == home && entered.is_empty() => {
                    if let Some(parts) = few_siblings(view, address, path[0]) {
                        return Some(Fate::PartlyDead(parts));
                    }
                }
                _ => {}
            }
        }
        for next in view.successors(block) {
            fuel.spend(1).filter(|()| !anchors.include_argument_of(view, next))?;
            pending.extend(entered.insert(next).then(|| (next, view.first_inst(next))));
        }
    }
    Some(Fate::Dead)
}

/// Whether `inst` gives up `storage` without looking at what is in it.
fn frees(view: View<'_>, aliasing: &Aliasing, inst: InstId, storage: Storage) -> bool {
    match view.opcode(inst) {
        Opcode::DeallocStack => storage == Storage::Stack(view.operand(inst, 0)),
        Opcode::DeallocRef | Opcode::DeallocStackRef | Opcode::DeallocBox => {
            storage.object()
                == Some(aliasing.accesses().reference_root(view, view.operand(inst, 0)))
        }
        _ => false,
    }
}
