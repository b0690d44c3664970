//! Moves the fields out of a cell that dies, and builds the next cell in its memory.
//!
//! ```text
//! %tail = load [copy] (field of %cell)          (%unique, %cell) = begin_cow_mutation %cell
//! destroy_value %cell                      =>   if %unique:  %tail = load [take] …; %new = %cell
//! …                                             else:        %tail = load [copy] …; destroy_value %cell
//! %new = alloc_box                                           %new = alloc_box
//! ```
//!
//! The fields that nothing takes are destroyed there and then, in the order in which releasing the
//! cell would have, so every deinitializer runs when it did. A cell has none of its own, and
//! nothing may refer to it weakly: see [`Observers::may_open`].

mod death;
mod open;
mod spare;
mod split;

use ir_analysis::{Dominators, LiveRange};
use ir_core::inst::DestroyValue;
use ir_core::{Editor, FunctionPass, InstId, ValueId};

use self::death::Death;
use self::spare::Allocations;
use super::observers::Observers;
use crate::tools::complete::on_edge;
use crate::tools::fuel::Fuel;

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "reuse-cells",
    "Moves the fields out of a unique cell that dies, and reuses its memory",
    run,
)
.needs_ownership()
.prepared_by(Observers::prepare);

fn run(editor: &mut Editor<'_>) {
    split::run(editor);
    let view = editor.view();
    let (observers, mut fuel) = (view.module.analysis::<Observers>(), Fuel::for_function(&view));
    let order = view.reverse_postorder();
    let mut allocations = Allocations::of(view, &order);
    let mut deaths = Vec::new();
    // From the bottom up, so that an allocation gets the cell that has died last before it.
    for destroy in order.iter().rev().flat_map(|&block| view.function.insts_rev(block)) {
        let Some(destroy) = view.get::<DestroyValue>(destroy) else { continue };
        let Some(mut death) = Death::of(view, &observers, &destroy, &allocations) else { continue };
        death.tree.visit_cells(&mut |cell| {
            let dominators = view.analysis::<Dominators>();
            cell.heirs =
                allocations.claim(view, &dominators, &mut fuel, destroy.id, cell.ty.ty.ty());
        });
        deaths.extend(death.tree.has_gain().then_some(death));
    }
    let spares: Vec<_> = deaths.iter().flat_map(|death| open::rewrite(editor, death)).collect();
    for (cell, heirs) in spares {
        pass_on(editor, cell, &heirs);
    }
}

/// Puts the empty `cell` in the place of `heirs`, and frees it on the paths that lead to none.
fn pass_on(editor: &mut Editor<'_>, cell: ValueId, heirs: &[InstId]) {
    let range = LiveRange::from_users(editor, cell, heirs.iter().copied());
    for edge in range.boundary(editor).edges {
        open::free(&mut on_edge(editor, edge), cell);
    }
    for &heir in heirs {
        editor.replace_inst(heir, cell);
        editor.count("reused");
    }
}
