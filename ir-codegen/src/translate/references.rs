//! Counting, borrowing and converting references.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I8, I64};
use ir_concrete::has_dropped_deinit;
use ir_core::{Flag, Inst, Type, ValueId};

use super::{Translated, Translator, nothing, one};
use crate::census::Fact;
use crate::emit::Values;
use crate::emit::counting::{Op, Then};
use crate::error::{Obstacle, Result};

impl Translator<'_, '_, '_> {
    pub(super) fn reference(&mut self, inst: &Inst) -> Translated {
        let Some(operand) = self.view.operand_values(self.inst).next() else { return Ok(None) };
        match inst {
            Inst::StrongRetain(_)
            | Inst::RetainValue(_)
            | Inst::UnmanagedRetainValue(_)
            | Inst::UnownedRetain(_) => self.count(Op::Retain, operand),
            Inst::CopyValue(_) | Inst::ExplicitCopyValue(_) => self.copy_of(operand),
            Inst::DestroyValue(_)
                if self.has(Flag::DeadEnd) && !self.repr(operand)?.layout.runs_deinit =>
            {
                Ok(Values::new())
            }
            Inst::StrongRelease(_)
            | Inst::ReleaseValue(_)
            | Inst::UnmanagedReleaseValue(_)
            | Inst::UnownedRelease(_)
            | Inst::DestroyValue(_) => self.count(Op::Release, operand),
            Inst::EndBorrow(_) | Inst::FixLifetime(_) | Inst::EndLifetime(_) => Ok(Values::new()),
            Inst::IsUnique(_) => {
                let (values, repr) = self.typed(operand)?;
                self.e.holds_unique(&repr, &values).map(one)
            }
            Inst::BeginCowMutation(_) => {
                let (mut values, repr) = self.typed(operand)?;
                values.insert(0, self.e.holds_unique(&repr, &values)?);
                Ok(values)
            }
            Inst::IsEscapingClosure(_) => self.has_escaped(operand),
            Inst::DestroyNotEscapedClosure(_) => {
                let answer = self.has_escaped(operand)?;
                self.count(Op::Release, operand).map(|_| answer)
            }
            Inst::StrongCopyUnownedValue(_) | Inst::StrongRetainUnowned(_) => {
                let unowned = self.word(operand)?;
                Ok(one(self.e.upgrade_unowned(unowned)))
            }
            Inst::StrongCopyWeakValue(_) => {
                let weak = self.word(operand)?;
                Ok(one(self.e.upgrade(weak)))
            }
            Inst::StrongCopyUnmanagedValue(_) => self.retained_result(operand),
            Inst::LoadWeak(_) | Inst::LoadUnowned(_) => {
                let (weak, repr) = self.typed(operand)?;
                let is_weak = matches!(inst, Inst::LoadWeak(_));
                let strong =
                    if is_weak { self.e.upgrade(weak[0]) } else { self.e.upgrade_unowned(weak[0]) };
                if self.has(Flag::Take) {
                    self.e.release(&repr, &weak)?;
                }
                Ok(one(strong))
            }
            Inst::StoreWeak(_) | Inst::StoreUnowned(_) => {
                self.store_weak(operand, self.view.operand(self.inst, 1))
            }
            Inst::RefToUnowned(_) => {
                self.hold(Fact::WeaklyHeld, operand).and_then(|()| self.get(operand))
            }
            Inst::UnownedCopyValue(_) | Inst::WeakCopyValue(_) => {
                self.hold(Fact::WeaklyHeld, operand).and_then(|()| self.retained_result(operand))
            }
            Inst::RefToUnmanaged(_) => {
                self.hold(Fact::UnsafelyHeld, operand).and_then(|()| self.get(operand))
            }
            Inst::RefToBridgeObject(bridge) => {
                let (reference, bits) = (self.word(bridge.value)?, self.word(bridge.bits)?);
                Ok(one(self.e.ins().bor(reference, bits)))
            }
            Inst::BridgeObjectToRef(_) => {
                let bridge = self.word(operand)?;
                Ok(one(self.e.bridged_reference(bridge)))
            }
            Inst::ClassifyBridgeObject(_) => self.zero_results(),
            Inst::ConvertEscapeToNoEscape(_) => self.reinterpret(operand),
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// Counts `value`, or what it points to.
    pub(super) fn count(&mut self, op: Op, value: ValueId) -> Result<Values> {
        let view = self.view;
        if has_dropped_deinit(view, value, &self.repr(value)?.layout) {
            let (values, repr) = self.typed(value)?;
            return self.e.count_parts(op, &repr, &values, Then::GoOn).map(nothing);
        }
        let (values, repr) = (self.get(value)?, self.repr(value)?);
        if view.ty(value).is_address() {
            return self.e.count_at(op, &repr, values[0]).map(nothing);
        }
        self.e.count(op, &repr, &values, Then::GoOn).map(nothing)
    }

    /// A copy of `value`, or of what it points to.
    pub(super) fn copy_of(&mut self, value: ValueId) -> Result<Values> {
        let (values, repr) = self.typed(value)?;
        self.e.retain(&repr, &values).map(|()| values)
    }

    /// `value`, counted once more as the type of the result.
    fn retained_result(&mut self, value: ValueId) -> Result<Values> {
        let (values, repr) = (self.get(value)?, self.result_repr()?);
        self.e.retain(&repr, &values).map(|()| values)
    }

    /// Notes how whatever `strong` may refer to is held.
    fn hold(&mut self, fact: Fact, strong: ValueId) -> Result {
        let ty = self.type_of(strong);
        self.e.note(fact, self.e.bound(ty).unwrap_or(Type::NATIVE_OBJECT)).map(drop)
    }

    fn store_weak(&mut self, source: ValueId, destination: ValueId) -> Result<Values> {
        self.hold(Fact::WeaklyHeld, source)?;
        let (new, address, repr) =
            (self.word(source)?, self.word(destination)?, self.repr(destination)?);
        self.e.retain(&repr, &[new])?;
        let old = self.e.read(I64, address, 0);
        self.e.write(new, address, 0);
        if self.has(Flag::Init) { Ok(()) } else { self.e.release(&repr, &[old]) }.map(nothing)
    }

    fn has_escaped(&mut self, closure: ValueId) -> Result<Values> {
        let context = *self.get(closure)?.get(1).ok_or(Obstacle::Misfit)?;
        let (has_context, done, no) = (self.e.block(), self.e.block_with([I8]), self.e.zero(I8));
        self.e.branch(context, (has_context, &[]), (done, &[no]));
        self.e.enter(has_context);
        let is_unique = self.e.is_unique(context);
        let has_escaped = self.e.ins().bxor_imm_u(is_unique, 1);
        Ok(self.e.merge(done, &[has_escaped]))
    }
}
