//! Whether the contents of a box are there exactly when they are used.
//!
//! Nothing checks that of a box, but it must hold of a slot unless that has a dynamic lifetime.

use ir_core::{BlockId, InstId, MemoryUse, Opcode, Traits, ValueId, View};

use crate::tools::ssa::{Joins, Source};

/// What an instruction expects of the contents, and what it leaves.
#[derive(Clone, Copy)]
struct Event {
    inst: InstId,
    expects_full: Option<bool>,
    leaves_full: Option<bool>,
}

/// Whether every use of the slot finds it full or empty, as it expects, on every path. Memory that
/// is filled or emptied piece by piece is not followed.
pub(super) fn has_static_lifetime(view: View<'_>, joins: &Joins, alloc: InstId) -> bool {
    let Some(mut events) = events(view, alloc).filter(|_| !joins.is_exhausted()) else {
        return false;
    };
    let dominators = joins.dominators();
    events.retain(|event| dominators.is_reachable(view.block_of(event.inst)));
    events.sort_by_key(|event| (view.block_of(event.inst), view.order(event.inst)));
    let block_of = |event: &Event| view.block_of(event.inst);
    let groups: Vec<&[Event]> = events.chunk_by(|a, b| block_of(a) == block_of(b)).collect();
    let reads: Vec<BlockId> = groups.iter().map(|group| block_of(&group[0])).collect();
    let last_change = |group: &[Event]| group.iter().rev().find_map(|event| event.leaves_full);
    let (writes, written): (Vec<BlockId>, Vec<bool>) = reads
        .iter()
        .zip(&groups)
        .filter_map(|(&at, group)| Some((at, last_change(group)?)))
        .unzip();
    let flow = joins.flow(&view, view.block_of(alloc), &writes, &reads);
    let [may_be_empty, may_be_full] = [false, true].map(|full| {
        flow.reached_by(|source| matches!(source, Source::Write(write) if written[write] == full))
    });
    groups.iter().zip(&flow.reads).all(|(group, &source)| {
        let mut full = match source {
            Source::Write(write) => Some(written[write]),
            Source::Merge(at) => (may_be_empty[at] != may_be_full[at]).then_some(may_be_full[at]),
            Source::Unwritten | Source::Unreachable => None,
        };
        group.iter().all(|event| {
            let is_as_expected = event.expects_full.is_none() || event.expects_full == full;
            full = event.leaves_full.or(full);
            is_as_expected
        })
    })
}

fn events(view: View<'_>, alloc: InstId) -> Option<Vec<Event>> {
    let is_counted = |address: ValueId| !view.types().is_trivial(view.ty(address).ty());
    let mut events = vec![Event { inst: alloc, expects_full: None, leaves_full: Some(false) }];
    let mut addresses = vec![(view.result(alloc), true)];
    while let Some((address, is_whole)) = addresses.pop() {
        let empty_if_counted = is_counted(address).then_some(false);
        for operand in view.uses(address) {
            let inst = view.user(operand);
            let (expects_full, leaves_full) = match (view.opcode(inst), view.memory_use(operand)) {
                (Opcode::BeginAccess, _) => {
                    addresses.push((view.result(inst), is_whole));
                    continue;
                }
                (Opcode::StructElementAddr | Opcode::TupleElementAddr, _) => {
                    addresses.push((view.result(inst), false));
                    continue;
                }
                (opcode, _) if opcode.is(Traits::DEBUG) => (Some(true), None),
                (_, MemoryUse::None) => continue,
                (
                    _,
                    MemoryUse::Read | MemoryUse::Modify | MemoryUse::Assign | MemoryUse::Escape,
                ) => (Some(true), None),
                (_, MemoryUse::Init) if is_whole => (empty_if_counted, Some(true)),
                (_, MemoryUse::Init) if !is_counted(address) => (Some(true), None),
                (_, MemoryUse::Take) if is_whole => (Some(true), Some(false)),
                (_, MemoryUse::Dealloc) => (empty_if_counted, None),
                _ => return None,
            };
            events.push(Event { inst, expects_full, leaves_full });
        }
    }
    Some(events)
}
