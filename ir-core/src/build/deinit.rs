//! What runs when a value dies.

use super::error::Result;
use super::{MODULE_NAME, ModuleBuilder, Signature};
use crate::types::{Fact, Representation};
use crate::{
    Cursor, DeclId, DeclKind, DeclTraits, FunctionId, Linkage, Member, SilType, Type, TypeList,
    ValueId,
};

impl ModuleBuilder {
    /// Declares the function that runs when an object of a class, or a noncopyable struct, dies.
    ///
    /// It borrows the dying value as its one parameter, and must not let it escape. Those of the
    /// superclasses run after it, and then the fields are destroyed.
    #[track_caller]
    pub fn declare_deinit(&mut self, ty: Type) -> Result<FunctionId> {
        let id = self.mortal(ty)?;
        let name = format!("{}$deinit", self.type_name(ty));
        let function = self.declare_private(&name, Signature::new().borrows(ty))?;
        self.dispatch.entry(id).or_default().deinit = Some(function);
        self.module.decls_mut()[id].traits |= DeclTraits::DEINIT;
        Ok(function)
    }

    /// Declares the function that frees a value of `ty`, in place of the one that the builder writes.
    ///
    /// It owns the value. For a class, it must destroy the fields, inherited ones too, and then
    /// `dealloc_ref`.
    #[track_caller]
    pub fn declare_deallocator(&mut self, ty: Type) -> Result<FunctionId> {
        let id = self.mortal(ty)?;
        let kind = if self.is_class(ty) { 'C' } else { 'V' };
        // Swift finds it by its mangled name, and not through a table.
        let name = self.type_name(ty);
        let name = format!("$s{}{MODULE_NAME}{}{name}{kind}fD", MODULE_NAME.len(), name.len());
        let signature = Signature::new().representation(Representation::Method).takes(ty);
        let function = self.declare_function_as(&name, Linkage::Hidden, &[], signature)?;
        self.dispatch.entry(id).or_default().deallocator = Some(self.module.header(function).name);
        self.module.decls_mut()[id].traits |= DeclTraits::DEINIT;
        Ok(function)
    }

    /// The declaration of `ty`, if its values die at one point, as no copies of them are left.
    #[track_caller]
    fn mortal(&self, ty: Type) -> Result<DeclId> {
        const EXPECTED: &str = "a class or a noncopyable struct";
        let id = self.own_decl(ty, &[DeclKind::Class, DeclKind::Struct], EXPECTED)?;
        let is_unique =
            self.is_class(ty) || self.module.types().properties(ty).copyable == Fact::No;
        if is_unique { Ok(id) } else { self.wrong_kind(EXPECTED, ty) }
    }

    /// Writes the deallocator of each type that needs one and lacks it.
    #[track_caller]
    pub(super) fn define_deallocators(&mut self) -> Result<()> {
        let mut functions = Vec::new();
        for ty in self.declared.clone() {
            let own = &self.dispatch[&self.id_of(ty)];
            if own.deallocator.is_none() && (self.is_class(ty) || own.deinit.is_some()) {
                functions.push((ty, self.declare_deallocator(ty)?));
            }
        }
        for (ty, function) in functions {
            let level = |ty| Level {
                ty,
                deinit: self.dispatch[&self.id_of(ty)].deinit,
                counted_fields: (self.fields_of(ty))
                    .filter(|&field| !self.module.types().is_trivial(self.stored[&field].types[0]))
                    .collect(),
            };
            let levels: Vec<Level> = self.lineage(ty).into_iter().map(level).collect();
            let is_class = self.is_class(ty);
            self.define_with_editor(function, |editor, params| {
                deallocate(&mut editor.at_end(editor.entry()), params[0], &levels, is_class);
            })?;
        }
        Ok(())
    }
}

/// What a type, or one of its superclasses, adds to a value.
struct Level {
    ty: Type,
    deinit: Option<FunctionId>,
    counted_fields: Vec<Member>,
}

fn deallocate(cursor: &mut Cursor<'_, '_>, value: ValueId, levels: &[Level], is_class: bool) {
    let mut views = vec![value];
    views.extend(levels[1..].iter().map(|level| cursor.upcast(value, SilType::object(level.ty))));
    for (level, &view) in levels.iter().zip(&views) {
        if let Some(deinit) = level.deinit {
            let callee = cursor.reference_to(deinit);
            let ty = cursor.function().ty(callee);
            cursor.apply(callee, &[view][..], TypeList::EMPTY, ty, None, None);
        }
    }
    if is_class {
        for (level, &view) in levels.iter().zip(&views) {
            for &field in &level.counted_fields {
                let address = cursor.ref_element_addr(view, field);
                cursor.destroy_addr(address);
            }
        }
        cursor.dealloc_ref(value);
    } else {
        let bare = cursor.drop_deinit(value);
        cursor.destructure_struct(bare);
    }
    let unit = cursor.tuple(&[][..], None);
    cursor.r#return(unit);
}
