//! Turns copies and fills of memory into loops of loads and stores.
//!
//! | Input | Becomes |
//! | --- | --- |
//! | `int_memcpy`, `int_memmove`, `int_memset` | a loop, or straight-line moves if the length is small |
//! | a large aggregate that is loaded only to be stored, or copied by `copy_addr` | a loop |
//! | a store of a large `zeroInitializer` | a loop |
//! | `copyArray` and the `takeArray` builtins | a loop over the elements |

mod aggregates;
mod bytes;
mod loops;

use ir_analysis::SideEffects;
use ir_core::inst::BuiltinCall;
use ir_core::{
    Builtin, Editor, Flag, Flags, FunctionPass, SilType, Type, ValueId, ValueList, View,
};

use self::bytes::{Length, Source, Transfer};
use self::loops::{Direction, Emitter};
use crate::tools::integer::{Bits, width_of};

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "lower-aggregate-copies",
    "Turns large copies and fills of memory into loops, and small ones into moves",
    run,
)
.lowers()
.prepared_by(SideEffects::prepare);

/// From so many bytes on, a loop is better than a move for each word.
const LARGE: u64 = 128;

fn run(editor: &mut Editor<'_>) {
    aggregates::rewrite_as_builtins(editor);
    // Last to first, so that splitting a block moves each instruction once.
    for call in editor.collect::<BuiltinCall>().into_iter().rev() {
        if let Some(transfer) = transfer(editor.view(), &call) {
            transfer.emit(&mut Emitter::before(editor, call.id));
            editor.count("transfers");
        } else if copy_elements(editor, &call).is_some() {
            editor.count("arrays");
        } else {
            continue;
        }
        if editor.is_used(editor.result(call.id)) {
            let unit = editor.before(call.id).tuple(ValueList::new(), None);
            editor.replace_uses(editor.result(call.id), unit);
        }
        editor.erase(call.id);
    }
}

fn has_type(view: View<'_>, value: ValueId, ty: Type) -> bool {
    view.ty(value) == SilType::object(ty)
}

/// What `call` does, if it is one of the intrinsics on bytes.
fn transfer(view: View<'_>, call: &BuiltinCall) -> Option<Transfer> {
    // Older releases pass an alignment too.
    let [to, from, length, .., volatile] = call.args[..] else { return None };
    let (source, source_type) = match call.name.builtin? {
        Builtin::MemCpy => (Source::Apart(from), Type::RAW_POINTER),
        Builtin::MemMove => (Source::Overlapping(from), Type::RAW_POINTER),
        Builtin::MemSet => (Source::Byte(from), Type::INT8),
        _ => return None,
    };
    width_of(view.types(), view.ty(length).ty()).filter(|&width| width <= 64)?;
    let result = view.result(call.id);
    [(to, Type::RAW_POINTER), (from, source_type), (volatile, Type::INT1), (result, Type::UNIT)]
        .into_iter()
        .all(|(value, ty)| has_type(view, value, ty))
        .then(|| Transfer {
            to,
            source,
            length: match Bits::of(view, length) {
                Some(known) => Length::Known(known.unsigned() as u64),
                None => Length::Computed(length),
            },
            is_volatile: Bits::of(view, volatile).is_none_or(|bit| bit.unsigned() != 0),
        })
}

/// Emits the loop for a builtin that initializes one array from another.
fn copy_elements(editor: &mut Editor<'_>, call: &BuiltinCall) -> Option<()> {
    let (takes, direction) = match call.name.builtin? {
        Builtin::CopyArray => (false, Direction::Up),
        Builtin::TakeArrayNoAlias | Builtin::TakeArrayFrontToBack => (true, Direction::Up),
        Builtin::TakeArrayBackToFront => (true, Direction::Down),
        _ => return None,
    };
    let view = editor.view();
    let ([_, to, from, count], [element]) = (&call.args[..], &view.cx()[call.substitutions][..])
    else {
        return None;
    };
    let element = SilType::address(view.types().lower_opaque(element.ty.ty()));
    let types = [(*to, Type::RAW_POINTER), (*from, Type::RAW_POINTER), (*count, Type::WORD)];
    if element.is_unknown()
        || !types.into_iter().all(|(value, ty)| has_type(view, value, ty))
        || !has_type(view, view.result(call.id), Type::UNIT)
        || !takes && view.types().properties(element.ty()).copyable == ir_core::types::Fact::No
    {
        return None;
    }
    let flags: Flags = takes.then_some(Flag::Take).into_iter().chain([Flag::Init]).collect();
    let mut out = Emitter::before(editor, call.id);
    let [to, from] = [*to, *from].map(|base| out.cursor().pointer_to_address(base, element, None));
    let first = out.word(0);
    out.repeat(first..*count, 1, direction, |out, index| {
        let [to, from] = [to, from].map(|base| out.cursor().index_addr(base, index));
        out.cursor().flags(flags).copy_addr(from, to);
    });
    Some(())
}
