//! The reference-counting root of each value, against `-rc-id-dumper`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::listing::{Number, subject};
use super::{Agreement, Difference, Measure, Subject, ValueFacts, value_field};
use crate::conformance::sil_text::opcode;

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let mut our_roots = ValueFacts::new();
    module.read_ours(&["rc-identity"], |function, record| {
        // A root may be `undef`, which has no number.
        our_roots.insert(function, record, value_field(record, "root"))
    })?;
    for (function, swift_roots) in swift_roots(module)? {
        let our_root = |value| our_roots.get(&function, value).copied().unwrap_or(Some(value));
        for (&value, &swift) in &swift_roots {
            let ours = our_root(value);
            if ours == Some(swift) {
                if swift != value {
                    agreement.agree(Measure::RcRoots);
                }
                continue;
            }
            let difference = if our_root(swift) == ours {
                Difference::MorePrecise
            } else if ours.and_then(|ours| swift_roots.get(&ours)) == Some(&swift) {
                Difference::LessPrecise
            } else {
                Difference::Other
            };
            // Where the less precise side stops tells which rule the two differ in.
            let stop =
                if difference == Difference::LessPrecise { ours.unwrap_or(value) } else { swift };
            let stop = module.line(&function, stop)?;
            let ours = ours.map_or("undef".to_owned(), |ours| format!("%{ours}"));
            let own = opcode(module.line(&function, value)?.text);
            let answers = format_args!("for %{value} ({own}) Swift %{swift}, we {ours}");
            agreement.differ(
                Measure::RcRoots,
                difference,
                module.describe(answers, &function, stop),
            );
        }
    }
    Ok(())
}

/// The dump lists a function's values, and then pairs their indices with those of their roots.
fn swift_roots(module: &Subject<'_>) -> Result<Vec<(String, BTreeMap<Number, Number>)>> {
    let (mut functions, mut values) = (Vec::new(), Vec::new());
    module.read_dump("-rc-id-dumper", |text| {
        if let Some(name) = text.strip_prefix('@') {
            functions.push((name.trim_end_matches('@').to_owned(), BTreeMap::new()));
            values.clear();
        } else if let Some(result) = text.strip_prefix("RESULT #") {
            let pair = result.split_once(": ").and_then(|(_, pair)| pair.split_once(" = "));
            let (value, root) = pair.context("a malformed result")?;
            let number = |index: &str| values.get(index.parse::<usize>().ok()?).copied();
            let pair = number(value).zip(number(root)).context("a result without a value")?;
            functions.last_mut().context("a result without a function")?.1.extend([pair]);
        } else {
            let entry = text.strip_prefix("\tValueMap[").and_then(|entry| entry.split_once(" = "));
            values.extend(subject(entry.map_or(text, |(_, printed)| printed)));
        }
        Ok(())
    })?;
    Ok(functions)
}
