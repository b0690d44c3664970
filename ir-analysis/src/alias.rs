//! Whether two addresses may overlap, and what an instruction may do to an address or a value.

use std::sync::Arc;

use ir_core::types::Convention;
use ir_core::{
    Analysis, Attribute, Changes, Effects, Flag, FunctionFlag, InstId, MemoryUse, Opcode, ValueId,
    View, inst,
};

use crate::access::{is_allocation, points_to_memory};
use crate::contents::types_may_overlap;
use crate::effects::{Behavior, BodyFacts, Exposure, Flow, READ_WRITE, allowed_by};
use crate::{Accesses, Escape, FunctionEffects, Overlap, SideEffects, Storage, accessed_addresses};

/// Aliasing within one function: by storage, by path, by escape and by type.
///
/// Each question takes time in proportion to the operands of the instruction asked about. The
/// answers stay true across edits that give no value or address a new way to escape.
#[derive(Debug)]
pub struct Aliasing {
    effects: Arc<SideEffects>,
    facts: BodyFacts,
    flow: Flow,
}

/// Answers [`Aliasing::is_deinit_barrier`] alone, and so need not know what escapes.
#[derive(Debug)]
pub struct DeinitBarriers {
    effects: Arc<SideEffects>,
    facts: BodyFacts,
}

impl DeinitBarriers {
    /// The barriers in `view`.
    pub fn of(view: View<'_>) -> Self {
        Self { effects: view.module.analysis(), facts: BodyFacts::new(view) }
    }

    /// Whether `inst` is one.
    pub fn include(&self, view: View<'_>, inst: InstId) -> bool {
        let of_callee = &|callee| self.effects.of_callee(callee);
        Behavior { view, facts: &self.facts, of_callee }.is_deinit_barrier(inst)
    }
}

/// Private, since the function's cache does not know when a callee has changed.
struct Cached(Arc<Aliasing>);

impl Analysis for Cached {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(view: View<'_>) -> Self {
        Self(Aliasing::compute(view, view.module.analysis()))
    }
}

impl Aliasing {
    /// The aliasing in `view`, which is cached until the function or the module's effects change.
    pub fn of(view: View<'_>) -> Arc<Self> {
        let (effects, cached) = (view.module.analysis::<SideEffects>(), view.analysis::<Cached>());
        if Arc::ptr_eq(&effects, &cached.0.effects) {
            cached.0.clone()
        } else {
            Self::compute(view, effects)
        }
    }

    fn compute(view: View<'_>, effects: Arc<SideEffects>) -> Arc<Self> {
        let facts = BodyFacts::new(view);
        let flow = Flow::new(Behavior {
            view,
            facts: &facts,
            of_callee: &|callee| effects.of_callee(callee),
        });
        Arc::new(Self { effects, facts, flow })
    }

    fn with_behavior<'s, T>(
        &'s self,
        view: View<'_>,
        ask: impl FnOnce(Behavior<'_, 's>) -> T,
    ) -> T {
        ask(Behavior {
            view,
            facts: &self.facts,
            of_callee: &|callee| self.effects.of_callee(callee),
        })
    }

    /// The storage and path of each address.
    pub fn accesses(&self) -> &Accesses {
        &self.facts.accesses
    }

    /// What `call` may do, unless it may do anything. The first parameters are its arguments.
    pub fn call_effects(&self, view: View<'_>, call: InstId) -> Option<&FunctionEffects> {
        self.with_behavior(view, |behavior| behavior.summary(behavior.call_of(call)?))
    }

    /// Where the references in `value` may end up. For a stack slot, those that it holds.
    pub fn escape(&self, value: ValueId) -> Escape {
        self.flow.escape(value)
    }

    /// Whether the memory at `address` can be reached only by way of addresses and references
    /// that the function has in sight: a slot, exclusive argument or new object that never escapes.
    pub fn is_private(&self, view: View<'_>, address: ValueId) -> bool {
        match self.accesses().storage(address) {
            Storage::Stack(slot) => self.flow.exposure(slot) == Exposure::None,
            storage @ Storage::Argument(parameter) => {
                storage.is_exclusive_argument(view)
                    && self.flow.exposure(parameter) == Exposure::None
            }
            storage => storage.object().is_some_and(|object| self.is_private_object(view, object)),
        }
    }

    fn is_private_object(&self, view: View<'_>, object: ValueId) -> bool {
        is_allocation(view, object) && self.flow.escape(object) != Escape::Global
    }

    /// How the memory at two addresses is related.
    pub fn alias(&self, view: View<'_>, first: ValueId, second: ValueId) -> Overlap {
        let overlap = self.accesses().overlap(view, first, second);
        let (one, other) = (self.accesses().of(first), self.accesses().of(second));
        if overlap != Overlap::Unknown || one.storage == other.storage {
            return overlap;
        }
        let types = one.typed_as.zip(other.typed_as);
        let are_apart = !self.may_share_storage(view, first, second)
            || types.is_some_and(|(one, other)| !types_may_overlap(view.types(), one, other));
        if are_apart { Overlap::Disjoint } else { Overlap::Unknown }
    }

    /// Whether the memory at two addresses may overlap.
    pub fn may_alias(&self, view: View<'_>, first: ValueId, second: ValueId) -> bool {
        self.alias(view, first, second) != Overlap::Disjoint
    }

    fn may_share_storage(&self, view: View<'_>, first: ValueId, second: ValueId) -> bool {
        let storage = |address| Some(self.accesses().known(address)?.storage);
        // An address that an edit has added may be derived from anything.
        let Some((one, other)) = storage(first).zip(storage(second)) else { return true };
        if one == other || one.is_distinct_from(view, other) {
            return one == other;
        }
        let are_connected =
            one.object().zip(other.object()).is_some_and(|(a, b)| self.flow.are_connected(a, b));
        are_connected || !(self.is_private(view, first) || self.is_private(view, second))
    }

    /// Whether `inst` may read the memory at `address`.
    pub fn may_read(&self, view: View<'_>, inst: InstId, address: ValueId) -> bool {
        self.effects_on(view, inst, address).contains(Effects::READ)
    }

    /// Whether `inst` may write, deinitialize or free the memory at `address`.
    pub fn may_write(&self, view: View<'_>, inst: InstId, address: ValueId) -> bool {
        self.effects_on(view, inst, address).contains(Effects::WRITE)
    }

    /// Which of [`Effects::READ`] and [`Effects::WRITE`] `inst` may have on the memory at `address`.
    /// The markers of a scope count as the access that they enclose, so that none moves out of it.
    pub fn effects_on(&self, view: View<'_>, inst: InstId, address: ValueId) -> Effects {
        let mut effects = match scope_access(view, inst) {
            Some((accessed, effects)) if self.may_alias(view, accessed, address) => effects,
            _ => Effects::empty(),
        };
        self.with_behavior(view, |behavior| {
            let source = behavior.call_of(inst).unwrap_or(inst);
            let is_reachable = self.is_reachable_from(view, source, address);
            let mut on_objects = Effects::empty();
            let ambient = behavior.describe(inst, |value, own| {
                let is_memory = points_to_memory(view, value);
                on_objects |= if is_memory { own & Effects::RELEASE } else { own };
                if is_memory && self.may_touch(view, inst, value, address) {
                    effects |= own;
                }
            });
            let may_be_in_object =
                !matches!(self.accesses().storage(address), Storage::Stack(_) | Storage::Global(_));
            if is_reachable {
                effects |= ambient.effects;
            }
            if is_reachable && may_be_in_object {
                // Even a release that runs no code may free the object.
                let frees = (on_objects | ambient.effects).contains(Effects::RELEASE);
                effects |= if frees { READ_WRITE } else { on_objects };
            }
        });
        for (operand, usage) in accessed_addresses(view, inst) {
            let takes = matches!(usage, MemoryUse::Take | MemoryUse::TakeOnSuccess);
            if takes && self.may_alias(view, view.value(operand), address) {
                effects |= Effects::WRITE;
            }
        }
        effects & if self.is_immutable(view, address) { Effects::READ } else { READ_WRITE }
    }

    /// Whether code that `inst` runs may get at `address` other than by being passed it.
    fn is_reachable_from(&self, view: View<'_>, inst: InstId, address: ValueId) -> bool {
        let object = self.accesses().storage(address).object();
        !self.is_private(view, address)
            || object.is_some_and(|object| self.is_given(view, inst, object))
    }

    /// Whether an operand of `inst` may hold a reference to the private `object`.
    fn is_given(&self, view: View<'_>, inst: InstId, object: ValueId) -> bool {
        view.operand_values(inst).any(|operand| {
            let holder = if view.ty(operand).is_address() {
                self.accesses().of(operand).base
            } else {
                operand
            };
            self.flow.are_connected(holder, object)
        })
    }

    /// Whether what `inst` does at its operand `value` may apply to the memory at `address`.
    fn may_touch(&self, view: View<'_>, inst: InstId, value: ValueId, address: ValueId) -> bool {
        // A builtin may go past the value that it is pointed to.
        let is_unbounded = view.opcode(inst) == Opcode::BuiltinCall;
        if is_unbounded {
            self.may_share_storage(view, value, address)
        } else {
            self.may_alias(view, value, address)
        }
    }

    /// Whether nothing writes to `address` while the function runs.
    pub fn is_immutable(&self, view: View<'_>, address: ValueId) -> bool {
        match self.accesses().storage(address) {
            Storage::Global(name) => view.module.find_global(name).is_some_and(|id| {
                let global = view.module.global(id);
                let properties = view.types().properties(global.ty.ty.ty());
                global.initializer.is_some()
                    && global.attributes.contains(&Attribute::Flag(FunctionFlag::Let))
                    && !allowed_by(Some(Convention::InGuaranteed), properties)
                        .contains(Effects::WRITE)
            }),
            storage @ Storage::Argument(parameter) => {
                let properties = view.types().properties(view.ty(parameter).ty());
                !allowed_by(storage.convention(view), properties).contains(Effects::WRITE)
            }
            storage => storage.is_literal(view),
        }
    }

    /// Whether `inst` may drop a reference to an object that `value` refers to.
    pub fn may_release(&self, view: View<'_>, inst: InstId, value: ValueId) -> bool {
        if view.types().is_trivial(view.ty(value).ty())
            || self.flow.owners(value) == Default::default()
        {
            return false;
        }
        let object = self.accesses().reference_root(view, value);
        self.with_behavior(view, |behavior| {
            let mut effects = Effects::empty();
            let ambient = behavior.describe(inst, |_, own| effects |= own);
            (effects | ambient.effects).contains(Effects::RELEASE)
                && (!self.is_private_object(view, object)
                    || self.is_given(view, behavior.call_of(inst).unwrap_or(inst), object))
        })
    }

    /// Whether `inst` may notice that a deinitializer has run: by using a pointer or a global, by
    /// loading a weak or unowned reference, or by running code that may do so or that synchronizes.
    pub fn is_deinit_barrier(&self, view: View<'_>, inst: InstId) -> bool {
        self.with_behavior(view, |behavior| behavior.is_deinit_barrier(inst))
    }
}

/// The address and kind of the access whose scope `inst` begins or ends.
fn scope_access(view: View<'_>, inst: InstId) -> Option<(ValueId, Effects)> {
    let begin = match view.opcode(inst) {
        Opcode::BeginAccess => inst,
        Opcode::EndAccess | Opcode::EndBorrow => view.def_inst(view.operand(inst, 0))?,
        _ => return None,
    };
    match view.opcode(begin) {
        Opcode::BeginAccess if !view.flags(begin).has(Flag::Read) => {
            Some((view.operand(begin, 0), READ_WRITE))
        }
        Opcode::BeginAccess | Opcode::LoadBorrow => Some((view.operand(begin, 0), Effects::READ)),
        _ => view.get::<inst::StoreBorrow>(begin).map(|store| (store.destination, READ_WRITE)),
    }
}
