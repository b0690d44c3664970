//! Removes the instructions and block arguments that no effect depends on, cycles included.
//!
//! What has an effect is needed, and so are the operands of whatever is needed. A needed value
//! also needs all that ends its lifetime, so no lifetime changes: a dead one goes as a whole,
//! from its copy or borrow through its phis to its ends.

use ir_core::{Def, Editor, FunctionPass, IdSet, InstId, Opcode, Ownership, Traits, ValueId, View};

use crate::tools::dead::{is_incidental, is_removable};

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("dce", "Removes code that no effect depends on", run).keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    let Needed { insts, values, .. } = Needed::find(editor.view());
    let dead: Vec<InstId> = editor.all_insts().filter(|&inst| !insts.contains(inst)).collect();
    let has_dead_phi = |&block: &_| editor.args(block).iter().any(|&arg| !values.contains(arg));
    let blocks: Vec<_> = editor.blocks().filter(has_dead_phi).collect();
    for &block in &blocks {
        for phi in editor.args(block).to_vec().into_iter().filter(|&arg| !values.contains(arg)) {
            editor.replace_with_undef(phi);
            editor.count("block arguments");
        }
        editor.erase_arguments(block, |arg| !values.contains(arg));
    }
    dead.iter().for_each(|_| editor.count("instructions"));
    editor.erase_all(dead);
}

struct Needed<'a> {
    view: View<'a>,
    insts: IdSet<InstId>,
    values: IdSet<ValueId>,
    pending: Vec<ValueId>,
}

impl<'a> Needed<'a> {
    fn find(view: View<'a>) -> Self {
        let mut needed =
            Self { view, insts: IdSet::default(), values: IdSet::default(), pending: Vec::new() };
        for block in view.blocks() {
            for &arg in view.args(block).iter().filter(|&&arg| !view.is_phi(arg)) {
                needed.need_value(arg);
            }
            for inst in view.insts(block).filter(|&inst| has_effect(view, inst)) {
                needed.need_inst(inst);
            }
        }
        while let Some(value) = needed.pending.pop() {
            needed.follow(value);
        }
        needed
    }

    fn need_value(&mut self, value: ValueId) {
        if self.values.insert(value) {
            self.pending.push(value);
        }
    }

    fn need_inst(&mut self, inst: InstId) {
        let view = self.view;
        if self.insts.insert(inst) {
            let is_branch = view.opcode(inst).is_terminator();
            let operands = view
                .all_operands(inst)
                .filter(|&operand| !is_branch || view.edge_of(operand).is_none());
            for value in operands.map(|operand| view.value(operand)).chain(view.results(inst)) {
                self.need_value(value);
            }
        }
    }

    fn follow(&mut self, value: ValueId) {
        let view = self.view;
        match view.def(value) {
            Def::Result(inst) => self.need_inst(inst),
            _ => view.phi_inputs(value).for_each(|input| self.need_value(view.value(input))),
        }
        let has_lifetime = view.ownership(value) != Ownership::None;
        for operand in view.uses(value) {
            let user = view.user(operand);
            let completes_phi = view.opcode(user) == Opcode::BorrowedFrom
                && view.operand_position(operand) == Some(0);
            if is_incidental(view, operand)
                || completes_phi
                || (has_lifetime && view.ends_lifetime(operand))
            {
                match view.phi_fed_by(operand) {
                    Some(phi) => self.need_value(phi),
                    None => self.need_inst(user),
                }
            }
        }
    }
}

/// Whether `inst` must stay whatever happens to its operands and results.
fn has_effect(view: View<'_>, inst: InstId) -> bool {
    let only_attends = view.results(inst).is_empty()
        && view.operands(inst).get(0).is_some_and(|operand| is_incidental(view, operand));
    // A variable that is optimized out is described by `undef`.
    let describes_undef =
        || view.opcode(inst).is(Traits::DEBUG) && view.def(view.operand(inst, 0)) == Def::Undef;
    if only_attends { describes_undef() } else { !is_removable(view, inst) }
}
