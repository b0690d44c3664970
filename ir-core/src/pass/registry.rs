//! The one place where passes, checks and analyses are found by name.

use super::{AnalysisPrinter, Check, Pass, Pipeline};
use crate::nearest_name;

/// Nothing of this name is registered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no {what} `{name}`{}", nearest.as_ref().map_or(String::new(), |name| format!("; did you mean `{name}`?")))]
pub struct UnknownName {
    what: &'static str,
    name: String,
    nearest: Option<String>,
}

impl UnknownName {
    /// The error for a `what` called `name`, which suggests the nearest of the `known` names.
    pub fn new<'a>(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self { what, name: name.to_owned(), nearest: nearest_name(name, known).map(str::to_owned) }
    }
}

/// Passes, pipelines, checks and analyses by name. A later entry replaces one of the same name.
#[derive(Clone, Default)]
pub struct Registry {
    passes: Vec<Pass>,
    pipelines: Vec<Pipeline>,
    checks: Vec<Check>,
    analyses: Vec<AnalysisPrinter>,
}

fn add<T>(entries: &mut Vec<T>, entry: T, name: fn(&T) -> &'static str) {
    match entries.iter_mut().find(|known| name(known) == name(&entry)) {
        Some(known) => *known = entry,
        None => entries.push(entry),
    }
}

fn find<T: Copy>(
    entries: &[T],
    what: &'static str,
    wanted: &str,
    name: fn(&T) -> &'static str,
) -> Result<T, UnknownName> {
    entries
        .iter()
        .find(|entry| name(entry) == wanted)
        .copied()
        .ok_or_else(|| UnknownName::new(what, wanted, entries.iter().map(name)))
}

impl Registry {
    /// Registers a pass.
    pub fn add_pass(&mut self, pass: impl Into<Pass>) {
        add(&mut self.passes, pass.into(), Pass::name);
    }

    /// Registers a pipeline.
    pub fn add_pipeline(&mut self, pipeline: Pipeline) {
        add(&mut self.pipelines, pipeline, |pipeline| pipeline.name);
    }

    /// Registers a check.
    pub fn add_check(&mut self, check: Check) {
        add(&mut self.checks, check, |check| check.name);
    }

    /// Registers an analysis.
    pub fn add_analysis(&mut self, analysis: AnalysisPrinter) {
        add(&mut self.analyses, analysis, |analysis| analysis.name);
    }

    /// The passes, in the order registered.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The pipelines, in the order registered.
    pub fn pipelines(&self) -> &[Pipeline] {
        &self.pipelines
    }

    /// The checks, in the order registered.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// The analyses, in the order registered.
    pub fn analyses(&self) -> &[AnalysisPrinter] {
        &self.analyses
    }

    /// The pass called `name`.
    pub fn pass(&self, name: &str) -> Result<Pass, UnknownName> {
        find(&self.passes, "pass", name, Pass::name)
    }

    /// The check called `name`.
    pub fn check(&self, name: &str) -> Result<Check, UnknownName> {
        find(&self.checks, "check", name, |check| check.name)
    }

    /// The analysis called `name`.
    pub fn analysis(&self, name: &str) -> Result<AnalysisPrinter, UnknownName> {
        find(&self.analyses, "analysis", name, |analysis| analysis.name)
    }

    /// The passes that `names` stand for, with each pipeline spelled out.
    pub fn resolve(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<Pass>, UnknownName> {
        let mut passes = Vec::new();
        for name in names {
            match self.pipelines.iter().find(|pipeline| pipeline.name == name.as_ref()) {
                Some(pipeline) => passes.extend(
                    pipeline
                        .passes
                        .iter()
                        .map(|name| self.pass(name))
                        .collect::<Result<Vec<_>, _>>()?,
                ),
                None => passes.push(self.pass(name.as_ref())?),
            }
        }
        Ok(passes)
    }
}
