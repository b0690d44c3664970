//! Walks back from a load to what put the value there.

use hashbrown::HashSet;
use ir_analysis::{Aliasing, Storage};
use ir_core::inst::Load;
use ir_core::{BlockId, Flag, InstId, Opcode, ValueId, View};

use crate::tools::fuel::Fuel;
use crate::tools::location::{Anchors, Location, Path, Relation, is_marker};
use crate::tools::memory::may_need_value;
use crate::tools::parts::{Part, elements, few_siblings};
use crate::tools::types::{is_copyable, is_loadable};

/// A store or load of memory of which the load in question reads the part at `path`.
pub(super) struct Supplier {
    pub inst: InstId,
    pub path: Path,
}

pub(super) enum Finding {
    /// Each path to the load comes last by one of these.
    Known(Vec<Supplier>),
    /// The same, for a load that takes the value. Each path from them leads to the load, unread.
    Undone(Vec<Supplier>),
    /// One of these parts is known, so the load is better made of one for each.
    InParts(Vec<Part>),
    /// The load takes a part of what this store puts in, which is better made of one for each part.
    StoredWhole(InstId, Vec<Part>),
}

enum Step {
    Passed,
    Supplies(Path),
    StoresPart(Part),
}

struct Search<'a> {
    view: View<'a>,
    aliasing: &'a Aliasing,
    load: &'a Load,
    location: Location,
    anchors: Anchors,
    takes: bool,
    /// Set while only loads through the same borrow count, between which nothing can write.
    immutable_owner: Option<ValueId>,
}

pub(super) fn search(
    view: View<'_>,
    aliasing: &Aliasing,
    load: &Load,
    fuel: &mut Fuel,
) -> Option<Finding> {
    let location = Location::of(view, load.address);
    let (anchors, takes) = (location.anchors(aliasing), view.flags(load.id).has(Flag::Take));
    let immutable_owner = location.immutable_owner(view).filter(|_| !takes);
    let mut search = Search { view, aliasing, load, location, anchors, takes, immutable_owner };
    walk(&search, fuel).or_else(|| search.immutable_owner.take().and_then(|_| walk(&search, fuel)))
}

fn walk(search: &Search<'_>, fuel: &mut Fuel) -> Option<Finding> {
    let Search { view, load, anchors, takes, .. } = *search;
    // A lexical variable keeps its value alive for longer than the value alone would be.
    if takes && search.is_in_lexical_slot() {
        return None;
    }
    fuel.top_up();
    let home = view.block_of(load.id);
    let (mut suppliers, mut entered) = (Vec::new(), HashSet::<BlockId>::new());
    let mut pending = vec![(home, view.prev(load.id))];
    'blocks: while let Some((block, last)) = pending.pop() {
        for inst in std::iter::successors(last, |&inst| view.prev(inst)) {
            fuel.spend(1)?;
            match search.step(inst)? {
                Step::Passed if inst == load.id => continue 'blocks,
                Step::Passed => {}
                Step::Supplies(path) if takes && !path.is_empty() => {
                    let is_plain =
                        view.opcode(inst) == Opcode::Store && view.flags(inst).has(Flag::Init);
                    let whole = (is_plain && block == home).then(|| view.operand(inst, 1))?;
                    return Some(Finding::StoredWhole(inst, few_siblings(view, whole, path[0])?));
                }
                Step::Supplies(path) => {
                    suppliers.push(Supplier { inst, path });
                    continue 'blocks;
                }
                Step::StoresPart(part) => {
                    return search.in_parts(part).filter(|_| block == home || !takes);
                }
            }
        }
        if block == view.entry() || anchors.include_argument_of(view, block) {
            return None;
        }
        for before in view.predecessors(block) {
            fuel.spend(1)?;
            pending.extend(entered.insert(before).then(|| (before, view.terminator(before))));
        }
    }
    if !takes {
        return (!suppliers.is_empty()).then_some(Finding::Known(suppliers));
    }
    let supplying: HashSet<_> = suppliers.iter().map(|one| view.block_of(one.inst)).collect();
    let is_on_the_way =
        |next| next == home || entered.contains(&next) && !supplying.contains(&next);
    let has_no_way_out = entered.iter().all(|&block| view.successors(block).all(is_on_the_way));
    (has_no_way_out && !suppliers.is_empty()).then_some(Finding::Undone(suppliers))
}

impl Search<'_> {
    /// What `inst` means for the load; nothing if it hides the value.
    fn step(&self, inst: InstId) -> Option<Step> {
        let (view, address) = (self.view, self.load.address);
        let (opcode, flags) = (view.opcode(inst), view.flags(inst));
        if self.anchors.include_result_of(view, inst) {
            return None;
        }
        if let Some(owner) = self.immutable_owner.filter(|_| inst != self.load.id) {
            let loaded =
                matches!(opcode, Opcode::Load | Opcode::LoadBorrow).then(|| view.operand(inst, 0));
            if loaded
                .is_none_or(|other| Location::of(view, other).immutable_owner(view) != Some(owner))
            {
                return (!view.results(inst).any(|result| result == owner)).then_some(Step::Passed);
            }
        }
        let accessed = match opcode {
            // Around a loop the load finds itself. Only a value with ownership needs a new copy.
            Opcode::Load if inst == self.load.id && !self.takes && !flags.has(Flag::Copy) => {
                return Some(Step::Passed);
            }
            Opcode::Store => Some(view.operand(inst, 1)),
            Opcode::Load if !flags.has(Flag::Take) => Some(view.operand(inst, 0)),
            Opcode::LoadBorrow if !self.takes => Some(view.operand(inst, 0)),
            _ => None,
        };
        let is_known = |&other: &_| is_loadable(view.types(), view.ty(other).ty());
        let relation = accessed
            .filter(is_known)
            .map(|other| self.location.relation(view, self.aliasing, other));
        match relation {
            Some(Relation::PartOf(path)) => {
                return self.can_supply(inst).then_some(Step::Supplies(path));
            }
            Some(Relation::Holds(path)) if opcode == Opcode::Store => {
                return Some(Step::StoresPart(path[0]));
            }
            _ => {}
        }
        let interferes = if self.takes {
            may_need_value(view, self.aliasing, inst, address)
                || self.aliasing.may_write(view, inst, address)
                || view.opcode(inst).is(ir_core::Traits::EXIT)
        } else {
            !is_marker(view, inst) && self.aliasing.may_write(view, inst, address)
        };
        (!interferes).then_some(Step::Passed)
    }

    fn can_supply(&self, inst: InstId) -> bool {
        let (view, address) = (self.view, self.load.address);
        let is_store = view.opcode(inst) == Opcode::Store;
        // The old value is destroyed after the store, and its deinitializer may store again.
        let is_exclusive = || {
            let access = self.aliasing.accesses().of(view.operand(inst, 1));
            access.scope.is_some_and(|scope| !view.flags(scope).has(Flag::Unsafe))
                || access.storage.is_exclusive_argument(view)
                || self.aliasing.is_private(view, address)
        };
        let stays = !is_store || !view.flags(inst).has(Flag::Assign) || is_exclusive();
        stays && (self.takes || is_copyable(view, address))
    }

    fn is_in_lexical_slot(&self) -> bool {
        let Storage::Stack(slot) = self.aliasing.accesses().storage(self.load.address) else {
            return false;
        };
        self.view.def_inst(slot).is_some_and(|alloc| self.view.flags(alloc).has(Flag::Lexical))
    }

    /// Splitting must not turn one copy into several.
    fn in_parts(&self, stored: Part) -> Option<Finding> {
        let (view, types) = (self.view, self.view.types());
        let elements = elements(types, view.ty(self.load.address).ty())?;
        let counted = elements.iter().filter(|&&element| !types.is_trivial(element)).count();
        let parts = few_siblings(view, self.load.address, stored)?;
        (counted <= 1 || !view.flags(self.load.id).has(Flag::Copy))
            .then_some(Finding::InParts(parts))
    }
}
