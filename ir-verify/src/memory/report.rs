//! Describes the faults of memory lifetimes, each once.

use hashbrown::HashSet;
use ir_core::{Findings, InstId, Opcode, Site, View};

use super::event::{Action, Event};
use super::places::{PlaceId, Places};
use super::{FREED, OWNING};
use crate::flow::{Solution, Violation, note_path};

/// Tells new faults from the further effects of those that have been reported.
#[derive(Default)]
pub(super) struct KnownFaults {
    /// The instructions that have gone wrong: with their root if they do not name it, as an exit.
    sites: HashSet<(InstId, Option<PlaceId>)>,
    causes: HashSet<(InstId, PlaceId)>,
    roots: HashSet<PlaceId>,
    /// The roots that are destroyed before they have a value, which then leaks.
    destroyed_early: HashSet<PlaceId>,
}

impl KnownFaults {
    fn is_new_site(&mut self, root: PlaceId, event: Event) -> bool {
        self.causes.insert((event.inst, root));
        self.sites.insert((event.inst, event.operand.is_none().then_some(root)))
    }

    /// Without a known `cause`, only the first fault of each root counts.
    fn is_new_fault(&mut self, root: PlaceId, event: Event, cause: Option<Event>) -> bool {
        let has_new_cause = cause.is_some_and(|cause| {
            let is_unblamed = self.causes.insert((cause.inst, root));
            is_unblamed || cause.inst == event.inst
        });
        let is_new = self.roots.insert(root) || has_new_cause;
        match (event.action, cause.map(|cause| cause.action)) {
            (Action::Destroy, Some(Action::Allocate)) => _ = self.destroyed_early.insert(root),
            (Action::GiveUp, _) if self.destroyed_early.remove(&root) => return false,
            _ => {}
        }
        is_new
    }
}

pub(super) fn violations(
    view: View<'_>,
    places: &Places,
    mut solution: Solution<'_, Event>,
    violations: &[Violation],
    known: &mut KnownFaults,
    findings: &mut Findings<'_>,
) {
    if violations.is_empty() {
        return;
    }
    let by_cell = places.by_cell();
    for &violation in violations {
        let event = solution.steps[violation.step].tag;
        let root = places.root(event.place);
        if !known.is_new_site(root, event) {
            continue;
        }
        let trace = solution.trace(violation);
        let cause = trace.as_ref().map(|trace| solution.steps[trace.cause].tag);
        if !known.is_new_fault(root, event, cause) {
            continue;
        }
        let is_whole = |cells: &std::ops::Range<u32>| {
            let at_step = violations.partition_point(|other| other.step < violation.step);
            let last = violations.get(at_step + cells.len() - 1);
            places.is_uniform(event.place) && last.is_some_and(|last| last.step == violation.step)
        };
        let name = match by_cell.get(&violation.cell) {
            Some(&part) if !is_whole(&solution.steps[violation.step].cells) => {
                let prefix = if places.is_split(part) { "part of " } else { "" };
                format!("{prefix}{}", places.name(view, part))
            }
            _ => places.name(view, event.place),
        };
        let (kind, message, help) = describe(view, event, violation, &name);
        let address = places.root_address(root);
        let add = if places.is_excused(root) { Findings::tolerated } else { Findings::error };
        let mut report = add(
            findings,
            kind,
            event.operand.map_or(Site::Inst(event.inst), Site::Operand),
            message,
        );
        report.about(address).help(help);
        match cause {
            Some(cause)
                if cause.operand.is_none()
                    && cause.edge.is_none()
                    && view.def_inst(address).is_none_or(|def| def == cause.inst)
                    && matches!(cause.action, Action::Allocate | Action::Receive { .. }) =>
            {
                report.label(address, what_happened(view, cause));
            }
            Some(cause) => {
                report.label(cause.inst, what_happened(view, cause)).label(address, "defined here");
            }
            None => {
                report.label(address, "defined here");
            }
        }
        note_path(view, &mut report, &trace.map(|trace| trace.path).unwrap_or_default());
    }
}

/// The kind, the message and the help of a finding about the place called `name`.
fn describe(
    view: View<'_>,
    event: Event,
    violation: Violation,
    name: &str,
) -> (&'static str, String, &'static str) {
    let opcode = view.opcode(event.inst);
    match event.action {
        _ if violation.found & FREED != 0 => (
            "use-after-dealloc",
            format!("`{opcode}` uses {name} after its memory is gone"),
            "move the use up, or the end of the memory down",
        ),
        Action::GiveUp => (
            "memory-leak",
            format!("{name} still holds a value at `{opcode}`"),
            "destroy the value with `destroy_addr`, or move it out, before this",
        ),
        _ if violation.found & OWNING != 0 => (
            "double-initialization",
            format!("`{opcode}` initializes {name}, which already holds a value"),
            "destroy the old value first, or assign to it",
        ),
        Action::HandBack | Action::EndLoan => (
            "uninitialized-at-exit",
            format!("{name} must hold a value at `{opcode}`, but is uninitialized"),
            "initialize it on this path",
        ),
        Action::Assign { .. } => (
            "uninitialized-memory",
            format!("`{opcode}` replaces the value in {name}, which is uninitialized"),
            "use `[init]`",
        ),
        _ => (
            "uninitialized-memory",
            format!("`{opcode}` uses {name}, which is uninitialized"),
            "initialize it on this path, or keep its value until here",
        ),
    }
}

fn what_happened(view: View<'_>, cause: Event) -> &'static str {
    match cause.action {
        Action::Allocate => "it starts out uninitialized",
        Action::Receive { .. } if cause.edge.is_none() => "it starts out with a value",
        Action::Take => "its value is moved out here",
        Action::Destroy => "its value is destroyed here",
        Action::Modify { .. } => "it may be given a value here",
        Action::GiveUp if view.opcode(cause.inst) == Opcode::DeallocStack => "it is freed here",
        Action::GiveUp | Action::EndLoan => "it goes back to the coroutine here",
        _ => "it is given a value here",
    }
}
