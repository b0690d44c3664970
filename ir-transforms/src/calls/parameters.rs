//! Chooses between owned and guaranteed for the parameters of functions whose callers are all known.
//!
//! - An owned parameter that is destroyed only as the function ends becomes guaranteed, and each
//!   caller destroys its argument after the call. Nothing observable lies between the two places.
//! - A guaranteed parameter that is copied at once, and used no further, becomes owned, and each
//!   caller passes a copy. The function releases nothing, so the object lives until it returns.
//!
//! Either way the work moves to the callers, where it often meets its opposite.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use ir_core::types::{Convention, FunctionType, TypeKind};
use ir_core::{
    Editor, Effects, FunctionId, IdSet, Implementation, InstId, Linkage, Module, ModuleOutcome,
    ModulePass, Opcode, Ownership, Traits, TypeList, ValueId, View, may_optimize,
};
use rayon::prelude::*;

use super::linkage::has_unseen_callers;
use crate::tools::bodies::change_bodies;
use crate::tools::calls::{
    after_call, arguments, erase_unused_callee, has_known_operands, redirected, refer_to,
    referenced_function,
};
use crate::tools::replacements::replace_with;
use crate::tools::types::is_copyable;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "infer-parameter-ownership",
    summary: "Makes parameters owned or guaranteed, as suits the function, if all callers are known",
    run,
};

/// The parameters that change, by position among the arguments, with their new ownership. Those
/// that become guaranteed are in the reverse order of their destroys.
type Change = Vec<(usize, Ownership)>;

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let candidates = ids.par_iter().filter(|&&id| is_internal(module, id));
    let mut changes: Vec<_> =
        candidates.filter_map(|&id| Some((id, choose(module.body(id)?)?))).collect();
    if !changes.is_empty() {
        let pinned = pinned_functions(module);
        changes.retain(|&(id, _)| !pinned.contains(id));
    }
    let changes: HashMap<FunctionId, Change> = changes.into_iter().collect();
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let retyped = |(&id, change): (&FunctionId, &Change)| {
        let function = changed_type(module.body(id)?.own_type()?, change);
        Some((id, module.cx.ty(TypeKind::Function(Box::new(function)))))
    };
    let types = changes.iter().filter_map(retyped).collect();
    module.retype_functions(&types);
    let all: Vec<_> = module.bodies().map(|(id, _)| id).collect();
    Ok(change_bodies(module, &all, |editor, id| {
        changes.get(&id).into_iter().for_each(|change| adapt_body(editor, change));
        adapt_calls(editor, &changes);
    }))
}

/// Whether only the code of this module relies on the type of the function.
fn is_internal(module: &Module, id: FunctionId) -> bool {
    let header = module.header(id);
    matches!(header.effective_linkage(), Linkage::Private | Linkage::Hidden)
        && !has_unseen_callers(module, header)
        && header.implementation == Implementation::Body
        && header.env.generics.is_none()
        && header.effects.is_empty()
        && header.semantics().next().is_none()
}

/// The functions whose type must stay, since something other than a plain call relies on it.
fn pinned_functions(module: &Module) -> IdSet<FunctionId> {
    let (mut pinned, mut names) = (IdSet::default(), module.functions_named_at_top_level());
    names.par_extend(module.par_bodies().flat_map_iter(|(_, view)| {
        let mut names = Vec::new();
        let can_adapt = view.has_ownership() && may_optimize(view);
        let is_called = |operand| {
            let user = view.user(operand);
            matches!(view.opcode(user), Opcode::Apply | Opcode::TryApply)
                && view.operand_position(operand) == Some(0)
                && has_known_operands(view, user)
        };
        for inst in view.all_insts() {
            if !(can_adapt
                && view.opcode(inst) == Opcode::FunctionRef
                && view.uses(view.result(inst)).all(is_called))
            {
                names.extend(view.functions_named_by(inst));
            }
        }
        names
    }));
    names
        .into_iter()
        .filter_map(|name| module.find_function(name))
        .for_each(|id| _ = pinned.insert(id));
    pinned
}

fn choose(view: View<'_>) -> Option<Change> {
    let own = view.own_type()?;
    if !view.has_ownership()
        || !may_optimize(view)
        || own.coroutine.is_some()
        || own.pattern.is_some()
        || view.has_opaque_values()
    {
        return None;
    }
    let params = view.args(view.entry()).iter().copied();
    let params: Vec<_> = params.filter(|&param| is_copyable(view, param)).collect();
    let lent = destroyed_last(view, &params)
        .into_iter()
        .map(|it| (view.position(it), Ownership::Guaranteed));
    let releases = view.all_insts().any(|inst| view.effects(inst).contains(Effects::RELEASE));
    let taken = params.iter().filter(|&&param| !releases && sole_copy(view, param).is_some());
    let change: Change =
        lent.chain(taken.map(|&it| (view.position(it), Ownership::Owned))).collect();
    (!change.is_empty()).then_some(change)
}

/// The owned `params` that each exit destroys last of all and in one order, from the last back.
fn destroyed_last(view: View<'_>, params: &[ValueId]) -> Vec<ValueId> {
    let is_silent = |inst| {
        view.effects(inst).is_empty()
            || view.opcode(inst).is(Traits::DEBUG)
            || matches!(view.opcode(inst), Opcode::DeallocStack | Opcode::EndBorrow)
    };
    let mut tails = BTreeMap::new();
    for block in view.blocks() {
        if view.terminator(block).is_some_and(|last| view.opcode(last).is(Traits::EXIT)) {
            tails.insert(block, view.function.insts_rev(block).filter(move |&it| !is_silent(it)));
        }
    }
    let mut found = Vec::new();
    loop {
        let destroyed = |inst: InstId| {
            (view.opcode(inst) == Opcode::DestroyValue).then(|| view.operand(inst, 0))
        };
        let last: Vec<_> = tails.values_mut().map(|tail| tail.next().and_then(destroyed)).collect();
        let Some(&Some(param)) = last.first() else { return found };
        let ends = view.uses(param).filter(|&operand| view.ends_lifetime(operand)).count();
        if params.binary_search_by_key(&view.position(param), |&it| view.position(it)).is_err()
            || !view.is_parameter(param)
            || ends != last.len()
            || last.iter().any(|&it| it != Some(param))
        {
            return found;
        }
        found.push(param);
    }
}

/// The copy of the guaranteed `param` in the entry block, if only descriptions before it use `param`.
fn sole_copy(view: View<'_>, param: ValueId) -> Option<InstId> {
    let copy = view.users(param).find(|&user| view.opcode(user) == Opcode::CopyValue)?;
    let comes_first = |user| {
        view.block_of(user) == view.entry()
            && (user == copy
                || view.opcode(user) == Opcode::DebugValue && view.order(user) < view.order(copy))
    };
    (view.ownership(param) == Ownership::Guaranteed && view.users(param).all(comes_first))
        .then_some(copy)
}

fn changed_type(old: &FunctionType, change: &Change) -> FunctionType {
    let (mut function, skipped) = (old.clone(), old.indirect_results().count());
    for &(position, ownership) in change {
        function.params[position - skipped].convention =
            if ownership == Ownership::Owned { Convention::Owned } else { Convention::Guaranteed };
    }
    function
}

fn adapt_body(editor: &mut Editor<'_>, change: &Change) {
    for &(position, ownership) in change {
        let param = editor.args(editor.entry())[position];
        let copy = sole_copy(editor.view(), param);
        let destroys = editor.users(param).filter(|&it| editor.opcode(it) == Opcode::DestroyValue);
        editor.erase_all(destroys.collect::<Vec<_>>());
        let mut flags = editor.argument_flags(param);
        flags.ownership = Some(ownership);
        editor.set_argument_flags(param, flags);
        copy.into_iter().for_each(|copy| editor.replace_inst(copy, param));
    }
}

fn adapt_calls(editor: &mut Editor<'_>, changes: &HashMap<FunctionId, Change>) {
    for inst in editor.all_insts().collect::<Vec<_>>() {
        if !editor.has_inst(inst) || editor.opcode(inst) != Opcode::FunctionRef {
            continue;
        }
        let old = editor.result(inst);
        let callee = referenced_function(editor.view(), old);
        let Some((&callee, change)) = callee.and_then(|id| changes.get_key_value(&id)) else {
            continue;
        };
        let new = refer_to(&mut editor.before(inst), callee);
        for call in editor.users(old).collect::<Vec<_>>() {
            let mut args = arguments(editor.view(), call);
            for &(position, ownership) in change {
                let arg = args[position];
                if editor.ownership(arg) == Ownership::None {
                    continue;
                } else if ownership == Ownership::Owned {
                    args[position] = editor.before(call).copy_value(arg);
                } else {
                    after_call(editor, call, |cursor| _ = cursor.destroy_value(arg));
                }
            }
            let spec = redirected(editor.view(), call, new, TypeList::EMPTY, &args);
            replace_with(editor, call, &spec);
        }
        erase_unused_callee(editor, old);
    }
}
