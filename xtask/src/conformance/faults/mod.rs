//! Plants faults in real functions, and compares our verdicts with `sil-opt`'s.

mod judge;
mod mutate;
mod program;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result};
use fastrand::Rng;
use rayon::prelude::*;

use self::judge::{Batch, mutant_name};
use self::mutate::Mutation;
use self::program::{Function, Program};
use crate::rig::Rig;
use crate::rig::ossa::Finding;
use crate::rig::process::temporary_sil;
use crate::rig::report::{Report, Tally};

const SEED: u64 = 0x0551;
const MIN_FAULTS: usize = 10_000;
/// A function's mutants add up to about this many lines, so that long ones do not take all the time.
const LINES_PER_FUNCTION: usize = 1_100;
const MIN_MUTANTS_PER_FUNCTION: usize = 4;
const BATCH_SIZE: usize = 120;
/// One mutant in this many, and the first that we miss in a batch, is also judged alone. That
/// checks the reading of `sil-opt`'s messages.
const SPOT_CHECK_INTERVAL: usize = 60;
/// How many mutants of one class and verdict are written out.
const EXAMPLES_SAVED: usize = 5;

/// A function with one mutation.
struct Mutant<'a> {
    function: &'a Function,
    mutation: Mutation,
}

/// A mutant with both verdicts.
struct Judged {
    class: String,
    /// The program, the function and the line that was changed.
    origin: String,
    swift: Option<String>,
    ours: Option<Finding>,
    /// Whether `sil-opt` said the same of the mutant alone, if it was asked.
    is_confirmed: Option<bool>,
    /// A module with only this mutant, if the verdicts differ.
    module: Option<String>,
}

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let mut programs = Vec::new();
    for program in rig.corpus.programs()? {
        programs.push((Program::split(&program.sil.text()?), program.sil.name));
    }
    let mut seen = HashSet::new();
    let plans: Vec<_> = programs.iter().map(|(program, _)| plan(program, &mut seen)).collect();
    println!("judging {} mutants", plans.iter().map(Vec::len).sum::<usize>());
    let batches: Vec<_> = (programs.iter().zip(&plans))
        .flat_map(|(program, plan)| plan.chunks(BATCH_SIZE).map(move |batch| (program, batch)))
        .collect();
    let judged = batches.par_iter().map(|((program, name), mutants)| {
        judge(rig, name, program, mutants).with_context(|| name.clone())
    });
    let judged: Vec<_> = judged.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    summarize(&judged, report)
}

/// Picks mutants of each function. Library functions recur, and are taken once.
fn plan<'a>(program: &'a Program, seen: &mut HashSet<&'a [String]>) -> Vec<Mutant<'a>> {
    let mut mutants = Vec::new();
    for function in program.functions.iter().filter(|function| function.has_ownership()) {
        if seen.insert(&function.body) {
            let mut random = Rng::with_seed(SEED + function.body.len() as u64);
            let mut mutations = Mutation::all(&function.body, &mut random);
            random.shuffle(&mut mutations);
            mutations
                .truncate(MIN_MUTANTS_PER_FUNCTION.max(LINES_PER_FUNCTION / function.body.len()));
            mutants.extend(mutations.into_iter().map(|mutation| Mutant { function, mutation }));
        }
    }
    mutants
}

fn judge(rig: &Rig, name: &str, program: &Program, mutants: &[Mutant<'_>]) -> Result<Vec<Judged>> {
    let functions = mutants.iter().enumerate().map(|(index, Mutant { function, mutation })| {
        function.clone_as(&mutant_name(index), &mutation.apply(&function.body))
    });
    let batch = Batch { declarations: &program.declarations, functions: functions.collect() };
    require_clean_originals(rig, program, mutants)?;
    let mut rejections = batch.judge(rig.swift)?;
    let mut findings = our_findings(rig, &batch)?;

    let mut has_missed = false;
    let judge_one = |(index, Mutant { function, mutation }): (usize, &Mutant<'_>)| {
        let (swift, ours) = (rejections.remove(&index), findings.remove(&mutant_name(index)));
        let verdicts_differ = swift.is_some() != ours.as_ref().is_some_and(|ours| ours.is_error);
        let is_miss = verdicts_differ && swift.is_some();
        let is_doubted = index % SPOT_CHECK_INTERVAL == 0 || (is_miss && !has_missed);
        has_missed |= is_miss;
        let alone = is_doubted.then(|| batch.judge_alone(rig.swift, index)).transpose()?;
        Ok(Judged {
            class: mutation.class(&function.body),
            origin: format!("{name}, @{}, `{}`", function.name, mutation.original(&function.body)),
            is_confirmed: alone.as_ref().map(|alone| alone.is_some() == swift.is_some()),
            swift: alone.unwrap_or(swift),
            ours,
            module: verdicts_differ.then(|| batch.module(&[index])),
        })
    };
    mutants.iter().enumerate().map(judge_one).collect()
}

/// Our first error in each function, or failing that our first warning.
fn our_findings(rig: &Rig, batch: &Batch<'_>) -> Result<HashMap<String, Finding>> {
    let file = temporary_sil(&batch.module(&batch.indices()))?;
    let mut findings = rig.ossa.verify(file.path())?.findings;
    findings.sort_by_key(|finding| !finding.is_error);
    Ok(findings.into_iter().rev().map(|finding| (finding.function.clone(), finding)).collect())
}

/// Fails unless both verifiers accept the clones without their mutations. Otherwise to reject a
/// mutant would prove nothing.
fn require_clean_originals(rig: &Rig, program: &Program, mutants: &[Mutant<'_>]) -> Result<()> {
    let originals = mutants.chunk_by(|a, b| a.function.name == b.function.name).enumerate();
    let functions = originals.map(|(index, mutants)| {
        mutants[0].function.clone_as(&mutant_name(index), &mutants[0].function.body)
    });
    let batch = Batch { declarations: &program.declarations, functions: functions.collect() };
    batch.require_accepted(rig.swift)?;
    let alarm = our_findings(rig, &batch)?.into_values().filter(|finding| finding.is_error);
    match alarm.min_by_key(|finding| finding.line) {
        Some(alarm) => anyhow::bail!("we reject a function without a mutation: {alarm}"),
        None => Ok(()),
    }
}

fn summarize(judged: &[Judged], report: &mut Report) -> Result<()> {
    let (mut found, mut confirmed) = (Tally::default(), Tally::default());
    let mut only_ours = BTreeMap::<_, Vec<_>>::new();
    let mut by_class = BTreeMap::<_, [usize; 3]>::new();
    let mut examples = HashMap::<_, usize>::new();
    for (number, mutant) in judged.iter().enumerate() {
        let Judged { class, origin, swift, ours, .. } = mutant;
        let error = ours.as_ref().filter(|ours| ours.is_error);
        let mut describe = |group: &str, message: &str| -> Result<String> {
            let count = examples.entry((group.to_owned(), class)).or_default();
            *count += 1;
            let Some(module) = mutant.module.as_ref().filter(|_| *count <= EXAMPLES_SAVED) else {
                return Ok(format!("{class}: {message}: {origin}"));
            };
            let text = format!("// {class}: {origin}\n// {message}\n{module}");
            let path = report.save(&format!("{group}-{number}.sil"), &text)?;
            Ok(format!("{class}: {}: {message}", path.display()))
        };
        match (swift, error) {
            (Some(_), Some(_)) => found.count(None),
            (Some(reason), None) => {
                let group = if ours.is_some() { "only-a-warning" } else { "missed" };
                found.count(Some(describe(group, reason)?));
            }
            (None, Some(error)) => {
                let detail = describe(&format!("only-ours-{}", error.kind), &error.message)?;
                only_ours.entry(&error.kind).or_default().push(detail);
            }
            (None, None) => {}
        }
        if let Some(is_confirmed) = mutant.is_confirmed {
            confirmed.count((!is_confirmed).then(|| format!("{class}: {origin}")));
        }
        let counts = by_class.entry(class).or_default();
        for (count, holds) in counts.iter_mut().zip([true, swift.is_some(), error.is_some()]) {
            *count += usize::from(holds);
        }
    }

    let planted = format!("{} of {} mutants", found.total, judged.len());
    let target = format!("≥ {MIN_FAULTS}");
    report.bound(
        "faults planted, by sil-opt's verdict",
        planted,
        &target,
        found.total >= MIN_FAULTS,
    );
    found.details.sort();
    report.share("of those, found by us", &found, 100.0)?;
    report.share("verdicts that sil-opt repeats on the mutant alone", &confirmed, 100.0)?;
    for (kind, mut details) in only_ours {
        details.sort();
        report.list(&format!("`{kind}` errors that only we report"), &details)?;
    }
    let classes = by_class.iter().map(|(class, [mutants, swift, ours])| {
        format!("{class}: {mutants} mutants, sil-opt rejects {swift}, we reject {ours}")
    });
    report.list("classes of mutation", &classes.collect::<Vec<_>>())
}
