//! Refuses aliases, layouts, classes and protocols that are made of themselves.

use hashbrown::HashMap;
use ir_core::graph::strongly_connected_components;
use ir_core::types::{Relation, Requirement, TypeKind};
use ir_core::{Decl, DeclId, DeclKind, DeclTraits, Module, Name, Origin};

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
    check_inheritance(module)
}

/// Reports the first class or protocol that inherits from itself. A cycle through a name that may
/// be another type's is let be.
fn check_inheritance(module: &Module) -> Result<()> {
    let decls = module.decls();
    let heirs = decls.iter().filter(|(_, decl)| {
        decl.origin == Origin::Module && matches!(decl.kind, DeclKind::Class | DeclKind::Protocol)
    });
    let heirs: Vec<DeclId> = heirs.map(|(id, _)| id).collect();
    let nodes: HashMap<DeclId, usize> = heirs.iter().copied().zip(0..).collect();
    let is_certain = |&id: &DeclId| {
        let hides_another = decls[id].parent.and(decls.find(None, decls[id].name)).is_some();
        !hides_another && !decls.may_be_ambiguous(id)
    };
    let bases_of = |&heir: &DeclId| -> Vec<usize> {
        let bases = if is_certain(&heir) { direct_bases(module, heir) } else { Vec::new() };
        bases.iter().filter_map(|base| nodes.get(base).copied()).collect()
    };
    let bases: Vec<_> = heirs.iter().map(bases_of).collect();
    let components = strongly_connected_components(heirs.len(), |node| bases[node].iter().copied());
    let first_and_base = |members: &Vec<usize>| {
        let first = *members.iter().min()?;
        Some((first, *members.iter().find(|member| bases[first].contains(member))?))
    };
    let Some((first, base)) = components.iter().filter_map(first_and_base).min() else {
        return Ok(());
    };
    let (decl, base_name) = (&decls[heirs[first]], &module.cx[decls[heirs[base]].name]);
    let name = &module.cx[decl.name];
    let mut message = match decl.kind {
        DeclKind::Class => format!("the class `{name}` inherits from itself"),
        _ => format!("the protocol `{name}` refines itself"),
    };
    if base != first {
        message += &format!(", by way of `{base_name}`");
    }
    Err(SyntaxError::new(decl.offset.unwrap_or(0), message))
}

/// The superclass of a class, or the protocols that a protocol refines. A protocol may require a
/// class that conforms to it, which is no cycle.
fn direct_bases(module: &Module, id: DeclId) -> Vec<DeclId> {
    let (types, decl) = (module.types(), &module.decls()[id]);
    let is_on_self = |it: &&Requirement| {
        it.relation == Relation::Conforms
            && matches!(
                *types.kind(it.subject),
                TypeKind::Named { name: Name::SELF, .. } | TypeKind::Param(Name::SELF)
            )
    };
    let mut named = Vec::new();
    if decl.kind == DeclKind::Class {
        named.extend(types.superclass(types.declared_type(id)));
    } else {
        let required = decl.generics.requirements.iter().filter(is_on_self);
        named.extend(required.map(|it| types.canonical(it.constraint)));
        named.extend(types.inherited(types.declared_type(id)));
    }
    let parts = named.iter().flat_map(|ty| match types.kind(*ty) {
        TypeKind::Existential(parts) => &parts[..],
        _ => std::slice::from_ref(ty),
    });
    let bases = parts.filter_map(|&ty| types.decl(ty));
    bases.filter(|(_, base)| base.kind == decl.kind).map(|(id, _)| id).collect()
}
