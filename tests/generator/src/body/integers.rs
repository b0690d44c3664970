//! Integers, conditions, traps and output.

use ir_core::{BuiltinName, Cursor, SilType, Type, TypeList, ValueId, ValueList};

use super::Body;
use crate::world::INT;

const COMPARISONS: [&str; 10] =
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const EDGE_CASES: [i64; 8] = [0, 0, 1, 1, -1, 255, i64::MAX, i64::MIN];

pub(super) fn builtin(
    cursor: &mut Cursor<'_, '_>,
    name: &str,
    args: &[ValueId],
    result: Type,
) -> ValueId {
    let name = BuiltinName::new(name, &cursor.editor().module().cx);
    cursor.builtin(args, name, TypeList::EMPTY, SilType::object(result))
}

/// Calls a function that is not generic.
pub(super) fn apply(cursor: &mut Cursor<'_, '_>, callee: ValueId, args: &[ValueId]) -> ValueId {
    let ty = cursor.function().ty(callee);
    cursor.apply(callee, ValueList::from(args), TypeList::EMPTY, ty, None, None)
}

impl Body<'_, '_> {
    pub(super) fn literal_of(&mut self, ty: Type, value: i64) -> ValueId {
        self.emit().integer_literal(SilType::object(ty), value)
    }

    pub(super) fn literal(&mut self, value: i64) -> ValueId {
        self.literal_of(Type::INT64, value)
    }

    pub(super) fn any_literal(&mut self) -> ValueId {
        let value = match self.rng.usize(..3 * EDGE_CASES.len()) {
            index if index < EDGE_CASES.len() => EDGE_CASES[index],
            _ => self.rng.i64(2..100),
        };
        self.literal(value)
    }

    pub(super) fn binary(&mut self, operation: &str, left: ValueId, right: ValueId) -> ValueId {
        builtin(&mut self.emit(), &format!("{operation}_Int64"), &[left, right], Type::INT64)
    }

    pub(super) fn with_literal(&mut self, operation: &str, left: ValueId, right: i64) -> ValueId {
        let right = self.literal(right);
        self.binary(operation, left, right)
    }

    pub(super) fn compare(&mut self, relation: &str, left: ValueId, right: ValueId) -> ValueId {
        builtin(&mut self.emit(), &format!("cmp_{relation}_Int64"), &[left, right], Type::INT1)
    }

    /// An integer that is at hand.
    pub(super) fn operand(&mut self) -> ValueId {
        match self.existing(|ty| ty == INT) {
            Some(value) if !self.one_in(4) => value.id,
            _ => self.any_literal(),
        }
    }

    pub(super) fn integer(&mut self) -> ValueId {
        let left = self.operand();
        match self.rng.u8(..16) {
            0..4 => {
                let right = self.operand();
                let operation = ["add", "sub", "mul", "and", "or", "xor"][self.rng.usize(..6)];
                self.binary(operation, left, right)
            }
            4 => {
                let (operation, count) = (self.rng.usize(..3), self.rng.i64(..) & 63);
                self.with_literal(["shl", "lshr", "ashr"][operation], left, count)
            }
            5 => self.quotient(left),
            6 => self.checked(left),
            7 => self.narrowed(left),
            8 => {
                let condition = self.condition();
                builtin(&mut self.emit(), "zext_Int1_Int64", &[condition], Type::INT64)
            }
            _ => left,
        }
    }

    /// A division that is undefined without the check or the mask before it.
    fn quotient(&mut self, dividend: ValueId) -> ValueId {
        let (divisor, zero) = (self.operand(), self.literal(0));
        let divisor = self.with_literal("and", divisor, 7);
        let is_zero = self.compare("eq", divisor, zero);
        let operation = ["sdiv", "udiv", "srem", "urem"][self.rng.usize(..4)];
        let arms = self.fork(is_zero);
        self.join(&arms, &[INT], |body, arm| {
            vec![if arm == 0 { dividend } else { body.binary(operation, dividend, divisor) }]
        })[0]
    }

    fn checked(&mut self, mut left: ValueId) -> ValueId {
        let mut right = self.operand();
        let operation = ["sadd", "smul", "ssub", "uadd", "umul", "usub"][self.rng.usize(..6)];
        let traps = operation != "usub" && !self.one_in(3);
        if traps && !(self.world.traps && self.one_in(4)) {
            [left, right] = [left, right].map(|side| self.with_literal("and", side, 0xFFFF));
        }
        let reports = self.literal_of(Type::INT1, -i64::from(traps));
        let pair = self.editor.module().cx.tuple([Type::INT64, Type::INT1]);
        let name = format!("{operation}_with_overflow_Int64");
        let pair = builtin(&mut self.emit(), &name, &[left, right, reports], pair);
        let [result, overflow] = [0u32, 1].map(|index| self.emit().tuple_extract(pair, index));
        if traps {
            self.fail_if(overflow);
            return result;
        }
        let overflow = builtin(&mut self.emit(), "zext_Int1_Int64", &[overflow], Type::INT64);
        self.binary("add", result, overflow)
    }

    fn narrowed(&mut self, wide: ValueId) -> ValueId {
        let (bits, ty) = if self.rng.bool() { (8, Type::INT8) } else { (32, Type::INT32) };
        let extension = if self.rng.bool() { "zext" } else { "sext" };
        let narrow = builtin(&mut self.emit(), &format!("trunc_Int64_Int{bits}"), &[wide], ty);
        builtin(&mut self.emit(), &format!("{extension}_Int{bits}_Int64"), &[narrow], Type::INT64)
    }

    pub(super) fn condition(&mut self) -> ValueId {
        match self.rng.u8(..12) {
            0 => {
                let truth = -self.rng.i64(0..=1);
                self.literal_of(Type::INT1, truth)
            }
            1 => {
                let args = [self.condition(), self.literal_of(Type::INT1, -1)];
                builtin(&mut self.emit(), "xor_Int1", &args, Type::INT1)
            }
            2..6 => {
                let (value, bit, zero) = (self.operand(), 1 << self.rng.u8(..3), self.literal(0));
                let bit = self.with_literal("and", value, bit);
                let relation = if self.rng.bool() { "eq" } else { "ne" };
                self.compare(relation, bit, zero)
            }
            _ => {
                let (left, right) = (self.operand(), self.operand());
                let relation = COMPARISONS[self.rng.usize(..COMPARISONS.len())];
                self.compare(relation, left, right)
            }
        }
    }

    /// A condition that holds only in a program that may trap.
    pub(super) fn failure(&mut self) -> ValueId {
        if self.world.traps && self.one_in(2) {
            return self.condition();
        }
        // No square leaves 2 when divided by 4.
        let (root, two) = (self.operand(), self.literal(2));
        let square = self.binary("mul", root, root);
        let rest = self.with_literal("and", square, 3);
        self.compare("eq", rest, two)
    }

    pub(super) fn fail_if(&mut self, condition: ValueId) {
        let message = self.editor.module().cx.name("check");
        self.emit().cond_fail(condition, message);
    }

    pub(super) fn print(&mut self, integer: ValueId) {
        let print = self.world.support.print;
        let print = self.emit().reference_to(print);
        apply(&mut self.emit(), print, &[integer]);
    }
}
