//! A call of a closure that the function has made itself calls the closure's code, and a
//! `try_apply` of code that cannot throw is an `apply`.

use ir_analysis::Dominators;
use ir_core::inst::TryApply;
use ir_core::{Changes, Editor, Flag, InstId, InstSpec, Opcode, View};

use super::Rewritten;
use crate::tools::closures::{DirectCalls, origin, passes_closure_on};
use crate::tools::fuel::Fuel;

/// How many conversions and copies are looked through.
const MAX_STEPS: usize = 16;

/// For any full call. The `fuel` pays for lifetimes that span blocks.
pub(crate) fn simplify(editor: &mut Editor<'_>, call: InstId, fuel: &mut Fuel) -> Rewritten {
    let view = editor.view();
    if view.opcode(call) == Opcode::TryApply && cannot_throw(view, call) {
        return drop_error_edge(editor, call);
    }
    let origin = origin(view, call).filter(|origin| origin.function != view.operand(call, 0))?;
    let copies = origin.captured().filter(|&captured| {
        view.has_ownership() && !view.types().is_trivial(view.ty(captured).ty())
    });
    let is_far = |captured| view.def_block(captured) != Some(view.block_of(call));
    for captured in copies {
        let has_new_edges = editor.changes().contains(Changes::BRANCHES);
        fuel.spend(if is_far(captured) || has_new_edges { view.block_capacity() } else { 1 })?;
        // A copy cannot be ended after a use that an earlier rewrite has cut off.
        view.analysis::<Dominators>().is_reachable(view.block_of(call)).then_some(())?;
    }
    let mut direct = DirectCalls::default();
    direct.rewrite(editor, call, &origin);
    direct.finish(editor);
    Some(())
}

/// Whether the callee of `call` is made of a function whose type has no error.
fn cannot_throw(view: View<'_>, call: InstId) -> bool {
    let source = |&value: &_| {
        let def = view.def_inst(value)?;
        let keeps_code = passes_closure_on(view, def) || view.opcode(def) == Opcode::PartialApply;
        keeps_code.then(|| view.operand(def, 0))
    };
    std::iter::successors(Some(view.operand(call, 0)), source).take(MAX_STEPS).any(|value| {
        view.types().function(view.ty(value).ty()).is_some_and(|code| code.error.is_none())
    })
}

/// Makes an `apply` of a `try_apply` that never throws, and that alone leads to its normal block.
pub(crate) fn drop_error_edge(editor: &mut Editor<'_>, call: InstId) -> Option<()> {
    let normal = editor.get::<TryApply>(call)?.normal;
    let &[result] = editor.args(normal) else { return None };
    editor.sole_incoming(normal)?;
    let mut spec =
        InstSpec { opcode: Opcode::Apply, edges: Default::default(), ..editor.spec(call) };
    if editor.view().callee_type(call)?.error.is_some() {
        spec.flags = spec.flags.with(Flag::NoThrow);
    }
    spec.results = [editor.written_type(result)].into_iter().collect();
    let cursor = &mut editor.before(call);
    let apply = cursor.insert(&spec);
    cursor.br(normal);
    editor.erase(call);
    editor.replace_uses(result, editor.result(apply));
    editor.erase_arguments(normal, |_| true);
    Some(())
}
