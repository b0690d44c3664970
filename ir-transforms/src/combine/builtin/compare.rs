//! A comparison that the bounds of its operands decide is a literal, and so is one of a zero with
//! what is known to be zero or not. Others are made on fewer bits, or absorb a negation.

use ir_analysis::Zeroness;
use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, Editor, Type, ValueId, View};

use super::range::Range;
use super::{Facts, Rewritten, defined_by, insert, negate, replace_with_integer};
use crate::tools::dead::sole_real_use;
use crate::tools::integer::{Bits, width_of};

/// Each comparison with its opposite.
const OPPOSITES: [(Builtin, Builtin); 5] = {
    use Builtin::*;
    [(CmpEq, CmpNe), (CmpSlt, CmpSge), (CmpSgt, CmpSle), (CmpUlt, CmpUge), (CmpUgt, CmpUle)]
};

fn opposite(comparison: Builtin) -> Option<Builtin> {
    let mut both_ways = OPPOSITES.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    both_ways.find(|&(one, _)| one == comparison).map(|(_, other)| other)
}

pub(super) fn simplify(
    editor: &mut Editor<'_>,
    call: &BuiltinCall,
    builtin: Builtin,
    facts: &mut Facts,
) -> Rewritten {
    let (view, &[left, right]) = (editor.view(), &call.args[..]) else { return None };
    // A comparison of vectors gives a vector.
    if call.ty.ty() != Type::INT1 {
        return None;
    }
    if builtin == Builtin::Xor {
        return absorb_negation(editor, call, left, right);
    }
    let opposite = opposite(builtin)?;
    let is_unsigned =
        matches!(builtin, Builtin::CmpUlt | Builtin::CmpUle | Builtin::CmpUgt | Builtin::CmpUge);
    let range = if is_unsigned { Range::unsigned } else { Range::signed };
    let ranges = range(view, left).zip(range(view, right));
    let mut holds = |comparison| {
        always_holds(comparison, left == right, ranges)
            || holds_by_zero(view, comparison, left, right, facts)
    };
    if holds(builtin) {
        replace_with_integer(editor, call.id, 1)
    } else if holds(opposite) {
        replace_with_integer(editor, call.id, 0)
    } else {
        test_bit(editor, call, builtin, left, right)
            .or_else(|| test_bit(editor, call, builtin, right, left))
            .or_else(|| narrow(editor, call, builtin, left, right))
    }
}

fn always_holds(comparison: Builtin, are_same: bool, ranges: Option<(Range, Range)>) -> bool {
    use Builtin::*;
    if are_same {
        return matches!(comparison, CmpEq | CmpSle | CmpSge | CmpUle | CmpUge);
    }
    ranges.is_some_and(|(a, b)| match comparison {
        CmpSlt | CmpUlt => a.high < b.low,
        CmpSle | CmpUle => a.high <= b.low,
        CmpSgt | CmpUgt => a.low > b.high,
        CmpSge | CmpUge => a.low >= b.high,
        CmpNe => a.high < b.low || a.low > b.high,
        _ => false,
    })
}

fn holds_by_zero(
    view: View<'_>,
    comparison: Builtin,
    left: ValueId,
    right: ValueId,
    facts: &mut Facts,
) -> bool {
    use Builtin::*;
    use Zeroness::*;
    !matches!(comparison, CmpSlt | CmpSle | CmpSgt | CmpSge)
        && matches!(
            (comparison, facts.zeroness(view, left), facts.zeroness(view, right)),
            (CmpEq, Zero, Zero)
                | (CmpNe | CmpUlt, Zero, NonZero)
                | (CmpNe | CmpUgt, NonZero, Zero)
                | (CmpUle, Zero, _)
                | (CmpUge, _, Zero)
        )
}

/// The value that `value` extends with zeros.
fn zero_extended(view: View<'_>, value: ValueId) -> Option<ValueId> {
    let (builtin, call) = defined_by(view, value)?;
    let narrow = *call.args.first()?;
    width_of(view.types(), view.ty(narrow).ty())?;
    matches!(builtin, Builtin::ZExt | Builtin::ZExtOrBitCast).then_some(narrow)
}

/// Whether a bit equals a constant is the bit, or its negation.
fn test_bit(
    editor: &mut Editor<'_>,
    call: &BuiltinCall,
    comparison: Builtin,
    tested: ValueId,
    constant: ValueId,
) -> Rewritten {
    let view = editor.view();
    let bit = zero_extended(view, tested).unwrap_or(tested);
    let constant = Bits::of(view, constant).filter(|_| view.ty(bit).ty() == Type::INT1)?;
    let value = match (comparison, constant.unsigned()) {
        (Builtin::CmpEq, 1) | (Builtin::CmpNe, 0) => bit,
        (Builtin::CmpEq, 0) | (Builtin::CmpNe, 1) => negate(&mut editor.before(call.id), bit),
        _ => return None,
    };
    editor.replace_inst(call.id, value);
    Some(())
}

/// Zeros in front of both operands change no unsigned comparison.
fn narrow(
    editor: &mut Editor<'_>,
    call: &BuiltinCall,
    comparison: Builtin,
    left: ValueId,
    right: ValueId,
) -> Rewritten {
    use Builtin::*;
    let args = [zero_extended(editor.view(), left)?, zero_extended(editor.view(), right)?];
    let ty = editor.ty(args[0]).ty();
    if ty != editor.ty(args[1]).ty() || matches!(comparison, CmpSlt | CmpSle | CmpSgt | CmpSge) {
        return None;
    }
    let value = insert(&mut editor.before(call.id), comparison, &[ty], &args, Type::INT1);
    editor.replace_inst(call.id, value);
    Some(())
}

/// `!(a < b)` is `a >= b`.
fn absorb_negation(
    editor: &mut Editor<'_>,
    xor: &BuiltinCall,
    condition: ValueId,
    mask: ValueId,
) -> Rewritten {
    let view = editor.view();
    Bits::of(view, mask).filter(|&mask| mask == true.into())?;
    let (comparison, call) = defined_by(view, condition)?;
    let (opposite, ty) = (opposite(comparison)?, view.ty(*call.args.first()?).ty());
    sole_real_use(view, condition).and(width_of(view.types(), ty))?;
    let value = insert(&mut editor.before(xor.id), opposite, &[ty], &call.args, Type::INT1);
    editor.replace_inst(xor.id, value);
    Some(())
}
