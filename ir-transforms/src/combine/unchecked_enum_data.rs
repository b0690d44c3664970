//! The payload of an enum that was just made of the same case is what it was made of.

use ir_core::Editor;
use ir_core::inst::{Enum, UncheckedEnumData};

use super::Rewritten;
use super::destructure::{destroy_whole, undo};
use crate::tools::known;

pub(crate) fn simplify(editor: &mut Editor<'_>, data: UncheckedEnumData) -> Rewritten {
    let cx = editor.types().cx();
    editor
        .def_as::<Enum>(known::original(editor.view(), data.value))
        .filter(|made| cx[made.case].name == cx[data.case].name)
        .and_then(|made| undo(editor, made.id, data.id, &[made.payload?]))
        .or_else(|| destroy_whole(editor, data.id))
}
