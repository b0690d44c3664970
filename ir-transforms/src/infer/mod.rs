//! Inserts the copies, borrow scopes and destroys that make plain SSA valid ownership SSA.
//!
//! ```text
//! bb0(%x : @owned):                       bb0(%x : @owned):
//!                                           %c = copy_value %x
//!   apply %take(%x)                         apply %take(%c)
//!   apply %look(%x)                         apply %look(%x)
//!                                           destroy_value %x
//! ```
//!
//! A value dies at its last use. It is copied only where it is consumed while it is borrowed or
//! still needed. The steps, each in a file of its own:
//!
//! 1. `prepare` gives each edge a place for code, and `arguments` fills in missing annotations.
//! 2. `parts` takes a dying aggregate apart, so that its fields need no copy, and `aggregates` builds
//!    one on the paths that consume it. `survivors` takes out what outlives one, on each path apart.
//! 3. `forwarding` decides whether each aggregate, cast and switch consumes or borrows. On the way,
//!    `scopes` copies what outlives a scope of the input, and `detach` what outlives its owner.
//!    `heirs` picks the lender of a guaranteed phi whose owner is passed beside it.
//! 4. `phis` gives guaranteed block arguments their scopes.
//! 5. `ends` copies what is consumed too early, and ends every lifetime.
//! 6. `hoist` merges the copies that all arms of a branch make.
//!
//! All values are followed together, in persistent sets, so the time is near-linear.

mod aggregates;
mod arguments;
mod detach;
mod ends;
mod faults;
mod forwarding;
mod heirs;
mod hoist;
mod live;
mod needs;
mod order;
mod parts;
mod phis;
mod prepare;
mod scopes;
mod steady;
mod strip;
mod survivors;
mod uses;

use ir_core::{
    Diagnostic, Editor, Function, FunctionId, Module, ModuleOutcome, ModulePass, Opcode, View,
};
pub use strip::strip_ownership;

use self::faults::{Copier, is_noncopyable};
use self::order::Order;
use self::scopes::Handovers;
use crate::tools::ssa::update_borrowed_from;

/// The pass `infer-ownership`. Its input needs sound structure and types, but need not verify.
pub const PASS: ModulePass = ModulePass {
    name: "infer-ownership",
    summary: "Inserts the copies, borrows and destroys that functions without any need",
    run,
};

/// Whether the pass works on `function`. One that has a `copy_value`, `destroy_value` or
/// `begin_borrow` counts its references itself.
pub fn awaits_inference(function: &Function) -> bool {
    use Opcode::{BeginBorrow, CopyValue, DestroyValue};
    let counts = |inst| matches!(function.opcode(inst), BeginBorrow | CopyValue | DestroyValue);
    function.has_ownership() && !function.all_insts().any(counts)
}

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let outcomes = module.update_bodies(ids, |module, id, body| {
        if !awaits_inference(body) || module.is_set_aside(body.name()) {
            return (Default::default(), Ok(None));
        }
        match infer_or_restore(module, body) {
            Ok(changes) => (changes, Ok((!changes.is_empty()).then_some(id))),
            Err(errors) => (Default::default(), Err(errors)),
        }
    });
    let (mut changed, mut errors) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(id) => changed.extend(id),
            Err(more) => errors.extend(more),
        }
    }
    if errors.is_empty() { Ok(changed) } else { Err(errors) }
}

/// An error speaks of the function as the user wrote it, so one that may have any is saved first.
fn infer_or_restore(
    module: &Module,
    body: &mut Function,
) -> Result<ir_core::Changes, Vec<Diagnostic>> {
    let view = View { module, function: body };
    faults::check_result(view)?;
    let original = view.all_values().any(|it| is_noncopyable(view, it)).then(|| body.clone());
    let mut copier = Copier::new(body);
    let mut editor = Editor::new(module, body);
    infer(&mut editor, &mut copier);
    let changes = editor.finish();
    match original.filter(|_| copier.has_faults()) {
        None => Ok(changes),
        Some(original) => {
            *body = original;
            Err(copier.report(View { module, function: body }))
        }
    }
}

fn infer(editor: &mut Editor<'_>, copier: &mut Copier) {
    prepare::run(editor);
    let order = Order::of(editor.view());
    let open_switches = arguments::annotate(editor, &order);
    if editor.all_values().all(|value| !uses::is_counted(editor, value)) {
        return;
    }
    parts::destructure_dying(editor, &order);
    aggregates::build_late(editor, &order);
    survivors::take_out(editor, &order);
    let mut handovers = Handovers::find(editor.view(), &order);
    let outlasting = forwarding::decide(editor, &order, &open_switches, &mut handovers, copier);
    let guaranteed_phis = phis::give_scopes(editor, &order, &outlasting, &mut handovers, copier);
    ends::insert(editor, &order, &handovers, copier);
    hoist::merge_copies(editor, &order);
    update_borrowed_from(editor, &guaranteed_phis);
}
