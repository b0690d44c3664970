//! An element of an aggregate that was just made is what it was made of.
//!
//! `%s = struct $S (%a, %b); %x = struct_extract %s, #S.b` gives `%b` for `%x`. A guaranteed
//! aggregate lies inside the scopes of its elements, so they are alive wherever it is. A trivial
//! element has no lifetime, and is found through copies and borrows too.

use ir_core::inst::{StructExtract, TupleExtract};
use ir_core::{Editor, InstId, Opcode, Ownership, ValueId, View};

use super::Rewritten;

/// How many copies and borrows are looked through.
const MAX_STEPS: usize = 16;

pub(super) fn simplify_struct(editor: &mut Editor<'_>, extract: StructExtract) -> Rewritten {
    let made = aggregate(editor.view(), extract.id, extract.value, Opcode::Struct)?;
    let types = editor.types();
    let position = types
        .visible_layout(editor.ty(extract.value).ty())?
        .field_index(types.cx()[extract.field].name)?;
    replace(editor, extract.id, made, position)
}

pub(super) fn simplify_tuple(editor: &mut Editor<'_>, extract: TupleExtract) -> Rewritten {
    let made = aggregate(editor.view(), extract.id, extract.tuple, Opcode::Tuple)?;
    replace(editor, extract.id, made, extract.index as usize)
}

/// The `struct` or `tuple` instruction that made `value`.
fn aggregate(view: View<'_>, extract: InstId, mut value: ValueId, maker: Opcode) -> Option<InstId> {
    for _ in 0..MAX_STEPS {
        let def = view.def_inst(value)?;
        match view.opcode(def) {
            opcode if opcode == maker => return Some(def),
            Opcode::CopyValue | Opcode::BeginBorrow | Opcode::MoveValue
                if view.ownership(view.result(extract)) == Ownership::None =>
            {
                value = view.operand(def, 0);
            }
            _ => return None,
        }
    }
    None
}

fn replace(editor: &mut Editor<'_>, extract: InstId, made: InstId, position: usize) -> Rewritten {
    let element = editor.value(editor.operands(made).get(position)?);
    can_stand_for(editor.view(), element, editor.result(extract))
        .then(|| editor.replace_inst(extract, element))
}

/// Whether the uses of a projected value accept the `element` that it was made of.
pub(super) fn can_stand_for(view: View<'_>, element: ValueId, projected: ValueId) -> bool {
    let (have, want) = (view.ownership(element), view.ownership(projected));
    view.ty(element) == view.ty(projected)
        && have != Ownership::Unknown
        && (have == want || have == Ownership::None)
}
