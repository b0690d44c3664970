//! What the builder refuses, and where in the front end's own code it was asked to.

use std::fmt;
use std::panic::Location;

/// A call that the builder refuses. Nothing has changed, so building can go on.
///
/// `Debug` prints what `Display` does, so `main` can return it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{misuse}\n  at {caller}")]
pub struct BuildError {
    misuse: Box<Misuse>,
    caller: Caller,
}

/// A place in the Rust code that drives the builder.
pub(super) type Caller = &'static Location<'static>;

pub(super) type Result<T> = std::result::Result<T, BuildError>;

impl BuildError {
    /// What is wrong.
    pub fn misuse(&self) -> &Misuse {
        &self.misuse
    }

    /// The call that is at fault. For what only a later call can show, it is still the earlier one.
    pub fn caller(&self) -> &'static Location<'static> {
        self.caller
    }
}

impl fmt::Debug for BuildError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// The ways to misuse the builder. Types are given as SIL spells them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant explains its fields")]
pub enum Misuse {
    /// The name is taken in its scope.
    #[error("`{0}` is declared already")]
    Duplicate(String),
    /// The name cannot be written in SIL.
    #[error("`{0}` is not a valid name; `unique_name` makes one of any text")]
    InvalidName(String),
    /// A handle comes from another builder.
    #[error("the {0} belongs to another module")]
    OtherModule(&'static str),
    /// A handle comes from the builder of another function.
    #[error("the {0} belongs to another function; pass values as arguments or captures")]
    OtherFunction(&'static str),
    /// A type is not of the kind that the call needs.
    #[error("expected {expected}, found `{found}`")]
    WrongKind { expected: &'static str, found: String },
    /// A value is not of the type that the call needs.
    #[error("{what} must be `{expected}`, but is `{found}`")]
    WrongType { what: String, expected: String, found: String },
    /// There are too many or too few of something.
    #[error("wrong number of {what}: expected {expected}, found {found}")]
    WrongCount { what: String, expected: usize, found: usize },
    /// A position is past the end.
    #[error("there is no {what} {position}: there are {count}, counted from 0")]
    OutOfRange { what: &'static str, position: usize, count: usize },
    /// A literal does not fit its type.
    #[error("{value} does not fit `{ty}`")]
    TooLarge { value: i64, ty: String },
    /// A field, case or method belongs to another type.
    #[error("`{ty}` has no {what} `{member}`")]
    NoMember { ty: String, what: &'static str, member: String },
    /// A switch lists a case twice.
    #[error("the case `{0}` is listed twice")]
    RepeatedCase(String),
    /// An immutable field is assigned.
    #[error("the field `{0}` is immutable")]
    Immutable(String),
    /// A type gets a member after code has come to rely on its layout.
    #[error(
        "`{0}` is in use already, so its layout is fixed; add its members first, or declare an \
         indirect enum if a member's type must mention it"
    )]
    InUse(String),
    /// A type cannot be a field or payload of another.
    #[error("`{ty}` cannot be stored in `{owner}`: {why}")]
    Unstorable { ty: String, owner: String, why: &'static str },
    /// The function has a body already, or is external.
    #[error("`@{0}` is defined already, or is external")]
    Defined(String),
    /// A function that is not external has no body.
    #[error("`@{0}` has no body: define it and call `finish`, or declare it as external")]
    Undefined(String),
    /// An instruction follows a terminator.
    #[error("the current block has ended already; switch to another")]
    Terminated,
    /// A block that can be reached has no terminator.
    #[error("the block that is made here never ends in a jump, branch, return or trap")]
    Unterminated,
    /// A jump leads to the entry, or to a block that an instruction has made for itself.
    #[error("nothing may jump to the entry block or to an arm; make a block of your own")]
    ClosedBlock,
    /// A value is used where it may not have been computed.
    #[error("the value is not computed on every path to here; use a variable or a block parameter")]
    NotDominated,
    /// A variable is read where it may not have been set.
    #[error("the variable is not set on every path to here")]
    Unset,
    /// An error has nowhere to go.
    #[error("`@{function}` cannot throw `{error}`; use `try_call`, or add it to the signature")]
    CannotThrow { function: String, error: String },
}

impl Misuse {
    /// The error of the call that is running.
    #[cold]
    #[track_caller]
    pub(super) fn here<T>(self) -> Result<T> {
        self.at(Location::caller())
    }

    #[cold]
    pub(super) fn at<T>(self, caller: Caller) -> Result<T> {
        Err(BuildError { misuse: Box::new(self), caller })
    }
}
