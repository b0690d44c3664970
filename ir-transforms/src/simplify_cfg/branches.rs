//! A branch whose outcome is known becomes a plain `br`, and a test is made in its simplest form.

use ir_core::inst::{BuiltinCall, CondBr, SwitchEnum, SwitchValue};
use ir_core::{Builtin, Editor, Inst, InstId, InstView, Opcode, Ownership, Target, Type, View};

use super::casts;
use super::outcome::{Evaluator, Outcome, restated, tested_value};
use crate::tools::blocks::replace_with_branch;
use crate::tools::dead::erase_dead_chain;
use crate::tools::integer::Bits;
use crate::tools::known;
use crate::tools::types::is_copyable;

/// Looks only at `terminator` and at what defines its operand.
pub(crate) fn simplify(editor: &mut Editor<'_>, terminator: InstId) -> Option<()> {
    let evaluator = Evaluator { view: editor.view(), entered_by: None };
    if let Some(outcome) =
        tested_value(editor.view(), terminator).and_then(|value| evaluator.outcome(value))
    {
        return decide(editor, terminator, outcome);
    }
    match editor.opcode(terminator) {
        Opcode::CondBr => drop_negation(editor, terminator),
        Opcode::SwitchEnum | Opcode::SwitchValue if editor.edges(terminator).len() == 1 => {
            take_edge(editor, terminator, 0)
        }
        Opcode::SwitchValue => test_bit(editor, terminator),
        Opcode::CheckedCastBr => casts::of_value(editor, editor.get(terminator)?),
        Opcode::CheckedCastAddrBr => casts::of_address(editor, editor.get(terminator)?),
        _ => None,
    }
}

/// Replaces `terminator` by the branch that it takes on `outcome`.
pub(super) fn decide(editor: &mut Editor<'_>, terminator: InstId, outcome: Outcome) -> Option<()> {
    let position = match (editor.decode(terminator)?, outcome) {
        (Inst::CondBr(_) | Inst::CheckedCastBr(_), Outcome::Integer(bit)) => {
            usize::from(bit.unsigned() == 0)
        }
        (Inst::SwitchValue(switch), Outcome::Integer(bits)) => {
            integer_position(editor.view(), &switch, bits)?
        }
        (Inst::SwitchEnum(switch), Outcome::Case(case)) => {
            known::case_position(editor.view(), switch.cases, case)
        }
        _ => return None,
    };
    take_edge(editor, terminator, position)
}

/// Replaces `terminator` by what it does when it takes the edge at `position`.
pub(super) fn take_edge(
    editor: &mut Editor<'_>,
    terminator: InstId,
    position: usize,
) -> Option<()> {
    let edge = editor.edges(terminator).get(position)?;
    let block = editor.target(edge);
    let target = match editor.decode(terminator)? {
        Inst::CondBr(_) | Inst::SwitchValue(_) | Inst::SwitchEnumAddr(_) => {
            Target::new(block, editor.edge_args(edge).map(|arg| editor.value(arg)))
        }
        Inst::SwitchEnum(switch) => {
            unwrap_case(editor, &switch, position).map(|()| block.into())?
        }
        Inst::CheckedCastBr(cast) => {
            casts::pass_object(editor, &cast, block).map(|()| block.into())?
        }
        _ => return None,
    };
    let last = editor.prev(terminator);
    replace_with_branch(editor, terminator, target);
    // A payload that is taken straight out of a new enum may decide the next test.
    if let Some(data) = last.filter(|&last| editor.has_inst(last)).and_then(|last| editor.get(last))
    {
        crate::combine::unchecked_enum_data::simplify(editor, data);
    }
    editor.count("decided branches");
    Some(())
}

fn integer_position(view: View<'_>, switch: &SwitchValue, bits: Bits) -> Option<usize> {
    for (position, &case) in switch.cases.iter().enumerate() {
        if Bits::of(view, case)? == bits {
            return Some(position);
        }
    }
    Some(switch.cases.len())
}

/// Does what `switch` does for the case at `position`, whose block then takes no argument.
fn unwrap_case(editor: &mut Editor<'_>, switch: &SwitchEnum, position: usize) -> Option<()> {
    let (case, block) = (
        known::member_at(editor.view(), switch.value, switch.cases, position),
        switch.targets[position],
    );
    let is_default = position == editor.types().cx()[switch.cases].len();
    let ownership = editor.ownership(switch.value);
    let is_plain = ownership != Ownership::Unknown
        && switch
            .flags
            .ownership
            .is_none_or(|written| written == ownership || ownership == Ownership::None)
        && editor.sole_incoming(block).is_some();
    // A noncopyable enum is taken apart without its `deinit`, which a destroy would run.
    let is_copyable = is_copyable(editor.view(), switch.value);
    let payload = match (editor.args(block), case) {
        ([], _) if ownership == Ownership::Owned && is_plain && is_copyable => {
            editor.before(switch.id).destroy_value(switch.value);
            return Some(());
        }
        ([], _) => {
            return matches!(ownership, Ownership::None | Ownership::Guaranteed).then_some(());
        }
        _ if !is_plain => return None,
        // A default that stands for one case may take its payload.
        (&[arg], _) if is_default && editor.ty(arg) == editor.ty(switch.value) => {
            (!known::is_forwarded_to_phi(editor.view(), arg)).then_some(switch.value)?
        }
        (&[arg], Some(listed)) => {
            let ty = editor.written_type(arg);
            editor.before(switch.id).typed([ty]).unchecked_enum_data(switch.value, listed)
        }
        _ => return None,
    };
    // The argument need not become a phi, since the block has no other predecessor.
    editor.replace_uses(editor.args(block)[0], payload);
    editor.erase_arguments(block, |_| true);
    Some(())
}

/// A branch on the negation of `%c` is a branch on `%c` with the sides swapped.
fn drop_negation(editor: &mut Editor<'_>, branch: InstId) -> Option<()> {
    let tested = editor.operand(branch, 0);
    let (condition, negated) = restated(editor.view(), tested).filter(|&(it, _)| it != tested)?;
    // A hint about the likely side is for the code generator.
    let test = editor
        .def_as::<BuiltinCall>(tested)
        .filter(|call| call.name.builtin != Some(Builtin::Expect))?;
    let mut direct = CondBr { condition, ..editor.get(branch)? };
    if negated {
        std::mem::swap(&mut direct.on_true, &mut direct.on_false);
    }
    editor.before(direct.id).insert(&direct.to_spec());
    editor.erase(direct.id);
    erase_dead_chain(editor, test.id);
    editor.count("negations");
    Some(())
}

/// A `switch_value` of one bit is a `cond_br`.
fn test_bit(editor: &mut Editor<'_>, terminator: InstId) -> Option<()> {
    let is_bit = editor.ty(editor.operand(terminator, 0)).ty() == Type::INT1;
    let switch = is_bit.then(|| editor.get::<SwitchValue>(terminator))??;
    let side = |bit: bool| {
        switch.targets.get(integer_position(editor.view(), &switch, bit.into())?).copied()
    };
    let (on_true, on_false) = side(true).zip(side(false)).filter(|(one, other)| one != other)?;
    editor.before(terminator).cond_br(switch.value, on_true, on_false);
    editor.erase(terminator);
    for case in switch.cases {
        editor.def_inst(case).into_iter().for_each(|literal| erase_dead_chain(editor, literal));
    }
    editor.count("switches on a bit");
    Some(())
}
