//! Finds where a box that stays in its function dies.

use hashbrown::HashSet;
use ir_analysis::{DeadEnds, LiveRange};
use ir_core::types::{Contains, Convention, Fact};
use ir_core::{Flag, Flags, InstId, Opcode, OperandId, Traits, View};

use super::references::{References, is_release};

/// A box whose contents can live on the stack.
pub(super) struct LocalBox {
    pub alloc: InstId,
    pub references: References,
    /// Those that its slot is to have.
    pub flags: Flags,
    /// The releases and calls that destroy the contents.
    pub last_releases: Vec<InstId>,
    /// Whether it dies in the block that makes it.
    pub is_within_block: bool,
}

impl LocalBox {
    pub fn of(
        view: View<'_>,
        dead_ends: &DeadEnds,
        alloc: InstId,
        references: References,
    ) -> Option<Self> {
        let References { contents, users, loans, closure_users, markers } = &references;
        let (types, home) = (view.types(), view.block_of(alloc));
        // A slot cannot be allocated before its type is opened.
        if types.properties(*contents).trivial == Fact::Unknown
            || view.cx().summary(*contents).contains.contains(Contains::LOCAL_ARCHETYPE)
        {
            return None;
        }
        let indirect = loans.iter().chain(closure_users);
        let mut all = users.clone();
        all.extend(indirect.clone().map(|&operand| view.user(operand)));
        all.retain(|&user| !view.opcode(user).is(Traits::DEBUG));
        let is_end = |&user: &InstId| {
            is_release(view.opcode(user)) || view.opcode(user) == Opcode::DeallocBox
        };
        let mut ends: Vec<InstId> = all.iter().copied().filter(is_end).collect();
        ends.extend(
            indirect
                .filter(|&&operand| is_given_away(view, operand))
                .map(|&operand| view.user(operand)),
        );
        let is_copy = |&user: &InstId| {
            matches!(
                view.opcode(user),
                Opcode::CopyValue | Opcode::StrongRetain | Opcode::RetainValue
            )
        };
        let is_shared = !loans.is_empty() || users.iter().any(is_copy);
        if is_shared {
            let candidates: HashSet<InstId> = ends.iter().copied().collect();
            let range = LiveRange::from_users(&view, view.result(alloc), all.iter().copied());
            let boundary = range.boundary(&view);
            let unended;
            (ends, unended) = boundary
                .last_users
                .iter()
                .partition::<Vec<_>, _>(|last| candidates.contains(*last));
            let mut leaks = (unended.into_iter().map(|last| view.block_of(last)))
                .chain(boundary.edges.iter().map(|&edge| view.target(edge)));
            // Where a reference may leak, the last release need not be that of the last reference.
            let may_outlive = |&last: &InstId| dead_ends.contains(view.block_of(last));
            if !leaks.all(|block| dead_ends.contains(block))
                || !types.is_trivial(*contents) && ends.iter().any(may_outlive)
            {
                return None;
            }
        }
        let mut after_calls = ends.iter().flat_map(|&end| view.edges(end));
        after_calls.all(|edge| view.sole_incoming(view.target(edge)).is_some()).then_some(())?;
        let is_inside =
            |&user: &InstId| view.block_of(user) == home && !view.opcode(user).is_terminator();
        let is_within_block = !(ends.is_empty() || is_shared && dead_ends.contains(home))
            && users.iter().chain(&all).all(is_inside);
        ends.retain(|&end| view.opcode(end) != Opcode::DeallocBox);
        let flags =
            [Flag::DynamicLifetime, Flag::Lexical, Flag::VarDecl, Flag::MoveableValueDebugInfo]
                .into_iter()
                .filter(|&flag| {
                    view.flags(alloc).has(flag) || markers.iter().any(|marker| marker.has(flag))
                })
                .collect();
        Some(Self { alloc, references, flags, last_releases: ends, is_within_block })
    }
}

/// Whether `operand` is consumed by a call, which has released it when it returns.
fn is_given_away(view: View<'_>, operand: OperandId) -> bool {
    let call = view.user(operand);
    let convention = |position| view.argument_convention(call, position);
    matches!(view.opcode(call), Opcode::Apply | Opcode::TryApply)
        && view.operand_position(operand).and_then(convention) == Some(Convention::Owned)
}
