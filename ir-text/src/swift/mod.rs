//! Reads the Swift declarations that SIL leans on, and merges them into `ir_core::Decls`.
//!
//! Only what bears on types is kept: layouts, conformances, aliases and the members of classes.
//! Signatures, bodies and initial values are skipped.

mod build;
mod conditions;
mod cycles;
mod members;
mod modifiers;
mod parse;
mod skip;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod type_system_tests;

use ir_core::{Context, Decl, DeclKind, Name, Type, types::TypeKind};

pub(crate) use build::{build_decls, merge_into};
pub(crate) use cycles::check_cycles;
pub(crate) use parse::parse_declarations;

/// The declarations of one stretch of a file, before names are looked up.
#[derive(Debug, Default)]
pub(crate) struct Declarations {
    pub imports: Vec<Name>,
    pub types: Vec<TypeDecl>,
    pub extensions: Vec<Extension>,
    /// Whether they show a mark that compilers print and people rarely write.
    pub is_printed: bool,
}

/// A type or alias with those declared inside it.
#[derive(Debug)]
pub(crate) struct TypeDecl {
    pub decl: Decl,
    pub nested: Vec<TypeDecl>,
}

/// An `extension`.
#[derive(Debug)]
pub(crate) struct Extension {
    /// The dotted name of the extended type.
    pub path: Vec<Name>,
    /// What it adds, held in a declaration of the kind [`DeclKind::Opaque`].
    pub additions: TypeDecl,
}

impl TypeDecl {
    fn new(name: Name, kind: DeclKind) -> Self {
        Self { decl: Decl::new(name, None, kind, ir_core::Origin::Module), nested: Vec::new() }
    }

    /// Calls `visit` on this declaration and on every one inside it.
    pub fn for_each(&mut self, visit: &mut impl FnMut(&mut Decl)) {
        visit(&mut self.decl);
        self.nested.iter_mut().for_each(|nested| nested.for_each(visit));
    }
}

impl Declarations {
    /// Calls `visit` on every declaration, however deep.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Decl)) {
        let extensions = self.extensions.iter_mut().map(|extension| &mut extension.additions);
        self.types.iter_mut().chain(extensions).for_each(|ty| ty.for_each(&mut visit));
    }
}

/// The names of the spelled type `A<T>.B`, outermost first.
fn dotted_name(cx: &Context, mut ty: Type) -> Option<Vec<Name>> {
    let mut path = Vec::new();
    loop {
        match cx[ty] {
            TypeKind::Member { base, name, .. } => {
                path.push(name);
                ty = base;
            }
            TypeKind::Named { name, .. } => {
                path.push(name);
                path.reverse();
                return Some(path);
            }
            _ => return None,
        }
    }
}
