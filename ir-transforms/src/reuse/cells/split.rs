//! Copies the fields of a dying box one by one, where the code copies them all and drops some.
//!
//! ```text
//! (%a, %b) = destructure_tuple (load [copy] %contents)        %b = load [copy] (element 1 of %contents)
//! destroy_value %a                                       =>   destroy_value %box
//! destroy_value %box
//! ```
//!
//! The box is still there when `%a` is dropped, so that ran no deinitializer.

use ir_core::inst::{DestroyValue, DestructureTuple};
use ir_core::{Editor, Flag, InstId, Opcode, Ownership, Traits, View};

use crate::reuse::paths::{MAX_DEPTH, Step, origin};
use crate::tools::dead::{erase_with_users, real_uses, sole_real_use};
use crate::tools::memory::{self, Loading};
use crate::tools::parts::Part;

pub(super) fn run(editor: &mut Editor<'_>) {
    for destructure in editor.collect::<DestructureTuple>() {
        let Some((copy, drops)) = whole_copy(editor.view(), destructure.id) else { continue };
        let source = editor.operand(copy, 0);
        for (index, old) in editor.results(destructure.id).enumerate() {
            if editor.users(old).any(|user| drops.contains(&user)) {
                editor.erase_all(editor.users(old).collect::<Vec<_>>());
            } else if editor.is_used(old) {
                let (part, mut cursor) = (Part::Element(index as u32), editor.before(copy));
                let new = if cursor.function().ty(source).is_address() {
                    let address = part.address(&mut cursor, source);
                    memory::load(&mut cursor, address, Loading::Copy)
                } else {
                    let borrowed = part.extract(&mut cursor, source);
                    memory::copy(&mut cursor, borrowed)
                };
                editor.replace_uses(old, new);
            }
        }
        erase_with_users(editor, copy);
    }
}

/// The copy of the contents of a box that `destructure` takes apart, and the destroys of the parts
/// that are not used, if they are followed by that of the box.
fn whole_copy(view: View<'_>, destructure: InstId) -> Option<(InstId, Vec<InstId>)> {
    let tuple = view.operand(destructure, 0);
    let copy = view.def_inst(tuple).filter(|_| sole_real_use(view, tuple).is_some())?;
    let source = view.operand_values(copy).next()?;
    let is_copy = match view.opcode(copy) {
        Opcode::CopyValue => view.ownership(source) == Ownership::Guaranteed,
        opcode => opcode == Opcode::Load && view.flags(copy).has(Flag::Copy),
    };
    let above = std::iter::successors(Some((source, None)), |&(value, _)| origin(view, value));
    let above: Vec<_> = above.take(if is_copy { MAX_DEPTH } else { 0 }).collect();
    above.iter().find(|(_, step)| matches!(step, Some(Step::Contents)))?;
    let mut drops = Vec::new();
    for inst in
        std::iter::successors(view.next(destructure), |&inst| view.next(inst)).take(4 * MAX_DEPTH)
    {
        match view.get::<DestroyValue>(inst).map(|destroy| destroy.value) {
            Some(part)
                if view.def_inst(part) == Some(destructure)
                    && real_uses(view, part).count() == 1 =>
            {
                drops.push(inst)
            }
            Some(dying) => {
                return above.iter().any(|&(it, _)| it == dying).then_some((copy, drops));
            }
            None if view.opcode(inst).is(Traits::DEBUG)
                || matches!(view.opcode(inst), Opcode::MoveValue | Opcode::EndBorrow) => {}
            None => break,
        }
    }
    None
}
