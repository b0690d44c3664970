//! Taking apart an aggregate that was just made gives back what it was made of.
//!
//! `%t = tuple (%a, %b); (%x, %y) = destructure_tuple %t` gives `%a` and `%b`. An owned aggregate
//! has consumed its elements, so its other uses must be destroys, and it goes as well. Of a copy
//! of an aggregate, only the elements are copied.

use ir_core::inst::CopyValue;
use ir_core::{Editor, InstId, Opcode, Ownership, Type, ValueId, ValueList};

use super::Rewritten;
use super::builtin::never_overflows;
use super::extract::can_stand_for;
use super::forwarding::{dissolve, only_destroyed, real_users};
use crate::tools::dead::{erase_with_users, sole_real_use};
use crate::tools::integer::Bits;
use crate::tools::types::is_copyable;
use crate::tools::{known, memory};

pub(super) fn simplify(editor: &mut Editor<'_>, destructure: InstId) -> Rewritten {
    let whole = editor.operand(destructure, 0);
    let made = editor.def_inst(known::original(editor.view(), whole));
    match made.filter(|&made| matches!(editor.opcode(made), Opcode::Struct | Opcode::Tuple)) {
        Some(made) => {
            let elements: ValueList = editor.operand_values(made).collect();
            undo(editor, made, destructure, &elements)
        }
        None => drop_overflow_bit(editor, destructure),
    }
    .or_else(|| destroy_whole(editor, destructure))
}

/// Replaces the results of `inverse`, which takes apart what `made` puts together or a copy or
/// borrow of that, by `elements`.
pub(crate) fn undo(
    editor: &mut Editor<'_>,
    made: InstId,
    inverse: InstId,
    elements: &[ValueId],
) -> Rewritten {
    let (view, results, whole) = (editor.view(), editor.results(inverse), editor.result(made));
    if elements.len() != results.len() {
        return None;
    }
    if view.operand(inverse, 0) != whole {
        return forward_trivial(editor, inverse, elements)
            .or_else(|| copy_elements(editor, made, inverse, elements));
    }
    if !elements.iter().zip(results).all(|(&element, result)| can_stand_for(view, element, result))
    {
        return None;
    }
    let destroys = match view.ownership(whole) {
        Ownership::Owned => match only_destroyed(view, made, Some(inverse)) {
            None => return forward_trivial(editor, inverse, elements),
            destroys => destroys,
        },
        _ => None,
    };
    results.zip(elements).for_each(|(result, &element)| editor.replace_uses(result, element));
    editor.erase(inverse);
    if let Some(destroys) = destroys {
        dissolve(editor, made, &destroys);
    }
    Some(())
}

/// A trivial element has no lifetime, so it can be used wherever it dominates.
fn forward_trivial(editor: &mut Editor<'_>, inverse: InstId, elements: &[ValueId]) -> Rewritten {
    let mut rewritten = None;
    for (result, &element) in editor.results(inverse).zip(elements) {
        if editor.ownership(result) == Ownership::None
            && editor.is_used(result)
            && can_stand_for(editor.view(), element, result)
        {
            editor.replace_uses(result, element);
            rewritten = Some(());
        }
    }
    rewritten
}

fn copy_elements(
    editor: &mut Editor<'_>,
    made: InstId,
    inverse: InstId,
    elements: &[ValueId],
) -> Rewritten {
    let (view, whole) = (editor.view(), editor.result(made));
    let copy =
        view.def_as::<CopyValue>(view.operand(inverse, 0)).filter(|copy| copy.value == whole)?;
    sole_real_use(view, view.result(copy.id))
        .filter(|_| view.ownership(whole) == Ownership::Guaranteed)?;
    for (result, &element) in editor.results(inverse).zip(elements) {
        let element = memory::copy(&mut editor.before(copy.id), element);
        editor.replace_uses(result, element);
    }
    erase_with_users(editor, copy.id);
    Some(())
}

fn drop_overflow_bit(editor: &mut Editor<'_>, destructure: InstId) -> Rewritten {
    let bit = editor.results(destructure).get(1).filter(|&bit| editor.is_used(bit))?;
    never_overflows(editor.view(), editor.operand(destructure, 0)).then(|| {
        let never = Bits::from(false).insert(&mut editor.before(destructure), Type::INT1);
        editor.replace_uses(bit, never);
    })
}

/// If all that comes of taking an owned value apart is a destroy of its one counted part, the
/// whole is destroyed there instead.
pub(super) fn destroy_whole(editor: &mut Editor<'_>, inverse: InstId) -> Rewritten {
    let (view, whole) = (editor.view(), editor.operand(inverse, 0));
    if view.ownership(whole) != Ownership::Owned || !is_copyable(view, whole) {
        return None;
    }
    let mut counted = view.results(inverse).filter(|&part| view.ownership(part) != Ownership::None);
    let part = counted.next().filter(|_| counted.next().is_none())?;
    let destroys = real_users(view, part)?;
    let is_unused =
        |other| other == part || real_users(view, other).is_some_and(|users| users.is_empty());
    (destroys.iter().all(|&user| view.opcode(user) == Opcode::DestroyValue)
        && view.results(inverse).all(is_unused))
    .then(|| dissolve(editor, inverse, &destroys))
}
