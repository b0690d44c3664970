//! Improves the translated routines in ways that Cranelift does not, and that only become possible
//! once generics are specialized and counting is spelled out.

mod inline;
mod prune;

use cranelift_codegen::ir::{self, Function};

use crate::emit::ROUTINES;
use crate::error::Error;
use crate::program::{Program, RoutineId};

/// The bodies of the routines that `roots` reach, improved.
pub fn optimize(
    program: &mut Program<'_>,
    roots: &[RoutineId],
) -> Result<Vec<(RoutineId, Function)>, Error> {
    let mut bodies: Vec<Option<Function>> =
        program.routines.iter_mut().map(|it| it.body.take()).collect();
    bodies.iter_mut().flatten().for_each(prune::prune);
    inline::inline_all(program, &mut bodies, roots)?;
    let reached = callees_first(&bodies, roots);
    Ok(reached.into_iter().filter_map(|id| Some((id, bodies[id.0].take()?))).collect())
}

fn routine_of(function: &Function, callee: ir::FuncRef) -> Option<RoutineId> {
    let ir::ExternalName::User(name) = function.dfg.ext_funcs[callee].name else { return None };
    let name = &function.params.user_named_funcs()[name];
    (name.namespace == ROUTINES).then_some(RoutineId(name.index as usize))
}

fn instructions(function: &Function) -> impl Iterator<Item = ir::Inst> + '_ {
    function.layout.blocks().flat_map(|block| function.layout.block_insts(block))
}

/// The routines that `function` calls or takes the address of, once for each mention.
fn mentions(function: &Function) -> impl Iterator<Item = RoutineId> + '_ {
    instructions(function).filter_map(|inst| match function.dfg.insts[inst] {
        ir::InstructionData::Call { func_ref, .. }
        | ir::InstructionData::FuncAddr { func_ref, .. } => routine_of(function, func_ref),
        _ => None,
    })
}

/// What `roots` reach, each routine after those that it calls unless they call it back.
fn callees_first(bodies: &[Option<Function>], roots: &[RoutineId]) -> Vec<RoutineId> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; bodies.len()]);
    let mut pending: Vec<(RoutineId, bool)> = roots.iter().map(|&root| (root, false)).collect();
    while let Some((id, is_finished)) = pending.pop() {
        if is_finished {
            order.push(id);
        } else if !std::mem::replace(&mut is_seen[id.0], true) {
            pending.push((id, true));
            pending.extend(bodies[id.0].iter().flat_map(mentions).map(|callee| (callee, false)));
        }
    }
    order
}

/// Lets `edit` give each edge of `branch` another target and arguments.
fn edit_edges(
    function: &mut Function,
    branch: ir::Inst,
    mut edit: impl FnMut(
        &ir::DataFlowGraph,
        ir::Block,
        &[ir::BlockArg],
    ) -> Option<(ir::Block, Vec<ir::BlockArg>)>,
) {
    let dfg = &mut function.dfg;
    let edges =
        dfg.insts[branch].branch_destination(&dfg.jump_tables, &dfg.exception_tables).to_vec();
    for (position, edge) in edges.into_iter().enumerate() {
        let args: Vec<ir::BlockArg> = edge.args(&dfg.value_lists).collect();
        if let Some((block, args)) = edit(dfg, edge.block(&dfg.value_lists), &args) {
            let edge = dfg.block_call(block, &args);
            dfg.insts[branch]
                .branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables)
                [position] = edge;
        }
    }
}
