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

/// A scope that inlining has made, and that the module has yet to declare.
#[derive(Clone, Copy, Debug)]
pub(crate) enum InlinedScope {
    /// The place of a call.
    Call { location: Option<Location>, within: ScopeId },
    /// A declared scope of a callee, inlined at a call.
    Copy { original: ScopeId, call: ScopeId },
}

impl ScopeId {
    /// The number of a function's own [`InlinedScope`]. These count down from the highest.
    pub(crate) fn local(index: usize) -> Self {
        Self(u32::MAX - index as u32)
    }

    /// The inverse of [`Self::local`].
    pub(crate) fn local_index(self) -> usize {
        (u32::MAX - self.0) as usize
    }
}
