//! A slot, box or object that is only written, and then destroyed or freed, is not made.
//!
//! A value that was moved into it is destroyed instead, but only if no code that could notice runs
//! before the memory would have been destroyed.

use ir_core::{
    Editor, Effects, Flag, InstId, Opcode, OperandId, Ownership, Traits, ValueId, ValueList, View,
};
use smallvec::smallvec;

use super::Rewritten;
use super::forwarding::{Insts, MAX_USES};
use super::stored_case::MAX_DISTANCE;
use crate::tools::memory;
use crate::tools::types::is_copyable;

#[derive(Default)]
struct Writes {
    doomed: Insts,
    /// The writes that consume their source.
    moves: Insts,
    has_copy: bool,
    has_destroy: bool,
}

pub(super) fn simplify(editor: &mut Editor<'_>, allocation: InstId) -> Rewritten {
    let (view, root) = (editor.view(), editor.result(allocation));
    let writes = find_writes(view, allocation)?;
    // Without ownership, what has been put there may be released under another name.
    let is_managed = view.has_ownership() || writes.has_destroy;
    let holds_references = writes.has_copy || !writes.moves.is_empty();
    let is_destroyed_at_once = |&write: &InstId| {
        let later = std::iter::successors(view.next(write), |&inst| view.next(inst));
        let is_quiet = |&inst: &InstId| {
            view.effects(inst) == Effects::empty() || view.opcode(inst) == Opcode::InjectEnumAddr
        };
        later.take(MAX_DISTANCE).find(|inst| !is_quiet(inst)).is_some_and(|end| {
            matches!(
                view.opcode(end),
                Opcode::DestroyAddr | Opcode::DestroyValue | Opcode::StrongRelease
            ) && view.operand(end, 0) == root
        })
    };
    let is_only_stored =
        !writes.has_copy && writes.moves.iter().all(|&write| view.opcode(write) == Opcode::Store);
    if is_managed {
        let is_lexical = view.flags(allocation).has(Flag::Lexical);
        if (is_lexical && writes.has_copy) || !writes.moves.iter().all(is_destroyed_at_once) {
            return None;
        }
        for write in writes.moves {
            let source = editor.operand(write, 0);
            if editor.ty(source).is_address() {
                editor.before(write).destroy_addr(source);
            } else {
                memory::destroy(&mut editor.before(write), source);
            }
        }
    } else if holds_references && !is_only_stored {
        return None;
    }
    editor.erase_all(writes.doomed);
    Some(())
}

fn find_writes(view: View<'_>, allocation: InstId) -> Option<Writes> {
    use Opcode::*;
    let root = view.result(allocation);
    // The last release of an object runs its `deinit`; that of a box only destroys the contents.
    let is_box = matches!(view.opcode(allocation), AllocBox | AllocExistentialBox);
    let has_plain_contents =
        |cell: ValueId| view.ownership(cell) != Ownership::Unknown && is_copyable(view, cell);
    let mut writes = Writes { doomed: smallvec![allocation], ..Writes::default() };
    let mut pending: ValueList = smallvec![root];
    while let Some(value) = pending.pop() {
        has_plain_contents(value).then_some(())?;
        for operand in view.uses(value) {
            let user = view.user(operand);
            (writes.doomed.len() < MAX_USES).then(|| writes.doomed.push(user))?;
            match view.opcode(user) {
                StructElementAddr
                | TupleElementAddr
                | InitEnumDataAddr
                | InitExistentialAddr
                | ProjectBox
                | ProjectExistentialBox
                | RefElementAddr
                | Upcast
                | EndInitLetRef
                | BeginDeallocRef
                | BeginAccess
                | BeginBorrow
                | MoveValue
                    if view.opcode(user) != BeginAccess
                        || !view.effects(user).contains(Effects::TRAP) =>
                {
                    if view.operand_position(operand) == Some(0) {
                        pending.push(view.result(user));
                    }
                }
                Store | CopyAddr => writes.note(view, operand)?,
                DestroyAddr => writes.has_destroy = true,
                DestroyValue | StrongRelease | ReleaseValue if is_box => writes.has_destroy = true,
                DeallocStack
                | DeallocRef
                | DeallocStackRef
                | DeallocBox
                | DeallocExistentialBox
                | SetDeallocating
                | InjectEnumAddr
                | DeinitExistentialAddr
                | EndAccess
                | EndBorrow => {}
                opcode if opcode.is(Traits::DEBUG) => {}
                _ => return None,
            }
        }
    }
    let is_foreign = |&inst: &InstId| {
        view.opcode(inst) == BeginDeallocRef
            && !view.def_inst(view.operand(inst, 0)).is_some_and(|def| writes.doomed.contains(&def))
    };
    if writes.doomed.iter().any(is_foreign) {
        return None;
    }
    // A box may be lexical through a borrow, and an object may be freed without its fields.
    let holds_references = writes.has_copy || !writes.moves.is_empty();
    let is_slot = view.opcode(allocation) == AllocStack;
    (is_slot || !holds_references || is_box && !writes.has_copy && writes.has_destroy)
        .then_some(writes)
}

impl Writes {
    fn note(&mut self, view: View<'_>, operand: OperandId) -> Option<()> {
        let write = view.user(operand);
        let source = view.operand(write, 0);
        view.operand_position(operand).filter(|&position| position == 1)?;
        if view.types().is_trivial(view.ty(source).ty()) {
        } else if view.opcode(write) == Opcode::CopyAddr && !view.flags(write).has(Flag::Take) {
            self.has_copy = true;
        } else if view.ownership(source) == Ownership::Unknown {
            return None;
        } else {
            self.moves.push(write);
        }
        Some(())
    }
}
