//! Removes a temporary that only stands in for the memory that it was copied from.
//!
//! ```text
//! %t = alloc_stack $T
//! copy_addr %a to [init] %t
//! apply %f(%t)                 =>    apply %f(%a)
//! destroy_addr %t
//! dealloc_stack %t
//! ```
//!
//! Nothing may write the source, or end the scope in which its address is valid, while the
//! temporary is in use. A copy must only be read; a move may be used in any way, since the source
//! has no other use for its memory meanwhile.

mod source;
mod uses;

use hashbrown::HashSet;
use ir_analysis::{Aliasing, Dominators, SideEffects};
use ir_core::inst::AllocStack;
use ir_core::{Editor, Flag, FunctionPass, Opcode, ValueId, View};
use uses::Temporary;

use crate::tools::dead::erase_if_dead;
use crate::tools::fuel::Fuel;
use crate::tools::variables::{for_address, variable_of};

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("temp-rvalue-opt", "Uses the source of a temporary copy in its place", run)
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

/// Each round halves a chain of temporaries.
const MAX_ROUNDS: usize = 16;

pub(crate) fn run(editor: &mut Editor<'_>) {
    if !editor.may_hold(&[Opcode::CopyAddr]) {
        return;
    }
    for _ in 0..MAX_ROUNDS {
        let (chosen, has_more) = choose(editor.view());
        for (temporary, source) in chosen {
            forward(editor, &temporary, source);
            editor.count("temporaries");
        }
        if !has_more {
            break;
        }
    }
}

/// Temporaries of which none is the source of another, each with the address to use instead; and
/// whether some have to wait for that reason.
fn choose(view: View<'_>) -> (Vec<(Temporary, ValueId)>, bool) {
    let slots = view.collect::<AllocStack>().into_iter();
    let candidates: Vec<_> = slots.filter_map(|alloc| Temporary::of(view, alloc.id)).collect();
    if candidates.is_empty() {
        return (Vec::new(), false);
    }
    let (aliasing, dominators) = (Aliasing::of(view), view.analysis::<Dominators>());
    let (mut removed, mut sources) = (HashSet::new(), HashSet::new());
    let (mut chosen, mut has_more, mut fuel) = (Vec::new(), false, Fuel::default());
    for temporary in candidates {
        let slot = view.result(temporary.alloc);
        let base = aliasing.accesses().of(temporary.copy.source).base;
        if removed.contains(&base) || sources.contains(&slot) {
            has_more = true;
        } else if let Some(source) =
            source::lasting(view, &aliasing, &dominators, &temporary, &mut fuel)
        {
            removed.insert(slot);
            sources.insert(base);
            chosen.push((temporary, source));
        }
    }
    (chosen, has_more)
}

fn forward(editor: &mut Editor<'_>, temporary: &Temporary, source: ValueId) {
    let dominators = editor.view().analysis::<Dominators>();
    if let Some(variable) = variable_of(editor.view(), temporary.alloc) {
        let variable = for_address(&editor.module().cx, variable);
        let debug = editor.debug_info(temporary.alloc);
        editor.before(temporary.copy.id).located(debug).debug_value(source, Some(variable));
    }
    // A description stays if it directly follows the copy, where the source is sure to be valid.
    let is_stale = |&&inst: &&_| {
        editor.prev(inst) != Some(temporary.copy.id)
            || !dominators.value_dominates(editor, source, inst)
    };
    let stale: Vec<_> = temporary.descriptions.iter().filter(is_stale).copied().collect();
    editor.erase_all(stale.into_iter().chain(temporary.deallocs.iter().copied()));
    if !temporary.is_move {
        for &end in &temporary.ends {
            let flags = editor.flags(end).without(Flag::Take);
            match editor.opcode(end) {
                Opcode::DestroyAddr => editor.erase(end),
                Opcode::Load => editor.set_flags(end, flags.with(Flag::Copy)),
                _ => editor.set_flags(end, flags),
            }
        }
    }
    // One that only a destroy used may lie outside the scope of the source.
    for &projection in temporary.projections.iter().rev() {
        erase_if_dead(editor, projection);
    }
    editor.erase(temporary.copy.id);
    editor.replace_inst(temporary.alloc, source);
}
