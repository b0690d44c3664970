//! Says of values what was said of a slot.
//!
//! Loads stay in place until all slots are done, since one may be what another slot stores.

use ir_analysis::lifetime::may_borrow_lexically;
use ir_core::inst::{InjectEnumAddr, SelectEnumAddr};
use ir_core::{
    BlockId, Cursor, DebugVariable, DeclKind, Def, Editor, Flag, Flags, IdMap, InstId, Opcode,
    Ownership, ValueId, View,
};

use super::accesses::{Access, Action, Slot};
use crate::tools::memory::{copy, destroy};
use crate::tools::parts::{empty_value, extract_path, with_part};
use crate::tools::replacements::Replacements;
use crate::tools::ssa::{Joins, SsaUpdater, Variable, update_borrowed_from};
use crate::tools::variables::{AmbiguousNames, for_value, variable_of};

pub(super) struct Rewriter {
    ssa: SsaUpdater,
    ambiguous: AmbiguousNames,
    replacements: Replacements,
    /// The value that each store or `store_borrow` puts into its slot.
    stored: IdMap<InstId, Option<ValueId>>,
    /// The phis that carry on a borrow that was of memory.
    reborrows: Vec<ValueId>,
}

impl Rewriter {
    pub fn new(view: View<'_>) -> Self {
        Self {
            ssa: SsaUpdater::new(view),
            ambiguous: AmbiguousNames::of(view),
            replacements: Replacements::default(),
            stored: IdMap::filled(view.inst_capacity(), None),
            reborrows: Vec::new(),
        }
    }

    pub fn joins(&self) -> &Joins {
        self.ssa.joins()
    }

    pub fn promote(&mut self, editor: &mut Editor<'_>, slot: &Slot) {
        let address = editor.written_type(editor.result(slot.alloc));
        let ty = address.replaced(address.ty.to_object());
        let undef = editor.undef(ty.ty);
        let is_read = slot.accesses.iter().any(|access| access.action == Action::Read);
        // A value without bits need not be stored to be loaded.
        let only_value = (is_read && !slot.owns)
            .then(|| empty_value(&mut editor.before(slot.alloc), ty.ty.ty()))
            .flatten();
        let groups = slot.by_block(editor.view());
        let (mut variable, mut exposed) = (Variable::new(ty), Vec::<BlockId>::new());
        let declaration = declaration(editor.view(), slot);
        for group in &groups {
            let (block, mut current) = (editor.block_of(group[0].inst), None);
            for access in *group {
                if current.is_none() && needs_value(access) && exposed.last() != Some(&block) {
                    exposed.push(block);
                }
                current = match access.action {
                    Action::Allocate => only_value.or(Some(undef)),
                    Action::Take => Some(undef),
                    Action::Init | Action::Assign => {
                        let value = self.store(editor, slot, access.inst, declaration);
                        only_value.or(Some(value))
                    }
                    _ => current,
                };
                if let Some(value) = current.filter(|_| changes_value(access)) {
                    self.stored[access.inst] = Some(value);
                }
            }
            // It starts out undefined anyway, and a variable costs less the closer its definitions lie.
            current = current.filter(|&value| value != undef || block != editor.entry());
            current.into_iter().for_each(|value| variable.define(block, value));
        }
        let mut at_start = self.ssa.values_at_start(editor, &variable, &exposed).into_iter();
        let mut exposed = exposed.into_iter().peekable();
        for group in groups {
            let block = editor.block_of(group[0].inst);
            let mut current = exposed.next_if_eq(&block).and_then(|_| at_start.next());
            for access in group {
                let lent = access.lender.and_then(|lender| self.stored[lender]);
                self.rewrite(editor, slot, access, lent.or(current).unwrap_or(undef));
                if changes_value(access) {
                    current = self.stored[access.inst].take();
                }
            }
        }
        slot.scaffolding.iter().for_each(|&inst| self.replacements.erase(inst));
    }

    pub fn finish(mut self, editor: &mut Editor<'_>) {
        self.ssa.finish(editor);
        self.replacements.apply(editor);
        if editor.module().dialect.has(Opcode::BorrowedFrom) {
            let mut phis = Vec::new();
            let mut seen = ir_core::IdSet::default();
            while let Some(phi) = self.reborrows.pop() {
                if seen.insert(phi) {
                    phis.push(phi);
                    let ends = ir_analysis::lifetime::lifetime_ends(editor.view(), phi);
                    self.reborrows.extend(ends.filter_map(|end| editor.phi_fed_by(end)));
                }
            }
            update_borrowed_from(editor, &phis);
        }
    }

    /// The value that the slot holds after the store or injection `inst`.
    fn store(
        &mut self,
        editor: &mut Editor<'_>,
        slot: &Slot,
        inst: InstId,
        declaration: Option<InstId>,
    ) -> ValueId {
        let mut value = match editor.get::<InjectEnumAddr>(inst) {
            Some(inject) => {
                let ty = editor.ty(inject.address).to_object();
                editor.before(inst).r#enum(None, ty, inject.case)
            }
            None => self.replacements.resolve(editor.operand(inst, 0)),
        };
        if !self.joins().dominators().is_reachable(editor.block_of(inst)) {
            if slot.owns {
                destroy(&mut editor.before(inst), value);
            }
            return editor.undef(editor.ty(value));
        }
        if let Some(flags) = lexical_flags(editor.view(), slot, value, Opcode::MoveValue) {
            value = editor.before(inst).flags(flags).move_value(value);
        }
        if let Some(declaration) = declaration {
            let debug = editor.debug_info(declaration);
            self.describe(editor.before(inst).located(debug), declaration, value);
        }
        value
    }

    /// Rewrites `access`, before which the slot holds `value`.
    fn rewrite(&mut self, editor: &mut Editor<'_>, slot: &Slot, access: &Access, value: ValueId) {
        let (inst, path) = (access.inst, &access.path[..]);
        let (opcode, flags) = (editor.opcode(inst), editor.flags(inst));
        let is_undef = editor.def(value) == Def::Undef;
        let cursor = &mut editor.before(inst);
        let loaded = match (access.action, opcode) {
            (Action::EndLeftover, _) => return end_leftover(cursor, value),
            (Action::Assign, _) => {
                destroy(cursor, value);
                None
            }
            (Action::Take, _) => {
                let part = path.iter().fold(value, |whole, part| part.take(cursor, whole));
                if opcode == Opcode::DestroyAddr {
                    destroy(cursor, part);
                }
                (opcode == Opcode::Load).then_some(part)
            }
            (Action::Read, Opcode::LoadBorrow) => Some(self.borrow(editor, access, value)),
            (Action::Read, Opcode::Load) => Some(with_part(cursor, value, path, |cursor, part| {
                if flags.has(Flag::Copy) { copy(cursor, part) } else { part }
            })),
            (Action::Read, Opcode::DestroyAddr) => {
                if !cursor.function().has_ownership() {
                    with_part(cursor, value, path, destroy);
                }
                None
            }
            (Action::Read, _) => with_part(cursor, value, path, |cursor, part| {
                let Some(select) = cursor.function().get::<SelectEnumAddr>(inst) else {
                    cursor.fix_lifetime(part);
                    return None;
                };
                Some(cursor.select_enum(part, select.results, select.cases, select.ty))
            }),
            (Action::Describe, _) if !is_undef => {
                with_part(cursor, value, path, |cursor, part| self.describe(cursor, inst, part));
                None
            }
            (Action::Lend, Opcode::StoreBorrow) => {
                let mut lent = editor.operand(inst, 0);
                if let Some(flags) = lexical_flags(editor.view(), slot, lent, Opcode::BeginBorrow) {
                    lent = editor.before(inst).flags(flags).begin_borrow(lent);
                }
                self.describe(&mut editor.before(inst), slot.alloc, lent);
                self.stored[inst] = Some(lent);
                None
            }
            (Action::Lend, _) => {
                let source = access.lender.map(|lender| cursor.function().operand(lender, 0));
                if source != Some(value) && !is_undef {
                    cursor.end_borrow(value);
                }
                None
            }
            _ => None,
        };
        match loaded {
            Some(loaded) => self.replacements.replace(editor, inst, loaded),
            None => self.replacements.erase(inst),
        }
    }

    /// Says that `value` is the variable that `like` names, if it names one.
    fn describe(&self, cursor: &mut Cursor<'_, '_>, like: InstId, value: ValueId) {
        let view = cursor.editor().view();
        if let Some(variable) =
            variable_of(view, like).filter(|_| !self.ambiguous.include(view, like))
        {
            let variable = for_value(view.cx(), variable);
            let says_something = view.cx()[variable] != DebugVariable::default();
            cursor.debug_value(value, says_something.then_some(variable));
        }
    }

    /// What stands for a `load_borrow`, whose ends now end a borrow of `value`.
    fn borrow(&mut self, editor: &mut Editor<'_>, access: &Access, value: ValueId) -> ValueId {
        let (view, old) = (editor.view(), editor.result(access.inst));
        let is_end = |&operand: &_| {
            view.ends_lifetime(operand) || view.opcode(view.user(operand)) == Opcode::EndBorrow
        };
        let ends: Vec<_> = view.uses(old).filter(is_end).collect();
        self.reborrows.extend(ends.iter().filter_map(|&end| view.phi_fed_by(end)));
        let mut cursor = editor.before(access.inst);
        let scope = cursor.begin_borrow(value);
        let part = extract_path(&mut cursor, scope, &access.path);
        ends.into_iter().for_each(|end| editor.set_operand(end, scope));
        part
    }
}

fn needs_value(access: &Access) -> bool {
    use Action::*;
    matches!(access.action, EndLeftover | Assign | Read | Take | Describe)
        && access.lender.is_none()
}

fn changes_value(access: &Access) -> bool {
    matches!(access.action, Action::Allocate | Action::Init | Action::Assign | Action::Take)
}

/// The instruction that names the variable whose every value the slot holds.
fn declaration(view: View<'_>, slot: &Slot) -> Option<InstId> {
    let before_any_store = slot.accesses.iter().take_while(|access| access.action != Action::Init);
    before_any_store
        .filter(|access| access.path.is_empty() && access.lender.is_none())
        .map(|access| access.inst)
        .find(|&inst| {
            variable_of(view, inst).is_some_and(|variable| view.cx()[variable].name.is_some())
        })
}

/// The flags of the `marker` that gives `value` the lexical lifetime of the slot, if it needs one.
fn lexical_flags(view: View<'_>, slot: &Slot, value: ValueId, marker: Opcode) -> Option<Flags> {
    let is_marked = |def| view.opcode(def) == marker && view.flags(def).has(Flag::Lexical);
    let flags = view.flags(slot.alloc);
    (flags.has(Flag::Lexical)
        && view.ownership(value) != Ownership::None
        && (marker == Opcode::MoveValue || may_borrow_lexically(view, value))
        && !view.def_inst(value).is_some_and(is_marked))
    .then(|| flags.iter().filter(|flag| matches!(flag, Flag::Lexical | Flag::VarDecl)).collect())
}

/// An enum that is left over has nothing to destroy. Anything else has leaked, and still does.
fn end_leftover(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    let decl = cursor.editor().types().decl(cursor.function().ty(value).ty());
    let runs_nothing = decl.is_some_and(|(_, decl)| {
        decl.kind == DeclKind::Enum && !decl.traits.contains(ir_core::DeclTraits::DEINIT)
    });
    if runs_nothing {
        destroy(cursor, value);
    } else if cursor.function().ownership(value) == Ownership::Owned {
        cursor.end_lifetime(value);
    }
}
