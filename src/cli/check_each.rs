//! `ossa opt --check-each`.

use ossa::interp::{Divergence, RunOptions, Watch};
use ossa::ir::{Diagnostic, Module};

use super::run::status_of;
use super::status::{Failure, Status};

/// Runs the module before any pass.
pub fn start(module: &Module, entry: Option<&str>) -> Result<Watch, Failure> {
    Watch::new(module, entry.map_or_else(RunOptions::default, RunOptions::entry)).map_err(|fault| {
        let mut diagnostic = *fault.diagnostic;
        diagnostic
            .notes
            .push("`--check-each` needs a program that runs before any pass".to_owned());
        Failure { status: status_of(fault.kind), diagnostics: vec![diagnostic] }
    })
}

impl From<Divergence> for Failure {
    fn from(Divergence { pass, function, difference, diagnostics }: Divergence) -> Self {
        let what = function.as_ref().map_or("the module".to_owned(), |name| format!("@{name}"));
        let message = format!("`{pass}` changed the behavior of {what}");
        let error = Diagnostic {
            function,
            notes: vec![difference],
            ..Diagnostic::error("behavior", message)
        };
        Self {
            status: Status::Internal,
            diagnostics: [error].into_iter().chain(diagnostics).collect(),
        }
    }
}
