//! Accesses, coroutine calls and suspensions end exactly once on every path, and a coroutine that
//! yields once does so.

use ir_analysis::DeadEnds;
use ir_core::types::Coroutine;
use ir_core::{Check, Def, Findings, IdMap, IdSet, InstId, Opcode, Traits, View};

use crate::flow::{BlockOrder, Change, Conditions, Solution, Step, Violation, note_path};

/// Checks the scopes of `begin_access`, `begin_apply` and `get_async_continuation`, and `yield`.
pub const CHECK: Check = Check::new(
    "scopes",
    "accesses, coroutine calls and suspensions end exactly once on every path",
    run,
);

const OPEN: Conditions = 1;
const ENDED: Conditions = 2;

const NOT_YIELDED: Conditions = 1;
const RESUMED: Conditions = 2;
const ABORTED: Conditions = 4;

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    check_scopes(view, findings);
    let coroutine = view.own_type().and_then(|own| own.coroutine);
    // In raw SIL it is for the compiler to diagnose.
    if matches!(coroutine, Some(Coroutine::YieldOnce | Coroutine::YieldOnce2))
        && view.stage() > ir_core::Stage::Raw
    {
        check_yields_once(view, findings);
    }
}

/// The instructions that open the scope which `end` closes.
fn openers(end: Opcode) -> &'static [Opcode] {
    match end {
        Opcode::EndAccess => &[Opcode::BeginAccess],
        Opcode::EndApply | Opcode::AbortApply => &[Opcode::BeginApply],
        Opcode::AwaitAsyncContinuation => {
            &[Opcode::GetAsyncContinuation, Opcode::GetAsyncContinuationAddr]
        }
        _ => &[],
    }
}

/// What the scope of `begin` is called, and the instruction that ends it.
#[inline]
fn described(begin: Opcode) -> Option<(&'static str, Opcode)> {
    match begin {
        Opcode::BeginAccess => Some(("access", Opcode::EndAccess)),
        Opcode::BeginApply => Some(("coroutine call", Opcode::EndApply)),
        Opcode::GetAsyncContinuation | Opcode::GetAsyncContinuationAddr => {
            Some(("suspension", Opcode::AwaitAsyncContinuation))
        }
        _ => None,
    }
}

fn check_scopes(view: View<'_>, findings: &mut Findings<'_>) {
    use Opcode as O;
    let beginnings =
        [O::BeginAccess, O::BeginApply, O::GetAsyncContinuation, O::GetAsyncContinuationAddr];
    if !view.may_hold(&beginnings)
        && !view.may_hold(&[O::EndAccess, O::EndApply, O::AbortApply, O::AwaitAsyncContinuation])
    {
        return;
    }
    let order = view.analysis::<BlockOrder>();
    let (mut steps, mut scopes) = (Vec::new(), Vec::new());
    let mut cell_of: IdMap<InstId, u32> = IdMap::default();
    for &block in &order.blocks {
        let mut step = |inst, edge, cells, forbidden, to| {
            steps.push(Step { inst, edge, cells, forbidden, change: Change::Set(to), tag: () });
        };
        for inst in view.insts(block) {
            let (opcode, count) = (view.opcode(inst), scopes.len() as u32);
            if described(opcode).is_some() {
                cell_of[inst] = count;
                scopes.push(inst);
                step(inst, None, count..count + 1, 0, OPEN);
            } else if !openers(opcode).is_empty() {
                if let Some(begin) = scope_ended_by(view, inst, findings) {
                    step(inst, None, cell_of[begin]..cell_of[begin] + 1, ENDED, ENDED);
                }
            } else if count > 0 && opcode.is(Traits::EXIT) {
                step(inst, None, 0..count, OPEN, 0);
            }
        }
        // What begins inside a loop is out of reach in the next turn.
        for (edge, header) in order.back_edges(view, block) {
            let outside =
                scopes.partition_point(|&begin| order.rank(view.block_of(begin)) < header);
            if outside < scopes.len() {
                let may_leak = view.analysis::<DeadEnds>().contains(block);
                let cells = outside as u32..scopes.len() as u32;
                step(
                    view.edge_terminator(edge),
                    Some(edge),
                    cells,
                    if may_leak { 0 } else { OPEN },
                    0,
                );
            }
        }
    }
    if scopes.is_empty() {
        return;
    }
    let (mut solution, violations) = Solution::find(view, steps, scopes.len() as u32);
    let mut reported = IdSet::default();
    for violation in violations {
        let begin = scopes[violation.cell as usize];
        if reported.insert(begin) {
            report_scope(view, &mut solution, violation, begin, findings);
        }
    }
}

fn scope_ended_by(view: View<'_>, end: InstId, findings: &mut Findings<'_>) -> Option<InstId> {
    let (scope, openers) = (view.operand(end, 0), openers(view.opcode(end)));
    let is_opener = |&begin: &InstId| {
        openers.contains(&view.opcode(begin))
            && view
                .callee_type(begin)
                .is_none_or(|callee| view.position(scope) == callee.yields.len())
    };
    let begin = view.def_inst(scope).filter(is_opener);
    if begin.is_none() && view.def(scope) != Def::Undef {
        let (name, opener) = (view.value_label(scope), openers[0]);
        let message = format!("{name} is not a scope that `{}` can end", view.opcode(end));
        findings
            .error("not-a-scope", end, message)
            .about(scope)
            .label(scope, "defined here")
            .help(format!("give it the result of `{opener}` that stands for the scope"));
    }
    begin
}

fn report_scope(
    view: View<'_>,
    solution: &mut Solution<'_, ()>,
    violation: Violation,
    begin: InstId,
    findings: &mut Findings<'_>,
) {
    let Some((scope, end)) = described(view.opcode(begin)) else { return };
    let trace = solution.trace(violation);
    let step = &solution.steps[violation.step];
    let mut report = if violation.found == ENDED {
        let message = format!("the {scope} is ended twice");
        let mut report = findings.error("scope-ended-twice", step.inst, message);
        report.here("ended again here").help("end it once on each path");
        if let Some(trace) = &trace {
            report.label(solution.steps[trace.cause].inst, "first ended here");
        }
        report
    } else {
        let message = match step.edge {
            Some(_) => format!("the {scope} is still open when the loop repeats"),
            None => format!("the {scope} is still open at `{}`", view.opcode(step.inst)),
        };
        let mut report = findings.error("scope-not-ended", step.inst, message);
        report.help(format!("add `{end}` on this path"));
        report
    };
    report.label(begin, "it begins here");
    if let Some(value) = view.results(begin).next_back() {
        report.about(value);
    }
    note_path(view, &mut report, &trace.map(|trace| trace.path).unwrap_or_default());
}

fn check_yields_once(view: View<'_>, findings: &mut Findings<'_>) {
    let mut steps = Vec::new();
    let mut step = |inst, edge, forbidden, to| {
        steps.push(Step { inst, edge, cells: 0..1, forbidden, change: Change::Set(to), tag: () });
    };
    let Some(first) = view.first_inst(view.entry()) else { return };
    step(first, None, 0, NOT_YIELDED);
    let order = view.analysis::<BlockOrder>();
    for inst in order.blocks.iter().filter_map(|&block| view.terminator(block)) {
        match view.opcode(inst) {
            Opcode::Return => step(inst, None, NOT_YIELDED | ABORTED, 0),
            Opcode::Unwind => step(inst, None, NOT_YIELDED | RESUMED, 0),
            Opcode::Yield => {
                step(inst, None, RESUMED | ABORTED, 0);
                for (edge, outcome) in view.edges(inst).zip([RESUMED, ABORTED]) {
                    step(inst, Some(edge), 0, outcome);
                }
            }
            _ => {}
        }
    }
    let (mut solution, violations) = Solution::find(view, steps, 1);
    let Some(&violation) = violations.first() else { return };
    let trace = solution.trace(violation);
    let inst = solution.steps[violation.step].inst;
    let has_yielded = violation.found & NOT_YIELDED == 0;
    let message = match view.opcode(inst) {
        Opcode::Yield => "the coroutine may yield a second time",
        _ if !has_yielded => "the coroutine may end without yielding",
        Opcode::Return => "the coroutine may return after its caller has aborted it",
        _ => "the coroutine may unwind after its caller has resumed it",
    };
    let mut report = findings.error("yield-order", inst, message);
    report.help("yield once; `return` follows the resume edge, and `unwind` the unwind edge");
    if let Some(trace) = trace {
        let cause = &solution.steps[trace.cause];
        if cause.edge.is_some() {
            report.label(cause.inst, "it yields here");
        }
        note_path(view, &mut report, &trace.path);
    }
}
