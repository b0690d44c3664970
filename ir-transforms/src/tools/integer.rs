//! Integer constants of a fixed width.

use ir_core::inst::IntegerLiteral;
use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{Cursor, Integer, SilType, Type, Types, ValueId, View};

/// The bits of an integer of at most 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// Zero above `width`.
    value: u128,
    width: u32,
}

/// The width of a builtin integer type. A word has 64 bits, as on every target that ossa runs.
pub fn width_of(types: Types<'_>, ty: Type) -> Option<u32> {
    match *types.kind(ty) {
        TypeKind::Builtin(BuiltinType::Int(width @ 1..=128)) => Some(width),
        TypeKind::Builtin(BuiltinType::Word) => Some(64),
        _ => None,
    }
}

impl Bits {
    /// The low `width` bits of `value`.
    pub fn new(value: u128, width: u32) -> Self {
        Self { value: value & (u128::MAX >> (128 - width)), width }
    }

    /// The constant that `value` is, if an `integer_literal` of a fixed width defines it.
    pub fn of(view: View<'_>, value: ValueId) -> Option<Self> {
        let literal = view.def_as::<IntegerLiteral>(value)?;
        let width = width_of(view.types(), literal.ty.ty())?;
        let bits = match literal.value {
            Integer::Small(small) => i128::from(small).cast_unsigned(),
            Integer::Big(_) => u128::try_from(
                literal.value.to_big(view.cx()) & num_bigint::BigInt::from(u128::MAX),
            )
            .ok()?,
        };
        Some(Self::new(bits, width))
    }

    /// How many bits it has.
    pub fn width(self) -> u32 {
        self.width
    }

    /// Its value as an unsigned number.
    pub fn unsigned(self) -> u128 {
        self.value
    }

    /// Its value in two's complement.
    pub fn signed(self) -> i128 {
        (self.value << (128 - self.width)).cast_signed() >> (128 - self.width)
    }

    /// Inserts it as a literal of the type `ty`. Swift prints literals signed, so true is -1.
    pub fn insert(self, cursor: &mut Cursor<'_, '_>, ty: Type) -> ValueId {
        let value = match i64::try_from(self.signed()) {
            Ok(small) => Integer::Small(small),
            Err(_) => Integer::from_big(&self.signed().into(), &cursor.editor().module().cx),
        };
        cursor.integer_literal(SilType::object(ty), value)
    }
}

impl From<bool> for Bits {
    fn from(bit: bool) -> Self {
        Self::new(bit.into(), 1)
    }
}
