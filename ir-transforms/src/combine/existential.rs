//! A call on an existential that the function has made itself is made on the concrete type.
//!
//! ```text
//! %p = init_existential_addr %slot, $C
//! %o = open_existential_addr %slot
//! %m = witness_method $@opened(…), #P.f      %m = witness_method $C, #P.f
//! apply %m<@opened(…)>(%o)                   apply %m<C>(%p)
//! ```
//!
//! A slot must have no other initialization, and the call must leave the value in it.

use ir_analysis::Dominators;
use ir_core::inst::{InitExistentialAddr, InitExistentialRef, WitnessMethod};
use ir_core::types::Convention;
use ir_core::{
    Changes, Editor, Flag, InstId, InstView, MemoryUse, Opcode, Ownership, ValueId, View, Written,
};

use super::Rewritten;
use super::forwarding::MAX_USES;
use crate::tools::calls::{arguments, borrow_around, redirected};
use crate::tools::fuel::Fuel;
use crate::tools::known;
use crate::tools::replacements::replace_with;
use crate::tools::types::{is_local, nominal_kind};

/// For `apply` and `try_apply`.
pub(super) fn simplify(editor: &mut Editor<'_>, call: InstId, fuel: &mut Fuel) -> Rewritten {
    let (view, types) = (editor.view(), editor.types());
    let mut substitutions = view.cx()[view.call_substitutions(call)?].to_vec();
    let archetype =
        substitutions.iter().map(|written| written.ty.ty()).find(|&ty| is_local(types, ty))?;
    let (position, opened) =
        view.operand_values(call).enumerate().find(|&(_, arg)| view.ty(arg).ty() == archetype)?;
    let (concrete, address) = contents(view, opened)?;
    nominal_kind(types, concrete.ty.ty()).filter(|_| !is_local(types, concrete.ty.ty()))?;
    substitutions
        .iter_mut()
        .filter(|written| written.ty.ty() == archetype)
        .for_each(|written| *written = concrete);
    if substitutions.iter().any(|written| is_local(types, written.ty.ty())) {
        return None;
    }
    let (substitutions, mut callee) = (view.cx().type_list(&substitutions), view.operand(call, 0));
    let convention = view.argument_convention(call, position)?;
    let is_passable = match address {
        Some(address) => {
            matches!(convention, Convention::InGuaranteed | Convention::Inout)
                && view.ty(address).ty() == concrete.ty.ty()
        }
        None => view.ownership(opened) != Ownership::Unknown && !convention.is_indirect(),
    };
    let mentions =
        view.call_signature(call)?.parts().filter(|part| is_local(types, part.ty)).count();
    if !is_passable || mentions != 1 || is_local(types, view.ty(callee).ty()) {
        return None;
    }
    // Without ownership, nothing says that a slot is initialized on every path to its uses.
    if let Some(address) = address {
        let is_outdated = editor.changes().contains(Changes::BRANCHES);
        fuel.spend(if is_outdated { view.block_capacity() } else { 1 })?;
        view.analysis::<Dominators>().value_dominates(&view, address, call).then_some(())?;
    }
    if let Some(method) =
        view.def_as::<WitnessMethod>(callee).filter(|method| method.conforming == archetype)
    {
        let method = WitnessMethod { opened: None, conforming: concrete.ty.ty(), ..method };
        let method = editor.before(call).insert(&method.to_spec());
        callee = editor.result(method);
    }
    let mut spec =
        redirected(editor.view(), call, callee, substitutions, &arguments(editor.view(), call));
    spec.operands[position] = address.unwrap_or_else(|| {
        let mut object = opened;
        if editor.ownership(opened) == Ownership::Owned && !convention.is_consumed() {
            object = borrow_around(editor, call, opened);
        }
        editor.before(call).unchecked_ref_cast(object, concrete.ty)
    });
    replace_with(editor, call, &spec);
    Some(())
}

/// The concrete type of the value `opened`, and its address if it is in memory.
fn contents(view: View<'_>, opened: ValueId) -> Option<(Written, Option<ValueId>)> {
    let open = view.def_inst(known::original(view, opened))?;
    match view.opcode(open) {
        Opcode::OpenExistentialRef => {
            let init =
                view.def_as::<InitExistentialRef>(known::original(view, view.operand(open, 0)))?;
            (view.ty(init.object).ty() == init.concrete).then_some((init.concrete.into(), None))
        }
        Opcode::OpenExistentialAddr => {
            let init = sole_initialization(view, view.operand(open, 0))?;
            Some((init.concrete.into(), Some(view.result(init.id))))
        }
        _ => None,
    }
}

/// The one instruction that gives `slot` a value.
fn sole_initialization(view: View<'_>, slot: ValueId) -> Option<InitExistentialAddr> {
    let allocation = view.def_inst(slot).filter(|&def| view.opcode(def) == Opcode::AllocStack)?;
    if view.flags(allocation).has(Flag::DynamicLifetime) || view.uses(slot).nth(MAX_USES).is_some()
    {
        return None;
    }
    let (mut inits, mut is_mutated, mut is_shared) = (Vec::new(), false, false);
    for operand in view.uses(slot) {
        let user = view.user(operand);
        match (view.opcode(user), view.memory_use(operand)) {
            (Opcode::InitExistentialAddr, _) => inits.push(user),
            (Opcode::OpenExistentialAddr, _) => {
                is_mutated |= view.flags(user).has(Flag::MutableAccess)
            }
            (_, MemoryUse::Read) => is_shared = true,
            (_, MemoryUse::None | MemoryUse::Take | MemoryUse::Dealloc) => {}
            _ => return None,
        }
    }
    // A mutable access moves the value out of a box that a copy shares.
    let &[init] = &inits[..] else { return None };
    view.get(init).filter(|_| !(is_mutated && is_shared))
}
