//! A `switch_enum_addr` after an injection is a branch, if nothing between may write the memory.
//! One of a loadable enum switches on the loaded value, which is borrowed only for the test.

use ir_core::inst::SwitchEnumAddr;
use ir_core::{BlockId, CaseList, Editor, Flags, Ownership, SilType, Type, View};

use super::Rewritten;
use super::select_enum_addr::peek;
use super::stored_case::case_before;
use crate::tools::blocks::replace_with_branch;
use crate::tools::known;
use crate::tools::types::{is_copyable, is_loadable};

pub(super) fn simplify(editor: &mut Editor<'_>, switch: SwitchEnumAddr) -> Rewritten {
    let (view, types) = (editor.view(), editor.types());
    if let Some(case) = case_before(view, switch.id, switch.address) {
        let &target = switch.targets.get(known::case_position(view, switch.cases, case))?;
        replace_with_branch(editor, switch.id, target.into());
        return Some(());
    }
    let ty = view.ty(switch.address).ty();
    if !is_loadable(types, ty) || !is_copyable(view, switch.address) {
        return None;
    }
    let switch = SwitchEnumAddr { cases: with_last_case(view, &switch), ..switch };
    let arguments =
        if view.has_ownership() { argument_types(editor, &switch, ty)? } else { Vec::new() };
    let cursor = &mut editor.before(switch.id);
    let value = peek(cursor, switch.address);
    cursor.switch_enum(value, switch.cases, switch.targets.clone());
    editor.erase(switch.id);
    for (&target, argument) in switch.targets.iter().zip(arguments) {
        if let Some(ty) = argument {
            let flags =
                if types.is_trivial(ty) { Flags::default() } else { Ownership::Guaranteed.into() };
            editor.add_argument(target, SilType::object(ty), flags);
        }
        if editor.ownership(value) == Ownership::Guaranteed {
            editor.at_start(target).end_borrow(value);
        }
    }
    Some(())
}

/// The cases of `switch`, and that which its default stands for if it is only one. Swift wants the
/// payload there, not the enum.
fn with_last_case(view: View<'_>, switch: &SwitchEnumAddr) -> CaseList {
    let listed = &view.cx()[switch.cases];
    let last = known::member_at(view, switch.address, switch.cases, listed.len());
    last.filter(|_| switch.targets.len() > listed.len())
        .map_or(switch.cases, |last| view.cx().case_list(&[listed, &[last][..]].concat()))
}

/// What each successor of a `switch_enum` with ownership receives: a payload, or the enum itself
/// for the default.
fn argument_types(
    editor: &Editor<'_>,
    switch: &SwitchEnumAddr,
    ty: Type,
) -> Option<Vec<Option<Type>>> {
    let types = editor.types();
    let (cx, decl) = (types.cx(), types.visible_layout(ty)?);
    let has_payload: hashbrown::HashMap<_, _> =
        decl.cases.iter().map(|case| (case.name, case.payload.is_some())).collect();
    let argument = |(position, &target): (usize, &BlockId)| {
        editor.sole_incoming(target)?;
        let Some(&case) = cx[switch.cases].get(position) else {
            return (decl.cases.len() > position + 1).then_some(Some(ty));
        };
        let name = cx[case].name;
        match has_payload.get(&name)? {
            true => types
                .payload_type(ty, name)
                .filter(|&payload| is_loadable(types, payload))
                .map(Some),
            false => Some(None),
        }
    };
    switch.targets.iter().enumerate().map(argument).collect()
}
