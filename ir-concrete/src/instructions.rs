//! Groups of instructions that do the same when they run.

use ir_core::{Flag, InstId, Opcode, Traits, ValueId, View};

use crate::Layout;

/// How a value goes from one address to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// Whether the source is left without it.
    pub takes: bool,
    /// Whether the destination has no value to destroy.
    pub initializes: bool,
}

impl Transfer {
    /// A copy into empty memory.
    pub const COPY: Self = Self { takes: false, initializes: true };
    /// A move into empty memory.
    pub const MOVE: Self = Self { takes: true, initializes: true };

    /// What the flags of `inst` ask for.
    pub fn of(view: View<'_>, inst: InstId) -> Self {
        let flags = view.flags(inst);
        Self { takes: flags.has(Flag::Take), initializes: flags.has(Flag::Init) }
    }
}

/// Whether `value`, of the type `layout`, has been told to do without the `deinit` of that type.
pub fn has_dropped_deinit(view: View<'_>, value: ValueId, layout: &Layout) -> bool {
    let source = |&inst: &InstId| match view.opcode(inst) {
        Opcode::MoveValue | Opcode::BeginAccess => view.def_inst(view.operand(inst, 0)),
        _ => None,
    };
    // Code that has not been verified may go round in a circle.
    let mut makers = std::iter::successors(view.def_inst(value), source).take(view.inst_capacity());
    layout.deinit.is_some() && makers.any(|inst| view.opcode(inst) == Opcode::DropDeinit)
}

/// Whether an instruction only says something to the compiler or the debugger, or about threads.
pub fn leaves_no_trace(opcode: Opcode) -> bool {
    use Opcode::*;
    opcode.is(Traits::DEBUG)
        || matches!(
            opcode,
            AllocGlobal
                | SpecifyTest
                | IncrementProfilerCounter
                | ExtendLifetime
                | MarkFunctionEscape
                | MarkDependenceAddr
                | BindMemory
                | RebindMemory
                | EndAccess
                | BeginUnpairedAccess
                | EndUnpairedAccess
                | EndCowMutationAddr
                | IgnoredUse
                | HopToExecutor
                | MergeIsolationRegion
        )
}

/// Whether the result is the first bytes of the first operand, as they are.
pub fn keeps_bytes(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        BeginBorrow
            | BorrowedFrom
            | BeginAccess
            | CopyValue
            | ExplicitCopyValue
            | MoveValue
            | DropDeinit
            | BeginDeallocRef
            | EndInitLetRef
            | EndCowMutation
            | MarkDependence
            | MarkUninitialized
            | UncheckedOwnershipConversion
            | MarkUnresolvedNonCopyableValue
            | CopyableToMoveOnlyWrapper
            | MoveOnlyWrapperToCopyable
            | CopyableToMoveOnlyWrapperAddr
            | MoveOnlyWrapperToCopyableAddr
            | MoveOnlyWrapperToCopyableBox
            | UncheckedEnumData
            | InitEnumDataAddr
            | UncheckedTakeEnumDataAddr
            | InitExistentialRef
            | InitExistentialMetatype
            | OpenExistentialRef
            | OpenExistentialMetatype
            | Upcast
            | AddressToPointer
            | PointerToAddress
            | UncheckedRefCast
            | UncheckedAddrCast
            | UncheckedValueCast
            | UnconditionalCheckedCast
            | ConvertFunction
            | ThinToThickFunction
            | ThinFunctionToPointer
            | PointerToThinFunction
            | ValueToBridgeObject
            | RefToBridgeObject
            | BridgeObjectToRef
    )
}

/// Whether the result is the bytes of the operand, as a type that may count them differently.
pub fn casts_bits(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        UncheckedTrivialBitCast
            | UncheckedBitwiseCast
            | RefToRawPointer
            | RawPointerToRef
            | RefToUnowned
            | UnownedToRef
            | RefToUnmanaged
            | UnmanagedToRef
            | BridgeObjectToWord
    )
}
