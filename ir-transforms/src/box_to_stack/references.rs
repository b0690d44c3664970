//! Follows the references to a box, into the closures and callees that it is lent to.

use hashbrown::{HashMap, HashSet};
use ir_core::inst::FunctionRef;
use ir_core::{
    Flag, Flags, FunctionFlag, FunctionId, InstId, Opcode, OperandId, Traits, Type, ValueId, View,
};

use super::raw::{Marks, may_optimize, would_seem_to_escape};

/// How many calls deep a box or a closure is followed.
const MAX_DEPTH: u8 = 4;

/// Everything that one function does with a box that has one field.
pub(super) struct References {
    pub contents: Type,
    /// The instructions that copy, project, describe and release the box.
    pub users: Vec<InstId>,
    /// The arguments by which it is captured or passed.
    pub loans: Vec<OperandId>,
    /// The uses of the closures on the heap that have captured it.
    pub closure_uses: Vec<OperandId>,
    /// The uses of the closures on the stack, which only borrow it.
    pub borrowing_uses: Vec<OperandId>,
    /// The flags of its borrows and moves.
    pub markers: Vec<Flags>,
    pub marks: Marks,
}

/// What is followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Box,
    Closure,
}

/// Remembers which parameters let nothing escape.
#[derive(Default)]
pub(super) struct Follower(HashMap<(FunctionId, usize, Kind, u8), bool>);

impl Follower {
    /// The references to the box `cell`, unless one may outlive the function.
    pub fn follow(&mut self, view: View<'_>, cell: ValueId) -> Option<References> {
        self.follow_box(view, cell, MAX_DEPTH)
    }

    fn follow_box(&mut self, view: View<'_>, cell: ValueId, depth: u8) -> Option<References> {
        use Opcode::*;
        let field = |index| view.types().box_field(view.ty(cell).ty(), index);
        let contents = field(0).filter(|_| field(1).is_none())?;
        let (users, loans, closure_uses, borrowing_uses, markers, marks) = Default::default();
        let mut found =
            References { contents, users, loans, closure_uses, borrowing_uses, markers, marks };
        let (mut pending, mut captors) = (vec![cell], HashSet::new());
        while let Some(reference) = pending.pop() {
            for operand in view.uses(reference) {
                let user = view.user(operand);
                match view.opcode(user) {
                    CopyValue | BeginBorrow | MoveValue => {
                        pending.push(view.result(user));
                        found.markers.push(view.flags(user));
                    }
                    MarkUninitialized => pending.push(view.result(user)),
                    ProjectBox if view.ty(view.result(user)).ty() == contents => {}
                    DeallocBox if !view.is_parameter(cell) => {}
                    opcode @ (Apply | TryApply | PartialApply) => {
                        self.stays_in_callee(view, operand, Kind::Box, depth).then_some(())?;
                        if opcode == PartialApply {
                            let borrows = view.flags(user).has(Flag::OnStack);
                            // A closure that holds the box twice would have to count twice.
                            let is_twice = !captors.insert(user);
                            let uses = self
                                .follow_closure(view, view.result(user), depth)
                                .filter(|uses| !is_twice && !would_seem_to_escape(view, uses))?;
                            if borrows {
                                &mut found.borrowing_uses
                            } else {
                                &mut found.closure_uses
                            }
                            .extend(uses);
                        }
                        found.loans.push(operand);
                        continue;
                    }
                    opcode if only_counts(opcode) => {}
                    _ => return None,
                }
                found.users.push(user);
            }
        }
        found.marks = Marks::find(view, cell, &found.users)?;
        Some(found)
    }

    /// The uses of `closure`, if it is only called.
    fn follow_closure(
        &mut self,
        view: View<'_>,
        closure: ValueId,
        depth: u8,
    ) -> Option<Vec<OperandId>> {
        use Opcode::*;
        let (mut uses, mut pending) = (Vec::new(), vec![closure]);
        while let Some(reference) = pending.pop() {
            for operand in view.uses(reference) {
                let user = view.user(operand);
                match view.opcode(user) {
                    CopyValue | BeginBorrow | MoveValue | ConvertFunction => {
                        pending.push(view.result(user))
                    }
                    // The closure must outlive what is made of it here, and that cannot be kept.
                    ConvertEscapeToNoEscape if !view.flags(user).has(Flag::NotGuaranteed) => {}
                    Apply | TryApply if view.operand_position(operand) == Some(0) => {}
                    Apply | TryApply
                        if self.stays_in_callee(view, operand, Kind::Closure, depth) => {}
                    opcode if only_counts(opcode) || opcode == DeallocStack => {}
                    _ => return None,
                }
                uses.push(operand);
            }
        }
        Some(uses)
    }

    fn stays_in_callee(
        &mut self,
        view: View<'_>,
        argument: OperandId,
        kind: Kind,
        depth: u8,
    ) -> bool {
        let Some(((callee, index), depth)) = receiver(view, argument).zip(depth.checked_sub(1))
        else {
            return false;
        };
        let Some(body) = view.module.body(callee) else { return false };
        if kind == Kind::Box && !can_be_copied_for(view, body) {
            return false;
        }
        if let Some(&known) = self.0.get(&(callee, index, kind, depth)) {
            return known;
        }
        let parameter = body.args(body.entry())[index];
        let stays = match kind {
            Kind::Box => self.follow_box(body, parameter, depth).is_some(),
            Kind::Closure => self.follow_closure(body, parameter, depth).is_some(),
        };
        self.0.insert((callee, index, kind, depth), stays);
        stays
    }
}

/// The function that `argument` is passed to or captured for, and which argument of it that is.
pub(super) fn receiver(view: View<'_>, argument: OperandId) -> Option<(FunctionId, usize)> {
    let call = view.user(argument);
    let position = view.operand_position(argument).filter(|&position| position > 0)?;
    let callee =
        view.module.find_function(view.def_as::<FunctionRef>(view.operand(call, 0))?.function)?;
    let body = view.module.body(callee)?;
    let index = body.args(body.entry()).len().checked_sub(view.operands(call).len() - position)?;
    (!view.module.header(callee).has(FunctionFlag::DynamicallyReplaceable))
        .then_some((callee, index))
}

/// A serialized function may only name what is serialized too, or public.
fn can_be_copied_for(caller: View<'_>, callee: View<'_>) -> bool {
    may_optimize(callee)
        && (callee.env().serialized || !caller.env().serialized)
        && !callee.has_opaque_values()
        && callee.own_type().is_some_and(|own| own.pattern.is_none())
}

pub(super) fn is_release(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::DestroyValue | Opcode::StrongRelease | Opcode::ReleaseValue)
}

/// Whether `opcode` does nothing with a reference but count or describe it.
fn only_counts(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::EndBorrow | Opcode::StrongRetain | Opcode::RetainValue)
        || is_release(opcode)
        || opcode.is(Traits::DEBUG)
}
