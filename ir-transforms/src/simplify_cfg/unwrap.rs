//! A phi of wrappers becomes phis of what they wrap.
//!
//! ```text
//! bb1: %s = struct $Int (%a); br bb3(%s)       bb1: br bb3(%a)
//! bb3(%p): %v = struct_extract %p, #Int.v      bb3(%v):
//! ```
//!
//! That holds for a small struct or tuple, and for one case of an enum. A use of the whole gets one
//! wrapper after the join.

use ir_core::{BlockId, Editor, Flags, InstId, Opcode, Ownership, ValueId, ValueList, View};

use super::outcome::takes_apart;
use crate::combine::destructure;
use crate::combine::forwarding::Insts;
use crate::tools::dead::{erase_dead_chain, erase_with_users, real_uses, sole_real_use};
use crate::tools::known;

/// Changing one argument takes time for each of the others.
const MAX_ARGUMENTS: usize = 16;
/// The most phis that one becomes.
const MAX_PARTS: usize = 4;

pub(super) fn unwrap_phis(editor: &mut Editor<'_>, block: BlockId) -> bool {
    let args = editor.args(block);
    if args.len() > MAX_ARGUMENTS
        || args.iter().any(|&arg| editor.ownership(arg) == Ownership::Guaranteed)
    {
        return false;
    }
    let mut changed = false;
    for phi in ValueList::from_slice(args) {
        if let Some(wrappers) = wrappers(editor.view(), block, phi) {
            unwrap(editor, block, phi, &wrappers);
            editor.count("unwrapped block arguments");
            changed = true;
        }
    }
    changed
}

fn is_unwrapping(view: View<'_>, user: InstId, wrapper: InstId) -> bool {
    match view.opcode(user) {
        Opcode::UncheckedEnumData => view.imms(user).first() == view.imms(wrapper).last(),
        opcode => takes_apart(opcode),
    }
}

/// The instruction that makes the input of `phi` on each edge, if all are alike and that pays.
fn wrappers(view: View<'_>, block: BlockId, phi: ValueId) -> Option<Insts> {
    let is_br = |edge| view.opcode(view.edge_terminator(edge)) == Opcode::Br;
    let wrapper = |input| {
        view.def_inst(view.value(input)).filter(|&def| {
            matches!(view.opcode(def), Opcode::Struct | Opcode::Tuple | Opcode::Enum)
                && (1..=MAX_PARTS).contains(&view.operands(def).len())
                && view.flags(def).ownership.is_none()
        })
    };
    (view.is_phi(phi) && view.incoming(block).all(is_br)).then_some(())?;
    let mut wrappers = Insts::new();
    for edge in view.incoming(block) {
        wrappers.push(wrapper(view.edge_args(edge).get(view.position(phi))?)?);
    }
    let &first = wrappers.first()?;
    let parts =
        |wrapper| view.operand_values(wrapper).map(|part| (view.ty(part), view.ownership(part)));
    let is_alike = |&other: &InstId| {
        (view.opcode(other) != Opcode::Enum || view.imms(other) == view.imms(first))
            && parts(other).eq(parts(first))
    };
    let is_moved = |&wrapper: &InstId| sole_real_use(view, view.result(wrapper)).is_some();
    let is_only_unwrapped =
        || real_uses(view, phi).all(|operand| is_unwrapping(view, view.user(operand), first));
    let is_single = view.operands(first).len() == 1;
    let pays = match (view.ownership(phi), view.ownership(view.result(first))) {
        (Ownership::None, Ownership::None) => {
            is_single && wrappers.iter().any(is_moved) || is_only_unwrapped()
        }
        (Ownership::Owned, Ownership::Owned) => {
            parts(first).any(|part| part.1 == Ownership::Owned)
                && wrappers.iter().all(is_moved)
                && (is_single || is_only_unwrapped())
        }
        _ => false,
    };
    let is_known = parts(first).all(|part| matches!(part.1, Ownership::None | Ownership::Owned));
    (pays && is_known && wrappers.iter().all(is_alike)).then_some(wrappers)
}

fn unwrap(editor: &mut Editor<'_>, block: BlockId, phi: ValueId, wrappers: &[InstId]) {
    let (is_owned, position) = (editor.ownership(phi) == Ownership::Owned, editor.position(phi));
    let mut spec = editor.spec(wrappers[0]);
    for part in &mut spec.operands {
        *part = editor.add_argument(
            block,
            editor.written_type(*part),
            Flags::from(editor.ownership(*part)),
        );
    }
    for edge in editor.incoming(block).collect::<Vec<_>>() {
        let mut args: ValueList = editor.edge_args(edge).map(|arg| editor.value(arg)).collect();
        args.extend(
            editor
                .def_inst(args[position])
                .into_iter()
                .flat_map(|wrapper| editor.operand_values(wrapper)),
        );
        editor.set_edge_args(edge, &args);
    }
    let whole = editor.at_start(block).insert(&spec);
    editor.replace_uses(phi, editor.result(whole));
    editor.erase_arguments(block, |arg| arg == phi);
    if is_owned {
        wrappers.iter().for_each(|&wrapper| erase_with_users(editor, wrapper));
    }
    let users = editor
        .users(editor.result(whole))
        .filter(|&user| is_unwrapping(editor.view(), user, whole));
    for user in users.collect::<Vec<_>>() {
        match editor
            .results(user)
            .next()
            .and_then(|part| known::extracted_from(editor.view(), part))
        {
            Some((_, position)) => editor.replace_inst(user, spec.operands[position]),
            None => _ = destructure::undo(editor, whole, user, &spec.operands),
        }
    }
    wrappers.iter().chain([&whole]).for_each(|&wrapper| erase_dead_chain(editor, wrapper));
}
