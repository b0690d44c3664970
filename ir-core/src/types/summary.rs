//! What a type holds anywhere inside, worked out once when it is interned.

use super::{FunctionType, TypeKind};
use crate::{Context, Id, Name, types::Wrapper};

/// How deep types may nest. Every walk over a type recurses, so this bounds the stack.
pub const MAX_TYPE_DEPTH: usize = 200;

/// How many nodes a type may have when written out. Aliases can double a type at each step.
pub const MAX_TYPE_SIZE: usize = 1_000_000;

bitflags::bitflags! {
    /// The kinds of type that occur in a type.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Contains: u8 {
        /// A name that is not resolved, or not declared.
        const NAME = 1;
        /// A generic parameter that the type does not bind itself.
        const PARAM = 1 << 1;
        /// An opened existential or pack element, which an instruction defines.
        const LOCAL_ARCHETYPE = 1 << 2;
        /// The dynamic `Self` of a method.
        const DYNAMIC_SELF = 1 << 3;
        /// [`crate::Type::UNKNOWN`].
        const UNKNOWN = 1 << 4;
    }
}

/// Facts about a whole type that spare a walk over it.
#[derive(Clone, Copy, Debug)]
pub struct TypeSummary {
    /// The kinds of type that occur in it.
    pub contains: Contains,
    depth: u16,
    size: u32,
    /// A Bloom filter of the free names in it.
    names: u64,
}

pub(super) fn name_bit(name: Name) -> u64 {
    1 << (name.index() % 64)
}

impl TypeSummary {
    pub(crate) fn of(kind: &TypeKind, cx: &Context) -> Self {
        let (contains, names) = match kind {
            TypeKind::Unknown => (Contains::UNKNOWN, 0),
            TypeKind::Named { name, .. } => (Contains::NAME, name_bit(*name)),
            TypeKind::Param(name) => (Contains::PARAM, name_bit(*name)),
            TypeKind::Opened { .. } | TypeKind::PackElement { .. } => {
                (Contains::LOCAL_ARCHETYPE, 0)
            }
            TypeKind::Wrapped(Wrapper::DynamicSelf, _) => (Contains::DYNAMIC_SELF, 0),
            _ => (Contains::empty(), 0),
        };
        let mut summary = Self { contains, depth: 1, size: 1, names };
        kind.for_each_child(|child| {
            let child = cx.summary(child);
            summary.contains |= child.contains;
            summary.names |= child.names;
            summary.depth = summary.depth.max(child.depth + 1);
            summary.size = summary.size.saturating_add(child.size);
        });
        if let Some(free) = free_types_of_binder(kind) {
            summary.contains -= Contains::PARAM;
            summary.names = 0;
            for child in free.iter().map(|&ty| cx.summary(ty)) {
                summary.contains |= child.contains;
                summary.names |= child.names;
            }
        }
        summary
    }

    /// How many nodes the type has when written out.
    pub(super) fn size(self) -> u32 {
        self.size
    }

    pub(crate) fn is_too_large(self) -> bool {
        usize::from(self.depth) > MAX_TYPE_DEPTH || self.size as usize > MAX_TYPE_SIZE
    }

    /// Whether any name of the filter `names` may occur free in the type.
    pub(super) fn may_mention(self, names: u64) -> bool {
        self.names & names != 0
    }
}

/// For a type with a signature of its own, the children that lie outside that signature.
fn free_types_of_binder(kind: &TypeKind) -> Option<&[crate::Type]> {
    match kind {
        TypeKind::Function(function) => match &**function {
            FunctionType { generics: Some(_), .. } => Some(&[]),
            FunctionType { pattern: Some(pattern), .. } => Some(&pattern.args),
            _ => None,
        },
        TypeKind::Box(cell) if cell.generics.is_some() => Some(&cell.args),
        _ => None,
    }
}
