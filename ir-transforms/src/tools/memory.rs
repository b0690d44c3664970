//! Loads, stores, copies and destroys, spelled as the function's ownership and the type demand.

use std::cell::OnceCell;
use std::sync::Arc;

use ir_analysis::{Aliasing, accessed_addresses};
use ir_core::inst::CopyAddr;
use ir_core::{
    Cursor, Editor, Flag, Flags, InstId, MemoryUse, Opcode, OperandOwnership, Ownership, ValueId,
    View,
};

/// The aliasing of a function, which is worked out when first asked for. It stays as it is then.
#[derive(Default)]
pub struct LazyAliasing(OnceCell<Arc<Aliasing>>);

impl LazyAliasing {
    /// The facts, about the same function each time.
    pub fn of(&self, view: View<'_>) -> &Aliasing {
        self.0.get_or_init(|| Aliasing::of(view))
    }
}

/// What a load leaves in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    /// The value, of which the load gives a copy.
    Copy,
    /// Nothing.
    Take,
}

/// What a store finds in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storing {
    /// Nothing.
    Init,
    /// A value, which it destroys.
    Assign,
}

fn is_trivial(cursor: &mut Cursor<'_, '_>, value: ValueId) -> bool {
    cursor.editor().types().is_trivial(cursor.function().ty(value).ty())
}

/// The flags of a load or store at `address`, which has `flag` unless the type is trivial.
fn qualified(cursor: &mut Cursor<'_, '_>, address: ValueId, flag: Flag) -> Flags {
    match (cursor.function().has_ownership(), is_trivial(cursor, address)) {
        (false, _) => Flags::default(),
        (true, true) => Flag::Trivial.into(),
        (true, false) => flag.into(),
    }
}

/// Loads a value that the caller must consume.
pub fn load(cursor: &mut Cursor<'_, '_>, address: ValueId, how: Loading) -> ValueId {
    let flag = if how == Loading::Take { Flag::Take } else { Flag::Copy };
    let flags = qualified(cursor, address, flag);
    let value = cursor.flags(flags).load(address);
    if how == Loading::Copy && !cursor.function().has_ownership() {
        copy(cursor, value);
    }
    value
}

/// Stores `value`, consuming it.
pub fn store(cursor: &mut Cursor<'_, '_>, value: ValueId, address: ValueId, how: Storing) {
    let flag = if how == Storing::Assign { Flag::Assign } else { Flag::Init };
    let flags = qualified(cursor, address, flag);
    let releases = how == Storing::Assign && flags.is_empty() && !is_trivial(cursor, address);
    let old = releases.then(|| cursor.load(address));
    cursor.flags(flags).store(value, address);
    old.into_iter().for_each(|old| destroy(cursor, old));
}

/// A value equal to `value` that the caller must consume.
pub fn copy(cursor: &mut Cursor<'_, '_>, value: ValueId) -> ValueId {
    if is_trivial(cursor, value) {
        value
    } else if cursor.function().has_ownership() {
        cursor.copy_value(value)
    } else {
        cursor.retain_value(value);
        value
    }
}

/// Consumes `value`, if there is anything to consume.
pub fn destroy(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    if !cursor.function().has_ownership() {
        if !is_trivial(cursor, value) {
            cursor.release_value(value);
        }
    } else if cursor.function().ownership(value) != Ownership::None {
        cursor.destroy_value(value);
    }
}

/// Replaces a `copy_addr` of a loadable type by a load and a store.
pub fn lower_copy_addr(editor: &mut Editor<'_>, copy: CopyAddr) {
    let flags = editor.flags(copy.id);
    let loading = if flags.has(Flag::Take) { Loading::Take } else { Loading::Copy };
    let storing = if flags.has(Flag::Init) { Storing::Init } else { Storing::Assign };
    let mut cursor = editor.before(copy.id);
    let value = load(&mut cursor, copy.source, loading);
    store(&mut cursor, value, copy.destination, storing);
    editor.erase(copy.id);
}

/// Whether the borrow `scope` is passed to a phi, which then has to end it.
pub fn is_reborrowed(view: View<'_>, scope: ValueId) -> bool {
    view.uses(scope).any(|operand| view.operand_ownership(operand) == OperandOwnership::Reborrow)
}

/// Whether `inst` may read the memory at `address`, or is only valid if that holds a value, as a
/// call is that never looks at its argument.
pub fn may_need_value(view: View<'_>, aliasing: &Aliasing, inst: InstId, address: ValueId) -> bool {
    let expects_value = |(operand, usage)| {
        !matches!(usage, MemoryUse::Init | MemoryUse::InitOnSuccess | MemoryUse::InitOnError)
            && aliasing.may_alias(view, view.value(operand), address)
    };
    // An injection finds its payload in place, and a described variable must have a value.
    let implies_value = view.opcode(inst) == Opcode::InjectEnumAddr
        || view.opcode(inst) == Opcode::DebugValue && view.has_ownership();
    let is_implied = || {
        let other = view.operand(inst, 0);
        view.ty(other).is_address() && aliasing.may_alias(view, other, address)
    };
    implies_value && is_implied()
        || aliasing.may_read(view, inst, address)
        || accessed_addresses(view, inst).any(expects_value)
}
