//! A store of an enum that owns nothing is `[trivial]`.
//!
//! Such memory may be freed without a destroy. Once a switch on it has been decided, only this flag
//! shows that.

use ir_core::inst::Store;
use ir_core::{DeclKind, Editor, Flag, Ownership};

use super::Rewritten;
use crate::tools::types::{is_copyable, nominal_kind};

pub(super) fn simplify(editor: &mut Editor<'_>, store: Store) -> Rewritten {
    (store.flags.has(Flag::Init)
        && editor.ownership(store.source) == Ownership::None
        && nominal_kind(editor.types(), editor.ty(store.source).ty()) == Some(DeclKind::Enum)
        && is_copyable(editor.view(), store.source))
    .then(|| editor.set_flags(store.id, Flag::Trivial.into()))
}
