//! The step that moves the body of a function to where it is called, so that others can go on
//! there. It does not use the optimizer's inliner, since that may be what is at fault.

use std::collections::HashMap;

use ir_core::inst::FunctionRef;
use ir_core::types::Substitution;
use ir_core::{
    BlockId, Cloner, Editor, Function, FunctionId, InstId, Module, Name, Opcode, Ownership, Target,
    ValueId, View,
};

use crate::control::tidy;

/// The reference that `call` alone uses, if it can be inlined.
fn reference(view: View<'_>, call: InstId) -> Option<FunctionRef> {
    let is_simple = match view.opcode(call) {
        Opcode::BeginApply => view.uses(view.results(call).next_back()?).count() <= 1,
        opcode => matches!(opcode, Opcode::Apply | Opcode::TryApply),
    };
    let callee = view.operand_values(call).next().filter(|_| is_simple)?;
    let reference = view.def_as::<FunctionRef>(callee)?;
    let body = view.module.body(view.module.find_function(reference.function)?)?;
    let fits = body.has_ownership() == view.has_ownership() && body.name() != view.name();
    (fits && view.uses(callee).count() == 1).then_some(reference)
}

fn all_insts(module: &Module) -> impl Iterator<Item = (FunctionId, View<'_>, InstId)> {
    let bodies = module.bodies();
    bodies.flat_map(|(id, view)| view.function.all_insts().map(move |inst| (id, view, inst)))
}

/// The functions that are only ever called.
pub fn callees(module: &Module) -> Vec<FunctionId> {
    // How many of its mentions are not such calls, for each function that has any.
    let mut others: HashMap<Name, isize> = HashMap::new();
    for name in module.functions_named_at_top_level() {
        *others.entry(name).or_default() += 1;
    }
    for (_, view, inst) in all_insts(module) {
        view.functions_named_by(inst).for_each(|name| *others.entry(name).or_default() += 1);
        if let Some(reference) = reference(view, inst) {
            *others.entry(reference.function).or_default() -= 1;
        }
    }
    let bodies = module.bodies().filter(|(_, view)| others.get(&view.name()) == Some(&0));
    bodies.map(|(id, _)| id).collect()
}

/// Inlines every call of `callee`, and erases it if that leaves it unused.
pub fn inline(module: &mut Module, callee: FunctionId) {
    let Some(body) = module.body(callee).map(|view| view.function.clone()) else { return };
    let calls: Vec<_> = all_insts(module)
        .filter_map(|(id, view, inst)| Some((id, inst, reference(view, inst)?)))
        .filter(|(_, _, reference)| reference.function == body.name())
        .collect();
    for (caller, call, reference) in calls {
        module.edit(caller, |editor| {
            if editor.has_inst(call) {
                splice(editor, call, &body);
                editor.erase(reference.id);
                tidy(editor);
            }
        });
    }
    let names_it = |(_, view, inst): (_, View<'_>, _)| {
        view.functions_named_by(inst).any(|name| name == body.name())
    };
    if !all_insts(module).any(names_it) {
        module.erase_functions(|function| function == callee);
    }
}

/// Replaces `inst` by the start of a new block, whose arguments stand for its `results`.
fn open_at(editor: &mut Editor<'_>, inst: InstId, results: &[ValueId]) -> BlockId {
    let block = editor.split_block(inst);
    for &result in results {
        let phi = editor.add_argument(block, editor.written_type(result), editor.ownership(result));
        editor.replace_uses(result, phi);
    }
    editor.erase(inst);
    block
}

fn splice(editor: &mut Editor<'_>, call: InstId, callee: &Function) {
    let cx = &editor.module().cx;
    let arguments = editor.view().call_substitutions(call).map_or(&[][..], |list| &cx[list]);
    let arguments = arguments.iter().map(|argument| argument.ty.ty());
    let generics = callee.env().generics;
    let substitution = generics.map(|own| Substitution::for_signature(&cx[own], arguments));
    let mut cloner = Cloner::with_substitution(substitution.unwrap_or_default());

    let mut results: Vec<ValueId> = editor.results(call).collect();
    let token = (editor.opcode(call) == Opcode::BeginApply).then(|| results.pop()).flatten();
    let end = token.map_or(Some(call), |token| editor.users(token).next());
    let outcomes: Vec<BlockId> = editor.edges(call).map(|edge| editor.target(edge)).collect();
    let end = end.filter(|_| outcomes.is_empty());
    let passed: Vec<ValueId> = editor.operand_values(call).skip(1).collect();
    for (&parameter, mut argument) in callee.args(callee.entry()).iter().zip(passed) {
        if callee.ownership(parameter) == Ownership::Guaranteed {
            argument = editor.before(call).begin_borrow(argument);
            end.map(|end| editor.after(end).end_borrow(argument));
            outcomes.iter().for_each(|&block| _ = editor.at_start(block).end_borrow(argument));
        }
        cloner.map_value(parameter, argument);
    }
    // Where the caller resumes a coroutine, whether it aborts it, and where it goes on then.
    let resumption = end.filter(|&end| end != call).map(|end| {
        let (block, aborts) = (editor.block_of(end), editor.opcode(end) == Opcode::AbortApply);
        editor.results(end).for_each(|result| editor.replace_with_undef(result));
        (block, aborts, open_at(editor, end, &[]))
    });
    let before = editor.block_of(call);
    let after = open_at(editor, call, &results);
    let resumption = resumption
        .map(|(block, aborts, done)| (if block == before { after } else { block }, aborts, done));

    let blocks = callee.reverse_postorder();
    cloner.map_block(callee.entry(), before);
    cloner.clone_blocks(editor, Some(callee), &blocks, before);
    for block in blocks.into_iter().filter_map(|block| cloner.block(block)) {
        let Some(exit) = editor.terminator(block) else { continue };
        let values: Vec<ValueId> = editor.operand_values(exit).collect();
        match (editor.opcode(exit), resumption) {
            (Opcode::Return, _) if let [normal, _] = outcomes[..] => {
                editor.before(exit).br(Target::new(normal, values))
            }
            (Opcode::Throw, _) if let [_, error] = outcomes[..] => {
                editor.before(exit).br(Target::new(error, values))
            }
            (Opcode::Return, _) if token.is_none() => {
                editor.before(exit).br(Target::new(after, values))
            }
            (Opcode::Return | Opcode::Unwind, Some((_, _, done))) => editor.before(exit).br(done),
            (Opcode::Yield, _) => {
                if let Some((resumer, aborts, _)) = resumption
                    && editor.terminator(resumer).is_none()
                    && let Some(edge) = editor.edges(exit).get(aborts.into())
                {
                    let target = editor.target(edge);
                    editor.at_end(resumer).br(target);
                }
                editor.before(exit).br(Target::new(after, values))
            }
            (opcode, _) if opcode.is(ir_core::Traits::EXIT) => editor.before(exit).unreachable(),
            _ => continue,
        };
        editor.erase(exit);
    }
}
