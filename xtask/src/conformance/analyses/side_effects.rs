//! What each function may do, against `-compute-side-effects`.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::listing::{Number, function_lines, number};
use super::{Agreement, Measure, Subject, list_field, value_field};

pub const PASS: &str = "-compute-side-effects";

/// Swift's word for an effect, and ours. The first four apply to arguments too.
const EFFECTS: [(&str, &str); 6] = [
    ("read", "read"),
    ("write", "write"),
    ("copy", "retain"),
    ("destroy", "release"),
    ("allocate", "allocate"),
    ("deinit_barrier", "deinit_barrier"),
];
const ARGUMENT_EFFECTS: usize = 4;

/// An argument, or else everything else.
type Scope = Option<Number>;

/// What Swift prints at the top of a function.
#[derive(Default)]
struct Summary<'a> {
    effects: HashSet<(Scope, &'a str)>,
    is_computed: bool,
    /// The addresses and the values with ownership. Nothing can happen to the rest.
    arguments: Vec<Number>,
}

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let mut ours = HashSet::new();
    module.read_ours(&["side-effects"], |function, record| {
        if record["scope"] != "local" {
            let barrier = (record["deinit_barrier"] == true).then_some("deinit_barrier");
            let scope = value_field(record, "value");
            let effects = list_field(record, "effects")?.chain(barrier);
            ours.extend(effects.map(|effect| (function.to_owned(), scope, effect.to_owned())));
        }
        Some(())
    })?;

    let (_, printed) = module.transform(PASS)?;
    for (function, summary) in summaries(&printed) {
        // A declaration has no line to speak of.
        let Some(entry) = module.listing.line(function, 0).filter(|_| summary.is_computed) else {
            continue;
        };
        let arguments =
            summary.arguments.iter().map(|&at| (Some(at), &EFFECTS[..ARGUMENT_EFFECTS]));
        for (scope, effects) in arguments.chain([(None, &EFFECTS[..])]) {
            for &(swift_word, our_word) in effects {
                let swift = summary.effects.contains(&(scope, swift_word));
                let ours = ours.contains(&(function.to_owned(), scope, our_word.to_owned()));
                let measures = [Measure::EffectsRuledOut, Measure::EffectsAllowed];
                agreement.count_may(measures, swift, ours, || {
                    let scope = scope.map_or("globally".to_owned(), |at| format!("argument %{at}"));
                    let (name, position) = (&module.input.name, entry.position);
                    format!("{swift_word} {scope}\t{name}:{position} @{function}")
                });
            }
        }
    }
    Ok(())
}

/// The functions that neither write nor destroy, by the effects that Swift has `printed`.
pub fn functions_without_writes(printed: &str) -> HashSet<&str> {
    let is_harmless = |summary: &Summary<'_>| {
        summary.is_computed && summary.effects.iter().all(|it| !matches!(it.1, "write" | "destroy"))
    };
    summaries(printed).into_iter().filter(|(_, it)| is_harmless(it)).map(|(name, _)| name).collect()
}

fn summaries(printed: &str) -> BTreeMap<&str, Summary<'_>> {
    let mut summaries = BTreeMap::<_, Summary<'_>>::new();
    for (function, _, line) in function_lines(printed) {
        let summary = summaries.entry(function).or_default();
        if let Some((scope, list)) = line.strip_prefix('[').and_then(|list| list.split_once(':')) {
            summary.is_computed |= scope == "global";
            let words = list.split(',').filter_map(|effect| effect.trim().split([' ', ']']).next());
            summary.effects.extend(words.map(|word| (number(scope), word)));
        } else if let Some(arguments) = line.strip_prefix("bb0(") {
            let counts = |(_, ty): &(&str, &str)| ty.starts_with('@') || ty.starts_with("$*");
            let arguments = arguments.split('%').filter_map(|argument| argument.split_once(" : "));
            summary
                .arguments
                .extend(arguments.filter(counts).filter_map(|(at, _)| at.parse::<Number>().ok()));
        }
    }
    summaries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_has_the_effects_of_each_scope() {
        let text = "sil @f : $T {\n[%1: noescape **, read v**, write c0.v**]\n[global: copy]\n\
                    bb0(%0 : $Int, %1 : $*T, %2 : @owned $C):\n}";
        let summary = &summaries(text)["f"];
        assert!(summary.is_computed);
        assert_eq!(summary.arguments, [1, 2]);
        let expected =
            [(Some(1), "noescape"), (Some(1), "read"), (Some(1), "write"), (None, "copy")];
        assert_eq!(summary.effects, HashSet::from(expected));
    }
}
