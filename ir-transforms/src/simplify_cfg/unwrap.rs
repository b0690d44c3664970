//! A phi of wrappers becomes a phi of what they wrap.
//!
//! ```text
//! bb1: %s = struct $Int (%a); br bb3(%s)       bb1: br bb3(%a)
//! bb3(%p): %v = struct_extract %p, #Int.v      bb3(%v):
//! ```
//!
//! That holds for a struct of one field and for one case of an enum. A use of the whole gets one
//! wrapper after the join.

use ir_core::{BlockId, Editor, InstId, Opcode, Ownership, ValueId, View};

use crate::tools::dead::{erase_dead_chain, erase_with_users, sole_real_use};

/// Changing one argument takes time for each of the others.
const MAX_ARGUMENTS: usize = 16;

pub(super) fn unwrap_phis(editor: &mut Editor<'_>, block: BlockId) -> bool {
    let args = editor.args(block);
    if args.len() > MAX_ARGUMENTS
        || args.iter().any(|&arg| editor.ownership(arg) == Ownership::Guaranteed)
    {
        return false;
    }
    let mut changed = false;
    for phi in args.to_vec() {
        if let Some(wrappers) = wrappers(editor.view(), block, phi) {
            unwrap(editor, block, phi, &wrappers);
            editor.count("unwrapped block arguments");
            changed = true;
        }
    }
    changed
}

fn is_unwrapping(view: View<'_>, user: InstId, wrapper: InstId) -> bool {
    view.opcode(user) == Opcode::StructExtract
        || view.opcode(user) == Opcode::UncheckedEnumData
            && view.imms(user).first() == view.imms(wrapper).last()
}

/// The instruction that makes the input of `phi` on each edge, if all are alike and that pays.
fn wrappers(view: View<'_>, block: BlockId, phi: ValueId) -> Option<Vec<InstId>> {
    let is_all_br =
        view.incoming(block).all(|edge| view.opcode(view.edge_terminator(edge)) == Opcode::Br);
    let wrapper = |input| {
        view.def_inst(view.value(input)).filter(|&def| {
            matches!(view.opcode(def), Opcode::Struct | Opcode::Enum)
                && view.operands(def).len() == 1
                && view.flags(def).ownership.is_none()
        })
    };
    let wrappers: Vec<InstId> = (is_all_br && view.is_phi(phi))
        .then(|| view.phi_inputs(phi).map(wrapper).collect::<Option<_>>())??;
    let &first = wrappers.first()?;
    let inside = |wrapper| view.operand(wrapper, 0);
    let is_alike = |&other: &InstId| {
        view.imms(other) == view.imms(first) && view.ty(inside(other)) == view.ty(inside(first))
    };
    let is_moved = |&wrapper: &InstId| sole_real_use(view, view.result(wrapper)).is_some();
    let has_ownership =
        |kind| wrappers.iter().all(|&wrapper| view.ownership(inside(wrapper)) == kind);
    let pays = match view.ownership(phi) {
        Ownership::None if has_ownership(Ownership::None) => {
            wrappers.iter().any(is_moved)
                || view.users(phi).all(|user| is_unwrapping(view, user, first))
        }
        Ownership::Owned => has_ownership(Ownership::Owned) && wrappers.iter().all(is_moved),
        _ => false,
    };
    (pays && wrappers.iter().all(is_alike)).then_some(wrappers)
}

fn unwrap(editor: &mut Editor<'_>, block: BlockId, phi: ValueId, wrappers: &[InstId]) {
    let (ty, is_owned) = (
        editor.written_type(editor.operand(wrappers[0], 0)),
        editor.ownership(phi) == Ownership::Owned,
    );
    let (edges, position): (Vec<_>, _) = (editor.incoming(block).collect(), editor.position(phi));
    let inside = editor.add_argument(block, ty, editor.flags_like(phi));
    for edge in edges {
        let mut args: Vec<ValueId> = editor.edge_args(edge).map(|arg| editor.value(arg)).collect();
        args.extend(editor.def_inst(args[position]).map(|wrapper| editor.operand(wrapper, 0)));
        editor.set_edge_args(edge, &args);
    }
    let mut spec = editor.spec(wrappers[0]);
    spec.operands[0] = inside;
    let whole = editor.at_start(block).insert(&spec);
    let unwrappings =
        editor.users(phi).filter(|&user| !is_owned && is_unwrapping(editor.view(), user, whole));
    for user in unwrappings.collect::<Vec<_>>() {
        editor.replace_inst(user, inside);
    }
    editor.replace_uses(phi, editor.result(whole));
    editor.erase_arguments(block, |arg| arg == phi);
    if is_owned {
        wrappers.iter().for_each(|&wrapper| erase_with_users(editor, wrapper));
    } else {
        wrappers.iter().chain([&whole]).for_each(|&wrapper| erase_dead_chain(editor, wrapper));
    }
}
