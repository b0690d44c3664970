//! How a value is held in registers: as the scalars that its bytes in memory fall into.

use std::ops::Range;
use std::rc::Rc;

use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use ir_concrete::{Cases, EXISTENTIAL_BUFFER, Layout, Shape};
use ir_core::inst::BuiltinCall;
use ir_core::types::{FunctionTraits, TypeKind};
use ir_core::{Builtin, DeclKind, Opcode, Type, View};

use crate::error::{Obstacle, Result, unsupported};
use crate::program::Program;

/// The type of one register.
pub type Scalar = cranelift_codegen::ir::Type;

const MAX_SLOTS: usize = 1 << 14;

/// Some bytes of a value, and the register that holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub offset: u32,
    pub scalar: Scalar,
}

/// The registers of one concrete type.
pub struct Repr {
    pub layout: Rc<Layout>,
    pub slots: Vec<Slot>,
    /// Its fields, or the payload of each case.
    pub parts: Vec<Part>,
    /// How many places in it a copy or a destruction has to look at.
    pub weight: u32,
}

pub struct Part {
    pub repr: Rc<Repr>,
    /// For a field, which slots of the whole it has.
    pub slots: Range<usize>,
}

impl Slot {
    pub const WORD: Self = Self { offset: 0, scalar: I64 };

    pub fn integer(offset: u32, bytes: u32) -> Self {
        Self { offset, scalar: [I8, I16, I32, I64][bytes.ilog2() as usize] }
    }

    pub fn end(self) -> u32 {
        self.offset + self.scalar.bytes()
    }
}

/// The widest integers that cover the first `size` bytes exactly.
pub fn chunks(size: u32) -> Vec<Slot> {
    let at = |offset: u32| (offset < size).then(|| Slot::integer(offset, (size - offset).min(8)));
    std::iter::successors(at(0), |slot| at(slot.end())).collect()
}

/// Whether `view` could tell that a tuple with references in it is not laid out as Swift does it.
pub fn observes_layouts(view: View<'_>) -> bool {
    let types = view.types();
    let may_hold_one = |ty: Type| {
        let inner = types.optional_payload(ty).unwrap_or(ty);
        let is_aggregate = match types.kind(inner) {
            TypeKind::Nominal { .. } => {
                types.decl(inner).is_some_and(|it| it.1.kind != DeclKind::Class)
            }
            kind => {
                matches!(kind, TypeKind::Tuple(_) | TypeKind::Param(_) | TypeKind::Member { .. })
            }
        };
        is_aggregate && !types.is_trivial(inner)
    };
    view.all_insts().any(|inst| match view.opcode(inst) {
        Opcode::UncheckedAddrCast
        | Opcode::UncheckedBitwiseCast
        | Opcode::UncheckedTrivialBitCast
        | Opcode::UncheckedValueCast
        | Opcode::AddressToPointer => [view.operand(inst, 0), view.result(inst)]
            .iter()
            .any(|&it| may_hold_one(view.ty(it).ty())),
        _ => view.get::<BuiltinCall>(inst).is_some_and(|call| {
            matches!(call.name.builtin, Some(Builtin::SizeOf | Builtin::StrideOf))
                && view.cx()[call.substitutions].iter().any(|it| may_hold_one(it.ty.ty()))
        }),
    })
}

impl Repr {
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> + '_ {
        self.slots.iter().map(|slot| slot.scalar)
    }

    /// Whether copying it is copying its bytes, and destroying it is nothing.
    pub fn is_trivial(&self) -> bool {
        self.weight == 0
    }

    pub fn is_reference(&self) -> bool {
        matches!(self.layout.shape, Shape::Reference)
    }

    pub fn cases(&self) -> Result<&Cases> {
        self.layout.cases().ok_or(Obstacle::Misfit)
    }

    pub fn part(&self, index: usize) -> Result<&Part> {
        self.parts.get(index).ok_or(Obstacle::Misfit)
    }
}

impl Program<'_> {
    /// The registers of the concrete type `ty`.
    pub fn repr(&mut self, ty: Type) -> Result<Rc<Repr>> {
        if let Some(known) = self.reprs.get(&ty) {
            return Ok(known.clone());
        }
        let layout = self.concrete.layout(ty)?;
        let mut repr =
            Repr { layout: layout.clone(), slots: Vec::new(), parts: Vec::new(), weight: 0 };
        match &layout.shape {
            Shape::Float(32) => repr.slots.push(Slot { offset: 0, scalar: F32 }),
            Shape::Float(64) => repr.slots.push(Slot { offset: 0, scalar: F64 }),
            Shape::Fields(fields) => {
                for field in fields {
                    let (part, first) = (self.repr(field.layout.ty)?, repr.slots.len());
                    let moved = |slot: &Slot| Slot { offset: field.offset + slot.offset, ..*slot };
                    repr.slots.extend(part.slots.iter().map(moved));
                    repr.parts.push(Part { repr: part, slots: first..repr.slots.len() });
                }
            }
            Shape::Enum(cases) => {
                for case in &cases.cases {
                    let payload = case.payload.as_ref().map_or(Type::UNIT, |payload| payload.ty);
                    repr.parts.push(Part { repr: self.repr(payload)?, slots: 0..0 });
                }
                repr.slots = enum_slots(cases, &repr.parts);
            }
            // The witness tables that Swift keeps after the type are only padding here.
            Shape::Existential => repr.slots = chunks(EXISTENTIAL_BUFFER + 8),
            _ => repr.slots = chunks(layout.size),
        }
        if repr.slots.len() > MAX_SLOTS {
            return unsupported(format!("a value has more than {MAX_SLOTS} parts"));
        }
        let own = u32::from(self.is_counted_leaf(&layout) || layout.deinit.is_some());
        // The cases that hold just a reference are counted as one.
        let is_merged = |part: &Part| layout.cases().is_some() && part.repr.is_reference();
        let merged = u32::from(repr.parts.iter().any(is_merged));
        let others = repr.parts.iter().filter(|part| !is_merged(part));
        repr.weight = others.fold(own + merged, |sum, part| sum.saturating_add(part.repr.weight));
        let repr = Rc::new(repr);
        self.reprs.insert(ty, repr.clone());
        Ok(repr)
    }

    fn is_counted_leaf(&self, layout: &Layout) -> bool {
        match (&layout.shape, self.concrete.types.kind(layout.ty)) {
            (Shape::Closure, TypeKind::Function(function)) => {
                !function.traits.contains(FunctionTraits::NO_ESCAPE)
            }
            (Shape::Reference | Shape::Closure | Shape::Existential, _) => true,
            (shape, _) => matches!(shape, Shape::Handle) && layout.holds_weak,
        }
    }
}

/// One payload keeps its own registers. Several share integers.
fn enum_slots(cases: &Cases, payloads: &[Part]) -> Vec<Slot> {
    let mut filled = payloads.iter().map(|part| &part.repr).filter(|repr| repr.layout.size > 0);
    let size = filled.clone().map(|repr| repr.layout.size).max().unwrap_or(0);
    let mut slots = match filled.next() {
        Some(first) if filled.all(|other| other.slots == first.slots) => first.slots.clone(),
        _ => chunks(size),
    };
    let own_tag = cases.tag.filter(|_| cases.untagged.is_none());
    slots.extend(own_tag.map(|tag| Slot::integer(tag.offset, tag.size)));
    slots
}
