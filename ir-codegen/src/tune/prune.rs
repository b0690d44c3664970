//! Removes unreachable blocks, and loads and block parameters that nothing needs.
//!
//! A value is loaded whole wherever SIL loads it, and Cranelift keeps every load.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, BlockArg, Function, Inst, Opcode, Value, ValueDef};

use super::instructions;

pub fn prune(function: &mut Function) {
    function.dfg.resolve_all_aliases();
    remove_unreachable_blocks(function);
    let needed = needed_values(function);
    let all: Vec<Inst> = instructions(function).collect();
    for &inst in &all {
        if is_removable(function, inst)
            && function.dfg.inst_results(inst).iter().all(|&it| !needed.contains(it))
        {
            function.layout.remove_inst(inst);
        } else if function.dfg.insts[inst].opcode().is_branch() {
            drop_arguments(function, inst, &needed);
        }
    }
    for block in function.layout.blocks().skip(1).collect::<Vec<Block>>() {
        for param in function.dfg.block_params(block).to_vec().into_iter().rev() {
            if !needed.contains(param) {
                function.dfg.remove_block_param(param);
            }
        }
    }
}

pub fn remove_unreachable_blocks(function: &mut Function) {
    let (mut reached, mut pending) =
        (EntitySet::new(), Vec::from_iter(function.layout.entry_block()));
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(function.block_successors(block));
        }
    }
    for block in
        function.layout.blocks().filter(|&block| !reached.contains(block)).collect::<Vec<Block>>()
    {
        while let Some(inst) = function.layout.first_inst(block) {
            // The inliner copies every table, so none may name a block that is gone.
            if let cranelift_codegen::ir::InstructionData::BranchTable { table, .. } =
                function.dfg.insts[inst]
            {
                function.dfg.jump_tables[table].clear();
            }
            function.layout.remove_inst(inst);
        }
        function.layout.remove_block(block);
    }
}

fn is_removable(function: &Function, inst: Inst) -> bool {
    let opcode = function.dfg.insts[inst].opcode();
    let has_effect = opcode.is_call()
        || opcode.is_terminator()
        || opcode.can_store()
        || opcode.can_load()
        || opcode.can_trap()
        || opcode.other_side_effects();
    opcode == Opcode::Load || !has_effect
}

fn needed_values(function: &Function) -> EntitySet<Value> {
    let (dfg, graph) = (&function.dfg, ControlFlowGraph::with_function(function));
    let kept = instructions(function).filter(|&inst| !is_removable(function, inst));
    let mut pending: Vec<Value> =
        kept.flat_map(|inst| dfg.inst_args(inst).iter().copied()).collect();
    let mut needed = EntitySet::new();
    while let Some(value) = pending.pop() {
        if !needed.insert(value) {
            continue;
        }
        match dfg.value_def(value) {
            ValueDef::Result(inst, _) => pending.extend(dfg.inst_args(inst)),
            ValueDef::Param(block, position) => {
                for source in graph.pred_iter(block) {
                    let edges = dfg.insts[source.inst]
                        .branch_destination(&dfg.jump_tables, &dfg.exception_tables);
                    let edges = edges.iter().filter(|edge| edge.block(&dfg.value_lists) == block);
                    pending.extend(
                        edges.filter_map(|edge| {
                            edge.args(&dfg.value_lists).nth(position)?.as_value()
                        }),
                    );
                }
            }
            ValueDef::Union(..) => {}
        }
    }
    needed
}

fn drop_arguments(function: &mut Function, branch: Inst, needed: &EntitySet<Value>) {
    super::edit_edges(function, branch, |dfg, block, args| {
        let passed = dfg.block_params(block).iter().zip(args);
        let kept: Vec<BlockArg> =
            passed.filter(|(param, _)| needed.contains(**param)).map(|it| *it.1).collect();
        (kept.len() < args.len()).then_some((block, kept))
    });
}
