//! Prints the facts about effects and aliasing.

use ir_core::{AnalysisOptions, AnalysisPrinter, Effects, InstId, Record, ValueId, View};
use serde_json::json;

use super::memory::addresses;
use super::site_of;
use crate::{Aliasing, Escape, FunctionEffects, Overlap, SideEffects};

fn words(effects: Effects) -> Vec<String> {
    effects.iter_names().map(|(name, _)| name.to_lowercase()).collect()
}

fn phrase(words: &[String]) -> String {
    if words.is_empty() { "none".to_owned() } else { words.join(" ") }
}

fn escape_word(escape: Escape) -> &'static str {
    match escape {
        Escape::None => "none",
        Escape::ToResult => "result",
        Escape::Global => "global",
    }
}

pub const SIDE_EFFECTS: AnalysisPrinter = AnalysisPrinter {
    prepare: SideEffects::prepare,
    ..AnalysisPrinter::new(
        "side-effects",
        "What each function may do, and what escapes from it",
        |view, _| {
            let effects = view.module.analysis::<SideEffects>();
            let summary =
                view.module.find_function(view.name()).and_then(|id| effects.of(view.module, id));
            summary.map(|summary| summary_records(view, &summary)).unwrap_or_default()
        },
    )
};

fn summary_records(view: View<'_>, summary: &FunctionEffects) -> Vec<Record> {
    let mut records = Vec::new();
    for (&value, parameter) in view.args(view.entry()).iter().zip(&summary.parameters) {
        let (value, effects, escape) =
            (view.value_label(value), words(parameter.effects), escape_word(parameter.escape));
        let leak = if parameter.leaks_address { "; leaks its address" } else { "" };
        records.push(Record {
            text: format!("{value}: {}; escape {escape}{leak}", phrase(&effects)),
            fields: json!({
                "scope": "parameter", "value": value, "effects": effects, "escape": escape,
                "leaks_address": parameter.leaks_address,
            }),
        });
    }
    let (local, global) = (words(summary.local), words(summary.global));
    let barrier = if summary.is_deinit_barrier { "; deinit barrier" } else { "" };
    let diverges = if summary.may_diverge { "; may diverge" } else { "" };
    records.push(Record {
        text: format!("local: {}", phrase(&local)),
        fields: json!({ "scope": "local", "effects": local }),
    });
    records.push(Record {
        text: format!("global: {}{barrier}{diverges}", phrase(&global)),
        fields: json!({
            "scope": "global", "effects": global, "deinit_barrier": summary.is_deinit_barrier,
            "may_diverge": summary.may_diverge,
        }),
    });
    records
}

/// The analyses of pairs compare each address with only so many on either side of it, so that
/// their output stays linear.
const NEIGHBORS: usize = 64;

pub const ALIAS: AnalysisPrinter = AnalysisPrinter {
    prepare: SideEffects::prepare,
    compute: Some(|view| _ = Aliasing::of(view)),
    ..AnalysisPrinter::new(
        "alias",
        "The earlier addresses that each address may overlap",
        |view, options| {
            let (aliasing, addresses) = (Aliasing::of(view), addresses(view).collect::<Vec<_>>());
            let record = |(position, &address): (usize, &ValueId)| {
                let earlier = latest(&addresses[..position], options);
                alias_record(view, &aliasing, address, earlier)
            };
            addresses.iter().enumerate().map(record).collect()
        },
    )
};

fn alias_record(
    view: View<'_>,
    aliasing: &Aliasing,
    address: ValueId,
    others: &[ValueId],
) -> Record {
    let (value, is_private) = (view.value_label(address), aliasing.is_private(view, address));
    let mut text = format!("{value}: {}", if is_private { "private" } else { "shared" });
    let mut fields = json!({ "value": value, "private": is_private, "compared": others.len() });
    let overlaps: Vec<_> =
        others.iter().map(|&other| (other, aliasing.alias(view, address, other))).collect();
    let relations = [
        (Overlap::Same, "same"),
        (Overlap::Within, "within"),
        (Overlap::Contains, "contains"),
        (Overlap::Unknown, "may"),
    ];
    for (relation, word) in relations {
        let related = overlaps.iter().filter(|overlap| overlap.1 == relation);
        add_list(
            &mut text,
            &mut fields,
            word,
            related.map(|overlap| view.value_label(overlap.0)).collect(),
        );
    }
    Record { text, fields }
}

fn add_list(text: &mut String, fields: &mut serde_json::Value, word: &str, labels: Vec<String>) {
    if !labels.is_empty() {
        *text += &format!("; {word} {}", labels.join(" "));
    }
    fields[word] = labels.into();
}

pub const MEMORY_BEHAVIOR: AnalysisPrinter = AnalysisPrinter {
    prepare: SideEffects::prepare,
    compute: Some(|view| _ = Aliasing::of(view)),
    ..AnalysisPrinter::new(
        "memory-behavior",
        "What each instruction may read, write and release",
        |view, options| {
            let aliasing = Aliasing::of(view);
            let every_address = options.all_pairs.then(|| addresses(view).collect::<Vec<_>>());
            let is_reference = |value| {
                !view.ty(value).is_address() && !view.types().is_trivial(view.ty(value).ty())
            };
            let (mut addresses, mut references, mut records) = (Vec::new(), Vec::new(), Vec::new());
            for block in view.blocks() {
                let mut defined = view.args(block).to_vec();
                for inst in view.insts(block) {
                    addresses.extend(defined.iter().filter(|&&value| view.ty(value).is_address()));
                    references.extend(defined.drain(..).filter(|&value| is_reference(value)));
                    if view
                        .effects(inst)
                        .intersects(Effects::READ | Effects::WRITE | Effects::OBSERVE)
                    {
                        records.push(behavior_record(
                            view,
                            &aliasing,
                            inst,
                            every_address.as_deref().unwrap_or(latest(&addresses, options)),
                            latest(&references, options),
                        ));
                    }
                    defined.extend(view.results(inst));
                }
            }
            records
        },
    )
};

fn latest(values: &[ValueId], options: AnalysisOptions) -> &[ValueId] {
    if options.all_pairs { values } else { &values[values.len().saturating_sub(NEIGHBORS)..] }
}

fn behavior_record(
    view: View<'_>,
    aliasing: &Aliasing,
    inst: InstId,
    addresses: &[ValueId],
    references: &[ValueId],
) -> Record {
    let is_barrier = aliasing.is_deinit_barrier(view, inst);
    let mut text = site_of(view, inst);
    let mut fields = json!({ "line": view.source_line(inst), "deinit_barrier": is_barrier });
    let effects: Vec<_> = addresses
        .iter()
        .map(|&address| (address, aliasing.effects_on(view, inst, address)))
        .collect();
    for (effect, word) in [(Effects::READ, "reads"), (Effects::WRITE, "writes")] {
        let affected = effects.iter().filter(|entry| entry.1.contains(effect));
        add_list(
            &mut text,
            &mut fields,
            word,
            affected.map(|entry| view.value_label(entry.0)).collect(),
        );
    }
    let may_release = view.effects(inst).contains(Effects::RELEASE);
    let released =
        references.iter().filter(|&&value| may_release && aliasing.may_release(view, inst, value));
    add_list(
        &mut text,
        &mut fields,
        "releases",
        released.map(|&value| view.value_label(value)).collect(),
    );
    if is_barrier {
        text += "; deinit barrier";
    }
    Record { text, fields }
}
