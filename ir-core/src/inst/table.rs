//! The instruction table. A row reads:
//!
//! ```text
//! Name mnemonic "syntax" (field: Kind = ROLE, …) -> Arity(type_rule, OWNERSHIP), EFFECTS, TRAITS;
//! ```
//!
//! The notation of the syntax is in `syntax.rs`, the kinds of field in `field.rs`, and the names
//! in the other columns in `roles.rs`, `result_types.rs`, `result_ownership.rs` and `effects.rs`.

use super::effects::rules::*;
use super::field::*;
use super::result_ownership::rules::*;
use super::result_types::{TypeRule, rules::*};
use super::roles::rules::*;
use super::row::{inserted, instructions};
use super::{Arity, Flags, InstSpec, InstView, Row, Traits};
use crate::{Cursor, Function, InstId};

instructions! {
    // Allocation

    /// Makes an uninitialized slot on the stack.
    AllocStack alloc_stack "[dynamic_lifetime lexical var_decl moveable_value_debuginfo] {ty}{?, {variable}?}"
        (ty: Lowered, variable: Opt<Variable>) -> One(written_address, NONE), ALLOCATES;
    /// Makes room on the stack for a number of elements.
    AllocVector alloc_vector "{ty}, {capacity}" (capacity: Value = TRIVIAL, ty: Lowered) -> One(written_address, NONE), ALLOCATES;
    /// Makes an uninitialized pack on the stack.
    AllocPack alloc_pack "{ty}" (ty: Lowered) -> One(written_address, NONE), ALLOCATES;
    /// Marks that the next instruction may put pack metadata on the stack.
    AllocPackMetadata alloc_pack_metadata "{ty}" (ty: Lowered) -> One(written_address, NONE), OTHER, LOWERED;
    /// Makes an instance of a class, with uninitialized fields.
    AllocRef alloc_ref "[bare objc stack] {counts:tail}{ty}"
        (counts: Values = TRIVIAL, tail: TailTypes, ty: Lowered) -> One(written, OWNED), ALLOCATES;
    /// Makes an instance of the class that a metatype names.
    AllocRefDynamic alloc_ref_dynamic "[objc stack] {counts:tail}{metatype}, {ty}"
        (metatype: Value = TRIVIAL, counts: Values = TRIVIAL, tail: TailTypes, ty: Lowered) -> One(written, OWNED), ALLOCATES;
    /// Makes a counted box with uninitialized contents.
    AllocBox alloc_box "[dynamic_lifetime reflection pointer_escape moveable_value_debuginfo] {ty}{?, {variable}?}"
        (ty: Lowered, variable: Opt<Variable>) -> One(written, OWNED), ALLOCATES;
    /// Makes a boxed existential with room for one concrete type.
    AllocExistentialBox alloc_existential_box "{ty}, ${concrete}" (ty: Lowered, concrete: Formal) -> One(written, OWNED), ALLOCATES;
    /// Makes room for a value in a fixed-size buffer.
    AllocValueBuffer alloc_value_buffer "{ty} in {buffer}" (buffer: Value = ESCAPES, ty: Lowered) -> One(written_address, NONE), WRITES, SWIFT_5;
    /// Makes the storage of a global.
    AllocGlobal alloc_global "{global}" (global: Symbol), OTHER;
    /// Frees the newest stack slot, or a closure on the stack.
    DeallocStack dealloc_stack "{slot}" (slot: Value = FREES), DEALLOCATES, POPS;
    /// Frees a pack.
    DeallocPack dealloc_pack "{pack}" (pack: Value = FREES), DEALLOCATES, POPS;
    /// Frees pack metadata.
    DeallocPackMetadata dealloc_pack_metadata "{marker}" (marker: Value = FREES), DEALLOCATES, POPS | LOWERED;
    /// Frees the stack space of an object that is dead already.
    DeallocStackRef dealloc_stack_ref "{object}" (object: Value = MENTION), DEALLOCATES, POPS;
    /// Frees an object whose fields have been destroyed.
    DeallocRef dealloc_ref "[stack] {object}" (object: Value = CONSUME), DEALLOCATES;
    /// Frees an object whose initializer failed, destroying the fields of its subclasses.
    DeallocPartialRef dealloc_partial_ref "{object}, {metatype}" (object: Value = CONSUME, metatype: Value = TRIVIAL), RELEASES;
    /// Frees a box whose contents are uninitialized.
    DeallocBox dealloc_box "[dead_end] {cell}" (cell: Value = CONSUME), DEALLOCATES;
    /// Frees a boxed existential whose contents are uninitialized.
    DeallocExistentialBox dealloc_existential_box "{cell}, ${concrete}" (cell: Value = CONSUME, concrete: Formal), DEALLOCATES;
    /// Frees the room in a fixed-size buffer.
    DeallocValueBuffer dealloc_value_buffer "{ty} in {buffer}" (buffer: Value = ESCAPES, ty: Lowered), WRITES, SWIFT_5;
    /// The address of a field of a box.
    ProjectBox project_box "{cell}, {index}" (cell: Value = POINTER_ESCAPE, index: Index) -> One(box_field, NONE), PURE;
    /// The address of the contents of a boxed existential.
    ProjectExistentialBox project_existential_box "{ty} in {cell}" (cell: Value = POINTER_ESCAPE, ty: Lowered) -> One(written_address, NONE), PURE;
    /// The address of the value in a fixed-size buffer.
    ProjectValueBuffer project_value_buffer "{ty} in {buffer}" (buffer: Value = ESCAPES, ty: Lowered) -> One(written_address, NONE), READS, SWIFT_5;

    // Debugging and profiling

    /// Ties a value, or the memory at an address, to a source variable.
    DebugValue debug_value "[poison moveable_value_debuginfo trace] {value}{?, {variable}?}"
        (value: Value = DESCRIBE, variable: Opt<Variable>), PURE, DEBUG;
    /// Ties the memory at an address to a source variable.
    DebugValueAddr debug_value_addr "{address}{?, {variable}?}" (address: Value = DESCRIBE, variable: Opt<Variable>), PURE, DEBUG | SWIFT_5;
    /// A place for the debugger to stop.
    DebugStep debug_step "" (), OTHER, DEBUG;
    /// Names a unit test of Swift's compiler.
    SpecifyTest specify_test "{arguments}" (arguments: Quoted), OTHER;
    /// Counts that this point was reached.
    IncrementProfilerCounter increment_profiler_counter "{index}, {function}, num_counters {count}, hash {hash}"
        (index: Index, function: Quoted, count: Index, hash: Int), WRITES;

    // Memory

    /// Reads a value from memory: copying it, taking it, or as plain bits. `[raw]` bits may be
    /// anything, even unwritten, and are only good for storing elsewhere.
    Load load "[take copy trivial raw volatile] {address}" (address: Value = LOADED) -> One(loaded, BY_LOAD_FLAG), OF_LOAD;
    /// Writes a value to memory: initializing it, replacing the old value, or as plain bits.
    /// Without ownership, `[assign]` retains the new value too.
    Store store "{source:bare} to [init assign trivial volatile] {destination}" (source: Value = CONSUME, destination: Value = STORED_TO), OF_STORE;
    /// Borrows the value in memory, which must not change until `end_borrow`.
    LoadBorrow load_borrow "[unchecked] {address}" (address: Value = READ) -> One(loaded, GUARANTEED), READS, OSSA | BEGINS_SCOPE;
    /// Lends a value to a stack slot until `end_borrow`; the result is the address to use.
    StoreBorrow store_borrow "{source:bare} to {destination}"
        (source: Value = LEND, destination: Value = INIT) -> One(last_operand, NONE), WRITES, OSSA | BEGINS_SCOPE;
    /// Borrows a value until `end_borrow`.
    BeginBorrow begin_borrow "[lexical pointer_escape var_decl fixed] {value}" (value: Value = BORROW) -> One(first_operand, GUARANTEED), OTHER, OSSA | BEGINS_SCOPE;
    /// Ends a borrow scope.
    EndBorrow end_borrow "{value}" (value: Value = END_SCOPE), OTHER, OSSA | ENDS_SCOPE;
    /// Names the values that keep a guaranteed block argument alive.
    BorrowedFrom borrowed "{value} from ({enclosing})"
        (value: Value = FORWARD_BORROWED, enclosing: Values = BORROW) -> One(first_operand, GUARANTEED), PURE, OSSA | SWIFT_6_1;
    /// Ends an owned value without destroying it.
    EndLifetime end_lifetime "{value}" (value: Value = CONSUME_OR_TAKE), OTHER, OSSA;
    /// Keeps a value alive up to here, on a path that never ends its lifetime.
    ExtendLifetime extend_lifetime "{value}" (value: Value = MENTION), OTHER, OSSA;
    /// Initializes or replaces the value in memory, as definite initialization will decide.
    Assign assign "{source:bare} to [init reassign reinit] {destination}" (source: Value = CONSUME, destination: Value = ESCAPES), RELEASES, RAW;
    /// Initializes a wrapped property or calls its setter.
    AssignByWrapper assign_by_wrapper "{source} to [init assign assign_wrapped_value] {destination}, init {initializer}, set {setter}"
        (source: Value = CONSUME_OR_TAKE, destination: Value = ESCAPES, initializer: Value = INSTANT, setter: Value = INSTANT), RELEASES, RAW;
    /// Calls a property's init accessor or its setter.
    AssignOrInit assign_or_init "[init set] {?[[assign={assigned}]] ?}{property}, self {instance}, value {source}, init {initializer}, set {setter}"
        (instance: Value = INSTANT_OR_ESCAPE, source: Value = CONSUME_OR_TAKE, initializer: Value = INSTANT, setter: Value = INSTANT, assigned: Opt<Index>, property: Property), RELEASES, RAW;
    /// Marks memory, or `self`, as not initialized yet.
    MarkUninitialized mark_uninitialized "[var rootself crossmodulerootself derivedself derivedselfonly delegatingself delegatingselfallocated out] {value}"
        (value: Value = FORWARD) -> One(first_operand, FORWARDED), OTHER, RAW;
    /// Marks that a function captures variables, which must be initialized.
    MarkFunctionEscape mark_function_escape "{variables}" (variables: Values = INSTANT_OR_ESCAPE), OTHER, RAW;
    /// Copies or moves the value at one address to another.
    CopyAddr copy_addr "[take] {source:bare} to [init] {destination}" (source: Value = COPIED_FROM, destination: Value = COPIED_TO), OF_COPY_ADDR;
    /// A `copy_addr` that the source asked for, and that the move checker leaves alone.
    ExplicitCopyAddr explicit_copy_addr "[take] {source:bare} to [init] {destination}" (source: Value = COPIED_FROM, destination: Value = COPIED_TO), OF_COPY_ADDR;
    /// A copy between addresses that the move checker must turn into a move.
    MarkUnresolvedMoveAddr mark_unresolved_move_addr "{source:bare} to {destination}" (source: Value = READ, destination: Value = INIT), WRITES, RAW;
    /// Destroys the value in memory.
    DestroyAddr destroy_addr "{address}" (address: Value = TAKE), RELEASES;
    /// Initializes or replaces a tuple in memory from its leaves.
    TupleAddrConstructor tuple_addr_constructor "[init assign] {destination} with ({elements})"
        (destination: Value = COPIED_TO, elements: Values = CONSUME_OR_TAKE), RELEASES, RAW;
    /// The address so many elements further on.
    IndexAddr index_addr "[stack_protection] {base}, {index}" (base: Value = PROJECT, index: Value = TRIVIAL) -> One(first_operand, NONE), PURE;
    /// The address of the next tail-allocated array, after so many elements of this one.
    TailAddr tail_addr "{base}, {count}, {ty}" (base: Value = PROJECT, count: Value = TRIVIAL, ty: Lowered) -> One(written_address, NONE), PURE;
    /// The pointer so many bytes further on.
    IndexRawPointer index_raw_pointer "{base}, {offset}" (base: Value = TRIVIAL, offset: Value = TRIVIAL) -> One(first_operand, NONE), PURE;
    /// Binds raw memory to a type, and gives a token for the old binding.
    BindMemory bind_memory "{base}, {count} to {ty}" (base: Value = TRIVIAL, count: Value = TRIVIAL, ty: Lowered) -> One(word, NONE), WRITES;
    /// Restores the binding that a token stands for.
    RebindMemory rebind_memory "{base} to {token}" (base: Value = TRIVIAL, token: Value = TRIVIAL) -> One(word, NONE), WRITES;
    /// Begins a formal access to memory, until `end_access`.
    BeginAccess begin_access "[init read modify deinit unknown static dynamic unsafe signed no_nested_conflict builtin] {address}"
        (address: Value = PROJECT) -> One(first_operand, NONE), OF_ACCESS, BEGINS_SCOPE;
    /// Ends a formal access.
    EndAccess end_access "[abort] {access}" (access: Value = TRIVIAL), OTHER, ENDS_SCOPE;
    /// Begins a formal access whose end is in another function.
    BeginUnpairedAccess begin_unpaired_access "[init read modify deinit unknown static dynamic unsafe signed no_nested_conflict builtin] {address}, {buffer}"
        (address: Value = ESCAPES, buffer: Value = ESCAPES) -> One(unit, NONE), OTHER;
    /// Ends the formal access that a buffer records.
    EndUnpairedAccess end_unpaired_access "[abort unknown static dynamic unsafe signed builtin] {buffer}" (buffer: Value = ESCAPES), OTHER;

    // Reference counting

    /// Adds a strong reference to an object.
    StrongRetain strong_retain "[nonatomic] {object}" (object: Value = INSTANT), RETAINS, PLAIN;
    /// Drops a strong reference to an object.
    StrongRelease strong_release "[nonatomic] {object}" (object: Value = INSTANT), RELEASES, PLAIN;
    /// Adds a reference to everything that a value holds.
    RetainValue retain_value "[nonatomic] {value}" (value: Value = INSTANT), RETAINS, PLAIN;
    /// Drops a reference to everything that a value holds.
    ReleaseValue release_value "[nonatomic] {value}" (value: Value = INSTANT), RELEASES, PLAIN;
    /// `retain_value` of the value in memory.
    RetainValueAddr retain_value_addr "[nonatomic] {address}" (address: Value = READ), RETAINS, PLAIN;
    /// `release_value` of the value in memory.
    ReleaseValueAddr release_value_addr "[nonatomic] {address}" (address: Value = TAKE), RELEASES, PLAIN;
    /// Hands a reference to the autorelease pool.
    AutoreleaseValue autorelease_value "[nonatomic] {value}" (value: Value = CONSUME), RELEASES;
    /// A retain that ownership does not follow.
    UnmanagedRetainValue unmanaged_retain_value "[nonatomic] {value}" (value: Value = INSPECT), RETAINS, OSSA;
    /// A release that ownership does not follow.
    UnmanagedReleaseValue unmanaged_release_value "[nonatomic] {value}" (value: Value = INSPECT), RELEASES, OSSA;
    /// An autorelease that ownership does not follow.
    UnmanagedAutoreleaseValue unmanaged_autorelease_value "[nonatomic] {value}" (value: Value = INSPECT), RELEASES, OSSA;
    /// An owned copy of a value.
    CopyValue copy_value "{value}" (value: Value = INSPECT) -> One(first_operand, OWNED), RETAINS, OSSA;
    /// A copy that the source asked for, and that the move checker leaves alone.
    ExplicitCopyValue explicit_copy_value "{value}" (value: Value = INSPECT) -> One(first_operand, OWNED), RETAINS, OSSA;
    /// Ends an owned value, which may run a deinitializer.
    DestroyValue destroy_value "[poison dead_end] {value}" (value: Value = CONSUME), RELEASES, OSSA;
    /// Ends one lifetime and begins another, such as that of a variable.
    MoveValue move_value "[allows_diagnostics lexical pointer_escape var_decl] {value}" (value: Value = CONSUME) -> One(first_operand, MOVED), OTHER, OSSA;
    /// A noncopyable value whose `deinit` will not run.
    DropDeinit drop_deinit "{value}" (value: Value = FORWARD) -> One(first_operand, FORWARDED), OTHER;
    /// Marks an object as being deinitialized.
    BeginDeallocRef begin_dealloc_ref "{object} of {allocation}" (object: Value = CONSUME, allocation: Value = MENTION) -> One(first_operand, OWNED), OTHER;
    /// Marks an object as being deinitialized.
    SetDeallocating set_deallocating "[nonatomic] {object}" (object: Value = INSTANT), OTHER, SWIFT_5;
    /// Marks that the `let` fields of an object are now initialized.
    EndInitLetRef end_init_let_ref "{object}" (object: Value = CONSUME) -> One(first_operand, OWNED), OTHER;
    /// Adds a strong reference through an unowned one, trapping if the object is dead.
    StrongRetainUnowned strong_retain_unowned "[nonatomic] {reference}" (reference: Value = INSTANT), RETAINS_OR_TRAPS, PLAIN;
    /// Adds an unowned reference.
    UnownedRetain unowned_retain "[nonatomic] {reference}" (reference: Value = INSTANT), RETAINS, PLAIN;
    /// Drops an unowned reference.
    UnownedRelease unowned_release "[nonatomic] {reference}" (reference: Value = INSTANT), RELEASES, PLAIN;
    /// A strong reference from an unowned one, trapping if the object is dead.
    StrongCopyUnownedValue strong_copy_unowned_value "{reference}" (reference: Value = INSPECT) -> One(referent, OWNED), RETAINS_OR_TRAPS;
    /// A strong reference from an unmanaged one.
    StrongCopyUnmanagedValue strong_copy_unmanaged_value "{reference}" (reference: Value = INSPECT) -> One(referent, OWNED), UPGRADES;
    /// An optional strong reference from a weak one.
    StrongCopyWeakValue strong_copy_weak_value "{reference}" (reference: Value = INSPECT) -> One(referent, OWNED), UPGRADES;
    /// An unowned reference to an object.
    UnownedCopyValue unowned_copy_value "{object}" (object: Value = INSTANT) -> One(unowned_storage, OWNED), RETAINS;
    /// A weak reference to an object.
    WeakCopyValue weak_copy_value "{object}" (object: Value = INSTANT) -> One(weak_storage, OWNED), RETAINS;
    /// Reads a weak reference from memory as an optional strong one.
    LoadWeak load_weak "[take] {address}" (address: Value = COPIED_FROM) -> One(referent, OWNED), OF_LOAD_REFERENCE;
    /// Writes a weak reference to memory.
    StoreWeak store_weak "{source:bare} to [init] {destination}" (source: Value = INSTANT, destination: Value = COPIED_TO), WRITES;
    /// Reads an unowned reference from memory as a strong one.
    LoadUnowned load_unowned "[take] {address}" (address: Value = COPIED_FROM) -> One(referent, OWNED), OF_LOAD_REFERENCE;
    /// Writes an unowned reference to memory.
    StoreUnowned store_unowned "{source:bare} to [init] {destination}" (source: Value = INSTANT, destination: Value = COPIED_TO), WRITES;
    /// Keeps a value, or the value in memory, alive up to here.
    FixLifetime fix_lifetime "{value}" (value: Value = INSTANT_OR_READ), OBSERVES;
    /// The same value, which is valid only while the base is alive.
    MarkDependence mark_dependence "[unresolved nonescaping] {value} on {base}"
        (value: Value = FORWARD, base: Value = DEPENDED_ON) -> One(first_operand, FORWARDED), OF_DEPENDENCE;
    /// Marks that the value in memory is valid only while the base is alive.
    MarkDependenceAddr mark_dependence_addr "[unresolved nonescaping] {address} on {base}" (address: Value = MODIFY, base: Value = DEPENDED_ON), WRITES, SWIFT_6_1;
    /// Whether the reference in memory is the only one to its object.
    IsUnique is_unique "{address}" (address: Value = MODIFY) -> One(int1, NONE), CHECKS_UNIQUENESS;
    /// Whether a buffer is uniquely referenced, and the buffer, which may be written if so.
    BeginCowMutation begin_cow_mutation "[native] {buffer}" (buffer: Value = CONSUME) -> Many(uniqueness_and_buffer, OWNED), CHECKS_UNIQUENESS;
    /// A buffer that is not written any more.
    EndCowMutation end_cow_mutation "[keep_unique] {buffer}" (buffer: Value = CONSUME) -> One(first_operand, OWNED), OTHER;
    /// Marks that a buffer in memory is not written any more.
    EndCowMutationAddr end_cow_mutation_addr "{address}" (address: Value = MODIFY), WRITES, SWIFT_6_1;
    /// Whether anything else refers to a closure.
    IsEscapingClosure is_escaping_closure "[objc] {closure}" (closure: Value = INSTANT) -> One(int1, NONE), CHECKS_UNIQUENESS;
    /// Destroys a closure, and says whether anything else referred to it.
    DestroyNotEscapedClosure destroy_not_escaped_closure "[objc] {closure}" (closure: Value = CONSUME) -> One(int1, NONE), RELEASES, SWIFT_6_1;
    /// A copy of an Objective-C block on the heap.
    CopyBlock copy_block "{block}" (block: Value = INSPECT) -> One(first_operand, OWNED), WRITES;
    /// A copy of a block that is checked not to escape.
    CopyBlockWithoutEscaping copy_block_without_escaping "{block} withoutEscaping {closure}"
        (block: Value = INSPECT, closure: Value = CONSUME) -> One(first_operand, OWNED), WRITES;
    /// The same value with another ownership, unchecked.
    UncheckedOwnershipConversion unchecked_ownership_conversion "{value}, {from} to {to}"
        (value: Value = CONVERTED, from: Kind, to: Kind) -> One(first_operand, AS_CONVERTED), OTHER, OSSA;
    /// A use that does nothing, for diagnostics.
    IgnoredUse ignored_use "{value}" (value: Value = INSPECT), OTHER, SWIFT_6_1;

    // The move checker

    /// A value that the move checker has yet to check.
    MarkUnresolvedNonCopyableValue mark_unresolved_non_copyable_value
        "[strict consumable_and_assignable no_consume_or_assign assignable_but_not_consumable initable_but_not_consumable] {value}"
        (value: Value = FORWARD) -> One(first_operand, FORWARDED), OTHER, RAW;
    /// An `inout` binding that has yet to be checked.
    MarkUnresolvedReferenceBinding mark_unresolved_reference_binding "[inout] {value}" (value: Value = FORWARD) -> One(first_operand, FORWARDED), OTHER, RAW;
    /// The same value, which may not be copied implicitly.
    CopyableToMoveOnlyWrapper copyable_to_moveonlywrapper "[owned guaranteed] {value}" (value: Value = REWRAPPED) -> One(move_only, BY_WRAPPER_FLAG), OTHER;
    /// The same value, which may be copied again.
    MoveOnlyWrapperToCopyable moveonlywrapper_to_copyable "[owned guaranteed] {value}" (value: Value = REWRAPPED) -> One(copyable, BY_WRAPPER_FLAG), OTHER;
    /// The same address, whose value may not be copied implicitly.
    CopyableToMoveOnlyWrapperAddr copyable_to_moveonlywrapper_addr "{address}" (address: Value = PROJECT) -> One(move_only, NONE), PURE;
    /// The same address, whose value may be copied again.
    MoveOnlyWrapperToCopyableAddr moveonlywrapper_to_copyable_addr "{address}" (address: Value = PROJECT) -> One(copyable, NONE), PURE;
    /// The same box, whose contents may be copied again.
    MoveOnlyWrapperToCopyableBox moveonlywrapper_to_copyable_box "{cell}" (cell: Value = FORWARD) -> One(copyable, FORWARDED), PURE;

    // Literals

    /// A function.
    FunctionRef function_ref "{function} : {ty}" (function: Symbol, ty: Lowered) -> One(written, NONE), PURE;
    /// The current replacement of a dynamically replaceable function.
    DynamicFunctionRef dynamic_function_ref "{function} : {ty}" (function: Symbol, ty: Lowered) -> One(written, NONE), PURE;
    /// The function that a replacement has replaced.
    PrevDynamicFunctionRef prev_dynamic_function_ref "{function} : {ty}" (function: Symbol, ty: Lowered) -> One(written, NONE), PURE;
    /// The address of a global.
    GlobalAddr global_addr "{global} : {ty}{? depends_on {token:bare}?}" (token: Opt<Value> = TRIVIAL, global: Symbol, ty: Lowered) -> One(written, NONE), PURE;
    /// A statically allocated object.
    GlobalValue global_value "[bare] {global} : {ty}" (global: Symbol, ty: Lowered) -> One(written, NONE), PURE;
    /// An integer.
    IntegerLiteral integer_literal "{ty}, {value}" (ty: Lowered, value: Int) -> One(written, NONE), PURE;
    /// A float, given by its bits in hexadecimal.
    FloatLiteral float_literal "{ty}, {bits}" (ty: Lowered, bits: Word) -> One(written, NONE), PURE;
    /// A pointer to constant text.
    StringLiteral string_literal "[utf8|utf16|bytes|objc_selector|oslog] {text}" (text: Quoted) -> One(raw_pointer, NONE), PURE;
    /// The null address, from which to compute an offset.
    BaseAddrForOffset base_addr_for_offset "{ty}" (ty: Lowered) -> One(written, NONE), PURE;
    /// Whether a weakly linked declaration is there at run time.
    HasSymbol has_symbol "{declaration}" (declaration: Method) -> One(int1, NONE), PURE;
    /// The number that a generic value parameter stands for.
    TypeValue type_value "{ty} for {parameter}" (ty: Lowered, parameter: Formal) -> One(written, NONE), PURE, SWIFT_6_1;
    /// A key path.
    KeyPath keypath "{ty}, {pattern}{? {substitutions}?}{? ({indices:bare})?}"
        (indices: Values = CAPTURED_INDEX, ty: Lowered, pattern: Pattern, substitutions: Substitutions) -> One(written, OWNED), WRITES;

    // Dynamic dispatch

    /// A method, by the vtable of an object or metatype.
    ClassMethod class_method "[volatile] {object}, {method}, {ty}" (object: Value = INSTANT, method: Method, ty: Lowered) -> One(written, NONE), PURE;
    /// A method of the superclass.
    SuperMethod super_method "[volatile] {object}, {method}, {ty}" (object: Value = INSTANT, method: Method, ty: Lowered) -> One(written, NONE), PURE;
    /// A method, by Objective-C message.
    ObjCMethod objc_method "{object}, {method}, {ty}" (object: Value = INSPECT, method: Method, ty: Lowered) -> One(written, NONE), PURE;
    /// A method of the superclass, by Objective-C message.
    ObjCSuperMethod objc_super_method "{object}, {method}, {ty}" (object: Value = INSPECT, method: Method, ty: Lowered) -> One(written, NONE), PURE;
    /// A protocol requirement, by the witness table of a type.
    WitnessMethod witness_method "[volatile] ${conforming}, {method}{?, {opened:typed}?} : {ty}"
        (opened: Opt<Value> = MENTION, conforming: Formal, method: Method, ty: Lowered) -> One(written, NONE), PURE;

    // Calls

    /// Calls a function.
    Apply apply "[nothrow noasync] {?[[callee_isolation={callee_isolation}]] ?}{?[[caller_isolation={caller_isolation}]] ?}{callee:bare}{substitutions}({args:bare}) : {callee_type}"
        (callee: Value = CALLEE, args: Values = ARGUMENT, substitutions: Substitutions, callee_type: Lowered, callee_isolation: Opt<Word>, caller_isolation: Opt<Word>)
        -> One(call_result, AS_RETURNED), ANYTHING, CALL;
    /// Runs a coroutine up to its yield; gives the yielded values and a token.
    BeginApply begin_apply "[nothrow noasync] {?[[callee_isolation={callee_isolation}]] ?}{?[[caller_isolation={caller_isolation}]] ?}{callee:bare}{substitutions}({args:bare}) : {callee_type}"
        (callee: Value = CALLEE, args: Values = ARGUMENT, substitutions: Substitutions, callee_type: Lowered, callee_isolation: Opt<Word>, caller_isolation: Opt<Word>)
        -> Many(yields_and_token, AS_YIELDED), ANYTHING, CALL | BEGINS_SCOPE;
    /// Resumes a coroutine, which runs to its end.
    EndApply end_apply "{token:bare}{? as {ty}?}" (token: Value = END_SCOPE, ty: Opt<Lowered>) -> One(written_or_unit, OWNED), ANYTHING, ENDS_SCOPE;
    /// Unwinds a coroutine.
    AbortApply abort_apply "{token:bare}" (token: Value = END_SCOPE), ANYTHING, ENDS_SCOPE;
    /// Makes a closure of a function and its last arguments.
    PartialApply partial_apply "[callee_guaranteed isolated_any on_stack] {callee:bare}{substitutions}({args:bare}) : {callee_type}"
        (callee: Value = CAPTURED, args: Values = CAPTURED, substitutions: Substitutions, callee_type: Lowered) -> One(closure, OWNED), OF_CLOSURE, CALL;
    /// Calls a function that the compiler provides.
    BuiltinCall builtin "{name}{substitutions}({args}) : {ty}"
        (args: Values = BUILTIN_ARGUMENT, name: BuiltinId, substitutions: Substitutions, ty: Lowered) -> One(written, OF_BUILTIN_RESULT), OF_BUILTIN;
    /// Wraps a function in a thunk that a later pass writes.
    Thunk thunk "[identity] {function:bare}{substitutions}() : {ty}"
        (function: Value = INSPECT, substitutions: Substitutions, ty: Lowered) -> One(not_inferred, OWNED), OTHER, SWIFT_6_1;

    // Error slots. A slot is an optional error, in memory or as a value.

    /// The slot that the caller has passed, which is empty.
    ErrorParameter error_parameter "{ty}" (ty: Lowered) -> One(written, NONE), OTHER, PLAIN | ERROR_SLOT;
    /// Calls a function with an empty slot, which it fills if it throws; the result is then undefined. A slot that is a value comes back as a second result.
    SlotApply slot_apply "[noasync] {callee:bare}{substitutions}({args:bare}) : {callee_type}, error_slot {slot}"
        (callee: Value = INSTANT, slot: Value = MODIFY, args: Values = INSTANT_OR_ESCAPE, substitutions: Substitutions, callee_type: Lowered)
        -> Many(result_and_slot, NONE), ANYTHING, PLAIN | ERROR_SLOT;

    // Metatypes

    /// The metatype of a type.
    Metatype metatype "{ty}" (ty: Lowered) -> One(written, NONE), PURE;
    /// The dynamic type of a value.
    ValueMetatype value_metatype "{ty}, {value}" (value: Value = INSTANT_OR_READ, ty: Lowered) -> One(written, NONE), READS_ADDRESS_OPERANDS;
    /// The dynamic type of the value inside an existential.
    ExistentialMetatype existential_metatype "{ty}, {value}" (value: Value = INSTANT_OR_READ, ty: Lowered) -> One(written, NONE), READS_ADDRESS_OPERANDS;
    /// The object of an Objective-C protocol.
    ObjCProtocol objc_protocol "{protocol} : {ty}" (protocol: Property, ty: Lowered) -> One(written, UNOWNED), PURE;

    // Aggregates

    /// A tuple.
    Tuple tuple "{?{ty} ?}{elements:tuple}" (elements: Values = FORWARD, ty: Opt<Lowered>) -> One(tuple_of_operands, FORWARDED), PURE;
    /// One element of a tuple.
    TupleExtract tuple_extract "{tuple}, {index}" (tuple: Value = FORWARD_BORROWED, index: Index) -> One(tuple_element, FORWARDED), PURE;
    /// The address of one element of a tuple.
    TupleElementAddr tuple_element_addr "{tuple}, {index}" (tuple: Value = PROJECT, index: Index) -> One(tuple_element, NONE), PURE;
    /// All the elements of a tuple.
    DestructureTuple destructure_tuple "{tuple}" (tuple: Value = FORWARD) -> Many(elements, FORWARDED), PURE;
    /// A struct.
    Struct r#struct "{ty} ({fields})" (fields: Values = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// One field of a struct.
    StructExtract struct_extract "{value}, {field}" (value: Value = FORWARD_BORROWED, field: Property) -> One(field, FORWARDED), PURE;
    /// The address of one field of a struct.
    StructElementAddr struct_element_addr "{address}, {field}" (address: Value = PROJECT, field: Property) -> One(field, NONE), PURE;
    /// All the fields of a struct.
    DestructureStruct destructure_struct "{value}" (value: Value = FORWARD) -> Many(elements, FORWARDED), PURE;
    /// A statically allocated object, with its fields and then its tail elements.
    Object object "{ty} ({elements:object})" (elements: Values = FORWARD, ty: Lowered, field_count: Index) -> One(written, NONE), PURE, INITIALIZER;
    /// A statically allocated run of elements.
    Vector vector "({elements})" (elements: Values = FORWARD) -> One(vector_of_operands, NONE), PURE, INITIALIZER;
    /// The address of the first element of a fixed array.
    VectorBaseAddr vector_base_addr "{array}" (array: Value = PROJECT) -> One(array_element, NONE), PURE, SWIFT_6_1;
    /// The address of a stored property of an object.
    RefElementAddr ref_element_addr "[immutable] {object}, {field}" (object: Value = INTERIOR, field: Property) -> One(field_address, NONE), PURE;
    /// The address of the first tail element of an object.
    RefTailAddr ref_tail_addr "[immutable] {object}, {ty}" (object: Value = INTERIOR, ty: Lowered) -> One(written_address, NONE), PURE;

    // Enums

    /// An enum of one case.
    Enum r#enum "{ty}, {case}{?, {payload}?}" (payload: Opt<Value> = FORWARD, ty: Lowered, case: Property) -> One(written, FORWARDED), PURE;
    /// The payload of an enum whose case is known.
    UncheckedEnumData unchecked_enum_data "{value}, {case}" (value: Value = FORWARD, case: Property) -> One(payload, FORWARDED), PURE;
    /// The address at which to initialize the payload of a case.
    InitEnumDataAddr init_enum_data_addr "{address}, {case}" (address: Value = PROJECT, case: Property) -> One(payload, NONE), PURE;
    /// Sets the case of an enum in memory, whose payload is in place.
    InjectEnumAddr inject_enum_addr "{address}, {case}" (address: Value = INIT, case: Property), WRITES;
    /// The address of the payload of an enum whose case is known. It may destroy the enum's tag.
    UncheckedTakeEnumDataAddr unchecked_take_enum_data_addr "{address}, {case}" (address: Value = PROJECT, case: Property) -> One(payload, NONE), OF_TAKE_PAYLOAD;
    /// One of several values, by the case of an enum.
    SelectEnum select_enum "{value}{results:select} : {ty}" (value: Value = INSTANT, results: Values = TRIVIAL, cases: Cases, ty: Lowered) -> One(written, NONE), PURE;
    /// One of several values, by the case of an enum in memory.
    SelectEnumAddr select_enum_addr "{address}{results:select} : {ty}" (address: Value = READ, results: Values = TRIVIAL, cases: Cases, ty: Lowered) -> One(written, NONE), READS;
    /// One of several values, by an integer.
    SelectValue select_value "{value}{cases:select_value} : {ty}" (value: Value = TRIVIAL, cases: Values = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE, SWIFT_5;

    // Existentials

    /// Prepares an existential in memory for a concrete type, and gives the address to initialize.
    InitExistentialAddr init_existential_addr "{address}, ${concrete}" (address: Value = PROJECT, concrete: Formal) -> One(concrete_address, NONE), WRITES;
    /// An opaque existential that holds a value.
    InitExistentialValue init_existential_value "{value}, ${concrete}, {ty}" (value: Value = CONSUME, concrete: Formal, ty: Lowered) -> One(written, OWNED), WRITES;
    /// A class existential that holds an object.
    InitExistentialRef init_existential_ref "{object:typed} : ${concrete}, {ty}" (object: Value = FORWARD, concrete: Formal, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// An existential metatype that holds a metatype.
    InitExistentialMetatype init_existential_metatype "{metatype}, {ty}" (metatype: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE;
    /// Undoes `init_existential_addr`, when there is no value inside.
    DeinitExistentialAddr deinit_existential_addr "{address}" (address: Value = ESCAPES), WRITES;
    /// Frees an opaque existential whose value has been taken.
    DeinitExistentialValue deinit_existential_value "{value}" (value: Value = CONSUME), WRITES;
    /// The address of the value inside an existential in memory.
    OpenExistentialAddr open_existential_addr "[immutable_access|mutable_access] {address} to {ty}" (address: Value = PROJECT, ty: Lowered) -> One(written, NONE), OF_OPEN_ADDRESS, OPENS;
    /// The value inside an opaque existential.
    OpenExistentialValue open_existential_value "{value} to {ty}" (value: Value = FORWARD_BORROWED, ty: Lowered) -> One(written, FORWARDED), READS, OPENS;
    /// The object inside a class existential.
    OpenExistentialRef open_existential_ref "{value} to {ty}" (value: Value = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE, OPENS;
    /// The metatype inside an existential metatype.
    OpenExistentialMetatype open_existential_metatype "{metatype} to {ty}" (metatype: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE, OPENS;
    /// The address of the value inside a boxed existential.
    OpenExistentialBox open_existential_box "{cell} to {ty}" (cell: Value = INTERIOR, ty: Lowered) -> One(written, NONE), READS, OPENS;
    /// The value inside a boxed existential.
    OpenExistentialBoxValue open_existential_box_value "{cell} to {ty}" (cell: Value = FORWARD_BORROWED, ty: Lowered) -> One(written, FORWARDED), READS, OPENS;

    // Blocks

    /// The address of what a block captures.
    ProjectBlockStorage project_block_storage "{storage}" (storage: Value = PROJECT) -> One(block_capture, NONE), PURE;
    /// Makes a block of its storage and the function to invoke.
    InitBlockStorageHeader init_block_storage_header "{storage}, invoke {function:bare}{substitutions} : {function_type}, type {ty}"
        (storage: Value = ESCAPES, function: Value = TRIVIAL, substitutions: Substitutions, ty: Lowered, function_type: Lowered) -> One(written, NONE), WRITES;

    // Packs

    /// How many elements a pack has.
    PackLength pack_length "${pack}" (pack: Formal) -> One(word, NONE), PURE;
    /// The index of a fixed element of a pack.
    ScalarPackIndex scalar_pack_index "{index} of ${pack}" (index: Index, pack: Formal) -> One(pack_index, NONE), PURE;
    /// The index of an element within a slice of a pack.
    PackPackIndex pack_pack_index "{start}, {index:bare} of ${pack}" (index: Value = TRIVIAL, start: Index, pack: Formal) -> One(pack_index, NONE), PURE;
    /// The index of an element of a pack, from a number.
    DynamicPackIndex dynamic_pack_index "{index:bare} of ${pack}" (index: Value = TRIVIAL, pack: Formal) -> One(pack_index, NONE), PURE;
    /// Defines the types of the elements at an index of some packs.
    OpenPackElement open_pack_element "{index:bare} of {signature} at {substitutions}, shape ${shape}, uuid {archetype}"
        (index: Value = TRIVIAL, signature: Signature, substitutions: Substitutions, shape: Formal, archetype: Quoted) -> One(token, NONE), PURE, OPENS;
    /// One element of a pack.
    PackElementGet pack_element_get "{index:bare} of {pack} as {ty}" (index: Value = TRIVIAL, pack: Value = ESCAPES, ty: Lowered) -> One(written, NONE), READS;
    /// Sets one element of a pack.
    PackElementSet pack_element_set "{value} into {index:bare} of {pack}" (value: Value = ESCAPES, index: Value = TRIVIAL, pack: Value = ESCAPES), WRITES;
    /// The address of the element of a tuple at a pack index.
    TuplePackElementAddr tuple_pack_element_addr "{index:bare} of {tuple} as {ty}" (index: Value = TRIVIAL, tuple: Value = ESCAPES, ty: Lowered) -> One(written, NONE), PURE;
    /// The element of a tuple at a pack index.
    TuplePackExtract tuple_pack_extract "{index:bare} of {tuple} as {ty}" (index: Value = TRIVIAL, tuple: Value = FORWARD_BORROWED, ty: Lowered) -> One(written, FORWARDED), PURE;

    // Unchecked conversions

    /// An object or metatype, as its superclass.
    Upcast upcast "{value} to {ty}" (value: Value = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// An address, as a pointer.
    AddressToPointer address_to_pointer "[stack_protection] {address} to {ty}" (address: Value = ESCAPES, ty: Lowered) -> One(written, NONE), PURE;
    /// A pointer, as an address.
    PointerToAddress pointer_to_address "{pointer} to [strict invariant] {?[[align={alignment}]] ?}{ty}"
        (pointer: Value = TRIVIAL, ty: Lowered, alignment: Opt<Int>) -> One(written, NONE), PURE;
    /// A reference, as one of another class.
    UncheckedRefCast unchecked_ref_cast "{value} to {ty}" (value: Value = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// Moves a reference between addresses of different types.
    UncheckedRefCastAddr unchecked_ref_cast_addr "{source_type} in {source} to {target_type} in {destination}"
        (source: Value = TAKE, destination: Value = INIT, source_type: Formal, target_type: Formal), WRITES;
    /// An address, as one of another type.
    UncheckedAddrCast unchecked_addr_cast "{address} to {ty}" (address: Value = PROJECT, ty: Lowered) -> One(written, NONE), PURE;
    /// The bits of a value, as a trivial type.
    UncheckedTrivialBitCast unchecked_trivial_bit_cast "{value} to {ty}" (value: Value = BITS, ty: Lowered) -> One(written, NONE), PURE;
    /// The bits of a value, as an unowned value of another type.
    UncheckedBitwiseCast unchecked_bitwise_cast "{value} to {ty}" (value: Value = POINTER_ESCAPE, ty: Lowered) -> One(written, UNOWNED), PURE;
    /// A value, as another type of the same layout.
    UncheckedValueCast unchecked_value_cast "{value} to {ty}" (value: Value = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// A reference, as a pointer.
    RefToRawPointer ref_to_raw_pointer "{value} to {ty}" (value: Value = BITS, ty: Lowered) -> One(written, NONE), PURE;
    /// A pointer, as a reference that something else keeps alive.
    RawPointerToRef raw_pointer_to_ref "{pointer} to {ty}" (pointer: Value = TRIVIAL, ty: Lowered) -> One(written, UNOWNED), PURE;
    /// A strong reference, as an unowned one, without counting.
    RefToUnowned ref_to_unowned "{value} to {ty}" (value: Value = POINTER_ESCAPE, ty: Lowered) -> One(written, UNOWNED), PURE;
    /// An unowned reference, as a strong one, without counting.
    UnownedToRef unowned_to_ref "{value} to {ty}" (value: Value = POINTER_ESCAPE, ty: Lowered) -> One(written, UNOWNED), PURE;
    /// A strong reference, as an unmanaged one.
    RefToUnmanaged ref_to_unmanaged "{value} to {ty}" (value: Value = POINTER_ESCAPE, ty: Lowered) -> One(written, NONE), PURE;
    /// An unmanaged reference, as a strong one, without counting.
    UnmanagedToRef unmanaged_to_ref "{value} to {ty}" (value: Value = TRIVIAL, ty: Lowered) -> One(written, UNOWNED), PURE;
    /// A function, as a type that is called in the same way.
    ConvertFunction convert_function "{value} to [without_actually_escaping] {ty}" (value: Value = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// A closure, as one that does not escape and does not keep its context alive.
    ConvertEscapeToNoEscape convert_escape_to_noescape "[not_guaranteed escaped] {value} to {ty}" (value: Value = POINTER_ESCAPE, ty: Lowered) -> One(written, OWNED), PURE;
    /// A function without context, as a closure.
    ThinToThickFunction thin_to_thick_function "{function} to {ty}" (function: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE;
    /// A function without context, as a pointer.
    ThinFunctionToPointer thin_function_to_pointer "{function} to {ty}" (function: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE, SWIFT_5;
    /// A pointer, as a function without context.
    PointerToThinFunction pointer_to_thin_function "{pointer} to {ty}" (pointer: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE, SWIFT_5;
    /// Whether a bridge object is an Objective-C object, and whether it is a tagged pointer.
    ClassifyBridgeObject classify_bridge_object "{value}" (value: Value = INSTANT) -> One(two_bits, NONE), PURE;
    /// Plain bits, as a bridge object.
    ValueToBridgeObject value_to_bridge_object "{value}" (value: Value = BITS) -> One(bridge_object, UNOWNED), PURE;
    /// A reference and spare bits, as a bridge object.
    RefToBridgeObject ref_to_bridge_object "{value}, {bits}" (value: Value = FORWARD, bits: Value = TRIVIAL) -> One(bridge_object, FORWARDED), PURE;
    /// The reference in a bridge object.
    BridgeObjectToRef bridge_object_to_ref "{value} to {ty}" (value: Value = FORWARD, ty: Lowered) -> One(written, FORWARDED), PURE;
    /// The bits of a bridge object.
    BridgeObjectToWord bridge_object_to_word "{value} to {ty}" (value: Value = BITS, ty: Lowered) -> One(written, NONE), PURE;
    /// A Swift metatype, as an Objective-C one.
    ThickToObjCMetatype thick_to_objc_metatype "{metatype} to {ty}" (metatype: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE;
    /// An Objective-C metatype, as a Swift one.
    ObjCToThickMetatype objc_to_thick_metatype "{metatype} to {ty}" (metatype: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE;
    /// An Objective-C metatype, as an object.
    ObjCMetatypeToObject objc_metatype_to_object "{metatype} to {ty}" (metatype: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE;
    /// An Objective-C existential metatype, as an object.
    ObjCExistentialMetatypeToObject objc_existential_metatype_to_object "{metatype} to {ty}" (metatype: Value = TRIVIAL, ty: Lowered) -> One(written, NONE), PURE;

    // Checked conversions and traps

    /// A value as another type, trapping if it is not one.
    UnconditionalCheckedCast unconditional_checked_cast "[prohibit_isolated_conformances] {value} to {target_type}"
        (value: Value = FORWARD, target_type: Formal) -> One(concrete, FORWARDED), TRAPS;
    /// Moves the value in memory to another type, trapping if it is not one.
    UnconditionalCheckedCastAddr unconditional_checked_cast_addr "[prohibit_isolated_conformances] {source_type} in {source} to {target_type} in {destination}"
        (source: Value = TAKE, destination: Value = INIT, source_type: Formal, target_type: Formal), ANYTHING;
    /// An opaque value as another type, trapping if it is not one.
    UnconditionalCheckedCastValue unconditional_checked_cast_value "{source_type} in {value} to {target_type}"
        (value: Value = CONSUME, source_type: Formal, target_type: Formal) -> One(concrete, OWNED), ANYTHING, SWIFT_5;
    /// Traps if the condition holds.
    CondFail cond_fail "{condition}{?, {message}?}" (condition: Value = TRIVIAL, message: Opt<Quoted>), TRAPS;

    // Concurrency

    /// Begins a suspension, and gives the continuation that ends it.
    GetAsyncContinuation get_async_continuation "[throws] {resumed}" (resumed: Formal) -> One(continuation, NONE), OTHER;
    /// Begins a suspension whose result arrives in memory.
    GetAsyncContinuationAddr get_async_continuation_addr "[throws] {resumed}, {buffer}" (buffer: Value = ESCAPES, resumed: Formal) -> One(continuation, NONE), WRITES;
    /// Goes on running on the executor of an actor.
    HopToExecutor hop_to_executor "[mandatory] {executor}" (executor: Value = INSTANT), ANYTHING;
    /// The executor of an actor.
    ExtractExecutor extract_executor "{actor}" (actor: Value = POINTER_ESCAPE) -> One(executor, NONE), READS;
    /// The actor that an `@isolated(any)` function is isolated to.
    FunctionExtractIsolation function_extract_isolation "{function}" (function: Value = FORWARD_BORROWED) -> One(optional_actor, FORWARDED), PURE;
    /// Tells region isolation that the operands belong together.
    MergeIsolationRegion merge_isolation_region "{values}" (values: Values = INSTANT_OR_READ), OTHER, OSSA | SWIFT_6_1;

    // Differentiation

    /// A function bundled with its derivatives.
    DifferentiableFunction differentiable_function "[[parameters {parameters}]] [[results {results}]] {original}{? with_derivative {{{derivatives}}}?}"
        (original: Value = FORWARD, derivatives: Values = FORWARD, parameters: Indices, results: Indices) -> One(differentiable, FORWARDED), PURE;
    /// A function bundled with its transpose.
    LinearFunction linear_function "[[parameters {parameters}]] {original}{? with_transpose {transpose}?}"
        (original: Value = FORWARD, transpose: Opt<Value> = FORWARD, parameters: Indices) -> One(differentiable, FORWARDED), PURE;
    /// The original function or a derivative, from a bundle.
    DifferentiableFunctionExtract differentiable_function_extract "[original jvp vjp] {function}{? as {ty}?}"
        (function: Value = FORWARD_BORROWED, ty: Opt<Lowered>) -> One(extracted_function, FORWARDED), PURE;
    /// The original function or the transpose, from a bundle.
    LinearFunctionExtract linear_function_extract "[original transpose] {function}" (function: Value = FORWARD_BORROWED) -> One(extracted_function, FORWARDED), PURE;
    /// A derivative, from a differentiability witness.
    DifferentiabilityWitnessFunction differentiability_witness_function
        "[jvp vjp transpose] [[{mode}]] [[parameters {parameters}]] [[results {results}]] {?{signature} ?}{function} : {function_type}{? as {ty}?}"
        (mode: Word, parameters: Indices, results: Indices, signature: Opt<Signature>, function: Symbol, function_type: Lowered, ty: Opt<Lowered>)
        -> One(written_last, NONE), PURE;

    // Terminators

    /// Is never reached.
    Unreachable unreachable "" (), PURE, TERMINATOR;
    /// Returns a value to the caller.
    Return r#return "{value}" (value: Value = RETURNED), PURE, TERMINATOR | EXIT;
    /// Throws an error to the caller.
    Throw throw "{error}" (error: Value = HAND_OVER), PURE, TERMINATOR | EXIT;
    /// Throws the error that is in the function's indirect error result.
    ThrowAddr throw_addr "" (), PURE, TERMINATOR | EXIT;
    /// Throws the error in a slot, or returns a value if the slot is empty.
    SlotReturn slot_return "{value}, error_slot {slot}" (value: Value = INSTANT, slot: Value = READ), READS, TERMINATOR | EXIT | PLAIN | ERROR_SLOT;
    /// Ends a coroutine that its caller has aborted.
    Unwind unwind "" (), PURE, TERMINATOR | EXIT;
    /// Hands values to the caller of a coroutine, until it resumes or aborts it.
    Yield r#yield "{values:yield}, resume {resume}, unwind {unwind}" (values: Values = YIELDED, resume: Block, unwind: Block), ANYTHING, TERMINATOR;
    /// Goes to a block.
    Br br "{target}" (target: Branch = PHI_INPUT), PURE, TERMINATOR;
    /// Goes to one of two blocks, by a bit.
    CondBr cond_br "{condition:bare}, {on_true}, {on_false}" (condition: Value = TRIVIAL, on_true: Branch = PHI_INPUT, on_false: Branch), PURE, TERMINATOR;
    /// Goes to the block of the case that equals a value. One more block than cases is the default.
    SwitchValue switch_value "{value}{cases:switch_value}" (value: Value = TRIVIAL, cases: Values = TRIVIAL, targets: Blocks), PURE, TERMINATOR;
    /// Goes to the block of an enum's case, which gets the payload.
    SwitchEnum switch_enum "{value}{targets:switch}" (value: Value = FORWARD, cases: Cases, targets: Blocks), PURE, TERMINATOR;
    /// Goes to the block of the case of an enum in memory.
    SwitchEnumAddr switch_enum_addr "{address}{targets:switch}" (address: Value = READ, cases: Cases, targets: Blocks), READS, TERMINATOR;
    /// Goes to one of two blocks, by whether an Objective-C object has a method.
    DynamicMethodBr dynamic_method_br "{object}, {method}, {found}, {missing}" (object: Value = INSTANT, method: Method, found: Block, missing: Block), READS, TERMINATOR;
    /// Goes to one of two blocks, by whether a value is of a type.
    CheckedCastBr checked_cast_br "[exact prohibit_isolated_conformances] {?{source_type} in ?}{value} to {target_type}, {success}, {failure}"
        (value: Value = FORWARD, source_type: Opt<Formal>, target_type: Formal, success: Block, failure: Block), READS, TERMINATOR;
    /// Goes to one of two blocks, by whether an opaque value is of a type.
    CheckedCastValueBr checked_cast_value_br "{?{source_type} in ?}{value} to {target_type}, {success}, {failure}"
        (value: Value = CONSUME, source_type: Opt<Formal>, target_type: Formal, success: Block, failure: Block), ANYTHING, TERMINATOR | SWIFT_5;
    /// Goes to one of two blocks, by whether the value in memory could be cast into other memory.
    CheckedCastAddrBr checked_cast_addr_br
        "[prohibit_isolated_conformances] [take_always|take_on_success|copy_on_success] {source_type} in {source} to {target_type} in {destination}, {success}, {failure}"
        (source: Value = CAST_FROM, destination: Value = INIT_ON_SUCCESS, source_type: Formal, target_type: Formal, success: Block, failure: Block), ANYTHING, TERMINATOR;
    /// Calls a function, and goes to one block with its result or to another with its error.
    TryApply try_apply "[nothrow noasync] {?[[callee_isolation={callee_isolation}]] ?}{?[[caller_isolation={caller_isolation}]] ?}{callee:bare}{substitutions}({args:bare}) : {callee_type}, normal {normal}, error {error}"
        (callee: Value = CALLEE, args: Values = ARGUMENT, substitutions: Substitutions, callee_type: Lowered, callee_isolation: Opt<Word>, caller_isolation: Opt<Word>, normal: Block, error: Block),
        ANYTHING, TERMINATOR | CALL;
    /// Suspends until a continuation is resumed.
    AwaitAsyncContinuation await_async_continuation "{continuation}, resume {resume}{?, error {error}?}"
        (continuation: Value = TRIVIAL, resume: Block, error: Opt<Block>), ANYTHING, TERMINATOR;
}
