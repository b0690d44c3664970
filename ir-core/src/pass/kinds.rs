//! The kinds of pass.

use crate::{Diagnostic, Editor, FunctionId, Module, Opcode};

/// A pass that changes one function at a time, and so runs on all of them in parallel.
#[derive(Clone, Copy)]
pub struct FunctionPass {
    pub(super) name: &'static str,
    pub(super) summary: &'static str,
    pub(super) run: fn(&mut Editor<'_>),
    pub(super) prepare: Option<fn(&Module)>,
    pub(super) needs_ownership: bool,
    pub(super) reads_callees: bool,
    pub(super) lowers: bool,
    pub(super) keeps_behavior: bool,
    pub(super) understood: &'static [Opcode],
}

impl FunctionPass {
    /// A pass that sees the headers of other functions, but not their bodies.
    pub const fn new(name: &'static str, summary: &'static str, run: fn(&mut Editor<'_>)) -> Self {
        Self {
            name,
            summary,
            run,
            prepare: None,
            needs_ownership: false,
            reads_callees: false,
            lowers: false,
            keeps_behavior: false,
            understood: &[],
        }
    }

    /// The same pass, which skips functions without ownership.
    #[must_use]
    pub const fn needs_ownership(self) -> Self {
        Self { needs_ownership: true, ..self }
    }

    /// The same pass, which runs bottom-up and sees the finished bodies of the functions that it
    /// refers to, except for those in a cycle with its own.
    #[must_use]
    pub const fn reads_callees(self) -> Self {
        Self { reads_callees: true, ..self }
    }

    /// The same pass, which is no optimization, and so also runs on `[Onone]` and lowered functions.
    #[must_use]
    pub const fn lowers(self) -> Self {
        Self { lowers: true, ..self }
    }

    /// The same pass, which promises that every function does after it what it did before.
    ///
    /// Facts about the module then stay true, so a run of such passes is prepared once, before the
    /// first. One that needs no such facts is not run again on a function that it has left alone or
    /// has [marked as settled](Editor::mark_settled), until something changes that function.
    #[must_use]
    pub const fn keeps_behavior(self) -> Self {
        Self { keeps_behavior: true, ..self }
    }

    /// The same pass, which also runs on functions that hold these instructions of raw SIL. It must
    /// keep what they say to the mandatory passes.
    #[must_use]
    pub const fn understands(self, raw: &'static [Opcode]) -> Self {
        Self { understood: raw, ..self }
    }

    /// The same pass, with a step that asks for the module analyses that it needs.
    #[must_use]
    pub const fn prepared_by(self, prepare: fn(&Module)) -> Self {
        Self { prepare: Some(prepare), ..self }
    }
}

/// The functions that a module pass has changed or added, or the faults of the input that stop it.
pub type ModuleOutcome = Result<Vec<FunctionId>, Vec<Diagnostic>>;

/// A pass that has the whole module to itself.
#[derive(Clone, Copy)]
pub struct ModulePass {
    /// The name in the registry.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Runs it on the given functions.
    pub run: fn(&mut Module, &[FunctionId]) -> ModuleOutcome,
}

/// A name for a list of passes.
#[derive(Clone, Copy)]
pub struct Pipeline {
    /// The name in the registry.
    pub name: &'static str,
    /// What it is for, in one line.
    pub summary: &'static str,
    /// The names of its passes, in order.
    pub passes: &'static [&'static str],
}

/// A pass of either kind.
#[derive(Clone, Copy)]
pub enum Pass {
    /// One for functions.
    Function(FunctionPass),
    /// One for the module.
    Module(ModulePass),
}

impl Pass {
    /// The name in the registry.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Function(pass) => pass.name,
            Self::Module(pass) => pass.name,
        }
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Function(pass) => pass.summary,
            Self::Module(pass) => pass.summary,
        }
    }
}

impl From<FunctionPass> for Pass {
    fn from(pass: FunctionPass) -> Self {
        Self::Function(pass)
    }
}

impl From<ModulePass> for Pass {
    fn from(pass: ModulePass) -> Self {
        Self::Module(pass)
    }
}
