//! A destroy, together with the copies that rescue parts of its value just before.

use ir_analysis::Dominators;
use ir_core::inst::{DestroyValue, SwitchEnum};
use ir_core::types::Fact;
use ir_core::{Flag, InstId, Opcode, Ownership, Types, ValueId, View, Written};

use super::spare::Allocations;
use crate::reuse::observers::Observers;
use crate::reuse::paths::{
    MAX_DEPTH, Step, elements, is_box, is_indirect, is_indirect_payload, origin,
};
use crate::tools::known::member_at;
use crate::tools::types::{is_copyable, is_loadable};

/// How far above the destroy its copies, and how many uses of its value, are looked at.
const MAX_DISTANCE: usize = 128;

pub(super) struct Death {
    pub destroy: InstId,
    /// The highest instruction before which the value could just as well be destroyed.
    pub place: InstId,
    pub tree: Tree,
}

/// A value, with the parts of it that are copied.
pub(super) struct Tree {
    /// As an object.
    pub ty: Written,
    /// The instructions that copy this very part.
    pub copies: Vec<InstId>,
    pub parts: Vec<(Step, Tree)>,
    /// Whether it is a cell that may be taken apart.
    pub is_cell: bool,
    /// The allocations that are to get its memory, each on a path of its own.
    pub heirs: Vec<InstId>,
}

impl Death {
    pub fn of(
        view: View<'_>,
        observers: &Observers,
        destroy: &DestroyValue,
        allocations: &Allocations,
    ) -> Option<Self> {
        let (value, types) = (destroy.value, view.types());
        if !destroy.flags.is_empty()
            || view.ownership(value) != Ownership::Owned
            || view.def_inst(value).is_some_and(|def| view.opcode(def) == Opcode::CopyValue)
            || !is_copyable(view, value)
        {
            return None;
        }
        let above =
            |inst| std::iter::successors(view.prev(inst), |&it| view.prev(it)).take(MAX_DISTANCE);
        let place = above(destroy.id)
            .take_while(|&inst| is_bystander(view, inst, value))
            .last()
            .unwrap_or(destroy.id);
        let (mut tree, mut rescues) = (Tree::new(view.written_type(value)), Vec::new());
        // A copy above another death may have been promised to that one.
        for copy in above(place).take_while(|&inst| view.opcode(inst) != Opcode::DestroyValue) {
            let is_later = |user| {
                view.block_of(user) != view.block_of(place) || view.order(user) >= view.order(place)
            };
            if (view.opcode(copy) == Opcode::CopyValue
                || view.opcode(copy) == Opcode::Load && view.flags(copy).has(Flag::Copy))
                && let Some(path) =
                    path_from(view, value, view.operand(copy, 0)).filter(|it| !it.is_empty())
                && view.users(view.result(copy)).all(is_later)
            {
                path.into_iter()
                    .fold(&mut tree, |tree, (step, ty)| tree.part(types, step, ty))
                    .copies
                    .push(copy);
                rescues.push(copy);
            }
        }
        if tree.parts.is_empty() && !allocations.is_empty() {
            tree.parts.extend(known_box(view, value, place));
        }
        let is_cell = !is_box(types, view.ty(value).ty())
            || is_indirect_payload(view, value) && !may_lend_contents(view, value, &rescues);
        (is_cell && tree.mark_cells(types, observers)).then_some(Self {
            destroy: destroy.id,
            place,
            tree,
        })
    }
}

/// Whether a `load_borrow` may still read from the box `cell`, under any of its names, once
/// `rescues` are gone. Swift's verifier refuses a test for uniqueness of such a box, wherever that
/// stands. A borrow goes with the rescues if all that is made of it leads to one.
fn may_lend_contents(view: View<'_>, cell: ValueId, rescues: &[InstId]) -> bool {
    use Opcode as O;
    let renames = |inst| {
        matches!(
            view.opcode(inst),
            O::MoveValue | O::CopyValue | O::BeginBorrow | O::UncheckedRefCast
        )
    };
    let source =
        |&it: &ValueId| Some(view.operand(view.def_inst(it).filter(|&def| renames(def))?, 0));
    let root = std::iter::successors(Some(cell), source).take(MAX_DISTANCE).last();
    // The names of the box, the addresses into it, and what is borrowed from those.
    let (mut pending, mut budget) = (vec![(root.unwrap_or(cell), false)], 2 * MAX_DISTANCE);
    while let Some((value, is_borrowed)) = pending.pop() {
        let mut leads_on = false;
        for user in view.users(value).filter(|&user| view.opcode(user) != O::EndBorrow) {
            let Some(left) = budget.checked_sub(1) else { return true };
            (budget, leads_on) = (left, true);
            if rescues.contains(&user) {
                continue;
            }
            if is_borrowed {
                let Some(part) = borrowed_part(view, user) else { return true };
                pending.push((part, true));
            } else if view.opcode(user) == O::LoadBorrow {
                pending.push((view.result(user), true));
            } else {
                let names =
                    view.results(user).filter(|&it| renames(user) || view.ty(it).is_address());
                pending.extend(names.map(|name| (name, false)));
            }
        }
        if is_borrowed && !leads_on {
            return true;
        }
    }
    false
}

/// The one result of `inst`, if that only borrows its operand or a part of it.
fn borrowed_part(view: View<'_>, inst: InstId) -> Option<ValueId> {
    let part = view.results(inst).get(0).filter(|_| view.results(inst).len() == 1)?;
    (origin(view, part).is_some() && view.ownership(part) != Ownership::Owned).then_some(part)
}

/// Whether `inst` runs no code, and needs neither `dying` nor anything else that it does not own.
fn is_bystander(view: View<'_>, inst: InstId, dying: ValueId) -> bool {
    let opcode = view.opcode(inst);
    let is_independent = |value: ValueId| {
        value != dying
            && !view.ty(value).is_address()
            && matches!(view.ownership(value), Ownership::None | Ownership::Owned)
    };
    (view.effects(inst).is_empty() || opcode == Opcode::MoveValue)
        && !view.results(inst).any(|result| result == dying)
        && view.all_operands(inst).all(|operand| is_independent(view.value(operand)))
}

/// The steps from `whole` down to `part`, through nothing but borrows and projections.
fn path_from(view: View<'_>, whole: ValueId, mut part: ValueId) -> Option<Vec<(Step, Written)>> {
    let mut path = Vec::new();
    for _ in 0..2 * MAX_DEPTH {
        if part == whole {
            path.reverse();
            return Some(path);
        }
        let (above, step) =
            origin(view, part).filter(|_| view.ownership(part) != Ownership::Owned)?;
        path.extend(step.map(|step| (step, view.written_type(part))));
        part = above;
    }
    None
}

/// The box that the enum `value` is known to hold at `place`, by a switch on the way there.
fn known_box(view: View<'_>, value: ValueId, place: InstId) -> Option<(Step, Tree)> {
    let (types, ty) = (view.types(), view.ty(value).ty());
    types.decl(ty).filter(|(_, decl)| decl.cases.iter().any(|case| case.indirect))?;
    let borrows =
        view.users(value).take(MAX_DISTANCE).filter(|&it| view.opcode(it) == Opcode::BeginBorrow);
    let users =
        borrows.flat_map(|borrow| view.function.users(view.result(borrow)).take(MAX_DISTANCE));
    let dominators = view.analysis::<Dominators>();
    users.filter_map(|user| view.get::<SwitchEnum>(user)).find_map(|switch| {
        let leads_here = |&it: &_| {
            view.sole_incoming(it).is_some() && dominators.dominates(it, view.block_of(place))
        };
        let case = member_at(
            view,
            switch.value,
            switch.cases,
            switch.targets.iter().position(leads_here)?,
        )?;
        let name = Some(view.cx()[case].name).filter(|&name| is_indirect(types, ty, name))?;
        Some((Step::Payload(case), Tree::new(types.payload_type(ty, name)?.into())))
    })
}

impl Tree {
    fn new(ty: Written) -> Self {
        let ty = ty.replaced(ty.ty.to_object());
        Self { ty, copies: Vec::new(), parts: Vec::new(), is_cell: false, heirs: Vec::new() }
    }

    fn part(&mut self, types: Types<'_>, step: Step, ty: Written) -> &mut Self {
        let known = self.parts.iter().position(|(it, _)| it.equals(step, types));
        let index = known.unwrap_or(self.parts.len());
        self.parts.extend(known.is_none().then(|| (step, Self::new(ty))));
        &mut self.parts[index].1
    }

    pub fn find(&self, types: Types<'_>, step: Step) -> Option<&Self> {
        self.parts.iter().find(|(it, _)| it.equals(step, types)).map(|(_, part)| part)
    }

    /// Whether the references that it holds can be passed on to its parts without any counting.
    pub fn falls_apart(&self, types: Types<'_>) -> bool {
        self.copies.is_empty()
            && match self.parts[..] {
                [(Step::Payload(_), _)] => true,
                [(Step::Element(_), _), ..] => elements(types, self.ty.ty.ty()).is_some(),
                _ => false,
            }
    }

    /// Marks the cells that die with the value if all above them are unique, and says if there is any.
    fn mark_cells(&mut self, types: Types<'_>, observers: &Observers) -> bool {
        let ty = self.ty.ty.ty();
        let is_known = || match types.decl(ty) {
            Some(_) => types.visible_layout(ty).is_some_and(|class| {
                class.fields.iter().all(|it| {
                    types
                        .field_type(ty, it.name)
                        .is_some_and(|it| types.properties(it).trivial != Fact::Unknown)
                })
            }),
            None => {
                types.box_field(ty, 1).is_none()
                    && types.box_field(ty, 0).is_some_and(|it| is_loadable(types, it))
            }
        };
        self.is_cell = self.copies.is_empty() && observers.may_open(types, ty) && is_known();
        let mut has_cell = self.is_cell;
        if self.is_cell || self.falls_apart(types) {
            self.parts
                .iter_mut()
                .for_each(|(_, part)| has_cell |= part.mark_cells(types, observers));
        }
        has_cell
    }

    /// Visits the cells, each before those inside it.
    pub fn visit_cells(&mut self, visit: &mut impl FnMut(&mut Self)) {
        if self.is_cell {
            visit(self);
        }
        self.parts.iter_mut().for_each(|(_, part)| part.visit_cells(visit));
    }

    /// Visits the value and all its parts, each before those inside it.
    pub fn visit<'t>(&'t self, visit: &mut impl FnMut(&'t Self)) {
        visit(self);
        self.parts.iter().for_each(|(_, part)| part.visit(visit));
    }

    /// Whether a copy or an allocation is saved if the cells are unique.
    pub fn has_gain(&self) -> bool {
        let mut gains = false;
        self.visit(&mut |it| gains |= !it.heirs.is_empty() || !it.copies.is_empty());
        gains
    }
}
