//! Literals and arithmetic.

use super::{FunctionBuilder, Value};
use crate::build::ModuleBuilder;
use crate::build::error::{Misuse, Result};
use crate::inst::encode_string;
use crate::types::{BuiltinType, TypeKind};
use crate::{BuiltinName, Flag, SilType, Type, ValueId};

/// An operation on two numbers of one type. Integers are signed unless its name says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "those without a comment mean what they say")]
pub enum Op {
    /// On integers this wraps, as do `Sub` and `Mul`.
    Add,
    Sub,
    Mul,
    /// On integers this rounds toward zero, and traps on a zero divisor or an overflow, as does `Rem`.
    Div,
    Rem,
    /// This traps on an overflow, as do the next two.
    CheckedAdd,
    CheckedSub,
    CheckedMul,
    UnsignedDiv,
    UnsignedRem,
    And,
    Or,
    Xor,
    /// The amount of any shift is taken modulo the width.
    Shl,
    Shr,
    UnsignedShr,
    /// This and all the following give a [`Type::INT1`].
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    UnsignedLt,
    UnsignedLe,
}

impl Op {
    /// The builtin for integers, and that for floats if there is one.
    fn builtins(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Add => ("add", Some("fadd")),
            Self::Sub => ("sub", Some("fsub")),
            Self::Mul => ("mul", Some("fmul")),
            Self::Div => ("sdiv", Some("fdiv")),
            Self::Rem => ("srem", Some("frem")),
            Self::CheckedAdd => ("sadd_with_overflow", None),
            Self::CheckedSub => ("ssub_with_overflow", None),
            Self::CheckedMul => ("smul_with_overflow", None),
            Self::UnsignedDiv => ("udiv", None),
            Self::UnsignedRem => ("urem", None),
            Self::And => ("and", None),
            Self::Or => ("or", None),
            Self::Xor => ("xor", None),
            Self::Shl => ("shl", None),
            Self::Shr => ("ashr", None),
            Self::UnsignedShr => ("lshr", None),
            Self::Eq => ("cmp_eq", Some("fcmp_oeq")),
            Self::Ne => ("cmp_ne", Some("fcmp_une")),
            Self::Lt => ("cmp_slt", Some("fcmp_olt")),
            Self::Le => ("cmp_sle", Some("fcmp_ole")),
            Self::Gt => ("cmp_sgt", Some("fcmp_ogt")),
            Self::Ge => ("cmp_sge", Some("fcmp_oge")),
            Self::UnsignedLt => ("cmp_ult", None),
            Self::UnsignedLe => ("cmp_ule", None),
        }
    }

    fn compares(self) -> bool {
        self as u8 >= Self::Eq as u8
    }
}

#[derive(Clone, Copy)]
enum Number {
    Int(u32),
    Float(u32),
}

impl ModuleBuilder {
    #[inline]
    fn number(&self, ty: Type) -> Option<Number> {
        if ty == Type::INT64 {
            return Some(Number::Int(64));
        }
        match self.module.cx[ty] {
            TypeKind::Builtin(BuiltinType::Int(bits @ 1..=64)) => Some(Number::Int(bits)),
            TypeKind::Builtin(BuiltinType::Word) => Some(Number::Int(64)),
            TypeKind::Builtin(BuiltinType::Float(bits)) => Some(Number::Float(bits)),
            _ => None,
        }
    }

    /// `value` as SIL writes it, if it fits the integer type `ty` with or without a sign.
    #[track_caller]
    pub(in crate::build) fn literal(&self, ty: Type, value: i64) -> Result<i64> {
        let Some(Number::Int(bits)) = self.number(self.check_type(ty)?) else {
            return self.wrong_kind("an integer type", ty);
        };
        let signed = value << (64 - bits) >> (64 - bits);
        match signed == value || (value > 0 && value >> bits == 0) {
            true => Ok(signed),
            false => Misuse::TooLarge { value, ty: self.type_name(ty) }.here(),
        }
    }

    /// `ty` as the name of a builtin ends in it.
    fn suffix(&self, ty: Type) -> String {
        self.type_name(ty).replace("Builtin.", "_")
    }

    #[inline(always)]
    fn builtin_for(&mut self, op: Op, stem: &str, ty: Type) -> BuiltinName {
        if let Some(&Some(name)) = self.builtins[ty].get(op as usize) {
            return name;
        }
        self.new_builtin(op, stem, ty)
    }

    #[cold]
    fn new_builtin(&mut self, op: Op, stem: &str, ty: Type) -> BuiltinName {
        let name = BuiltinName::new(&format!("{stem}{}", self.suffix(ty)), &self.module.cx);
        let known = &mut self.builtins[ty];
        known.resize(known.len().max(op as usize + 1), None);
        *known[op as usize].insert(name)
    }
}

impl FunctionBuilder<'_> {
    /// A [`Type::INT64`].
    #[inline(always)]
    #[track_caller]
    pub fn int(&mut self, value: i64) -> Result<Value> {
        self.int_of(Type::INT64, value)
    }

    /// An integer of the type `ty`, such as [`Type::INT32`].
    #[inline(always)]
    #[track_caller]
    pub fn int_of(&mut self, ty: Type, value: i64) -> Result<Value> {
        self.check_open()?;
        let value = self.builder.literal(ty, value)?;
        let id = self.append_integer(ty, value);
        Ok(self.appended(id, ty))
    }

    /// A [`Type::INT1`].
    #[track_caller]
    pub fn bool(&mut self, value: bool) -> Result<Value> {
        self.int_of(Type::INT1, value.into())
    }

    /// A [64-bit float](ModuleBuilder::float64).
    #[track_caller]
    pub fn float(&mut self, value: f64) -> Result<Value> {
        self.check_open()?;
        let bits = self.builder.module.cx.name(&format!("0x{:X}", value.to_bits()));
        let ty = SilType::object(self.builder.float64());
        Ok(self.emit_value(|cursor| cursor.float_literal(ty, bits)))
    }

    /// A [`Type::RAW_POINTER`] to the UTF-8 of `text`, with a zero byte after it.
    #[track_caller]
    pub fn string(&mut self, text: &str) -> Result<Value> {
        self.check_open()?;
        let text = self.builder.module.cx.name(&encode_string(text));
        Ok(self.emit_value(|cursor| cursor.flag(Flag::Utf8).string_literal(text)))
    }

    /// `left op right`.
    #[inline(always)]
    #[track_caller]
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Result<Value> {
        let ty = if op.compares() { Type::INT1 } else { left.ty() };
        self.operate(op, left, right, ty).map(|id| self.appended(id, ty))
    }

    #[track_caller]
    fn operate(&mut self, op: Op, left: Value, right: Value, result: Type) -> Result<ValueId> {
        let what = |_: &Self| format!("the right operand of `{op:?}`");
        let (a, mut b) = (self.object(left)?, self.typed(right, left.ty, what)?);
        let ty = left.ty();
        let (stem, bits) = match (self.builder.number(ty), op.builtins()) {
            (Some(Number::Int(bits)), (stem, _)) => (stem, bits),
            (Some(Number::Float(_)), (_, Some(stem))) => {
                return Ok(self.apply((op, stem), ty, &[a, b], result).id);
            }
            (_, (_, Some(_))) => return self.wrong_kind("a number", left),
            (_, (_, None)) => return self.wrong_kind("an integer", left),
        };
        match op {
            Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul => {
                let (reports, pair) = (self.bool(true)?, self.builder.tuple(&[ty, Type::INT1]));
                let pair = self.apply((op, stem), ty, &[a, b, reports.id], pair);
                let overflows = self.element(pair, 1)?;
                self.trap_if(overflows, "arithmetic overflow")?;
                return Ok(self.element(pair, 0)?.id);
            }
            Op::Div | Op::Rem | Op::UnsignedDiv | Op::UnsignedRem => {
                self.guard_division(matches!(op, Op::Div | Op::Rem), [left, right], bits)?;
            }
            Op::Shl | Op::Shr | Op::UnsignedShr => {
                let mask = self.int_of(ty, (bits - 1).into())?;
                b = self.binary(Op::And, right, mask)?.id;
            }
            _ => {}
        }
        Ok(self.apply((op, stem), ty, &[a, b], result).id)
    }

    #[track_caller]
    fn guard_division(
        &mut self,
        is_signed: bool,
        [left, right]: [Value; 2],
        bits: u32,
    ) -> Result<()> {
        let is_zero = self.equals(right, 0)?;
        self.trap_if(is_zero, "division by zero")?;
        if is_signed {
            let is_least = self.equals(left, i64::MIN >> (64 - bits))?;
            let negates = self.equals(right, -1)?;
            let overflows = self.binary(Op::And, is_least, negates)?;
            self.trap_if(overflows, "arithmetic overflow")?;
        }
        Ok(())
    }

    #[track_caller]
    fn equals(&mut self, value: Value, constant: i64) -> Result<Value> {
        let constant = self.int_of(value.ty(), constant)?;
        self.binary(Op::Eq, value, constant)
    }

    /// The integer `value` with every bit flipped, which for a [`Type::INT1`] is its negation.
    #[track_caller]
    pub fn not(&mut self, value: Value) -> Result<Value> {
        self.object(value)?;
        let ones = self.int_of(value.ty(), -1)?;
        self.binary(Op::Xor, value, ones)
    }

    /// The number `value` as one of the type `ty`. An integer keeps its sign or is cut, but a
    /// [`Type::INT1`] becomes 0 or 1. A float is rounded toward zero, and must fit.
    #[track_caller]
    pub fn convert(&mut self, value: Value, ty: Type) -> Result<Value> {
        use Number::{Float, Int};
        self.object(value)?;
        let stem = match (
            self.builder.number(value.ty()),
            self.builder.number(self.builder.check_type(ty)?),
        ) {
            (None, _) => return self.wrong_kind("a number", value),
            (_, None) => return self.builder.wrong_kind("a numeric type", ty),
            _ if value.ty() == ty => return Ok(value),
            (Some(Int(1)), Some(Int(_))) => "zextOrBitCast",
            (Some(Int(from)), Some(Int(to))) if from < to || ty == Type::INT64 => "sextOrBitCast",
            (Some(Int(_)), Some(Int(_))) => "truncOrBitCast",
            (Some(Int(1)), Some(Float(_))) => "uitofp",
            (Some(Int(_)), Some(Float(_))) => "sitofp",
            (Some(Float(_)), Some(Int(_))) => "fptosi",
            (Some(Float(from)), Some(Float(to))) if from < to => "fpext",
            (Some(Float(_)), Some(Float(_))) => "fptrunc",
        };
        let name = format!("{stem}{}{}", self.builder.suffix(value.ty()), self.builder.suffix(ty));
        self.builtin(&name, &[value], ty)
    }

    /// Calls one of Swift's builtins by its whole name, such as `int_sqrt_FPIEEE64`. Its arguments and
    /// its `result` type are not checked.
    #[track_caller]
    pub fn builtin(&mut self, name: &str, args: &[Value], result: Type) -> Result<Value> {
        let (args, result) = (self.operands(args)?, self.builder.check_type(result)?);
        let builtin = BuiltinName::new(&encode_string(name), &self.builder.module.cx);
        if builtin.builtin.is_none() {
            return Misuse::WrongKind { expected: "a builtin", found: name.to_owned() }.here();
        }
        let id = self.append_builtin(builtin, &args, result);
        Ok(self.appended(id, result))
    }

    #[inline(always)]
    fn apply(&mut self, (op, stem): (Op, &str), ty: Type, args: &[ValueId], result: Type) -> Value {
        let name = self.builder.builtin_for(op, stem, ty);
        let id = self.append_builtin(name, args, result);
        self.appended(id, result)
    }
}
