//! Inlines small routines: specialized generics, witness thunks, and the bodies of closures.

use std::borrow::Cow;

use cranelift_codegen::Context;
use cranelift_codegen::inline::{Inline, InlineCommand};
use cranelift_codegen::ir::{FuncRef, Function, Inst, Opcode, Value};
use cranelift_codegen::isa::CallConv;
use ir_core::FunctionFlag;

use super::{callees_first, instructions, mentions, prune, routine_of};
use crate::error::Error;
use crate::program::{Program, RoutineId};
use crate::routine::Routine;

/// Sizes are in instructions, without those that are only for traps or only join blocks.
const SMALL: usize = 40;
/// A routine of up to this size gets one copy of itself in each of its own calls.
const SMALL_RECURSIVE: usize = 70;
/// How much a routine may grow, beyond three times its size.
const ALLOWANCE: usize = 400;

fn size(function: &Function) -> usize {
    let counts = |&inst: &Inst| {
        let is_cold =
            function.layout.inst_block(inst).is_some_and(|block| function.layout.is_cold(block));
        !is_cold && !matches!(function.dfg.insts[inst].opcode(), Opcode::Jump | Opcode::Iconst)
    };
    let all = instructions(function).count();
    instructions(function).filter(counts).count().max(all / 8)
}

struct Inliner<'a> {
    bodies: &'a [Option<Function>],
    /// The size of each routine that may be inlined.
    sizes: &'a [Option<usize>],
    mentions: &'a [usize],
    caller: RoutineId,
    /// Whether the caller does little but call, so that it may take in a callee of any size.
    is_wrapper: bool,
    budget: usize,
}

impl Inline for Inliner<'_> {
    fn inline(
        &mut self,
        caller: &Function,
        call: Inst,
        _: Opcode,
        callee: FuncRef,
        _: &[Value],
    ) -> InlineCommand<'_> {
        let is_cold =
            caller.layout.inst_block(call).is_some_and(|block| caller.layout.is_cold(block));
        let id = routine_of(caller, callee).filter(|_| !is_cold);
        let Some((id, body, size)) =
            id.and_then(|id| Some((id, self.bodies[id.0].as_ref()?, self.sizes[id.0]?)))
        else {
            return InlineCommand::KeepCall;
        };
        let limit = if id == self.caller { SMALL_RECURSIVE } else { SMALL };

        let moves_in = self.is_wrapper && self.mentions[id.0] == 1;
        if !moves_in && size > limit.min(self.budget) {
            return InlineCommand::KeepCall;
        }
        self.budget = self.budget.saturating_sub(size);
        InlineCommand::Inline { callee: Cow::Borrowed(body), visit_callee: false }
    }
}

fn may_be_inlined(program: &Program<'_>, id: usize, body: &Function) -> bool {
    let is_refused = match program.routines[id].routine {
        Routine::Instance(function, _) => {
            program.concrete.module.header(function).has(FunctionFlag::NoInline)
        }
        Routine::Fail | Routine::Report | Routine::DropAny | Routine::Mark => true,
        _ => false,
    };
    !is_refused && body.signature.call_conv == CallConv::Tail
}

pub fn inline_all(
    program: &Program<'_>,
    bodies: &mut [Option<Function>],
    roots: &[RoutineId],
) -> Result<(), Error> {
    let (order, mut counts) = (callees_first(bodies, roots), vec![0; bodies.len()]);
    order.iter().flat_map(|id| &bodies[id.0]).flat_map(mentions).for_each(|id| counts[id.0] += 1);
    let size_of = |id, body: &Function| may_be_inlined(program, id, body).then(|| size(body));
    let mut sizes: Vec<Option<usize>> =
        bodies.iter().enumerate().map(|(id, body)| size_of(id, body.as_ref()?)).collect();

    for caller in order {
        let Some(body) = bodies[caller.0].clone() else { continue };
        let own = size(&body);
        let is_wrapper =
            matches!(program.routines[caller.0].routine, Routine::Forwarder(_)) || own <= 8;
        let inliner = Inliner {
            bodies,
            sizes: &sizes,
            mentions: &counts,
            caller,
            is_wrapper,
            budget: 2 * own + ALLOWANCE,
        };
        let mut context = Context::for_function(body);
        if context.inline(inliner).map_err(|error| Error::Internal(error.to_string()))? {
            prune::prune(&mut context.func);
            sizes[caller.0] = size_of(caller.0, &context.func);
            bodies[caller.0] = Some(context.func);
        }
    }
    Ok(())
}
