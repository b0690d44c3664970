//! In Swift's tests of a pass, whether ours changes the functions that Swift's changes.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use rayon::prelude::*;

use crate::conformance::sil_text::function_bodies;
use crate::rig::Rig;
use crate::rig::corpus::{Class, Input};
use crate::rig::oracle::Source;
use crate::rig::report::{Report, Tally};

/// The share of the functions to change, in percent. Two passes are open-ended lists of rewrites.
fn target(pass: &str) -> f64 {
    if matches!(pass, "sil-combine" | "simplify-cfg") { 75.0 } else { 90.0 }
}

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut files = Vec::new();
    for (input, class) in rig.corpus.suite()? {
        if let Class::Valid { flags } = class {
            files.push((input.text()?, input, flags));
        }
    }
    for pass in rig.chosen_passes()? {
        let tests: Vec<_> = files.iter().filter(|(text, ..)| runs(text, &pass)).collect();
        let compare = |(text, input, flags): &&(String, Input, Vec<String>)| {
            compare(rig, report, &pass, input, text, flags)
        };
        let outcomes: Vec<_> = tests.par_iter().map(compare).collect();
        let (mut tally, mut unjudged) = (Tally::default(), Vec::new());
        for ((_, input, _), outcome) in tests.iter().zip(outcomes) {
            match outcome {
                Ok(misses) => misses.into_iter().for_each(|miss| tally.count(miss)),
                Err(error) => unjudged.push(format!("{}: {error:#}", input.name)),
            }
        }
        if !tests.is_empty() {
            report.share(&format!("functions that {pass} changes too"), &tally, target(&pass))?;
        }
        if !unjudged.is_empty() {
            report.list(&format!("files on which Swift's {pass} fails"), &unjudged)?;
        }
    }
    Ok(())
}

/// Whether a `RUN` line of the test has this option.
fn runs(text: &str, option: &str) -> bool {
    let lines = text.lines().filter(|line| line.contains("RUN:"));
    lines.flat_map(str::split_whitespace).any(|word| {
        word.strip_prefix('-').is_some_and(|name| name.trim_start_matches('-') == option)
    })
}

/// For each function that Swift's pass changes, a complaint unless ours changes it too.
fn compare(
    rig: &Rig,
    report: &Report,
    pass: &str,
    input: &Input,
    text: &str,
    flags: &[String],
) -> Result<Vec<Option<String>>> {
    let is_whole_module = runs(text, "wmo");
    let swift = |extra: &[&str]| {
        let mut arguments: Vec<&str> = flags.iter().map(String::as_str).collect();
        arguments.extend(is_whole_module.then_some("-wmo").iter().chain(extra));
        let name = input.name.rsplit('/').next().unwrap_or(&input.name);
        rig.swift.sil_opt(Source { name, text }, &arguments)?.require_success("sil-opt")?.stdout()
    };
    let optimized = swift(&[&format!("-{pass}")])?;
    report.save(&format!("{pass}.{}.swift.sil", input.name), &optimized)?;
    let theirs = changed_functions(&swift(&[])?, &optimized);
    let run = |extra: &[&str]| {
        let scope: &[&str] = if is_whole_module { &["--wmo"] } else { &[] };
        rig.ossa.run(&[&["opt"], scope, extra].concat(), &input.path)?.stdout()
    };
    let ours =
        run(&[]).and_then(|before| Ok(changed_functions(&before, &run(&["--passes", pass])?)));
    let judge = |function: &String| match &ours {
        Ok(ours) if ours.contains(function) => None,
        Ok(_) => Some(format!("{} @{function}", input.name)),
        Err(error) => Some(format!("{} @{function}: {error:#}", input.name)),
    };
    Ok(theirs.iter().map(judge).collect())
}

/// The functions of `before` that are gone from `after`, or differ by more than local names.
fn changed_functions(before: &str, after: &str) -> BTreeSet<String> {
    let after = function_bodies(after);
    let is_changed = |(name, body): &(&str, Vec<&str>)| {
        after.get(name).is_none_or(|other| anonymous(other) != anonymous(body))
    };
    function_bodies(before).into_iter().filter(is_changed).map(|(name, _)| name.into()).collect()
}

/// The words of `body`, with each value, block and opened archetype numbered as it first appears.
fn anonymous(body: &[&str]) -> Vec<String> {
    let is_separator = |c: char| !(c.is_alphanumeric() || matches!(c, '%' | '_' | '-'));
    let is_local = |word: &str| {
        word.starts_with('%') || word.starts_with("bb") || word.matches('-').count() == 4
    };
    let mut numbers = HashMap::new();
    let words = body.iter().flat_map(|line| line.split(is_separator));
    let rename = |word| {
        let next = numbers.len();
        if is_local(word) {
            format!("%{}", numbers.entry(word).or_insert(next))
        } else {
            word.into()
        }
    };
    words.filter(|word| !word.is_empty()).map(rename).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_is_no_change() {
        let module = |f, g| format!("sil @f : $F {{\n{f}\n}}\nsil @g : $F {{\n{g}\n}}\n");
        let before = module("bb0(%a, %b):\n  return %a", "bb0(%a, %b):\n  return %a");
        let after = module("bb0(%0, %1):\n  return %0", "bb0(%0, %1):\n  return %1");
        assert_eq!(changed_functions(&before, &after), BTreeSet::from(["g".to_owned()]));
    }
}
