//! Moves a value out of a variable that is about to be assigned, as in `root = insert(root, key)`.
//!
//! ```text
//! %old = load [copy] %root                 %old = load [take] %root
//! %new = apply @insert(%old)          =>   %new = apply @insert(%old)
//! store %new to [assign] %root             store %new to [init] %root
//! ```
//!
//! The variable's reference would keep every cell of the value from being unique. Nothing may look
//! at the variable while it is empty. If it is the function's own, a path that does not assign it
//! puts the value back; other code may be reading a global or a property, so there all paths must.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use ir_analysis::{Aliasing, Overlap, is_full_call};
use ir_core::inst::{GlobalAddr, RefElementAddr, Store};
use ir_core::{Editor, Effects, Flag, InstId, MemoryUse, Name, Opcode, Traits, ValueId, View};

use crate::reuse::observers::Observers;
use crate::reuse::paths::MAX_DEPTH;
use crate::tools::blocks::reachable_insts;
use crate::tools::calls::referenced_function;
use crate::tools::fuel::Fuel;
use crate::tools::memory::is_reborrowed;
use crate::tools::parts::Part;

pub(super) struct Take {
    load: InstId,
    /// The variable, without its access markers, and the way from there to what is loaded.
    base: ValueId,
    path: Vec<Part>,
    stores: Vec<InstId>,
    /// The instructions before which the value has to be back.
    returns: Vec<InstId>,
}

/// The loads that can take, from the top down.
pub(super) fn find(view: View<'_>, observers: &Observers) -> Vec<Take> {
    let assigns = view.all_insts().filter_map(|inst| view.get::<Store>(inst));
    let types = assigns.filter(|it| it.flags.has(Flag::Assign)).map(|it| view.ty(it.source));
    let mut types: HashSet<_> = types.collect();
    types.retain(|ty| observers.is_quiet(view.types(), ty.ty()));
    if types.is_empty() {
        return Vec::new();
    }
    let is_candidate = |inst| {
        let reads = match view.opcode(inst) {
            Opcode::Load => view.flags(inst).has(Flag::Copy),
            opcode => opcode == Opcode::LoadBorrow && !is_reborrowed(view, view.result(inst)),
        };
        reads && types.contains(&view.ty(view.result(inst)))
    };
    let insts = reachable_insts(view, is_candidate);
    let mut fuel = Fuel::for_function(&view);
    let search =
        |load| Search { view, aliasing: &Aliasing::of(view), fuel: &mut fuel, load }.run(observers);
    insts.into_iter().filter_map(search).collect()
}

impl Take {
    /// The old result becomes a copy, which the placing of copies then does away with.
    pub fn apply(&self, editor: &mut Editor<'_>) {
        let (old, borrows) =
            (editor.result(self.load), editor.opcode(self.load) == Opcode::LoadBorrow);
        let mut cursor = editor.before(self.load);
        let address =
            self.path.iter().rev().fold(self.base, |whole, part| part.address(&mut cursor, whole));
        let taken = cursor.flag(Flag::Take).load(address);
        let copy = cursor.copy_value(taken);
        let new = if borrows { cursor.begin_borrow(copy) } else { copy };
        let ends = editor.users(old).filter(|&user| editor.opcode(user) == Opcode::EndBorrow);
        for end in ends.collect::<Vec<_>>() {
            editor.after(end).destroy_value(copy);
        }
        editor.replace_inst(self.load, new);
        for &store in &self.stores {
            editor.set_flags(store, Flag::Init.into());
            editor.after(store).destroy_value(taken);
        }
        for &inst in &self.returns {
            editor.before(inst).flag(Flag::Init).store(taken, address);
        }
    }
}

/// How other functions name a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shared {
    Global(Name),
    Property(Name),
}

impl Shared {
    fn named_by(view: View<'_>, inst: InstId) -> Option<Self> {
        let global = view.get::<GlobalAddr>(inst).map(|it| Self::Global(it.global));
        global.or_else(|| {
            Some(Self::Property(view.cx()[view.get::<RefElementAddr>(inst)?.field].name))
        })
    }
}

struct Search<'a> {
    view: View<'a>,
    aliasing: &'a Aliasing,
    fuel: &'a mut Fuel,
    load: InstId,
}

impl Search<'_> {
    fn run(mut self, observers: &Observers) -> Option<Take> {
        let (view, load) = (self.view, self.load);
        let address = view.operand(load, 0);
        let (base, path) = variable(view, address)?;
        let shared = view.def_inst(base).and_then(|def| Shared::named_by(view, def));
        if !shared.map_or_else(
            || self.aliasing.is_private(view, address),
            |_| observers.has_only_plain_deinits(),
        ) {
            return None;
        }
        let mut take = Take { load, base, path, stores: Vec::new(), returns: Vec::new() };
        // The branches that have come to each join, which is entered once all of them have.
        let (mut pending, mut waiting, mut builds) =
            (vec![view.next(load)?], BTreeMap::new(), false);
        while let Some(inst) = pending.pop() {
            self.fuel.spend(1)?;
            if view.get::<Store>(inst).is_some_and(|it| {
                it.flags.has(Flag::Assign)
                    && view.ty(it.destination) == view.ty(address)
                    && self.aliasing.alias(view, it.destination, address) == Overlap::Same
            }) {
                take.stores.push(inst);
            } else if self.ends_other_borrow(inst) {
                return None;
            } else if self.looks(inst) || shared.is_some_and(|it| self.may_reach(inst, it)) {
                take.returns.push(inst);
            } else {
                builds |= view.effects(inst).contains(Effects::ALLOCATE);
                pending.extend(view.next(inst));
                for target in view.edges(inst).map(|edge| view.target(edge)) {
                    let arrived: &mut Vec<InstId> = waiting.entry(target).or_default();
                    arrived.push(inst);
                    self.fuel.spend(arrived.len())?;
                    if view.incoming(target).nth(arrived.len()).is_none() {
                        waiting.remove(&target);
                        pending.extend(view.first_inst(target));
                    }
                }
            }
        }
        take.returns.extend(waiting.into_values().flatten());
        let can_return = |&inst: &InstId| shared.is_none() && view.edges(inst).len() < 2;
        (builds && !take.stores.is_empty() && take.returns.iter().all(can_return)).then_some(take)
    }

    /// Whether `inst` ends a scope that may have lent the variable since before the load.
    fn ends_other_borrow(&self, inst: InstId) -> bool {
        let view = self.view;
        match view.opcode(inst) {
            Opcode::EndApply | Opcode::AbortApply => true,
            Opcode::EndBorrow => view.def_inst(view.operand(inst, 0)).is_none_or(|begin| {
                begin != self.load
                    && (self.looks(begin) || view.opcode(begin) == Opcode::BorrowedFrom)
            }),
            _ => false,
        }
    }

    /// Whether `inst` itself needs the variable to hold its value.
    fn looks(&self, inst: InstId) -> bool {
        let (view, opcode) = (self.view, self.view.opcode(inst));
        let may_be_it = |operand| {
            let value = view.value(operand);
            view.ty(value).is_address()
                && !(view.memory_use(operand) == MemoryUse::Project
                    && view.effects(inst).is_empty())
                && self.aliasing.may_alias(view, value, view.operand(self.load, 0))
        };
        opcode.is(Traits::EXIT)
            || opcode == Opcode::Yield
            || !matches!(opcode, Opcode::BeginAccess | Opcode::EndAccess)
                && view.operands(inst).any(may_be_it)
    }

    /// Whether `start` may run code that gets at `variable` without being passed its address.
    fn may_reach(&mut self, start: InstId, variable: Shared) -> bool {
        let (mut pending, mut seen) = (vec![(self.view, start)], HashSet::new());
        while let Some((view, inst)) = pending.pop() {
            let (opcode, effects) = (view.opcode(inst), view.effects(inst));
            if !is_full_call(opcode) {
                let is_inside = !seen.is_empty();
                if effects == Effects::all()
                    || opcode == Opcode::BuiltinCall
                        && effects.intersects(Effects::READ | Effects::WRITE)
                    || is_inside
                        && (opcode == Opcode::PointerToAddress
                            || Shared::named_by(view, inst) == Some(variable))
                {
                    return true;
                }
                continue;
            }
            let Some(callee) = referenced_function(view, view.operand(inst, 0)) else {
                return true;
            };
            let never_returns =
                || view.results(inst).any(|it| view.types().is_uninhabited(view.ty(it).ty()));
            match view.module.body(callee) {
                Some(body) if seen.insert(callee) => {
                    if self.fuel.spend(body.inst_capacity()).is_none() {
                        return true;
                    }
                    pending.extend(body.function.all_insts().map(|it| (body, it)));
                }
                None if !never_returns() => return true,
                _ => {}
            }
        }
        false
    }
}

/// The variable that `address` lies in, and the steps from there, last first.
fn variable(view: View<'_>, mut address: ValueId) -> Option<(ValueId, Vec<Part>)> {
    let mut path = Vec::new();
    for _ in 0..MAX_DEPTH {
        let Some(def) = view.def_inst(address) else {
            return view.is_parameter(address).then_some((address, path));
        };
        match view.opcode(def) {
            Opcode::AllocStack | Opcode::GlobalAddr | Opcode::RefElementAddr => {
                return Some((address, path));
            }
            Opcode::StructElementAddr | Opcode::TupleElementAddr => {
                path.extend(Part::projected_by(view, def))
            }
            Opcode::BeginAccess => {}
            _ => return None,
        }
        address = view.operand(def, 0);
    }
    None
}
