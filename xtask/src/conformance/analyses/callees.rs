//! The functions that each call may reach, against `-basic-callee-printer`.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, ensure};

use super::listing::{Number, function_lines, subject};
use super::{Agreement, Difference, Measure, Subject, for_each_line, list_field};
use crate::conformance::sil_text::opcode;
use crate::rig::process::Outcome;

#[derive(Default, PartialEq)]
struct Callees {
    names: BTreeSet<String>,
    is_complete: bool,
}

impl Callees {
    fn implies(&self, other: &Self) -> bool {
        self.is_complete && (!other.is_complete || self.names.is_subset(&other.names))
    }
}

impl std::fmt::Display for Callees {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}", self.names.len(), if self.is_complete { "" } else { " or unknown" })
    }
}

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let mut our_lists = HashMap::new();
    module.read_ours(&["callees"], |_, record| {
        let names = list_field(record, "callees")?.map(String::from).collect();
        let callees = Callees { names, is_complete: record["complete"].as_bool()? };
        our_lists.insert(record["line"].as_u64()?, callees);
        Some(())
    })?;

    let ambiguous = ambiguous_requirements(module.text);

    // The dump names no caller, but follows the order of the module that the same run prints.
    let (outcome, printed) = module.transform("-basic-callee-printer")?;
    let calls: Vec<_> = function_lines(&printed).filter(|(.., line)| is_call(line)).collect();
    let swift_lists = swift_lists(&outcome)?;
    ensure!(calls.len() == swift_lists.len(), "sil-opt lists other calls than it prints");
    for ((function, _, text), (call, swift)) in calls.into_iter().zip(swift_lists) {
        ensure!(subject(text) == Some(call), "sil-opt lists the calls of @{function} out of order");
        let line = module.line(function, call)?;
        let ours = our_lists.remove(&line.position).unwrap_or_default();
        let callee =
            line.operands().next().map_or(Ok(line), |value| module.line(function, value))?;
        let difference = if ours == swift {
            if ours != Callees::default() {
                agreement.agree(Measure::CalleeLists);
            }
            continue;
        } else if ours.implies(&swift) {
            Difference::MorePrecise
        } else if swift.implies(&ours) {
            Difference::LessPrecise
        } else if swift.names.is_subset(&ours.names)
            && ambiguous.iter().any(|key| callee.text.replace(' ', "").contains(key))
        {
            Difference::Overloads
        } else {
            Difference::Other
        };
        let example =
            ours.names.symmetric_difference(&swift.names).next().map_or("", String::as_str);
        let answers = format_args!("Swift {swift}, we {ours}\t{example}");
        agreement.differ(
            Measure::CalleeLists,
            difference,
            module.describe(answers, function, callee),
        );
    }
    Ok(())
}

/// The requirements, without spaces, that one witness table lists twice under the same text.
fn ambiguous_requirements(text: &str) -> HashSet<String> {
    let (mut in_table, mut ambiguous) = (HashSet::new(), HashSet::new());
    for line in text.lines() {
        let entry = line.strip_prefix("  method ").and_then(|entry| entry.split_once(" : @"));
        match entry {
            Some((key, _)) if !in_table.insert(key) => _ = ambiguous.insert(key.replace(' ', "")),
            _ if line.starts_with('}') => in_table.clear(),
            _ => {}
        }
    }
    ambiguous
}

fn is_call(line: &str) -> bool {
    matches!(opcode(line), "apply" | "try_apply" | "begin_apply")
}

/// Each entry of the dump ends its excerpt with the call, and then lists the callees.
fn swift_lists(outcome: &Outcome) -> Result<Vec<(Number, Callees)>> {
    let (mut lists, mut call, mut is_in_list) = (Vec::new(), None, false);
    for_each_line(&outcome.file("stdout"), |text| {
        if let Some(answer) = text.strip_prefix("Incomplete callee list? : ") {
            let callees = Callees { names: BTreeSet::new(), is_complete: answer.starts_with("No") };
            lists.push((call.context("a list without a call")?, callees));
        } else if !text.starts_with(' ') {
            is_in_list = text == "Known callees:";
        } else if is_in_list {
            lists.last_mut().context("a callee without a list")?.1.names.insert(text.trim().into());
        } else {
            call = subject(text);
        }
        Ok(())
    })?;
    Ok(lists)
}
