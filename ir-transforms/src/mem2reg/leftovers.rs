//! Works out where a slot of owned values is full, and so where a value is left in it.
//!
//! Memory that holds a case without references may be overwritten, freed, or joined with a path on
//! which it is empty. Where the function never returns anything may be left, and stays undestroyed.

use ir_analysis::DeadEnds;
use ir_core::{BlockId, Opcode, View};

use super::accesses::{Access, Action, Slot};
use crate::tools::ssa::{Joins, Source};

/// Whether the slot is full after `access`, if that changes it.
fn fills(access: &Access) -> Option<bool> {
    match access.action {
        Action::Init | Action::Assign => Some(true),
        Action::Allocate | Action::Take => Some(false),
        _ => None,
    }
}

/// Adds the ends of values that are left over, and marks the descriptions of an empty slot. Gives
/// nothing if the slot is read where it may be empty.
pub(super) fn settle(
    view: View<'_>,
    joins: &Joins,
    dead_ends: &DeadEnds,
    mut slot: Slot,
) -> Option<Slot> {
    if !slot.owns {
        return Some(slot);
    }
    let groups = slot.by_block(view);
    let block_of = |group: &[Access]| view.block_of(group[0].inst);
    let (writes, written): (Vec<BlockId>, Vec<bool>) = (groups.iter())
        .filter_map(|group| Some((block_of(group), group.iter().rev().find_map(fills)?)))
        .unzip();
    let reads: Vec<BlockId> = groups.iter().map(|group| block_of(group)).collect();
    let flow = joins.flow(&view, view.block_of(slot.alloc), &writes, &reads);
    let may_be_empty = flow.reached_by(|source| match source {
        Source::Write(write) => !written[write],
        other => other == Source::Unwritten,
    });
    let is_full = |source| match source {
        Source::Write(write) => written[write],
        Source::Merge(merge) => !may_be_empty[merge],
        Source::Unwritten | Source::Unreachable => false,
    };

    let mut accesses = Vec::with_capacity(slot.accesses.len());
    for (group, &source) in groups.iter().zip(&flow.reads) {
        let is_reachable = source != Source::Unreachable;
        let may_leak = !is_reachable || dead_ends.contains(block_of(group));
        let mut full = is_full(source);
        for access in *group {
            match access.action {
                _ if access.lender.is_some() => {}
                Action::Init | Action::Lend | Action::Deallocate if full && !may_leak => {
                    accesses.push(Access::whole(access.inst, Action::EndLeftover));
                    // The flow above does not know that this empties the slot.
                    (access.action != Action::Lend).then_some(())?;
                }
                Action::Read | Action::Take | Action::Assign if !full && is_reachable => {
                    return None;
                }
                Action::Describe if !full => {
                    accesses.push(Access { action: Action::Declare, ..access.clone() });
                    continue;
                }
                _ => {}
            }
            full = fills(access).unwrap_or(full);
            accesses.push(access.clone());
        }
    }
    for (merge, &may_be_empty) in flow.merges.iter().zip(&may_be_empty) {
        if may_be_empty && !dead_ends.contains(merge.block) {
            for &(edge, _) in merge.inputs.iter().filter(|&&(_, source)| is_full(source)) {
                let branch = view.edge_terminator(edge);
                (view.opcode(branch) == Opcode::Br).then_some(())?;
                accesses.push(Access::whole(branch, Action::EndLeftover));
            }
        }
    }
    let has_grown = accesses.len() > slot.accesses.len();
    slot.accesses = accesses;
    if has_grown {
        slot.sort(view, joins.dominators());
    }
    Some(slot)
}
