//! Lets a module pass edit many functions at once.

use ir_core::{Editor, FunctionId, Module};

/// Runs `edit` on the bodies of `ids` in parallel, and gives what it gives.
pub fn edit_bodies<R: Send>(
    module: &mut Module,
    ids: &[FunctionId],
    edit: impl Fn(&mut Editor<'_>, FunctionId) -> R + Sync,
) -> Vec<R> {
    module.update_bodies(ids, |module, id, body| {
        let mut editor = Editor::new(module, body);
        let result = edit(&mut editor, id);
        (editor.finish(), result)
    })
}

/// The same, but gives the functions that have changed.
pub fn change_bodies(
    module: &mut Module,
    ids: &[FunctionId],
    edit: impl Fn(&mut Editor<'_>, FunctionId) + Sync,
) -> Vec<FunctionId> {
    let changed = edit_bodies(module, ids, |editor, id| {
        edit(editor, id);
        (!editor.changes().is_empty()).then_some(id)
    });
    changed.into_iter().flatten().collect()
}
