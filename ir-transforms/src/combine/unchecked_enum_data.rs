//! The payload of an enum that was just made of the same case is what it was made of.

use ir_core::Editor;
use ir_core::inst::{Enum, UncheckedEnumData};

use super::Rewritten;
use super::destructure::undo;

pub(super) fn simplify(editor: &mut Editor<'_>, data: UncheckedEnumData) -> Rewritten {
    let cx = editor.types().cx();
    let made = editor
        .def_as::<Enum>(data.value)
        .filter(|made| cx[made.case].name == cx[data.case].name)?;
    undo(editor, made.id, data.id, &[made.payload?])
}
