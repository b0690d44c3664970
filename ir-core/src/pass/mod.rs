//! Passes, checks and analyses; the registry that names them; and the manager that runs them.

mod analysis;
mod check;
mod contain;
mod kinds;
mod layout;
mod manager;
mod registry;
mod stage;
mod waves;

pub(crate) use analysis::AnalysisCache;
pub use analysis::{Analysis, AnalysisOptions, AnalysisPrinter, ModuleAnalysis, Record};
pub use check::{Check, Coverage, Tier, Verdict, verify, verify_module};
pub use contain::Crash;
pub use kinds::{FunctionPass, ModuleOutcome, ModulePass, Pass, Pipeline};
pub use manager::{PassError, PassManager, PassStats, may_optimize, may_optimize_understanding};
pub use registry::{Registry, UnknownName};
