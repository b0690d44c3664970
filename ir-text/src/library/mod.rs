//! Declarations from outside the module: `.swiftinterface` files and the built-in table.

mod derive;
mod interfaces;
mod table;
#[cfg(test)]
mod tests;

use ir_core::{DeclKind, DeclTraits, Decls, Name, Origin};

use crate::swift::Declarations;
pub use derive::derive_library_table;
pub(crate) use interfaces::read_interfaces;
pub(crate) use table::{BuiltIn, IMPLICIT_IMPORTS, bridged_array_buffer, is_built_in};

/// Marks `declarations` as those of a library. One that may evolve hides what is not frozen.
fn mark_as_library(declarations: &mut Declarations, origin: Origin, may_evolve: bool) {
    declarations.for_each(|decl| {
        decl.origin = origin;
        if may_evolve && !decl.traits.contains(DeclTraits::FROZEN) {
            decl.traits |= match decl.kind {
                DeclKind::Enum if decl.traits.contains(DeclTraits::OBJC) => DeclTraits::empty(),
                DeclKind::Struct | DeclKind::Enum => DeclTraits::RESILIENT,
                DeclKind::Class => DeclTraits::PARTIAL_LAYOUT,
                _ => DeclTraits::empty(),
            };
        }
    });
}

/// Whether the module declares `Optional`, and so is a standard library whose types replace those
/// of Swift's. In any other, a type of the same name is another type, and both are needed.
pub(crate) fn is_standard_library(decls: &Decls) -> bool {
    decls
        .find(None, Name::OPTIONAL)
        .is_some_and(|optional| decls[optional].origin == Origin::Module)
}
