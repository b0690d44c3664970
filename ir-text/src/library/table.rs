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
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', table.as_bytes());
        ends.filter_map(move |end| {
            let line = table[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end();
            line.bytes().position(|byte| byte == b' ').map(|at| (&line[..at], &line[at + 1..]))
        })
    });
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

/// The entries that one module can see, on a shelf for each top-level type.
pub(crate) struct BuiltIn {
    cx: Arc<Context>,
    shelves: Vec<SmallVec<[&'static str; 1]>>,
    by_name: HashMap<&'static str, usize>,
    /// Arrays wrap `_ArrayBuffer` where they bridge to Objective-C. No other platform has that
    /// type, so a module that mentions it was built for one that does.
    bridged_buffer: Option<Name>,
}

impl BuiltIn {
    /// What a module with these `imports` sees, apart from what is `declared` already.
    pub fn new(cx: &Arc<Context>, imports: &[Name], declared: &Decls) -> Self {
        let imports: Vec<&str> = imports.iter().map(|&import| &cx[import]).collect();
        let replaces_table = super::is_standard_library(declared);
        let is_hidden = |entry: &Entry| {
            let Some(name) = cx.find_name(entry.name) else { return false };
            let is_own = |own| !matches!(declared[own].kind, DeclKind::Alias(_));
            declared.find_in_libraries(name).is_some()
                || (declared.find(None, name).is_some_and(is_own)
                    && (replaces_table || entry.module != "Swift"))
        };
        let (mut shelves, mut by_name) = (Vec::new(), HashMap::with_capacity(ENTRY_COUNT));
        for entry in entries().filter(|entry| imports.contains(&entry.module) && !is_hidden(entry))
        {
            let shelf = *by_name.entry(extended_by(&entry)).or_insert_with(|| {
                shelves.push(SmallVec::new());
                shelves.len() - 1
            });
            by_name.insert(entry.name, shelf);
            shelves[shelf].push(entry.text);
        }
        Self { cx: cx.clone(), shelves, by_name, bridged_buffer: cx.find_name("_ArrayBuffer") }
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

/// The type that the extensions of `entry` add to: for an alias, the one that it stands for.
fn extended_by(entry: &Entry) -> &'static str {
    let alias = entry.text.strip_prefix("typealias").filter(|text| text.contains("; extension"));
    let underlying = alias.and_then(|text| text.split_once("= ")?.1.split(['<', ';']).next());
    underlying.unwrap_or(entry.name)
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
