//! The builtins that ask about types, copy arrays or do nothing.

use ir_core::{Builtin, Name};

use crate::{Concrete, Layout, Transfer};

/// What the token of `once` holds while its initializer runs.
pub const ONCE_RUNNING: u64 = 1;
/// What it holds afterwards.
pub const ONCE_DONE: u64 = u64::MAX;

/// Whether `builtin` only says something to the compiler, a debugger or a sanitizer.
pub fn does_nothing(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(
        builtin,
        Assume
            | AssumeTrue
            | OnFastPath
            | PoundAssert
            | StaticReport
            | TsanInoutAccess
            | WillThrow
            | PrepareInitialization
    )
}

/// The result of `builtin`, if that is the same whatever it is given.
pub fn constant(builtin: Builtin) -> Option<u32> {
    match builtin {
        // Nothing here knows where a weak reference is kept, so even that can be moved as bytes.
        Builtin::IsBitwiseTakable => Some(1),
        // What Swift's code generation answers if no pass has.
        Builtin::IsConcrete | Builtin::IsConstant | Builtin::AssertConfiguration => Some(0),
        _ => None,
    }
}

/// What gives the result of `builtin`, if that follows from its generic argument.
pub fn measure(builtin: Builtin) -> Option<fn(&Concrete<'_>, &Layout) -> u32> {
    Some(match builtin {
        Builtin::SizeOf => |_, layout| layout.size,
        Builtin::StrideOf => |_, layout| layout.stride(),
        Builtin::AlignOf => |_, layout| layout.align,
        Builtin::IsPod => |_, layout| (layout.is_trivial() && !layout.holds_weak).into(),
        Builtin::IsOptional => {
            |_, layout| layout.cases().and_then(|cases| cases.index(Name::SOME)).is_some().into()
        }
        Builtin::CanBeClass => |concrete, layout| concrete.is_object(layout.ty).into(),
        _ => return None,
    })
}

/// What `builtin` does with each element, if it copies or moves an array.
pub fn array_transfer(builtin: Builtin) -> Option<Transfer> {
    use Builtin::*;
    Some(match builtin {
        CopyArray => Transfer::COPY,
        TakeArrayNoAlias | TakeArrayFrontToBack | TakeArrayBackToFront => Transfer::MOVE,
        AssignCopyArrayNoAlias | AssignCopyArrayFrontToBack | AssignCopyArrayBackToFront => {
            Transfer { initializes: false, ..Transfer::COPY }
        }
        AssignTakeArray => Transfer { initializes: false, ..Transfer::MOVE },
        _ => return None,
    })
}
