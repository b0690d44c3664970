//! Why a program is not compiled.

use ir_core::Diagnostic;

/// Why a program is not compiled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program needs what the back end lacks. Each diagnostic names a function.
    #[error("{}", .0.iter().map(|error| error.render(false)).collect::<Vec<_>>().join("\n"))]
    Unsupported(Vec<Diagnostic>),
    /// The machine has no code generator, or the linker is missing or has failed.
    #[error("{0}")]
    System(String),
    /// A fault of ossa.
    #[error("{0}")]
    Internal(String),
}

/// Why one instruction or function is not compiled.
#[derive(Clone, Debug)]
pub enum Obstacle {
    Unsupported(String),
    MissingFunction(String),
    /// Operands do not fit, as in an arm for a type that cannot occur there.
    Misfit,
    /// An operand has no registers, because of an obstacle at its definition.
    Undefined,
    /// The program makes ever larger types, and this one is past the limit.
    TooManyTypes,
}

pub type Result<T = ()> = std::result::Result<T, Obstacle>;

pub fn unsupported<T>(message: impl Into<String>) -> Result<T> {
    Err(Obstacle::Unsupported(message.into()))
}

impl Obstacle {
    pub fn kind(&self) -> &'static str {
        if matches!(self, Self::MissingFunction(_)) { "missing-function" } else { "unsupported" }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Unsupported(message) | Self::MissingFunction(message) => message,
            Self::Undefined => "an operand could not be compiled",
            Self::Misfit => "the operands do not fit",
            Self::TooManyTypes => "generic types are nested more deeply than was compiled for",
        }
    }
}

impl From<ir_concrete::Error> for Obstacle {
    fn from(error: ir_concrete::Error) -> Self {
        match error {
            ir_concrete::Error::MissingFunction(message) => Self::MissingFunction(message),
            ir_concrete::Error::Unsupported(message) => Self::Unsupported(message),
        }
    }
}
