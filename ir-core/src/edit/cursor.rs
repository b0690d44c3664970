//! A place in a function at which to insert instructions.

use super::Editor;
use crate::inst::Arity;
use crate::{BlockId, DebugInfo, Flag, Flags, Function, InstId, InstSpec, LocalName, Written};

/// Inserts instructions at one place, one after the other.
///
/// It has a method for each row of the instruction table, such as [`Cursor::copy_value`].
pub struct Cursor<'e, 'a> {
    editor: &'e mut Editor<'a>,
    block: BlockId,
    prev: Option<InstId>,
    debug: DebugInfo,
    flags: Flags,
    results: smallvec::SmallVec<[Written; 2]>,
}

impl<'a> Editor<'a> {
    fn cursor(
        &mut self,
        block: BlockId,
        prev: Option<InstId>,
        like: Option<InstId>,
    ) -> Cursor<'_, 'a> {
        let debug = like.map(|inst| self.debug_info(inst)).unwrap_or_default();
        Cursor {
            editor: self,
            block,
            prev,
            debug,
            flags: Flags::default(),
            results: Default::default(),
        }
    }

    /// Inserts before `inst`, with its location and scope.
    pub fn before(&mut self, inst: InstId) -> Cursor<'_, 'a> {
        self.cursor(self.block_of(inst), self.prev(inst), Some(inst))
    }

    /// Inserts after `inst`, with its location and scope.
    pub fn after(&mut self, inst: InstId) -> Cursor<'_, 'a> {
        self.cursor(self.block_of(inst), Some(inst), Some(inst))
    }

    /// Inserts at the start of `block`, with the location and scope of its first instruction.
    pub fn at_start(&mut self, block: BlockId) -> Cursor<'_, 'a> {
        self.cursor(block, None, self.first_inst(block))
    }

    /// Inserts at the very end of `block`, with the location and scope of its last instruction.
    pub fn at_end(&mut self, block: BlockId) -> Cursor<'_, 'a> {
        let last = self.function.blocks[block].last;
        self.cursor(block, last, last)
    }
}

impl<'a> Cursor<'_, 'a> {
    /// The function being edited.
    pub fn function(&self) -> &Function {
        self.editor
    }

    /// The editor. The instruction before the cursor must not be moved or erased through it.
    pub fn editor(&mut self) -> &mut Editor<'a> {
        self.editor
    }

    /// Gives the next instruction `flag`.
    pub fn flag(&mut self, flag: Flag) -> &mut Self {
        self.flags = self.flags.with(flag);
        self
    }

    /// Gives the next instruction these flags.
    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        self.flags = flags;
        self
    }

    /// Gives the next instruction these result types, for when its row cannot work them out.
    pub fn typed(&mut self, results: impl IntoIterator<Item = impl Into<Written>>) -> &mut Self {
        self.results = results.into_iter().map(Into::into).collect();
        self
    }

    /// Gives all further instructions this location and scope.
    pub fn located(&mut self, debug: DebugInfo) -> &mut Self {
        self.debug = debug;
        self
    }

    /// Inserts the instruction that `spec` describes.
    pub fn insert(&mut self, spec: &InstSpec) -> InstId {
        let (flags, given) = (std::mem::take(&mut self.flags), std::mem::take(&mut self.results));
        let flagged;
        let spec = if flags == Flags::default() {
            spec
        } else {
            flagged = InstSpec { flags, ..spec.clone() };
            &flagged
        };
        let row = spec.opcode.row();
        assert_eq!(
            spec.imms.len(),
            row.imm_count,
            "`{}` has the wrong number of immediates",
            spec.opcode
        );
        let editor = &mut *self.editor;
        let mut results = if given.is_empty() { spec.results.clone() } else { given };
        if results.is_empty() && row.arity != Arity::Zero {
            results = editor
                .view()
                .infer_results_of(spec)
                .map(|inferred| inferred.types)
                .unwrap_or_default();
        }
        if row.arity == Arity::One {
            results.resize(1, Written::UNKNOWN);
        }
        // Swift 5 gives `end_apply` no result.
        let unnamed = spec.opcode == crate::Opcode::EndApply && spec.imms[0] == crate::Imm::Absent;
        let name = if unnamed { LocalName::Anonymous } else { LocalName::Number(u32::MAX) };
        let (module, function) = (editor.module, &mut *editor.function);
        let inst = function.add_inst(spec.parts(), results.into_iter().map(|ty| (ty, name)));
        function.link_inst(inst, self.block, self.prev);
        function.complete_new(module, inst, self.debug);
        function.update_ownership(module, inst);
        editor.record_inst(inst);
        self.prev = Some(inst);
        inst
    }
}
