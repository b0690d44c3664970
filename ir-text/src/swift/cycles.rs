//! Refuses aliases and layouts that are made of themselves.

use ir_core::types::TypeKind;
use ir_core::{Decl, DeclKind, DeclTraits, Module, Origin};

use crate::scanner::{Result, SyntaxError};

/// Reports the first declaration of `module` that is cyclic. One that only looks so, because SIL
/// prints another module's type by the same name, becomes opaque instead.
pub(crate) fn check_cycles(module: &mut Module) -> Result<()> {
    let own = module.decls().iter().filter(|(_, decl)| decl.origin == Origin::Module);
    for id in own.map(|(id, _)| id).collect::<Vec<_>>() {
        let is_cyclic = module.types().is_cyclic(id);
        let Decl { name, parent, kind, origin, offset, traits, .. } = module.decls()[id];
        if module.types().overwork().is_some() {
            let message = format!("`{}` nests too deep, or has too many parts", &module.cx[name]);
            return Err(SyntaxError::new(offset.unwrap_or(0), message));
        }
        if !is_cyclic {
            continue;
        }
        // A compiler prints no cyclic alias, so this one leads to a type imported from C.
        let is_imported = traits.contains(DeclTraits::PRINTED)
            && kind
                == DeclKind::Alias(module.cx.ty(TypeKind::Named { name, args: Box::default() }));
        let Some(offset) = offset.filter(|_| !is_imported && !module.decls().may_be_ambiguous(id))
        else {
            module.decls_mut()[id] = Decl::new(name, parent, DeclKind::Opaque, origin);
            continue;
        };
        let name = &module.cx[name];
        return Err(match kind {
            DeclKind::Alias(_) => SyntaxError::new(
                offset,
                format!("the alias `{name}` is cyclic, or too large to expand"),
            ),
            DeclKind::Enum => {
                SyntaxError::new(offset, format!("the enum `{name}` contains itself"))
                    .with_help("mark the case that holds it as `indirect`")
            }
            _ => SyntaxError::new(offset, format!("the struct `{name}` contains itself")),
        });
    }
    Ok(())
}
