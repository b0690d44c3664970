//! Puts a function together from text, in which values may be used before they are defined and
//! types are still as spelled. [`Function::resolve`] then makes it whole.

use crate::types::TypeEnv;
use crate::{
    BlockId, DebugInfo, Def, Flags, Function, InstId, InstSpec, LocalName, Name, OperandId, Type,
    ValueId, Written,
};

/// Most functions have fewer instructions than this.
const SMALL: usize = 256;
/// The number of instructions from which a function is better not copied.
const LARGE: usize = 1 << 14;

/// A function under construction by a reader. Programs that generate code use the editor instead.
pub struct Assembler {
    function: Function,
}

impl Assembler {
    /// Starts the body of `name`, with room for about `size` instructions.
    pub fn new(name: Name, has_ownership: bool, size: usize) -> Self {
        let mut function = Function::new(name, Type::UNKNOWN, TypeEnv::default(), has_ownership);
        // With few sizes to choose from, each body gets the memory that the one before has left.
        function.make_room(if size < LARGE { size.next_power_of_two().max(SMALL) } else { size });
        function.as_read = true;
        Self { function }
    }

    /// The function so far.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// A block that can be branched to, and is placed later.
    pub fn declare_block(&mut self, name: LocalName) -> BlockId {
        self.function.add_block(name)
    }

    /// Puts `block`, whose label is at `offset` in the source, at the end of the function.
    pub fn place_block(&mut self, block: BlockId, offset: usize) {
        self.function.blocks[block].offset = offset as u32;
        self.function.link_block(block, self.function.last_block);
    }

    /// Adds an argument to `block`.
    pub fn add_argument(
        &mut self,
        block: BlockId,
        name: LocalName,
        ty: Written,
        flags: Flags,
    ) -> ValueId {
        let arg = self.function.add_value(
            ty,
            Def::Argument(block),
            self.function.args(block).len(),
            name,
        );
        self.function.values[arg].flags = flags;
        self.function.blocks[block].args.push(arg);
        arg
    }

    /// A stand-in for a value that is defined further down.
    pub fn placeholder(&mut self) -> ValueId {
        self.function.add_value(Written::UNKNOWN, Def::Erased, 0, LocalName::Anonymous)
    }

    /// Hands the uses of `placeholder` to `value`.
    pub fn fulfil(&mut self, placeholder: ValueId, value: ValueId) {
        let ty = self.function.written_type(placeholder);
        while let Some(operand) = self.function.values[placeholder].first_use {
            self.function.unlink_use(operand);
            self.function.link_use(operand, value);
            if self.function.typed_operands.contains(operand)
                && self.function.other_annotation(operand).is_none()
            {
                self.annotate(operand, value, ty);
            }
        }
    }

    /// An `undef` of the type `ty`, which may be unknown.
    pub fn undef(&mut self, ty: Written) -> ValueId {
        self.function.undef(ty)
    }

    /// Appends the instruction at `offset` in the source, which is past those before it.
    /// `annotations` has the type written on each operand, or [`Written::UNKNOWN`].
    #[inline]
    pub fn append(
        &mut self,
        block: BlockId,
        spec: &InstSpec,
        annotations: &[Written],
        results: &[LocalName],
        offset: usize,
    ) -> InstId {
        let first_operand = self.function.operands.len();
        let inst = self
            .function
            .add_inst(spec.parts(), results.iter().map(|&name| (Written::UNKNOWN, name)));
        self.function.link_last(inst, block);
        self.function.insts[inst].order = (offset as u64) << 32;
        for (position, (&value, &annotation)) in spec.operands.iter().zip(annotations).enumerate() {
            let operand = OperandId::at(first_operand + position);
            if annotation != Written::UNKNOWN {
                self.function.typed_operands.insert(operand);
                self.annotate(operand, value, annotation);
            }
        }
        inst
    }

    /// The first typed use of a result gives it its spelling.
    #[inline]
    fn annotate(&mut self, operand: OperandId, value: ValueId, annotation: Written) {
        let ty = &mut self.function.values[value].ty;
        if *ty == Written::UNKNOWN {
            *ty = annotation;
        } else if *ty != annotation {
            self.function.other_annotations.insert(operand, annotation);
        }
    }

    /// Sets the location and scope of `inst`.
    pub fn set_debug_info(&mut self, inst: InstId, info: DebugInfo) {
        self.function.debug[inst] = info;
    }

    /// The function, whose types are still as spelled.
    pub fn finish(self) -> Function {
        // The copy has no room to spare, and the next function gets memory that is still cached.
        if self.function.insts.len() < LARGE { self.function.clone() } else { self.function }
    }
}
