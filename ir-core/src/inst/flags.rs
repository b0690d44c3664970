//! The bracketed attributes of instructions and block arguments.

use crate::Ownership;
use crate::keyword::keyword_enum;

keyword_enum! {
    /// An attribute that is only present or absent.
    Flag {
        Abort = "abort",
        AllowsDiagnostics = "allows_diagnostics",
        Assign = "assign",
        AssignWrappedValue = "assign_wrapped_value",
        AssignableButNotConsumable = "assignable_but_not_consumable",
        Bare = "bare",
        Builtin = "builtin",
        Bytes = "bytes",
        CalleeGuaranteed = "callee_guaranteed",
        ConsumableAndAssignable = "consumable_and_assignable",
        Copy = "copy",
        CopyOnSuccess = "copy_on_success",
        CrossModuleRootSelf = "crossmodulerootself",
        DeadEnd = "dead_end",
        Deinit = "deinit",
        DelegatingSelf = "delegatingself",
        DelegatingSelfAllocated = "delegatingselfallocated",
        DerivedSelf = "derivedself",
        DerivedSelfOnly = "derivedselfonly",
        Dynamic = "dynamic",
        DynamicLifetime = "dynamic_lifetime",
        Escaped = "escaped",
        Exact = "exact",
        Fixed = "fixed",
        Guaranteed = "guaranteed",
        Identity = "identity",
        Immutable = "immutable",
        ImmutableAccess = "immutable_access",
        Init = "init",
        InitableButNotConsumable = "initable_but_not_consumable",
        Inout = "inout",
        Invariant = "invariant",
        IsolatedAny = "isolated_any",
        Jvp = "jvp",
        KeepUnique = "keep_unique",
        Lexical = "lexical",
        Mandatory = "mandatory",
        Modify = "modify",
        MoveableValueDebugInfo = "moveable_value_debuginfo",
        MutableAccess = "mutable_access",
        Native = "native",
        NoAsync = "noasync",
        NoConsumeOrAssign = "no_consume_or_assign",
        NoNestedConflict = "no_nested_conflict",
        NoThrow = "nothrow",
        NonAtomic = "nonatomic",
        NonEscaping = "nonescaping",
        NotGuaranteed = "not_guaranteed",
        ObjC = "objc",
        ObjCSelector = "objc_selector",
        OnStack = "on_stack",
        Original = "original",
        OsLog = "oslog",
        Out = "out",
        Owned = "owned",
        PointerEscape = "pointer_escape",
        Poison = "poison",
        ProhibitIsolatedConformances = "prohibit_isolated_conformances",
        Raw = "raw",
        Read = "read",
        Reassign = "reassign",
        Reflection = "reflection",
        Reinit = "reinit",
        RootSelf = "rootself",
        Set = "set",
        Signed = "signed",
        Stack = "stack",
        StackProtection = "stack_protection",
        Static = "static",
        Strict = "strict",
        Take = "take",
        TakeAlways = "take_always",
        TakeOnSuccess = "take_on_success",
        Throws = "throws",
        Trace = "trace",
        Transpose = "transpose",
        Trivial = "trivial",
        Unchecked = "unchecked",
        Unknown = "unknown",
        Unresolved = "unresolved",
        Unsafe = "unsafe",
        Utf8 = "utf8",
        Utf16 = "utf16",
        Var = "var",
        VarDecl = "var_decl",
        Vjp = "vjp",
        Volatile = "volatile",
        WithoutActuallyEscaping = "without_actually_escaping",
        /// On a block argument.
        ClosureCapture = "closureCapture",
        /// On a block argument.
        EagerMove = "_eagerMove",
        /// On a block argument.
        LexicalArgument = "_lexical",
        /// On a block argument.
        NoImplicitCopy = "noImplicitCopy",
        /// On a block argument.
        Reborrow = "reborrow",
    }
}

impl Flag {
    /// The flags that a block argument may have.
    pub const OF_ARGUMENTS: [Self; 6] = [
        Self::ClosureCapture,
        Self::EagerMove,
        Self::LexicalArgument,
        Self::NoImplicitCopy,
        Self::Reborrow,
        Self::PointerEscape,
    ];
}

/// The flags of one instruction or argument, in the order written, and the ownership that is
/// spelled out for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub(crate) slots: [Option<Flag>; Self::CAPACITY],
    /// `forwarding: @owned` on an instruction, or `@owned` on a block argument.
    pub ownership: Option<Ownership>,
}

impl Flags {
    /// How many flags one instruction can have.
    pub const CAPACITY: usize = 5;

    /// Whether `flag` is present.
    #[inline]
    pub fn has(self, flag: Flag) -> bool {
        self.slots.contains(&Some(flag))
    }

    /// Whether there are no flags.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.slots[0].is_none()
    }

    /// The flags, in order.
    pub fn iter(self) -> impl Iterator<Item = Flag> {
        self.slots.into_iter().flatten()
    }

    /// These flags and `flag`, unless there would be more than [`Self::CAPACITY`].
    pub fn try_with(mut self, flag: Flag) -> Option<Self> {
        if !self.has(flag) {
            *self.slots.iter_mut().find(|slot| slot.is_none())? = Some(flag);
        }
        Some(self)
    }

    /// These flags and `flag`.
    #[must_use]
    pub fn with(self, flag: Flag) -> Self {
        self.try_with(flag).expect("no instruction takes this many flags")
    }

    /// These flags without `flag`.
    #[must_use]
    pub fn without(self, flag: Flag) -> Self {
        Self { ownership: self.ownership, ..self.iter().filter(|&other| other != flag).collect() }
    }
}

impl FromIterator<Flag> for Flags {
    fn from_iter<I: IntoIterator<Item = Flag>>(flags: I) -> Self {
        flags.into_iter().fold(Self::default(), Self::with)
    }
}

impl From<Flag> for Flags {
    fn from(flag: Flag) -> Self {
        Self::default().with(flag)
    }
}

impl From<Ownership> for Flags {
    fn from(ownership: Ownership) -> Self {
        Self { ownership: Some(ownership), ..Self::default() }
    }
}
