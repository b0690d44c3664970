//! Whether a value is zero.

use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{
    Analysis, Builtin, Changes, IdMap, InstId, Integer, Opcode, Type, ValueId, View, inst,
};
use smallvec::SmallVec;

use crate::Through;
use crate::cfg::values_in_flow_order;
use crate::walk::phi_sources;

/// Whether all the bits of an integer, pointer or reference are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Zeroness {
    /// They always are.
    Zero,
    /// They never are.
    NonZero,
    /// Either may be.
    #[default]
    Unknown,
}

/// The [`Zeroness`] of values. The analysis has that of all; the default has none until asked.
#[derive(Debug, Default)]
pub struct ZeroValues(IdMap<ValueId, Option<Zeroness>>);

impl Analysis for ZeroValues {
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(view: View<'_>) -> Self {
        let mut values = Self(IdMap::filled(view.value_capacity(), None));
        values_in_flow_order(view, |_| true).into_iter().for_each(|it| values.settle(view, it));
        values
    }
}

fn agreed(mut answers: impl Iterator<Item = Zeroness>) -> Zeroness {
    answers.next().filter(|&first| answers.all(|other| other == first)).unwrap_or_default()
}

impl ZeroValues {
    /// Whether `value` is zero. A struct of one field is as that field.
    #[inline]
    pub fn of(&self, value: ValueId) -> Zeroness {
        self.0[value].unwrap_or_default()
    }

    /// The same, but first works out `value` and what it is made from, each only once.
    pub fn work_out(&mut self, view: View<'_>, value: ValueId) -> Zeroness {
        let mut pending = SmallVec::<[_; 16]>::from_iter([(value, false)]);
        while let Some((value, has_sources)) = pending.pop() {
            if has_sources {
                self.settle(view, value);
            } else if self.0[value].is_none() {
                // A cycle that gets back here learns nothing.
                self.0[value] = Some(Zeroness::Unknown);
                pending.push((value, true));
                match view.def_inst(value).map(|inst| (inst, view.opcode(inst))) {
                    Some((_, Opcode::Load | Opcode::Apply | Opcode::BeginApply)) => {}
                    Some((inst, _)) => {
                        pending.extend(view.operand_values(inst).map(|source| (source, false)));
                    }
                    None => pending.extend(phi_sources(&view, value).map(|source| (source, false))),
                }
            }
        }
        self.of(value)
    }

    /// Works out `value` from what is known so far.
    fn settle(&mut self, view: View<'_>, value: ValueId) {
        self.0[value] = Some(match view.def_inst(value) {
            Some(inst) => self.of_result(view, inst, value),
            None => agreed(phi_sources(&view, value).map(|source| self.of(source))),
        });
    }

    fn of_result(&self, view: View<'_>, inst: InstId, value: ValueId) -> Zeroness {
        use Opcode::*;
        let sole_operand = || match view.operands(inst).len() {
            1 => self.of(view.operand(inst, 0)),
            _ => Zeroness::Unknown,
        };
        match view.opcode(inst) {
            IntegerLiteral => {
                view.get(inst).map_or(Zeroness::Unknown, |literal| of_literal(view, literal))
            }
            AllocStack | AllocRef | AllocRefDynamic | AllocBox | AllocExistentialBox
            | StringLiteral => Zeroness::NonZero,
            // Only a struct of one field has a known answer, and so this is that field.
            Struct | StructExtract | DestructureStruct => sole_operand(),
            AddressToPointer | PointerToAddress | UncheckedAddrCast | RefToRawPointer
            | RawPointerToRef | Upcast | UncheckedRefCast => sole_operand(),
            UncheckedTrivialBitCast | UncheckedBitwiseCast | UncheckedValueCast => {
                let (from, to) = (view.ty(view.operand(inst, 0)).ty(), view.ty(value).ty());
                let keeps_all_bits =
                    width(view, from).is_some() && width(view, from) == width(view, to);
                if keeps_all_bits { sole_operand() } else { Zeroness::Unknown }
            }
            TupleExtract | DestructureTuple => {
                let index =
                    view.get::<inst::TupleExtract>(inst).map(|extract| extract.index as usize);
                self.of_element(view, view.operand(inst, 0), index.unwrap_or(view.position(value)))
            }
            BuiltinCall => self.of_builtin(view, inst),
            _ => (Through::OWNERSHIP | Through::DEPENDENCE | Through::ACCESS_MARKERS)
                .step(&view, value)
                .map_or(Zeroness::Unknown, |source| self.of(source)),
        }
    }

    /// The builtin that `inst` calls, and the answers for its first two operands.
    fn operation(&self, view: View<'_>, inst: InstId) -> Option<(Builtin, Zeroness, Zeroness)> {
        let builtin = view.builtin(inst)?;
        let mut operands = view.operand_values(inst).map(|operand| self.of(operand));
        Some((builtin, operands.next().unwrap_or_default(), operands.next().unwrap_or_default()))
    }

    fn of_builtin(&self, view: View<'_>, inst: InstId) -> Zeroness {
        use Builtin::*;
        use Zeroness::*;
        match self.operation(view, inst) {
            Some((
                ZExt | SExt | ZExtOrBitCast | SExtOrBitCast | Expect | AssumeNonNegative | ByteSwap,
                first,
                _,
            )) => first,
            // These may drop the only bits that are set, and a product may wrap around to zero.
            Some((Trunc | TruncOrBitCast | PtrToInt | IntToPtr | Shl | LShr | AShr, Zero, _))
            | Some((SDiv | UDiv | SRem | URem | SDivExact | UDivExact, Zero, _))
            | Some((Mul | And, Zero, _) | (Mul | And, _, Zero)) => Zero,
            Some((SDivExact | UDivExact, NonZero, _) | (Or, NonZero, _) | (Or, _, NonZero)) => {
                NonZero
            }
            Some((Add | Sub | Or | Xor, Zero, other) | (Add | Sub | Or | Xor, other, Zero)) => {
                other
            }
            Some((CmpEq, Zero, Zero) | (CmpNe, Zero, NonZero) | (CmpNe, NonZero, Zero)) => NonZero,
            Some((CmpNe, Zero, Zero) | (CmpEq, Zero, NonZero) | (CmpEq, NonZero, Zero)) => Zero,
            Some((ZeroInitializer, ..))
                if width(view, view.ty(view.result(inst)).ty()).is_some() =>
            {
                Zero
            }
            _ => Unknown,
        }
    }

    /// An element of a tuple, or the result or overflow bit of checked arithmetic.
    fn of_element(&self, view: View<'_>, tuple: ValueId, index: usize) -> Zeroness {
        use Builtin::*;
        use Zeroness::*;
        let Some(inst) = view.def_inst(tuple) else { return Unknown };
        if view.opcode(inst) == Opcode::Tuple {
            return view
                .operands(inst)
                .get(index)
                .map_or(Unknown, |element| self.of(view.value(element)));
        }
        let (result, overflow) = match self.operation(view, inst) {
            Some(
                (SMulWithOverflow | UMulWithOverflow, Zero, _)
                | (SMulWithOverflow | UMulWithOverflow, _, Zero),
            )
            | Some((
                SToSCheckedTrunc | SToUCheckedTrunc | UToSCheckedTrunc | UToUCheckedTrunc,
                Zero,
                _,
            )) => (Zero, Zero),
            Some((SAddWithOverflow | UAddWithOverflow, Zero, other))
            | Some((
                SAddWithOverflow | UAddWithOverflow | SSubWithOverflow | USubWithOverflow,
                other,
                Zero,
            )) => (other, Zero),
            Some((SSubWithOverflow | USubWithOverflow, Zero, other)) => (other, Unknown),
            _ => (Unknown, Unknown),
        };
        if index == 0 { result } else { overflow }
    }
}

/// A literal wraps around to its type, and a word may have as few as 32 bits.
fn of_literal(view: View<'_>, literal: inst::IntegerLiteral) -> Zeroness {
    let trailing_zeros = match literal.value {
        Integer::Small(0) => None,
        Integer::Small(value) => Some(u64::from(value.trailing_zeros())),
        big => big.to_big(view.cx()).trailing_zeros(),
    };
    match (trailing_zeros, view.types().kind(literal.ty.ty())) {
        (None, _) => Zeroness::Zero,
        (Some(zeros), &TypeKind::Builtin(BuiltinType::Int(bits))) if zeros >= bits.into() => {
            Zeroness::Zero
        }
        (Some(32..), TypeKind::Builtin(BuiltinType::Word)) => Zeroness::Unknown,
        _ => Zeroness::NonZero,
    }
}

#[derive(PartialEq)]
enum Width {
    Bits(u32),
    Pointer,
}

fn width(view: View<'_>, ty: Type) -> Option<Width> {
    match *view.types().kind(ty) {
        TypeKind::Builtin(BuiltinType::Int(bits)) => Some(Width::Bits(bits)),
        TypeKind::Builtin(
            BuiltinType::Word | BuiltinType::RawPointer | BuiltinType::NativeObject,
        ) => Some(Width::Pointer),
        _ => None,
    }
}
