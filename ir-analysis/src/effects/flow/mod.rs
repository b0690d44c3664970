//! Where the references and addresses of one function go.
//!
//! The nodes of the graph are values; the address of a stack slot or of an indirect parameter
//! stands for what that memory holds. Whatever is stored anywhere else has escaped, so whatever
//! is loaded from there is nothing that has not. The order of instructions is ignored.

mod build;

use ir_core::{Id, ValueId};

use super::Escape;

/// How an address is let out of sight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    #[default]
    None,
    /// To a closure, a coroutine or a phi, none of which outlives the function.
    Lent,
    /// As a pointer.
    Leaked,
}

/// Whose objects a value may refer to directly: one bit for each parameter, and two more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Owners(u32);

impl Owners {
    const LOCAL: Self = Self(1 << 30);
    const GLOBAL: Self = Self(1 << 31);
    /// All later parameters share the bit of this one.
    pub const LAST_PARAMETER: usize = 29;

    fn parameter(position: usize) -> Self {
        Self(1 << position.min(Self::LAST_PARAMETER))
    }

    /// The positions of the parameters among them.
    pub fn parameters(self) -> impl Iterator<Item = usize> {
        let bits = self.0 & (Self::LOCAL.0 - 1);
        let rest = std::iter::successors(Some(bits), |&bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    pub fn has_local(self) -> bool {
        self.0 & Self::LOCAL.0 != 0
    }

    pub fn has_global(self) -> bool {
        self.0 & Self::GLOBAL.0 != 0
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    is_counted: bool,
    escape: Escape,
    exposure: Exposure,
    owners: Owners,
    /// The least node that edges join it to, in either direction.
    group: u32,
}

#[derive(Debug)]
pub(crate) struct Flow {
    nodes: Vec<Node>,
}

impl Flow {
    /// Where the references in `value`, or in the slot or indirect parameter `value`, may end up.
    pub fn escape(&self, value: ValueId) -> Escape {
        self.nodes.get(value.index()).map_or(Escape::Global, |node| node.escape)
    }

    /// What becomes of the address of the slot or indirect parameter `base`.
    pub fn exposure(&self, base: ValueId) -> Exposure {
        self.nodes.get(base.index()).map_or(Exposure::Leaked, |node| node.exposure)
    }

    pub fn owners(&self, value: ValueId) -> Owners {
        self.nodes.get(value.index()).map_or(Owners::GLOBAL, |node| node.owners)
    }

    /// Whether a reference may get from either to the other without escaping.
    pub fn are_connected(&self, first: ValueId, second: ValueId) -> bool {
        let group = |value: ValueId| self.nodes.get(value.index()).map(|node| node.group);
        group(first).zip(group(second)).is_none_or(|(first, second)| first == second)
    }
}
