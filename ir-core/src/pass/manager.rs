//! Runs a list of passes over a module.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::contain::{Crash, contain};
use super::layout::put_definitions_first;
use super::stage::{self, Settled, Stage};
use super::{Check, ModulePass, Pass, verify};
use crate::{
    Changes, Diagnostic, Editor, FunctionFlag, FunctionId, IdSet, Module, Opcode, Traits, View,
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
    /// Whether ids must mean the same after each pass. Large functions are then not compacted.
    pub keep_ids: bool,
}

impl PassManager<'_> {
    /// Runs `passes` in order on a valid module, and says what each has done.
    pub fn run(
        &mut self,
        module: &mut Module,
        passes: &[Pass],
    ) -> Result<Vec<PassStats>, PassError> {
        let (mut stats, mut settled) = (Vec::new(), Settled::default());
        for stage in Stage::split(passes) {
            let ids: Vec<FunctionId> =
                self.only.map_or_else(|| module.functions().collect(), <[_]>::to_vec);
            let passes = match stage {
                Stage::Module(pass) => {
                    let done = run_module_pass(module, &pass, &ids)?;
                    done.changed.iter().for_each(|&id| settled.forget(id));
                    self.report(module, vec![done], &mut stats)?;
                    continue;
                }
                Stage::Functions(passes) => passes,
            };
            stage::prepare(module, &passes)?;
            // Taking a function through several passes at once keeps it in the cache, and spares
            // the threads from waiting for each other.
            let is_watched = self.verify_each || self.after_pass.is_some();
            let mut changes = Changes::empty();
            for fused in passes.chunks(if is_watched { 1 } else { passes.len() }) {
                let done =
                    stage::run(module, fused, &ids, self.keep_ids, &mut settled, &mut changes);
                self.report(module, done?, &mut stats)?;
            }
            module.analyses.invalidate(changes);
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

    /// Adds what some passes have `done` to `stats`, and shows it to whoever watches.
    fn report(
        &mut self,
        module: &mut Module,
        done: Vec<PassStats>,
        stats: &mut Vec<PassStats>,
    ) -> Result<(), PassError> {
        if done.iter().any(|pass| !pass.changed.is_empty()) {
            module.declare_inlined_scopes();
        }
        if let Some((observe, last)) = self.after_pass.as_mut().zip(done.last()) {
            observe(module, last)?;
        }
        if self.verify_each {
            self.verify_changed(module, &done)?;
        }
        stats.extend(done);
        Ok(())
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

/// Optimizations leave a function alone if it asks for that, is lowered or set aside, or awaits
/// the mandatory passes.
pub fn may_optimize(view: View<'_>) -> bool {
    may_optimize_understanding(view, &[])
}

/// The same question for a module pass that understands these instructions of raw SIL. A function
/// pass says so with [`FunctionPass::understands`](super::FunctionPass::understands).
pub fn may_optimize_understanding(view: View<'_>, raw: &[Opcode]) -> bool {
    !is_past_optimizing(view)
        && !view.module.is_set_aside(view.name())
        && !holds_raw_besides(view, raw)
}

pub(super) fn is_past_optimizing(view: View<'_>) -> bool {
    view.is_lowered()
        || view.header().is_some_and(|header| header.has(FunctionFlag::NoOptimization))
}

/// Whether the function holds an instruction that only raw SIL has, and that is not `understood`.
pub(super) fn holds_raw_besides(view: View<'_>, understood: &[Opcode]) -> bool {
    let is_strange = |opcode: Opcode| opcode.is(Traits::RAW) && !understood.contains(&opcode);
    view.may_hold_any(Traits::RAW)
        && view.stage() == crate::Stage::Raw
        && view.all_insts().any(|inst| is_strange(view.opcode(inst)))
}
