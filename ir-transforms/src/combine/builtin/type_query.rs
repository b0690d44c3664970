//! A question about a type is answered once the type is known well enough, and no sooner.

use ir_core::inst::{BuiltinCall, Metatype};
use ir_core::types::{Fact, TypeKind};
use ir_core::{Builtin, DeclKind, Editor, Opcode, Type, ValueId, View};

use super::{Rewritten, replace_with_integer};
use crate::tools::types::{is_concrete, nominal_kind};

pub(super) fn simplify(editor: &mut Editor<'_>, call: &BuiltinCall, builtin: Builtin) -> Rewritten {
    let (view, types) = (editor.view(), editor.types());
    let subject = || view.cx()[call.substitutions].first().map(|written| written.ty.ty());
    let triviality = || Some(types.properties(types.lower_opaque(subject()?)));
    let answer = match builtin {
        Builtin::IsConcrete => is_concrete(types, subject()?).then_some(true)?,
        Builtin::IsPod => match triviality().filter(|known| !known.from_evidence)?.trivial {
            Fact::Yes => true,
            // A type whose layout is hidden counts as not trivial, and may yet be.
            _ => (nominal_kind(types, subject()?)? == DeclKind::Class).then_some(false)?,
        },
        Builtin::CanBeClass => match types.kind(subject()?) {
            TypeKind::Tuple(_) => false,
            _ => nominal_kind(types, subject()?)? == DeclKind::Class,
        },
        Builtin::IsSameMetatype => {
            let &[left, right] = &call.args[..] else { return None };
            left == right || are_same(view, named_type(view, left)?, named_type(view, right)?)?
        }
        Builtin::DestroyArray => {
            let is_needless =
                triviality()?.trivial == Fact::Yes && !view.is_used(view.result(call.id));
            return is_needless.then(|| editor.erase(call.id));
        }
        _ => return None,
    };
    replace_with_integer(editor, call.id, answer.into())
}

/// The type that the metatype `value` stands for.
fn named_type(view: View<'_>, value: ValueId) -> Option<Type> {
    let wrapper =
        view.def_inst(value).filter(|&def| view.opcode(def) == Opcode::InitExistentialMetatype);
    let value = wrapper.map_or(value, |def| view.operand(def, 0));
    let TypeKind::Metatype { instance, .. } = *view.types().kind(view.ty(value).ty()) else {
        return None;
    };
    let has_no_subtypes =
        matches!(nominal_kind(view.types(), instance), Some(DeclKind::Struct | DeclKind::Enum));
    (has_no_subtypes || view.def_as::<Metatype>(value).is_some()).then_some(instance)
}

fn are_same(view: View<'_>, left: Type, right: Type) -> Option<bool> {
    let types = view.types();
    if left == right {
        return Some(true);
    }
    let is_known = |ty| is_concrete(types, ty) && nominal_kind(types, ty).is_some();
    (is_known(left) && is_known(right) && types.decl(left)?.0 != types.decl(right)?.0)
        .then_some(false)
}
