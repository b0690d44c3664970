//! The type of a value is a literal where no subclass can stand in, and an `alloc_ref_dynamic` of a
//! literal type allocates that class.

use ir_core::inst::{AllocRefDynamic, Metatype, Upcast, ValueMetatype};
use ir_core::types::TypeKind;
use ir_core::{DeclKind, DeclTraits, Editor, Flag, Opcode, SilType};

use super::Rewritten;
use crate::tools::known;
use crate::tools::types::{is_subclass, nominal_kind};

pub(super) fn of_value(editor: &mut Editor<'_>, query: ValueMetatype) -> Rewritten {
    let (view, types) = (editor.view(), editor.types());
    let ty = view.ty(query.value).ty();
    let is_new = view
        .def_inst(known::original(view, query.value))
        .is_some_and(|def| view.opcode(def) == Opcode::AllocRef);
    let traits = types.decl(ty)?.1.traits;
    let is_final = traits.contains(DeclTraits::FINAL) && !traits.contains(DeclTraits::OBJC);
    (nominal_kind(types, ty)? != DeclKind::Class || is_new || is_final).then(|| {
        let literal = editor.before(query.id).metatype(query.ty);
        editor.replace_inst(query.id, literal);
    })
}

pub(super) fn allocate_statically(editor: &mut Editor<'_>, dynamic: AllocRefDynamic) -> Rewritten {
    let (view, types) = (editor.view(), editor.types());
    let metatype =
        view.def_as::<Upcast>(dynamic.metatype).map_or(dynamic.metatype, |cast| cast.value);
    let TypeKind::Metatype { instance, .. } =
        *types.kind(view.def_as::<Metatype>(metatype)?.ty.ty())
    else {
        return None;
    };
    let is_exact = instance == dynamic.ty.ty();
    // What frees an object on the stack must name the allocation itself.
    if !is_subclass(types, instance, dynamic.ty.ty()) || !is_exact && dynamic.flags.has(Flag::Stack)
    {
        return None;
    }
    let cursor = &mut editor.before(dynamic.id);
    let object = cursor.flags(dynamic.flags).alloc_ref(
        dynamic.counts,
        dynamic.tail,
        SilType::object(instance),
    );
    let object = if is_exact { object } else { cursor.upcast(object, dynamic.ty) };
    editor.replace_inst(dynamic.id, object);
    Some(())
}
