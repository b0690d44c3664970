//! A `select_enum_addr` after an injection is its result for that case, if nothing between may
//! write the memory. One of a loadable enum selects on the loaded value.

use ir_core::inst::SelectEnumAddr;
use ir_core::{Cursor, Editor, Ownership, ValueId};

use super::Rewritten;
use super::select_enum::choose;
use super::stored_case::case_before;
use crate::tools::memory::{self, Loading};
use crate::tools::types::is_loadable;

pub(super) fn simplify(editor: &mut Editor<'_>, select: SelectEnumAddr) -> Rewritten {
    if let Some(case) = case_before(editor.view(), select.id, select.address) {
        return choose(editor, select.id, select.cases, &select.results, case);
    }
    is_loadable(editor.types(), editor.ty(select.address).ty()).then(|| {
        let cursor = &mut editor.before(select.id);
        let value = peek(cursor, select.address);
        let result = cursor.select_enum(value, select.results, select.cases, select.ty);
        if cursor.function().ownership(value) == Ownership::Guaranteed {
            cursor.end_borrow(value);
        }
        editor.replace_inst(select.id, result);
    })
}

/// Loads without a copy. If the value is guaranteed, the caller ends its scope.
pub(super) fn peek(cursor: &mut Cursor<'_, '_>, address: ValueId) -> ValueId {
    let ty = cursor.function().ty(address).ty();
    if cursor.function().has_ownership() && !cursor.editor().types().is_trivial(ty) {
        cursor.load_borrow(address)
    } else {
        memory::load(cursor, address, Loading::Take)
    }
}
