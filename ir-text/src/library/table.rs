//! Loads from the built-in table what a module mentions, and no more.
//!
//! A line `module M` starts the entries of one module. An entry is one line: the name of a
//! top-level type, a space, and Swift declarations of that type and its extensions.

use ir_core::{Context, DeclKind, Decls, Name, Origin};

use super::mark_as_library;
use crate::scanner::Scanner;
use crate::swift::{Declarations, parse_declarations};
use crate::types::TypeReader;

const TABLES: [&str; 2] = [include_str!("standard.txt"), include_str!("supplement.txt")];

/// The modules that every file sees without importing them.
const IMPLICIT_IMPORTS: [&str; 4] = ["Swift", "_Concurrency", "_StringProcessing", "SwiftShims"];

pub(super) struct Entry {
    pub module: &'static str,
    pub name: &'static str,
    pub text: &'static str,
}

pub(super) fn entries() -> impl Iterator<Item = Entry> {
    let mut module = "";
    let lines = TABLES.into_iter().flat_map(str::lines).filter_map(|line| line.split_once(' '));
    lines.filter_map(move |(name, text)| match name {
        "//" => None,
        "module" => {
            module = text;
            None
        }
        _ => Some(Entry { module, name, text }),
    })
}

/// Whether the types of `module` are known without its interface.
pub(crate) fn is_built_in(module: &str) -> bool {
    module == "Builtin"
        || IMPLICIT_IMPORTS.contains(&module)
        || entries().any(|entry| entry.module == module)
}

/// The entries whose names `cx` holds, and those that they mention in turn.
pub(crate) fn built_in(cx: &Context, imports: &[Name], declared: &Decls) -> Declarations {
    let is_imported = |module: &str| {
        IMPLICIT_IMPORTS.contains(&module) || imports.iter().any(|&import| cx[import] == *module)
    };
    let replaces_table = super::is_standard_library(declared);
    let is_needed = |entry: &Entry, name: Name| {
        let hidden = declared
            .find(None, name)
            .is_some_and(|own| !matches!(declared[own].kind, DeclKind::Alias(_)))
            && (replaces_table || entry.module != "Swift");
        !hidden && declared.find_in_libraries(name).is_none()
    };
    let mut loaded = Declarations::default();
    loaded.imports.extend(IMPLICIT_IMPORTS.map(|module| cx.name(module)));
    let mut types = TypeReader::new(cx);
    let mut unmentioned: Vec<Entry> = entries().filter(|entry| is_imported(entry.module)).collect();
    loop {
        let count = unmentioned.len();
        unmentioned.retain(|entry| {
            let Some(name) = cx.find_name(entry.name) else { return true };
            if is_needed(entry, name) {
                let mut s = Scanner::new(entry.text, 0, entry.text.len());
                let parsed =
                    parse_declarations(&mut s, &mut types).expect("a test reads every entry");
                loaded.types.extend(parsed.types);
                loaded.extensions.extend(parsed.extensions);
            }
            false
        });
        if unmentioned.len() == count {
            choose_array_buffer(&types, &mut loaded);
            mark_as_library(&mut loaded, Origin::StandardLibrary, true);
            return loaded;
        }
    }
}

/// Arrays wrap `_ArrayBuffer` where they bridge to Objective-C. No other platform has that type,
/// so a module that mentions it was built for one that does.
fn choose_array_buffer(types: &TypeReader<'_>, loaded: &mut Declarations) {
    let cx = types.cx;
    let Some(bridged) = cx.find_name("_ArrayBuffer") else { return };
    let arrays = loaded.types.iter_mut().filter(|ty| ty.decl.name == Name::ARRAY);
    for alias in
        arrays.flat_map(|array| &mut array.nested).filter(|ty| &cx[ty.decl.name] == "_Buffer")
    {
        alias.decl.kind =
            DeclKind::Alias(types.named(bridged, [types.named(cx.name("Element"), [])]));
    }
}
