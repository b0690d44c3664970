//! Runs a list of passes over a module.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::contain::{Crash, contain};
use super::layout::put_definitions_first;
use super::waves::bottom_up_waves;
use super::{Check, FunctionPass, ModulePass, Pass, verify};
use crate::{
    Changes, Diagnostic, Editor, Function, FunctionFlag, FunctionId, IdSet, Module, Stage, Traits,
    View,
};

/// Why a run of passes has stopped. The module may be half optimized.
#[derive(Debug, thiserror::Error)]
pub enum PassError {
    /// A pass has found faults in the input.
    #[error("the input has {} faults", .0.len())]
    Input(Vec<Diagnostic>),
    /// A pass has made a valid function invalid.
    #[error("`{passes}` left @{function} invalid")]
    Broke {
        /// The passes that changed the function since it was last checked, with commas between.
        passes: String,
        /// The first function that is invalid.
        function: String,
        /// What is wrong.
        diagnostics: Vec<Diagnostic>,
    },
    /// A pass or check has panicked.
    #[error(transparent)]
    Crash(#[from] Crash),
}

/// What one pass of the list has done.
#[derive(Clone, Debug, Default)]
pub struct PassStats {
    /// Its name.
    pub name: &'static str,
    /// The functions that it changed.
    pub changed: Vec<FunctionId>,
    /// The time that it took, summed over all threads.
    pub time: Duration,
    /// The rewrites that it counted, by kind.
    pub counters: BTreeMap<&'static str, u64>,
}

type Observer<'a> = &'a mut dyn FnMut(&Module, &PassStats) -> Result<(), PassError>;

/// Runs passes. It knows none by name, and its result never depends on the number of threads.
#[derive(Default)]
pub struct PassManager<'a> {
    /// The checks for the functions that have changed. Without any, nothing is verified.
    pub checks: &'a [Check],
    /// Whether to verify after every pass, and not only at the end.
    pub verify_each: bool,
    /// The functions to work on, if not all.
    pub only: Option<&'a [FunctionId]>,
    /// Called after every pass. It may stop the run.
    pub after_pass: Option<Observer<'a>>,
}

/// What one pass has done to one function.
type Outcome = (Changes, Duration, Vec<(&'static str, u64)>);

impl PassManager<'_> {
    /// Runs `passes` in order on a valid module, and says what each has done.
    pub fn run(
        &mut self,
        module: &mut Module,
        passes: &[Pass],
    ) -> Result<Vec<PassStats>, PassError> {
        // Taking a function through several passes at once keeps it in the cache, and spares
        // the threads from waiting for each other.
        let watched = self.verify_each || self.after_pass.is_some();
        let fusible = |a: &Pass, b: &Pass| match (a, b) {
            (Pass::Function(a), Pass::Function(b)) => {
                !watched && !a.reads_callees && !b.reads_callees && b.prepare.is_none()
            }
            _ => false,
        };
        let mut stats = Vec::new();
        for stage in passes.chunk_by(fusible) {
            let ids: Vec<FunctionId> =
                self.only.map_or_else(|| module.functions().collect(), <[_]>::to_vec);
            match stage {
                [Pass::Module(pass)] => stats.push(run_module_pass(module, pass, &ids)?),
                _ => stats.extend(run_function_passes(module, stage, &ids)?),
            }
            module.declare_inlined_scopes();
            let last = &stats[stats.len() - 1..];
            if let Some(observe) = &mut self.after_pass {
                observe(module, &last[0])?;
            }
            if self.verify_each {
                self.verify_changed(module, last)?;
            }
        }
        module.update_bodies(&changed_by(&stats), |module, _, body| {
            let mut editor = Editor::new(module, body);
            put_definitions_first(&mut editor);
            (editor.finish(), ())
        });
        if !self.verify_each {
            self.verify_changed(module, &stats)?;
        }
        Ok(stats)
    }

    fn verify_changed(&self, module: &Module, stats: &[PassStats]) -> Result<(), PassError> {
        let changed = if self.checks.is_empty() { Vec::new() } else { changed_by(stats) };
        let mut diagnostics = verify(module, &changed, self.checks)?.diagnostics;
        if let Some(error) = module.types().overwork() {
            return Err(PassError::Input(vec![error]));
        }
        diagnostics.retain(Diagnostic::is_error);
        let Some(function) = diagnostics.first().and_then(|first| first.function.clone()) else {
            return Ok(());
        };
        let id = module.function_named(&function);
        let suspects = stats.iter().filter(|pass| id.is_some_and(|id| pass.changed.contains(&id)));
        Err(PassError::Broke {
            passes: suspects.map(|pass| pass.name).collect::<Vec<_>>().join(","),
            function,
            diagnostics,
        })
    }
}

fn changed_by(stats: &[PassStats]) -> Vec<FunctionId> {
    let mut changed = IdSet::default();
    for &id in stats.iter().flat_map(|pass| &pass.changed) {
        changed.insert(id);
    }
    changed.iter().collect()
}

fn run_module_pass(
    module: &mut Module,
    pass: &ModulePass,
    ids: &[FunctionId],
) -> Result<PassStats, PassError> {
    let start = Instant::now();
    let changed =
        contain(pass.name, None, || (pass.run)(module, ids))?.map_err(PassError::Input)?;
    Ok(PassStats { name: pass.name, changed, time: start.elapsed(), ..PassStats::default() })
}

fn run_function_passes(
    module: &mut Module,
    stage: &[Pass],
    ids: &[FunctionId],
) -> Result<Vec<PassStats>, Crash> {
    let passes: Vec<FunctionPass> = stage
        .iter()
        .filter_map(|pass| if let Pass::Function(pass) = pass { Some(*pass) } else { None })
        .collect();
    let mut stats: Vec<_> =
        passes.iter().map(|pass| PassStats { name: pass.name, ..PassStats::default() }).collect();
    let waves =
        if passes[0].reads_callees { bottom_up_waves(module, ids) } else { vec![ids.to_vec()] };
    if let Some(prepare) = passes[0].prepare {
        contain(passes[0].name, None, || prepare(module))?;
    }
    let mut changes = Changes::empty();
    for wave in waves {
        // Module analyses stay as they were prepared until the last wave is done.
        let results = module.update_bodies(&wave, |module, id, body| {
            (Changes::empty(), (id, run_on_function(module, &passes, body)))
        });
        for (id, outcomes) in results {
            for (stats, (changed, time, counters)) in stats.iter_mut().zip(outcomes?) {
                changes |= changed;
                stats.changed.extend((!changed.is_empty()).then_some(id));
                stats.time += time;
                counters
                    .into_iter()
                    .for_each(|(what, count)| *stats.counters.entry(what).or_default() += count);
            }
        }
    }
    module.analyses.invalidate(changes);
    Ok(stats)
}

fn run_on_function(
    module: &Module,
    passes: &[FunctionPass],
    body: &mut Function,
) -> Result<Vec<Outcome>, Crash> {
    if !may_lower(View { module, function: body }) {
        return Ok(Vec::new());
    }
    body.prefetch();
    let name = &module.cx[body.name()];
    let run = |pass: &FunctionPass| {
        if pass.needs_ownership && !body.has_ownership()
            || !pass.lowers && is_past_optimizing(View { module, function: body })
        {
            return Ok(Outcome::default());
        }
        let start = Instant::now();
        let mut editor = Editor::new(module, body);
        contain(pass.name, Some(name), || (pass.run)(&mut editor))?;
        let counters = editor.take_counters();
        Ok((editor.finish(), start.elapsed(), counters))
    };
    let outcomes = passes.iter().map(run).collect();
    body.analyses.truncate(0);
    outcomes
}

/// Optimizations leave a function alone if it asks for that, is lowered or set aside, or awaits
/// the mandatory passes.
pub fn may_optimize(view: View<'_>) -> bool {
    !is_past_optimizing(view) && may_lower(view)
}

fn is_past_optimizing(view: View<'_>) -> bool {
    view.is_lowered()
        || view.header().is_some_and(|header| header.has(FunctionFlag::NoOptimization))
}

fn may_lower(view: View<'_>) -> bool {
    !view.module.is_set_aside(view.name())
        && (!view.may_hold_any(Traits::RAW)
            || view.stage() != Stage::Raw
            || !view.all_insts().any(|inst| view.opcode(inst).is(Traits::RAW)))
}
