//! Nothing depends on a trivial value, and a literal depends on nothing. A dependence on a wrapper
//! is one on the reference inside.

use ir_core::inst::MarkDependence;
use ir_core::{Editor, Flag, Opcode, Ownership, Type};

use super::Rewritten;

pub(super) fn simplify(editor: &mut Editor<'_>, mark: MarkDependence) -> Rewritten {
    use Opcode::*;
    let (view, types) = (editor.view(), editor.types());
    if mark.flags.has(Flag::Unresolved)
        || mark.flags.ownership.is_some()
        || types.is_nonescapable(view.ty(mark.value).ty())
    {
        return None;
    }
    let made_by = |value| view.def_inst(value).map(|def| view.opcode(def));
    let base = view.ty(mark.base);
    if !base.is_address()
        && types.is_trivial(base.ty())
        && types.function(base.ty()).is_none()
        && base.ty() != Type::TOKEN
        || made_by(mark.value) == Some(StringLiteral)
    {
        editor.replace_inst(mark.id, mark.value);
        return Some(());
    }
    let is_wrapper =
        matches!(made_by(mark.base)?, Enum | InitExistentialRef | OpenExistentialRef | Upcast);
    let inside = view.operand_values(view.def_inst(mark.base)?).next().filter(|_| is_wrapper)?;
    let operand = view.operands(mark.id).get(1)?;
    matches!(view.ownership(inside), Ownership::None | Ownership::Guaranteed)
        .then(|| editor.set_operand(operand, inside))
}
