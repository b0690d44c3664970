//! Places within one storage.

use hashbrown::HashMap;
use ir_core::{Imm, InstId, Name, Opcode, Type, View};
use smallvec::SmallVec;

/// Paths stop growing here, so that comparing and printing them takes constant time.
const MAX_DEPTH: u8 = 32;

/// One step from a value in memory to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Projection {
    /// A stored property of a struct.
    Field(Name),
    /// An element of a tuple.
    Element(u32),
    /// The payload of an enum's case.
    Payload(Name),
    /// What an existential or a block holds, or an element of a pack or vector.
    Contents,
}

impl Projection {
    pub(super) fn of(view: View<'_>, inst: InstId) -> Self {
        match (view.opcode(inst), view.imms(inst)) {
            (Opcode::StructElementAddr, &[Imm::Member(field)]) => {
                Self::Field(view.cx()[field].name)
            }
            (Opcode::TupleElementAddr, &[Imm::Index(index)]) => Self::Element(index),
            (_, &[Imm::Member(case)]) => Self::Payload(view.cx()[case].name),
            _ => Self::Contents,
        }
    }

    fn is_apart_from(self, other: Self) -> bool {
        match (self, other) {
            (Self::Field(first), Self::Field(second)) => first != second,
            (Self::Element(first), Self::Element(second)) => first != second,
            _ => false,
        }
    }
}

/// How far from the base of its storage a path starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offset {
    /// So many elements; 0 unless it is indexed.
    Elements(i64),
    /// An unknown number of whole elements.
    SomeElements,
    /// Any number of bytes.
    Anywhere,
}

/// A place within a storage: an offset, and then [`crate::Accesses::projections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessPath {
    /// Where it starts.
    pub offset: Offset,
    /// The type that the offset counts in, and that the first projection applies to.
    element: Type,
    /// The type at its end.
    target: Type,
    /// The last projection, in the function's [`PathTable`].
    last: Option<u32>,
    depth: u8,
    /// Whether a cast or the limit on depth has made its extent uncertain.
    is_blurred: bool,
}

impl AccessPath {
    pub(super) fn whole(ty: Type) -> Self {
        let offset = Offset::Elements(0);
        Self { offset, element: ty, target: ty, last: None, depth: 0, is_blurred: false }
    }

    pub(super) fn anywhere(ty: Type) -> Self {
        Self { offset: Offset::Anywhere, is_blurred: true, ..Self::whole(ty) }
    }

    /// Whether it is the start of its storage, without any projection.
    pub fn is_empty(self) -> bool {
        self.offset == Offset::Elements(0) && self.last.is_none()
    }

    /// Indexing a part leaves that part, as code that walks a homogeneous tuple does.
    pub(super) fn indexed(self, index: Option<i64>) -> Self {
        let offset = match (self.offset, index) {
            (_, Some(0)) => return self,
            _ if self.last.is_some() || self.is_blurred => return Self::anywhere(self.target),
            (Offset::Elements(start), Some(index)) => {
                start.checked_add(index).map_or(Offset::SomeElements, Offset::Elements)
            }
            _ => Offset::SomeElements,
        };
        Self { offset, ..self }
    }

    pub(super) fn cast(self, target: Type) -> Self {
        if target == self.target {
            self
        } else if self.is_empty() && !self.is_blurred {
            Self::whole(target)
        } else {
            Self { target, is_blurred: true, ..self }
        }
    }
}

/// How the memory at one address is related to that at another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// They share nothing.
    Disjoint,
    /// They are the same memory.
    Same,
    /// The second is a part of the first.
    Contains,
    /// The first is a part of the second.
    Within,
    /// They may share memory.
    Unknown,
}

/// A projection and the type that it gives.
type Step = (Projection, Type);

/// The sequences of projections in one function, as a trie.
#[derive(Debug, Default)]
pub(super) struct PathTable {
    nodes: Vec<(Option<u32>, Step)>,
    numbers: HashMap<(Option<u32>, Step), u32>,
}

impl PathTable {
    pub fn project(
        &mut self,
        path: AccessPath,
        projection: Projection,
        target: Type,
    ) -> AccessPath {
        if path.depth == MAX_DEPTH {
            return AccessPath { target, is_blurred: true, ..path };
        }
        let node = (path.last, (projection, target));
        let number = *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        });
        AccessPath { target, last: Some(number), depth: path.depth + 1, ..path }
    }

    pub fn steps(&self, path: AccessPath) -> SmallVec<[Step; 8]> {
        let node = |number: Option<u32>| Some(self.nodes[number? as usize]);
        let nodes = std::iter::successors(node(path.last), |&(parent, _)| node(parent));
        let mut steps: SmallVec<_> = nodes.map(|(_, step)| step).collect();
        steps.reverse();
        steps
    }

    /// How two paths in the same storage are related.
    pub fn overlap(&self, first: AccessPath, second: AccessPath) -> Overlap {
        let comparable = first.element == second.element && first.element != Type::UNKNOWN;
        if !comparable || first.is_blurred || second.is_blurred {
            return Overlap::Unknown;
        }
        let mut is_certain = match (first.offset, second.offset) {
            (Offset::Elements(first), Offset::Elements(second)) if first != second => {
                return Overlap::Disjoint;
            }
            (Offset::Elements(_), Offset::Elements(_)) => true,
            _ => false,
        };
        for (one, other) in self.steps(first).into_iter().zip(self.steps(second)) {
            if one.0.is_apart_from(other.0) {
                return Overlap::Disjoint;
            } else if one != other {
                return Overlap::Unknown;
            }
            is_certain &= one.0 != Projection::Contents;
        }
        match first.depth.cmp(&second.depth) {
            _ if !is_certain => Overlap::Unknown,
            std::cmp::Ordering::Less => Overlap::Contains,
            std::cmp::Ordering::Equal => Overlap::Same,
            std::cmp::Ordering::Greater => Overlap::Within,
        }
    }
}
