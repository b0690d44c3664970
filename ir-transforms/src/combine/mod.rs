//! Runs the peepholes, one file for each instruction, from one worklist that also sweeps dead code.
//!
//! A peephole looks at one instruction and what defines its operands. The editor says which
//! instructions an edit has touched, and those are looked at again.

mod builtin;
mod cond_fail;
mod destructure;
mod extract;
mod unchecked_enum_data;

use ir_core::{Editor, FunctionPass, IdSet, InstId, InstView, Opcode};

use crate::tools::dead::erase_if_dead;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("sil-combine", "Simplifies instructions one at a time", run);

/// How many rewrites each instruction of the input pays for. Every rewrite makes the code simpler,
/// so this is never reached; it makes the end certain whatever a new peephole does.
const REWRITES_PER_INST: usize = 16;

fn run(editor: &mut Editor<'_>) {
    // Unreachable code may use its own results, which no peephole expects.
    let mut worklist: Vec<InstId> =
        editor.reverse_postorder().into_iter().flat_map(|block| editor.insts(block)).collect();
    let (first_new, mut budget) = (editor.inst_capacity(), REWRITES_PER_INST * worklist.len());
    let mut queued = IdSet::default();
    for &inst in &worklist {
        queued.insert(inst);
    }
    let reachable = queued.clone();
    worklist.reverse();
    editor.track_touched();
    while let Some(inst) = worklist.pop().filter(|_| budget > 0) {
        queued.remove(inst);
        if !editor.has_inst(inst) {
            continue;
        }
        let opcode = editor.opcode(inst);
        if erase_if_dead(editor, inst) {
            editor.count("dead");
        } else if simplify(editor, inst).is_some() {
            editor.count(opcode.mnemonic());
            budget -= 1;
        }
        while let Some(touched) = editor.pop_touched() {
            if (ir_core::Id::index(touched) >= first_new || reachable.contains(touched))
                && queued.insert(touched)
            {
                worklist.push(touched);
            }
        }
    }
}

/// A peephole gives `Some(())` if it has changed the function, and else leaves it alone.
type Rewritten = Option<()>;

fn simplify(editor: &mut Editor<'_>, inst: InstId) -> Rewritten {
    fn with<V: InstView>(
        editor: &mut Editor<'_>,
        inst: InstId,
        peephole: fn(&mut Editor<'_>, V) -> Rewritten,
    ) -> Rewritten {
        peephole(editor, editor.get(inst)?)
    }
    match editor.opcode(inst) {
        Opcode::BuiltinCall => with(editor, inst, builtin::simplify),
        Opcode::CondFail => with(editor, inst, cond_fail::simplify),
        Opcode::DestructureStruct | Opcode::DestructureTuple => destructure::simplify(editor, inst),
        Opcode::StructExtract | Opcode::TupleExtract => extract::simplify(editor, inst),
        Opcode::UncheckedEnumData => with(editor, inst, unchecked_enum_data::simplify),
        _ => None,
    }
}
