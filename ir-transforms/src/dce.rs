//! Removes the instructions and block arguments that no effect depends on, cycles included.
//!
//! What has an effect is needed, and so are the operands of whatever is needed. A needed value
//! also needs all that ends its lifetime, so no lifetime changes: a dead one goes as a whole,
//! from its copy or borrow through its phis to its ends.

use ir_core::{
    BlockId, Def, Editor, FunctionPass, IdSet, InstId, Opcode, Ownership, Traits, ValueId, View,
};

use crate::tools::dead::{is_incidental, is_removable};

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("dce", "Removes code that no effect depends on", run).keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    let Needed { insts, args, optional: mut dead, joins: mut blocks, .. } =
        Needed::find(editor.view());
    dead.retain(|&inst| !insts.contains(inst));
    blocks.retain(|&block| editor.args(block).iter().any(|&arg| !args.contains(arg)));
    for &block in &blocks {
        for phi in editor.args(block).to_vec().into_iter().filter(|&arg| !args.contains(arg)) {
            editor.replace_with_undef(phi);
            editor.count("block arguments");
        }
        editor.erase_arguments(block, |arg| !args.contains(arg));
    }
    dead.iter().for_each(|_| editor.count("instructions"));
    editor.erase_all(dead);
}

struct Needed<'a> {
    view: View<'a>,
    /// The instructions that have no effect, and the blocks that have phis.
    optional: Vec<InstId>,
    joins: Vec<BlockId>,
    /// The values that an optional instruction without results uses.
    attended: IdSet<ValueId>,
    insts: IdSet<InstId>,
    args: IdSet<ValueId>,
    /// Those of `insts` and `args` whose own needs are yet to be added.
    pending_insts: Vec<InstId>,
    pending_args: Vec<ValueId>,
}

impl<'a> Needed<'a> {
    fn find(view: View<'a>) -> Self {
        let (joins, attended, insts, args, pending_args) = Default::default();
        let [optional, pending_insts] = [(); 2].map(|()| Vec::with_capacity(view.inst_capacity()));
        let mut needed =
            Self { view, optional, joins, attended, insts, args, pending_insts, pending_args };
        view.blocks().for_each(|block| needed.survey(block));
        loop {
            while let Some(inst) = needed.pending_insts.pop() {
                needed.follow(inst);
            }
            let Some(arg) = needed.pending_args.pop() else { return needed };
            view.phi_inputs(arg).for_each(|input| needed.need_value(view.value(input)));
            needed.need_ends(arg);
        }
    }

    fn survey(&mut self, block: BlockId) {
        let view = self.view;
        match view.args(block) {
            &[first, ..] if view.is_phi(first) => self.joins.push(block),
            args => args.iter().for_each(|&arg| self.need_value(arg)),
        }
        for inst in view.insts(block) {
            if has_effect(view, inst) {
                self.need_inst(inst);
                continue;
            }
            self.optional.push(inst);
            if view.results(inst).is_empty() || view.opcode(inst) == Opcode::BorrowedFrom {
                view.operand_values(inst).for_each(|value| _ = self.attended.insert(value));
            }
        }
    }

    #[inline]
    fn need_value(&mut self, value: ValueId) {
        match self.view.def(value) {
            Def::Result(inst) => self.need_inst(inst),
            _ if self.args.insert(value) => self.pending_args.push(value),
            _ => {}
        }
    }

    #[inline]
    fn need_inst(&mut self, inst: InstId) {
        if self.insts.insert(inst) {
            self.pending_insts.push(inst);
        }
    }

    fn follow(&mut self, inst: InstId) {
        let view = self.view;
        let passes_values = matches!(view.opcode(inst), Opcode::Br | Opcode::CondBr);
        for operand in view.all_operands(inst) {
            if !passes_values || view.edge_of(operand).is_none() {
                self.need_value(view.value(operand));
            }
        }
        view.results(inst).for_each(|result| self.need_ends(result));
    }

    /// Adds what ends or describes `value`.
    #[inline]
    fn need_ends(&mut self, value: ValueId) {
        let view = self.view;
        let has_lifetime = view.ownership(value) != Ownership::None;
        if !has_lifetime && !self.attended.contains(value) {
            return;
        }
        for operand in view.uses(value) {
            let user = view.user(operand);
            if self.insts.contains(user) && view.edges(user).is_empty() {
                continue;
            }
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
