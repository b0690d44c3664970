//! Moves the computation of an address up to a point that needs it.

use ir_analysis::Dominators;
use ir_core::{Editor, InstId, Opcode, ValueId, View};

use super::fuel::Fuel;

/// The projections that have to move for an address to be there earlier.
pub struct Hoist {
    /// Each before the one that it is made from.
    projections: Vec<InstId>,
    point: InstId,
}

impl Hoist {
    /// How to have `address` before `point`, which dominates some use of it; nothing if that takes
    /// more than moving projections.
    ///
    /// No projection leaves the access or borrow scope that it is made in, since the start of a
    /// scope never moves. Projecting a payload never moves above a test or other use of the enum.
    pub fn plan(
        view: View<'_>,
        dominators: &Dominators,
        mut address: ValueId,
        point: InstId,
        fuel: &mut Fuel,
    ) -> Option<Self> {
        use Opcode::*;
        let mut projections = Vec::new();
        while !dominators.value_dominates(&view, address, point) {
            fuel.spend(1)?;
            let def = view.def_inst(address)?;
            let can_move = match view.opcode(def) {
                StructElementAddr | TupleElementAddr | RefElementAddr | ProjectBox
                | InitEnumDataAddr => true,
                UncheckedTakeEnumDataAddr => is_undisturbed(view, point, def, fuel),
                _ => false,
            };
            let mut others = view.all_operands(def).skip(1).map(|operand| view.value(operand));
            let is_ready = others.all(|other| dominators.value_dominates(&view, other, point));
            (can_move && is_ready && dominators.inst_dominates(&view, point, def)).then_some(())?;
            projections.push(def);
            address = view.operand(def, 0);
        }
        Some(Self { projections, point })
    }

    /// Moves them. One that another plan has moved further up stays there.
    pub fn apply(&self, editor: &mut Editor<'_>) {
        let dominators = editor.view().analysis::<Dominators>();
        for &projection in self.projections.iter().rev() {
            if !dominators.inst_dominates(editor, projection, self.point) {
                editor.move_before(projection, self.point);
            }
        }
    }
}

/// Whether the code from `point` to `projection` is straight, and touches no memory.
fn is_undisturbed(view: View<'_>, point: InstId, projection: InstId, fuel: &mut Fuel) -> bool {
    let from_point = std::iter::successors(Some(point), |&inst| view.next(inst));
    let mut between = from_point.take_while(|&inst| inst != projection);
    view.block_of(point) == view.block_of(projection)
        && between.all(|inst| fuel.spend(1).is_some() && view.effects(inst).is_empty())
}
