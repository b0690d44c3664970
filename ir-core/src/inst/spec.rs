//! An instruction that is not in a function.

use smallvec::SmallVec;

use super::{Flags, Imm, Opcode};
use crate::{BlockId, ValueId, Written};

/// A short list of values.
pub type ValueList = SmallVec<[ValueId; 4]>;

/// A block and the arguments that a branch passes to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The block.
    pub block: BlockId,
    /// The arguments.
    pub args: ValueList,
}

impl Target {
    /// A branch to `block` with `args`.
    pub fn new(block: BlockId, args: impl IntoIterator<Item = ValueId>) -> Self {
        Self { block, args: args.into_iter().collect() }
    }
}

impl From<BlockId> for Target {
    fn from(block: BlockId) -> Self {
        Self::new(block, [])
    }
}

/// Everything that makes up an instruction, in the order of its row's fields.
///
/// Take one from [`crate::Function::spec`], change it, and give it to [`crate::Cursor::insert`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstSpec {
    /// Which instruction.
    pub opcode: Opcode,
    /// Its flags.
    pub flags: Flags,
    /// Its operands, ending with the arguments of its branches.
    pub operands: ValueList,
    /// Its other fields.
    pub imms: SmallVec<[Imm; 4]>,
    /// Its successors, each with the number of arguments that it gets.
    pub edges: SmallVec<[(BlockId, u32); 2]>,
    /// The types of its results. If this is empty, the row's type rule gives them.
    pub results: SmallVec<[Written; 2]>,
}

/// An [`InstSpec`] that borrows its lists, and leaves out the results.
#[derive(Clone, Copy)]
pub(crate) struct InstParts<'a> {
    pub opcode: Opcode,
    pub flags: Flags,
    pub operands: &'a [ValueId],
    pub imms: &'a [Imm],
    pub edges: &'a [(BlockId, u32)],
}

impl InstSpec {
    #[inline]
    pub(crate) fn parts(&self) -> InstParts<'_> {
        let Self { opcode, flags, operands, imms, edges, .. } = self;
        InstParts { opcode: *opcode, flags: *flags, operands, imms, edges }
    }

    /// An instruction with no fields yet.
    pub fn new(opcode: Opcode) -> Self {
        Self {
            opcode,
            flags: Flags::default(),
            operands: SmallVec::new(),
            imms: SmallVec::new(),
            edges: SmallVec::new(),
            results: SmallVec::new(),
        }
    }
}
