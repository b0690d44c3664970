//! Moves the contents of a box that never leaves its function to the stack.
//!
//! ```text
//! %b = alloc_box ${ var T }           %s = alloc_stack $T
//! %a = project_box %b, 0         =>   …
//! …                                   destroy_addr %s
//! destroy_value %b                    dealloc_stack %s
//! ```
//!
//! All references to the box are in sight, so on each path the last release is known, and the
//! contents are destroyed there. The slot is allocated around the one block that uses it, or else
//! around the function, which keeps the stack in order.

mod contents;
mod uses;

use hashbrown::HashMap;
use ir_analysis::{DeadEnds, Dominators};
use ir_core::inst::AllocBox;
use ir_core::{
    BlockId, Editor, Flag, FunctionPass, InstId, Opcode, Ownership, SilType, Traits, View,
};
use uses::LocalBox;

use crate::tools::ssa::Joins;
use crate::tools::variables::{for_address, variable_of};

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("allocbox-to-stack", "Moves boxes that do not escape to the stack", run);

fn run(editor: &mut Editor<'_>) {
    let boxes = editor.collect::<AllocBox>();
    if boxes.is_empty() {
        return;
    }
    let view = editor.view();
    let (dominators, dead_ends) = (view.analysis::<Dominators>(), view.analysis::<DeadEnds>());
    let is_exit = |&last: &InstId| view.opcode(last).is(Traits::EXIT);
    let exits: Vec<InstId> =
        dominators.preorder().filter_map(|block| view.terminator(block)).filter(is_exit).collect();
    let mut balanced = HashMap::new();
    let mut promoted = Vec::new();
    for alloc in boxes.into_iter().filter(|alloc| dominators.is_reachable(view.block_of(alloc.id)))
    {
        let Some(local) = LocalBox::of(view, &dead_ends, &alloc) else { continue };
        let block = view.block_of(alloc.id);
        let stays = local.is_within_block
            && *balanced.entry(block).or_insert_with(|| leaves_stack_as_found(view, block));
        promoted.push((local, stays.then_some(block)));
    }
    // Each new slot encloses those made before it, so the function's come last.
    promoted.reverse();
    let joins = (view.has_ownership() && !promoted.is_empty()).then(|| Joins::new(view));
    promoted.sort_by_key(|(_, block)| block.is_none());
    for (local, block) in promoted {
        let own_end = block.and_then(|block| editor.terminator(block));
        let ends = if own_end.is_some() { own_end.as_slice() } else { &exits };
        let alloc = promote(editor, &local, block.unwrap_or(editor.entry()), ends);
        if joins
            .as_ref()
            .is_some_and(|joins| !contents::has_static_lifetime(editor.view(), joins, alloc))
        {
            editor.set_flags(
                alloc,
                [Flag::DynamicLifetime].into_iter().chain(local.flags.iter()).collect(),
            );
        }
        editor.count("boxes");
    }
}

/// Whether `block` frees exactly what it allocates on the stack.
fn leaves_stack_as_found(view: View<'_>, block: BlockId) -> bool {
    let mut depth = 0;
    for inst in view.insts(block) {
        let (opcode, flags) = (view.opcode(inst), view.flags(inst));
        let allocates = match opcode {
            Opcode::AllocStack
            | Opcode::AllocVector
            | Opcode::AllocPack
            | Opcode::AllocPackMetadata => true,
            Opcode::AllocRef | Opcode::AllocRefDynamic => flags.has(Flag::Stack),
            Opcode::PartialApply => {
                flags.has(Flag::OnStack) && view.ownership(view.result(inst)) == Ownership::None
            }
            // These may allocate or free in ways that are not worth following.
            Opcode::BeginApply | Opcode::BuiltinCall if is_opaque_to_stack(view, inst) => {
                return false;
            }
            _ => false,
        };
        depth += i64::from(allocates) - i64::from(opcode.is(Traits::POPS));
        if depth < 0 {
            return false;
        }
    }
    depth == 0
}

fn is_opaque_to_stack(view: View<'_>, inst: InstId) -> bool {
    view.opcode(inst) == Opcode::BeginApply || view.effects(inst).contains(ir_core::Effects::WRITE)
}

fn promote(editor: &mut Editor<'_>, local: &LocalBox, start: BlockId, ends: &[InstId]) -> InstId {
    let (debug, variable) =
        (editor.debug_info(local.alloc), variable_of(editor.view(), local.alloc));
    let slot = (editor.at_start(start).located(debug).flags(local.flags))
        .alloc_stack(SilType::object(local.contents), variable);
    if !editor.types().is_trivial(local.contents) {
        local.last_releases.iter().for_each(|&last| _ = editor.before(last).destroy_addr(slot));
    }
    ends.iter().for_each(|&end| _ = editor.before(end).dealloc_stack(slot));
    for &user in &local.users {
        match (editor.opcode(user), variable_of(editor.view(), user)) {
            (Opcode::ProjectBox, _) => editor.replace_uses(editor.result(user), slot),
            (_, Some(described)) => {
                let described = for_address(&editor.module().cx, described);
                editor.before(user).debug_value(slot, Some(described));
            }
            _ => {}
        }
    }
    editor.erase_all(local.users.iter().copied().chain([local.alloc]));
    editor.def_inst(slot).unwrap_or(local.alloc)
}
