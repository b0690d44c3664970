//! Inlines the calls that are worth it.
//!
//! Functions are visited bottom-up, so a callee is judged as it is after its own calls have been
//! inlined, and no function of a cycle is inlined into another. A callee is worth inlining if it
//! costs less than the call and what the caller knows about the arguments are likely to save.

use ir_analysis::{DeadEnds, Loops, is_full_call};
use ir_core::{
    Editor, FunctionFlag, FunctionHeader, FunctionPass, IdMap, Opcode, TypeList, ValueId, View,
};

use super::inliner::{Site, inline_calls};
use super::sole_calls::SoleCalls;
use crate::tools::calls::{full_calls, referenced_function};
use crate::tools::closures::origin;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("inline", "Inlines the calls that are worth it", run)
        .reads_callees()
        .prepared_by(|module| _ = module.analysis::<SoleCalls>());

/// The cost up to which inlining makes code no larger.
const TRIVIAL_COST: usize = 4;
/// What a call is worth, and what more for each loop around it and for each kind of argument.
const CALL_WORTH: usize = 30;
const LOOP_WORTH: usize = 30;
const MAX_LOOP_DEPTH: usize = 3;
const CLOSURE_WORTH: usize = 60;
const KNOWN_VALUE_WORTH: usize = 10;
const GENERIC_WORTH: usize = 20;
/// What `[always_inline]` or `[transparent]` adds. A chain of such calls could grow without bound.
const FORCED_WORTH: usize = 120;
/// What it adds that no other call is left, so that the callee then goes.
const SOLE_CALL_WORTH: usize = 200;
/// How many free instructions a callee may have for each that it may cost.
const SIZE_PER_COST: usize = 6;
/// A caller grows by at most this many instructions, and `GROWTH` times its size.
const ALLOWANCE: usize = 2_000;
const GROWTH: usize = 4;

fn run(editor: &mut Editor<'_>) {
    let view = editor.view();
    let has_body = |call| {
        let callee = origin(view, call).and_then(|it| referenced_function(view, it.function));
        callee.is_some_and(|id| {
            view.module.body(id).is_some() && may_inline(view, view.module.header(id))
        })
    };
    if !view.all_insts().any(|inst| is_full_call(view.opcode(inst)) && has_body(inst)) {
        return;
    }
    let (loops, dead_ends) = (view.analysis::<Loops>(), view.analysis::<DeadEnds>());
    // `None` for a call on the way to a trap.
    let loop_depth = |call| {
        let block = view.block_of(call);
        let depth = loops.depth(block);
        (depth > 0 || !dead_ends.contains(block) || block == view.entry()).then_some(depth)
    };
    let mut depths = IdMap::filled(view.inst_capacity(), None);
    full_calls(view).into_iter().for_each(|call| depths[call] = loop_depth(call));
    let sole_calls = view.module.analysis::<SoleCalls>();
    let mut budget = ALLOWANCE + GROWTH * view.all_insts().count();
    inline_calls(editor, |view, site| {
        let Some(header) = site.callee.header().filter(|it| may_inline(view, it)) else {
            return false;
        };
        // A call that inlining has exposed may be one of many copies.
        let is_sole = site.call == site.root
            && site.origin.function == view.operand(site.call, 0)
            && view.module.find_function(header.name).is_some_and(|id| sole_calls.include(id));
        let (template, depth) = (site.template, depths[site.root].map(|depth| depth as usize));
        let worth = worth(view, site, header, depth)
            + usize::from(is_sole && depth.is_some()) * SOLE_CALL_WORTH;
        let is_worth_it = template.cost <= worth
            && template.size <= (worth + TRIVIAL_COST) * SIZE_PER_COST
            && !template.is_recursive;
        let left = budget.checked_sub(template.size).filter(|_| is_worth_it);
        left.map(|left| budget = left).is_some()
    });
}

fn may_inline(view: View<'_>, callee: &FunctionHeader) -> bool {
    use FunctionFlag as F;
    // Other semantics are what later passes, ours or Swift's, recognize the call by.
    let is_hint = |name: &str| {
        ["optimize.sil.", "inline_late", "constant_evaluable"].iter().any(|it| name.starts_with(it))
            || name.ends_with("literal_init")
    };
    ![F::NoInline, F::NoOptimization, F::GlobalInit, F::GlobalInitOnce]
        .iter()
        .any(|&it| callee.has(it))
        && callee.semantics().all(|name| is_hint(&view.cx()[name]))
}

/// The highest cost at which the callee of `site` is inlined.
fn worth(view: View<'_>, site: &Site<'_>, callee: &FunctionHeader, depth: Option<usize>) -> usize {
    let is_forced = callee.has(FunctionFlag::AlwaysInline) || callee.has(FunctionFlag::Transparent);
    let Some(depth) = depth.or(is_forced.then_some(0)) else { return TRIVIAL_COST };
    let is_closure = site.origin.function != view.operand(site.call, 0);
    let is_generic = site.origin.substitutions != TypeList::EMPTY;
    let args = view.operand_values(site.call).skip(1).map(|arg| argument_worth(view, arg));
    CALL_WORTH
        + usize::from(is_forced) * FORCED_WORTH
        + LOOP_WORTH * depth.min(MAX_LOOP_DEPTH)
        + args.sum::<usize>().min(2 * CLOSURE_WORTH)
        + usize::from(is_closure || view.opcode(site.call) == Opcode::BeginApply) * CLOSURE_WORTH
        + usize::from(is_generic) * GENERIC_WORTH
}

fn argument_worth(view: View<'_>, mut arg: ValueId) -> usize {
    use Opcode as O;
    const MAX_STEPS: usize = 8;
    for _ in 0..MAX_STEPS {
        let Some(def) = view.def_inst(arg) else { break };
        match view.opcode(def) {
            O::PartialApply | O::ThinToThickFunction | O::FunctionRef => return CLOSURE_WORTH,
            O::IntegerLiteral | O::Enum | O::AllocRef | O::AllocStack => return KNOWN_VALUE_WORTH,
            O::CopyValue | O::BeginBorrow | O::MoveValue | O::MarkDependence | O::Upcast => {}
            O::ConvertFunction | O::ConvertEscapeToNoEscape => {}
            O::Struct if view.operands(def).len() == 1 => {}
            _ => break,
        }
        arg = view.operand(def, 0);
    }
    0
}
