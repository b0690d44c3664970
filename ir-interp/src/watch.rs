//! Finds the pass, and the function, that change what a program does.

use hashbrown::HashMap;
use ir_core::{Diagnostic, Function, FunctionId, Module, PassStats};

use crate::{Execution, Fault, FaultKind, RunOptions};

/// A run that takes more than so many times the first one's instructions is taken never to end.
const SLOWDOWN: u64 = 16;
const SPARE_FUEL: u64 = 1_000_000;

/// Remembers what a module does, to compare with after each pass.
pub struct Watch {
    options: RunOptions,
    expected: Execution,
    /// The bodies as they were before the latest pass.
    bodies: HashMap<FunctionId, Function>,
}

/// A pass has changed what the program does.
#[derive(Debug)]
pub struct Divergence {
    /// The pass.
    pub pass: &'static str,
    /// The function whose change makes the difference, unless no old body restores the behavior.
    pub function: Option<String>,
    /// What is different.
    pub difference: String,
    /// The fault and the leaks of the run after the pass.
    pub diagnostics: Vec<Diagnostic>,
}

impl Watch {
    /// Runs `module`. It may trap; after any other fault there is no behavior to keep.
    pub fn new(module: &Module, options: RunOptions) -> Result<Self, Fault> {
        let expected = crate::run(module, &options);
        if let Err(fault) = &expected.outcome
            && fault.kind != FaultKind::Trap
        {
            return Err(fault.clone());
        }
        let fuel = expected.stats.instructions.saturating_mul(SLOWDOWN).saturating_add(SPARE_FUEL);
        let bodies = module.bodies().map(|(id, view)| (id, view.function.clone())).collect();
        Ok(Self { options: options.with_fuel(fuel), expected, bodies })
    }

    /// Runs `module` again, if `pass` has changed it.
    pub fn after_pass(&mut self, module: &Module, pass: &PassStats) -> Result<(), Divergence> {
        let has_erased = self.bodies.keys().any(|&id| module.body(id).is_none());
        if pass.changed.is_empty() && !has_erased {
            return Ok(());
        }
        let execution = self.run(module, &[]);
        if let Some(difference) = execution.difference_from(&self.expected) {
            let culprit = self.culprit(module, &pass.changed);
            let function = culprit.map(|id| module.cx[module.header(id).name].to_owned());
            let mut diagnostics = execution.leaks;
            diagnostics.extend(execution.outcome.err().map(|fault| *fault.diagnostic));
            return Err(Divergence { pass: pass.name, function, difference, diagnostics });
        }
        self.bodies.retain(|&id, _| module.body(id).is_some());
        self.bodies.extend(
            pass.changed.iter().filter_map(|&id| Some((id, module.body(id)?.function.clone()))),
        );
        Ok(())
    }

    /// Runs `module` with the earlier bodies of `restored`.
    fn run(&self, module: &Module, restored: &[FunctionId]) -> Execution {
        let earlier = restored.iter().filter_map(|id| Some((*id, self.bodies.get(id)?)));
        crate::run_with(module, &self.options, None, earlier.collect())
    }

    /// The first of `changed` whose new body, with those before it, changes the behavior.
    fn culprit(&self, module: &Module, changed: &[FunctionId]) -> Option<FunctionId> {
        let behaves = |kept: usize| {
            self.run(module, &changed[kept..]).difference_from(&self.expected).is_none()
        };
        let (mut good, mut bad) = (0, changed.len());
        if !behaves(good) {
            return None;
        }
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *(if behaves(middle) { &mut good } else { &mut bad }) = middle;
        }
        changed.get(good).copied()
    }
}
