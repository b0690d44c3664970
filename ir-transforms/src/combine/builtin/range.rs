//! The bounds that the definition of an integer puts on it.

use ir_core::{Builtin, ValueId, View};

use super::defined_by;
use crate::tools::integer::{Bits, width_of};

/// How many definitions are looked through.
const MAX_DEPTH: usize = 4;

/// The least and the greatest that an integer of at most 64 bits may be.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    fn all_signed(width: u32) -> Self {
        Self { low: -(1 << (width - 1)), high: (1 << (width - 1)) - 1 }
    }

    fn all_unsigned(width: u32) -> Self {
        Self::up_to((1 << width) - 1)
    }

    fn up_to(high: i128) -> Self {
        Self { low: 0, high }
    }

    fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The bounds of `value` as a signed number.
    pub fn signed(view: View<'_>, value: ValueId) -> Option<Self> {
        Self::within(view, value, MAX_DEPTH)
    }

    /// The bounds of `value` as an unsigned number.
    pub fn unsigned(view: View<'_>, value: ValueId) -> Option<Self> {
        Some(Self::signed(view, value)?.reinterpreted(width(view, value)?))
    }

    fn reinterpreted(self, width: u32) -> Self {
        match (self.low < 0, self.high < 0) {
            (false, _) => self,
            (true, true) => Self { low: self.low + (1 << width), high: self.high + (1 << width) },
            (true, false) => Self::all_unsigned(width),
        }
    }

    fn within(view: View<'_>, value: ValueId, depth: usize) -> Option<Self> {
        let all = Self::all_signed(width(view, value)?);
        if let Some(constant) = Bits::of(view, value) {
            return Some(Self { low: constant.signed(), high: constant.signed() });
        }
        let derived = depth.checked_sub(1).and_then(|depth| Self::derived(view, value, depth));
        Some(derived.filter(|&range| all.contains(range)).unwrap_or(all))
    }

    fn derived(view: View<'_>, value: ValueId, depth: usize) -> Option<Self> {
        use Builtin::*;
        let (builtin, call) = defined_by(view, value)?;
        let operand = |position: usize| Self::within(view, *call.args.get(position)?, depth);
        let bits = width(view, *call.args.first()?)?;
        let constant = || Bits::of(view, *call.args.get(1)?).map(Bits::signed);
        let shift = || constant().filter(|shift| (0..bits.into()).contains(shift));
        let shifted =
            |range: Self| Some(Self { low: range.low >> shift()?, high: range.high >> shift()? });
        match builtin {
            SExt | SExtOrBitCast | Trunc | TruncOrBitCast | Expect => operand(0),
            ZExt | ZExtOrBitCast => Some(operand(0)?.reinterpreted(bits)),
            AssumeNonNegative => Some(Self::up_to(operand(0)?.high.max(0))),
            CountOnes | CountLeadingZeros | CountTrailingZeros => Some(Self::up_to(bits.into())),
            And => {
                let masks = [operand(0)?, operand(1)?].into_iter().filter(|mask| mask.low >= 0);
                masks.map(|mask| mask.high).min().map(Self::up_to)
            }
            AShr => shifted(operand(0)?),
            LShr => shifted(operand(0)?.reinterpreted(bits)),
            URem => Some(Self::up_to(constant().filter(|&divisor| divisor > 0)? - 1)),
            SRem => {
                let high = constant().filter(|&divisor| divisor > 0)? - 1;
                Some(Self { low: if operand(0)?.low < 0 { -high } else { 0 }, high })
            }
            _ => None,
        }
    }
}

fn width(view: View<'_>, value: ValueId) -> Option<u32> {
    width_of(view.types(), view.ty(value).ty()).filter(|&width| width <= 64)
}

/// Whether `pair` comes from a checked operation whose exact result always fits.
pub(in crate::combine) fn never_overflows(view: View<'_>, pair: ValueId) -> bool {
    let fits = || {
        use Builtin::*;
        let (builtin, call) = defined_by(view, pair)?;
        let types = view.types();
        let bits =
            width_of(types, types.tuple_element(call.ty.ty(), 0)?).filter(|&bits| bits <= 64)?;
        let (takes_signed, gives_signed) = match builtin {
            SAddWithOverflow | SSubWithOverflow | SMulWithOverflow | SToSCheckedTrunc => {
                (true, true)
            }
            UAddWithOverflow | USubWithOverflow | UMulWithOverflow | UToUCheckedTrunc => {
                (false, false)
            }
            SToUCheckedTrunc => (true, false),
            UToSCheckedTrunc => (false, true),
            _ => return None,
        };
        let bounds = if takes_signed { Range::signed } else { Range::unsigned };
        let operand = |position: usize| bounds(view, *call.args.get(position)?);
        let combine = match builtin {
            SAddWithOverflow | UAddWithOverflow => i128::checked_add,
            SSubWithOverflow | USubWithOverflow => i128::checked_sub,
            SMulWithOverflow | UMulWithOverflow => i128::checked_mul,
            _ => |only, _| Some(only),
        };
        let a = operand(0)?;
        let b = if call.args.len() == 1 { a } else { operand(1)? };
        let all = if gives_signed { Range::all_signed(bits) } else { Range::all_unsigned(bits) };
        let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
        Some(
            corners.into_iter().all(|(x, y)| {
                combine(x, y).is_some_and(|exact| (all.low..=all.high).contains(&exact))
            }),
        )
    };
    fits() == Some(true)
}
