//! A struct or tuple that is put together from all the parts of another is that other. An owned
//! one that is only looked into and destroyed is not made: its elements are borrowed and destroyed.

use ir_core::inst::{Enum, UncheckedEnumData};
use ir_core::{Editor, Flag, InstId, Opcode, Ownership, ValueId, View};

use super::Rewritten;
use super::forwarding::{Insts, dissolve, real_users};
use crate::tools::dead::{erase_with_users, sole_real_use};
use crate::tools::known;
use crate::tools::types::is_copyable;

pub(super) fn simplify(editor: &mut Editor<'_>, made: InstId) -> Rewritten {
    reuse_whole(editor, made).or_else(|| borrow_elements(editor, made))
}

fn reuse_whole(editor: &mut Editor<'_>, made: InstId) -> Rewritten {
    let (view, result) = (editor.view(), editor.result(made));
    let first = view.operand_values(made).next()?;
    let (whole, _) = known::part_of(view, first)?;
    if view.ty(whole) != view.ty(result)
        || view.ownership(whole) != view.ownership(result)
        || !is_copyable(view, whole)
        || !view
            .operand_values(made)
            .enumerate()
            .all(|(position, part)| known::part_of(view, part) == Some((whole, position)))
    {
        return None;
    }
    match view.ownership(whole) {
        Ownership::None | Ownership::Guaranteed => editor.replace_inst(made, whole),
        Ownership::Owned => {
            let destructure = view.def_inst(first)?;
            let is_only_here = |part| {
                view.def_inst(part) == Some(destructure) && sole_real_use(view, part).is_some()
            };
            view.operand_values(made).all(is_only_here).then_some(())?;
            editor.replace_inst(made, whole);
            erase_with_users(editor, destructure);
        }
        Ownership::Unowned | Ownership::Unknown => return None,
    }
    Some(())
}

pub(super) fn borrow_elements(editor: &mut Editor<'_>, made: InstId) -> Rewritten {
    let (view, whole) = (editor.view(), editor.result(made));
    if view.ownership(whole) != Ownership::Owned || !is_copyable(view, whole) {
        return None;
    }
    let (mut destroys, mut borrows) = (Insts::new(), Vec::new());
    for user in real_users(view, whole)? {
        match view.opcode(user) {
            Opcode::DestroyValue => destroys.push(user),
            Opcode::BeginBorrow if !view.flags(user).has(Flag::Lexical) => {
                let (mut ends, mut extracts) = (Insts::new(), Vec::new());
                for inner in real_users(view, view.result(user))? {
                    if view.opcode(inner) == Opcode::EndBorrow {
                        ends.push(inner);
                    } else {
                        extracts.push((inner, projected(view, made, inner)?));
                    }
                }
                borrows.push((user, ends, extracts));
            }
            _ => return None,
        }
    }
    if view.operand_values(made).any(|element| view.ownership(element) == Ownership::Unknown) {
        return None;
    }
    for (borrow, ends, extracts) in borrows {
        for (extract, mut element) in extracts {
            if editor.ownership(editor.result(extract)) != Ownership::None {
                element = editor.before(borrow).begin_borrow(element);
                ends.iter().for_each(|&end| _ = editor.before(end).end_borrow(element));
            }
            editor.replace_inst(extract, element);
        }
        erase_with_users(editor, borrow);
    }
    dissolve(editor, made, &destroys);
    Some(())
}

/// The operand of `made` that `projection` takes out of it again.
fn projected(view: View<'_>, made: InstId, projection: InstId) -> Option<ValueId> {
    let part =
        view.results(projection).next().filter(|&part| !known::is_forwarded_to_phi(view, part))?;
    let Some(data) = view.get::<UncheckedEnumData>(projection) else {
        return known::element(view, view.result(made), known::extracted_from(view, part)?.1);
    };
    view.get::<Enum>(made)
        .filter(|made| view.cx()[made.case].name == view.cx()[data.case].name)?
        .payload
}
