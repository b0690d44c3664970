//! An owned phi that is only read, and is only passed copies of what the caller guarantees, is a
//! guaranteed phi of the originals.

use ir_core::inst::CopyValue;
use ir_core::{Editor, Opcode, Ownership, ValueId, ValueList};

use super::guaranteeing_parameters;
use super::web::Web;
use crate::tools::dead::{erase_with_users, sole_real_use};
use crate::tools::fuel::Fuel;

pub(super) fn make_guaranteed(
    editor: &mut Editor<'_>,
    fuel: &mut Fuel,
    phi: ValueId,
) -> Option<()> {
    let view = editor.view();
    let (mut copies, mut parameters) = (Vec::new(), ValueList::new());
    for input in
        view.phi_inputs(phi).filter(|&input| view.ownership(view.value(input)) != Ownership::None)
    {
        let copy = view
            .def_as::<CopyValue>(view.value(input))
            .filter(|_| sole_real_use(view, view.value(input)) == Some(input))?;
        parameters.extend(guaranteeing_parameters(view, copy.value)?);
        copies.push((input, copy));
    }
    let web = Web::of(view, phi, fuel).filter(|web| {
        web.consumers.is_empty() && !copies.is_empty() && view.argument_flags(phi).is_empty()
    })?;
    if view.module.dialect.release == ir_core::Release::Swift5 {
        return None;
    }
    web.borrow(editor, phi, phi);
    editor.set_argument_flags(phi, Ownership::Guaranteed);
    for (input, copy) in copies {
        editor.set_operand(input, copy.value);
        erase_with_users(editor, copy.id);
    }
    if editor.module().dialect.has(Opcode::BorrowedFrom) {
        parameters.sort_unstable();
        parameters.dedup();
        let (uses, block): (Vec<_>, _) = (editor.uses(phi).collect(), editor.def_block(phi)?);
        let borrowed = editor.at_start(block).borrowed(phi, parameters);
        uses.into_iter().for_each(|operand| editor.set_operand(operand, borrowed));
    }
    Some(())
}
