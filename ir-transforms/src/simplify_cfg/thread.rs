//! Jump threading: the branches that decide the test at the end of a small block get their own copy
//! of that block, without the test.
//!
//! ```text
//! bb1: %t = integer_literal $Builtin.Int1, -1; br bb3(%t)      bb1: br bb4
//! bb3(%c): cond_br %c, bb4, bb5
//! ```
//!
//! A value of the block that is used elsewhere then has several definitions, which get phis. All
//! blocks are copied first, so that one SSA updater serves the whole function.

use hashbrown::HashMap;
use ir_analysis::lifetime::opens_scope;
use ir_core::types::TypeKind;
use ir_core::{
    BlockId, Cloner, EdgeId, Editor, Flag, IdMap, InstId, Opcode, OperandId, Ownership, Traits,
    Type, ValueId, View,
};

use super::branches::decide;
use super::outcome::{Evaluator, Outcome, Question, is_test, tested_value};
use crate::tools::ssa::{SsaUpdater, Variable, update_borrowed_from};
use crate::tools::types::{is_local, is_noescape};

/// The largest block that is copied, in instructions and in arguments.
const MAX_SIZE: usize = 12;
/// The most instructions of a copied block that are more than glue for its test.
const MAX_COST: usize = 4;
/// The most successors that a copied block may have.
const MAX_SUCCESSORS: usize = 16;

/// The edges into one block, by the outcome that they give its test.
type Groups = Vec<(Outcome, Vec<EdgeId>)>;

/// Threads the jumps that pass a constant, and those whose outcome is `known`.
pub(super) fn thread_jumps(editor: &mut Editor<'_>, known: &HashMap<EdgeId, Outcome>) -> bool {
    let plans = plan(editor.view(), known);
    if plans.is_empty() {
        return false;
    }
    let (mut copies, mut phis) = (Vec::new(), Vec::new());
    for (block, groups) in plans {
        // The successors get more predecessors, which a conditional branch may not lead to.
        phis.extend(editor.successors(block).flat_map(|successor| editor.args(successor)));
        editor.outgoing(block).for_each(|edge| _ = editor.split_edge(edge));
        let copied: Vec<BlockId> = [block].into_iter().chain(editor.successors(block)).collect();
        let mut clones = Vec::new();
        for (outcome, edges) in groups {
            let mut cloner = Cloner::default();
            cloner.clone_blocks(editor, None, &copied, editor.source(edges[0]));
            let Some(copy) = cloner.block(block) else { continue };
            edges.into_iter().for_each(|edge| editor.redirect(edge, copy));
            editor.count("threaded jumps");
            clones.push((copy, outcome, cloner));
        }
        copies.push((copied, clones));
    }
    let mut updater = None;
    for (copied, clones) in &copies {
        let block = copied[0];
        for value in values_of(editor.view(), block).collect::<Vec<_>>() {
            let is_outside =
                |&operand: &OperandId| !copied.contains(&editor.block_of(editor.user(operand)));
            let uses: Vec<OperandId> = editor.uses(value).filter(is_outside).collect();
            if !uses.is_empty() {
                let mut variable = Variable::always_defined(editor.written_type(value));
                variable.define(block, value);
                for (copy, _, cloner) in clones {
                    variable.define(*copy, cloner.value(value).unwrap_or(value));
                }
                let updater = updater.get_or_insert_with(|| SsaUpdater::new(editor.view()));
                updater.rewrite_uses(editor, &variable, &uses);
            }
        }
    }
    if let Some(updater) = updater {
        updater.finish(editor);
    }
    phis.retain(|&phi| editor.is_phi(phi));
    update_borrowed_from(editor, &phis);
    for (copy, outcome, _) in copies.into_iter().flat_map(|(_, clones)| clones) {
        editor.terminator(copy).and_then(|terminator| decide(editor, terminator, outcome));
    }
    true
}

fn plan(view: View<'_>, known: &HashMap<EdgeId, Outcome>) -> Vec<(BlockId, Groups)> {
    let is_small_join = |&block: &BlockId| {
        view.incoming(block).nth(1).is_some()
            && is_test(view, block)
            && view.insts(block).nth(MAX_SIZE).is_none()
    };
    if !view.blocks().any(|block| is_small_join(&block)) {
        return Vec::new();
    }
    let order = view.reverse_postorder();
    let mut rank = IdMap::filled(view.block_capacity(), usize::MAX);
    order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
    let mut plans = Vec::new();
    for block in order.into_iter().filter(is_small_join) {
        let Some(test) = view.terminator(block) else { continue };
        // Threading through the header of a loop would give the loop a second entry.
        if view.predecessors(block).any(|predecessor| rank[predecessor] >= rank[block]) {
            continue;
        }
        let mut groups = Groups::new();
        for edge in view
            .incoming(block)
            .filter(|&edge| view.opcode(view.edge_terminator(edge)) == Opcode::Br)
        {
            let passed =
                || Evaluator { view, entered_by: Some(edge) }.outcome(tested_value(view, test)?);
            let Some(outcome) = known.get(&edge).copied().or_else(passed) else { continue };
            match groups.iter().position(|group| group.0 == outcome) {
                Some(group) => groups[group].1.push(edge),
                None if groups.len() < MAX_SUCCESSORS => groups.push((outcome, vec![edge])),
                None => {}
            }
        }
        if !groups.is_empty()
            && Question::asked_by(view, test).is_some()
            && is_copyable(view, block)
        {
            plans.push((block, groups));
        }
    }
    plans
}

fn values_of(view: View<'_>, block: BlockId) -> impl Iterator<Item = ValueId> + '_ {
    let function = view.function;
    function
        .args(block)
        .iter()
        .copied()
        .chain(function.insts(block).flat_map(move |inst| function.results(inst)))
}

/// Whether `block` is cheap, and all that leaves it can go through a phi.
fn is_copyable(view: View<'_>, block: BlockId) -> bool {
    use Opcode::*;
    let is_glue = |inst: InstId| {
        matches!(
            view.opcode(inst),
            IntegerLiteral
                | StructExtract
                | TupleExtract
                | DestructureStruct
                | DestructureTuple
                | BorrowedFrom
                | EndBorrow
                | EndAccess
                | DeallocStack
        ) || view.opcode(inst).is(Traits::DEBUG | Traits::TERMINATOR)
    };
    let stays_inside = |value| view.users(value).all(|user| view.block_of(user) == block);
    view.args(block).len() <= MAX_SIZE
        && view.outgoing(block).len() <= MAX_SUCCESSORS
        && view.insts(block).filter(|&inst| !is_glue(inst)).count() <= MAX_COST
        && view.insts(block).all(|inst| !view.opcode(inst).is(Traits::OPENS))
        && view.args(block).iter().all(|&arg| !view.is_reborrow(arg))
        && values_of(view, block).all(|value| can_be_phi(view, value) || stays_inside(value))
        && view
            .successors(block)
            .flat_map(|successor| view.function.args(successor))
            .all(|&arg| can_be_phi(view, arg))
}

fn can_be_phi(view: View<'_>, value: ValueId) -> bool {
    let (types, ty) = (view.types(), view.ty(value));
    let is_on_stack = view.def_inst(value).is_some_and(|def| view.flags(def).has(Flag::Stack))
        || is_noescape(types, ty.ty());
    // These stand for more than a value: a scope, a type, a variable, or a method that only a call may use.
    let is_tied = ty.ty() == Type::TOKEN
        || is_local(types, ty.ty())
        || view.def_inst(value).is_some_and(|def| {
            matches!(view.opcode(def), Opcode::ObjCMethod | Opcode::ObjCSuperMethod)
                || matches!(types.kind(ty.ty()), TypeKind::Box(_))
        });
    !(ty.is_address() || ty.is_unknown() || is_on_stack || is_tied)
        && match view.ownership(value) {
            Ownership::None | Ownership::Owned => true,
            Ownership::Guaranteed => !opens_scope(view, view.underlying_phi(value)),
            Ownership::Unowned | Ownership::Unknown => false,
        }
}
