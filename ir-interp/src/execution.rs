//! What a run has done.

use ir_core::Diagnostic;

use crate::Value;

/// What a run has done.
#[derive(Clone, Debug)]
pub struct Execution {
    /// The result of the entry function, or what stopped the run.
    pub outcome: Result<Value, Fault>,
    /// What it printed, unless that went to a writer.
    pub output: Vec<u8>,
    /// The objects left after a run without a fault: errors of the kind `leak`, and warnings of
    /// the kind `cycle` for those that only keep each other alive.
    pub leaks: Vec<Diagnostic>,
    /// What it cost.
    pub stats: Stats,
}

impl Execution {
    /// The kind of fault that stopped the run.
    pub fn fault_kind(&self) -> Option<FaultKind> {
        self.outcome.as_ref().err().map(|fault| fault.kind)
    }

    /// Whether an object has leaked, other than in a cycle.
    pub fn has_leaks(&self) -> bool {
        self.leaks.iter().any(Diagnostic::is_error)
    }

    /// How this run differs from `earlier` in output, result, fault or leaking, if it does.
    pub fn difference_from(&self, earlier: &Self) -> Option<String> {
        let ending = |run: &Self| match &run.outcome {
            Ok(value) if run.has_leaks() => format!("returns {value} and leaks"),
            Ok(value) => format!("returns {value}"),
            Err(fault) => format!("stops with `{}`", fault.kind.name()),
        };
        let (now, before) = (ending(self), ending(earlier));
        if now != before {
            return Some(format!("before, it {before}; now it {now}"));
        }
        let lines = |run: &Self| -> Vec<String> {
            let lines = run.output.split_inclusive(|&byte| byte == b'\n');
            lines.map(|line| format!("\"{}\"", line.escape_ascii())).collect()
        };
        let (now, before) = (lines(self), lines(earlier));
        let line = (0..now.len().max(before.len())).find(|&at| now.get(at) != before.get(at))?;
        let [now, before] = [&now, &before].map(|lines| lines.get(line).map_or("missing", |l| l));
        Some(format!("line {} of the output was {before} and is now {now}", line + 1))
    }
}

/// What has stopped a run.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What kind of fault it is.
    pub kind: FaultKind,
    /// The instruction, the stack trace, and where the object was made and freed.
    pub diagnostic: Box<Diagnostic>,
}

/// The ways in which a run can stop early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// The program stopped itself: a failed check, a fatal error or an uncaught error.
    Trap,
    /// An object, box or stack slot was used after it had been freed.
    UseAfterFree,
    /// An object was released or freed once too often.
    DoubleRelease,
    /// Memory was read that holds no value, or no longer does.
    Uninitialized,
    /// A borrow ended after its owner had been destroyed.
    BorrowOutlivesOwner,
    /// A pointer is null, or outside the allocation that it came from.
    BadPointer,
    /// Anything else without a meaning, such as `unreachable` or a division by zero.
    Undefined,
    /// The limit of instructions was reached.
    OutOfFuel,
    /// The limit of nested calls was reached.
    TooDeep,
    /// The limit of memory was reached.
    OutOfMemory,
    /// A function was called that has no body, and that the host does not supply.
    MissingFunction,
    /// An instruction, builtin or type that the interpreter cannot execute.
    Unsupported,
    /// The output could not be written.
    Output,
}

impl FaultKind {
    /// The `kind` of its diagnostic.
    pub fn name(self) -> &'static str {
        match self {
            Self::Trap => "trap",
            Self::UseAfterFree => "use-after-free",
            Self::DoubleRelease => "double-release",
            Self::Uninitialized => "uninitialized",
            Self::BorrowOutlivesOwner => "borrow-outlives-owner",
            Self::BadPointer => "bad-pointer",
            Self::Undefined => "undefined-behavior",
            Self::OutOfFuel => "out-of-fuel",
            Self::TooDeep => "too-deep",
            Self::OutOfMemory => "out-of-memory",
            Self::MissingFunction => "missing-function",
            Self::Unsupported => "unsupported",
            Self::Output => "io",
        }
    }

    /// Whether the run says nothing about the program, because it could not be carried out.
    pub fn is_inability(self) -> bool {
        matches!(self, Self::MissingFunction | Self::Unsupported | Self::Output)
    }
}

/// What a run has cost. Both forms of SIL are counted alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// The instructions of the blocks entered, without those that only inform the debugger.
    pub instructions: u64,
    /// The objects, boxes, closure contexts and raw buffers made on the heap.
    pub allocations: u64,
    /// How often a reference count went up.
    pub retains: u64,
    /// How often a reference count went down.
    pub releases: u64,
}
