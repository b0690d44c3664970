//! Prints where every value of a function is last needed, without a walk for each.

use std::hint::black_box;

use hashbrown::HashMap;
use ir_core::{AnalysisPrinter, InstId, Opcode, Ownership, Record, ValueId, View};
use serde_json::json;

use super::site_of;
use crate::lifetime::{LifetimeUses, opens_scope, reborrows_by_owner};
use crate::{Boundary, Dominators};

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
    let beside = reborrows_by_owner(view, &values);
    let gather = |value| {
        let beside = beside.get(&value).map_or(&[][..], Vec::as_slice);
        let (mut needed, mut escapes) = (Vec::new(), false);
        let mut uses = LifetimeUses::entering(view, value, beside, |inner| {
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
        ((value, needed), uses)
    };
    let (needs, uses): (Vec<_>, Vec<_>) = values.into_iter().rev().map(gather).unzip();
    let boundaries = Boundary::of_all(view, &needs);
    let all = needs.into_iter().zip(uses).zip(boundaries).rev();
    all.map(|(((value, _), uses), boundary)| Lifetime { value, uses, boundary }).collect()
}

fn all_precede(view: View<'_>, users: &[InstId], last: InstId) -> bool {
    let dominators = view.analysis::<Dominators>();
    users.iter().all(|&user| user == last || dominators.inst_dominates(&view, user, last))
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
