//! Derives the built-in table from the interfaces of a toolchain.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use ir_core::types::{Generics, ParamKind, Relation, Requirement, TypeKind};
use ir_core::{Decl, DeclKind, DeclTraits, Diagnostic, Module, Name, Type};

use super::interfaces::parse_interface;
use crate::scanner::is_word_byte;
use crate::swift::{Declarations, Extension, TypeDecl};

/// The traits that the table records, with their spelling.
const TRAITS: [(DeclTraits, &str); 7] = [
    (DeclTraits::FROZEN, "@frozen "),
    (DeclTraits::OBJC, "@objc "),
    (DeclTraits::RAW_LAYOUT, "@_rawLayout "),
    (DeclTraits::MARKER, "@_marker "),
    (DeclTraits::EAGER_MOVE, "@_eagerMove "),
    (DeclTraits::OPEN, "open "),
    (DeclTraits::FINAL, "final "),
];

/// The text of the built-in table of library types, from each module's name and the text of its
/// `.swiftinterface` file. The modules must be built for library evolution.
///
/// # Errors
///
/// If an interface cannot be read.
pub fn derive_library_table(interfaces: &[(&str, &str)]) -> Result<String, Box<Diagnostic>> {
    let module = Module::default();
    let mut writer =
        Writer { module: &module, modules: HashSet::new(), inner_names: HashSet::new() };
    let mut parsed = Vec::new();
    for &(name, text) in interfaces {
        let declarations = parse_interface(&module.cx, name, text.to_owned())?;
        writer.modules.insert(name);
        writer.modules.extend(declarations.imports.iter().map(|&import| &module.cx[import]));
        let extensions = declarations.extensions.iter().map(|extension| &extension.additions);
        declarations.types.iter().chain(extensions).for_each(|ty| writer.note_inner_names(ty));
        parsed.push((name, declarations));
    }
    // `Builtin` is no module to leave out: `Builtin.Int64` is not `Int64`.
    writer.modules.remove("Builtin");
    let mut table = String::new();
    for (name, declarations) in parsed {
        table += &format!("module {name}\n");
        for (root, parts) in writer.entries(declarations) {
            table += &format!("{root} {}\n", parts.join("; "));
        }
    }
    Ok(table)
}

struct Writer<'a> {
    module: &'a Module,
    modules: HashSet<&'a str>,
    /// Names that hide a top-level type somewhere, which must then stay qualified.
    inner_names: HashSet<&'a str>,
}

impl<'a> Writer<'a> {
    fn text(&self, name: Name) -> &'a str {
        &self.module.cx[name]
    }

    fn note_inner_names(&mut self, TypeDecl { decl, nested }: &TypeDecl) {
        let params = decl.generics.params.iter().map(|param| param.name);
        let names = params
            .chain(decl.associated_types.iter().copied())
            .chain(nested.iter().map(|ty| ty.decl.name));
        self.inner_names.extend(names.map(|name| &self.module.cx[name]));
        nested.iter().for_each(|ty| self.note_inner_names(ty));
    }

    /// The declarations of one module, by the top-level type that they belong to.
    fn entries(
        &self,
        Declarations { mut types, extensions, .. }: Declarations,
    ) -> BTreeMap<&'a str, Vec<String>> {
        let mut separate: Vec<(&str, String)> = Vec::new();
        for Extension { mut path, additions: TypeDecl { decl: added, nested } } in extensions {
            if path.len() > 1 && self.modules.contains(self.text(path[0])) {
                path.remove(0);
            }
            let conditions =
                added.inherits.first().map_or(Vec::new(), |first| first.conditions.clone());
            if let Some(extended) = find(&mut types, &path).filter(|_| conditions.is_empty()) {
                extended.decl.inherits.extend(added.inherits);
                extended.nested.extend(nested);
            } else if !added.inherits.is_empty() || !nested.is_empty() {
                let names: Vec<_> = path.iter().map(|&name| self.text(name)).collect();
                let body = self.body(&TypeDecl { decl: added, nested }, &conditions);
                separate.push((names[0], format!("extension {}{body}", names.join("."))));
            }
        }

        let declared = types.iter().map(|ty| (self.text(ty.decl.name), self.declaration(ty)));
        let mut entries: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (root, text) in declared.chain(separate) {
            entries.entry(root).or_default().push(text);
        }
        entries
    }

    fn declaration(&self, ty: &TypeDecl) -> String {
        let Decl { name, kind, traits, ref generics, .. } = ty.decl;
        let head = format!("{}{}", self.identifier(name), self.parameters(generics));
        let keyword = match kind {
            DeclKind::Alias(underlying) => {
                return format!(
                    "typealias {head} = {}{}",
                    self.ty(underlying),
                    self.where_clause(&generics.requirements)
                );
            }
            DeclKind::Struct | DeclKind::Opaque => "struct",
            DeclKind::Enum => "enum",
            DeclKind::Class => "class",
            DeclKind::Protocol => "protocol",
        };
        let modifiers: String = TRAITS
            .iter()
            .filter(|(flag, _)| traits.contains(*flag))
            .map(|(_, word)| *word)
            .collect();
        format!("{modifiers}{keyword} {head}{}", self.body(ty, &generics.requirements))
    }

    /// Everything after the name and parameters of a type or extension.
    fn body(&self, TypeDecl { decl, nested }: &TypeDecl, requirements: &[Requirement]) -> String {
        let inherits = list(": ", decl.inherits.iter().map(|inherited| self.ty(inherited.ty)), "");
        let mut members = Vec::new();
        members.extend(
            decl.associated_types.iter().map(|&name| format!("associatedtype {}", self.text(name))),
        );
        for field in decl.fields.iter().filter(|_| !decl.traits.contains(DeclTraits::RESILIENT)) {
            let keyword = if field.mutable { "var" } else { "let" };
            members.push(format!(
                "{keyword} {}: {}",
                self.identifier(field.name),
                self.ty(field.ty)
            ));
        }
        for case in &decl.cases {
            let payload =
                case.payload.map_or(String::new(), |payload| match &self.module.cx[payload] {
                    TypeKind::Tuple(_) => self.ty(payload),
                    _ => format!("({})", self.ty(payload)),
                });
            let indirect = if case.indirect { "indirect " } else { "" };
            members.push(format!("{indirect}case {}{payload}", self.identifier(case.name)));
        }
        members.extend(decl.traits.contains(DeclTraits::DEINIT).then(|| "deinit".to_owned()));
        members.extend(nested.iter().map(|ty| self.declaration(ty)));
        format!("{inherits}{} {{{}}}", self.where_clause(requirements), members.join("; "))
    }

    fn parameters(&self, generics: &Generics) -> String {
        let params = generics.params.iter().map(|param| match param.kind {
            ParamKind::Type => self.text(param.name).to_owned(),
            ParamKind::Pack => format!("each {}", self.text(param.name)),
            ParamKind::Value => format!("let {}: Int", self.text(param.name)),
        });
        list("<", params, ">")
    }

    fn where_clause(&self, requirements: &[Requirement]) -> String {
        let requirement = |&Requirement { subject, relation, constraint }| {
            let operator = if relation == Relation::Equals { " == " } else { ": " };
            format!("{}{operator}{}", self.ty(subject), self.ty(constraint))
        };
        list(" where ", requirements.iter().map(requirement), "")
    }

    fn identifier(&self, name: Name) -> String {
        let text = self.text(name);
        if text.bytes().all(is_word_byte) { text.to_owned() } else { format!("`{text}`") }
    }

    /// `ty`, with module names left out wherever the rest is unambiguous.
    fn ty(&self, ty: Type) -> String {
        let text = self.module.types().display(ty);
        let is_path = |c: char| c == '.' || !c.is_ascii() || is_word_byte(c as u8);
        let pieces = text.split_inclusive(|c| !is_path(c));
        let shorten = |piece: &str| match piece.split_once('.') {
            Some((module, rest)) if self.modules.contains(module) => {
                let name = rest.split(|c| c == '.' || !is_path(c)).next().unwrap_or(rest);
                if self.inner_names.contains(name) {
                    format!("Swift.{rest}")
                } else {
                    rest.to_owned()
                }
            }
            _ => piece.to_owned(),
        };
        pieces.map(shorten).collect()
    }
}

fn find<'t>(types: &'t mut [TypeDecl], path: &[Name]) -> Option<&'t mut TypeDecl> {
    let (first, rest) = path.split_first()?;
    let ty = types
        .iter_mut()
        .find(|ty| ty.decl.name == *first && !matches!(ty.decl.kind, DeclKind::Alias(_)))?;
    if rest.is_empty() { Some(ty) } else { find(&mut ty.nested, rest) }
}

/// `items` between `before` and `after`; nothing if there are none.
fn list(before: &str, items: impl Iterator<Item = String>, after: &str) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() { String::new() } else { format!("{before}{}{after}", items.join(", ")) }
}
