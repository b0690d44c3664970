//! Facts about the IR that are computed once and kept until an edit outdates them.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Changes, Module, View};

/// Facts about one function. Ask for them with [`View::analysis`].
pub trait Analysis: Any + Send + Sync {
    /// The kinds of change that outdate them.
    const DEPENDS_ON: Changes;
    /// Computes them.
    fn compute(view: View<'_>) -> Self;
}

/// Facts about a whole module. Ask for them with [`Module::analysis`].
pub trait ModuleAnalysis: Any + Send + Sync {
    /// The kinds of change, to any function, that outdate them.
    const DEPENDS_ON: Changes;
    /// Computes them. A function whose body is missing may do anything.
    fn compute(module: &Module) -> Self;
}

type Entries = Vec<(Changes, Arc<dyn Any + Send + Sync>)>;

/// The analyses of one function or module that still hold.
#[derive(Default)]
pub(crate) struct AnalysisCache(Mutex<Entries>);

impl AnalysisCache {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lock is not held while computing, since one analysis may ask for another.
    pub fn get_or_compute<A: Any + Send + Sync>(
        &self,
        depends_on: Changes,
        compute: impl FnOnce() -> A,
    ) -> Arc<A> {
        let cached =
            self.entries().iter().find(|entry| entry.1.is::<A>()).map(|entry| entry.1.clone());
        cached.and_then(|cached| cached.downcast().ok()).unwrap_or_else(|| {
            let analysis = Arc::new(compute());
            self.entries().push((depends_on, analysis.clone()));
            analysis
        })
    }

    #[inline]
    pub fn invalidate(&mut self, changes: Changes) {
        self.0
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|entry| !entry.0.intersects(changes));
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// Drops all but the first `count` analyses that were computed.
    pub fn truncate(&self, count: usize) {
        self.entries().truncate(count);
    }
}

impl Clone for AnalysisCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// One fact of an analysis, as people and as programs read it.
#[derive(Clone, Debug)]
pub struct Record {
    /// One line of text.
    pub text: String,
    /// The fields of a JSON object, apart from `function`.
    pub fields: serde_json::Value,
}

/// The choices that `ossa analyze` passes on to an analysis.
#[derive(Clone, Copy, Debug, Default)]
pub struct AnalysisOptions {
    /// Whether the storage of an address is its innermost `begin_access`, if it has one.
    pub stop_at_access: bool,
    /// Whether the analyses of pairs take every address of the function, and not only those nearby.
    pub all_pairs: bool,
}

/// An analysis under a name, with a way to print it.
#[derive(Clone, Copy)]
pub struct AnalysisPrinter {
    /// The name in the registry.
    pub name: &'static str,
    /// What it tells, in one line.
    pub summary: &'static str,
    /// Computes the module analyses that `records` needs, before that runs in parallel.
    pub prepare: fn(&Module),
    /// Works out the facts about one function without describing them, so that it can be timed.
    /// Without it, the time includes that of `records`.
    pub compute: Option<fn(View<'_>)>,
    /// The facts about one function.
    pub records: fn(View<'_>, AnalysisOptions) -> Vec<Record>,
    /// The facts about the whole module as a DOT graph, if they make one.
    pub dot: Option<fn(&Module) -> String>,
}

impl AnalysisPrinter {
    /// An analysis that needs no preparation and makes no graph.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        records: fn(View<'_>, AnalysisOptions) -> Vec<Record>,
    ) -> Self {
        Self { name, summary, prepare: |_| {}, compute: None, records, dot: None }
    }

    /// The same analysis with [`Self::compute`] set.
    pub const fn computed_by(self, compute: fn(View<'_>)) -> Self {
        Self { compute: Some(compute), ..self }
    }
}
