//! The step that moves the body of a function to its one call, so that others can go on there.

use std::collections::HashMap;

use ir_core::inst::{Apply, FunctionRef};
use ir_core::types::Substitution;
use ir_core::{
    Cloner, Editor, Function, FunctionId, InstId, Module, Name, Opcode, Ownership, Target, View,
};

use crate::control::tidy;

fn callee(view: View<'_>, call: InstId) -> Option<(Apply, FunctionRef, FunctionId)> {
    let call = view.get::<Apply>(call)?;
    let reference = view.def_as::<FunctionRef>(call.callee)?;
    let id = view.module.find_function(reference.function)?;
    let fits = view.module.body(id)?.has_ownership() == view.has_ownership();
    (fits && view.uses(call.callee).count() == 1).then_some((call, reference, id))
}

/// The calls that are the only use of their callee.
pub fn sole_calls(module: &Module) -> Vec<(FunctionId, InstId)> {
    let insts = || {
        let bodies = module.bodies();
        bodies.flat_map(|(id, view)| view.function.all_insts().map(move |inst| (id, view, inst)))
    };
    let mut mentions: HashMap<Name, usize> = HashMap::new();
    let named = insts().flat_map(|(_, view, inst)| view.functions_named_by(inst));
    for name in named.chain(module.functions_named_at_top_level()) {
        *mentions.entry(name).or_default() += 1;
    }
    let is_sole = |&(id, view, inst): &(FunctionId, View<'_>, InstId)| {
        callee(view, inst).is_some_and(|(_, name, own)| own != id && mentions[&name.function] == 1)
    };
    insts().filter(is_sole).map(|(id, _, inst)| (id, inst)).collect()
}

/// Inlines `call` if it is still there, and erases its callee.
pub fn inline(module: &mut Module, caller: FunctionId, call: InstId) {
    let Some((call, reference, id)) = module.body(caller).and_then(|view| callee(view, call))
    else {
        return;
    };
    let Some(body) = module.body(id).filter(|_| id != caller) else { return };
    let body = body.function.clone();
    module.edit(caller, |editor| {
        splice(editor, &call, &body);
        editor.erase(reference.id);
        tidy(editor);
    });
    module.erase_functions(|function| function == id);
}

fn splice(editor: &mut Editor<'_>, call: &Apply, callee: &Function) {
    let cx = &editor.module().cx;
    let arguments = cx[call.substitutions].iter().map(|argument| argument.ty.ty());
    let generics = callee.env().generics;
    let substitution = generics.map(|own| Substitution::for_signature(&cx[own], arguments));
    let mut cloner = Cloner::with_substitution(substitution.unwrap_or_default());
    for (&parameter, mut argument) in callee.args(callee.entry()).iter().zip(call.args.clone()) {
        if callee.ownership(parameter) == Ownership::Guaranteed {
            argument = editor.before(call.id).begin_borrow(argument);
            editor.after(call.id).end_borrow(argument);
        }
        cloner.map_value(parameter, argument);
    }
    let (before, result) = (editor.block_of(call.id), editor.result(call.id));
    let after = editor.split_block(call.id);
    let phi = editor.add_argument(after, editor.written_type(result), editor.ownership(result));
    editor.replace_inst(call.id, phi);
    let blocks = callee.reverse_postorder();
    cloner.map_block(callee.entry(), before);
    cloner.clone_blocks(editor, Some(callee), &blocks, before);
    for block in blocks.into_iter().filter_map(|block| cloner.block(block)) {
        let Some(exit) = editor.terminator(block) else { continue };
        let values: Vec<_> = editor.operand_values(exit).collect();
        match editor.opcode(exit) {
            Opcode::Return => editor.before(exit).br(Target::new(after, values)),
            Opcode::Throw | Opcode::ThrowAddr => editor.before(exit).unreachable(),
            _ => continue,
        };
        editor.erase(exit);
    }
}
