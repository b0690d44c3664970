//! A test whose sides do nothing but go to one block needs no branch.
//!
//! If they pass the same values it is dropped. If they pass different literals, those are chosen by
//! a `select_enum`, or are the condition itself.

use ir_core::inst::{Br, SwitchEnum};
use ir_core::{EdgeId, Editor, InstId, Opcode, Ownership, Target, Type, ValueId, ValueList, View};

use super::outcome::MAX_CASES;
use crate::combine::builtin::negate;
use crate::tools::blocks::replace_with_branch;
use crate::tools::integer::Bits;
use crate::tools::types::is_copyable;

/// The most instructions on one side, and the most arguments that it may pass.
const MAX_SIZE: usize = 8;

pub(super) fn simplify(editor: &mut Editor<'_>, terminator: InstId) -> Option<()> {
    use Opcode::*;
    let (view, opcode) = (editor.view(), editor.opcode(terminator));
    // A switch on memory may be all that shows that it needs no destroy.
    let is_test = matches!(opcode, CondBr | SwitchEnum | SwitchValue)
        || opcode == SwitchEnumAddr && !view.has_ownership();
    if !is_test || view.edges(terminator).len() > MAX_CASES || !may_meet(view, terminator) {
        return None;
    }
    let tested = view.operand(terminator, 0);
    let sides = view
        .edges(terminator)
        .map(|edge| destination(view, edge))
        .collect::<Option<Vec<Target>>>()?;
    let first = sides.first().filter(|first| sides.iter().all(|side| side.block == first.block))?;
    let is_owned = match view.ownership(tested) {
        Ownership::Owned => is_copyable(view, tested).then_some(true)?,
        Ownership::Unknown | Ownership::Unowned => return None,
        Ownership::None | Ownership::Guaranteed => false,
    };
    let mut choices = Vec::new();
    for (position, &value) in first.args.iter().enumerate() {
        let passed = sides.iter().map(|side| side.args[position]);
        let is_outside = |value| {
            view.def_block(value).is_none_or(|block| {
                view.successors(view.block_of(terminator)).all(|side| side != block)
            })
        };
        choices.push(if passed.clone().all(|other| other == value) && is_outside(value) {
            Choice::Same(value)
        } else {
            let bits = passed.map(|value| Bits::of(view, value)).collect::<Option<Vec<Bits>>>()?;
            let ty = view.ty(value).ty();
            let is_expressible = bits.iter().all(|&other| other == bits[0])
                || opcode == SwitchEnum
                || opcode == CondBr && ty == Type::INT1;
            is_expressible.then_some(Choice::Literals(ty, bits))?
        });
    }
    let args: ValueList =
        choices.into_iter().map(|choice| choice.insert(editor, terminator)).collect();
    if is_owned {
        editor.before(terminator).destroy_value(tested);
    }
    replace_with_branch(editor, terminator, Target::new(first.block, args));
    editor.count("needless tests");
    Some(())
}

/// False if the first two sides of `terminator` plainly do something, or go to different blocks.
fn may_meet(view: View<'_>, terminator: InstId) -> bool {
    let mut sides = view.edges(terminator).map(|edge| view.target(edge));
    let (Some(first), Some(second)) = (sides.next(), sides.next()) else { return true };
    let onward = |block| {
        use Opcode::{Br, DebugValue, DestroyValue, IntegerLiteral};
        let start = view.opcode(view.first_inst(block)?);
        matches!(start, Br | DebugValue | DestroyValue | IntegerLiteral)
            .then(|| view.successors(block).next())?
    };
    let ends = [Some(first), onward(first)];
    ends.contains(&Some(second)) || onward(second).is_some_and(|end| ends.contains(&Some(end)))
}

/// What the sides pass for one argument.
enum Choice {
    Same(ValueId),
    Literals(Type, Vec<Bits>),
}

impl Choice {
    fn insert(self, editor: &mut Editor<'_>, terminator: InstId) -> ValueId {
        let (tested, switch) =
            (editor.operand(terminator, 0), editor.get::<SwitchEnum>(terminator));
        let cursor = &mut editor.before(terminator);
        match (self, switch) {
            (Self::Same(value), _) => value,
            (Self::Literals(ty, bits), _) if bits.iter().all(|&other| other == bits[0]) => {
                bits[0].insert(cursor, ty)
            }
            (Self::Literals(ty, bits), Some(switch)) => {
                let results: ValueList =
                    bits.into_iter().map(|bits| bits.insert(cursor, ty)).collect();
                cursor.select_enum(tested, results, switch.cases, ir_core::SilType::object(ty))
            }
            (Self::Literals(_, bits), None) if bits[0] == true.into() => tested,
            (Self::Literals(..), None) => negate(cursor, tested),
        }
    }
}

/// Where `edge` ends up, if its block only makes literals, destroys the payload and branches on.
fn destination(view: View<'_>, edge: EdgeId) -> Option<Target> {
    let block = view.target(edge);
    let is_idle = |inst| match view.opcode(inst) {
        Opcode::IntegerLiteral => view
            .users(view.result(inst))
            .take(MAX_SIZE + 1)
            .enumerate()
            .all(|(count, user)| count < MAX_SIZE && view.block_of(user) == block),
        Opcode::DestroyValue => view.args(block).contains(&view.operand(inst, 0)),
        Opcode::DebugValue | Opcode::Br => true,
        _ => false,
    };
    let is_dropped = |&arg: &ValueId| {
        let is_destroyed = view.users(arg).any(|user| view.opcode(user) == Opcode::DestroyValue);
        view.users(arg).all(|user| view.block_of(user) == block && view.opcode(user) != Opcode::Br)
            && (is_destroyed || view.ownership(arg) != Ownership::Owned)
    };
    let is_small = view.insts(block).nth(MAX_SIZE).is_none() && view.args(block).len() <= 1;
    let passes_on = is_small
        && view.edge_args(edge).is_empty()
        && view.insts(block).all(is_idle)
        && view.args(block).iter().all(is_dropped);
    let target = match passes_on {
        true => {
            view.terminator(block)
                .filter(|&last| view.operands(last).len() <= MAX_SIZE)
                .and_then(|last| view.get::<Br>(last))?
                .target
        }
        false
            if view.args(block).len() == view.edge_args(edge).len()
                && view.args(block).len() <= MAX_SIZE =>
        {
            Target::new(block, view.edge_args(edge).map(|arg| view.value(arg)))
        }
        false => return None,
    };
    Some(target)
}
