//! What the page knows about one function at one stage. Places are given as rows of the listing.

use ir_analysis::lifetime::{LifetimeUses, opens_scope};
use ir_core::{Diagnostic, OperandId, OperandOwnership, Ownership, ValueId, View};
use serde_json::{Value, json};

use crate::listing::Listing;
use crate::svg;

/// How many uses are listed for each row, on average. Nested scopes each list all the inner ones.
const USES_PER_ROW: usize = 64;

/// `is_sound` says whether the structure of the function lets analyses walk it.
pub fn of(listing: &Listing<'_>, findings: &[Diagnostic], is_sound: bool) -> Value {
    let view = listing.view;
    let mut budget = if is_sound { USES_PER_ROW * listing.rows.len() } else { 0 };
    let values =
        view.all_values().map(|id| (view.value_label(id), value(listing, id, &mut budget)));
    json!({
        "svg": svg::element(listing),
        "type": view.header().map(|header| view.types().display(header.ty)),
        "rows": Vec::from_iter(listing.rows.iter().map(|row| row.text.as_str())),
        "values": serde_json::Map::from_iter(values),
        "findings": Vec::from_iter(findings.iter().map(|it| finding(listing, it))),
    })
}

/// Its row, type and ownership, its regular, ending and implicit uses, and whether those are all.
fn value(listing: &Listing<'_>, value: ValueId, budget: &mut usize) -> Value {
    let view = listing.view;
    let ownership = view.ownership(value);
    let has_lifetime = matches!(ownership, Ownership::Owned | Ownership::Guaranteed)
        || (*budget > 0 && opens_scope(view, value));
    let uses = if has_lifetime && *budget > 0 {
        LifetimeUses::of(view, value)
    } else {
        LifetimeUses { escapes: has_lifetime, ..direct_uses(view, value) }
    };
    *budget = budget.saturating_sub(uses.all().count());
    let rows = |operands: &[OperandId]| {
        let mut rows: Vec<_> = operands.iter().map(|&operand| listing.row_of(operand)).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    };
    let star = if view.ty(value).is_address() { "$*" } else { "$" };
    let ty = view.types().display(view.written_type(value));
    json!([
        listing.row_of(value),
        format!("{star}{}", ty.trim_start_matches('*')),
        ownership.keyword(),
        rows(&uses.regular),
        rows(&uses.ending),
        rows(&uses.implicit),
        u8::from(uses.escapes),
    ])
}

fn direct_uses(view: View<'_>, value: ValueId) -> LifetimeUses {
    let has_owner = view.ownership(value) != Ownership::None;
    let (ending, regular) = view.uses(value).partition(|&operand| {
        has_owner && OperandOwnership::ends_lifetime(view.operand_ownership(operand))
    });
    LifetimeUses { ending, regular, ..LifetimeUses::default() }
}

fn finding(listing: &Listing<'_>, finding: &Diagnostic) -> Value {
    let labels = finding.labels.iter().filter_map(|it| Some((listing.row_of(it.site?), &it.text)));
    json!({
        "severity": finding.severity.keyword(),
        "kind": finding.kind,
        "message": finding.message,
        "labels": Vec::from_iter(labels),
        "path": Vec::from_iter(finding.path.iter().map(|&block| listing.position_of(block))),
        // The first names the function.
        "notes": finding.notes.get(1..),
        "help": finding.help,
    })
}
