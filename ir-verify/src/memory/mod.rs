//! Memory holds a value whenever that is used, and none when it is initialized or given up.
//!
//! This follows stack slots, indirect arguments and indirect yields, field by field, in functions
//! with ownership. In a part whose address escapes, only what no other access can explain is
//! reported.

mod collect;
mod event;
mod immutable;
mod places;
mod read_effects;
mod report;

use ir_analysis::DeadEnds;
use ir_core::types::Convention;
use ir_core::{Check, Findings, InstId, OperandId, ValueId, View};

use crate::flow::{Change, Conditions, Solution, Step};
use collect::Escapes;
use event::{Action, Event};
pub use immutable::CHECK as IMMUTABLE_CHECK;
use places::{Places, Standing};
use report::KnownFaults;

/// Checks the lifetimes of values in memory.
pub const CHECK: Check = Check::new(
    "memory-lifetime",
    "memory is initialized once, before each use, and its value is not leaked",
    run,
);

// A cell in none of these holds a value that needs no destroying, such as an integer or `nil`:
// it may be read, and it may be overwritten or left behind.
const VACANT: Conditions = 1;
const OWNING: Conditions = 2;
const FREED: Conditions = 4;

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    if !view.has_ownership() {
        return;
    }
    let (mut places, events) = collect::collect(view, Escapes::Ignore);
    if places.is_empty() {
        return;
    }
    let known = &mut KnownFaults::default();
    follow(view, &mut places, &events, Standing::Followed, known, findings);
    // A copy that has been lowered to a loop writes on every path that can really be taken.
    if places.any_escapes() && !view.is_lowered() {
        let (mut places, events) = collect::collect(view, Escapes::Heed);
        follow(view, &mut places, &events, Standing::Escaped, known, findings);
    }
}

/// Reports the faults of the places with the `chosen` standing.
fn follow<'a>(
    view: View<'a>,
    places: &mut Places,
    events: &[Event],
    chosen: Standing,
    known: &mut KnownFaults,
    findings: &mut Findings<'a>,
) {
    let cell_count = places.assign_cells(view.types(), chosen);
    if cell_count == 0 {
        return;
    }
    let mut steps = Vec::with_capacity(events.len());
    for event in events {
        add_steps(places, event, &mut steps);
    }
    let (solution, mut violations) = Solution::find(view, steps, cell_count);
    // Leaking is harmless on the way to a trap.
    violations.retain(|violation| {
        let block = view.block_of(solution.steps[violation.step].inst);
        violation.found != OWNING || !view.analysis::<DeadEnds>().contains(block)
    });
    report::violations(view, places, solution, &violations, known, findings);
}

/// What `action` demands of a cell and does to it; `owns` is whether its type needs destroying, and
/// `is_destroyed` whether destroying its place looks at it.
fn rule(action: Action, owns: bool, is_destroyed: bool) -> (Conditions, Change) {
    let filled =
        |needs_destroying: bool| Change::Set(if owns && needs_destroying { OWNING } else { 0 });
    let if_destroyed = if is_destroyed { VACANT } else { 0 };
    match action {
        Action::Allocate => (0, Change::Set(VACANT)),
        Action::Receive { needs_destroying } => (0, filled(needs_destroying)),
        Action::Read | Action::HandBack => (VACANT | FREED, Change::Keep),
        Action::Modify { needs_destroying } => (VACANT | FREED, filled(needs_destroying)),
        Action::Take => (VACANT | FREED, Change::Set(VACANT)),
        Action::Destroy => (if_destroyed | FREED, Change::Set(VACANT)),
        Action::Init { needs_destroying } => (OWNING | FREED, filled(needs_destroying)),
        Action::Assign { needs_destroying } => (if_destroyed | FREED, filled(needs_destroying)),
        Action::Prepare => (OWNING | FREED, Change::Keep),
        Action::LearnTrivial => (0, Change::RuleOut(OWNING)),
        Action::GiveUp => (OWNING, Change::Set(FREED)),
        Action::EndLoan => (if_destroyed, Change::Set(FREED)),
        Action::ForgetFromHere => (0, Change::Set(0)),
    }
}

fn add_steps(places: &Places, event: &Event, steps: &mut Vec<Step<Event>>) {
    let mut add = |cells: std::ops::Range<u32>, (forbidden, change)| {
        if !cells.is_empty() {
            steps.push(Step {
                inst: event.inst,
                edge: event.edge,
                cells,
                forbidden,
                change,
                tag: *event,
            });
        }
    };
    let [owning, trivial] = match event.action {
        Action::ForgetFromHere => places.cells_from(event.place),
        _ => {
            places.excluded_by(event.place).for_each(|cells| add(cells, (0, Change::Set(0))));
            places.cells(event.place)
        }
    };
    // Destroying does not read plain bits, unless they are all that shows whether a value is there.
    let stands_for_whole = !trivial.is_empty() && places.is_more_than_its_fields(event.place);
    add(owning, rule(event.action, true, true));
    add(trivial, rule(event.action, false, stands_for_whole));
}

/// The addresses that the coroutine call `begin` gives, with their conventions.
fn indirect_yields(view: View<'_>, begin: InstId) -> impl Iterator<Item = (ValueId, Convention)> {
    let yields = view.callee_type(begin).into_iter().flat_map(|callee| &callee.yields);
    let conventions = view.results(begin).zip(yields.map(|yielded| yielded.convention));
    conventions.filter(move |&(value, _)| view.ty(value).is_address())
}

/// The convention with which a call or `partial_apply` takes `operand`.
fn argument_convention(view: View<'_>, operand: OperandId) -> Option<Convention> {
    view.argument_convention(view.user(operand), view.operand_position(operand)?)
}
