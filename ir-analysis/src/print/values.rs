//! Prints the facts about single values.

use std::hint::black_box;

use ir_core::{AnalysisPrinter, InstId, OperandId, Ownership, Record, ValueId, View};
use serde_json::json;

use super::site_of;
use crate::lifetime::{LifetimeUses, opens_scope};
use crate::{Boundary, LiveRange, RcIdentity, ZeroValues, Zeroness};

pub const OWNERSHIP: AnalysisPrinter = AnalysisPrinter::new(
    "ownership",
    "The ownership of each value, and what each use asks of it",
    |view, _| view.all_values().map(|value| ownership_record(view, value)).collect(),
)
.computed_by(classify_all);

fn classify_all(view: View<'_>) {
    for value in view.all_values() {
        black_box(view.ownership(value));
        view.uses(value).for_each(|operand| _ = black_box(view.operand_ownership(operand)));
    }
}

fn ownership_record(view: View<'_>, value: ValueId) -> Record {
    let (label, ownership) = (view.value_label(value), view.ownership(value));
    let mut operands: Vec<OperandId> = view.uses(value).collect();
    operands.sort_unstable();
    let mut text = format!("{label}: {}", ownership.keyword());
    let mut uses = Vec::new();
    for operand in operands {
        let (user, role) = (view.user(operand), view.operand_ownership(operand));
        let mnemonic = view.opcode(user).mnemonic();
        if ownership != Ownership::None {
            text += if uses.is_empty() { "; " } else { ", " };
            text += &format!("{mnemonic} {}", role.keyword());
        }
        uses.push(json!({
            "instruction": mnemonic,
            "line": view.source_line(user),
            "operand": view.operand_position(operand),
            "use": role.keyword(),
            "requires": role.required().map_or("any", Ownership::keyword),
            "ends_lifetime": role.ends_lifetime(),
        }));
    }
    Record {
        text,
        fields: json!({ "value": label, "ownership": ownership.keyword(), "uses": uses }),
    }
}

pub const RC_IDENTITY: AnalysisPrinter = AnalysisPrinter::new(
    "rc-identity",
    "The value whose reference counts each value shares",
    |view, _| {
        let identity = view.analysis::<RcIdentity>();
        let record = |value| {
            let (value, root) = (view.value_label(value), view.value_label(identity.root(value)));
            Record {
                text: format!("{value}: root {root}"),
                fields: json!({ "value": value, "root": root }),
            }
        };
        view.all_values().map(record).collect()
    },
)
.computed_by(|view| _ = view.analysis::<RcIdentity>());

pub const ZERO: AnalysisPrinter = AnalysisPrinter::new(
    "zero",
    "The values that are certainly zero, or certainly not",
    |view, _| {
        let zeros = view.analysis::<ZeroValues>();
        let record = |value| {
            let is_zero = Some(zeros.of(value)).filter(|&known| known != Zeroness::Unknown)?
                == Zeroness::Zero;
            let value = view.value_label(value);
            let text = format!("{value}: {}", if is_zero { "zero" } else { "non-zero" });
            Some(Record { text, fields: json!({ "value": value, "zero": is_zero }) })
        };
        view.all_values().filter_map(record).collect()
    },
)
.computed_by(|view| _ = view.analysis::<ZeroValues>());

pub const LIVENESS: AnalysisPrinter = AnalysisPrinter::new(
    "liveness",
    "Where each owned value and borrow scope is last needed, and where it ends",
    |view, _| values_with_lifetimes(view).map(|value| liveness_record(view, value)).collect(),
)
.computed_by(|view| {
    values_with_lifetimes(view).for_each(|value| _ = black_box(lifetime(view, value)))
});

fn values_with_lifetimes(view: View<'_>) -> impl Iterator<Item = ValueId> {
    let has_lifetime = move |&value: &ValueId| {
        view.ownership(value) == Ownership::Owned || opens_scope(view, value)
    };
    view.function.all_values().filter(has_lifetime)
}

fn lifetime(view: View<'_>, value: ValueId) -> (LifetimeUses, Boundary) {
    let uses = LifetimeUses::of(view, value);
    let needed = uses.regular.iter().chain(&uses.implicit).map(|&operand| view.user(operand));
    let boundary = LiveRange::from_users(&view, value, needed).boundary(&view);
    (uses, boundary)
}

fn liveness_record(view: View<'_>, value: ValueId) -> Record {
    let (uses, boundary) = lifetime(view, value);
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
