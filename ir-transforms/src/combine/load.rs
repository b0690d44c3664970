//! A load of an aggregate of which only one part is used loads that part, and a load from a string
//! literal is its byte.

use ir_core::inst::{IndexAddr, PointerToAddress, StringLiteral, StructElementAddr, decode_string};
use ir_core::{Editor, Flag, Inst, InstId, Opcode, Ownership, ValueId, View};

use super::Rewritten;
use super::builtin::replace_with_integer;
use super::forwarding::{Insts, MAX_USES, real_users};
use super::select_enum_addr::peek;
use crate::tools::dead::erase_with_users;
use crate::tools::integer::{Bits, width_of};
use crate::tools::known::is_forwarded_to_phi;
use crate::tools::parts::{Part, elements};
use crate::tools::types::is_loadable;

pub(super) fn simplify(editor: &mut Editor<'_>, load: InstId) -> Rewritten {
    match literal_byte(editor.view(), editor.operand(load, 0)) {
        Some(byte) => replace_with_integer(editor, load, byte.into()),
        None => narrow(editor, load),
    }
}

/// Makes the `end_borrow`s of the scope `old` end the scope `new`.
pub(super) fn move_scope_ends(editor: &mut Editor<'_>, old: ValueId, new: ValueId) {
    let ends = editor
        .uses(old)
        .filter(|&operand| editor.opcode(editor.user(operand)) == Opcode::EndBorrow);
    for end in ends.collect::<Vec<_>>() {
        editor.set_operand(end, new);
    }
}

fn narrow(editor: &mut Editor<'_>, load: InstId) -> Rewritten {
    let (view, whole, types) = (editor.view(), editor.result(load), editor.types());
    if !matches!(view.ownership(whole), Ownership::None | Ownership::Guaranteed) {
        return None;
    }
    let (mut part, mut extracts) = (None, Insts::new());
    for user in real_users(view, whole)? {
        let step = match view.opcode(user) {
            Opcode::EndBorrow => continue,
            Opcode::StructExtract | Opcode::TupleExtract => match view.decode(user)? {
                Inst::StructExtract(extract) => Part::Field(extract.field),
                Inst::TupleExtract(extract) => Part::Element(extract.index),
                _ => return None,
            },
            _ => return None,
        };
        (*part.get_or_insert(step) == step && !is_forwarded_to_phi(view, view.result(user)))
            .then(|| extracts.push(user))?;
    }
    let (part, ty) = (part?, view.ty(view.result(extracts[0])).ty());
    // The only field is no less to load, and whole loads match whole stores more easily.
    if elements(types, view.ty(whole).ty())?.len() < 2
        || !is_loadable(types, ty)
        || !view.flags(load).without(Flag::Trivial).is_empty()
    {
        return None;
    }
    let address = view.operand(load, 0);
    let cursor = &mut editor.before(load);
    let address = part.address(cursor, address);
    let value = peek(cursor, address);
    if editor.ownership(value) == Ownership::Guaranteed {
        move_scope_ends(editor, whole, value);
    }
    extracts.into_iter().for_each(|extract| editor.replace_inst(extract, value));
    erase_with_users(editor, load);
    Some(())
}

/// The byte at `address`, if that lies in a UTF-8 literal or is the zero that ends it.
fn literal_byte(view: View<'_>, address: ValueId) -> Option<u8> {
    width_of(view.types(), view.ty(address).ty()).filter(|&width| width == 8)?;
    let is_sole_field = |field: &StructElementAddr| {
        elements(view.types(), view.ty(field.address).ty()).is_some_and(|fields| fields.len() == 1)
    };
    let element = view.def_as(address).filter(is_sole_field).map_or(address, |field| field.address);
    let (base, index) = match view.def_as::<IndexAddr>(element) {
        Some(indexed) => {
            (indexed.base, usize::try_from(Bits::of(view, indexed.index)?.signed()).ok()?)
        }
        None => (element, 0),
    };
    let literal = view.def_as::<StringLiteral>(view.def_as::<PointerToAddress>(base)?.pointer)?;
    let text = &view.cx()[literal.text];
    let is_short_text = literal.flags.has(Flag::Utf8) && text.len() <= MAX_USES;
    is_short_text.then(|| decode_string(text).into_iter().chain([0]).nth(index))?
}
