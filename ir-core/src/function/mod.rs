//! The body of a function: its arenas of blocks, instructions, values, operands and edges.
//!
//! Arenas cannot remove, so what is erased stays behind as a marked slot, and its id is never
//! given out again while a pass runs. Only the [`crate::Editor`] and the reader's [`Assembler`] change a function.

mod assemble;
mod compact;
mod debug;
mod evidence;
mod links;
mod opaque;
mod packed;
mod prefetch;
mod query;
mod resolve;
mod successors;
mod view;

pub use assemble::Assembler;
pub(crate) use debug::InlinedScope;
pub use debug::{DebugInfo, Location, ScopeId};
use hashbrown::HashMap;
pub(crate) use packed::{PackedDef, PackedName};
pub use prefetch::prefetch;
use smallvec::SmallVec;
pub use successors::Successors;
pub use view::View;

use self::packed::Outputs;
use crate::arena::Arena;
use crate::id::define_ids;
use crate::pass::AnalysisCache;
use crate::types::TypeEnv;
use crate::{
    Flags, IdMap, IdRange, IdSet, Imm, Name, Opcode, Ownership, SilType, Traits, Type, Written,
};

define_ids! {
    /// A basic block.
    BlockId;
    /// An instruction.
    InstId;
    /// A block argument, a result of an instruction, or an `undef`.
    ValueId;
    /// One use of a value by an instruction.
    OperandId;
    /// One way from a terminator to a successor.
    EdgeId;
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    /// It is a result of this instruction.
    Result(InstId),
    /// It is an argument of this block.
    Argument(BlockId),
    /// It is `undef`.
    Undef,
    /// Its definition has been erased.
    Erased,
}

/// What a value or block is called in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LocalName {
    /// `%3` or `bb3`. Numbers are given anew when a function has been edited.
    Number(u32),
    /// Any other name, without the `%`.
    Word(Name),
    /// A result that the text leaves unnamed.
    Anonymous,
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub name: LocalName,
    pub args: SmallVec<[ValueId; 4]>,
    pub first: Option<InstId>,
    pub last: Option<InstId>,
    pub prev: Option<BlockId>,
    pub next: Option<BlockId>,
    pub first_incoming: Option<EdgeId>,
    pub offset: u32,
    pub erased: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct InstData {
    pub opcode: Opcode,
    pub flags: Flags,
    pub forwarded: Ownership,
    /// With the type-dependent ones, which come last.
    pub operands: IdRange<OperandId>,
    pub imm_start: u32,
    pub outputs: Outputs,
    /// `None` once erased.
    pub block: Option<BlockId>,
    pub prev: Option<InstId>,
    pub next: Option<InstId>,
    /// Grows along the block, with gaps. As read, its upper half is the offset in the source.
    pub order: u64,
}

impl InstData {
    /// Where it starts in the source, while its function is as read.
    pub fn offset(&self) -> u32 {
        (self.order >> 32) as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueData {
    pub ty: Written,
    pub def: PackedDef,
    /// Among the arguments of its block, or the results of its instruction.
    pub position: u32,
    pub name: PackedName,
    pub first_use: Option<OperandId>,
    pub ownership: Ownership,
    /// What is written on a block argument.
    pub flags: Flags,
    pub reborrow: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OperandData {
    pub value: ValueId,
    pub user: InstId,
    pub prev: Option<OperandId>,
    pub next: Option<OperandId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct EdgeData {
    pub target: BlockId,
    pub terminator: InstId,
    pub arg_count: u32,
    pub prev: Option<EdgeId>,
    pub next: Option<EdgeId>,
}

/// The body of a function, or the static initializer of a global.
#[derive(Clone)]
pub struct Function {
    pub(crate) name: Name,
    pub(crate) ty: Type,
    pub(crate) env: TypeEnv,
    pub(crate) has_ownership: bool,
    pub(crate) is_lowered: bool,
    pub(crate) blocks: Arena<BlockData, BlockId>,
    pub(crate) insts: Arena<InstData, InstId>,
    pub(crate) values: Arena<ValueData, ValueId>,
    pub(crate) operands: Arena<OperandData, OperandId>,
    pub(crate) edges: Arena<EdgeData, EdgeId>,
    pub(crate) imms: Vec<Imm>,
    pub(crate) debug: IdMap<InstId, DebugInfo>,
    pub(crate) inlined_scopes: Vec<InlinedScope>,
    pub(crate) first_block: Option<BlockId>,
    pub(crate) last_block: Option<BlockId>,
    /// The operands that are written with their type.
    pub(crate) typed_operands: IdSet<OperandId>,
    /// The types written on operands, where they are not spelled as their value's is.
    pub(crate) other_annotations: HashMap<OperandId, Written>,
    pub(crate) undefs: HashMap<Written, ValueId>,
    /// The value that defines each opened existential or pack element, by its id.
    pub(crate) archetypes: HashMap<Name, ValueId>,
    /// How many of the operands of an instruction are type-dependent.
    pub(crate) type_dependent_counts: IdMap<InstId, u16>,
    pub(crate) fresh_archetypes: u32,
    /// The kinds of instruction that it has ever held, a bit for each, and all their traits.
    pub(crate) opcodes: [u64; Opcode::ALL.len().div_ceil(64)],
    pub(crate) traits: Traits,
    /// Whether offsets into the source still describe it.
    pub(crate) as_read: bool,
    pub(crate) analyses: AnalysisCache,
}

impl Function {
    /// A body without blocks for the function `name` of the canonical type `ty`.
    pub fn new(name: Name, ty: Type, env: TypeEnv, has_ownership: bool) -> Self {
        Self {
            name,
            ty,
            env,
            has_ownership,
            is_lowered: false,
            blocks: Arena::default(),
            insts: Arena::default(),
            values: Arena::default(),
            operands: Arena::default(),
            edges: Arena::default(),
            imms: Vec::new(),
            debug: IdMap::default(),
            inlined_scopes: Vec::new(),
            first_block: None,
            last_block: None,
            typed_operands: IdSet::default(),
            other_annotations: HashMap::new(),
            undefs: HashMap::new(),
            archetypes: HashMap::new(),
            type_dependent_counts: IdMap::default(),
            fresh_archetypes: 0,
            opcodes: Default::default(),
            traits: Traits::empty(),
            as_read: false,
            analyses: AnalysisCache::default(),
        }
    }

    /// Gives a body that is still empty room for about `size` instructions.
    #[inline]
    pub(crate) fn make_room(&mut self, size: usize) {
        (self.insts, self.values) = (Arena::with_capacity(size), Arena::with_capacity(size + 8));
        (self.operands, self.imms) = (Arena::with_capacity(2 * size), Vec::with_capacity(2 * size));
        self.typed_operands = IdSet::with_room(2 * size);
        (self.blocks, self.edges) =
            (Arena::with_capacity(size / 3 + 1), Arena::with_capacity(size / 3));
    }

    #[inline]
    pub(crate) fn add_value(
        &mut self,
        ty: Written,
        def: Def,
        position: usize,
        name: LocalName,
    ) -> ValueId {
        self.values.alloc(ValueData {
            ty,
            def: PackedDef::new(def),
            position: position as u32,
            name: PackedName::new(name),
            first_use: None,
            ownership: Ownership::None,
            flags: Flags::default(),
            reborrow: false,
        })
    }

    pub(crate) fn undef(&mut self, ty: Written) -> ValueId {
        if let Some(&undef) = self.undefs.get(&ty) {
            return undef;
        }
        let undef = self.add_value(ty, Def::Undef, 0, LocalName::Anonymous);
        // One whose type is yet to be worked out from its use cannot be shared.
        if ty.ty != SilType::UNKNOWN {
            self.undefs.insert(ty, undef);
        }
        undef
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hot_types_stay_small() {
        assert_eq!(size_of::<Option<InstId>>(), 4);
        assert_eq!(size_of::<InstData>(), 48);
        assert_eq!(size_of::<ValueData>(), 32);
        assert_eq!(size_of::<OperandData>(), 16);
        assert_eq!(size_of::<Imm>(), 16);
    }
}
