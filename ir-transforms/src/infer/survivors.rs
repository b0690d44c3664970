//! Takes the parts that outlive a struct or tuple out of it where it dies, if only some paths
//! consume it.
//!
//! ```text
//! %a = struct_extract %s         if … { %b = copy of %s.a; consume %s }
//! if … { consume %s }            else { (%c, _) = destructure_struct %s }
//! use %a                         use phi(%b, %c)
//! ```
//!
//! One copy before the paths divide would cost those that do not consume, and a copy of the whole
//! would cost the others more. The same goes for a whole that is destructured while parts from an
//! earlier projection are in use: one destructure then serves all.
//!
//! This only saves copies, so it gives up on whatever is unusual.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use ir_analysis::sets::{Set, Sets};
use ir_core::types::Fact;
use ir_core::{
    Cursor, Editor, Id, IdSet, InstId, OperandId, Ownership, ValueId, ValueList, View, Written,
};
use smallvec::SmallVec;

use super::live::{Liveness, members};
use super::order::Order;
use super::parts::{is_extract, is_projection, position};
use super::steady::steady_values;
use super::uses::{Demand, demand, is_counted, is_use, leaning};
use crate::tools::dead::sole_real_use;
use crate::tools::fuel::Fuel;
use crate::tools::ssa::{SsaUpdater, Variable};
use crate::tools::types::is_copyable;

/// Nothing wider or deeper is taken apart, and no more parts are taken out of one value, so that the
/// function grows only in proportion.
const LIMIT: usize = 16;

/// The positions that lead from a whole to a part.
type Path = SmallVec<[usize; 2]>;

/// A part that is needed when the whole is gone.
struct Survivor {
    ty: Written,
    /// The values of the input that it is.
    names: Set,
    late_uses: Vec<OperandId>,
}

/// A place where the whole stops being needed.
struct Death {
    before: InstId,
    is_consumed: bool,
    /// The positions of the survivors that are needed from here on.
    leaves: Vec<usize>,
}

struct Plan {
    whole: ValueId,
    survivors: Vec<(Path, Survivor)>,
    deaths: Vec<Death>,
    projections: Vec<InstId>,
}

pub(super) fn take_out(editor: &mut Editor<'_>, order: &Order) {
    let plans = plans(editor.view(), order);
    if plans.is_empty() {
        return;
    }
    let mut updater = SsaUpdater::new(editor.view());
    for plan in &plans {
        if !updater.joins().is_exhausted() {
            plan.carry_out(editor, &mut updater);
        }
    }
    updater.finish(editor);
    for &projection in plans.iter().flat_map(|plan| plan.projections.iter().rev()) {
        if editor.results(projection).all(|part| !editor.is_used(part)) {
            editor.erase(projection);
        }
    }
}

/// Whether `operand` consumes its value, or forwards it into something that its block consumes.
fn is_consumer(view: View<'_>, operand: OperandId) -> bool {
    let onward = |&operand: &OperandId| {
        let user = view.user(operand);
        (demand(view, operand) == Demand::Forwarded && view.results(user).len() == 1)
            .then_some(())?;
        let next = sole_real_use(view, view.result(user))?;
        (view.block_of(view.user(next)) == view.block_of(user)).then_some(next)
    };
    let chain = std::iter::successors(Some(operand), onward).take(LIMIT);
    chain
        .take_while(|&it| !is_projection(view, view.user(it)))
        .any(|it| demand(view, it) == Demand::Consumed)
}

/// Whether `whole` has a destructure, which may consume it, and another projection.
fn is_split_again(view: View<'_>, whole: ValueId) -> bool {
    let projections = || view.users(whole).filter(|&user| is_projection(view, user));
    projections().nth(1).is_some() && projections().any(|user| !is_extract(view, user))
}

fn plans(view: View<'_>, order: &Order) -> Vec<Plan> {
    let is_candidate = |&value: &ValueId| {
        view.ownership(value) == Ownership::Owned
            && view.users(value).any(|user| is_projection(view, user))
            && (view.uses(value).any(|operand| is_consumer(view, operand))
                || is_split_again(view, value))
            && is_copyable(view, value)
    };
    let values = order.blocks.iter().flat_map(|&block| {
        let results = view.function.insts(block).flat_map(move |inst| view.function.results(inst));
        view.function.args(block).iter().copied().chain(results)
    });
    let candidates: Vec<ValueId> = values.filter(is_candidate).collect();
    if candidates.is_empty() || order.blocks.len() == 1 {
        return Vec::new();
    }
    let steady = steady_values(view, order);
    let mut sets = Sets::new(view.value_capacity());
    let live = Liveness::of_operands(view, order, &mut sets, |operand| is_use(view, operand));
    let mut planner = Planner { view, sets, live, fuel: Fuel::for_function(&view) };
    let (mut plans, mut planned) = (Vec::new(), IdSet::default());
    for whole in candidates.into_iter().filter(|&it| steady.contains(it)) {
        if !view.def_inst(whole).is_some_and(|def| planned.contains(def))
            && let Some(plan) = planner.plan(whole)
        {
            plan.projections.iter().for_each(|&projection| _ = planned.insert(projection));
            plans.push(plan);
        }
    }
    plans
}

struct Planner<'a> {
    view: View<'a>,
    sets: Sets,
    live: Liveness,
    fuel: Fuel,
}

/// A value, and all but its parts that lean on it. It is needed as long as any of them is.
#[derive(Clone, Copy)]
struct Whole {
    value: ValueId,
    with_leaners: Set,
}

impl Planner<'_> {
    fn plan(&mut self, value: ValueId) -> Option<Plan> {
        let view = self.view;
        let uses = view
            .uses(value)
            .filter(|&it| !is_projection(view, view.user(it)) && !is_consumer(view, it));
        let leaners = self.leaners(uses.collect())?;
        let whole = Whole { value, with_leaners: self.sets.with(leaners, value.index()) };
        let (mut plan, early_uses) = self.find_survivors(whole)?;
        let paths = || plan.survivors.iter().map(|(path, _)| path);
        let overlap = paths().zip(paths().skip(1)).any(|(outer, inner)| inner.starts_with(outer));
        (!overlap && (1..=LIMIT).contains(&plan.survivors.len())).then_some(())?;
        let on_parts = self.leaners(early_uses)?;
        for (before, is_consumed, mut needed) in self.deaths(whole)? {
            if is_consumed {
                self.fuel.spend(view.operands(before).len())?;
                needed = view
                    .operand_values(before)
                    .fold(needed, |all, it| self.sets.with(all, it.index()));
            }
            (!self.meet(needed, on_parts)).then_some(())?;
            let mut leaves = Vec::new();
            for (at, (_, survivor)) in plan.survivors.iter().enumerate() {
                leaves.extend(self.meet(needed, survivor.names).then_some(at));
            }
            plan.deaths.extend((!leaves.is_empty()).then_some(Death {
                before,
                is_consumed,
                leaves,
            }));
        }
        let pays = match plan.deaths.iter().any(|death| death.is_consumed) {
            // After a single consumer, `detach` does as well.
            true => plan.deaths.len() > 1,
            false => is_split_again(view, value),
        };
        pays.then_some(plan)
    }

    fn meet(&mut self, first: Set, second: Set) -> bool {
        !self.sets.intersection(first, second).is_empty()
    }

    /// All that may come to lean on the values of the `pending` uses, unless a phi is among that.
    fn leaners(&mut self, mut pending: Vec<OperandId>) -> Option<Set> {
        let (view, mut leaners) = (self.view, Set::EMPTY);
        while let Some(operand) = pending.pop() {
            self.fuel.spend(1)?;
            let direct: ValueList = match demand(view, operand) {
                Demand::Nothing => continue,
                // A terminator makes the arguments of its successors, whose liveness starts later.
                _ if view.opcode(view.user(operand)).is_terminator()
                    && view.is_forwarding(operand)
                    && view.edge_of(operand).is_none() =>
                {
                    return None;
                }
                Demand::Forwarded => view.results(view.user(operand)).collect(),
                Demand::Alive | Demand::Borrowed if view.edge_of(operand).is_some() => return None,
                _ => leaning(view, operand).map(|(_, products)| products).unwrap_or_default(),
            };
            for leaner in direct {
                if !self.sets.contains(leaners, leaner.index()) {
                    leaners = self.sets.with(leaners, leaner.index());
                    pending.extend(view.uses(leaner));
                }
            }
        }
        Some(leaners)
    }

    /// A plan without deaths, and the uses of parts while `whole` is there.
    fn find_survivors(&mut self, whole: Whole) -> Option<(Plan, Vec<OperandId>)> {
        let view = self.view;
        let (mut survivors, mut projections) = (BTreeMap::<Path, Survivor>::new(), Vec::new());
        let (mut pending, mut early_uses) = (vec![(whole.value, Path::new())], Vec::new());
        while let Some((value, path)) = pending.pop() {
            for operand in view.uses(value).filter(|&operand| is_use(view, operand)) {
                let (user, is_part) = (view.user(operand), value != whole.value);
                self.fuel.spend(view.operands(user).len())?;
                if is_part && self.comes_late(whole, user) {
                    let new = || Survivor {
                        ty: view.written_type(value),
                        names: Set::EMPTY,
                        late_uses: Vec::new(),
                    };
                    let survivor = survivors.entry(path.clone()).or_insert_with(new);
                    survivor.names = self.sets.with(survivor.names, value.index());
                    survivor.late_uses.push(operand);
                } else if is_projection(view, user) {
                    (demand(view, operand) != Demand::Consumed).then_some(())?;
                    projections.push(user);
                    for (at, part) in parts(view, user).filter(|_| path.len() < LIMIT)? {
                        pending.push((part, path.iter().copied().chain([at]).collect()));
                    }
                } else if is_part {
                    early_uses.push(operand);
                }
            }
        }
        let survivors = survivors.into_iter().collect();
        Some((Plan { whole: whole.value, survivors, deaths: Vec::new(), projections }, early_uses))
    }

    /// Whether `whole` is gone by the time that `inst` is under way.
    fn comes_late(&mut self, whole: Whole, inst: InstId) -> bool {
        let view = self.view;
        !self.meet(self.live.after[inst], whole.with_leaners)
            && view.operands(inst).all(|operand| {
                let value = view.value(operand);
                !self.sets.contains(whole.with_leaners, value.index())
                    || value == whole.value && is_consumer(view, operand)
            })
    }

    /// Before what `whole` dies, whether that consumes it, and what is needed from there on.
    fn deaths(&mut self, whole: Whole) -> Option<Vec<(InstId, bool, Set)>> {
        let view = self.view;
        let (mut deaths, mut last_users) = (Vec::new(), HashSet::new());
        let holders: Vec<ValueId> = members(&mut self.sets, whole.with_leaners).collect();
        for operand in holders.into_iter().flat_map(|it| view.function.uses(it)) {
            let (user, after) = (view.user(operand), self.live.after[view.user(operand)]);
            let is_last = view.value(operand) == whole.value
                && !self.sets.contains(after, whole.value.index());
            if is_last && is_consumer(view, operand) {
                // If it is needed during or after this, the choice of what to copy is that of `detach`.
                (self.comes_late(whole, user) && last_users.insert(user)).then_some(())?;
                deaths.push((user, true, after));
            } else if is_last
                && demand(view, operand) == Demand::Forwarded
                && !is_projection(view, user)
            {
                return None;
            } else if !is_use(view, operand)
                || self.meet(after, whole.with_leaners)
                || !last_users.insert(user)
            {
                continue;
            } else if let Some(next) = view.next(user) {
                deaths.push((next, false, after));
            } else {
                for next in view.successors(view.block_of(user)) {
                    view.sole_incoming(next)?;
                    deaths.push((view.first_inst(next)?, false, self.live.entering[next]));
                }
            }
        }
        self.add_deaths_on_edges(whole, &mut deaths)?;
        Some(deaths)
    }

    fn add_deaths_on_edges(
        &mut self,
        whole: Whole,
        deaths: &mut Vec<(InstId, bool, Set)>,
    ) -> Option<()> {
        let (view, home) = (self.view, self.view.def_block(whole.value)?);
        let (mut pending, mut seen) = (vec![home], HashSet::<_>::from([home]));
        while let Some(block) = pending.pop() {
            if !self.meet(self.live.after[view.terminator(block)?], whole.with_leaners) {
                continue;
            }
            for next in view.successors(block) {
                self.fuel.spend_on_blocks(1)?;
                let needed = self.live.entering[next];
                if !self.meet(needed, whole.with_leaners) {
                    deaths.push((view.first_inst(next)?, false, needed));
                } else if seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        Some(())
    }
}

/// The counted results of `projection` with their positions, if a destructure can give them too.
fn parts(view: View<'_>, projection: InstId) -> Option<Vec<(usize, ValueId)>> {
    let elements = view.types().element_types(view.ty(view.operand(projection, 0)).ty())?;
    let is_known = |&ty| view.types().properties(ty).trivial != Fact::Unknown;
    (elements.len() <= LIMIT && elements.iter().all(is_known)).then_some(())?;
    let first = if is_extract(view, projection) { position(view, projection)? } else { 0 };
    let counted = (first..).zip(view.results(projection)).filter(|it| is_counted(&view, it.1));
    counted
        .map(|(at, part)| (*elements.get(at)? == view.ty(part).ty()).then_some((at, part)))
        .collect()
}

impl Plan {
    fn carry_out(&self, editor: &mut Editor<'_>, updater: &mut SsaUpdater) {
        let variable = |(_, it): &(_, Survivor)| Variable::always_defined(it.ty);
        let mut variables: Vec<Variable> = self.survivors.iter().map(variable).collect();
        for death in &self.deaths {
            let block = editor.block_of(death.before);
            let (mut cursor, mut opened) = (editor.before(death.before), BTreeMap::new());
            for &at in &death.leaves {
                let part = self.survivors[at].0.iter().fold(self.whole, |value, &position| {
                    let inst =
                        *opened.entry(value).or_insert_with(|| take_apart(&mut cursor, value));
                    cursor.function().results(inst).get(position).expect("the type has this part")
                });
                let part = if death.is_consumed { cursor.copy_value(part) } else { part };
                variables[at].define(block, part);
            }
        }
        for (variable, (_, survivor)) in variables.iter().zip(&self.survivors) {
            updater.rewrite_uses(editor, variable, &survivor.late_uses);
        }
    }
}

fn take_apart(cursor: &mut Cursor<'_, '_>, value: ValueId) -> InstId {
    let view = cursor.editor().view();
    match view.types().decl(view.ty(value).ty()) {
        Some(_) => cursor.destructure_struct(value),
        None => cursor.destructure_tuple(value),
    }
}
