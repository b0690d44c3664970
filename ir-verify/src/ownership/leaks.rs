//! Reports the lifetimes that do not end on some path back to the caller.

use ir_analysis::DeadEnds;
use ir_analysis::lifetime::lifetime_ends;
use ir_analysis::sets::Set;
use ir_core::{Findings, Site};

use super::flow::Departure;
use super::lifetimes::Kind;
use super::trace::{Goal, Tracer};
use crate::flow::note_path;

/// Reports each leaking lifetime once. Those in `ended_early` differ at joins for that reason.
pub(super) fn report<'a>(tracer: &mut Tracer<'a>, ended_early: Set, findings: &mut Findings<'a>) {
    let view = tracer.flow.view;
    let (mut judged, mut dead_ends) = (Set::EMPTY, None);
    for departure in std::mem::take(&mut tracer.flow.departures) {
        let sets = &mut tracer.flow.sets;
        let mut lost = departure.alive;
        if tracer.flow.unreachable.contains(departure.from) {
            lost = sets.difference(lost, tracer.flow.outer);
        }
        if let Some(join) = departure.to {
            lost = sets.difference(lost, tracer.flow.entries[join].unwrap_or_default().alive);
            if lost.is_empty()
                || dead_ends.get_or_insert_with(|| view.analysis::<DeadEnds>()).contains(join)
            {
                continue;
            }
            lost = sets.difference(lost, ended_early);
        }
        lost = sets.difference(lost, judged);
        judged = sets.union(judged, lost);
        while let Some(lifetime) = tracer.flow.sets.pop(&mut lost) {
            if tracer.flow.lifetimes.all[lifetime].must_end(view) {
                explain(tracer, lifetime, departure, findings);
            }
        }
    }
}

fn explain<'a>(
    tracer: &mut Tracer<'a>,
    number: usize,
    Departure { from, to, .. }: Departure,
    findings: &mut Findings<'a>,
) {
    let view = tracer.flow.view;
    let lifetime = tracer.flow.lifetimes.all[number];
    let (name, last) = (view.value_label(lifetime.value), view.terminator(from));
    let (kind, ended, mend) = match lifetime.kind {
        Kind::Owned => ("leak", "consumed", "destroy_value"),
        _ => ("unended-borrow", "ended", "end_borrow"),
    };
    let message = match lifetime.kind {
        Kind::Owned => format!("{name} is not consumed on every path"),
        _ => format!("the scope of {name} is not ended on every path"),
    };
    // Swift takes an end in a block that never runs for an end on every path.
    let never_runs = |end| tracer.flow.unreachable.contains(view.block_of(view.user(end)));
    let mut ends = lifetime_ends(view, lifetime.value).peekable();
    let is_tolerated =
        ends.peek().is_some() && !tracer.flow.unreachable.contains(from) && ends.all(never_runs);
    let add = if is_tolerated { Findings::tolerated } else { Findings::error };
    let mut report = add(findings, kind, lifetime.value, message);
    if is_tolerated {
        report.note(format!("{name} is {ended} only in blocks that cannot be reached"));
    }
    report.here(super::introduction(view, lifetime));
    let place = last.map_or(Site::Block(from), Site::Inst);
    match to {
        None => report.label(place, format!("not {ended} when the function exits here")),
        Some(join) => {
            let join = view.block_label(join);
            report.label(place, format!("not {ended} when this goes on to {join}"))
        }
    };
    // The path on which it does end shows what the other one lacks.
    if let Some(trace) = to.and_then(|join| tracer.back_from(join, None, number, Goal::End))
        && let Some(end) = trace.end
    {
        report.label(end, format!("{ended} here on another path"));
    }
    if let Some(mut trace) = tracer.back_from(from, last, number, Goal::Definition) {
        trace.path.extend(to);
        note_path(view, &mut report, &trace.path);
    }
    report.help(format!("add `{mend} {name}` after its last use on this path"));
}
