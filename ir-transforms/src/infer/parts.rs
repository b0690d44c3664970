//! Takes an owned aggregate apart where only its fields are still needed, and one is consumed.
//!
//! ```text
//! %a = struct_extract %s, #S.a; return %a        (%a, %b) = destructure_struct %s; return %a
//! ```
//!
//! An extract can only borrow, so the field would have to be copied out of a dying value.

use ir_analysis::sets::Sets;
use ir_core::inst::{StructExtract, TupleExtract};
use ir_core::{DeclTraits, Editor, Id, InstId, Opcode, Ownership, ValueId, ValueList, View};

use super::live::Liveness;
use super::order::Order;
use super::uses::{Demand, is_counted, is_use, wanted_values};

pub(super) fn is_extract(view: View<'_>, inst: InstId) -> bool {
    matches!(view.opcode(inst), Opcode::StructExtract | Opcode::TupleExtract)
}

/// Whether `inst` gives one or all of the parts of a struct or tuple.
pub(super) fn is_projection(view: View<'_>, inst: InstId) -> bool {
    is_extract(view, inst)
        || matches!(view.opcode(inst), Opcode::DestructureStruct | Opcode::DestructureTuple)
}

pub(super) fn destructure_dying(editor: &mut Editor<'_>, order: &Order) {
    let view = editor.view();
    let gives_counted = |inst| is_extract(view, inst) && is_counted(&view, view.result(inst));
    if !view.all_insts().any(gives_counted) {
        return;
    }
    let follows = |it, demand| demand == Demand::Forwarded || is_extract(view, view.user(it));
    let wanted = wanted_values(view, order, follows, |_| true);
    let mut sets = Sets::new(view.value_capacity());
    let as_whole = Liveness::of_operands(view, order, &mut sets, |operand| {
        is_counted(&view, view.value(operand))
            && !is_extract(view, view.user(operand))
            && is_use(view, operand)
    });
    let is_candidate =
        |&it: &ValueId| view.ownership(it) == Ownership::Owned && wanted.contains(it);
    // Each aggregate comes with the values of the input that it stands for.
    let mut pending: Vec<(ValueId, ValueList)> =
        view.all_values().filter(is_candidate).map(|it| (it, [it][..].into())).collect();
    while let Some((whole, names)) = pending.pop() {
        let view = editor.view();
        let is_whole_after = |inst| {
            let is_live = |name: &ValueId| sets.contains(as_whole.after[inst], name.index());
            names.len() > MAX_NAMES || names.iter().any(is_live)
        };
        let mut extracts: Vec<InstId> =
            view.users(whole).filter(|&it| is_extract(view, it) && !is_whole_after(it)).collect();
        extracts.sort_unstable_by_key(|&extract| order.key(&view, extract));
        let mut rest = &extracts[..];
        while let Some(&first) = rest.first() {
            let followers = rest[1..].iter().take_while(|&&it| order.dominates(editor, first, it));
            let group;
            (group, rest) = rest.split_at(1 + followers.count());
            if group.iter().any(|&extract| wanted.contains(editor.result(extract))) {
                pending.extend(destructure(editor, whole, group).unwrap_or_default());
            }
        }
    }
}

/// A field that is extracted more often than this is not itself taken apart.
const MAX_NAMES: usize = 16;

/// Replaces `extracts`, the first of which dominates the others, and gives the parts.
fn destructure(
    editor: &mut Editor<'_>,
    whole: ValueId,
    extracts: &[InstId],
) -> Option<Vec<(ValueId, ValueList)>> {
    let view = editor.view();
    let positions: Vec<usize> =
        extracts.iter().map(|&extract| position(view, extract)).collect::<Option<_>>()?;
    let destructure = match editor.opcode(extracts[0]) {
        Opcode::StructExtract => editor.before(extracts[0]).destructure_struct(whole),
        _ => editor.before(extracts[0]).destructure_tuple(whole),
    };
    let results = editor.results(destructure);
    let fits = |(&extract, &position): (&InstId, &usize)| {
        results.get(position).is_some_and(|it| editor.ty(it) == editor.ty(editor.result(extract)))
    };
    let is_known = |part| editor.ownership(part) != Ownership::Unknown;
    if !(results.clone().all(is_known) && extracts.iter().zip(&positions).all(fits)) {
        editor.erase(destructure);
        return None;
    }
    let mut parts: Vec<_> = results.map(|part| (part, ValueList::new())).collect();
    for (&extract, position) in extracts.iter().zip(positions) {
        parts[position].1.push(editor.result(extract));
        editor.replace_inst(extract, parts[position].0);
    }
    parts.retain(|&(part, _)| is_counted(editor, part));
    Some(parts)
}

/// Which part `extract` gives, unless its operand must stay whole.
pub(super) fn position(view: View<'_>, extract: InstId) -> Option<usize> {
    if let Some(element) = view.get::<TupleExtract>(extract) {
        return Some(element.index as usize);
    }
    let StructExtract { value, field, .. } = view.get(extract)?;
    let (_, decl) = view.types().decl(view.ty(value).ty())?;
    decl.field_index(view.cx()[field].name).filter(|_| !decl.traits.contains(DeclTraits::DEINIT))
}
