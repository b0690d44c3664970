//! Turns a lazy initializer that only stores a constant into a static one.
//!
//! ```text
//! alloc_global @g; %c = struct $Int (%literal); store %c to [trivial] %g
//! ```
//!
//! becomes `sil_global @g : $Int = { … }`. The initializer then does nothing, so the
//! `builtin "once"` that runs it goes too.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use ir_core::inst::{AllocGlobal, GlobalAddr, Store};
use ir_core::types::{BuiltinType, TypeEnv, TypeKind};
use ir_core::{
    Cloner, Editor, Function, FunctionId, GlobalId, IdSet, InstId, Linkage, Module, ModuleOutcome,
    ModulePass, Name, Opcode, Type, View,
};
use rayon::prelude::*;

use super::initializers::once_initializer;
use crate::tools::dead::erase_with_dead_inputs;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "initialize-static-globals",
    summary: "Makes constant initializers of lazy globals static",
    run,
};

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let mut callers: HashMap<FunctionId, Vec<(FunctionId, InstId)>> = HashMap::new();
    let mut allocations: HashMap<Name, usize> = HashMap::new();
    if !module.par_bodies().any(|(_, view)| view.may_hold(&[Opcode::AllocGlobal])) {
        return Ok(Vec::new());
    }
    let is_relevant = |view: View<'_>, inst| {
        view.opcode(inst) == Opcode::AllocGlobal || once_initializer(view, inst).is_some()
    };
    let found = module.par_bodies().flat_map_iter(|(id, view)| {
        view.function
            .all_insts()
            .filter(move |&it| is_relevant(view, it))
            .map(move |it| (id, view, it))
    });
    for (id, view, inst) in found.collect::<Vec<_>>() {
        if let Some(initializer) = once_initializer(view, inst) {
            callers.entry(initializer).or_default().push((id, inst));
        } else if let Some(alloc) = view.get::<AllocGlobal>(inst) {
            *allocations.entry(alloc.global).or_default() += 1;
        }
    }
    let (mut changed, mut needless) = (IdSet::default(), BTreeMap::<_, Vec<_>>::new());
    for &id in ids.iter().filter(|id| callers.contains_key(*id)) {
        let constant =
            module.body(id).filter(|&it| ir_core::may_optimize(it)).and_then(Constant::stored_by);
        let Some(constant) =
            constant.filter(|constant| allocations[&module.global(constant.global).name] == 1)
        else {
            continue;
        };
        module.global_mut(constant.global).initializer =
            module.body(id).map(|view| Box::new(constant.initializer(view)));
        module.edit(id, |editor| constant.erase(editor));
        changed.insert(id);
        callers[&id]
            .iter()
            .for_each(|&(caller, once)| needless.entry(caller).or_default().push(once));
    }
    for (caller, calls) in needless {
        module.edit(caller, |editor| calls.into_iter().for_each(|once| erase_once(editor, once)));
        changed.insert(caller);
    }
    Ok(changed.iter().collect())
}

/// All that an initializer does.
struct Constant {
    global: GlobalId,
    alloc: InstId,
    store: InstId,
    /// The instructions that make the value, which is the last of them.
    parts: Vec<InstId>,
}

impl Constant {
    fn stored_by(view: View<'_>) -> Option<Self> {
        let mut effects = view.all_insts().filter(|&inst| !view.effects(inst).is_empty());
        let (alloc, store) =
            (view.get::<AllocGlobal>(effects.next()?)?, view.get::<Store>(effects.next()?)?);
        let global = view.module.find_global(alloc.global)?;
        let is_defined_here = matches!(
            view.module.global(global).linkage,
            None | Some(Linkage::Public | Linkage::Hidden | Linkage::Private | Linkage::Package)
        );
        let is_all = effects.next().is_none()
            && view.opcode(view.terminator(view.entry())?) == Opcode::Return
            && view.def_as::<GlobalAddr>(store.destination)?.global == alloc.global
            && view.types().is_trivial(view.ty(store.source).ty());
        if !is_all || !is_defined_here || view.module.global(global).initializer.is_some() {
            return None;
        }
        let mut needed = IdSet::default();
        needed.insert(view.def_inst(store.source)?);
        let mut parts = Vec::new();
        for inst in view.insts_rev(view.entry()) {
            if needed.contains(inst) {
                parts.push(Some(inst).filter(|&inst| is_constant(view, inst))?);
                for operand in view.operand_values(inst) {
                    needed.insert(view.def_inst(operand)?);
                }
            }
        }
        parts.reverse();
        Some(Self { global, alloc: alloc.id, store: store.id, parts })
    }

    fn initializer(&self, source: View<'_>) -> Function {
        let name = source.module.global(self.global).name;
        let mut function = Function::new(name, Type::UNKNOWN, TypeEnv::default(), false);
        let mut editor = Editor::new(source.module, &mut function);
        let (block, mut cloner) = (editor.add_block(), Cloner::default());
        for &part in &self.parts {
            let copy = cloner.clone_inst(&mut editor.at_end(block), Some(source.function), part);
            // A scope belongs to a function.
            editor.set_debug_info(copy, Default::default());
        }
        editor.finish();
        function
    }

    fn erase(&self, editor: &mut Editor<'_>) {
        editor.erase(self.alloc);
        erase_with_dead_inputs(editor, self.store);
    }
}

fn is_constant(view: View<'_>, inst: InstId) -> bool {
    match view.opcode(inst) {
        Opcode::IntegerLiteral => {
            view.cx()[view.ty(view.result(inst)).ty()] != TypeKind::Builtin(BuiltinType::IntLiteral)
        }
        opcode => matches!(opcode, Opcode::FloatLiteral | Opcode::Struct | Opcode::Tuple),
    }
}

fn erase_once(editor: &mut Editor<'_>, once: InstId) {
    // A `global_addr` may name the token, only to stay below the call.
    for user in editor.users(editor.result(once)).collect::<Vec<_>>() {
        if let Some(address) = editor.get::<GlobalAddr>(user) {
            let plain = editor.before(user).global_addr(None, address.global, address.ty);
            editor.replace_inst(user, plain);
        }
    }
    editor.replace_with_undef(editor.result(once));
    erase_with_dead_inputs(editor, once);
}
