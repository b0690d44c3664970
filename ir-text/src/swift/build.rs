//! Merges the declarations of a module and of its libraries, and applies their extensions.

use std::path::PathBuf;
use std::sync::Arc;

use ir_core::types::TypeKind;
use ir_core::{Context, Decl, DeclId, DeclKind, DeclTraits, Decls, Diagnostic, Name, Origin, Type};

use super::{Declarations, Extension, TypeDecl, dotted_name};
use crate::library;

/// How many aliases are followed to find the type that an extension extends.
const MAX_ALIAS_STEPS: usize = 32;

/// Everything that a module can see: its `own` declarations, then those of the interfaces that
/// it imports, then those of the built-in table.
///
/// What it gives depends on [`library::bridged_array_buffer`]. Each of `witnesses` is a conforming type, one of its
/// associated types and what that stands for, as a witness table spells them.
pub(crate) fn build_decls(
    cx: &Arc<Context>,
    own: Vec<Declarations>,
    witnesses: &[(Type, Name, Type)],
    search_paths: &[PathBuf],
) -> Result<Decls, Box<Diagnostic>> {
    let mut builder = Builder::new(cx, Decls::default());
    let is_printed = own.iter().any(|declarations| declarations.is_printed);
    for mut declarations in own {
        declarations.for_each(|decl| decl.traits.set(DeclTraits::PRINTED, is_printed));
        builder.add(declarations);
    }
    let mut unseen = builder.imports.clone();
    let is_standard_library = library::is_standard_library(&builder.decls);
    for (module, mut interface) in library::read_interfaces(cx, &builder.imports, search_paths)? {
        unseen.retain(|&import| import != module);
        if is_standard_library {
            interface.types.retain(|ty| builder.decls.find(None, ty.decl.name).is_none());
        }
        builder.add(interface);
    }
    if !unseen.iter().all(|&import| library::is_built_in(&cx[import])) {
        builder.decls.note_unseen_import();
    }
    builder.imports.extend(library::IMPLICIT_IMPORTS.map(|module| cx.name(module)));
    library::BuiltIn::add_to(&mut builder.decls, cx, &builder.imports);
    Ok(builder.finish(witnesses))
}

/// `decls` with `declarations`, which extend only each other.
pub(crate) fn merge_into(cx: &Context, decls: Decls, declarations: Declarations) -> Decls {
    let mut builder = Builder::new(cx, decls);
    builder.add(declarations);
    builder.finish(&[])
}

struct Builder<'a> {
    cx: &'a Context,
    decls: Decls,
    imports: Vec<Name>,
    extensions: Vec<Extension>,
}

impl<'a> Builder<'a> {
    fn new(cx: &'a Context, decls: Decls) -> Self {
        Self { cx, decls, imports: Vec::new(), extensions: Vec::new() }
    }

    fn add(&mut self, Declarations { imports, types, extensions, .. }: Declarations) {
        self.imports.extend(imports);
        self.extensions.extend(extensions);
        types.into_iter().for_each(|ty| self.declare(None, ty));
    }

    fn finish(mut self, witnesses: &[(Type, Name, Type)]) -> Decls {
        for &module in self.imports.iter().chain(&[self.cx.name("main")]) {
            self.decls.add_module_name(module);
        }
        // Outer types first, since their extensions may declare the inner ones.
        let mut extensions = std::mem::take(&mut self.extensions);
        extensions.sort_by_cached_key(|extension| self.without_module(&extension.path).len());
        extensions.into_iter().for_each(|extension| self.extend(extension));
        for &(conforming, name, witness) in witnesses {
            self.add_witness(conforming, name, witness);
        }
        self.decls
    }

    fn declare(&mut self, parent: Option<DeclId>, TypeDecl { decl, nested }: TypeDecl) {
        let earlier = match (parent, decl.origin) {
            (None, Origin::Interface | Origin::StandardLibrary) => {
                self.decls.find_in_libraries(decl.name)
            }
            _ => self.decls.find(parent, decl.name),
        };
        let Some(earlier) = earlier else {
            let id = self.decls.add(Decl { parent, ..decl });
            return nested.into_iter().for_each(|ty| self.declare(Some(id), ty));
        };
        let earlier = &mut self.decls[earlier];
        let repeats_alias = matches!(decl.kind, DeclKind::Alias(_)) && earlier.kind == decl.kind;
        if earlier.origin == decl.origin && !repeats_alias {
            // SIL prints both types by this one name, so nothing about either can be trusted.
            *earlier = Decl::new(decl.name, parent, DeclKind::Opaque, decl.origin);
        }
    }

    /// `path` without the module name that it may start with.
    fn without_module<'p>(&self, path: &'p [Name]) -> &'p [Name] {
        match path {
            [first, _, ..]
                if self.decls.is_module_name(*first) && self.decls.find(None, *first).is_none() =>
            {
                &path[1..]
            }
            _ => path,
        }
    }

    /// The declaration that `path` names in the text of `origin`. What nothing declares is added
    /// as opaque, to hold what is known about it.
    fn find_or_add(&mut self, path: &[Name], origin: Origin) -> Option<DeclId> {
        let in_library = origin != Origin::Module || (path.len() > 1 && path[0] == Name::SWIFT);
        let mut found = None;
        for &name in self.without_module(path) {
            let known = match found {
                None if in_library => {
                    self.decls.find_in_libraries(name).or(self.decls.find(None, name))
                }
                _ => self.decls.find(found, name),
            };
            found = Some(match known {
                Some(known) => self.through_aliases(known)?,
                None => self.decls.add(Decl::new(name, found, DeclKind::Opaque, origin)),
            });
        }
        found
    }

    /// The nominal type that `id` declares or is another name for.
    fn through_aliases(&self, mut id: DeclId) -> Option<DeclId> {
        for _ in 0..MAX_ALIAS_STEPS {
            let DeclKind::Alias(underlying) = self.decls[id].kind else { return Some(id) };
            let path = dotted_name(self.cx, underlying)?;
            let (&first, rest) = self.without_module(&path).split_first()?;
            let root =
                self.decls.find(self.decls[id].parent, first).or(self.decls.find(None, first))?;
            id = rest.iter().try_fold(root, |parent, &name| self.decls.find(Some(parent), name))?;
        }
        None
    }

    fn extend(
        &mut self,
        Extension { path, additions: TypeDecl { decl: added, nested } }: Extension,
    ) {
        let Some(id) = self.find_or_add(&path, added.origin) else { return };
        let extended = &mut self.decls[id];
        if extended.origin < added.origin {
            return;
        }
        extended.inherits.extend(added.inherits);
        extended.methods.extend(added.methods);
        nested.into_iter().for_each(|ty| self.declare(Some(id), ty));
    }

    fn add_witness(&mut self, conforming: Type, name: Name, witness: Type) {
        let path = dotted_name(self.cx, conforming);
        let Some(id) = path.and_then(|path| self.find_or_add(&path, Origin::Module)) else {
            return;
        };
        let is_declared = self.decls.find(Some(id), name).is_some()
            || self.decls[id].generics.params.iter().any(|param| param.name == name);
        // The witness is a nested type that nothing declares.
        let names_itself =
            self.cx[witness] == TypeKind::Member { base: conforming, name, args: Box::default() };
        if !is_declared && !names_itself && self.spells_own_parameters(conforming, Some(id)) {
            let alias = Decl::new(name, Some(id), DeclKind::Alias(witness), Origin::Module);
            self.decls.add(Decl { traits: DeclTraits::PRINTED, ..alias });
        }
    }

    /// Whether the arguments in `ty` are the parameters of its declaration, by name or position,
    /// so that a type written beside it means the same inside that declaration.
    fn spells_own_parameters(&self, ty: Type, id: Option<DeclId>) -> bool {
        let Some(decl) = id.map(|id| &self.decls[id]) else { return true };
        let (args, base) = match &self.cx[ty] {
            TypeKind::Named { args, .. } => (args, None),
            TypeKind::Member { base, args, .. } => (args, Some(*base)),
            _ => return false,
        };
        let params = &decl.generics.params;
        let is_own = |(&arg, param): (&Type, &ir_core::types::GenericParam)| matches!(self.cx[arg], TypeKind::Named { name, .. } if name == param.name || self.cx[name].starts_with("τ_"));
        args.len() == params.len()
            && args.iter().zip(params).all(is_own)
            && base.is_none_or(|base| self.spells_own_parameters(base, decl.parent))
    }
}
