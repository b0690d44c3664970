//! An access that every turn of a loop starts with is opened once, around the loop.
//!
//! ```text
//! loop:                                 %a = begin_access [read] [dynamic] %g
//!   %a = begin_access [read] …        loop:
//!   …                            =>     …
//!   end_access %a                       cond_br %c, loop, exit
//!   cond_br %c, loop, exit            exit:
//! exit:                                 end_access %a
//! ```
//!
//! The first turn made the check at that very moment. The scope grows only over the gap between its
//! end and the next turn, where nothing may run code or touch the memory, so no check fails anew.

use hashbrown::HashSet;
use ir_analysis::Loops;
use ir_core::{BlockId, Editor, Effects, Flag, InstId, Opcode, View};

use super::MAX_SCANNED;
use crate::tools::memory::LazyAliasing;

/// The part of a loop that lies outside an access.
pub(super) struct Gap {
    /// The `end_access`es in the loop, at which it starts.
    starts: Vec<InstId>,
    /// The blocks by which it leaves the loop.
    exits: Vec<BlockId>,
}

impl Gap {
    /// The gap of the access that `begin` opens at the start of a loop, if it can be closed.
    pub fn of(
        view: View<'_>,
        aliasing: &LazyAliasing,
        loops: &Loops,
        begin: InstId,
    ) -> Option<Self> {
        let (header, flags) = (view.block_of(begin), view.flags(begin));
        let id = loops.innermost(header)?;
        let conflicts = match flags {
            _ if flags.has(Flag::Signed) => return None,
            _ if flags.has(Flag::Read) => Effects::WRITE,
            _ if flags.has(Flag::Modify) => Effects::READ | Effects::WRITE,
            _ => return None,
        };
        let is_start = |&user: &InstId| {
            view.opcode(user) == Opcode::EndAccess && loops.contains(id, view.block_of(user))
        };
        let starts: Vec<InstId> = view.users(view.result(begin)).filter(is_start).collect();
        let mut pending: Vec<InstId> = starts.iter().filter_map(|&end| view.next(end)).collect();
        let (mut exits, mut seen) = (Vec::new(), HashSet::<_>::from([header]));
        for _ in 0..MAX_SCANNED {
            let Some(inst) = pending.pop() else {
                return (!starts.is_empty()).then_some(Self { starts, exits });
            };
            if view.effects(inst).contains(Effects::RELEASE)
                || view.opcode(inst) == Opcode::BeginUnpairedAccess
                || aliasing
                    .of(view)
                    .effects_on(view, inst, view.operand(begin, 0))
                    .intersects(conflicts)
            {
                return None;
            }
            pending.extend(view.next(inst));
            for next in view.edges(inst).map(|edge| view.target(edge)) {
                if !loops.contains(id, next) {
                    exits.push(view.sole_incoming(next).and(Some(next))?);
                } else if seen.insert(next) {
                    pending.extend(view.first_inst(next));
                }
            }
        }
        None
    }

    /// Ends the access of `begin` where the loop is left, and no longer within it.
    pub fn close(self, editor: &mut Editor<'_>, begin: InstId) {
        let access = editor.result(begin);
        self.exits.into_iter().for_each(|exit| _ = editor.at_start(exit).end_access(access));
        editor.erase_all(self.starts);
    }
}
