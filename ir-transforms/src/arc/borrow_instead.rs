//! A copy that is only read, while its source lasts, is a borrow.
//!
//! ```text
//! %c = copy_value %g; use %c; destroy_value %c        use %g
//! %c = load [copy] %a; use %c; destroy_value %c       %b = load_borrow %a; use %b; end_borrow %b
//! ```
//!
//! The copy is followed through whatever forwards it. If just one path consumes it, the copy moves
//! there. A variable's copy becomes a lexical borrow, which reaches as far as its destroys did.

use ir_analysis::lifetime::may_borrow_lexically;
use ir_core::{Editor, Flag, Flags, InstId, Opcode, Ownership};

use super::ends::{End, can_end_after};
use super::keep_alive::{KeepAlive, extend_scopes};
use super::web::Web;
use crate::tools::fuel::Fuel;
use crate::tools::known::Lasting;
use crate::tools::memory::LazyAliasing;

/// Rewrites `copy`, which is a `copy_value` or a `load [copy]`.
pub(super) fn rewrite(
    editor: &mut Editor<'_>,
    aliasing: &LazyAliasing,
    lasting: &mut Lasting,
    fuel: &mut Fuel,
    copy: InstId,
) -> Option<()> {
    let view = editor.view();
    let (root, source, is_load) =
        (view.result(copy), view.operand(copy, 0), view.opcode(copy) == Opcode::Load);
    let web = Web::of(view, root, fuel)
        .filter(|web| view.ownership(root) == Ownership::Owned && !web.destroys.is_empty())?;
    if web.consumers.len() > usize::from(!web.is_lexical && !web.escapes) {
        return None;
    }
    if lasting.includes(view, source) {
        web.borrow(editor, root, source);
        editor.erase(copy);
        return Some(());
    }
    if web.is_lexical && !may_borrow_lexically(view, root) {
        return None;
    }
    let mut users = web.needs();
    let consumer = web.consumers.first().map(|&operand| view.user(operand));
    if users.is_empty()
        || consumer.is_some_and(|consumer| view.opcode(consumer).is_terminator())
        || !users.iter().all(|&user| can_end_after(&view, user))
    {
        return None;
    }
    users.sort_unstable();
    users.dedup();
    let mut search = KeepAlive::new(view, aliasing, fuel, &users);
    let needs_scope =
        web.is_lexical || web.is_forwarded && view.ownership(source) == Ownership::Owned;
    // Without a scope to end, it does not matter how far the copy lives.
    let mut ends = Vec::new();
    if is_load || needs_scope {
        let range = search.fuel.live_range(&view, root, users.iter().copied())?;
        if is_load {
            search.memory(source, &range)?;
        }
        ends = End::all(&view, &range, |_| false);
    }
    if !is_load {
        search.value(source)?;
    }
    let extensions = search.extensions;

    let outdated = extend_scopes(editor, extensions);
    let mut borrowed = source;
    if is_load {
        let ty = editor.written_type(root);
        borrowed = editor.before(copy).typed([ty]).load_borrow(source);
        ends.iter().for_each(|end| end.insert(editor, borrowed));
    }
    if needs_scope {
        let flags = if web.is_lexical { Flag::Lexical.into() } else { Flags::default() };
        borrowed = editor.before(copy).flags(flags).begin_borrow(borrowed);
        ends.iter().for_each(|end| end.insert(editor, borrowed));
    }
    editor.erase_all(outdated);
    web.borrow(editor, root, borrowed);
    editor.erase(copy);
    Some(())
}
