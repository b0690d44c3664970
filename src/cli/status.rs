//! How a command ends.

use std::io;

use ossa::ir::{Crash, Diagnostic, PassError, UnknownName};

use super::output::report;

/// The exit status. Of several, the highest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    Faulty = 1,
    Unusable = 2,
    Internal = 3,
}

impl Status {
    /// How a command ends whose checks have given `findings`.
    pub fn of(findings: &[Diagnostic]) -> Self {
        let of_error =
            |error: &Diagnostic| if error.kind == "limit" { Self::Unusable } else { Self::Faulty };
        findings.iter().filter(|it| it.is_error()).map(of_error).max().unwrap_or(Self::Done)
    }
}

/// What stops a command, and has not been reported yet.
pub struct Failure {
    pub status: Status,
    pub diagnostics: Vec<Diagnostic>,
}

pub type Outcome = Result<Status, Failure>;

impl Failure {
    pub fn message(status: Status, message: impl Into<String>) -> Self {
        let kind = if status == Status::Internal { "internal" } else { "usage" };
        Self { status, diagnostics: vec![Diagnostic::error(kind, message)] }
    }

    /// For `findings` among which there is an error.
    pub fn found(findings: Vec<Diagnostic>) -> Self {
        Self { status: Status::of(&findings), diagnostics: findings }
    }

    pub fn unusable(diagnostic: Diagnostic) -> Self {
        Self { status: Status::Unusable, diagnostics: vec![diagnostic] }
    }

    pub fn io(action: std::fmt::Arguments<'_>, error: &io::Error) -> Self {
        // A reader that has seen enough, such as `head`, is no failure.
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Self { status: Status::Done, diagnostics: Vec::new() };
        }
        Self::unusable(Diagnostic::error("io", format!("cannot {action}: {error}")))
    }

    pub fn report(self) -> Status {
        report(&self.diagnostics);
        self.status
    }
}

impl From<UnknownName> for Failure {
    fn from(error: UnknownName) -> Self {
        Self::message(Status::Unusable, error.to_string())
    }
}

impl From<Crash> for Failure {
    fn from(crash: Crash) -> Self {
        Self::message(Status::Internal, crash.to_string())
    }
}

impl From<PassError> for Failure {
    fn from(error: PassError) -> Self {
        let mut failure = Self::message(Status::Internal, error.to_string());
        match error {
            PassError::Input(diagnostics) => failure = Self::found(diagnostics),
            PassError::Broke { diagnostics, .. } => failure.diagnostics.extend(diagnostics),
            PassError::Crash(_) => {}
        }
        failure
    }
}
