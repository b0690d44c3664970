//! The memory that `load_borrow` and `store_borrow` borrow, and the writes that touch it.
//!
//! Two addresses count as overlapping only if they surely do: if one is reached from the other,
//! or both from one root, by the same projections.

use hashbrown::HashMap;
use ir_analysis::lifetime::lifetime_ends;
use ir_core::{BlockId, Flag, IdMap, Imm, InstId, MemoryUse, Opcode, OperandId, ValueId, View};
use smallvec::SmallVec;

use super::lifetimes::{Lifetime, Lifetimes};
use super::sets::{Set, Sets};

/// Projections below this depth are not followed, which bounds the work for one address.
const MAX_DEPTH: u32 = 64;
/// How many of the places that may flow into one reborrow are watched.
const MAX_PLACES_PER_SCOPE: usize = 16;

/// How one place is reached from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    /// A field, element or global, by its name or position.
    Named(Opcode, Imm),
    /// An element at an offset.
    Indexed(ValueId),
}

#[derive(Default)]
struct Place {
    /// The place that this is a part of.
    whole: Option<usize>,
    depth: u32,
    /// The contents that are borrowed from exactly here.
    here: Set,
    /// Those, and the ones that are borrowed from a part.
    inside: Set,
}

/// The places of one function. An object has one too, as the root of its fields.
#[derive(Default)]
pub(super) struct Places {
    places: Vec<Place>,
    by_value: IdMap<ValueId, Option<u32>>,
    by_step: HashMap<(Option<usize>, Step), usize>,
    by_scope: HashMap<ValueId, SmallVec<[usize; 2]>>,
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

    pub fn of(view: View<'_>, order: &[BlockId], lifetimes: &[Lifetime]) -> Self {
        let by_value = IdMap::filled(view.value_capacity(), None);
        let mut places = Self { by_value, ..Self::default() };
        for inst in order.iter().flat_map(|&block| view.insts(block)) {
            if let Some(place) = places.derive(view, inst) {
                places.by_value[view.result(inst)] = Some(place as u32);
            }
        }
        let mut pending = Vec::new();
        for &Lifetime { value, .. } in lifetimes {
            pending.extend(Self::borrowed_address(view, value).map(|at| (value, places.at(at))));
        }
        while let Some((scope, place)) = pending.pop() {
            let known = places.by_scope.entry(scope).or_default();
            if known.len() < MAX_PLACES_PER_SCOPE && !known.contains(&place) {
                known.push(place);
                let reborrows = lifetime_ends(view, scope).filter_map(|end| view.phi_fed_by(end));
                pending.extend(reborrows.map(|reborrow| (reborrow, place)));
            }
        }
        places
    }

    /// The place of `value`, which is a new root unless it has one.
    fn at(&mut self, value: ValueId) -> usize {
        *self.by_value[value].get_or_insert_with(|| {
            self.places.push(Place::default());
            self.places.len() as u32 - 1
        }) as usize
    }

    /// The place of the result of `inst`, if it follows from an operand or a name.
    fn derive(&mut self, view: View<'_>, inst: InstId) -> Option<usize> {
        use Opcode::*;
        let opcode = view.opcode(inst);
        let named = || Some(Step::Named(opcode, *view.imms(inst).first()?));
        let (step, is_part) = match opcode {
            GlobalAddr => return Some(self.step(None, named()?, false)),
            StructElementAddr | TupleElementAddr => (named()?, true),
            RefElementAddr | RefTailAddr | ProjectBox => (named()?, false),
            IndexAddr => (Step::Indexed(view.operand(inst, 1)), false),
            StoreBorrow => return Some(self.at(view.operand(inst, 1))),
            BeginBorrow | CopyValue | MoveValue | Upcast | UncheckedRefCast | BorrowedFrom => {
                return Some(self.at(view.operand(inst, 0)));
            }
            TailAddr | VectorBaseAddr => return None,
            _ => {
                let first = view.operands(inst).next()?;
                let is_same =
                    view.results(inst).len() == 1 && view.memory_use(first) == MemoryUse::Project;
                return is_same.then(|| self.at(view.value(first)));
            }
        };
        let from = self.at(view.operand(inst, 0));
        (self.places[from].depth < MAX_DEPTH).then(|| self.step(Some(from), step, is_part))
    }

    fn step(&mut self, from: Option<usize>, step: Step, is_part: bool) -> usize {
        *self.by_step.entry((from, step)).or_insert_with(|| {
            let whole = from.filter(|_| is_part);
            let depth = whole.map_or(0, |whole| self.places[whole].depth + 1);
            self.places.push(Place { whole, depth, ..Place::default() });
            self.places.len() - 1
        })
    }

    /// Whether `scope` borrows memory.
    pub fn is_borrowed_by(&self, scope: ValueId) -> bool {
        self.by_scope.contains_key(&scope)
    }

    /// Notes at each place which contents are borrowed from it.
    pub fn watch(&mut self, lifetimes: &Lifetimes, sets: &mut Sets) {
        for (number, scope) in lifetimes.all.iter().enumerate() {
            let Some(contents) = lifetimes.contents_of(number) else { continue };
            for &place in &self.by_scope[&scope.value] {
                self.places[place].here = sets.with(self.places[place].here, contents);
                let mut next = Some(place);
                while let Some(place) = next.map(|place| &mut self.places[place]) {
                    place.inside = sets.with(place.inside, contents);
                    next = place.whole;
                }
            }
        }
    }

    /// The borrowed contents that `operand` overwrites, destroys or frees.
    pub fn changed_by(&self, view: View<'_>, operand: OperandId, sets: &mut Sets) -> Set {
        let Some(place) = self.by_value[view.value(operand)].filter(|_| changes(view, operand))
        else {
            return Set::EMPTY;
        };
        let place = &self.places[place as usize];
        let wholes = std::iter::successors(place.whole, |&whole| self.places[whole].whole);
        wholes.fold(place.inside, |all, whole| sets.union(all, self.places[whole].here))
    }
}

fn changes(view: View<'_>, operand: OperandId) -> bool {
    use MemoryUse::*;
    match view.memory_use(operand) {
        Project => {
            let user = view.opcode(view.user(operand));
            matches!(user, Opcode::InitEnumDataAddr | Opcode::InitExistentialAddr)
        }
        None | Read | Escape => false,
        Modify => view.opcode(view.user(operand)) != Opcode::MarkDependenceAddr,
        Take | Init | Assign | TakeOnSuccess | InitOnSuccess | InitOnError | Dealloc => true,
    }
}
