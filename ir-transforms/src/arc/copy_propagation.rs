//! Joins an owned value and its copies into one lifetime, copied only where it is consumed while
//! still needed.
//!
//! ```text
//! %c = copy_value %x; consume %c; destroy_value %x        consume %x
//! ```
//!
//! The joint lifetime reaches every use and every destroy, except the destroys that only follow a
//! consuming use. Those go, so the object may die earlier; for a variable that is allowed only if
//! no deinit barrier lies between.

use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};
use ir_analysis::{DeadEnds, DeinitBarriers, LiveRange, SideEffects};
use ir_core::{
    Editor, Flag, FunctionPass, InstId, Opcode, OperandId, Ownership, Traits, ValueId, View,
};
use smallvec::{SmallVec, smallvec};

use super::ends::{End, can_end_after};
use super::lenders;
use super::web::paid_uses;
use crate::tools::blocks::reachable_insts;
use crate::tools::fuel::Fuel;
use crate::tools::types::is_noescape;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("copy-propagation", "Joins the lifetimes of values and their copies", run)
        .needs_ownership()
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    crate::dead_copies::run(editor);
    join_lifetimes(editor, &mut Fuel::for_function(editor));
}

/// Says whether anything has changed.
pub(super) fn join_lifetimes(editor: &mut Editor<'_>, fuel: &mut Fuel) -> bool {
    if !editor.may_hold(&[Opcode::CopyValue]) {
        return false;
    }
    let scopes = match editor.may_hold(&[Opcode::BeginBorrow]) {
        true => reachable_insts(editor.view(), |inst| editor.opcode(inst) == Opcode::BeginBorrow),
        false => Vec::new(),
    };
    let mut changed = false;
    for begin in scopes {
        fuel.top_up();
        if lenders::copy_the_owner(editor, fuel, begin).is_some() {
            editor.count("copied scopes");
            changed = true;
        }
    }
    join_families(editor, fuel) || changed
}

fn join_families(editor: &mut Editor<'_>, fuel: &mut Fuel) -> bool {
    let view = editor.view();
    let copied = |inst| {
        Some(inst)
            .filter(|&inst| view.opcode(inst) == Opcode::CopyValue)
            .map(|copy| view.operand(copy, 0))
    };
    let is_owned = |&value: &ValueId| view.ownership(value) == Ownership::Owned;
    let is_root = |value: &ValueId| {
        is_owned(value) && view.def_inst(*value).and_then(copied).filter(is_owned).is_none()
    };
    let copies = reachable_insts(view, |inst| view.opcode(inst) == Opcode::CopyValue);
    let mut roots: Vec<ValueId> = copies.into_iter().filter_map(copied).filter(is_root).collect();
    if roots.is_empty() {
        return false;
    }
    roots.sort_unstable();
    roots.dedup();
    let (barriers, dead_ends) = (OnceCell::new(), view.analysis::<DeadEnds>());
    let mut changed = false;
    for root in roots {
        fuel.top_up();
        if let Some(plan) = Family::of(editor.view(), root, fuel)
            .and_then(|family| family.plan(&barriers, &dead_ends, fuel))
        {
            plan.apply(editor, root);
            changed = true;
        }
    }
    changed
}

/// An owned value and all its copies.
struct Family<'a> {
    view: View<'a>,
    root: ValueId,
    copies: Vec<InstId>,
    destroys: Vec<InstId>,
    consumes: Vec<OperandId>,
    /// The users that need the value alive and leave it so.
    readers: HashSet<InstId>,
    debug_users: Vec<InstId>,
    escapes: bool,
}

/// What to change.
struct Plan {
    copies: Vec<InstId>,
    needless: Vec<InstId>,
    copy_for: Vec<OperandId>,
    new_ends: Vec<End>,
}

impl<'a> Family<'a> {
    fn of(view: View<'a>, root: ValueId, fuel: &mut Fuel) -> Option<Self> {
        let (copies, destroys, consumes, debug_users) = Default::default();
        let mut family = Self {
            view,
            root,
            copies,
            destroys,
            consumes,
            readers: HashSet::new(),
            debug_users,
            escapes: false,
        };
        // The copy of a closure on the stack has a life of its own, inside that of the original.
        let is_on_stack = is_noescape(view.types(), view.ty(root).ty());
        let may_copy =
            view.types().properties(view.ty(root).ty()).copyable != ir_core::types::Fact::No;
        let mut pending = vec![Some(root).filter(|_| may_copy && !is_on_stack)?];
        while let Some(value) = pending.pop() {
            let uses = paid_uses(view, fuel, value)?;
            family.escapes |= uses.escapes;
            for &operand in uses.regular.iter().chain(&uses.implicit) {
                let (user, is_direct) = (view.user(operand), view.value(operand) == value);
                match view.opcode(user) {
                    Opcode::CopyValue if is_direct => {
                        family.copies.push(user);
                        pending.push(view.result(user));
                    }
                    opcode if opcode.is(Traits::DEBUG) && is_direct => {
                        family.debug_users.push(user)
                    }
                    _ => _ = family.readers.insert(user),
                }
            }
            for operand in uses.ending {
                match view.opcode(view.user(operand)) {
                    Opcode::DestroyValue => family.destroys.push(view.user(operand)),
                    // These end the one reference that they are given, without a release.
                    Opcode::EndLifetime
                    | Opcode::DeallocRef
                    | Opcode::DeallocPartialRef
                    | Opcode::DeallocBox
                    | Opcode::BeginDeallocRef => return None,
                    _ => family.consumes.push(operand),
                }
            }
        }
        Some(family)
    }

    /// Whether the root may belong to a variable. Only what is certainly a temporary does not.
    fn may_be_lexical(&self) -> bool {
        self.view.def_inst(self.root).is_none_or(|def| match self.view.opcode(def) {
            Opcode::CopyValue | Opcode::Apply | Opcode::AllocRef | Opcode::PartialApply => false,
            Opcode::Load => !self.view.flags(def).has(Flag::Copy),
            _ => true,
        })
    }

    fn plan(
        self,
        barriers: &OnceCell<DeinitBarriers>,
        dead_ends: &DeadEnds,
        fuel: &mut Fuel,
    ) -> Option<Plan> {
        let view = self.view;
        let in_dead_end = |inst| dead_ends.contains(view.block_of(inst));
        let consumers: HashMap<InstId, OperandId> =
            self.consumes.iter().map(|&operand| (view.user(operand), operand)).collect();
        let mut range = fuel.live_range(
            &view,
            self.root,
            self.readers.iter().chain(consumers.keys()).copied(),
        )?;
        let mut kept = HashSet::new();
        for &destroy in
            self.destroys.iter().filter(|&&destroy| !range.is_live_after(&view, destroy))
        {
            let is_guarded = self.may_be_lexical() && view.operand(destroy, 0) == self.root;
            let is_barrier = |inst| {
                is_guarded
                    && !self.is_own_destroy(inst)
                    && barriers.get_or_init(|| DeinitBarriers::of(view)).include(view, inst)
            };
            if self.escapes
                || in_dead_end(destroy)
                || !self.only_follows_consume(destroy, &range, &consumers, is_barrier, fuel)?
            {
                kept.insert(destroy);
            }
        }
        let known = range.block_count();
        kept.iter().for_each(|&destroy| range.extend(&view, destroy));
        fuel.spend_on_blocks(range.block_count() - known)?;
        let is_final = |operand: OperandId| {
            let user = view.user(operand);
            // A variable that is never destroyed lives on, whatever consumes its copies.
            let outlives_it =
                in_dead_end(user) && self.may_be_lexical() && view.value(operand) != self.root;
            let is_needed_later = range.is_live_after(&view, user) || self.readers.contains(&user);
            consumers[&user] == operand && !is_needed_later && !outlives_it
        };
        let copy_for: Vec<OperandId> =
            self.consumes.iter().copied().filter(|&operand| !is_final(operand)).collect();
        let is_ended = |user| {
            kept.contains(&user) || consumers.get(&user).is_some_and(|&operand| is_final(operand))
        };
        let last_users = range.boundary(&view).last_users;
        if copy_for.len() >= self.copies.len()
            || last_users.is_empty() && range.block_count() == 0
            || last_users.iter().any(|&user| !is_ended(user) && !can_end_after(&view, user))
        {
            return None;
        }
        let mut new_ends = End::all(&view, &range, is_ended);
        new_ends.retain(|end| !dead_ends.contains(end.block(&view)));
        let needless_destroys = self
            .destroys
            .iter()
            .filter(|&destroy| !kept.contains(destroy) || range.is_live_after(&view, *destroy));
        let stale_debug =
            self.debug_users.iter().filter(|&&user| !range.is_live_before(&view, user));
        Some(Plan {
            needless: needless_destroys.chain(stale_debug).copied().collect(),
            copies: self.copies,
            copy_for,
            new_ends,
        })
    }

    /// A destroy of a copy cannot be the last while the root is still to be destroyed.
    fn is_own_destroy(&self, inst: InstId) -> bool {
        self.view.opcode(inst) == Opcode::DestroyValue
            && crate::tools::known::original(self.view, self.view.operand(inst, 0))
                == crate::tools::known::original(self.view, self.root)
    }

    /// Whether, going back from `destroy` to the uses in `range`, some path meets a consuming one
    /// and none a barrier. There is no answer if the fuel runs out.
    fn only_follows_consume(
        &self,
        destroy: InstId,
        range: &LiveRange,
        consumers: &HashMap<InstId, OperandId>,
        is_barrier: impl Fn(InstId) -> bool,
        fuel: &mut Fuel,
    ) -> Option<bool> {
        let view = self.view;
        let (mut pending, mut seen, mut consumed) = (vec![destroy], HashSet::new(), false);
        while let Some(below) = pending.pop() {
            let block = view.block_of(below);
            let above: SmallVec<[InstId; 4]> = match view.prev(below) {
                Some(previous) => smallvec![previous],
                None if Some(block) == view.def_block(self.root) || !seen.insert(block) => continue,
                None => {
                    view.predecessors(block).filter_map(|block| view.terminator(block)).collect()
                }
            };
            fuel.spend(above.len())?;
            for inst in above.into_iter().filter(|&inst| Some(inst) != view.def_inst(self.root)) {
                let consumes = consumers.contains_key(&inst) && !range.is_live_after(&view, inst);
                let is_in_range = range.is_live_before(&view, inst);
                if (consumes || !is_in_range) && is_barrier(inst) {
                    return Some(false);
                }
                consumed |= consumes;
                pending.extend((!is_in_range).then_some(inst));
            }
        }
        Some(consumed)
    }
}

impl Plan {
    fn apply(self, editor: &mut Editor<'_>, root: ValueId) {
        self.new_ends.into_iter().for_each(|end| end.insert(editor, root));
        editor.erase_all(self.needless);
        for _ in self.copy_for.len()..self.copies.len() {
            editor.count("copies");
        }
        // Outermost first, so that each use is moved once.
        self.copies.into_iter().for_each(|copy| editor.replace_inst(copy, root));
        for operand in self.copy_for {
            let user = editor.user(operand);
            let copy = editor.before(user).copy_value(root);
            editor.set_operand(operand, copy);
        }
    }
}
