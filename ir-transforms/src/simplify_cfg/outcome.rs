//! What a terminator finds when it tests its operand, as far as definitions show.

use ir_core::inst::{BuiltinCall, CheckedCastBr, Enum, SelectEnum, SwitchEnum};
use ir_core::{
    BlockId, Builtin, CaseList, Def, EdgeId, Flag, InstId, Name, Opcode, Type, ValueId, View,
};
use smallvec::SmallVec;

use crate::combine::builtin::fold;
use crate::tools::integer::{Bits, width_of};
use crate::tools::known;
use crate::tools::types::is_class;

/// How many definitions are looked through.
const MAX_DEPTH: usize = 6;
/// Viewing a switch takes time for each of its cases.
pub(super) const MAX_CASES: usize = 64;

/// The result of a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Integer(Bits),
    Case(Name),
}

/// Evaluates values, perhaps knowing the edge along which their block has been entered.
#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub view: View<'a>,
    pub entered_by: Option<EdgeId>,
}

impl Evaluator<'_> {
    /// The outcome of a test of `value`.
    pub fn outcome(self, value: ValueId) -> Option<Outcome> {
        self.within(value, MAX_DEPTH)
    }

    /// An earlier name of `value`, and the evaluator for the place where it has that name.
    fn resolve(self, value: ValueId, depth: usize) -> (Self, ValueId) {
        let (view, value) = (self.view, known::original(self.view, value));
        let value = view.underlying_phi(value);
        let step = || {
            let depth = depth.checked_sub(1)?;
            if let Some(edge) =
                self.entered_by.filter(|&edge| view.def(value) == Def::Argument(view.target(edge)))
            {
                let input = view.value(view.edge_args(edge).get(view.position(value))?);
                return Some(Self { entered_by: None, ..self }.resolve(input, depth));
            }
            let def = view.def_inst(value).filter(|&def| takes_apart(view.opcode(def)))?;
            let (there, whole) = self.resolve(view.operand(def, 0), depth);
            // Finding the position of a field takes a look at its declaration, so that comes last.
            view.def_inst(whole)
                .filter(|&it| matches!(view.opcode(it), Opcode::Struct | Opcode::Tuple))?;
            let (_, position) = known::part_of(view, value)?;
            Some(there.resolve(known::element(view, whole, position)?, depth))
        };
        step().unwrap_or((self, value))
    }

    fn within(self, value: ValueId, depth: usize) -> Option<Outcome> {
        let (view, depth) = (self.view, depth.checked_sub(1)?);
        let (there, value) = self.resolve(value, depth);
        let integer = |value| match there.within(value, depth)? {
            Outcome::Integer(bits) => Some(bits),
            Outcome::Case(_) => None,
        };
        let def = view.def_inst(value)?;
        match view.opcode(def) {
            Opcode::IntegerLiteral => Bits::of(view, value).map(Outcome::Integer),
            Opcode::Enum => Some(Outcome::Case(view.cx()[view.get::<Enum>(def)?.case].name)),
            Opcode::SelectEnum if view.operands(def).len() <= MAX_CASES => {
                let select = view.get::<SelectEnum>(def)?;
                let Outcome::Case(case) = there.within(select.value, depth)? else { return None };
                there.within(
                    *select.results.get(known::case_position(view, select.cases, case))?,
                    depth,
                )
            }
            Opcode::BuiltinCall => {
                let mut args = SmallVec::<[Bits; 2]>::new();
                for arg in view.operand_values(def).take(2) {
                    args.push(integer(arg)?);
                }
                let call = view.get::<BuiltinCall>(def)?;
                let width = width_of(view.types(), call.ty.ty())?;
                Some(Outcome::Integer(Bits::new(fold(call.name.builtin?, &args)?, width)))
            }
            _ => None,
        }
    }
}

/// Whether `opcode` gives elements of a struct or tuple.
pub(super) fn takes_apart(opcode: Opcode) -> bool {
    use Opcode::{DestructureStruct, DestructureTuple, StructExtract, TupleExtract};
    matches!(opcode, StructExtract | TupleExtract | DestructureStruct | DestructureTuple)
}

/// The value that the terminator `inst` tests.
pub(super) fn tested_value(view: View<'_>, inst: InstId) -> Option<ValueId> {
    matches!(view.opcode(inst), Opcode::CondBr | Opcode::SwitchEnum | Opcode::SwitchValue)
        .then(|| view.operand(inst, 0))
}

/// Whether `block` ends in a terminator that may ask a [`Question`].
pub(super) fn is_test(view: View<'_>, block: BlockId) -> bool {
    view.terminator(block).is_some_and(|last| {
        view.opcode(last) == Opcode::CheckedCastBr || tested_value(view, last).is_some()
    })
}

/// The condition that `condition` restates, and whether it negates that.
pub(super) fn restated(view: View<'_>, condition: ValueId) -> Option<(ValueId, bool)> {
    let takes_bit = |&def: &InstId| {
        view.opcode(def) == Opcode::BuiltinCall
            && view
                .operand_values(def)
                .next()
                .is_some_and(|first| view.ty(first).ty() == Type::INT1)
    };
    let call = view.get::<BuiltinCall>(view.def_inst(condition).filter(takes_bit)?)?;
    let &[left, right] = &call.args[..] else { return None };
    let builtin = call.name.builtin?;
    if builtin == Builtin::Expect {
        return Some((left, false));
    }
    let with_constant = |bit, constant| Some((bit, Bits::of(view, constant)?.unsigned() == 1));
    let (bit, constant) = with_constant(left, right).or_else(|| with_constant(right, left))?;
    match builtin {
        Builtin::Xor | Builtin::CmpNe => Some((bit, constant)),
        Builtin::CmpEq => Some((bit, !constant)),
        _ => None,
    }
}

/// A question whose answer never changes: what a value is, or whether it casts to a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Question {
    pub subject: ValueId,
    cast: Option<(Type, bool)>,
}

impl Question {
    /// The question that a test of `value` asks, and whether it negates the answer.
    pub fn about(view: View<'_>, mut value: ValueId) -> (Self, bool) {
        let mut negated = false;
        for _ in 0..MAX_DEPTH {
            let Some((inner, negates)) = restated(view, value) else { break };
            (value, negated) = (inner, negated != negates);
        }
        (Self { subject: known::original(view, value), cast: None }, negated)
    }

    /// The question that the terminator `inst` asks, and whether it negates the answer.
    pub fn asked_by(view: View<'_>, inst: InstId) -> Option<(Self, bool)> {
        if view.opcode(inst) != Opcode::CheckedCastBr {
            return Some(Self::about(view, tested_value(view, inst)?));
        }
        let cast = view.get::<CheckedCastBr>(inst)?;
        let to = (cast.target_type, cast.flags.has(Flag::Exact));
        let is_class = |ty| is_class(view.types(), ty);
        (is_class(to.0) && is_class(view.ty(cast.value).ty()))
            .then(|| (Self { subject: known::original(view, cast.value), cast: Some(to) }, false))
    }
}

impl Outcome {
    /// The opposite bit if `negated`, and else the same.
    pub fn negated_if(self, negated: bool) -> Self {
        match self {
            Self::Integer(bit) if negated => Self::from(bit.unsigned() == 0),
            same => same,
        }
    }

    /// What the terminator of `edge` has found, if it takes that edge.
    pub fn along(view: View<'_>, edge: EdgeId) -> Option<Self> {
        let terminator = view.edge_terminator(edge);
        let position = view.edges(terminator).position_of(edge);
        match view.opcode(terminator) {
            Opcode::CondBr | Opcode::CheckedCastBr => Some(Self::from(position == 0)),
            _ if view.edges(terminator).len() > MAX_CASES => None,
            Opcode::SwitchEnum => {
                let switch = view.get::<SwitchEnum>(terminator)?;
                case_at(view, switch.value, switch.cases, position).map(Self::Case)
            }
            Opcode::SwitchValue => {
                Bits::of(view, view.value(view.operands(terminator).get(position + 1)?))
                    .map(Self::Integer)
            }
            _ => None,
        }
    }
}

/// The name of the case at `position` of a switch or select on `value`.
pub(super) fn case_at(
    view: View<'_>,
    value: ValueId,
    cases: CaseList,
    position: usize,
) -> Option<Name> {
    Some(view.cx()[known::member_at(view, value, cases, position)?].name)
}

impl From<bool> for Outcome {
    fn from(bit: bool) -> Self {
        Self::Integer(bit.into())
    }
}
