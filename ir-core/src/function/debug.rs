//! Where in the front end's source an instruction comes from.

use crate::Name;

/// `loc "file":line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file, with escapes as written.
    pub file: Name,
    /// The line, from 1; 0 if there is none.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// `loc *`: the compiler made the code up, and the debugger steps over it.
    pub implicit: bool,
}

/// The number of a `sil_scope`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(pub u32);

/// The location and scope of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugInfo {
    /// Its location.
    pub location: Option<Location>,
    /// Its scope.
    pub scope: Option<ScopeId>,
}
