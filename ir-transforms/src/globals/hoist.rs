//! Calls each `[global_init]` addressor at most once on a path.
//!
//! An addressor always gives the same pointer, and only its first call runs the initializer. So a
//! call that another dominates goes. The rest depends on the initializer:
//!
//! - If nothing can notice it, the calls merge at their nearest common dominator, outside all
//!   loops, but never above an availability check that guards them.
//! - Otherwise it must run exactly when it did. A call in a loop moves out only if it is the first
//!   thing that the loop does. Any other gets a guard, so that only the first turn makes it.

use std::collections::BTreeMap;

use ir_analysis::{Dominators, Loops};
use ir_core::inst::Apply;
use ir_core::{
    BlockId, Editor, FunctionFlag, FunctionId, FunctionPass, IdMap, InstId, Opcode, SilType,
    Target, Type, View,
};

use super::initializers::{HarmlessAddressors, direct_callee};
use crate::tools::dead::erase_dead_chain;
use crate::tools::integer::Bits;
use crate::tools::ssa::{Joins, SsaUpdater, Variable};

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "global-init-hoisting",
    "Merges calls to the addressors of lazy globals, and takes them out of loops",
    run,
)
.prepared_by(|module| drop(module.analysis::<HarmlessAddressors>()))
.keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    if !editor.all_insts().any(|inst| addressor_called_by(editor.view(), inst).is_some()) {
        return;
    }
    let (dominators, loops) =
        (editor.view().analysis::<Dominators>(), editor.view().analysis::<Loops>());
    let harmless = editor.module().analysis::<HarmlessAddressors>();
    let regions = availability_regions(editor.view(), &dominators);
    let outside = outside_loops(&dominators, &loops, &regions);
    let mut in_loops = Vec::new();
    for (addressor, calls) in undominated_calls(editor, &dominators) {
        if harmless.contains(addressor) {
            let mut by_region: BTreeMap<BlockId, Vec<InstId>> = BTreeMap::new();
            calls.into_iter().for_each(|call| {
                by_region.entry(regions[editor.block_of(call)]).or_default().push(call)
            });
            by_region
                .into_iter()
                .for_each(|(region, calls)| merge(editor, &dominators, &outside, region, &calls));
        } else {
            let calls = calls
                .into_iter()
                .map(|call| leave_loop_headers(editor, &loops, call))
                .collect::<Vec<_>>();
            let needs_guard = |&call: &InstId| {
                loops.depth(editor.block_of(call)) > 0 && !is_guarded(editor.view(), call)
            };
            in_loops.extend(calls.into_iter().filter(needs_guard));
        }
    }
    let guarded = affordable(editor.view(), &in_loops);
    guard(editor, guarded);
}

fn addressor_called_by(view: View<'_>, inst: InstId) -> Option<FunctionId> {
    let call = view
        .get::<Apply>(inst)
        .filter(|call| call.args.is_empty() && call.substitutions == ir_core::TypeList::EMPTY)?;
    direct_callee(view, call.callee).filter(|&id| {
        view.module.header(id).has(FunctionFlag::GlobalInit)
            && view.types().is_trivial(view.ty(view.result(inst)).ty())
    })
}

/// Erases each call that another dominates, and gives the rest for each addressor.
fn undominated_calls(
    editor: &mut Editor<'_>,
    dominators: &Dominators,
) -> BTreeMap<FunctionId, Vec<InstId>> {
    let mut calls: BTreeMap<FunctionId, Vec<InstId>> = BTreeMap::new();
    for inst in dominators.preorder().flat_map(|block| editor.insts(block)).collect::<Vec<_>>() {
        let Some(addressor) =
            editor.has_inst(inst).then(|| addressor_called_by(editor.view(), inst)).flatten()
        else {
            continue;
        };
        let earlier = calls.entry(addressor).or_default();
        match earlier.last().filter(|&&last| dominators.inst_dominates(editor, last, inst)) {
            Some(&first) => replace_call(editor, inst, first),
            None => earlier.push(inst),
        }
    }
    calls
}

fn replace_call(editor: &mut Editor<'_>, call: InstId, by: InstId) {
    let reference = editor.def_inst(editor.operand(call, 0));
    editor.replace_inst(call, editor.result(by));
    reference.into_iter().for_each(|reference| erase_dead_chain(editor, reference));
    editor.count("calls");
}

/// A copy of `call`, with a reference of its own, before `place`.
fn copy_call(editor: &mut Editor<'_>, call: InstId, place: InstId) -> InstId {
    let mut spec = editor.spec(call);
    let reference = editor.def_inst(spec.operands[0]).map(|reference| editor.spec(reference));
    let mut cursor = editor.before(place);
    if let Some(reference) = reference {
        let reference = cursor.insert(&reference);
        spec.operands[0] = cursor.function().result(reference);
    }
    cursor.insert(&spec)
}

/// For each block, the innermost block above it that an availability check leads to.
fn availability_regions(view: View<'_>, dominators: &Dominators) -> IdMap<BlockId, BlockId> {
    let mut regions = IdMap::filled(view.block_capacity(), view.entry());
    for block in dominators.preorder() {
        let is_checked =
            view.incoming(block).all(|edge| checks_availability(view, view.edge_terminator(edge)));
        regions[block] =
            dominators.idom(block).filter(|_| !is_checked).map_or(block, |parent| regions[parent]);
    }
    regions
}

fn checks_availability(view: View<'_>, branch: InstId) -> bool {
    const MAX_STEPS: usize = 8;
    let input = |&inst: &InstId| view.def_inst(view.value(view.operands(inst).get(0)?));
    let is_check = |inst| {
        let callee = view.get::<Apply>(inst).and_then(|call| direct_callee(view, call.callee));
        callee.is_some_and(|id| {
            view.module
                .header(id)
                .semantics()
                .any(|name| &view.cx()[name] == "availability.osversion")
        })
    };
    view.opcode(branch) == Opcode::CondBr
        && std::iter::successors(Some(branch), input).take(MAX_STEPS).any(is_check)
}

/// For each block, the block above all the loops around it that lie in its region.
fn outside_loops(
    dominators: &Dominators,
    loops: &Loops,
    regions: &IdMap<BlockId, BlockId>,
) -> IdMap<BlockId, BlockId> {
    let mut outside = regions.clone();
    for block in dominators.preorder() {
        let above = loops.innermost(block).and_then(|id| dominators.idom(loops[id].header));
        let is_open = |&above: &BlockId| {
            dominators.dominates(regions[block], above)
                && dominators.strictly_dominates(above, block)
        };
        outside[block] = above.filter(is_open).map_or(block, |above| outside[above]);
    }
    outside
}

/// Replaces `calls`, of which none dominates another, by one that lies in `region`.
fn merge(
    editor: &mut Editor<'_>,
    dominators: &Dominators,
    outside: &IdMap<BlockId, BlockId>,
    region: BlockId,
    calls: &[InstId],
) {
    let blocks = calls.iter().map(|&call| editor.block_of(call));
    let Some(place) = blocks.reduce(|a, b| dominators.nearest_common(a, b).unwrap_or(region))
    else {
        return;
    };
    let place = outside[place];
    if let Some(end) = editor.terminator(place).filter(|_| place != editor.block_of(calls[0])) {
        let merged = copy_call(editor, calls[0], end);
        calls.iter().for_each(|&call| replace_call(editor, call, merged));
    }
}

/// Moves `call` before each loop that starts with it, and gives the call that is left.
fn leave_loop_headers(editor: &mut Editor<'_>, loops: &Loops, mut call: InstId) -> InstId {
    const MAX_LEVELS: usize = 16;
    const MAX_SCANNED: usize = 256;
    for _ in 0..MAX_LEVELS {
        let (view, block) = (editor.view(), editor.block_of(call));
        let comes_first = || {
            let mut above = std::iter::successors(view.prev(call), |&inst| view.prev(inst));
            above.by_ref().take(MAX_SCANNED).all(|inst| view.effects(inst).is_empty())
                && above.next().is_none()
        };
        let entered =
            loops.innermost(block).filter(|&id| loops[id].header == block && comes_first());
        let Some(end) = entered.and_then(|id| view.terminator(loops.preheader(&view, id)?)) else {
            return call;
        };
        let moved = copy_call(editor, call, end);
        replace_call(editor, call, moved);
        call = moved;
    }
    call
}

/// Whether `call` has the form that [`guard`] leaves: its result is only passed on.
fn is_guarded(view: View<'_>, call: InstId) -> bool {
    let tests_phi = |edge| {
        let branch = view.edge_terminator(edge);
        view.opcode(branch) == Opcode::CondBr && view.is_phi(view.operand(branch, 0))
    };
    view.sole_incoming(view.block_of(call)).is_some_and(tests_phi)
        && view.is_used(view.result(call))
        && view.users(view.result(call)).all(|user| view.opcode(user) == Opcode::Br)
}

/// The first of `calls`, for as long as the phis of their guards stay linear in the function.
fn affordable<'c>(view: View<'_>, calls: &'c [InstId]) -> &'c [InstId] {
    if calls.is_empty() {
        return calls;
    }
    let joins = Joins::new(view);
    let exhausts = |&call: &InstId| {
        let block = [view.block_of(call)];
        joins.flow(&view, view.entry(), &block, &block);
        joins.is_exhausted()
    };
    &calls[..calls.iter().position(exhausts).unwrap_or(calls.len())]
}

/// Skips each of `calls` once it has been made, and reuses its result.
fn guard(editor: &mut Editor<'_>, calls: &[InstId]) {
    let (entry, flag_type) = (editor.entry(), SilType::object(Type::INT1));
    let mut guards = Vec::new();
    // Backwards, so that each instruction of a block moves once.
    for &call in calls.iter().rev() {
        let (test, pointer_type) = (editor.block_of(call), editor.ty(editor.result(call)));
        let join = editor.split_block(call);
        let (skip, first) = (editor.add_block_after(test), editor.add_block_after(test));
        let (debug, no_flag, no_pointer) =
            (editor.debug_info(call), editor.undef(flag_type), editor.undef(pointer_type));
        let pointer = editor.add_argument(join, pointer_type, ir_core::Flags::default());
        let branch = editor.at_end(test).located(debug).cond_br(no_flag, skip, first);
        let reuse = editor.at_end(skip).located(debug).br(Target::new(join, [no_pointer]));
        let leave = editor.at_end(first).located(debug).br(Target::new(join, [no_pointer]));
        let made = copy_call(editor, call, leave);
        editor.operands(leave).for_each(|operand| editor.set_operand(operand, editor.result(made)));
        editor.replace_inst(call, pointer);
        let done = Bits::from(true).insert(&mut editor.at_start(join), Type::INT1);
        guards.push((branch, reuse, join, pointer, done));
        editor.count("guards");
    }
    if guards.is_empty() {
        return;
    }
    let not_yet = Bits::from(false).insert(&mut editor.at_start(entry), Type::INT1);
    let mut updater = SsaUpdater::new(editor.view());
    for (branch, reuse, join, pointer, done) in guards {
        let (mut flag, mut cached) = (Variable::new(flag_type), Variable::new(editor.ty(pointer)));
        flag.define(entry, not_yet);
        flag.define(join, done);
        cached.define(join, pointer);
        for (variable, user) in [(flag, branch), (cached, reuse)] {
            let value = updater.values_at_start(editor, &variable, &[editor.block_of(user)])[0];
            editor.operands(user).for_each(|operand| editor.set_operand(operand, value));
        }
    }
    updater.finish(editor);
}
