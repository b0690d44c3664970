//! Addresses as fields and elements of one another.

use ir_analysis::{Aliasing, Overlap, Storage};
use ir_core::types::MAX_TYPE_DEPTH;
use ir_core::{BlockId, Def, Flag, InstId, Opcode, Ownership, ValueId, View};
use smallvec::SmallVec;

use super::parts::Part;

/// The steps from a value to a part of it, outermost first.
pub type Path = SmallVec<[Part; 4]>;

/// An address, as projections of one that is no projection.
#[derive(Clone, Debug)]
pub struct Location {
    /// The address itself.
    pub address: ValueId,
    root: ValueId,
    path: Path,
}

/// How another location lies to this one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relation {
    /// This one is the part at the path of the other; with an empty path they are the same.
    PartOf(Path),
    /// The other is the part at the path, which is not empty, of this one.
    Holds(Path),
    /// They are apart, or it is not certain how they lie.
    Other,
}

impl Location {
    /// The location of `address`, looking through access markers.
    pub fn of(view: View<'_>, address: ValueId) -> Self {
        let (mut root, mut path) = (address, Path::new());
        for _ in 0..MAX_TYPE_DEPTH {
            let Some(def) = view.def_inst(root) else { break };
            match view.opcode(def) {
                Opcode::StructElementAddr | Opcode::TupleElementAddr => {
                    path.extend(Part::projected_by(view, def));
                }
                Opcode::BeginAccess => {}
                _ => break,
            }
            root = view.operand(def, 0);
        }
        path.reverse();
        Self { address, root, path }
    }

    /// The address that it is a field or element of, or else itself.
    pub fn root(&self) -> ValueId {
        self.root
    }

    /// The steps from the root to it.
    pub fn path(&self) -> &[Part] {
        &self.path
    }

    /// How the memory at `other` lies to this.
    pub fn relation(&self, view: View<'_>, aliasing: &Aliasing, other: ValueId) -> Relation {
        let other = Self::of(view, other);
        let is_same = |(&first, &second): (&Part, &Part)| match (first, second) {
            (Part::Field(a), Part::Field(b)) => view.cx()[a].name == view.cx()[b].name,
            _ => first == second,
        };
        let is_nested = view.ty(self.root) == view.ty(other.root)
            && view.def(self.root) != Def::Undef
            && self.path.iter().zip(&other.path).all(is_same)
            && aliasing.accesses().overlap(view, self.root, other.root) == Overlap::Same;
        match self.path.get(other.path.len()..) {
            _ if !is_nested => Relation::Other,
            Some(rest) => Relation::PartOf(rest.into()),
            None => Relation::Holds(other.path[self.path.len()..].into()),
        }
    }

    /// The borrowed object that this is an `[immutable]` part of. Nothing writes such a part for as
    /// long as the borrow lasts.
    pub fn immutable_owner(&self, view: View<'_>) -> Option<ValueId> {
        let def = view.def_inst(self.root).filter(|&def| view.flags(def).has(Flag::Immutable))?;
        let is_part = matches!(view.opcode(def), Opcode::RefElementAddr | Opcode::RefTailAddr);
        is_part
            .then(|| view.operand(def, 0))
            .filter(|&owner| view.ownership(owner) == Ownership::Guaranteed)
    }

    /// The values that say which memory this is. Once one is defined anew, as in the next turn of
    /// a loop, the same address is other memory.
    pub fn anchors(&self, aliasing: &Aliasing) -> Anchors {
        let access = aliasing.accesses().of(self.address);
        let named_by = match access.storage {
            Storage::Global(_) => None,
            storage => storage.object().or(Some(access.base)),
        };
        Anchors([named_by, Some(self.root).filter(|&root| root != access.base)])
    }
}

/// See [`Location::anchors`].
#[derive(Clone, Copy, Debug)]
pub struct Anchors([Option<ValueId>; 2]);

impl Anchors {
    /// Whether one is a result of `inst`.
    pub fn include_result_of(self, view: View<'_>, inst: InstId) -> bool {
        self.0.iter().flatten().any(|&value| view.def(value) == Def::Result(inst))
    }

    /// Whether one is an argument of `block`.
    pub fn include_argument_of(self, view: View<'_>, block: BlockId) -> bool {
        self.0.iter().flatten().any(|&value| view.def(value) == Def::Argument(block))
    }
}

/// Whether `inst` leaves all memory as it is, although other accesses may not move across it.
pub fn is_marker(view: View<'_>, inst: InstId) -> bool {
    matches!(view.opcode(inst), Opcode::BeginAccess | Opcode::EndAccess)
}
