//! A copy out of memory that is then destroyed or overwritten is a move.
//!
//! `%v = load [copy] %a; destroy_addr %a` becomes `%v = load [take] %a`, and `copy_addr` likewise,
//! when nothing between touches the memory or could notice that the value dies earlier.

use ir_core::{Editor, Flag, Flags, InstId, Opcode};

use crate::tools::memory::LazyAliasing;

/// How many instructions after the copy are looked at.
const MAX_SCANNED: usize = 32;

pub(super) fn rewrite(
    editor: &mut Editor<'_>,
    aliasing: &LazyAliasing,
    copy: InstId,
) -> Option<()> {
    let (view, address) = (editor.view(), editor.operand(copy, 0));
    let is_load = view.opcode(copy) == Opcode::Load;
    let following = || std::iter::successors(view.next(copy), |&inst| view.next(inst));
    let names_address = |&inst: &InstId| view.operand_values(inst).any(|value| value == address);
    let end = following().take(MAX_SCANNED).find(names_address)?;
    let destroys = view.opcode(end) == Opcode::DestroyAddr
        || view.opcode(end) == Opcode::Store && view.flags(end).has(Flag::Assign);
    // An open `load_borrow` of the memory would have to end before the destroy, not before the copy.
    let interferes = |inst| {
        view.opcode(inst).is(ir_core::Traits::ENDS_SCOPE)
            || !view.effects(inst).is_empty()
                && (!aliasing.of(view).effects_on(view, inst, address).is_empty()
                    || aliasing.of(view).is_deinit_barrier(view, inst))
    };
    let can_move = || {
        is_load
            || view.flags(copy).has(Flag::Init)
                && !aliasing.of(view).may_alias(view, address, view.operand(copy, 1))
    };
    if !destroys || !can_move() || following().take_while(|&inst| inst != end).any(interferes) {
        return None;
    }
    match view.opcode(end) {
        Opcode::DestroyAddr => editor.erase(end),
        _ => editor.set_flags(end, Flag::Init.into()),
    }
    editor.set_flags(
        copy,
        if is_load { Flag::Take.into() } else { Flags::from_iter([Flag::Take, Flag::Init]) },
    );
    Some(())
}
