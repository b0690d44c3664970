//! The table of builtins. One that is not listed may do anything, and its operands go unchecked.

use super::{Effects, MemoryUse, OperandOwnership, Ownership};
use crate::{Context, Name};

/// The name of a builtin as written, such as `sadd_with_overflow_Int64`, and what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BuiltinName {
    /// The whole name.
    pub text: Name,
    /// The builtin, if the table has it.
    pub builtin: Option<Builtin>,
}

impl BuiltinName {
    /// Looks up the longest run of words at the start of `text` that names a builtin.
    pub fn new(text: &str, cx: &Context) -> Self {
        let ends = std::iter::once(text.len()).chain(text.rmatch_indices('_').map(|(end, _)| end));
        Self {
            text: cx.name(text),
            builtin: ends.into_iter().find_map(|end| Builtin::from_stem(&text[..end])),
        }
    }

    /// The words after the builtin's own name: types, orderings and the like.
    pub fn suffixes(self, cx: &Context) -> impl Iterator<Item = &str> {
        let stem = self.builtin.map_or(0, |builtin| builtin.stem().len());
        cx[self.text][stem..].split('_').filter(|word| !word.is_empty())
    }
}

type Operand = (OperandOwnership, MemoryUse);

const USE: Operand = (OperandOwnership::InstantaneousUse, MemoryUse::Escape);
const READ: Operand = (OperandOwnership::InstantaneousUse, MemoryUse::Read);
const IGNORE: Operand = (OperandOwnership::InstantaneousUse, MemoryUse::None);
const INIT: Operand = (OperandOwnership::InstantaneousUse, MemoryUse::Init);
const BITS: Operand = (OperandOwnership::BitwiseEscape, MemoryUse::Escape);
const ESCAPE: Operand = (OperandOwnership::PointerEscape, MemoryUse::Escape);
const LEND: Operand = (OperandOwnership::Borrow, MemoryUse::Escape);
const CONSUME: Operand = (OperandOwnership::DestroyingConsume, MemoryUse::Take);

const PURE: Effects = Effects::empty();
const READS: Effects = Effects::READ;
const WRITES: Effects = Effects::READ.union(Effects::WRITE);
const COPIES: Effects = WRITES.union(Effects::RETAIN);
const DESTROYS: Effects = COPIES.union(Effects::RELEASE);
const TRAPS: Effects = Effects::TRAP;
const OTHER: Effects = Effects::OTHER;
const ORDERS: Effects = WRITES.union(Effects::OTHER);
const ANYTHING: Effects = Effects::all();

/// Groups have the form `EFFECTS, [OPERAND, …] => Name "stem", …;`. The last operand repeats.
macro_rules! builtins {
    ($($effects:ident, [$($operand:ident),+] => $($name:ident $stem:literal),+;)*) => {
        /// A function that the compiler provides.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin { $($(#[doc = concat!("`", $stem, "`.")] $name,)+)* }

        impl Builtin {
            /// Its name, without the types that may follow.
            pub fn stem(self) -> &'static str {
                match self { $($(Self::$name => $stem,)+)* }
            }

            fn from_stem(stem: &str) -> Option<Self> {
                match stem { $($($stem => Some(Self::$name),)+)* _ => None }
            }

            /// What a call may do.
            pub fn effects(self) -> Effects {
                match self { $($(Self::$name)|+ => $effects,)* }
            }

            pub(super) fn operand(self, position: usize) -> Operand {
                let operands: &[Operand] = match self { $($(Self::$name)|+ => &[$($operand),+],)* };
                let (ownership, memory) = operands[position.min(operands.len() - 1)];
                (if self.is_intrinsic() { OperandOwnership::TrivialUse } else { ownership }, memory)
            }
        }
    };
}

builtins! {
    PURE, [USE] =>
        Add "add", Sub "sub", Mul "mul", And "and", Or "or", Xor "xor", Shl "shl", LShr "lshr", AShr "ashr",
        SDiv "sdiv", UDiv "udiv", SRem "srem", URem "urem", SDivExact "sdiv_exact", UDivExact "udiv_exact",
        SAddWithOverflow "sadd_with_overflow", UAddWithOverflow "uadd_with_overflow",
        SSubWithOverflow "ssub_with_overflow", USubWithOverflow "usub_with_overflow",
        SMulWithOverflow "smul_with_overflow", UMulWithOverflow "umul_with_overflow",
        IntrinsicSAddWithOverflow "int_sadd_with_overflow", IntrinsicUAddWithOverflow "int_uadd_with_overflow",
        IntrinsicSSubWithOverflow "int_ssub_with_overflow", IntrinsicUSubWithOverflow "int_usub_with_overflow",
        IntrinsicSMulWithOverflow "int_smul_with_overflow", IntrinsicUMulWithOverflow "int_umul_with_overflow",
        CmpEq "cmp_eq", CmpNe "cmp_ne", CmpSlt "cmp_slt", CmpSle "cmp_sle", CmpSgt "cmp_sgt", CmpSge "cmp_sge",
        CmpUlt "cmp_ult", CmpUle "cmp_ule", CmpUgt "cmp_ugt", CmpUge "cmp_uge",
        Trunc "trunc", ZExt "zext", SExt "sext",
        TruncOrBitCast "truncOrBitCast", ZExtOrBitCast "zextOrBitCast", SExtOrBitCast "sextOrBitCast",
        SToSCheckedTrunc "s_to_s_checked_trunc", SToUCheckedTrunc "s_to_u_checked_trunc",
        UToSCheckedTrunc "u_to_s_checked_trunc", UToUCheckedTrunc "u_to_u_checked_trunc",
        BitCast "bitcast", PtrToInt "ptrtoint", IntToPtr "inttoptr",
        CountLeadingZeros "int_ctlz", CountTrailingZeros "int_cttz", CountOnes "int_ctpop", ByteSwap "int_bswap",
        Expect "int_expect", IsConstant "int_is_constant", AssumeNonNegative "assumeNonNegative",
        AssumeAlignment "assumeAlignment", StringObjectOr "stringObjectOr",
        LiteralBitWidth "bitWidth", LiteralIsNegative "isNegative", LiteralWordAtIndex "wordAtIndex";
    PURE, [USE] =>
        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FRem "frem", FNeg "fneg",
        FCmpOeq "fcmp_oeq", FCmpOne "fcmp_one", FCmpOlt "fcmp_olt", FCmpOle "fcmp_ole", FCmpOgt "fcmp_ogt",
        FCmpOge "fcmp_oge", FCmpOrd "fcmp_ord", FCmpUeq "fcmp_ueq", FCmpUne "fcmp_une", FCmpUlt "fcmp_ult",
        FCmpUle "fcmp_ule", FCmpUgt "fcmp_ugt", FCmpUge "fcmp_uge", FCmpUno "fcmp_uno",
        FpExt "fpext", FpTrunc "fptrunc", FpToSi "fptosi", FpToUi "fptoui", SiToFp "sitofp", UiToFp "uitofp",
        IntToFpWithOverflow "itofp_with_overflow",
        FAbs "int_fabs", Sqrt "int_sqrt", Floor "int_floor", Ceil "int_ceil", RoundTowardZero "int_trunc",
        Round "int_round", RInt "int_rint", NearbyInt "int_nearbyint", CopySign "int_copysign", Fma "int_fma",
        Sin "int_sin", Cos "int_cos", Exp "int_exp", Exp2 "int_exp2", Log "int_log", Log2 "int_log2", Log10 "int_log10",
        ExtractElement "extractelement", InsertElement "insertelement", ShuffleVector "shufflevector", Select "select";
    PURE, [USE] =>
        SizeOf "sizeof", StrideOf "strideof", AlignOf "alignof", IsPod "ispod", IsBitwiseTakable "isbitwisetakable",
        IsConcrete "isConcrete", IsOptional "isOptional", CanBeClass "canBeClass", IsSameMetatype "is_same_metatype",
        AssertConfiguration "assert_configuration", GlobalStringTablePointer "globalStringTablePointer";
    PURE, [BITS] =>
        BuildDefaultActorExecutorRef "buildDefaultActorExecutorRef", BuildMainActorExecutorRef "buildMainActorExecutorRef",
        BuildOrdinarySerialExecutorRef "buildOrdinarySerialExecutorRef", BuildOrdinaryTaskExecutorRef "buildOrdinaryTaskExecutorRef",
        BuildComplexEqualitySerialExecutorRef "buildComplexEqualitySerialExecutorRef";
    READS, [READ] => GetEnumTag "getEnumTag";
    OTHER, [USE] =>
        Assume "assume", AssumeTrue "assumeTrue", OnFastPath "onFastPath", PoundAssert "poundAssert",
        StaticReport "staticReport", AddressOfRawLayout "addressOfRawLayout", GetCurrentExecutor "getCurrentExecutor",
        TargetOsVersionAtLeast "targetOSVersionAtLeast", Polymorphic "generic";
    OTHER, [IGNORE] => TsanInoutAccess "tsanInoutAccess", WillThrow "willThrow";
    OTHER, [CONSUME] => CowBufferForReading "COWBufferForReading", ConvertTaskToJob "convertTaskToJob";
    TRAPS, [USE] =>
        Trap "int_trap", CondFailMessage "condfail_message", Unreachable "unreachable",
        ConditionallyUnreachable "conditionallyUnreachable";
    WRITES, [INIT] => ZeroInitializer "zeroInitializer", PrepareInitialization "prepareInitialization";
    WRITES, [USE] =>
        MemCpy "int_memcpy", MemMove "int_memmove", MemSet "int_memset", InjectEnumTag "injectEnumTag",
        TakeArrayNoAlias "takeArrayNoAlias", TakeArrayFrontToBack "takeArrayFrontToBack", TakeArrayBackToFront "takeArrayBackToFront";
    COPIES, [USE] => CopyArray "copyArray";
    COPIES, [INIT, USE] => Copy "copy";
    DESTROYS, [USE] =>
        DestroyArray "destroyArray", AssignCopyArrayNoAlias "assignCopyArrayNoAlias", AssignTakeArray "assignTakeArray",
        AssignCopyArrayFrontToBack "assignCopyArrayFrontToBack", AssignCopyArrayBackToFront "assignCopyArrayBackToFront";
    ORDERS, [USE] =>
        AllocRaw "allocRaw", DeallocRaw "deallocRaw", AllocVector "allocVector", StackAlloc "stackAlloc",
        UnprotectedStackAlloc "unprotectedStackAlloc", StackDealloc "stackDealloc",
        AtomicLoad "atomicload", AtomicStore "atomicstore", AtomicRmw "atomicrmw", CmpXchg "cmpxchg", Fence "fence",
        InitializeDefaultActor "initializeDefaultActor", DestroyDefaultActor "destroyDefaultActor";
    ANYTHING, [USE] =>
        Once "once", OnceWithContext "onceWithContext", EndAsyncLet "endAsyncLet", EndAsyncLetLifetime "endAsyncLetLifetime",
        CancelAsyncTask "cancelAsyncTask", CreateTaskGroup "createTaskGroup", CreateTaskGroupWithFlags "createTaskGroupWithFlags",
        DestroyTaskGroup "destroyTaskGroup", ErrorInMain "errorInMain", UnexpectedError "unexpectedError";
    ANYTHING, [ESCAPE] => StartAsyncLet "startAsyncLet";
    ANYTHING, [LEND] => StartAsyncLetWithLocalBuffer "startAsyncLetWithLocalBuffer";
    ANYTHING, [CONSUME] => CreateAsyncTask "createAsyncTask";
    ANYTHING, [USE, CONSUME] =>
        ResumeNonThrowingContinuationReturning "resumeNonThrowingContinuationReturning",
        ResumeThrowingContinuationReturning "resumeThrowingContinuationReturning",
        ResumeThrowingContinuationThrowing "resumeThrowingContinuationThrowing";
}

impl Builtin {
    /// Whether it stands for one of LLVM's, which know nothing of references.
    fn is_intrinsic(self) -> bool {
        self != Self::Expect && self.stem().starts_with("int_")
    }

    /// The ownership of its result, unless that is trivial.
    pub(super) fn result_ownership(self) -> Ownership {
        match self {
            Self::CowBufferForReading | Self::CreateAsyncTask | Self::ZeroInitializer => {
                Ownership::Owned
            }
            _ => Ownership::None,
        }
    }
}
