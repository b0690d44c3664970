//! Merges the steps of replacing a counted value in memory into one `store [assign]`.
//!
//! ```text
//! %old = load %a; strong_retain %new; store %new to %a; strong_release %old   (without ownership)
//! %old = load [take] %a; store %new to [init] %a; destroy_value %old          (with it)
//!                                                          =>   store %new to [assign] %a
//! ```
//!
//! The steps may come in any order within a block, and `destroy_addr` may stand for the load and
//! the release. Each moves to the store, so it must be able to cross all that lies between.

use ir_analysis::{Aliasing, Overlap, RcIdentity, SideEffects, Storage};
use ir_core::inst::Store;
use ir_core::types::Fact;
use ir_core::{Editor, Effects, Flag, FunctionPass, InstId, Opcode, Traits, ValueId, View};

use crate::tools::dead::{erase_with_users, sole_real_use};

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "contract-strong-stores",
    "Merges a load, a retain, a store and a release into `store [assign]`",
    run,
)
.lowers()
.prepared_by(SideEffects::prepare);

/// How far from the store its other steps are looked for.
const MAX_DISTANCE: usize = 64;

fn run(editor: &mut Editor<'_>) {
    let view = editor.view();
    let mut stores = view.collect::<Store>();
    stores.retain(|store| {
        let properties = view.types().properties(view.ty(store.source).ty());
        !store.flags.has(Flag::Assign)
            && !store.flags.has(Flag::Volatile)
            && (properties.trivial, properties.copyable) == (Fact::No, Fact::Yes)
    });
    if stores.is_empty() {
        return;
    }
    let (aliasing, roots) = (Aliasing::of(view), view.analysis::<RcIdentity>());
    for store in stores {
        let search =
            Search { view: editor.view(), aliasing: &aliasing, roots: &roots, store: &store };
        let Some(steps) = search.steps() else { continue };
        editor.erase_all(steps.retain);
        erase_with_users(editor, steps.load);
        editor.before(store.id).flag(Flag::Assign).store(store.source, store.destination);
        editor.erase(store.id);
        editor.count("stores");
    }
}

/// What goes with a store.
#[derive(Clone, Copy)]
struct Steps {
    /// Its release is its only user.
    load: InstId,
    /// With ownership, the store consumes its value and there is none.
    retain: Option<InstId>,
}

struct Search<'a> {
    view: View<'a>,
    aliasing: &'a Aliasing,
    roots: &'a RcIdentity,
    store: &'a Store,
}

impl Search<'_> {
    fn steps(&self) -> Option<Steps> {
        let view = self.view;
        let (load, release) = self.above().find_map(|it| Some((it, self.release_after(it)?)))?;
        let writes = |inst| self.aliasing.may_write(view, inst, self.store.destination);
        if self.between(load)?.any(|inst| inst != release && writes(inst)) {
            return None;
        }
        let is_sound = |steps: &Steps| {
            let others = |step| {
                let is_step =
                    |inst| [Some(load), Some(release), steps.retain].contains(&Some(inst));
                Some(self.between(step)?.filter(|&inst| !is_step(inst)).collect::<Vec<_>>())
            };
            let retain_moves = |retain| {
                let is_delayed = view.order(retain) < view.order(self.store.id);
                others(retain).is_some_and(|all| {
                    !all.into_iter().any(|inst| self.stops_retain(inst, is_delayed))
                })
            };
            others(release).is_some_and(|all| all.into_iter().all(|it| self.ignores_release(it)))
                && steps.retain.is_none_or(retain_moves)
        };
        if view.has_ownership() {
            return Some(Steps { load, retain: None }).filter(is_sound);
        }
        let is_retain = |&inst: &InstId| {
            matches!(view.opcode(inst), Opcode::StrongRetain | Opcode::RetainValue)
                && self.roots.root(view.operand(inst, 0)) == self.roots.root(self.store.source)
        };
        let nearest = [self.above().find(is_retain), self.below().find(is_retain)];
        let with = |retain| Steps { load, retain: Some(retain) };
        nearest.into_iter().flatten().map(with).find(is_sound)
    }

    fn above(&self) -> impl Iterator<Item = InstId> + '_ {
        let all = std::iter::successors(Some(self.store.id), |&inst| self.view.prev(inst));
        all.skip(1).take(MAX_DISTANCE)
    }

    fn below(&self) -> impl Iterator<Item = InstId> + '_ {
        let all = std::iter::successors(Some(self.store.id), |&inst| self.view.next(inst));
        all.skip(1).take(MAX_DISTANCE)
    }

    /// The instructions between the store and `step`, if that is near it.
    fn between(&self, step: InstId) -> Option<impl Iterator<Item = InstId>> {
        let is_above = self.view.order(step) < self.view.order(self.store.id);
        let mut near: Vec<_> =
            if is_above { self.above().collect() } else { self.below().collect() };
        near.truncate(near.iter().position(|&inst| inst == step)?);
        Some(near.into_iter())
    }

    /// If `load` takes the old value only to release it, the instruction that does so.
    fn release_after(&self, load: InstId) -> Option<InstId> {
        let view = self.view;
        let is_location = |address: ValueId| {
            let destination = self.store.destination;
            address == destination
                || view.ty(address) == view.ty(destination)
                    && self.aliasing.alias(view, address, destination) == Overlap::Same
        };
        let (opcode, flags) = (view.opcode(load), view.flags(load));
        let takes = opcode == Opcode::Load && flags.iter().all(|flag| flag == Flag::Take);
        if !(takes || opcode == Opcode::DestroyAddr) || !is_location(view.operand(load, 0)) {
            return None;
        }
        let Some(old) = view.results(load).next() else { return Some(load) };
        let release = view.user(sole_real_use(view, old)?);
        let opcode = view.opcode(release);
        (matches!(opcode, Opcode::StrongRelease | Opcode::ReleaseValue | Opcode::DestroyValue)
            && view.flags(release).iter().all(|flag| flag == Flag::NonAtomic))
        .then_some(release)
    }

    /// Whether `inst` may look at the count of the new value, or release it before its retain.
    fn stops_retain(&self, inst: InstId, is_delayed: bool) -> bool {
        let view = self.view;
        let effects = self.aliasing.call_effects(view, inst).map(|callee| callee.visible());
        effects.unwrap_or_else(|| view.effects(inst)).contains(Effects::OBSERVE)
            || is_delayed && self.aliasing.may_release(view, inst, self.store.source)
    }

    /// Whether `inst` neither needs the old value, under any name, nor can be told apart from
    /// coming on the other side of its deinitializer.
    fn ignores_release(&self, inst: InstId) -> bool {
        let view = self.view;
        let is_plain_local = |value: ValueId| {
            view.types().is_trivial(view.ty(value).ty())
                && (!view.ty(value).is_address()
                    || matches!(self.aliasing.accesses().storage(value), Storage::Stack(_))
                        && self.aliasing.is_private(view, value))
        };
        match view.opcode(inst) {
            opcode if opcode.is(Traits::DEBUG) => true,
            Opcode::AllocStack | Opcode::EndBorrow => true,
            Opcode::DeallocStack | Opcode::Load | Opcode::Store => {
                !view.flags(inst).has(Flag::Volatile)
                    && view.operand_values(inst).all(is_plain_local)
            }
            Opcode::EndAccess => view
                .def_inst(view.operand(inst, 0))
                .is_some_and(|begin| !view.effects(begin).contains(Effects::TRAP)),
            // These read an object, or make a reference that only the old value keeps alive.
            Opcode::ClassMethod
            | Opcode::SuperMethod
            | Opcode::ObjCMethod
            | Opcode::ValueMetatype
            | Opcode::ExistentialMetatype
            | Opcode::OpenExistentialRef
            | Opcode::ProjectExistentialBox
            | Opcode::UnownedToRef
            | Opcode::UnmanagedToRef => false,
            _ => view.effects(inst).is_empty(),
        }
    }
}
