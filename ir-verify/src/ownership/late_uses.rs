//! Reports the uses that come after the end of a lifetime that they need.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use ir_analysis::lifetime::lifetime_ends;
use ir_analysis::sets::Set;
use ir_core::inst::MarkDependence;
use ir_core::{Findings, Flag, ValueId, View};

use super::flow::{LateUse, Lateness};
use super::lifetimes::{Kind, Lifetime};
use super::trace::{Goal, Trace, Tracer};
use crate::flow::note_path;

/// Reports one finding for each end that comes too early, and gives the lifetimes at fault.
pub(super) fn report<'a>(tracer: &mut Tracer<'a>, findings: &mut Findings<'a>) -> Set {
    let view = tracer.flow.view;
    let (mut faults, mut by_end) = (Vec::<(LateUse, Option<Trace>)>::new(), HashMap::new());
    let mut blamed = Set::EMPTY;
    for late in std::mem::take(&mut tracer.flow.late_uses) {
        let trace = match late.lateness {
            Lateness::EndedByCall(end) | Lateness::PastExtension(end) => {
                Some(Trace { end: Some(end), path: Vec::new() })
            }
            Lateness::NeedlessExtension => {
                Some(Trace { end: Some(late.operand), path: Vec::new() })
            }
            Lateness::BoxEnded => tracer.back_from_use(late.operand, late.lifetime, Goal::EndOfBox),
            Lateness::Ended => tracer.back_from_use(late.operand, late.lifetime, Goal::End),
        };
        let end = trace.as_ref().and_then(|trace| trace.end);
        let is_known = tracer.flow.sets.contains(blamed, late.lifetime);
        // Where dominance means nothing, a lifetime may be missing because it has not begun.
        let needs_proof = tracer.flow.unreachable.contains(view.block_of(view.user(late.operand)));
        if end.is_none() && (is_known || needs_proof) {
            continue;
        }
        blamed = tracer.flow.sets.with(blamed, late.lifetime);
        match by_end.entry(end.ok_or(late.lifetime)) {
            Entry::Vacant(entry) => {
                entry.insert(faults.len());
                faults.push((late, trace));
            }
            // An end that a loop repeats is the cause of all that follows it.
            Entry::Occupied(entry) if end == Some(late.operand) => {
                faults[*entry.get()] = (late, trace);
            }
            Entry::Occupied(_) => {}
        }
    }
    faults.into_iter().for_each(|(late, trace)| explain(tracer, late, trace, findings));
    blamed
}

/// Whether `value` comes from a `mark_dependence` that Swift does not enforce: one on
/// a value that cannot escape, such as a span, whose base is often a copy that dies early.
fn is_unchecked_dependent(view: View<'_>, value: ValueId) -> bool {
    const MAX_STEPS: usize = 32;
    let source = |&value: &ValueId| view.operand_values(view.def_inst(value)?).next();
    std::iter::successors(Some(value), source).take(MAX_STEPS).any(|value| {
        view.def_as::<MarkDependence>(value).is_some_and(|it| it.flags.has(Flag::NonEscaping))
            && view.types().is_nonescapable(view.ty(value).ty())
    })
}

/// The words of one finding.
struct Wording {
    kind: &'static str,
    message: String,
    at_use: String,
    at_end: &'static str,
    help: String,
}

fn explain<'a>(
    tracer: &Tracer<'a>,
    late: LateUse,
    trace: Option<Trace>,
    findings: &mut Findings<'a>,
) {
    let view = tracer.flow.view;
    let lifetime = tracer.flow.lifetimes.all[late.lifetime];
    let used = view.underlying_phi(view.value(late.operand));
    // Without a trace, only an end that has no rival is known to be the one.
    let end = trace.as_ref().and_then(|trace| trace.end).or_else(|| {
        let mut ends = lifetime_ends(view, lifetime.value).filter(|&end| end != late.operand);
        ends.next().filter(|_| lifetime.kind != Kind::Contents && ends.next().is_none())
    });
    let is_repeated = end == Some(late.operand);
    let wording = wording(tracer, late, lifetime, is_repeated);
    let is_tolerated = used != lifetime.value && is_unchecked_dependent(view, used);
    let add = if is_tolerated { Findings::warning } else { Findings::error };
    let mut report = add(findings, wording.kind, late.operand, wording.message);
    report.here(wording.at_use).about(lifetime.value).help(wording.help);
    report.label(lifetime.value, super::introduction(view, lifetime));
    if let Some(end) = end.filter(|_| !is_repeated) {
        report.label(end, wording.at_end);
    }
    if used != lifetime.value {
        let (used_name, name) = (view.value_label(used), view.value_label(lifetime.value));
        report.label(used, format!("{used_name} depends on {name}"));
    }
    if let Some(trace) = trace {
        note_path(view, &mut report, &trace.path);
    }
}

fn wording(tracer: &Tracer<'_>, late: LateUse, lifetime: Lifetime, is_repeated: bool) -> Wording {
    let view = tracer.flow.view;
    let (name, used) =
        (view.value_label(lifetime.value), view.value_label(view.value(late.operand)));
    let ended = tracer.flow.lifetimes.ended_by(view, late.operand);
    let is_own = view.underlying_phi(view.value(late.operand)) == lifetime.value;
    let outlasts = !is_own && ended.is_some();
    let at_use = if outlasts { format!("{used} lasts until here") } else { "used here".to_owned() };
    let again = if is_repeated { "on every turn of the loop" } else { "again" };
    let (kind, message, at_use, at_end, help) = match (late.lateness, lifetime.kind) {
        (Lateness::PastExtension(_), _) => (
            "misplaced-extend-lifetime",
            format!("{name} is needed after its `extend_lifetime`"),
            at_use,
            "marked as the last use here",
            "move the `extend_lifetime` after the last use in its block".to_owned(),
        ),
        (Lateness::NeedlessExtension, _) => (
            "misplaced-extend-lifetime",
            format!("the lifetime of {name} is extended on a path that returns"),
            "the function can exit from here".to_owned(),
            "",
            format!("remove it, and end the lifetime of {name} on this path"),
        ),
        (Lateness::EndedByCall(_), _) => (
            "use-after-consume",
            format!("{name} is both lent to a call and consumed by it"),
            "lent for the whole call".to_owned(),
            "consumed here",
            format!("let the call consume a `copy_value` of {name}"),
        ),
        (Lateness::BoxEnded, _) => (
            "use-of-destroyed-box",
            format!("{used} points into the box {name}, which has been destroyed"),
            at_use,
            "destroyed here",
            format!("destroy {name} after the last use of its contents"),
        ),
        (_, Kind::Contents) => (
            "borrowed-memory-changed",
            format!("memory is changed while {name} borrows it"),
            "the borrow is still needed here".to_owned(),
            "changed here",
            format!("end the borrow {name} before the change, or work on a copy"),
        ),
        (_, Kind::Owned) if is_own && ended.is_some() => (
            "double-consume",
            format!("{name} is consumed twice"),
            format!("consumed here {again}"),
            "first consumed here",
            format!("consume a `copy_value` of {name}, or remove one of the consumes"),
        ),
        (_, Kind::Scope) if is_own && ended.is_some() => (
            "double-end-borrow",
            format!("the scope of {name} is ended twice"),
            format!("ended here {again}"),
            "first ended here",
            "end the scope exactly once on each path".to_owned(),
        ),
        (_, Kind::Owned) if outlasts => (
            "borrow-outlives-owner",
            format!("{name} is consumed while {used} borrows it"),
            at_use,
            "consumed here",
            format!("end {used} before {name} is consumed"),
        ),
        (_, Kind::Scope) if outlasts => (
            "borrow-outlives-owner",
            format!("the scope of {name} ends while {used} borrows it"),
            at_use,
            "the scope ends here",
            format!("end {used} before {name}"),
        ),
        (_, Kind::Owned) => (
            "use-after-consume",
            match is_own {
                true => format!("{name} is used after it is consumed"),
                false => format!("{used} is used after its owner {name} is consumed"),
            },
            at_use,
            "consumed here",
            format!("consume {name} after this use, or consume a `copy_value` of it"),
        ),
        (_, Kind::Scope) => (
            "use-outside-scope",
            match is_own {
                true => format!("{name} is used after its scope has ended"),
                false => format!("{used} is used after the scope of {name} has ended"),
            },
            at_use,
            "the scope ends here",
            format!("end the scope of {name} after this use, or make a copy inside the scope"),
        ),
    };
    Wording { kind, message, at_use, at_end, help }
}
