//! A branch whose outcome is known, or makes no difference, becomes a plain `br`.

use ir_core::inst::{BuiltinCall, CondBr, SwitchEnum, SwitchValue};
use ir_core::{
    BlockId, Builtin, Editor, Inst, InstId, InstView, Name, Opcode, Ownership, Target, ValueId,
    View,
};

use crate::tools::blocks::replace_with_branch;
use crate::tools::dead::erase_dead_chain;
use crate::tools::integer::Bits;
use crate::tools::known;

/// What a terminator finds when it tests its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Integer(Bits),
    Case(Name),
}

impl Outcome {
    /// The outcome that the definition of `value` shows.
    pub fn of(view: View<'_>, value: ValueId) -> Option<Self> {
        let value = known::extracted_from(view, value)
            .and_then(|(whole, position)| known::element(view, whole, position))
            .unwrap_or(value);
        Bits::of(view, value)
            .map(Self::Integer)
            .or_else(|| known::enum_case(view, value).map(Self::Case))
    }
}

/// The value that the terminator `inst` tests.
pub(super) fn tested_value(view: View<'_>, inst: InstId) -> Option<ValueId> {
    matches!(view.opcode(inst), Opcode::CondBr | Opcode::SwitchEnum | Opcode::SwitchValue)
        .then(|| view.operand(inst, 0))
}

pub(super) fn simplify(editor: &mut Editor<'_>, block: BlockId) -> Option<()> {
    let terminator = editor.terminator(block)?;
    let tested = tested_value(editor.view(), terminator)?;
    if let Some(outcome) = Outcome::of(editor.view(), tested) {
        return decide(editor, terminator, outcome);
    }
    match editor.decode(terminator)? {
        Inst::CondBr(branch) => {
            drop_needless_test(editor, &branch).or_else(|| drop_negation(editor, branch))
        }
        Inst::SwitchEnum(switch) => take_only_case(editor, &switch),
        _ => None,
    }
}

/// Replaces `terminator` by the branch that it takes on `outcome`.
pub(super) fn decide(editor: &mut Editor<'_>, terminator: InstId, outcome: Outcome) -> Option<()> {
    let target = match (editor.decode(terminator)?, outcome) {
        (Inst::CondBr(branch), Outcome::Integer(bit)) => {
            if bit.unsigned() == 0 {
                branch.on_false
            } else {
                branch.on_true
            }
        }
        (Inst::SwitchValue(switch), Outcome::Integer(bits)) => {
            integer_target(editor.view(), &switch, bits)?.into()
        }
        (Inst::SwitchEnum(switch), Outcome::Case(case)) => enum_target(editor, &switch, case)?,
        _ => return None,
    };
    replace_with_branch(editor, terminator, target);
    editor.count("decided branches");
    Some(())
}

fn integer_target(view: View<'_>, switch: &SwitchValue, bits: Bits) -> Option<BlockId> {
    for (&case, &target) in switch.cases.iter().zip(&switch.targets) {
        if Bits::of(view, case)? == bits {
            return Some(target);
        }
    }
    switch.targets.get(switch.cases.len()).copied()
}

/// Does what `switch` does for `case`, and gives the branch to end with.
fn enum_target(editor: &mut Editor<'_>, switch: &SwitchEnum, case: Name) -> Option<Target> {
    let cx = editor.types().cx();
    let (cases, ownership) = (&cx[switch.cases], editor.ownership(switch.value));
    let position = cases.iter().position(|&listed| cx[listed].name == case).unwrap_or(cases.len());
    let block = *switch.targets.get(position)?;
    let is_plain = ownership != Ownership::Unknown
        && switch.flags.ownership.is_none()
        && editor.sole_incoming(block).is_some();
    // A noncopyable enum is taken apart without its `deinit`, which a destroy would run.
    let is_copyable = editor.types().properties(editor.ty(switch.value).ty()).copyable
        == ir_core::types::Fact::Yes;
    let payload = match (editor.args(block), cases.get(position)) {
        ([], _) if ownership == Ownership::Owned && is_plain && is_copyable => {
            editor.before(switch.id).destroy_value(switch.value);
            return Some(block.into());
        }
        ([], _) => {
            return (matches!(ownership, Ownership::None | Ownership::Guaranteed)
                || !editor.has_ownership())
            .then(|| block.into());
        }
        _ if !is_plain => return None,
        (&[arg], Some(&listed)) => {
            let ty = editor.written_type(arg);
            editor.before(switch.id).typed([ty]).unchecked_enum_data(switch.value, listed)
        }
        _ => switch.value,
    };
    // The argument need not become a phi, since the block has no other predecessor.
    editor.replace_uses(editor.args(block)[0], payload);
    editor.erase_arguments(block, |_| true);
    Some(block.into())
}

/// A switch that lists one case and has no default can only find that case.
fn take_only_case(editor: &mut Editor<'_>, switch: &SwitchEnum) -> Option<()> {
    let cx = editor.types().cx();
    let (&[case], [_]) = (&cx[switch.cases], &switch.targets[..]) else { return None };
    decide(editor, switch.id, Outcome::Case(cx[case].name))
}

/// Both sides of the branch do nothing but go to the same place.
fn drop_needless_test(editor: &mut Editor<'_>, branch: &CondBr) -> Option<()> {
    let destination = |side: &Target| {
        let only = editor.first_inst(side.block).filter(|_| side.args.is_empty());
        only.and_then(|only| editor.get::<ir_core::inst::Br>(only))
            .map_or(side.clone(), |forward| forward.target)
    };
    let target = Some(destination(&branch.on_true))
        .filter(|target| *target == destination(&branch.on_false))?;
    replace_with_branch(editor, branch.id, target);
    editor.count("needless tests");
    Some(())
}

/// A branch on `xor %c, true` is a branch on `%c` with the sides swapped.
fn drop_negation(editor: &mut Editor<'_>, branch: CondBr) -> Option<()> {
    let xor = editor
        .def_as::<BuiltinCall>(branch.condition)
        .filter(|call| call.name.builtin == Some(Builtin::Xor))?;
    let &[condition, mask] = &xor.args[..] else { return None };
    Bits::of(editor.view(), mask)
        .filter(|&mask| mask == true.into() && condition != branch.condition)?;
    let swapped =
        CondBr { condition, on_true: branch.on_false, on_false: branch.on_true, ..branch };
    editor.before(branch.id).insert(&swapped.to_spec());
    editor.erase(branch.id);
    erase_dead_chain(editor, xor.id);
    editor.count("negations");
    Some(())
}
