//! Keeps the marks of raw SIL meaningful for the mandatory passes that are still to come.
//!
//! ```text
//! %b = alloc_box ${ var T }                 %s = alloc_stack $T
//! %m = mark_uninitialized [var] %b     =>   %a = mark_uninitialized [var] %s
//! %a = project_box %m, 0
//! ```
//!
//! Definite initialization and the move checker see only the uses of a mark. So everything but the
//! `dealloc_stack` goes through it, the final `destroy_addr` too.

use ir_core::inst::MarkUnresolvedNonCopyableValue;
use ir_core::types::TypeKind;
use ir_core::{
    Attribute, Editor, Flag, Flags, FunctionId, InstId, Module, Opcode, OperandId, Traits, ValueId,
    View, may_optimize_understanding,
};

/// The instructions of raw SIL that the pass can work around. Apart from the marks that this file
/// moves, they use an address and do not mind where it comes from.
const UNDERSTOOD: &[Opcode] = &[
    Opcode::Assign,
    Opcode::AssignByWrapper,
    Opcode::AssignOrInit,
    Opcode::MarkFunctionEscape,
    Opcode::MarkUninitialized,
    Opcode::MarkUnresolvedMoveAddr,
    Opcode::MarkUnresolvedNonCopyableValue,
    Opcode::TupleAddrConstructor,
];

pub(super) fn may_optimize(view: View<'_>) -> bool {
    may_optimize_understanding(view, UNDERSTOOD)
}

/// Tells the move checker to drop the body of `original` if only its copies are used. There it would
/// refuse to consume a captured variable, which is fine in a copy.
pub(super) fn excuse_if_unused(module: &mut Module, original: FunctionId) {
    let awaits_check = module.body(original).is_some_and(|view| {
        view.all_insts().any(|inst| view.opcode(inst) == Opcode::MarkUnresolvedNonCopyableValue)
    });
    let excuse = Attribute::Semantics(module.cx.name("sil.optimizer.delete_if_unused"));
    if awaits_check && !module.header(original).attributes.contains(&excuse) {
        module.header_mut(original).attributes.insert(0, excuse);
    }
}

/// Whether Swift has yet to check what closures capture, and would take one of these `uses` of a
/// closure for an escape. It lets only a closure that cannot escape capture an address.
pub(super) fn would_seem_to_escape(view: View<'_>, uses: &[OperandId]) -> bool {
    view.may_hold_any(Traits::RAW)
        && uses.iter().any(|&operand| view.opcode(view.user(operand)).is(Traits::CALL))
}

/// Takes the `debug_value`s off `address` if that is a mark of the move checker, which would keep
/// the variable alive for them outside its scope.
pub(super) fn describe_unchecked(editor: &mut Editor<'_>, address: ValueId) {
    let Some(mark) = editor.view().def_as::<MarkUnresolvedNonCopyableValue>(address) else {
        return;
    };
    let describes = |&operand: &OperandId| editor.opcode(editor.user(operand)).is(Traits::DEBUG);
    for operand in editor.uses(address).filter(describes).collect::<Vec<_>>() {
        editor.set_operand(operand, mark.value);
    }
}

/// What the mandatory passes are to check of the contents of one box.
#[derive(Default)]
pub(super) struct Marks {
    /// The flags of its `mark_uninitialized`.
    uninitialized: Option<Flags>,
    /// The marks of the move checker. Each covers one access, as a box may change between two.
    pub of_accesses: Vec<InstId>,
}

impl Marks {
    /// The marks among the `users` of the box `cell`, unless one cannot be moved to a slot.
    pub fn find(view: View<'_>, cell: ValueId, users: &[InstId]) -> Option<Self> {
        let (mut marks, mut addresses) = (Self::default(), Vec::new());
        for &user in users {
            match view.opcode(user) {
                Opcode::ProjectBox => addresses.push(view.result(user)),
                Opcode::MarkUninitialized => {
                    let covers_all = view.def_inst(cell).is_some()
                        && view.users(cell).all(|other| other == user);
                    marks.uninitialized = Some(covers_all.then(|| view.flags(user))?);
                }
                _ => {}
            }
        }
        while let Some(address) = addresses.pop() {
            for user in view.users(address) {
                match view.opcode(user) {
                    Opcode::MarkUninitialized => return None,
                    Opcode::MarkUnresolvedNonCopyableValue => marks.of_accesses.push(user),
                    Opcode::BeginAccess => {}
                    _ => continue,
                }
                addresses.push(view.result(user));
            }
        }
        Some(marks)
    }

    /// Whether a mandatory pass is yet to decide where the contents are initialized.
    pub fn are_pending(&self) -> bool {
        self.uninitialized.is_some() || !self.of_accesses.is_empty()
    }

    /// Marks the slot or parameter that replaces the box `alloc`, and gives the address to use.
    pub fn put_on(&self, editor: &mut Editor<'_>, alloc: InstId, mut address: ValueId) -> ValueId {
        let view = editor.view();
        let is_captured_let = view.is_parameter(address)
            && matches!(view.types().kind(view.ty(view.result(alloc)).ty()), TypeKind::Box(cell) if !cell.fields[0].mutable);
        let mut cursor = editor.before(alloc);
        if let Some(flags) = self.uninitialized {
            address = cursor.flags(flags).mark_uninitialized(address);
        }
        if !self.of_accesses.is_empty() {
            let allowed = match is_captured_let {
                true => Flag::NoConsumeOrAssign,
                false => Flag::ConsumableAndAssignable,
            };
            address = cursor.flag(allowed).mark_unresolved_non_copyable_value(address);
        }
        address
    }
}
