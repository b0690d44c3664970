//! Questions about blocks and edges.

use std::iter::successors;

use crate::{BlockId, EdgeId, Function, IdRange, InstId, LocalName, Opcode, OperandId, ValueId};

/// Blocks and edges.
impl Function {
    /// Whether `block` is still in the function.
    pub fn has_block(&self, block: BlockId) -> bool {
        !self.blocks[block].erased
    }

    /// What `block` is called.
    pub fn block_name(&self, block: BlockId) -> LocalName {
        self.blocks[block].name
    }

    /// The arguments of `block`.
    #[inline]
    pub fn args(&self, block: BlockId) -> &[ValueId] {
        &self.blocks[block].args
    }

    /// The instructions of `block`, first to last.
    #[inline]
    pub fn insts(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone + '_ {
        successors(self.blocks[block].first, |&inst| self.next(inst))
    }

    /// The instructions of `block`, last to first.
    #[inline]
    pub fn insts_rev(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone + '_ {
        successors(self.blocks[block].last, |&inst| self.prev(inst))
    }

    /// The first instruction of `block`.
    #[inline]
    pub fn first_inst(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block].first
    }

    /// The last instruction of `block`, if it is a terminator.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block].last.filter(|&last| self.opcode(last).is_terminator())
    }

    /// The edges that leave `block`.
    #[inline]
    pub fn outgoing(&self, block: BlockId) -> IdRange<EdgeId> {
        self.blocks[block].last.map_or(IdRange::new(0, 0), |last| self.edges(last))
    }

    /// The edges that enter `block`, newest first.
    #[inline]
    pub fn incoming(&self, block: BlockId) -> impl Iterator<Item = EdgeId> + Clone + '_ {
        successors(self.blocks[block].first_incoming, |&edge| self.edges[edge].next)
    }

    /// The target of each outgoing edge.
    #[inline]
    pub fn successors(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone + '_ {
        self.outgoing(block).map(|edge| self.target(edge))
    }

    /// The source of each incoming edge.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone + '_ {
        self.incoming(block).map(|edge| self.source(edge))
    }

    /// The edge into `block`, if there is exactly one.
    #[inline]
    pub fn sole_incoming(&self, block: BlockId) -> Option<EdgeId> {
        self.blocks[block].first_incoming.filter(|&edge| self.edges[edge].next.is_none())
    }

    /// The block that `edge` enters.
    #[inline]
    pub fn target(&self, edge: EdgeId) -> BlockId {
        self.edges[edge].target
    }

    /// The block that `edge` leaves.
    #[inline]
    pub fn source(&self, edge: EdgeId) -> BlockId {
        self.block_of(self.edge_terminator(edge))
    }

    /// The instruction that `edge` belongs to.
    #[inline]
    pub fn edge_terminator(&self, edge: EdgeId) -> InstId {
        self.edges[edge].terminator
    }

    /// The operands that a `br` or `cond_br` passes along `edge`.
    #[inline]
    pub fn edge_args(&self, edge: EdgeId) -> IdRange<OperandId> {
        let terminator = self.edge_terminator(edge);
        let (operands, edges) = (self.operands(terminator), self.edges(terminator));
        let count = self.edges[edge].arg_count as usize;
        if count == 0 {
            return operands.slice(operands.len(), 0);
        }
        let from_here = edges.slice(edges.position_of(edge), edges.len());
        let remaining: usize = from_here.map(|edge| self.edges[edge].arg_count as usize).sum();
        operands.slice(operands.len() - remaining, count)
    }

    /// The edge that `operand` is passed along, if it is an argument of a branch.
    pub fn edge_of(&self, operand: OperandId) -> Option<EdgeId> {
        let user = self.user(operand);
        let mut edges =
            matches!(self.opcode(user), Opcode::Br | Opcode::CondBr).then(|| self.edges(user))?;
        edges.find(|&edge| {
            let mut args = self.edge_args(edge);
            args.get(0).is_some_and(|first| first <= operand)
                && args.next_back().is_some_and(|last| operand <= last)
        })
    }

    /// The block argument that `operand` of a branch becomes.
    pub fn phi_fed_by(&self, operand: OperandId) -> Option<ValueId> {
        let edge = self.edge_of(operand)?;
        self.args(self.target(edge)).get(self.edge_args(edge).position_of(operand)).copied()
    }
}
