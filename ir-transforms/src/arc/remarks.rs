//! Says for each copy what keeps it.

use ir_analysis::SideEffects;
use ir_core::{AnalysisOptions, AnalysisPrinter, Flag, InstId, Opcode, Record, View};
use serde_json::json;

use super::keep_alive::KeepAlive;
use super::web::Web;
use crate::tools::fuel::Fuel;
use crate::tools::memory::LazyAliasing;

pub(crate) const PRINTER: AnalysisPrinter = AnalysisPrinter {
    prepare: SideEffects::prepare,
    ..AnalysisPrinter::new("copies", "What keeps each copy from being removed", records)
};

/// Whether `inst` adds a reference that a move or a borrow would not.
pub(super) fn is_copy(view: View<'_>, inst: InstId) -> bool {
    match view.opcode(inst) {
        Opcode::Load => view.flags(inst).has(Flag::Copy),
        Opcode::CopyAddr => !view.flags(inst).has(Flag::Take),
        opcode => opcode == Opcode::CopyValue,
    }
}

fn records(view: View<'_>, _: AnalysisOptions) -> Vec<Record> {
    let mut fuel = Fuel::for_function(&view);
    let record = |copy| {
        let (reason, cause) = obstacle(view, &mut fuel, copy);
        let place = view.debug_info(copy).location.filter(|location| location.line > 0);
        let place = place.map(|location| {
            format!("{}:{}:{}", &view.cx()[location.file], location.line, location.column)
        });
        let (text, cause) = (view.inst_text(copy), cause.map(|cause| view.inst_text(cause)));
        let prefix = place.as_ref().map_or(String::new(), |place| format!("{place}: "));
        let suffix = cause.as_ref().map_or(String::new(), |cause| format!(": `{cause}`"));
        let value = view.results(copy).get(0).map(|result| view.value_label(result));
        Record {
            text: format!("{prefix}`{text}` stays, since {reason}{suffix}"),
            fields: json!({ "value": value, "instruction": text, "location": place, "reason": reason, "cause": cause }),
        }
    };
    view.all_insts().filter(|&inst| is_copy(view, inst)).map(record).collect()
}

/// Why `copy` can be neither a borrow nor a move, and the instruction to blame.
fn obstacle(view: View<'_>, fuel: &mut Fuel, copy: InstId) -> (&'static str, Option<InstId>) {
    let source = view.operand(copy, 0);
    let Some(root) = view.results(copy).get(0) else {
        return ("both places in memory need a value of their own", None);
    };
    let Some(web) = Web::of(view, root, fuel) else {
        return ("its uses cannot all be followed", None);
    };
    if let Some(&consumer) = web.consumers.first() {
        return (
            "it is consumed, and its source is borrowed or needed later",
            Some(view.user(consumer)),
        );
    }
    let (users, aliasing) = (web.needs(), LazyAliasing::default());
    let mut search = KeepAlive::new(view, &aliasing, fuel, &users);
    let lasts = match view.opcode(copy) {
        Opcode::Load => search
            .fuel
            .live_range(&view, root, users.iter().copied())
            .and_then(|range| search.memory(source, &range)),
        _ => search.value(source),
    };
    match (lasts, search.writer) {
        (Some(()), _) => ("`semantic-arc-opts` has not made it a borrow", None),
        (_, Some(writer)) => ("the memory may change while it is in use", Some(writer)),
        _ if web.is_lexical => {
            ("its variable lives longer than its source is known to", web.destroys.first().copied())
        }
        _ => ("it is used for longer than its source is known to live", web.users.first().copied()),
    }
}
