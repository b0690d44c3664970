//! The linked lists of a function: blocks, instructions, uses and incoming edges.

use super::{BlockData, EdgeData, InstData, OperandData, Outputs, PackedName};
use crate::inst::InstParts;
use crate::{
    BlockId, DebugInfo, Def, EdgeId, Flag, Function, IdRange, InstId, LocalName, Module, Opcode,
    OperandId, Ownership, Traits, ValueId, Written,
};

/// The gap between the order numbers of appended instructions.
const STRIDE: u64 = 1 << 32;

impl Function {
    /// A block that is not in the layout yet.
    pub(crate) fn add_block(&mut self, name: LocalName) -> BlockId {
        self.blocks.alloc(BlockData {
            name,
            args: Default::default(),
            first: None,
            last: None,
            prev: None,
            next: None,
            first_incoming: None,
            offset: 0,
            erased: true,
        })
    }

    pub(crate) fn link_block(&mut self, block: BlockId, prev: Option<BlockId>) {
        let next =
            prev.map_or(&mut self.first_block, |prev| &mut self.blocks[prev].next).replace(block);
        *next.map_or(&mut self.last_block, |next| &mut self.blocks[next].prev) = Some(block);
        let data = &mut self.blocks[block];
        (data.prev, data.next, data.erased) = (prev, next, false);
    }

    pub(crate) fn unlink_block(&mut self, block: BlockId) {
        let BlockData { prev, next, .. } = self.blocks[block];
        *prev.map_or(&mut self.first_block, |prev| &mut self.blocks[prev].next) = next;
        *next.map_or(&mut self.last_block, |next| &mut self.blocks[next].prev) = prev;
        self.blocks[block].erased = true;
    }

    /// An instruction that is not in a block yet, with results of the given types and names.
    #[inline(always)]
    pub(crate) fn add_inst(
        &mut self,
        spec: InstParts<'_>,
        results: impl IntoIterator<Item = (Written, LocalName)>,
    ) -> InstId {
        self.is_lowered |= match spec.opcode {
            Opcode::Load | Opcode::Store => spec.flags.iter().any(|flag| match flag {
                Flag::Assign => !self.has_ownership,
                _ => matches!(flag, Flag::Raw | Flag::Volatile),
            }),
            opcode => opcode.is(Traits::ERROR_SLOT),
        };
        let inst = self.insts.next_id();
        self.opcodes[spec.opcode as usize / 64] |= 1 << (spec.opcode as usize % 64);
        self.traits |= spec.opcode.row().traits;
        let first_result = self.values.len();
        for (position, (ty, name)) in results.into_iter().enumerate() {
            self.add_value(ty, Def::Result(inst), position, name);
        }
        let first_edge = self.edges.len();
        for &(target, arg_count) in spec.edges {
            let edge = self.edges.alloc(EdgeData {
                target,
                terminator: inst,
                arg_count,
                prev: None,
                next: None,
            });
            self.link_edge(edge, target);
        }
        let imm_start = self.imms.len() as u32;
        spec.imms.iter().for_each(|&imm| self.imms.push(imm));
        let operands = self.add_operands(inst, spec.operands);
        let outputs = Outputs::new(
            IdRange::new(first_result, self.values.len()),
            IdRange::new(first_edge, self.edges.len()),
        );
        self.insts.alloc(InstData {
            opcode: spec.opcode,
            flags: spec.flags,
            forwarded: Ownership::None,
            operands,
            imm_start,
            outputs,
            block: None,
            prev: None,
            next: None,
            order: 0,
        })
    }

    /// Completes an instruction that a pass or the builder has made and linked.
    #[inline(always)]
    pub(crate) fn complete_new(&mut self, module: &Module, inst: InstId, debug: DebugInfo) {
        if debug.location.is_some() || debug.scope.is_some() {
            self.debug[inst] = debug;
        }
        self.spell_operands(module, inst);
        if self.may_hold_any(Traits::OPENS) {
            self.register_archetype(module, inst);
        }
        if !self.archetypes.is_empty() {
            self.add_type_dependent_operands(module, inst);
        }
    }

    /// Gives the new operands of `inst` their types in the text, if the dialect has that.
    #[inline(always)]
    pub(crate) fn spell_operands(&mut self, module: &Module, inst: InstId) {
        if module.dialect.operand_types {
            self.typed_operands.insert_all(self.operands(inst));
        }
    }

    #[inline(always)]
    fn add_operands(&mut self, user: InstId, values: &[ValueId]) -> IdRange<OperandId> {
        let first = self.operands.len();
        for &value in values {
            let next = self.push_use(self.operands.next_id(), value);
            self.operands.alloc(OperandData { value, user, prev: None, next });
        }
        IdRange::new(first, self.operands.len())
    }

    /// Gives `inst` new operands, of which the last `type_dependent_count` are type-dependent.
    /// `origin` says which old operand each new one continues.
    pub(crate) fn replace_operands(
        &mut self,
        inst: InstId,
        values: &[ValueId],
        type_dependent_count: usize,
        origin: impl Fn(usize) -> Option<usize>,
    ) {
        let old = self.insts[inst].operands;
        old.for_each(|operand| self.unlink_use(operand));
        let new = self.add_operands(inst, values);
        for (position, operand) in new.enumerate() {
            let Some(old) = origin(position).and_then(|position| old.get(position)) else {
                continue;
            };
            if self.typed_operands.contains(old) {
                self.typed_operands.insert(operand);
            }
            if let Some(annotation) = self.other_annotations.remove(&old) {
                self.other_annotations.insert(operand, annotation);
            }
        }
        self.insts[inst].operands = new;
        if usize::from(self.type_dependent_counts[inst]) != type_dependent_count {
            self.type_dependent_counts[inst] = type_dependent_count as u16;
        }
    }

    /// [`Self::link_inst`] at the end of `block`, in half the steps.
    #[inline(always)]
    pub(crate) fn link_last(&mut self, inst: InstId, block: BlockId) {
        let ends = &mut self.blocks[block];
        ends.first.get_or_insert(inst);
        let prev = ends.last.replace(inst);
        let floor = prev.map_or(0, |prev| {
            let prev = &mut self.insts[prev];
            prev.next = Some(inst);
            prev.order
        });
        let data = &mut self.insts[inst];
        (data.block, data.prev, data.next, data.order) = (Some(block), prev, None, floor + STRIDE);
    }

    #[inline]
    pub(crate) fn link_inst(&mut self, inst: InstId, block: BlockId, prev: Option<InstId>) {
        let next = prev
            .map_or(&mut self.blocks[block].first, |prev| &mut self.insts[prev].next)
            .replace(inst);
        *next.map_or(&mut self.blocks[block].last, |next| &mut self.insts[next].prev) = Some(inst);
        let floor = prev.map_or(0, |prev| self.insts[prev].order);
        let data = &mut self.insts[inst];
        (data.block, data.prev, data.next, data.order) = (Some(block), prev, next, floor + STRIDE);
        if next.is_some() {
            self.spread_order(inst, floor);
        }
    }

    /// Numbers `first` and as few followers as leave roomy gaps above `floor`, which takes
    /// amortized logarithmic time (Dietz and Sleator, "Two algorithms for maintaining order in a
    /// list", 1987).
    fn spread_order(&mut self, first: InstId, floor: u64) {
        let (mut count, mut limit) = (1, self.insts[first].next);
        while let Some(next) =
            limit.filter(|&next| self.insts[next].order - floor <= (count + 1) * (count + 1))
        {
            (count, limit) = (count + 1, self.insts[next].next);
        }
        let gap = limit.map_or(STRIDE, |limit| (self.insts[limit].order - floor) / (count + 1));
        let mut inst = Some(first);
        for step in 1..=count {
            let Some(data) = inst.map(|inst| &mut self.insts[inst]) else { break };
            (data.order, inst) = (floor + step * gap, data.next);
        }
    }

    pub(crate) fn unlink_inst(&mut self, inst: InstId) {
        let block = self.block_of(inst);
        let InstData { prev, next, .. } = self.insts[inst];
        *prev.map_or(&mut self.blocks[block].first, |prev| &mut self.insts[prev].next) = next;
        *next.map_or(&mut self.blocks[block].last, |next| &mut self.insts[next].prev) = prev;
        self.insts[inst].block = None;
    }

    /// Makes `operand` the first use of `value`, and gives the one that is to follow it.
    #[inline(always)]
    fn push_use(&mut self, operand: OperandId, value: ValueId) -> Option<OperandId> {
        let next = self.values[value].first_use.replace(operand);
        if let Some(next) = next {
            self.operands[next].prev = Some(operand);
        }
        next
    }

    #[inline]
    pub(crate) fn link_use(&mut self, operand: OperandId, value: ValueId) {
        let next = self.push_use(operand, value);
        let data = &mut self.operands[operand];
        (data.value, data.prev, data.next) = (value, None, next);
    }

    pub(crate) fn unlink_use(&mut self, operand: OperandId) {
        let OperandData { value, prev, next, .. } = self.operands[operand];
        *prev.map_or(&mut self.values[value].first_use, |prev| &mut self.operands[prev].next) =
            next;
        if let Some(next) = next {
            self.operands[next].prev = prev;
        }
    }

    pub(crate) fn link_edge(&mut self, edge: EdgeId, target: BlockId) {
        let next = self.blocks[target].first_incoming.replace(edge);
        if let Some(next) = next {
            self.edges[next].prev = Some(edge);
        }
        let data = &mut self.edges[edge];
        (data.target, data.prev, data.next) = (target, None, next);
    }

    pub(crate) fn unlink_edge(&mut self, edge: EdgeId) {
        let EdgeData { target, prev, next, .. } = self.edges[edge];
        *prev.map_or(&mut self.blocks[target].first_incoming, |prev| &mut self.edges[prev].next) =
            next;
        if let Some(next) = next {
            self.edges[next].prev = prev;
        }
    }

    /// Numbers blocks and values in layout order as Swift does, keeping names that are words.
    pub(crate) fn renumber(&mut self) {
        let (mut next_block, mut next_value) = (0, 0);
        let mut number = |value: Option<&mut super::ValueData>| {
            if let Some(value) = value
                && (matches!(value.name.get(), LocalName::Number(_))
                    || (value.name.get() == LocalName::Anonymous && value.first_use.is_some()))
            {
                value.name = PackedName::new(LocalName::Number(next_value));
            }
            next_value += 1;
        };
        let mut block = self.first_block;
        while let Some(data) = block.map(|block| &mut self.blocks[block]) {
            if !matches!(data.name, LocalName::Word(_)) {
                data.name = LocalName::Number(next_block);
            }
            next_block += 1;
            data.args.iter().for_each(|&arg| number(Some(&mut self.values[arg])));
            let mut inst = data.first;
            while let Some(data) = inst.map(|inst| &self.insts[inst]) {
                if data.outputs.results().is_empty() {
                    number(None);
                }
                data.outputs.results().for_each(|result| number(Some(&mut self.values[result])));
                inst = data.next;
            }
            block = data.next;
        }
    }
}
