//! Copies and destroys values: finds the references in them, and counts each.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, Block, InstBuilder, Value};
use ir_concrete::{FIRST_VALID, POINTER_TAG_MASK, Shape, Transfer, ValueDeinit};
use ir_core::Type;
use ir_core::types::{BuiltinType, TypeKind};

use super::Emitter;
use super::calls::Callee;
use super::values::ACCESS;
use crate::census::Fact;
use crate::error::Result;
use crate::repr::Repr;
use crate::routine::Routine;

/// A value with more references than these is counted by a routine.
const HEAVIEST_INLINE: u32 = 6;
/// A value in memory with more registers than these is counted by a routine.
const LARGEST_INLINE: usize = 12;

/// What to do to each reference in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Retain,
    Release,
    /// Marks what it keeps alive, for the check of leaks.
    Trace,
}

/// Whether the routine has anything to do afterwards. If not, what dies is destroyed by a tail
/// call, so that a list of any length takes no stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Then {
    GoOn,
    Return,
    /// The routine destroys objects, and takes one of its own kind in the block `again`. It has
    /// nothing to do afterwards if there is a `waiting` object, and that is null.
    Descend {
        again: Block,
        waiting: Option<Value>,
    },
}

impl Emitter<'_, '_> {
    pub fn retain(&mut self, repr: &Repr, values: &[Value]) -> Result {
        self.count(Op::Retain, repr, values, Then::GoOn)
    }

    pub fn release(&mut self, repr: &Repr, values: &[Value]) -> Result {
        self.count(Op::Release, repr, values, Then::GoOn)
    }

    pub fn count(&mut self, op: Op, repr: &Repr, values: &[Value], then: Then) -> Result {
        self.expect(values, repr.scalars())?;
        if repr.weight > HEAVIEST_INLINE || matches!(repr.layout.shape, Shape::Existential) {
            return self.call_then(Routine::Count(op, repr.layout.ty), values, then);
        }
        self.count_inline(op, repr, values, then)
    }

    /// Counts the value at `address`.
    pub fn count_at(&mut self, op: Op, repr: &Repr, address: Value) -> Result {
        if repr.is_trivial() {
            return Ok(());
        }
        if repr.slots.len() > LARGEST_INLINE {
            return self.call_then(Routine::CountAt(op, repr.layout.ty), &[address], Then::GoOn);
        }
        let values = self.load(&repr.slots, address, 0);
        self.count(op, repr, &values, Then::GoOn)
    }

    /// Copies or moves a value in memory, and destroys the one that it replaces.
    pub fn copy_value(
        &mut self,
        repr: &Repr,
        [from, to]: [Value; 2],
        Transfer { takes, initializes }: Transfer,
    ) -> Result {
        let old = (!initializes && !repr.is_trivial()).then(|| self.load(&repr.slots, to, 0));
        if repr.slots.len() > LARGEST_INLINE {
            self.move_value(repr, to, from)?;
            if !takes {
                self.count_at(Op::Retain, repr, to)?;
            }
        } else {
            let values = self.load(&repr.slots, from, 0);
            self.store(&repr.slots, &values, to, 0);
            if !takes {
                self.retain(repr, &values)?;
            }
        }
        old.map_or(Ok(()), |old| self.release(repr, &old))
    }

    pub fn define_count(&mut self, op: Op, ty: Type) -> Result {
        let (repr, values) = (self.repr(ty)?, self.params.clone());
        self.count_inline(op, &repr, &values, Then::Return)?;
        self.finish_with(&[])
    }

    pub fn define_count_at(&mut self, op: Op, ty: Type) -> Result {
        let repr = self.repr(ty)?;
        let values = self.load(&repr.slots, self.params[0], 0);
        self.count_inline(op, &repr, &values, Then::Return)?;
        self.finish_with(&[])
    }

    fn call_then(&mut self, routine: Routine, args: &[Value], then: Then) -> Result {
        match then {
            Then::GoOn | Then::Descend { waiting: None, .. } => {
                self.call_routine(routine, args).map(drop)
            }
            Then::Return => self.tail_call_routine(routine, args),
            Then::Descend { waiting: Some(waiting), .. } => {
                let is_done = self.compare(IntCC::Equal, waiting, 0u64);
                let more = self.only_if(is_done);
                self.tail_call_routine(routine.clone(), args)?;
                self.enter(more);
                self.call_routine(routine, args).map(drop)
            }
        }
    }

    fn count_inline(&mut self, op: Op, repr: &Repr, values: &[Value], then: Then) -> Result {
        let deinit = self.program.concrete.value_deinit(&repr.layout).filter(|_| op == Op::Release);
        let Some(ValueDeinit { method, by_address }) = deinit else {
            return self.count_parts(op, repr, values, then);
        };
        let deinit = Callee::Routine(self.instance(&method, &[])?);
        let args = if by_address { vec![self.spill(repr, values)] } else { values.to_vec() };
        self.call(&deinit, &args).map(drop)
    }

    /// Counts a value without running the `deinit` of its own type.
    pub fn count_parts(&mut self, op: Op, repr: &Repr, values: &[Value], then: Then) -> Result {
        if repr.is_trivial() {
            return Ok(());
        }
        let ty = repr.layout.ty;
        let done = match repr.layout.shape {
            Shape::Fields(_) => {
                let parts =
                    repr.parts.iter().map(|part| (&*part.repr, &values[part.slots.clone()]));
                return self.count_each(op, parts.collect(), then);
            }
            Shape::Enum(_) => return self.count_payload(op, repr, values, then),
            Shape::Existential => return self.count_existential(op, values, then),
            Shape::Closure => {
                let done = self.only_if(values[1]);
                self.count_reference(op, values[1], Type::NATIVE_OBJECT, then)?;
                done
            }
            Shape::Handle => {
                let done = self.only_if(values[0]);
                self.count_weak(op, values[0])?;
                done
            }
            _ if !self.is_plain_reference(repr) => {
                // With the top bit it is no object, or one that never dies.
                let is_counted =
                    self.compare(IntCC::SignedGreaterThanOrEqual, values[0], FIRST_VALID);
                let done = self.only_if(is_counted);
                let reference = self.bridged_reference(values[0]);
                self.count_reference(op, reference, ty, then)?;
                done
            }
            _ => return self.count_reference(op, values[0], ty, then),
        };
        self.merge(done, &[]);
        Ok(())
    }

    /// Whether `repr` is a reference that has nothing in its spare bits.
    fn is_plain_reference(&self, repr: &Repr) -> bool {
        let kind = self.program.concrete.types.kind(repr.layout.ty);
        repr.is_reference() && *kind != TypeKind::Builtin(BuiltinType::BridgeObject)
    }

    pub fn bridged_reference(&mut self, bridge: Value) -> Value {
        self.ins().band_imm_u(bridge, (u64::MAX >> 8 & !POINTER_TAG_MASK) as i64)
    }

    /// Counts several values in order.
    pub fn count_each(&mut self, op: Op, mut all: Vec<(&Repr, &[Value])>, then: Then) -> Result {
        all.retain(|(repr, _)| !repr.is_trivial());
        for (position, &(repr, values)) in all.iter().enumerate() {
            let then = if position + 1 == all.len() { then } else { Then::GoOn };
            self.count(op, repr, values, then)?;
        }
        Ok(())
    }

    fn count_payload(&mut self, op: Op, repr: &Repr, values: &[Value], then: Then) -> Result {
        // Cases share code if their payloads are of one type, or are all plain references.
        let (done, mut arms) = (self.block(), Vec::<(Block, usize, Type)>::new());
        let mut targets = Vec::new();
        for (case, part) in repr.parts.iter().enumerate() {
            let ty = part.repr.layout.ty;
            let shared = arms.iter_mut().find(|arm| {
                arm.2 == ty
                    || self.is_plain_reference(&part.repr)
                        && self.is_plain_reference(&repr.parts[arm.1].repr)
            });
            targets.push(Some(match shared {
                _ if part.repr.is_trivial() => done,
                Some(arm) => {
                    arm.2 = if arm.2 == ty { ty } else { Type::NATIVE_OBJECT };
                    arm.0
                }
                None => {
                    arms.push((self.block(), case, ty));
                    arms[arms.len() - 1].0
                }
            }));
        }
        self.switch_case(repr, values, &targets)?;
        for (block, case, ty) in arms {
            self.enter(block);
            let payload = match repr.cases()?.in_reference {
                true => [self.without_tag(values[0])][..].into(),
                false => self.payload(repr, case, values)?,
            };
            let payload_repr = self.repr(ty)?;
            self.count(op, &payload_repr, &payload, then)?;
            self.jump(done, &[]);
        }
        self.enter(done);
        Ok(())
    }

    /// Counts a strong reference whose static type is `ty`.
    pub fn count_reference(&mut self, op: Op, reference: Value, ty: Type, then: Then) -> Result {
        match op {
            Op::Retain => _ = self.add_to_count(reference, 0, 1),
            Op::Trace => self.call_then(Routine::Mark, &[reference], then)?,
            Op::Release => {
                let (destroy, done) = (self.destroyer(ty)?, self.block());
                self.drop_count(reference, 0, done);
                if let Then::Descend { again, .. } = then {
                    self.descend_if_own_kind(&destroy, reference, ty, again)?;
                }
                self.call_then(destroy, &[reference], then)?;
                self.merge(done, &[]);
            }
        }
        Ok(())
    }

    /// Adds to the count at `offset` from `object`, and gives the old one.
    pub fn add_to_count(&mut self, object: Value, offset: i32, amount: i64) -> Value {
        let amount = self.ins().iconst(I32, amount);
        if self.program.options.atomic {
            let address = self.offset(object, offset);
            return self.ins().atomic_rmw(I32, ACCESS, AtomicRmwOp::Add, address, amount);
        }
        let old = self.read(I32, object, offset);
        let new = self.ins().iadd(old, amount);
        self.write(new, object, offset);
        old
    }

    /// Counts one less and goes to `done`, or goes on if that was the last reference.
    pub fn drop_count(&mut self, object: Value, offset: i32, done: Block) {
        if self.program.options.atomic {
            let old = self.add_to_count(object, offset, -1);
            let is_shared = self.compare(IntCC::NotEqual, old, 1u64);
            return self.leave_if(is_shared, done, &[]);
        }
        let old = self.read(I32, object, offset);
        let is_shared = self.compare(IntCC::NotEqual, old, 1u64);
        let last = self.only_if(is_shared);
        let new = self.ins().iadd_imm_s(old, -1);
        self.write(new, object, offset);
        self.jump(done, &[]);
        self.enter(last);
    }

    /// The routine that destroys what a reference of the static type `ty` refers to.
    fn destroyer(&mut self, ty: Type) -> Result<Routine> {
        if matches!(self.program.concrete.types.kind(ty), TypeKind::Box(_)) && self.is_closed(ty) {
            return Ok(Routine::DropBox(self.program.concrete.box_contents(ty)?.ty));
        }
        let class = self.bound(ty).filter(|&ty| self.program.concrete.is_class(ty));
        Ok(match class.map(|class| self.ask(Fact::Allocated, Some(class))).as_deref() {
            Some(&[only]) => Routine::DropObject(only),
            _ => Routine::DropAny,
        })
    }

    /// Whether `reference` is the only strong one to its object.
    pub fn is_unique(&mut self, reference: Value) -> Value {
        let count = self.read_shared(I32, reference);
        self.compare(IntCC::Equal, count, 1u64)
    }

    /// The same for a value that is a reference, or an enum or struct around at most one.
    pub fn holds_unique(&mut self, repr: &Repr, values: &[Value]) -> Result<Value> {
        self.expect(values.get(..1).unwrap_or_default(), [I64])?;
        if self.is_plain_reference(repr) {
            return Ok(self.is_unique(values[0]));
        }
        let is_empty = self.compare(IntCC::SignedLessThan, values[0], FIRST_VALID);
        let (done, no) = (self.block_with([I8]), self.zero(I8));
        self.leave_if(is_empty, done, &[no]);
        let is_optional = repr.layout.cases().is_some_and(|cases| cases.untagged.is_some());
        let is_plain = is_optional && repr.parts.iter().any(|it| self.is_plain_reference(&it.repr));
        let reference = if is_plain { values[0] } else { self.bridged_reference(values[0]) };
        let answer = self.is_unique(reference);
        Ok(self.merge(done, &[answer])[0])
    }
}
