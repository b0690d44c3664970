//! Edits to blocks, their arguments and the edges between them.

use super::{Changes, Editor};
use crate::function::PackedDef;
use crate::{
    BlockId, Def, EdgeId, Flag, Flags, InstId, LocalName, Opcode, Target, ValueId, Written,
};

impl Editor<'_> {
    /// Adds an empty block at the end of the function.
    pub fn add_block(&mut self) -> BlockId {
        self.add_block_behind(self.function.last_block)
    }

    /// Adds an empty block just after `block` in the layout.
    pub fn add_block_after(&mut self, block: BlockId) -> BlockId {
        self.add_block_behind(Some(block))
    }

    fn add_block_behind(&mut self, prev: Option<BlockId>) -> BlockId {
        let block = self.function.add_block(LocalName::Anonymous);
        self.function.link_block(block, prev);
        self.record(Changes::BRANCHES | Changes::INSTRUCTIONS);
        block
    }

    /// Moves `block` to just after `prev` in the layout.
    pub fn move_block_after(&mut self, block: BlockId, prev: BlockId) {
        if block != prev {
            self.function.unlink_block(block);
            self.function.link_block(block, Some(prev));
            self.record(Changes::BRANCHES | Changes::INSTRUCTIONS);
        }
    }

    /// Adds an argument to `block`. `flags` holds its ownership; the caller extends the branches.
    pub fn add_argument(
        &mut self,
        block: BlockId,
        ty: impl Into<Written>,
        flags: impl Into<Flags>,
    ) -> ValueId {
        let position = self.args(block).len();
        let arg = self.function.add_value(
            ty.into(),
            Def::Argument(block),
            position,
            LocalName::Number(u32::MAX),
        );
        self.function.blocks[block].args.push(arg);
        self.set_argument_flags(arg, flags);
        arg
    }

    /// Sets the ownership and other flags of the block argument `arg`.
    pub fn set_argument_flags(&mut self, arg: ValueId, flags: impl Into<Flags>) {
        let mut flags = flags.into();
        flags.ownership =
            flags.ownership.filter(|&kind| kind != crate::Ownership::None && self.has_ownership());
        let data = &mut self.function.values[arg];
        (data.flags, data.reborrow) = (flags, flags.has(Flag::Reborrow));
        self.function.update_argument_ownership(self.module, arg);
        self.record(Changes::INSTRUCTIONS);
        for user in self.users(arg).collect::<Vec<_>>() {
            self.propagate_ownership(user);
        }
    }

    /// The flags for a new block argument that is to stand for `arg`.
    pub fn flags_like(&self, arg: ValueId) -> Flags {
        flags_like(self, arg)
    }

    /// Erases the unused arguments of `block` that `doomed` picks, and what branches pass for them.
    pub fn erase_arguments(&mut self, block: BlockId, doomed: impl Fn(ValueId) -> bool) {
        let old = std::mem::take(&mut self.function.blocks[block].args);
        for edge in self.incoming(block).collect::<Vec<_>>() {
            let args = self.edge_args(edge).zip(&old).filter(|&(_, &arg)| !doomed(arg));
            let kept: Vec<ValueId> = args.map(|(operand, _)| self.value(operand)).collect();
            self.set_edge_args(edge, &kept);
        }
        for arg in old {
            if doomed(arg) {
                assert!(!self.is_used(arg), "erased a block argument that is still used");
                self.function.values[arg].def = PackedDef::ERASED;
            } else {
                self.function.values[arg].position = self.args(block).len() as u32;
                self.function.blocks[block].args.push(arg);
            }
        }
        self.record(Changes::INSTRUCTIONS);
    }

    /// Sets what a `br` or `cond_br` passes along `edge`. The ids of its operands change.
    pub fn set_edge_args(&mut self, edge: EdgeId, args: &[ValueId]) {
        let branch = self.edge_terminator(edge);
        if args.is_empty() && self.edge_args(edge).is_empty() {
            return;
        }
        let mut values: Vec<ValueId> = self.operand_values(branch).collect();
        let edges = self.edges(branch);
        let later: usize =
            edges.skip(edges.position_of(edge) + 1).map(|edge| self.edge_args(edge).len()).sum();
        let end = values.len() - later;
        for old in values
            .splice(end - self.edge_args(edge).len()..end, args.iter().copied())
            .collect::<Vec<_>>()
        {
            self.touch(self.def_inst(old));
        }
        self.function.replace_operands(branch, &values, 0, |_| None);
        self.function.spell_operands(self.module, branch);
        self.function.edges[edge].arg_count = args.len() as u32;
        self.record(Changes::INSTRUCTIONS);
        self.touch(Some(branch));
    }

    /// Makes `edge` lead to `target`, with the same arguments.
    pub fn redirect(&mut self, edge: EdgeId, target: BlockId) {
        self.function.unlink_edge(edge);
        self.function.link_edge(edge, target);
        self.record_inst(self.edge_terminator(edge));
    }

    /// Puts a new block, which only branches on, into the middle of `edge`.
    pub fn split_edge(&mut self, edge: EdgeId) -> BlockId {
        let (terminator, target) = (self.edge_terminator(edge), self.target(edge));
        let middle = self.add_block_after(self.source(edge));
        let args: Vec<ValueId> = if matches!(self.opcode(terminator), Opcode::Br | Opcode::CondBr) {
            self.edge_args(edge).map(|operand| self.value(operand)).collect()
        } else {
            let produced = self.args(target).to_vec();
            produced
                .into_iter()
                .map(|arg| self.add_argument(middle, self.written_type(arg), self.flags_like(arg)))
                .collect()
        };
        self.set_edge_args(edge, &[]);
        self.redirect(edge, middle);
        let debug = self.debug_info(terminator);
        self.at_end(middle).located(debug).br(Target::new(target, args));
        middle
    }

    /// Moves `first` and all that follows it into a new block. The old one is left without a
    /// terminator.
    pub fn split_block(&mut self, first: InstId) -> BlockId {
        let block = self.add_block_after(self.block_of(first));
        self.move_tail(first, block);
        block
    }

    /// Moves `first` and all that follows it to the end of `block`.
    pub fn move_tail(&mut self, first: InstId, block: BlockId) {
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next(inst);
            self.function.unlink_inst(inst);
            self.function.link_inst(inst, block, self.function.blocks[block].last);
        }
        self.record(Changes::BRANCHES | Changes::INSTRUCTIONS);
    }

    /// Erases blocks that only they themselves branch to. Uses of their values elsewhere become
    /// `undef`.
    pub fn erase_blocks(&mut self, blocks: &[BlockId]) {
        for &block in blocks {
            let results = self.insts(block).flat_map(|inst| self.results(inst));
            for value in self.args(block).iter().copied().chain(results).collect::<Vec<_>>() {
                self.replace_with_undef(value);
            }
        }
        for &block in blocks {
            self.erase_all(self.insts(block).collect::<Vec<_>>());
        }
        for &block in blocks {
            assert!(
                self.incoming(block).next().is_none(),
                "erased a block that is still branched to"
            );
            self.erase_arguments(block, |_| true);
            self.function.unlink_block(block);
            self.record(Changes::BRANCHES);
        }
    }
}

/// The flags of `arg`, marked as a reborrow even where the text left that to be inferred.
pub(super) fn flags_like(function: &crate::Function, arg: ValueId) -> Flags {
    let flags = function.argument_flags(arg);
    if function.is_reborrow(arg) { flags.with(Flag::Reborrow) } else { flags }
}
