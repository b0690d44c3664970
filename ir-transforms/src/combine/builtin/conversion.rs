//! Two conversions of an integer are one or none, if the first loses nothing that the second needs.

use ir_core::inst::BuiltinCall;
use ir_core::{Builtin, Editor, Type, ValueId, View};

use super::range::Range;
use super::{Rewritten, defined_by, insert, never_overflows, replace_checked};
use crate::tools::integer::width_of;

#[derive(Clone, Copy, PartialEq)]
enum Conversion {
    Truncate,
    ZeroExtend,
    SignExtend,
}

impl Conversion {
    fn of(builtin: Builtin) -> Option<Self> {
        use Builtin::*;
        match builtin {
            Trunc | TruncOrBitCast => Some(Self::Truncate),
            ZExt | ZExtOrBitCast => Some(Self::ZeroExtend),
            SExt | SExtOrBitCast => Some(Self::SignExtend),
            _ => None,
        }
    }

    fn builtin(self) -> Builtin {
        match self {
            Self::Truncate => Builtin::TruncOrBitCast,
            Self::ZeroExtend => Builtin::ZExtOrBitCast,
            Self::SignExtend => Builtin::SExtOrBitCast,
        }
    }
}

pub(super) fn simplify(editor: &mut Editor<'_>, call: &BuiltinCall, builtin: Builtin) -> Rewritten {
    use Builtin::*;
    let (view, &[operand]) = (editor.view(), &call.args[..]) else { return None };
    let target = call.ty.ty();
    let of_type = |value: ValueId, ty: Type| (view.ty(value).ty() == ty).then_some(value);
    let inner =
        defined_by(view, operand).and_then(|(inner, call)| Some((inner, *call.args.first()?)));
    let is_pointer_sized = |value| width_of(view.types(), view.ty(value).ty()) == Some(64);
    let value = match (builtin, inner) {
        (SToSCheckedTrunc | SToUCheckedTrunc | UToSCheckedTrunc | UToUCheckedTrunc, _) => {
            let source = inner.filter(|&(inner, _)| Conversion::of(inner).is_some())?.1;
            let value = of_type(source, view.types().tuple_element(target, 0)?)?;
            let widens =
                inner.and_then(|(inner, _)| Conversion::of(inner)) != Some(Conversion::Truncate);
            return (widens && never_overflows(view, view.result(call.id)))
                .then(|| replace_checked(editor, call.id, value, false))?;
        }
        (AssumeNonNegative, _) if Range::signed(view, operand)?.low >= 0 => operand,
        (IntToPtr, Some((PtrToInt, source))) if is_pointer_sized(operand) => {
            of_type(source, target)?
        }
        (PtrToInt, Some((IntToPtr, source))) if is_pointer_sized(source) => {
            of_type(source, target)?
        }
        (BitCast, Some((BitCast, source))) => of_type(source, target)?,
        _ => {
            let outer = Conversion::of(builtin)?;
            if view.ty(operand).ty() == target {
                operand
            } else {
                let (inner, source) = inner?;
                let both = compose(view, Conversion::of(inner)?, outer, source, operand, target)?;
                let from = view.ty(source).ty();
                if from == target {
                    source
                } else {
                    let cursor = &mut editor.before(call.id);
                    insert(cursor, both.builtin(), &[from, target], &[source], target)
                }
            }
        }
    };
    editor.replace_inst(call.id, value);
    Some(())
}

/// The one conversion that does what `inner`, from `source` to `middle`, and then `outer` do.
fn compose(
    view: View<'_>,
    inner: Conversion,
    outer: Conversion,
    source: ValueId,
    middle: ValueId,
    target: Type,
) -> Option<Conversion> {
    use Conversion::*;
    let width = |ty| width_of(view.types(), ty);
    let source_type = view.ty(source).ty();
    let (from, through, to) = (width(source_type)?, width(view.ty(middle).ty())?, width(target)?);
    if source_type == target {
        return (through >= from).then_some(outer);
    }
    // A word converts only to and from some widths, so no new conversion names one.
    let is_word = |ty| {
        *view.types().kind(ty)
            == ir_core::types::TypeKind::Builtin(ir_core::types::BuiltinType::Word)
    };
    if is_word(source_type) || is_word(target) {
        return None;
    }
    match (inner, outer) {
        _ if to < from && to <= through => Some(Truncate),
        _ if from == through => Some(outer),
        (Truncate, _) => None,
        (_, Truncate) | (ZeroExtend, _) | (SignExtend, SignExtend) => Some(inner),
        (SignExtend, ZeroExtend) => None,
    }
}
