//! The properties of passes.

use std::collections::BTreeMap;
use std::fmt;

use ir_core::{Module, PassError, PassManager, PassStats};

use crate::judge::{crashed, read, require_clean, require_same, run};
use crate::{Judge, Violation};

/// The pass after which others meet functions without ownership.
const LOWERING: &str = "ownership-model-eliminator";

/// The passes that work on what another has left, each with that other.
const SEQUELS: [(&str, &str); 2] =
    [("promote-error-slots", "lower-error-slots"), ("reuse-cells", "place-copies")];

/// Some passes to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// Their names.
    pub passes: Vec<&'static str>,
    /// Whether they may take the program to be the whole module.
    pub whole_module: bool,
}

impl fmt::Display for Order {
    /// The options of `ossa opt` that stand for it.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole_module = if self.whole_module { " --wmo" } else { "" };
        write!(out, "--passes {}{whole_module}", self.passes.join(","))
    }
}

/// How many programs each pass has changed.
#[derive(Default)]
pub struct Census {
    /// How many programs there were.
    pub programs: u32,
    /// The count of each pass.
    pub changed: BTreeMap<&'static str, u32>,
}

impl Census {
    /// The share of the programs that each pass has changed, in percent.
    pub fn shares(&self) -> impl Iterator<Item = (&'static str, f64)> + '_ {
        let share = |count| 100.0 * f64::from(count) / f64::from(self.programs.max(1));
        self.changed.iter().map(move |(&pass, &count)| (pass, share(count)))
    }
}

impl Judge {
    /// The names of the registered passes.
    pub fn pass_names(&self) -> Vec<&'static str> {
        let names = self.registry.passes().iter().map(ir_core::Pass::name);
        // Its input is not valid, and it has a property of its own.
        names.filter(|&name| name != ir_transforms::infer::PASS.name).collect()
    }

    /// The passes of each registered pipeline.
    pub fn pipelines(&self) -> impl Iterator<Item = Vec<&'static str>> + '_ {
        self.registry.pipelines().iter().map(|pipeline| pipeline.passes.to_vec())
    }

    /// `pass` alone; on a program without ownership, if there is a way to make one; and after the
    /// pass that makes its input, if it needs one.
    pub fn settings_of(&self, pass: &'static str) -> Vec<Vec<&'static str>> {
        let lowers = pass != LOWERING && self.registry.pass(LOWERING).is_ok();
        let prepared = SEQUELS.iter().filter(|it| it.0 == pass).map(|it| vec![it.1, pass]);
        [vec![pass]]
            .into_iter()
            .chain(lowers.then(|| vec![LOWERING, pass]))
            .chain(prepared)
            .collect()
    }

    /// Checks [`crate::Property::Preserved`], and says whether the last pass changed anything.
    pub fn preserved(&self, text: &str, order: &Order) -> Result<bool, Violation> {
        let mut module = read(text)?;
        let before = run(&module);
        require_clean(&before)?;
        let mut functions = module.functions().count();
        let (mut misbehavior, mut changed) = (None, false);
        let mut after_pass = |module: &Module, pass: &PassStats| {
            let count = module.functions().count();
            changed = !pass.changed.is_empty() || functions != count;
            functions = count;
            if changed && misbehavior.is_none() {
                misbehavior = self.misbehavior(module, &before, pass.name).err();
            }
            // The verdict is in `misbehavior`; the error only stops the passes.
            misbehavior.as_ref().map_or(Ok(()), |_| Err(PassError::Input(Vec::new())))
        };
        let manager = PassManager { after_pass: Some(&mut after_pass), ..Default::default() };
        let outcome = self.optimize(&mut module, order, manager);
        misbehavior.map_or(outcome, Err)?;
        Ok(changed)
    }

    /// Judges `module` and what it prints as, since what is cached in it may hide a fault.
    pub(crate) fn misbehavior(
        &self,
        module: &Module,
        before: &ir_interp::Execution,
        pass: &str,
    ) -> Result<(), Violation> {
        let blame =
            |Violation { kind, detail }| Violation::new(format!("after `{pass}`, {kind}"), detail);
        self.require_valid(module).map_err(blame)?;
        let module = read(&ir_text::to_string(module)).map_err(blame)?;
        self.require_valid(&module).map_err(blame)?;
        let after = run(&module);
        require_clean(&after).map_err(blame)?;
        let difference = after.difference_from(before);
        difference.map_or(Ok(()), |how| Err(blame(Violation::new("it behaves differently", how))))
    }

    pub(crate) fn optimize(
        &self,
        module: &mut Module,
        order: &Order,
        mut manager: PassManager<'_>,
    ) -> Result<(), Violation> {
        module.whole_module = order.whole_module;
        let passes = self.registry.resolve(&order.passes);
        let passes = passes.map_err(|error| Violation::new("unknown pass", error.to_string()))?;
        match manager.run(module, &passes) {
            Ok(_) => Ok(()),
            Err(PassError::Crash(crash)) => Err(crashed(crash)),
            Err(PassError::Input(errors)) => Violation::unless_clean("refused", &errors),
            Err(error) => Err(Violation::new("stopped", error.to_string())),
        }
    }

    pub(crate) fn same_on_threads(&self, text: &str, order: &Order) -> Result<(), Violation> {
        let optimized = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.expect("threads can be started").install(|| {
                let mut module = read(text)?;
                self.optimize(&mut module, order, PassManager::default())?;
                Ok(ir_text::to_string(&module))
            })
        };
        require_same("the number of threads matters", &optimized(1)?, &optimized(3)?)
    }
}
