//! A block argument that is always passed the same value is that value.

use hashbrown::HashSet;
use ir_core::{BlockId, Editor, Function, Ownership, ValueId};

pub(super) fn remove_redundant(editor: &mut Editor<'_>, block: BlockId) -> bool {
    let mut doomed = HashSet::new();
    for position in 0..editor.args(block).len() {
        let phi = editor.args(block)[position];
        if !editor.is_phi(phi) {
            return false;
        }
        // The scope of a guaranteed phi hangs on the phis beside it, so those stay together.
        let replacement = match editor.ownership(phi) {
            Ownership::None => sole_input(editor, phi),
            Ownership::Owned if !has_guaranteed_phi(editor, block) => sole_input(editor, phi),
            _ => None,
        };
        if let Some(input) = replacement {
            editor.replace_uses(phi, input);
        }
        if replacement.is_some()
            || (editor.ownership(phi) == Ownership::None && !editor.is_used(phi))
        {
            doomed.insert(phi);
            editor.count("block arguments");
        }
    }
    if !doomed.is_empty() {
        editor.erase_arguments(block, |arg| doomed.contains(&arg));
    }
    !doomed.is_empty()
}

fn has_guaranteed_phi(function: &Function, block: BlockId) -> bool {
    const MAX_ARGUMENTS: usize = 64;
    let args = function.args(block);
    args.len() > MAX_ARGUMENTS
        || args.iter().any(|&arg| function.ownership(arg) == Ownership::Guaranteed)
}

/// The one value, other than itself, that is passed for `phi`.
fn sole_input(function: &Function, phi: ValueId) -> Option<ValueId> {
    let mut inputs =
        function.phi_inputs(phi).map(|input| function.value(input)).filter(|&input| input != phi);
    let first =
        inputs.next().filter(|&first| function.def_block(first) != function.def_block(phi))?;
    inputs.all(|input| input == first).then_some(first)
}
