//! A checked cast whose outcome the types decide takes that side without a check.

use ir_core::inst::{CheckedCastAddrBr, CheckedCastBr};
use ir_core::{BlockId, Editor, Flag, Ownership};

use super::branches::decide;
use crate::tools::blocks::replace_with_branch;
use crate::tools::casts::{outcome_by_type, outcome_for_object};
use crate::tools::known::is_forwarded_to_phi;
use crate::tools::types::is_class;

pub(super) fn of_value(editor: &mut Editor<'_>, cast: CheckedCastBr) -> Option<()> {
    let exact = cast.flags.has(Flag::Exact);
    let succeeds = outcome_for_object(editor.view(), cast.value, cast.target_type, exact)?;
    decide(editor, cast.id, succeeds.into())
}

/// Gives `block` the object that `cast` would, so that it takes no argument.
pub(super) fn pass_object(
    editor: &mut Editor<'_>,
    cast: &CheckedCastBr,
    block: BlockId,
) -> Option<()> {
    let (types, ownership) = (editor.types(), editor.ownership(cast.value));
    let is_plain = ownership != Ownership::Unknown
        && cast.flags.ownership.is_none_or(|written| written == ownership);
    editor.sole_incoming(block).filter(|_| is_plain)?;
    let &[arg] = editor.args(block) else { return (!editor.has_ownership()).then_some(()) };
    let (from, to) = (editor.ty(cast.value), editor.written_type(arg));
    let object = if from == to.ty {
        (!is_forwarded_to_phi(editor.view(), arg)).then_some(cast.value)?
    } else if is_class(types, from.ty()) && is_class(types, to.ty.ty()) {
        editor.before(cast.id).unchecked_ref_cast(cast.value, to.ty)
    } else {
        return None;
    };
    editor.replace_uses(arg, object);
    editor.erase_arguments(block, |_| true);
    Some(())
}

pub(super) fn of_address(editor: &mut Editor<'_>, cast: CheckedCastAddrBr) -> Option<()> {
    let succeeds = outcome_by_type(editor.types(), cast.source_type, cast.target_type)?;
    if succeeds {
        let takes = !cast.flags.has(Flag::CopyOnSuccess);
        crate::combine::checked_cast::transfer(
            editor,
            cast.id,
            cast.source,
            cast.destination,
            takes,
        )?;
    } else if cast.flags.has(Flag::TakeAlways) {
        editor.before(cast.id).destroy_addr(cast.source);
    }
    replace_with_branch(editor, cast.id, if succeeds { cast.success } else { cast.failure }.into());
    editor.count("decided branches");
    Some(())
}
