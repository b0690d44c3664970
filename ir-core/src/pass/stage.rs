//! Runs function passes that can take each function through all of them at once.

use std::time::{Duration, Instant};

use super::contain::{Crash, contain};
use super::manager::{PassStats, holds_raw_besides, is_past_optimizing};
use super::waves::bottom_up_waves;
use super::{FunctionPass, ModulePass, Pass};
use crate::{Changes, Editor, Function, FunctionId, IdMap, Module, View};

/// A part of a list of passes, during which the analyses of the module stay as they are.
pub(super) enum Stage {
    Module(ModulePass),
    Functions(Vec<FunctionPass>),
}

impl Stage {
    pub fn split(passes: &[Pass]) -> Vec<Self> {
        let mut stages = Vec::new();
        for &pass in passes {
            match (stages.last_mut(), pass) {
                (Some(Self::Functions(earlier)), Pass::Function(pass))
                    if can_follow(earlier, pass) =>
                {
                    earlier.push(pass);
                }
                (_, Pass::Function(pass)) => stages.push(Self::Functions(vec![pass])),
                (_, Pass::Module(pass)) => stages.push(Self::Module(pass)),
            }
        }
        stages
    }
}

fn can_follow(earlier: &[FunctionPass], pass: FunctionPass) -> bool {
    let all = || earlier.iter().chain([&pass]);
    !all().any(|it| it.reads_callees)
        && (pass.prepare.is_none() || all().all(|it| it.keeps_behavior))
}

/// For each function, the passes that would leave it as it is: one bit for each of `names`.
#[derive(Default)]
pub(super) struct Settled {
    names: Vec<&'static str>,
    passes: IdMap<FunctionId, u64>,
}

impl Settled {
    pub fn forget(&mut self, id: FunctionId) {
        self.passes[id] = 0;
    }

    /// The bit of `pass`, or 0 if its result may depend on more than the function.
    fn bit(&mut self, pass: &FunctionPass) -> u64 {
        if !pass.keeps_behavior || pass.reads_callees || pass.prepare.is_some() {
            return 0;
        }
        let known = self.names.iter().position(|&name| name == pass.name);
        let position = known.unwrap_or(self.names.len());
        self.names.extend(known.is_none().then_some(pass.name));
        1u64.checked_shl(position as u32).unwrap_or(0)
    }
}

/// What one pass has done to one function.
#[derive(Default)]
struct Outcome {
    changes: Changes,
    time: Duration,
    counters: Vec<(&'static str, u64)>,
}

/// Computes the module analyses that `passes` need.
pub(super) fn prepare(module: &Module, passes: &[FunctionPass]) -> Result<(), Crash> {
    let mut steps = passes.iter().filter_map(|pass| Some((pass.name, pass.prepare?)));
    steps.try_for_each(|(name, prepare)| contain(name, None, || prepare(module)))
}

/// Runs `passes` on the functions `ids`, and adds to `changes`. No module analysis is dropped.
pub(super) fn run(
    module: &mut Module,
    passes: &[FunctionPass],
    ids: &[FunctionId],
    keep_ids: bool,
    settled: &mut Settled,
    changes: &mut Changes,
) -> Result<Vec<PassStats>, Crash> {
    let mut stats: Vec<_> =
        passes.iter().map(|pass| PassStats { name: pass.name, ..PassStats::default() }).collect();
    let passes: Vec<_> = passes.iter().map(|pass| (*pass, settled.bit(pass))).collect();
    let waves =
        if passes[0].0.reads_callees { bottom_up_waves(module, ids) } else { vec![ids.to_vec()] };
    for wave in waves {
        let before = &settled.passes;
        let results = module.update_bodies(&wave, |module, id, body| {
            let mut settled = before[id];
            let outcomes = run_on_function(module, &passes, body, keep_ids, &mut settled);
            (Changes::empty(), (id, outcomes, settled))
        });
        for (id, outcomes, after) in results {
            settled.passes[id] = after;
            for (stats, outcome) in stats.iter_mut().zip(outcomes?) {
                *changes |= outcome.changes;
                stats.changed.extend((!outcome.changes.is_empty()).then_some(id));
                stats.time += outcome.time;
                for (what, count) in outcome.counters {
                    *stats.counters.entry(what).or_default() += count;
                }
            }
        }
    }
    Ok(stats)
}

fn run_on_function(
    module: &Module,
    passes: &[(FunctionPass, u64)],
    body: &mut Function,
    keep_ids: bool,
    settled: &mut u64,
) -> Result<Vec<Outcome>, Crash> {
    let is_settled = |&(_, bit): &(FunctionPass, u64)| *settled & bit != 0;
    if passes.iter().all(is_settled) || module.is_set_aside(body.name()) {
        return Ok(Vec::new());
    }
    body.prefetch_head();
    body.prefetch_rest();
    let (name, may_optimize) =
        (&module.cx[body.name()], !is_past_optimizing(View { module, function: body }));
    let mut has_changed = false;
    let run = |&(pass, bit): &(FunctionPass, u64)| {
        if *settled & bit != 0
            || pass.needs_ownership && !body.has_ownership()
            || !pass.lowers && (!may_optimize || body.is_lowered())
            || holds_raw_besides(View { module, function: body }, pass.understood)
        {
            return Ok(Outcome::default());
        }
        let start = Instant::now();
        let mut editor = Editor::new(module, body);
        contain(pass.name, Some(name), || (pass.run)(&mut editor))?;
        let (counters, changes) = (editor.take_counters(), editor.changes());
        if !changes.is_empty() {
            (*settled, has_changed) = (0, true);
        }
        if editor.is_settled() {
            *settled |= bit;
        }
        if !keep_ids && !changes.is_empty() && body.is_scattered() {
            body.compact();
        }
        Ok(Outcome { changes, time: start.elapsed(), counters })
    };
    let outcomes = passes.iter().map(run).collect();
    if has_changed {
        body.renumber();
    }
    if body.is_large() {
        // What is known of its graph is small, and slow to find again.
        body.analyses.invalidate(Changes::all() - Changes::BRANCHES);
    } else {
        body.analyses.truncate(0);
    }
    outcomes
}
