//! Repairs ownership for the peepholes that look through a forwarding instruction.

use ir_core::{Editor, InstId, Opcode, Ownership, Traits, ValueId, View};
use smallvec::SmallVec;

use super::Rewritten;
use crate::tools::dead::erase_with_users;
use crate::tools::types::{is_copyable, is_local};

/// How many uses of one value a peephole looks at, so that each takes constant time.
pub(super) const MAX_USES: usize = 128;

/// A short list of instructions.
pub(crate) type Insts = SmallVec<[InstId; 8]>;

/// The users of `value` that do more than inform the debugger, unless there are very many.
pub(crate) fn real_users(view: View<'_>, value: ValueId) -> Option<Insts> {
    let mut users: Insts = view.users(value).take(MAX_USES + 1).collect();
    (users.len() <= MAX_USES).then(|| {
        users.retain(|user| !view.opcode(*user).is(Traits::DEBUG));
        users
    })
}

/// The destroys of the result of `made`, if `except` is its only other user.
pub(super) fn only_destroyed(
    view: View<'_>,
    made: InstId,
    except: Option<InstId>,
) -> Option<Insts> {
    let result = view.result(made);
    let mut users = real_users(view, result)?;
    users.retain(|user| Some(*user) != except);
    (users.iter().all(|&user| view.opcode(user) == Opcode::DestroyValue)
        && (users.is_empty() || is_copyable(view, result)))
    .then_some(users)
}

/// Erases the owned `made` and its users. What it has consumed is destroyed where it was.
pub(super) fn dissolve(editor: &mut Editor<'_>, made: InstId, destroys: &[InstId]) {
    let view = editor.view();
    let consumed = view.operands(made).filter(|&operand| view.ends_lifetime(operand));
    let consumed: SmallVec<[ValueId; 4]> = consumed.map(|operand| view.value(operand)).collect();
    for &destroy in destroys {
        let flags = editor.flags(destroy);
        let cursor = &mut editor.before(destroy);
        consumed.iter().for_each(|&value| _ = cursor.flags(flags).destroy_value(value));
    }
    erase_with_users(editor, made);
}

/// Replaces `outer`, whose operand `inner` forwards, by what `build` makes of the first operand of
/// `inner`.
///
/// A guaranteed value is alive wherever what is forwarded from it is. An owned one has been
/// consumed by `inner`, which so has to go; or else the result is trivial and is made before it.
pub(super) fn bypass(
    editor: &mut Editor<'_>,
    outer: InstId,
    inner: InstId,
    build: impl FnOnce(&mut ir_core::Cursor<'_, '_>, ValueId) -> ValueId,
) -> Rewritten {
    let (view, source) = (editor.view(), editor.operand(inner, 0));
    let (given, wanted) = (view.ownership(source), view.ownership(view.result(outer)));
    if [inner, outer].iter().any(|&inst| view.flags(inst).ownership.is_some()) {
        return None;
    }
    let (place, destroys) = match (given, wanted) {
        (Ownership::Unknown, _) | (_, Ownership::Unknown) => return None,
        (Ownership::Owned, Ownership::Owned) => {
            (outer, Some(only_destroyed(view, inner, Some(outer))?))
        }
        (Ownership::Owned, Ownership::None)
            if !view.ends_lifetime(view.operands(outer).get(0)?) =>
        {
            let ty = view.ty(view.result(outer)).ty();
            (!is_local(view.types(), ty)).then_some((inner, None))?
        }
        (Ownership::Owned, _) => return None,
        _ if given == wanted || wanted == Ownership::None => (outer, None),
        _ => return None,
    };
    let value = build(&mut editor.before(place), source);
    editor.replace_inst(outer, value);
    if let Some(destroys) = destroys {
        dissolve(editor, inner, &destroys);
    }
    Some(())
}

/// An owned value that is only made to be destroyed is not made.
pub(crate) fn drop_if_only_destroyed(editor: &mut Editor<'_>, made: InstId) -> Rewritten {
    let view = editor.view();
    let is_owned = view.ownership(view.result(made)) == Ownership::Owned;
    let is_known =
        view.operand_values(made).all(|value| view.ownership(value) != Ownership::Unknown);
    let destroys = (is_owned && is_known && is_copyable(view, view.result(made)))
        .then(|| only_destroyed(view, made, None))??;
    dissolve(editor, made, &destroys);
    Some(())
}
