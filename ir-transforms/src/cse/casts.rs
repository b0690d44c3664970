//! Of two equal casts of owned copies of one value, only one is made.
//!
//! ```text
//! %a = upcast %x                 %a = upcast %x
//! %c = copy_value %y        =>   %b = copy_value %a
//! %b = upcast %c
//! ```
//!
//! Here `%y` is `%x` or a copy of it. If either cast is only destroyed, that one goes instead.

use hashbrown::HashMap;
use ir_analysis::Dominators;
use ir_core::inst::CopyValue;
use ir_core::{Editor, InstId, Opcode, Ownership, View};

use crate::combine::forwarding::{drop_if_only_destroyed, real_users};
use crate::tools::dead::{erase_with_users, sole_real_use};
use crate::tools::known::original;

pub(super) fn reuse_owned_casts(editor: &mut Editor<'_>, dominators: &Dominators) {
    let is_cast =
        |&inst: &InstId| matches!(editor.opcode(inst), Opcode::Upcast | Opcode::UncheckedRefCast);
    let casts: Vec<InstId> =
        dominators.preorder().flat_map(|block| editor.insts(block)).filter(is_cast).collect();
    let mut latest: HashMap<_, InstId> = HashMap::new();
    for cast in casts {
        let key =
            (original(editor.view(), editor.operand(cast, 0)), editor.ty(editor.result(cast)));
        let earlier = latest.insert(key, cast);
        let Some(earlier) =
            earlier.filter(|&earlier| dominators.inst_dominates(editor, earlier, cast))
        else {
            continue;
        };
        if drop_if_only_destroyed(editor, cast)
            .or_else(|| copy_earlier(editor, earlier, cast))
            .or_else(|| cast_before_copying(editor, earlier, cast))
            .is_some()
        {
            latest.insert(key, earlier);
            editor.count("casts");
        } else if drop_if_only_destroyed(editor, earlier).is_some() {
            editor.count("casts");
        }
    }
}

fn copy_earlier(editor: &mut Editor<'_>, earlier: InstId, cast: InstId) -> Option<()> {
    let (view, first) = (editor.view(), editor.result(earlier));
    let copy = view.def_as::<CopyValue>(view.operand(cast, 0))?;
    sole_real_use(view, view.result(copy.id))?;
    (view.ownership(view.result(cast)) == Ownership::Owned && is_alive_at(view, earlier, cast)?)
        .then(|| {
            let again = editor.before(cast).copy_value(first);
            editor.replace_inst(cast, again);
            erase_with_users(editor, copy.id);
        })
}

/// Where `earlier` casts a copy of what `cast` consumes, it may as well consume that itself.
fn cast_before_copying(editor: &mut Editor<'_>, earlier: InstId, cast: InstId) -> Option<()> {
    let (view, source) = (editor.view(), editor.operand(cast, 0));
    let copy =
        view.def_as::<CopyValue>(view.operand(earlier, 0)).filter(|it| it.value == source)?;
    let input = sole_real_use(view, view.result(copy.id))?;
    let is_used_by_these_alone = view.users(source).all(|user| user == copy.id || user == cast);
    let is_owned = view.ownership(source) == Ownership::Owned;
    (is_owned && is_used_by_these_alone && is_alive_at(view, earlier, cast)?).then(|| {
        let first = editor.result(earlier);
        let again = editor.before(cast).copy_value(first);
        editor.replace_inst(cast, again);
        editor.set_operand(input, source);
        erase_with_users(editor, copy.id);
    })
}

/// Whether the result of `earlier` can still be used at `later`.
fn is_alive_at(view: View<'_>, earlier: InstId, later: InstId) -> Option<bool> {
    let (value, block) = (view.result(earlier), view.block_of(later));
    let is_used_before =
        |&user: &InstId| view.block_of(user) == block && view.order(user) < view.order(later);
    Some(match view.ownership(value) {
        Ownership::Guaranteed => view.is_parameter(view.operand(earlier, 0)),
        Ownership::Owned => {
            let consumes = |user| {
                view.operands(user)
                    .any(|operand| view.value(operand) == value && view.ends_lifetime(operand))
            };
            view.block_of(earlier) == block
                && !real_users(view, value)?.into_iter().filter(is_used_before).any(consumes)
        }
        _ => false,
    })
}
