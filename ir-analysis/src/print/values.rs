//! Prints the facts about single values.

use std::hint::black_box;

use ir_core::{AnalysisPrinter, OperandId, Ownership, Record, ValueId, View};
use serde_json::json;

use crate::{RcIdentity, ZeroValues, Zeroness};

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
