//! What one instruction does to its operands and to everything else, given its callee's summary.

use std::sync::Arc;

use ir_core::types::{Convention, Fact, Properties, Representation};
use ir_core::{Builtin, Effects, Flag, InstId, MemoryUse, Opcode, ValueId, View};

use super::{FunctionEffects, ON_MEMORY, ParameterEffects, READ_WRITE};
use crate::calls::{Callee, is_full_call};
use crate::contents::may_run_deinit;
use crate::{Accesses, Callees, Storage, accessed_addresses};

/// The cached facts about a body that its effects rest on.
#[derive(Debug)]
pub(crate) struct BodyFacts {
    pub accesses: Arc<Accesses>,
    callees: Arc<Callees>,
}

impl BodyFacts {
    pub fn new(view: View<'_>) -> Self {
        Self { accesses: view.analysis(), callees: view.analysis() }
    }
}

/// A body, with a way to look up the summaries of its callees.
#[derive(Clone, Copy)]
pub(crate) struct Behavior<'a, 's> {
    pub view: View<'a>,
    pub facts: &'a BodyFacts,
    pub of_callee: &'a dyn Fn(Callee) -> Option<&'s FunctionEffects>,
}

/// What an instruction does apart from what it does to its operands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ambient {
    pub effects: Effects,
    pub is_deinit_barrier: bool,
    pub may_diverge: bool,
}

impl Ambient {
    const WORST: Self =
        Self { effects: Effects::all(), is_deinit_barrier: true, may_diverge: true };
}

impl<'s> Behavior<'_, 's> {
    /// The summary of all that `call` may reach. It has a parameter for each argument, and then
    /// one for each value that a closure has captured.
    pub fn summary(self, call: InstId) -> Option<&'s FunctionEffects> {
        let view = self.view;
        let summary = (self.of_callee)(self.facts.callees.callee(view, call))?;
        let (ty, count) = (view.callee_type(call)?, view.operands(call).len() - 1);
        let fits = count == summary.parameters.len()
            || ty.has_context() && count < summary.parameters.len();
        (fits && count == ty.params.len() + ty.indirect_results().count()).then_some(summary)
    }

    /// Each argument of `call`, with its convention and what happens to it by its `summary`.
    pub fn arguments(
        self,
        call: InstId,
        summary: Option<&FunctionEffects>,
        mut visit: impl FnMut(ValueId, Option<Convention>, ParameterEffects),
    ) {
        let view = self.view;
        let (callee, count) = (view.callee_type(call), view.operands(call).len() - 1);
        for (index, argument) in view.operand_values(call).skip(1).enumerate() {
            let convention =
                callee.and_then(|callee| Some(callee.argument(index, count)?.convention));
            let mut parameter =
                summary.map_or(ParameterEffects::WORST, |summary| summary.parameters[index]);
            let ty = view.ty(argument);
            let properties = view.types().properties(ty.ty());
            parameter.leaks_address |= summary.is_none() && properties.copyable != Fact::Yes;
            parameter.effects &= allowed_by(convention, properties);
            if properties.trivial == Fact::Yes && !ty.is_address() {
                parameter.effects = Effects::empty();
            }
            visit(argument, convention, parameter);
        }
    }

    /// The call that `inst` makes or resumes.
    #[inline]
    pub fn call_of(self, inst: InstId) -> Option<InstId> {
        let view = self.view;
        let call = match view.opcode(inst) {
            Opcode::EndApply | Opcode::AbortApply => view.def_inst(view.operand(inst, 0))?,
            _ => inst,
        };
        is_full_call(view.opcode(call)).then_some(call)
    }

    /// Passes `visit` each address and value that `inst` affects, and gives what else it does.
    /// Taking a value out of memory counts as reading it.
    pub fn describe(self, inst: InstId, mut visit: impl FnMut(ValueId, Effects)) -> Ambient {
        let mut reaches_shared_memory = false;
        let mut visit = |value, effects: Effects| {
            reaches_shared_memory |=
                effects.intersects(READ_WRITE) && self.is_shared_with_deinit(value);
            if !effects.is_empty() {
                visit(value, effects);
            }
        };
        let mut ambient = match self.call_of(inst) {
            Some(call) => self.describe_call(call, &mut visit),
            None => self.describe_plain(inst, &mut visit),
        };
        ambient.is_deinit_barrier |= reaches_shared_memory;
        ambient
    }

    pub fn is_deinit_barrier(self, inst: InstId) -> bool {
        self.describe(inst, |_, _| {}).is_deinit_barrier
    }

    /// Whether `value` points to memory that a deinitializer may free, or reach without an object.
    fn is_shared_with_deinit(self, value: ValueId) -> bool {
        crate::access::points_to_memory(self.view, value)
            && match self.facts.accesses.storage(value) {
                Storage::Argument(parameter) => !self.view.ty(parameter).is_address(),
                storage if storage.is_literal(self.view) => false,
                Storage::Global(_) | Storage::Yield(_) | Storage::Unidentified(_) => true,
                _ => false,
            }
    }

    fn describe_call(self, call: InstId, visit: &mut impl FnMut(ValueId, Effects)) -> Ambient {
        let summary = self.summary(call);
        self.arguments(call, summary, |argument, _, parameter| visit(argument, parameter.effects));
        let consumes_closure = self
            .view
            .callee_type(call)
            .is_some_and(|ty| ty.repr == Representation::Thick(Convention::Owned));
        let Some(summary) = summary.filter(|_| !consumes_closure) else {
            return Ambient::WORST;
        };
        let captured = &summary.parameters[self.view.operands(call).len() - 1..];
        Ambient {
            effects: captured.iter().fold(summary.global, |all, parameter| all | parameter.effects),
            is_deinit_barrier: summary.is_deinit_barrier,
            may_diverge: summary.may_diverge,
        }
    }

    fn describe_plain(self, inst: InstId, visit: &mut impl FnMut(ValueId, Effects)) -> Ambient {
        let view = self.view;
        let (opcode, mut effects) = (view.opcode(inst), view.effects(inst));
        if effects.is_empty() {
            let is_deinit_barrier = matches!(opcode, Opcode::UnownedToRef | Opcode::UnmanagedToRef);
            return Ambient { is_deinit_barrier, ..Ambient::default() };
        }
        let is_own_release = effects.contains(Effects::RELEASE) && effects != Effects::all();
        let (mut has_address, mut releases_any, mut runs_deinit) = (false, false, false);
        let mut counts = |value: ValueId, wanted: Effects| {
            let ty = view.ty(value).ty();
            let mut counted = effects & wanted;
            if !counted.is_empty() && view.types().is_trivial(ty) {
                counted = Effects::empty();
            }
            releases_any |= wanted.contains(Effects::RELEASE);
            runs_deinit |= counted.contains(Effects::RELEASE) && may_run_deinit(view.types(), ty);
            counted
        };
        for (operand, usage) in accessed_addresses(view, inst) {
            let address = view.value(operand);
            has_address = true;
            visit(
                address,
                match usage {
                    MemoryUse::Read => Effects::READ | counts(address, Effects::RETAIN),
                    MemoryUse::Take if view.operands(inst).len() == 1 => {
                        Effects::READ | counts(address, Effects::RELEASE)
                    }
                    MemoryUse::Take | MemoryUse::TakeOnSuccess => Effects::READ,
                    MemoryUse::Init | MemoryUse::InitOnSuccess | MemoryUse::InitOnError => {
                        Effects::WRITE
                    }
                    MemoryUse::Assign => READ_WRITE | counts(address, Effects::RELEASE),
                    _ => READ_WRITE,
                },
            );
        }
        if let Some(value) = view.operand_values(inst).next().filter(|_| !has_address) {
            let own =
                if acts_on_operand_alone(opcode) { effects & READ_WRITE } else { Effects::empty() };
            if opcode != Opcode::BuiltinCall && (!view.ty(value).is_address() || !own.is_empty()) {
                visit(value, own | counts(value, Effects::RETAIN | Effects::RELEASE));
            }
        }
        if effects.contains(Effects::RELEASE) && (runs_deinit || !is_own_release || !releases_any) {
            return Ambient::WORST;
        }
        let is_builtin = opcode == Opcode::BuiltinCall;
        let synchronizes = is_builtin && effects.contains(Effects::OTHER | Effects::WRITE);
        if (has_address || is_own_release || acts_on_operand_alone(opcode)) && !synchronizes {
            effects -= READ_WRITE;
        }
        effects -= Effects::RELEASE;
        if !is_builtin {
            effects -= Effects::RETAIN;
        }
        if !matters_to_caller(view, inst) {
            effects -= Effects::OTHER | Effects::ALLOCATE;
        }
        let upgrades = view.effects(inst).contains(Effects::OBSERVE | Effects::RETAIN);
        let is_deinit_barrier = upgrades || is_builtin && effects.intersects(READ_WRITE);
        Ambient { effects, is_deinit_barrier, may_diverge: false }
    }
}

/// What a callee may do to an argument of this convention and type.
pub(crate) fn allowed_by(convention: Option<Convention>, properties: Properties) -> Effects {
    let by_type = if properties.trivial == Fact::Yes { READ_WRITE } else { ON_MEMORY };
    by_type
        & match convention {
            Some(Convention::Out) => Effects::WRITE,
            // A noncopyable value, such as an atomic, may change in place while it is borrowed.
            Some(Convention::InGuaranteed) if properties.copyable == Fact::Yes => {
                Effects::READ | Effects::RETAIN
            }
            _ => ON_MEMORY,
        }
}

/// Whether the only memory that `opcode` touches is that of its first operand.
fn acts_on_operand_alone(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        DeallocStack
            | DeallocPack
            | DeallocPackMetadata
            | DeallocStackRef
            | DeallocRef
            | DeallocBox
            | DeallocExistentialBox
            | FixLifetime
            | BeginCowMutation
            | IsEscapingClosure
            | CheckedCastBr
            | OpenExistentialBox
            | OpenExistentialBoxValue
            | OpenExistentialValue
            | ExtractExecutor
    )
}

/// Whether the allocation or other effect of `inst` is more than the bookkeeping of its function.
fn matters_to_caller(view: View<'_>, inst: InstId) -> bool {
    use Opcode::*;
    match view.opcode(inst) {
        AllocRef | AllocRefDynamic | AllocBox | AllocExistentialBox | PartialApply => {
            !view.flags(inst).has(Flag::OnStack)
        }
        AllocGlobal | BeginUnpairedAccess | EndUnpairedAccess | GetAsyncContinuation | Thunk
        | BeginDeallocRef | SetDeallocating => true,
        BuiltinCall => {
            let builtin = view.builtin(inst);
            !matches!(builtin, Some(Builtin::Assume | Builtin::AssumeTrue | Builtin::OnFastPath))
        }
        _ => false,
    }
}
