//! An owned value, and all that it is forwarded into.

use ir_analysis::lifetime::LifetimeUses;
use ir_core::{
    Editor, Flag, Flags, InstId, Opcode, OperandId, OperandOwnership, Ownership, Traits, ValueId,
    View,
};

use super::can_be_lent;
use crate::tools::fuel::Fuel;

/// The values that one reference lives on in, which could all be guaranteed instead.
#[derive(Default)]
pub(super) struct Web {
    /// The block arguments among the values.
    arguments: Vec<ValueId>,
    /// The `move_value`s among their definitions.
    moves: Vec<InstId>,
    /// Whether anything forwards the first value.
    pub is_forwarded: bool,
    pub destroys: Vec<InstId>,
    /// The uses that need an owned value.
    pub consumers: Vec<OperandId>,
    /// Every instruction that needs one of the values alive, the forwarding ones included.
    pub users: Vec<InstId>,
    /// Whether it is a variable's, whose lifetime must reach its destroys.
    pub is_lexical: bool,
    /// Whether a pointer gets away, which may be used up to the destroys.
    pub escapes: bool,
}

impl Web {
    pub fn of(view: View<'_>, root: ValueId, fuel: &mut Fuel) -> Option<Self> {
        let (mut web, mut pending) = (Self::default(), vec![root]);
        while let Some(value) = pending.pop() {
            let uses = can_be_lent(view, value).then(|| paid_uses(view, fuel, value))??;
            web.escapes |= uses.escapes;
            web.users.extend(
                uses.regular.iter().chain(&uses.implicit).map(|&operand| view.user(operand)),
            );
            for operand in uses.ending {
                let user = view.user(operand);
                if view.opcode(user) == Opcode::DestroyValue {
                    web.destroys.push(user);
                    continue;
                }
                web.users.push(user);
                if view.opcode(user) == Opcode::MoveValue {
                    web.is_lexical |= view.flags(user).has(Flag::Lexical);
                    web.escapes |= view.flags(user).has(Flag::PointerEscape);
                    web.moves.push(user);
                } else if !forwards_alone(view, operand) {
                    web.consumers.push(operand);
                    continue;
                }
                web.is_forwarded = true;
                let arguments =
                    view.edges(user).flat_map(|edge| view.args(view.target(edge))).copied();
                for next in view
                    .results(user)
                    .chain(arguments)
                    .filter(|&next| view.ownership(next) != Ownership::None)
                {
                    pending
                        .push(Some(next).filter(|&next| view.ownership(next) == Ownership::Owned)?);
                    web.arguments.extend(view.def_inst(next).is_none().then_some(next));
                }
            }
        }
        Some(web)
    }

    /// The instructions at which whatever the web borrows from must be alive.
    pub fn needs(&self) -> Vec<InstId> {
        let destroys = self.destroys.iter().filter(|_| self.is_lexical || self.escapes);
        self.users.iter().chain(destroys).copied().collect()
    }

    /// Makes the web of `root` borrow `source`, and copy it only for the uses that consume.
    pub fn borrow(self, editor: &mut Editor<'_>, root: ValueId, source: ValueId) {
        for operand in self.consumers {
            let (value, user) = (editor.value(operand), editor.user(operand));
            let copy = editor.before(user).copy_value(value);
            editor.set_operand(operand, copy);
        }
        editor.erase_all(self.destroys);
        for inst in self.moves {
            editor.replace_inst(inst, editor.operand(inst, 0));
        }
        editor.replace_uses(root, source);
        for argument in self.arguments {
            editor.set_argument_flags(argument, Flags::from(Ownership::Guaranteed));
        }
    }
}

/// All that needs `value` alive, unless there is no fuel for that or it is tied to a phi.
pub(super) fn paid_uses(view: View<'_>, fuel: &mut Fuel, value: ValueId) -> Option<LifetimeUses> {
    // Each reborrow beside a phi is followed back, to see whether it borrows that phi.
    let beside = view
        .def_block(value)
        .filter(|_| view.is_phi(value))
        .map_or(&[][..], |it| view.function.args(it));
    fuel.spend(1)?;
    fuel.spend(beside.len())?;
    fuel.spend(
        beside.iter().filter(|&&phi| view.is_reborrow(phi)).count() * view.block_capacity(),
    )?;
    let uses = LifetimeUses::of(view, value);
    fuel.spend(uses.all().count())?;
    let is_tied = uses.all().any(|operand| is_tied_to_phi(view, operand));
    (!is_tied).then_some(uses)
}

/// A guaranteed phi names or follows its owner, so that owner may not be swapped for another.
pub(super) fn is_tied_to_phi(view: View<'_>, operand: OperandId) -> bool {
    view.opcode(view.user(operand)) == Opcode::BorrowedFrom
        || view.phi_fed_by(operand).is_some_and(|phi| view.ownership(phi) == Ownership::Guaranteed)
}

/// Whether `operand` is the only reference that its instruction passes on, and may be a borrowed one.
fn forwards_alone(view: View<'_>, operand: OperandId) -> bool {
    let user = view.user(operand);
    let is_bystander =
        |other| other == operand || view.ownership(view.value(other)) == Ownership::None;
    let arguments = view.edges(user).flat_map(|edge| view.args(view.target(edge))).copied();
    view.is_forwarding(operand)
        && view.operand_ownership(operand) == OperandOwnership::ForwardingConsume
        && view.flags(user).ownership.is_none()
        && !view.opcode(user).is(Traits::RAW)
        && !matches!(view.opcode(user), Opcode::MarkDependence | Opcode::DropDeinit)
        // A cast may bridge, and so make another object.
        && !matches!(view.opcode(user), Opcode::CheckedCastBr | Opcode::UnconditionalCheckedCast if view.types().decl(view.ty(view.value(operand)).ty()).is_none())
        && view.operands(user).all(is_bystander)
        && view.results(user).chain(arguments).all(|next| can_be_lent(view, next))
}
