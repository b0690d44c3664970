//! What can be asked of a function without its module.

use std::iter::successors;

use crate::types::TypeEnv;
use crate::{
    BlockId, DebugInfo, Def, EdgeId, Flags, Function, IdRange, IdSet, Imm, Inst, InstId, InstSpec,
    InstView, LocalName, Name, Opcode, OperandId, Ownership, SilType, Traits, ValueId, Written,
};

/// The function as a whole.
impl Function {
    /// Its name, without the `@`.
    pub fn name(&self) -> Name {
        self.name
    }

    /// What the meaning of its types depends on.
    pub fn env(&self) -> TypeEnv {
        self.env
    }

    /// Whether it is in ownership SSA.
    #[inline]
    pub fn has_ownership(&self) -> bool {
        self.has_ownership
    }

    /// Whether it has been given a form that is only meant for a back end: an error slot, a raw
    /// or volatile access, or a `store [assign]` without ownership.
    pub fn is_lowered(&self) -> bool {
        self.is_lowered
    }

    /// Whether it comes from text and has not been edited since.
    pub fn is_as_read(&self) -> bool {
        self.as_read
    }

    /// One more than the highest index of a block, erased ones included.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// One more than the highest index of an instruction, erased ones included.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest index of a value, erased ones included.
    pub fn value_capacity(&self) -> usize {
        self.values.len()
    }

    /// The first block. A function in a module always has one.
    pub fn entry(&self) -> BlockId {
        self.first_block.expect("the function has no blocks")
    }

    /// The blocks, in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + Clone + '_ {
        successors(self.first_block, |&block| self.blocks[block].next)
    }

    /// Every instruction, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = InstId> + '_ {
        let (mut block, mut next) = (self.first_block, None);
        std::iter::from_fn(move || {
            loop {
                if let Some(inst) = next {
                    next = self.next(inst);
                    return Some(inst);
                }
                let data = &self.blocks[block?];
                (block, next) = (data.next, data.first);
            }
        })
    }

    /// Every block argument and result, in layout order.
    pub fn all_values(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.blocks().flat_map(|block| {
            self.args(block)
                .iter()
                .copied()
                .chain(self.insts(block).flat_map(|inst| self.results(inst)))
        })
    }

    /// The views of all instructions of one kind, in layout order.
    pub fn collect<V: InstView>(&self) -> Vec<V> {
        if !self.may_hold(&[V::OPCODE]) {
            return Vec::new();
        }
        self.all_insts().filter_map(|inst| V::of(self, inst)).collect()
    }

    /// False if the function has none of `opcodes`. It takes no walk, and counts erased ones too.
    #[inline]
    pub fn may_hold(&self, opcodes: &[Opcode]) -> bool {
        opcodes
            .iter()
            .any(|&opcode| self.opcodes[opcode as usize / 64] >> (opcode as usize % 64) & 1 == 1)
    }

    /// The same for the instructions with any of `traits`.
    #[inline]
    pub fn may_hold_any(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether the ownership of any value is unknown.
    pub fn has_unknown_ownership(&self) -> bool {
        self.values
            .iter()
            .any(|(_, it)| it.ownership == Ownership::Unknown && it.def != Def::Erased)
    }

    /// The reachable blocks, each after all that dominate it.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        if self.edges.len() == 0 {
            return vec![self.entry()];
        }
        self.reverse_postorder_from([self.entry()], &mut IdSet::default())
    }

    /// All blocks, with definitions before their uses wherever they dominate them: the reachable
    /// ones in reverse postorder, and then the others likewise.
    pub fn definition_order(&self) -> Vec<BlockId> {
        let mut order = self.reverse_postorder();
        if order.len() < self.blocks.len() {
            let mut seen = IdSet::default();
            order.iter().for_each(|&block| _ = seen.insert(block));
            // Of blocks that do not lead to each other, the one written first comes first.
            let (mut roots, others): (Vec<_>, Vec<_>) =
                self.blocks().partition(|&block| self.incoming(block).next().is_none());
            roots.reverse();
            order.extend(self.reverse_postorder_from(roots.into_iter().chain(others), &mut seen));
        }
        order
    }

    fn reverse_postorder_from(
        &self,
        roots: impl IntoIterator<Item = BlockId>,
        seen: &mut IdSet<BlockId>,
    ) -> Vec<BlockId> {
        let (mut order, mut path) = (Vec::with_capacity(self.blocks.len()), Vec::with_capacity(32));
        for root in roots {
            path.extend(seen.insert(root).then(|| (root, self.outgoing(root))));
            while let Some((block, edges)) = path.last_mut() {
                // Going through the edges backwards puts the first successor first.
                match edges.next_back().map(|edge| self.target(edge)) {
                    Some(next) if seen.insert(next) => path.push((next, self.outgoing(next))),
                    Some(_) => {}
                    None => {
                        order.push(*block);
                        path.pop();
                    }
                }
            }
        }
        order.reverse();
        order
    }

    /// The value whose instruction opens the existential or pack element with this id.
    pub fn archetype_definition(&self, id: Name) -> Option<ValueId> {
        self.archetypes.get(&id).copied()
    }
}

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
        let data = &self.insts[inst];
        data.operands.without_last(data.type_dependent_count)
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

    /// The edges of the terminator `inst`.
    #[inline]
    pub fn edges(&self, inst: InstId) -> IdRange<EdgeId> {
        self.insts[inst].edges
    }

    /// The results of `inst`.
    #[inline]
    pub fn results(&self, inst: InstId) -> IdRange<ValueId> {
        self.insts[inst].results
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

/// Values and their uses.
impl Function {
    /// Where `value` comes from.
    #[inline]
    pub fn def(&self, value: ValueId) -> Def {
        self.values[value].def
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
        self.values[value].name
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

    /// The type that the text gives `operand`, if that is not spelled as its value's type is.
    #[inline]
    pub fn other_annotation(&self, operand: OperandId) -> Option<Written> {
        if self.other_annotations.is_empty() {
            None
        } else {
            self.other_annotations.get(&operand).copied()
        }
    }
}
