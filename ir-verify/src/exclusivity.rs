//! No access begins while a conflicting one to the same memory is open.
//!
//! Each access has a cell, and those to one place and its parts are neighbours. So an access finds
//! all that it could conflict with in a few runs of cells, however many are open.

use std::ops::Range;

use hashbrown::HashMap;
use ir_analysis::{Accesses, Offset, Overlap, Projection, Storage};
use ir_core::{Check, Findings, Flag, IdMap, IdSet, InstId, Opcode, Traits, ValueId, View};

use crate::flow::{BlockOrder, Change, Conditions, Solution, Step, nested_runs, note_path};

/// Warns of overlapping `begin_access` scopes of which one writes.
pub const CHECK: Check = Check::new(
    "exclusivity",
    "no access overlaps another to the same memory, unless both only read",
    run,
);

const READING: Conditions = 1;
const WRITING: Conditions = 2;

/// How a place is reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Whole(Storage, Offset),
    Part(usize, Projection),
}

#[derive(Default)]
struct Place {
    parent: Option<usize>,
    accesses: Vec<InstId>,
    /// The cells of its own accesses, and then those of its parts.
    cells: Range<u32>,
}

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    // An access that is never ended overlaps all that follow, which is no further fault.
    if !view.may_hold(&[Opcode::BeginAccess])
        || !may_overlap(view)
        || findings.has("scope-not-ended")
    {
        return;
    }
    let (order, accesses) = (view.analysis::<BlockOrder>(), view.analysis::<Accesses>());
    let insts = || order.blocks.iter().flat_map(|&block| view.insts(block));
    let places = arrange(view, &accesses, insts().filter(|&inst| mode(view, inst).is_some()));
    let mut cell_of: IdMap<InstId, Option<(u32, usize)>> = IdMap::default();
    let mut by_cell = HashMap::new();
    for (index, place) in places.iter().enumerate() {
        for (cell, &access) in place.cells.clone().zip(&place.accesses) {
            cell_of[access] = Some((cell, index));
            by_cell.insert(cell, access);
        }
    }
    let mut steps = Vec::new();
    for inst in insts() {
        let mut step = |cells, forbidden, change| {
            steps.push(Step { inst, edge: None, cells, forbidden, change, tag: () });
        };
        if let (Some((cell, place)), Some(mode)) = (cell_of[inst], mode(view, inst)) {
            let conflicting = if mode == WRITING { READING | WRITING } else { WRITING };
            step(places[place].cells.clone(), conflicting, Change::Keep);
            for outer in std::iter::successors(places[place].parent, |&place| places[place].parent)
            {
                let Place { cells, accesses, .. } = &places[outer];
                step(cells.start..cells.start + accesses.len() as u32, conflicting, Change::Keep);
            }
            step(cell..cell + 1, 0, Change::Set(mode));
        } else if view.opcode(inst) == Opcode::EndAccess
            && let Some((cell, _)) =
                view.def_inst(view.operand(inst, 0)).and_then(|def| cell_of[def])
        {
            step(cell..cell + 1, 0, Change::Set(0));
        }
    }
    let (mut solution, violations) = Solution::find(view, steps, by_cell.len() as u32);
    let mut reported = IdSet::default();
    for violation in violations {
        let (outer, inner) = (by_cell[&violation.cell], solution.steps[violation.step].inst);
        let overlap = accesses.overlap(view, narrowed(view, outer), narrowed(view, inner));
        let is_certain = !matches!(overlap, Overlap::Disjoint | Overlap::Unknown);
        // An access that meets itself was never ended, which is another check's finding.
        if outer != inner && is_certain && reported.insert(inner) {
            let path = solution.trace(violation).map(|trace| trace.path).unwrap_or_default();
            let word = |access| if mode(view, access) == Some(WRITING) { "write" } else { "read" };
            let name = view.value_label(view.operand(inner, 0));
            let message = format!(
                "a {} of {name} overlaps a {} of the same memory",
                word(inner),
                word(outer)
            );
            let mut report = findings.warning("overlapping-access", inner, message);
            report.about(view.result(inner)).here("this access begins");
            report.label(outer, "while this one is open");
            report.help("end the first access before the second, or work on a copy of the value");
            note_path(view, &mut report, &path);
        }
    }
}

/// Whether `inst` begins an access that is enforced, and of which kind.
#[inline]
fn mode(view: View<'_>, inst: InstId) -> Option<Conditions> {
    let flags = view.flags(inst);
    (view.opcode(inst) == Opcode::BeginAccess && !flags.has(Flag::Unsafe))
        .then(|| if flags.has(Flag::Read) { READING } else { WRITING })
}

/// Most functions end each access in its own block, before the next begins.
fn may_overlap(view: View<'_>) -> bool {
    let (mut count, mut writes, mut nests) = (0, false, false);
    for block in view.blocks() {
        let mut open = None;
        for inst in view.insts(block) {
            if let Some(mode) = mode(view, inst) {
                count += 1;
                writes |= mode == WRITING;
                nests |= open.replace(view.result(inst)).is_some();
            } else if view.opcode(inst) == Opcode::EndAccess {
                open.take_if(|open| *open == view.operand(inst, 0));
            }
        }
        nests |= open.is_some();
    }
    count > 1 && writes && nests
}

/// The one field that an access is used for, since accesses to different fields do not conflict.
fn narrowed(view: View<'_>, access: InstId) -> ValueId {
    let mut address = view.result(access);
    loop {
        let is_marker = |user| view.opcode(user).is(Traits::ENDS_SCOPE | Traits::DEBUG);
        let mut users = view.users(address).filter(|&user| !is_marker(user));
        match (users.next().map(|user| (user, view.opcode(user))), users.next()) {
            (Some((user, Opcode::StructElementAddr | Opcode::TupleElementAddr)), None) => {
                address = view.result(user);
            }
            _ => return address,
        }
    }
}

/// The tree of the places that `begins` access, each after its parent, with their cells.
fn arrange(
    view: View<'_>,
    accesses: &Accesses,
    begins: impl Iterator<Item = InstId>,
) -> Vec<Place> {
    let (mut places, mut by_key) = (Vec::new(), HashMap::new());
    for begin in begins {
        let mut place_at = |key, parent| {
            *by_key.entry(key).or_insert_with(|| {
                places.push(Place { parent, ..Place::default() });
                places.len() - 1
            })
        };
        // An access inside another can only conflict with others inside it.
        let storage = accesses.of(view.operand(begin, 0)).innermost_storage();
        let path = accesses.of(narrowed(view, begin)).path;
        let whole = place_at(Key::Whole(storage, path.offset), None);
        let place = accesses
            .projections(path)
            .fold(whole, |place, step| place_at(Key::Part(place, step), Some(place)));
        places[place].accesses.push(begin);
    }
    let own = places.iter().map(|place| place.accesses.len() as u32);
    let runs = nested_runs(own, |place| places[place].parent);
    places.into_iter().zip(runs).map(|(place, cells)| Place { cells, ..place }).collect()
}
