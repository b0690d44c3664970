//! The editor, through which every change to a function goes.
//!
//! It keeps use lists, predecessor lists, ownership and debug information right, and records
//! what changed, so that cached analyses are dropped without a pass having to say so.

mod archetypes;
mod blocks;
mod clone;
mod cursor;
mod inlined;

use std::ops::Deref;

pub use clone::Cloner;
pub use cursor::Cursor;

use crate::function::PackedDef;
use crate::{
    Def, Flags, Function, InstId, Module, OperandId, Ownership, SilType, Traits, ValueId, View,
    Written,
};

bitflags::bitflags! {
    /// What an edit has changed, or what an analysis depends on.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Changes: u8 {
        /// Any instruction, operand or block argument.
        const INSTRUCTIONS = 1;
        /// A call or a reference to a function.
        const CALLS = 1 << 1;
        /// A block, a terminator or an edge.
        const BRANCHES = 1 << 2;
        /// Anything of the module that lies outside the bodies of its functions.
        const ITEMS = 1 << 3;
    }
}

/// Changes one function. It dereferences to the function, for reading.
pub struct Editor<'a> {
    module: &'a Module,
    function: &'a mut Function,
    changes: Changes,
    touched: Option<Vec<InstId>>,
    counters: Vec<(&'static str, u64)>,
    is_settled: bool,
}

impl Deref for Editor<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'a> Editor<'a> {
    /// Starts editing `function`. Call [`Self::finish`] at the end.
    pub fn new(module: &'a Module, function: &'a mut Function) -> Self {
        Self {
            module,
            function,
            changes: Changes::empty(),
            touched: None,
            counters: Vec::new(),
            is_settled: true,
        }
    }

    /// Numbers the values of the function anew if it has changed, and says what has.
    pub fn finish(self) -> Changes {
        if !self.changes.is_empty() {
            self.function.renumber();
        }
        self.changes
    }

    /// The module. The bodies that are being edited are missing from it.
    #[inline]
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// The function with its module, for reading.
    #[inline]
    pub fn view(&self) -> View<'_> {
        View { module: self.module, function: self.function }
    }

    /// The type system, as the function sees it. It can be held across edits.
    #[inline]
    pub fn types(&self) -> crate::Types<'a> {
        crate::Types::new(self.module, self.function.env)
    }

    /// See [`View::reverse_postorder`].
    pub fn reverse_postorder(&self) -> Vec<crate::BlockId> {
        self.view().reverse_postorder()
    }

    /// What has changed so far.
    pub fn changes(&self) -> Changes {
        self.changes
    }

    /// Counts one rewrite of the kind `what`, for the statistics of the pass.
    pub fn count(&mut self, what: &'static str) {
        match self.counters.iter_mut().find(|(name, _)| *name == what) {
            Some((_, count)) => *count += 1,
            None => self.counters.push((what, 1)),
        }
    }

    /// Says that the pass would find nothing to do if it ran again now.
    pub fn mark_settled(&mut self) {
        self.is_settled = true;
    }

    /// Whether nothing has changed since the start, or since [`Self::mark_settled`].
    pub(crate) fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub(crate) fn take_counters(&mut self) -> Vec<(&'static str, u64)> {
        std::mem::take(&mut self.counters)
    }

    /// From now on, remembers each instruction that is new, has a new operand or has lost a use.
    pub fn track_touched(&mut self) {
        self.touched.get_or_insert_default();
    }

    /// One of the remembered instructions that is still in the function, to refill a worklist.
    pub fn pop_touched(&mut self) -> Option<InstId> {
        let touched = self.touched.as_mut()?;
        std::iter::from_fn(|| touched.pop()).find(|&inst| self.function.has_inst(inst))
    }

    fn record(&mut self, changes: Changes) {
        self.changes |= changes;
        self.is_settled = false;
        self.function.as_read = false;
        self.function.analyses.invalidate(changes);
    }

    fn touch(&mut self, inst: Option<InstId>) {
        if let Some(touched) = &mut self.touched {
            touched.extend(inst);
        }
    }

    /// Records that `inst` has been added, erased or moved.
    fn record_inst(&mut self, inst: InstId) {
        let mut changes = Changes::INSTRUCTIONS;
        changes.set(Changes::BRANCHES, self.opcode(inst).is_terminator());
        changes.set(
            Changes::CALLS,
            self.opcode(inst).is(Traits::CALL)
                || self.view().functions_named_by(inst).next().is_some(),
        );
        self.record(changes);
        self.touch(Some(inst));
    }

    /// The `undef` of the type `ty`.
    pub fn undef(&mut self, ty: SilType) -> ValueId {
        self.function.undef(Written::from(ty))
    }

    /// Makes `operand` use `value`.
    pub fn set_operand(&mut self, operand: OperandId, value: ValueId) {
        let old = self.value(operand);
        self.relink(operand, value);
        if (self.ownership(old), self.ty(old)) != (self.ownership(value), self.ty(value)) {
            self.propagate_ownership(self.user(operand));
        }
    }

    /// Makes `operand` use `value`, and leaves the ownership of the results as it is. This is for
    /// a pass that goes on to [`settle`](Self::settle) every instruction in order.
    pub fn relink(&mut self, operand: OperandId, value: ValueId) {
        assert!(self.def(value) != Def::Erased, "the value has been erased");
        let user = self.user(operand);
        self.touch(self.def_inst(self.value(operand)));
        self.touch(Some(user));
        self.function.unlink_use(operand);
        self.function.link_use(operand, value);
        if self.other_annotation(operand).is_some() {
            self.function.other_annotations.remove(&operand);
        }
        let calls = self.opcode(user).is(Traits::CALL);
        self.record(if calls {
            Changes::INSTRUCTIONS | Changes::CALLS
        } else {
            Changes::INSTRUCTIONS
        });
    }

    /// Makes every use of `old` use `new`. The caller sees to it that lifetimes stay valid.
    pub fn replace_uses(&mut self, old: ValueId, new: ValueId) {
        if old == new {
            return;
        }
        let same_ownership = self.ownership(old) == self.ownership(new);
        let mut users = Vec::new();
        while let Some(operand) = self.function.values[old].first_use {
            self.relink(operand, new);
            if !same_ownership && users.last() != Some(&self.user(operand)) {
                users.push(self.user(operand));
            }
        }
        users.into_iter().for_each(|user| self.propagate_ownership(user));
    }

    /// Makes every use of `value` use `undef`.
    pub fn replace_with_undef(&mut self, value: ValueId) {
        if self.is_used(value) {
            let undef = self.function.undef(self.written_type(value));
            self.replace_uses(value, undef);
        }
    }

    /// Replaces the uses of the one result of `inst` by `value`, and erases `inst`.
    pub fn replace_inst(&mut self, inst: InstId, value: ValueId) {
        self.replace_uses(self.result(inst), value);
        self.erase(inst);
    }

    /// Works out the ownership of the results of `inst` again, but not of what forwards them.
    pub fn settle(&mut self, inst: InstId) {
        if self.function.update_ownership(self.module, inst) {
            self.record(Changes::INSTRUCTIONS);
        }
    }

    /// Works out the ownership of the results of `inst` again, and of whatever forwards them.
    fn propagate_ownership(&mut self, inst: InstId) {
        let mut pending = smallvec::SmallVec::<[InstId; 4]>::from_slice(&[inst]);
        // In unreachable code an instruction may use itself, and the answer may never settle.
        let mut fuel = 4 * self.function.operands.len() + 1;
        while let Some(inst) = pending.pop().filter(|_| fuel > 0) {
            fuel -= 1;
            let forwarded = self.forwarded_ownership(inst);
            if self.function.update_ownership(self.module, inst) {
                pending.extend(self.results(inst).flat_map(|result| self.function.users(result)));
            }
            self.keep_forwarding(inst, forwarded);
        }
    }

    /// Makes a terminator go on passing `before` to the arguments of its successors, if its
    /// operand has become one without ownership, such as an enum without payload.
    fn keep_forwarding(&mut self, inst: InstId, before: Ownership) {
        if matches!(before, Ownership::Owned | Ownership::Guaranteed)
            && self.forwarded_ownership(inst) == Ownership::None
            && self.opcode(inst).is_terminator()
        {
            self.function.insts[inst].flags.ownership = Some(before);
            self.function.update_ownership(self.module, inst);
        }
    }

    /// Sets the flags of `inst`.
    pub fn set_flags(&mut self, inst: InstId, flags: Flags) {
        self.function.insts[inst].flags = flags;
        self.record_inst(inst);
        self.propagate_ownership(inst);
    }

    /// Sets the location and scope of `inst`.
    pub fn set_debug_info(&mut self, inst: InstId, info: crate::DebugInfo) {
        self.function.debug[inst] = info;
        self.record(Changes::INSTRUCTIONS);
    }

    /// Erases `inst`, whose results must be unused.
    #[track_caller]
    pub fn erase(&mut self, inst: InstId) {
        self.erase_all([inst]);
    }

    /// Erases instructions whose results only they themselves use.
    #[track_caller]
    pub fn erase_all(&mut self, insts: impl IntoIterator<Item = InstId>) {
        let mut insts: smallvec::SmallVec<[InstId; 4]> = insts.into_iter().collect();
        insts.retain(|&mut inst| {
            self.has_inst(inst) && {
                self.record_inst(inst);
                for operand in self.all_operands(inst) {
                    self.touch(self.def_inst(self.value(operand)));
                    self.function.unlink_use(operand);
                }
                self.edges(inst).for_each(|edge| self.function.unlink_edge(edge));
                self.function.unlink_inst(inst);
                true
            }
        });
        for inst in insts {
            for result in self.results(inst) {
                assert!(
                    !self.is_used(result),
                    "erased a `{}` whose result is still used",
                    self.opcode(inst)
                );
                self.function.values[result].def = PackedDef::ERASED;
            }
        }
    }

    /// Moves `inst` to just before `before`, keeping its id.
    pub fn move_before(&mut self, inst: InstId, before: InstId) {
        if inst != before {
            self.function.unlink_inst(inst);
            self.function.link_inst(inst, self.block_of(before), self.prev(before));
            self.record_inst(inst);
        }
    }

    /// Takes the function out of ownership SSA. The caller has replaced what needs ownership.
    pub fn drop_ownership(&mut self) {
        self.function.has_ownership = false;
        for (_, value) in self.function.values.iter_mut() {
            value.flags.ownership = None;
            value.flags =
                value.flags.without(crate::Flag::Reborrow).without(crate::Flag::PointerEscape);
        }
        self.function.insts.iter_mut().for_each(|(_, inst)| inst.flags.ownership = None);
        self.function.refresh_ownership(self.module);
        self.record(Changes::INSTRUCTIONS);
    }
}
