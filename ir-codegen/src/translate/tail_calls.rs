//! Finds the calls whose outcome is that of their caller, with no work left in between.
//!
//! SIL frees every stack slot before it returns, so no slot is alive at such a call.

use ir_concrete::leaves_no_trace;
use ir_core::inst::{Enum, SwitchEnum};
use ir_core::{BlockId, Flag, Inst, InstId, Name, Opcode, ValueId, View};
use smallvec::SmallVec;

use super::Translator;

/// How many instructions after a call are looked at.
const HORIZON: usize = 64;

/// Whether the frame of `view` is dead wherever nothing but a return follows.
pub fn are_possible(view: View<'_>) -> bool {
    let is_never_freed = |inst: InstId| {
        view.opcode(inst) == Opcode::PartialApply
            && view.flags(inst).has(Flag::OnStack)
            && view.users(view.result(inst)).all(|user| view.opcode(user) != Opcode::DeallocStack)
    };
    view.own_type().is_some_and(|ty| ty.coroutine.is_none())
        && !view.all_insts().any(is_never_freed)
}

/// One path from a call to an exit.
struct Path<'m> {
    view: View<'m>,
    has_thrown: bool,
    /// The values that are what the call has returned or thrown.
    outcome: SmallVec<[ValueId; 4]>,
    /// The error slots that are known to be empty.
    empty: SmallVec<[ValueId; 4]>,
}

impl<'m> Path<'m> {
    fn new(view: View<'m>, has_thrown: bool, outcome: &[ValueId]) -> Self {
        Self { view, has_thrown, outcome: outcome.into(), empty: SmallVec::new() }
    }

    fn is_empty(&self, slot: ValueId) -> bool {
        let view = self.view;
        self.empty.contains(&slot)
            || view.def_inst(slot).is_some_and(|inst| view.opcode(inst) == Opcode::ErrorParameter)
            || view.def_as::<Enum>(slot).is_some_and(|it| view.cx()[it.case].name == Name::NONE)
    }

    fn is_outcome(&self, value: ValueId) -> bool {
        self.outcome.contains(&value)
            || !self.has_thrown && self.view.ty(value).ty() == ir_core::Type::UNIT
    }

    fn passes_on_from(mut self, block: BlockId) -> bool {
        self.outcome.extend(self.view.args(block).iter().copied());
        let first = self.view.first_inst(block);
        self.passes_on(first)
    }

    /// Whether the code from `next` on does nothing but hand the outcome to the caller.
    fn passes_on(mut self, mut next: Option<InstId>) -> bool {
        let view = self.view;
        for _ in 0..HORIZON {
            let Some(inst) = next else { return false };
            next = view.next(inst);
            match view.decode(inst) {
                Some(Inst::Return(exit)) => return !self.has_thrown && self.is_outcome(exit.value),
                Some(Inst::Throw(exit)) => return self.has_thrown && self.is_outcome(exit.error),
                Some(Inst::SlotReturn(exit)) if self.has_thrown => {
                    return self.is_outcome(exit.slot);
                }
                Some(Inst::SlotReturn(exit)) => {
                    return self.is_outcome(exit.value) && self.is_empty(exit.slot);
                }
                Some(Inst::Br(br)) => {
                    let pairs = || br.target.args.iter().zip(view.args(br.target.block));
                    let outcome: Vec<_> =
                        pairs().filter(|it| self.is_outcome(*it.0)).map(|it| *it.1).collect();
                    let empty: Vec<_> =
                        pairs().filter(|it| self.is_empty(*it.0)).map(|it| *it.1).collect();
                    self.outcome.extend(outcome);
                    self.empty.extend(empty);
                    next = view.first_inst(br.target.block);
                }
                Some(Inst::Enum(slot))
                    if self.has_thrown && slot.payload.is_some_and(|it| self.is_outcome(it)) =>
                {
                    if view.cx()[slot.case].name != Name::SOME {
                        return false;
                    }
                    self.outcome.push(view.result(inst));
                }
                Some(
                    Inst::MoveValue(_) | Inst::Upcast(_) | Inst::UncheckedOwnershipConversion(_),
                ) => {
                    self.outcome
                        .extend(self.is_outcome(view.operand(inst, 0)).then(|| view.result(inst)));
                }
                Some(
                    Inst::Tuple(_) | Inst::Enum(_) | Inst::EndBorrow(_) | Inst::EndLifetime(_),
                ) => {}
                _ if leaves_no_trace(view.opcode(inst)) => {}
                _ => return false,
            }
        }
        false
    }
}

impl Translator<'_, '_, '_> {
    pub(super) fn is_tail_call(&self) -> bool {
        let (view, call) = (self.view, self.inst);
        self.allows_tail_calls
            && match view.decode(call) {
                Some(Inst::Apply(_)) => {
                    Path::new(view, false, &[view.result(call)]).passes_on(view.next(call))
                }
                Some(Inst::TryApply(apply)) => {
                    Path::new(view, false, &[]).passes_on_from(apply.normal)
                        && Path::new(view, true, &[]).passes_on_from(apply.error)
                }
                Some(Inst::SlotApply(_)) => passes_on_slot(view, call).unwrap_or(false),
                _ => false,
            }
    }
}

fn passes_on_slot(view: View<'_>, call: InstId) -> Option<bool> {
    let (result, slot) = (view.results(call).get(0)?, view.results(call).get(1)?);
    let (mut returns, throws) = (Path::new(view, false, &[result]), Path::new(view, true, &[slot]));
    returns.empty.push(slot);
    let Some(switch) =
        view.get::<SwitchEnum>(view.next(call)?).filter(|switch| switch.value == slot)
    else {
        return Some(returns.passes_on(view.next(call)) && throws.passes_on(view.next(call)));
    };
    let target = |name| {
        let position =
            view.cx()[switch.cases].iter().position(|&case| view.cx()[case].name == name)?;
        switch.targets.get(position).copied()
    };
    Some(returns.passes_on_from(target(Name::NONE)?) && throws.passes_on_from(target(Name::SOME)?))
}
