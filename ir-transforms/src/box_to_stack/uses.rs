//! Finds out whether a box stays in its function, and where it dies.

use ir_analysis::{DeadEnds, LiveRange};
use ir_core::inst::AllocBox;
use ir_core::types::{Contains, Fact};
use ir_core::{Flag, Flags, InstId, Opcode, Traits, Type, View};

/// A box with one field, which is only projected, copied and released.
pub(super) struct LocalBox {
    pub alloc: InstId,
    pub contents: Type,
    /// Those that its slot is to have.
    pub flags: Flags,
    /// Every instruction that uses a reference to it.
    pub users: Vec<InstId>,
    /// The releases that destroy the contents.
    pub last_releases: Vec<InstId>,
    /// Whether it dies in the block that makes it.
    pub is_within_block: bool,
}

impl LocalBox {
    pub fn of(view: View<'_>, dead_ends: &DeadEnds, alloc: &AllocBox) -> Option<Self> {
        use Opcode::*;
        let (types, cell) = (view.types(), view.result(alloc.id));
        let contents = types.box_field(view.ty(cell).ty(), 0)?;
        // A slot cannot be allocated before its type is opened.
        if types.box_field(view.ty(cell).ty(), 1).is_some()
            || types.properties(contents).trivial == Fact::Unknown
            || view.cx().summary(contents).contains.contains(Contains::LOCAL_ARCHETYPE)
        {
            return None;
        }
        let (mut users, mut references) = (Vec::new(), vec![cell]);
        let (mut is_shared, mut markers) = (false, vec![view.flags(alloc.id)]);
        while let Some(reference) = references.pop() {
            for user in view.users(reference) {
                match view.opcode(user) {
                    CopyValue | BeginBorrow | MoveValue => {
                        references.push(view.result(user));
                        markers.push(view.flags(user));
                    }
                    ProjectBox if view.ty(view.result(user)).ty() == contents => {}
                    EndBorrow | DeallocBox | StrongRetain | RetainValue => {}
                    opcode if is_release(opcode) || opcode.is(Traits::DEBUG) => {}
                    _ => return None,
                }
                is_shared |= matches!(view.opcode(user), CopyValue | StrongRetain | RetainValue);
                users.push(user);
            }
        }
        let flags =
            [Flag::DynamicLifetime, Flag::Lexical, Flag::VarDecl, Flag::MoveableValueDebugInfo]
                .into_iter()
                .filter(|&flag| markers.iter().any(|marker| marker.has(flag)))
                .collect();
        let is_end =
            |&user: &InstId| is_release(view.opcode(user)) || view.opcode(user) == DeallocBox;
        let mut ends: Vec<InstId> = users.iter().copied().filter(is_end).collect();
        if is_shared {
            let real = users.iter().copied().filter(|&user| !view.opcode(user).is(Traits::DEBUG));
            let boundary = LiveRange::from_users(&view, cell, real).boundary(&view);
            let unended = boundary.last_users.iter().filter(|last| !is_end(last));
            let mut leaks = (unended.map(|&last| view.block_of(last)))
                .chain(boundary.edges.iter().map(|&edge| view.target(edge)));
            // Where a reference may leak, the last release need not be that of the last reference.
            let may_outlive = |&last: &InstId| dead_ends.contains(view.block_of(last));
            leaks.all(|block| dead_ends.contains(block)).then_some(())?;
            ends = boundary.last_users.into_iter().filter(is_end).collect();
            if !types.is_trivial(contents) && ends.iter().any(may_outlive) {
                return None;
            }
        }
        let home = view.block_of(alloc.id);
        let is_within_block = !(ends.is_empty() || is_shared && dead_ends.contains(home))
            && users.iter().all(|&user| view.block_of(user) == home);
        ends.retain(|&end| is_release(view.opcode(end)));
        Some(Self { alloc: alloc.id, contents, flags, users, last_releases: ends, is_within_block })
    }
}

fn is_release(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::DestroyValue | Opcode::StrongRelease | Opcode::ReleaseValue)
}
