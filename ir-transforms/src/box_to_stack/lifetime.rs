//! Finds where a box that stays in its function dies, by counting its references.
//!
//! A closure on the heap that has captured the box counts as a reference to it. The count at each
//! point must be the same on all paths, so the release that takes it to zero is the last.

use hashbrown::HashMap;
use ir_core::types::{Contains, Convention, Fact};
use ir_core::{BlockId, Flag, Flags, InstId, Opcode, OperandId, View};

use super::references::{References, is_release};
use crate::tools::ssa::{Joins, Source};

/// A box whose contents can live on the stack.
pub(super) struct LocalBox {
    pub alloc: InstId,
    pub references: References,
    /// Those that its slot is to have.
    pub flags: Flags,
    /// The releases, deallocations and calls after which it is gone.
    pub ends: Vec<InstId>,
}

/// An instruction, and what it adds to the count.
type Change = (InstId, i32);

impl LocalBox {
    pub fn of(
        view: View<'_>,
        joins: &Joins,
        alloc: InstId,
        references: References,
    ) -> Option<Self> {
        // Without ownership the slot goes to the entry, before any type is opened.
        if view.types().properties(references.contents).trivial == Fact::Unknown
            || !view.has_ownership()
                && view
                    .cx()
                    .summary(references.contents)
                    .contains
                    .contains(Contains::LOCAL_ARCHETYPE)
            || joins.is_exhausted()
            || !joins.dominators().is_reachable(view.block_of(alloc))
        {
            return None;
        }
        let direct = references.users.iter().map(|&user| (user, own_change(view.opcode(user))));
        let lent = references.loans.iter().chain(&references.closure_uses);
        let indirect = lent.map(|&operand| {
            let user = view.user(operand);
            (user, own_change(view.opcode(user)) - i32::from(is_given_away(view, operand)))
        });
        let borrowing = references.borrowing_uses.iter().map(|&operand| (view.user(operand), 0));
        let ends =
            last_releases(view, joins, alloc, direct.chain(indirect).chain(borrowing).collect())?;
        let mut after_calls = ends.iter().flat_map(|&end| view.edges(end));
        after_calls.all(|edge| view.sole_incoming(view.target(edge)).is_some()).then_some(())?;
        let marked = || references.markers.iter().copied().chain([view.flags(alloc)]);
        let flags =
            [Flag::DynamicLifetime, Flag::Lexical, Flag::VarDecl, Flag::MoveableValueDebugInfo]
                .into_iter()
                .filter(|&flag| marked().any(|marker| marker.has(flag)))
                .collect();
        Some(Self { alloc, references, flags, ends })
    }
}

fn own_change(opcode: Opcode) -> i32 {
    match opcode {
        Opcode::CopyValue | Opcode::StrongRetain | Opcode::RetainValue => 1,
        _ => -i32::from(is_release(opcode) || opcode == Opcode::DeallocBox),
    }
}

/// Whether `operand` is consumed by a call, which has released it when it returns.
fn is_given_away(view: View<'_>, operand: OperandId) -> bool {
    let call = view.user(operand);
    let convention = |position| view.argument_convention(call, position);
    matches!(view.opcode(call), Opcode::Apply | Opcode::TryApply)
        && view.operand_position(operand).and_then(convention) == Some(Convention::Owned)
}

/// The changes that take the count to zero. Nothing if paths disagree, or a dead box is used.
fn last_releases(
    view: View<'_>,
    joins: &Joins,
    alloc: InstId,
    mut changes: Vec<Change>,
) -> Option<Vec<InstId>> {
    changes.push((alloc, 1));
    changes.retain(|&(inst, _)| {
        joins.dominators().is_reachable(view.block_of(inst))
            && !view.opcode(inst).is(ir_core::Traits::DEBUG)
    });
    changes.sort_by_key(|&(inst, by)| (view.block_of(inst), view.order(inst), -by));
    let groups: Vec<&[Change]> =
        changes.chunk_by(|a, b| view.block_of(a.0) == view.block_of(b.0)).collect();
    let blocks: Vec<BlockId> = groups.iter().map(|group| view.block_of(group[0].0)).collect();
    let flow = joins.flow(&view, view.block_of(alloc), &blocks, &blocks);

    let mut followers = HashMap::<Source, Vec<Source>>::new();
    for (group, &source) in flow.reads.iter().enumerate() {
        followers.entry(source).or_default().push(Source::Write(group));
    }
    for (position, merge) in flow.merges.iter().enumerate() {
        for &(_, source) in &merge.inputs {
            followers.entry(source).or_default().push(Source::Merge(position));
        }
    }
    let (mut entered_with, mut ends) = (HashMap::new(), Vec::new());
    let mut pending = vec![(Source::Unwritten, 0)];
    while let Some((source, arriving)) = pending.pop() {
        for &next in followers.get(&source).into_iter().flatten() {
            if let Some(earlier) = entered_with.insert(next, arriving) {
                (earlier == arriving).then_some(())?;
                continue;
            }
            let mut count = arriving;
            for &(inst, by) in if let Source::Write(group) = next { groups[group] } else { &[] } {
                (count > 0 || inst == alloc).then_some(())?;
                count += by;
                ends.extend((count == 0).then_some(inst));
            }
            pending.push((next, count));
        }
    }
    Some(ends)
}
