//! Questions about instructions.

use crate::{
    BlockId, Builtin, DebugInfo, EdgeId, Flags, Function, IdRange, Imm, Inst, InstId, InstSpec,
    InstView, Opcode, OperandId, Ownership, ValueId,
};

/// Instructions.
impl Function {
    /// Whether `inst` is still in the function.
    #[inline]
    pub fn has_inst(&self, inst: InstId) -> bool {
        self.insts[inst].block.is_some()
    }

    /// Which instruction `inst` is.
    #[inline]
    pub fn opcode(&self, inst: InstId) -> Opcode {
        self.insts[inst].opcode
    }

    /// The flags of `inst`.
    #[inline]
    pub fn flags(&self, inst: InstId) -> Flags {
        self.insts[inst].flags
    }

    /// The typed view of `inst`, if it is a `V`.
    #[inline]
    pub fn get<V: InstView>(&self, inst: InstId) -> Option<V> {
        V::of(self, inst)
    }

    /// The typed view of `inst`, whichever it is.
    pub fn decode(&self, inst: InstId) -> Option<Inst> {
        Inst::of(self, inst)
    }

    /// The block that holds `inst`. Panics if it has been erased.
    #[inline]
    #[track_caller]
    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.insts[inst].block.expect("the instruction has been erased")
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next(&self, inst: InstId) -> Option<InstId> {
        self.insts[inst].next
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn prev(&self, inst: InstId) -> Option<InstId> {
        self.insts[inst].prev
    }

    /// A number that grows along each block. Inserting an instruction may change it.
    #[inline]
    pub fn order(&self, inst: InstId) -> u64 {
        self.insts[inst].order
    }

    /// The operands of `inst`, without the type-dependent ones.
    #[inline]
    pub fn operands(&self, inst: InstId) -> IdRange<OperandId> {
        self.insts[inst].operands.without_last(self.type_dependent_counts[inst])
    }

    /// The operands of `inst`, and then one for each local archetype that its types mention.
    #[inline]
    pub fn all_operands(&self, inst: InstId) -> IdRange<OperandId> {
        self.insts[inst].operands
    }

    /// The values of [`Self::operands`].
    #[inline]
    pub fn operand_values(
        &self,
        inst: InstId,
    ) -> impl DoubleEndedIterator<Item = ValueId> + ExactSizeIterator + Clone + '_ {
        self.operands(inst).map(|operand| self.value(operand))
    }

    /// The value of the operand at `position`, which must exist.
    #[inline]
    #[track_caller]
    pub fn operand(&self, inst: InstId, position: usize) -> ValueId {
        self.value(self.operands(inst).get(position).expect("the instruction has no such operand"))
    }

    /// The immediates of `inst`, in the order of its row.
    #[inline]
    pub fn imms(&self, inst: InstId) -> &[Imm] {
        let data = &self.insts[inst];
        &self.imms[data.imm_start as usize..][..data.opcode.row().imm_count]
    }

    /// The builtin that `inst` calls, if it is a `builtin` and the name is a known one.
    #[inline]
    pub fn builtin(&self, inst: InstId) -> Option<Builtin> {
        if let [Imm::Builtin(name), ..] = *self.imms(inst) { name.builtin } else { None }
    }

    /// The edges of the terminator `inst`.
    #[inline]
    pub fn edges(&self, inst: InstId) -> IdRange<EdgeId> {
        self.insts[inst].outputs.edges()
    }

    /// The results of `inst`.
    #[inline]
    pub fn results(&self, inst: InstId) -> IdRange<ValueId> {
        self.insts[inst].outputs.results()
    }

    /// The first result of `inst`, which must have one.
    #[inline]
    #[track_caller]
    pub fn result(&self, inst: InstId) -> ValueId {
        self.results(inst).get(0).expect("the instruction has no result")
    }

    /// The ownership that a forwarding instruction takes from its operands and passes on.
    #[inline]
    pub fn forwarded_ownership(&self, inst: InstId) -> Ownership {
        self.insts[inst].forwarded
    }

    /// The location and scope of `inst`.
    #[inline]
    pub fn debug_info(&self, inst: InstId) -> DebugInfo {
        self.debug[inst]
    }

    /// A detached copy of `inst`.
    pub fn spec(&self, inst: InstId) -> InstSpec {
        InstSpec {
            opcode: self.opcode(inst),
            flags: self.flags(inst),
            operands: self.operand_values(inst).collect(),
            imms: self.imms(inst).into(),
            edges: self
                .edges(inst)
                .map(|edge| (self.target(edge), self.edges[edge].arg_count))
                .collect(),
            results: self.results(inst).map(|result| self.written_type(result)).collect(),
        }
    }
}
