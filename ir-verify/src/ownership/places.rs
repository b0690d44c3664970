//! The memory that `load_borrow` and `store_borrow` borrow, and the writes that touch it.
//!
//! Two addresses count as overlapping only if they surely do: if they are in one storage, and the
//! path of one begins with that of the other.

use std::sync::Arc;

use hashbrown::HashMap;
use ir_analysis::lifetime::lifetime_ends;
use ir_analysis::sets::{Set, Sets};
use ir_analysis::{Accesses, Offset, Projection, Storage};
use ir_core::types::Convention;
use ir_core::{Flag, MemoryUse, Opcode, OperandId, ValueId, View};
use smallvec::SmallVec;

use super::lifetimes::{Lifetime, Lifetimes};

/// How many of the addresses that may flow into one reborrow are watched.
const MAX_ADDRESSES_PER_SCOPE: usize = 16;

/// One step on the way to a place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    /// To an element of a storage.
    Element(Storage, i64),
    /// To where this address points, which is at an unknown offset in its storage.
    Address(ValueId),
    /// To all that the box with this reference root holds.
    Box(ValueId),
    /// From the place of this number to a part of it.
    Part(usize, Projection),
}

/// The contents that are borrowed from one place.
#[derive(Clone, Copy, Default)]
struct Place {
    whole: Set,
    whole_or_in_part: Set,
}

/// The borrowed places of one function, and those that they are parts of.
pub(super) struct Places {
    accesses: Arc<Accesses>,
    places: Vec<Place>,
    by_step: HashMap<Step, usize>,
    addresses: HashMap<ValueId, SmallVec<[ValueId; 2]>>,
}

impl Places {
    /// The address that the instruction defining `scope` borrows from or lends to.
    pub fn borrowed_address(view: View<'_>, scope: ValueId) -> Option<ValueId> {
        let def = view.def_inst(scope)?;
        match view.opcode(def) {
            Opcode::LoadBorrow if !view.flags(def).has(Flag::Unchecked) => {
                Some(view.operand(def, 0))
            }
            Opcode::StoreBorrow => Some(view.operand(def, 1)),
            _ => None,
        }
    }

    /// Finds the addresses that each scope borrows, through reborrows too.
    pub fn of(view: View<'_>, lifetimes: &[Lifetime]) -> Self {
        let borrow = |it: &Lifetime| Some((it.value, Self::borrowed_address(view, it.value)?));
        let mut pending: Vec<_> = lifetimes.iter().filter_map(borrow).collect();
        let mut addresses = HashMap::<_, SmallVec<_>>::new();
        while let Some((scope, address)) = pending.pop() {
            let known = addresses.entry(scope).or_default();
            if known.len() < MAX_ADDRESSES_PER_SCOPE && !known.contains(&address) {
                known.push(address);
                let reborrows = lifetime_ends(view, scope).filter_map(|end| view.phi_fed_by(end));
                pending.extend(reborrows.map(|reborrow| (reborrow, address)));
            }
        }
        Self { accesses: view.analysis(), places: Vec::new(), by_step: HashMap::new(), addresses }
    }

    /// Whether `scope` borrows memory.
    pub fn is_borrowed_by(&self, scope: ValueId) -> bool {
        self.addresses.contains_key(&scope)
    }

    /// The first step to `address`, and the parts that follow.
    fn route(&self, address: ValueId) -> (Step, impl Iterator<Item = Projection> + use<>) {
        let access = self.accesses.of(address);
        let first = match access.path.offset {
            Offset::Elements(index) => Step::Element(access.storage, index),
            _ => Step::Address(address),
        };
        let parts = self.accesses.projections(access.path);
        (first, parts.filter(move |_| matches!(first, Step::Element(..))))
    }

    /// Notes at each place which contents are borrowed from it.
    pub fn watch(&mut self, lifetimes: &Lifetimes, sets: &mut Sets) {
        for (number, scope) in lifetimes.all.iter().enumerate() {
            let Some(contents) = lifetimes.contents_of(number) else { continue };
            for address in self.addresses[&scope.value].clone() {
                if let Storage::Box { object, .. } = self.accesses.storage(address) {
                    self.enter(Step::Box(object), contents, sets);
                }
                let (first, parts) = self.route(address);
                let mut position = self.enter(first, contents, sets);
                for part in parts {
                    position = self.enter(Step::Part(position, part), contents, sets);
                }
                self.places[position].whole = sets.with(self.places[position].whole, contents);
            }
        }
    }

    /// Notes that `contents` lie in the place that `step` leads to, and gives its number.
    fn enter(&mut self, step: Step, contents: usize, sets: &mut Sets) -> usize {
        let position = *self.by_step.entry(step).or_insert_with(|| {
            self.places.push(Place::default());
            self.places.len() - 1
        });
        let inside = &mut self.places[position].whole_or_in_part;
        *inside = sets.with(*inside, contents);
        position
    }

    /// The borrowed contents that `operand` overwrites, destroys or frees.
    pub fn changed_by(&self, view: View<'_>, operand: OperandId, sets: &mut Sets) -> Set {
        let mut changed = Set::EMPTY;
        // Any reference to a box may be the last, whose end destroys what it holds.
        if matches!(view.opcode(view.user(operand)), Opcode::DestroyValue | Opcode::DeallocBox) {
            let cell = Step::Box(self.accesses.reference_root(view, view.value(operand)));
            return self.by_step.get(&cell).map_or(changed, |&it| self.places[it].whole_or_in_part);
        }
        if !changes(view, operand) {
            return changed;
        }
        let (mut step, mut parts) = self.route(view.value(operand));
        while let Some(&position) = self.by_step.get(&step) {
            let place = self.places[position];
            let Some(part) = parts.next() else {
                return sets.union(changed, place.whole_or_in_part);
            };
            changed = sets.union(changed, place.whole);
            step = Step::Part(position, part);
        }
        changed
    }
}

fn changes(view: View<'_>, operand: OperandId) -> bool {
    use MemoryUse::*;
    let user = view.user(operand);
    match view.memory_use(operand) {
        None | Read => false,
        Project => match view.opcode(user) {
            Opcode::BeginAccess => !view.flags(user).has(Flag::Read),
            opcode => matches!(opcode, Opcode::InitEnumDataAddr | Opcode::InitExistentialAddr),
        },
        Escape => {
            let captured = view
                .operand_position(operand)
                .filter(|_| view.opcode(user) == Opcode::PartialApply);
            captured.and_then(|at| view.argument_convention(user, at)) == Some(Convention::Inout)
        }
        Modify => view.opcode(user) != Opcode::MarkDependenceAddr,
        Take | Init | Assign | TakeOnSuccess | InitOnSuccess | InitOnError | Dealloc => true,
    }
}
