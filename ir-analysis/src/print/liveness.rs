//! Prints where every value of a function is last needed, without a walk for each where it can.

use std::hint::black_box;

use hashbrown::HashMap;
use ir_core::{AnalysisPrinter, InstId, Opcode, Ownership, Record, ValueId, View};
use serde_json::json;

use super::site_of;
use crate::lifetime::{LifetimeUses, opens_scope};
use crate::{Boundary, Dominators, LiveRange, Loops, PostDominators};

pub const LIVENESS: AnalysisPrinter = AnalysisPrinter::new(
    "liveness",
    "Where each owned value and borrow scope is last needed, and where it ends",
    |view, _| lifetimes(view).into_iter().map(|it| liveness_record(view, it)).collect(),
)
.computed_by(|view| _ = black_box(lifetimes(view)));

struct Lifetime {
    value: ValueId,
    uses: LifetimeUses,
    boundary: Boundary,
}

/// Those of all values, in layout order. Inner scopes are done first, and one whose uses all come
/// before its only end is stood for by that end.
fn lifetimes(view: View<'_>) -> Vec<Lifetime> {
    let has_lifetime =
        |&value: &ValueId| view.ownership(value) == Ownership::Owned || opens_scope(view, value);
    let values: Vec<ValueId> = view.all_values().filter(has_lifetime).collect();
    let mut closed = HashMap::<ValueId, (InstId, bool)>::new();
    let lifetime = |value| {
        let (mut needed, mut escapes) = (Vec::new(), false);
        let mut uses = LifetimeUses::entering(view, value, |inner| {
            let Some(&(end, inner_escapes)) = closed.get(&inner) else { return true };
            needed.push(end);
            escapes |= inner_escapes;
            false
        });
        uses.escapes |= escapes;
        needed.extend(uses.regular.iter().chain(&uses.implicit).map(|&operand| view.user(operand)));
        if let [end] = uses.ending[..]
            && view.opcode(view.user(end)) == Opcode::EndBorrow
            && !view.is_phi(value)
            && all_precede(view, &needed, view.user(end))
        {
            closed.insert(value, (view.user(end), uses.escapes));
        }
        Lifetime { value, boundary: boundary(view, value, needed), uses }
    };
    let mut lifetimes: Vec<Lifetime> = values.into_iter().rev().map(lifetime).collect();
    lifetimes.reverse();
    lifetimes
}

fn all_precede(view: View<'_>, users: &[InstId], last: InstId) -> bool {
    let dominators = view.analysis::<Dominators>();
    users.iter().all(|&user| user == last || dominators.inst_dominates(&view, user, last))
}

/// Outside loops, a range ends at one user alone if all paths from its start lead there.
fn boundary(view: View<'_>, value: ValueId, needed: Vec<InstId>) -> Boundary {
    let sole_last_user = || {
        let home = view.def_block(value)?;
        needed.iter().any(|&user| view.block_of(user) != home).then_some(())?;
        let (dominators, loops) = (view.analysis::<Dominators>(), view.analysis::<Loops>());
        let place = |&user: &InstId| (dominators.rank(view.block_of(user)), view.order(user));
        let last = needed.iter().copied().max_by_key(place)?;
        let block = view.block_of(last);
        (loops.depth(home) + loops.depth(block) == 0
            && dominators.dominates(home, block)
            && view.analysis::<PostDominators>().post_dominates(block, home)
            && all_precede(view, &needed, last))
        .then_some(last)
    };
    match sole_last_user() {
        Some(last) => Boundary { last_users: vec![last], edges: Vec::new() },
        None => LiveRange::from_users(&view, value, needed).boundary(&view),
    }
}

fn liveness_record(view: View<'_>, Lifetime { value, uses, boundary }: Lifetime) -> Record {
    let mut ends: Vec<_> = uses.ending.iter().map(|&operand| view.user(operand)).collect();
    ends.sort_unstable();
    let edges: Vec<_> = (boundary.edges.iter())
        .map(|&edge| [view.source(edge), view.target(edge)].map(|block| view.block_label(block)))
        .collect();
    let sites =
        |insts: &[InstId]| insts.iter().map(|&inst| site_of(view, inst)).collect::<Vec<_>>();
    let lines =
        |insts: &[InstId]| insts.iter().map(|&inst| view.source_line(inst)).collect::<Vec<_>>();
    let mut last = sites(&boundary.last_users);
    last.extend(edges.iter().map(|edge| edge.join(" -> ")));
    let value = view.value_label(value);
    let mut text = match last.is_empty() {
        true => format!("{value}: never needed"),
        false => format!("{value}: needed until {}", last.join(", ")),
    };
    if !ends.is_empty() {
        text += &format!("; ends at {}", sites(&ends).join(", "));
    }
    if uses.escapes {
        text += "; escapes";
    }
    let fields = json!({
        "value": value, "last_uses": lines(&boundary.last_users), "edges": edges, "ends": lines(&ends),
        "escapes": uses.escapes,
    });
    Record { text, fields }
}
