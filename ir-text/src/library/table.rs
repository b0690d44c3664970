//! Reads from the built-in table what a module looks up, and no more.
//!
//! A line `module M` starts the entries of one module. An entry is one line: the name of a
//! top-level type, a space, and Swift declarations of that type and its extensions.

use std::sync::Arc;

use hashbrown::HashMap;
use ir_core::{Catalog, Context, DeclKind, Decls, Name, Origin};
use smallvec::SmallVec;

use super::mark_as_library;
use crate::scanner::Scanner;
use crate::search::{find, line_end};
use crate::swift::{Declarations, merge_into, parse_declarations};
use crate::types::TypeReader;

const TABLES: [&str; 2] = [include_str!("standard.txt"), include_str!("supplement.txt")];

/// About how many entries there are.
const ENTRY_COUNT: usize = 600;

/// The modules that every file sees without importing them.
pub(crate) const IMPLICIT_IMPORTS: [&str; 4] =
    ["Swift", "_Concurrency", "_StringProcessing", "SwiftShims"];

pub(super) struct Entry {
    pub module: &'static str,
    pub name: &'static str,
    pub text: &'static str,
}

pub(super) fn entries() -> impl Iterator<Item = Entry> {
    let mut module = "";
    let lines = TABLES.into_iter().flat_map(|table| {
        let mut rest = table;
        std::iter::from_fn(move || {
            let (line, after) = rest.split_at(line_end(rest.as_bytes(), 0));
            rest = after.get(1..)?;
            let name = find(line.as_bytes(), 0, |window| window.has(0, b' '));
            Some((&line[..name], line[name..].trim_ascii()))
        })
    });
    lines.filter_map(move |(name, text)| match name {
        "" | "//" => None,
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

/// Arrays wrap `_ArrayBuffer` where they bridge to Objective-C. No other platform has that type,
/// so a module that mentions it was built for one that does.
pub(crate) fn bridged_array_buffer(cx: &Context) -> Option<Name> {
    cx.find_name("_ArrayBuffer")
}

/// The entries that one module can see, on a shelf for each top-level type.
pub(crate) struct BuiltIn {
    cx: Arc<Context>,
    shelves: Vec<SmallVec<[&'static str; 1]>>,
    /// By text, since a module mentions few of these names.
    by_name: HashMap<&'static str, usize>,
    bridged_buffer: Option<Name>,
}

impl BuiltIn {
    /// Adds to `decls` what a module with these `imports` sees, unless that is declared already.
    pub fn add_to(decls: &mut Decls, cx: &Arc<Context>, imports: &[Name]) {
        let bridged_buffer = bridged_array_buffer(cx);
        let imports: Vec<&str> = imports.iter().map(|&import| &cx[import]).collect();
        let replaces_table = super::is_standard_library(decls);
        let is_own = |own| !matches!(decls[own].kind, DeclKind::Alias(_));
        let mut shelves = Vec::with_capacity(ENTRY_COUNT);
        let mut by_name = HashMap::with_capacity(ENTRY_COUNT);
        let is_declared = |entry: &Entry, name: Name| {
            let may_replace = replaces_table || entry.module != "Swift";
            (may_replace && decls.find(None, name).is_some_and(is_own))
                || decls.find_in_libraries(name).is_some()
        };
        for entry in entries().filter(|entry| imports.contains(&entry.module)) {
            if cx.find_name(entry.name).is_some_and(|name| is_declared(&entry, name)) {
                continue;
            }
            let target = alias_target(&entry);
            let shelf = *by_name.entry(target.unwrap_or(entry.name)).or_insert_with(|| {
                shelves.push(SmallVec::new());
                shelves.len() - 1
            });
            if target.is_some() {
                by_name.insert(entry.name, shelf);
            }
            shelves[shelf].push(entry.text);
        }
        decls.set_catalog(Self { cx: cx.clone(), shelves, by_name, bridged_buffer });
    }

    fn choose_array_buffer(&self, types: &TypeReader<'_>, read: &mut Declarations) {
        let Some(bridged) = self.bridged_buffer else { return };
        let arrays = read.types.iter_mut().filter(|ty| ty.decl.name == Name::ARRAY);
        let nested = arrays.flat_map(|array| &mut array.nested);
        for alias in nested.filter(|ty| &self.cx[ty.decl.name] == "_Buffer") {
            let element = types.named(self.cx.name("Element"), []);
            alias.decl.kind = DeclKind::Alias(types.named(bridged, [element]));
        }
    }
}

/// The type that `entry` adds to, if it declares an alias and extends that.
fn alias_target(entry: &Entry) -> Option<&'static str> {
    let alias = entry.text.strip_prefix("typealias").filter(|text| text.contains("; extension"))?;
    alias.split_once("= ")?.1.split(['<', ';']).next()
}

impl Catalog for BuiltIn {
    fn shelf_count(&self) -> usize {
        self.shelves.len()
    }

    fn shelf_of(&self, name: Name) -> Option<usize> {
        self.by_name.get(&self.cx[name]).copied()
    }

    fn fill(&self, shelf: usize, empty: Decls) -> Decls {
        let (mut read, mut types) = (Declarations::default(), TypeReader::new(&self.cx));
        for text in &self.shelves[shelf] {
            let parsed = parse_declarations(&mut Scanner::new(text, 0, text.len()), &mut types);
            let parsed = parsed.expect("a test reads every entry");
            read.types.extend(parsed.types);
            read.extensions.extend(parsed.extensions);
        }
        self.choose_array_buffer(&types, &mut read);
        mark_as_library(&mut read, Origin::StandardLibrary, true);
        merge_into(&self.cx, empty, read)
    }
}
