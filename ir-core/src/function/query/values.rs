//! Questions about values and their uses.

use std::iter::successors;

use crate::{
    BlockId, Def, EdgeId, Flags, Function, InstId, InstView, LocalName, Opcode, OperandId,
    Ownership, SilType, ValueId, Written,
};

/// Values and their uses.
impl Function {
    /// Where `value` comes from.
    #[inline]
    pub fn def(&self, value: ValueId) -> Def {
        self.values[value].def.get()
    }

    /// The instruction that `value` is a result of.
    #[inline]
    pub fn def_inst(&self, value: ValueId) -> Option<InstId> {
        if let Def::Result(inst) = self.def(value) { Some(inst) } else { None }
    }

    /// The typed view of the instruction that defines `value`, if that is a `V`.
    #[inline]
    pub fn def_as<V: InstView>(&self, value: ValueId) -> Option<V> {
        self.get(self.def_inst(value)?)
    }

    /// The block argument that `value` restates, if it is a `borrowed … from`; else `value` itself.
    #[inline]
    pub fn underlying_phi(&self, value: ValueId) -> ValueId {
        match self.def_inst(value) {
            Some(def) if self.opcode(def) == Opcode::BorrowedFrom => self.operand(def, 0),
            _ => value,
        }
    }

    /// The block in which `value` is defined; `undef` has none.
    #[inline]
    pub fn def_block(&self, value: ValueId) -> Option<BlockId> {
        match self.def(value) {
            Def::Result(inst) => Some(self.block_of(inst)),
            Def::Argument(block) => Some(block),
            Def::Undef | Def::Erased => None,
        }
    }

    /// Which argument of its block, or which result of its instruction, `value` is.
    #[inline]
    pub fn position(&self, value: ValueId) -> usize {
        self.values[value].position as usize
    }

    /// The canonical type of `value`.
    #[inline]
    pub fn ty(&self, value: ValueId) -> SilType {
        self.values[value].ty.ty
    }

    /// The type of `value`, with its spelling.
    #[inline]
    pub fn written_type(&self, value: ValueId) -> Written {
        self.values[value].ty
    }

    /// Who keeps `value` alive.
    #[inline]
    pub fn ownership(&self, value: ValueId) -> Ownership {
        self.values[value].ownership
    }

    /// What `value` is called.
    #[inline]
    pub fn value_name(&self, value: ValueId) -> LocalName {
        self.values[value].name.get()
    }

    /// What is written on the block argument `value`.
    #[inline]
    pub fn argument_flags(&self, value: ValueId) -> Flags {
        self.values[value].flags
    }

    /// Whether `value` is an argument of the entry block.
    #[inline]
    pub fn is_parameter(&self, value: ValueId) -> bool {
        self.def(value) == Def::Argument(self.entry())
    }

    /// Whether `value` is a block argument that branches pass in.
    pub fn is_phi(&self, value: ValueId) -> bool {
        matches!(self.def(value), Def::Argument(_))
            && !self.is_parameter(value)
            && self.producing_edge(value).is_none()
    }

    /// The edge of the `switch_enum`, `try_apply` or the like that produces the argument `value`.
    pub fn producing_edge(&self, value: ValueId) -> Option<EdgeId> {
        let Def::Argument(block) = self.def(value) else { return None };
        let edge = self.incoming(block).next()?;
        (!matches!(self.opcode(self.edge_terminator(edge)), Opcode::Br | Opcode::CondBr))
            .then_some(edge)
    }

    /// The operands that branches pass in for the block argument `phi`.
    pub fn phi_inputs(&self, phi: ValueId) -> impl Iterator<Item = OperandId> + '_ {
        let block = if let Def::Argument(block) = self.def(phi) { Some(block) } else { None };
        block
            .into_iter()
            .flat_map(|block| self.incoming(block))
            .filter_map(move |edge| self.edge_args(edge).get(self.position(phi)))
    }

    /// Whether `value` is a block argument that carries on a borrow scope and must end it.
    #[inline]
    pub fn is_reborrow(&self, value: ValueId) -> bool {
        self.values[value].reborrow
    }

    /// The uses of `value`, newest first.
    #[inline]
    pub fn uses(&self, value: ValueId) -> impl Iterator<Item = OperandId> + Clone + '_ {
        successors(self.values[value].first_use, |&operand| self.operands[operand].next)
    }

    /// The instruction of each use of `value`.
    #[inline]
    pub fn users(&self, value: ValueId) -> impl Iterator<Item = InstId> + Clone + '_ {
        self.uses(value).map(|operand| self.user(operand))
    }

    /// Whether anything uses `value`.
    #[inline]
    pub fn is_used(&self, value: ValueId) -> bool {
        self.values[value].first_use.is_some()
    }

    /// The value that `operand` uses.
    #[inline]
    pub fn value(&self, operand: OperandId) -> ValueId {
        self.operands[operand].value
    }

    /// The instruction that `operand` belongs to.
    #[inline]
    pub fn user(&self, operand: OperandId) -> InstId {
        self.operands[operand].user
    }

    /// Which operand of its instruction `operand` is; a type-dependent one has no position.
    #[inline]
    pub fn operand_position(&self, operand: OperandId) -> Option<usize> {
        let operands = self.operands(self.user(operand));
        Some(operands.position_of(operand)).filter(|&position| position < operands.len())
    }

    /// Whether any operand has an [other annotation](Self::other_annotation).
    #[inline]
    pub fn has_other_annotations(&self) -> bool {
        !self.other_annotations.is_empty()
    }

    /// The type that the text gives `operand`, if that is not spelled as its value's type is.
    #[inline]
    pub fn other_annotation(&self, operand: OperandId) -> Option<Written> {
        self.has_other_annotations().then(|| self.other_annotations.get(&operand).copied())?
    }
}
