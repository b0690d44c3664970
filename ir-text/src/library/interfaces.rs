//! Finds and reads the `.swiftinterface` files of imported modules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ir_core::types::TypeKind;
use ir_core::{Context, Decl, DeclKind, Diagnostic, Name, Origin, Source, Type};

use super::mark_as_library;
use crate::scanner::Scanner;
use crate::swift::{Declarations, parse_declarations};
use crate::types::TypeReader;

/// The interfaces of `imports` and of all that they import. A module without one is left out.
pub(crate) fn read_interfaces(
    cx: &Context,
    imports: &[Name],
    search_paths: &[PathBuf],
) -> Result<Vec<(Name, Declarations)>, Box<Diagnostic>> {
    if let Some(missing) = search_paths.iter().find(|directory| !directory.is_dir()) {
        return Err(unreadable(missing, "it is not a directory").into());
    }
    let mut interfaces = Vec::new();
    let mut seen = hashbrown::HashSet::new();
    let mut pending: std::collections::VecDeque<Name> = imports.iter().copied().collect();
    while let Some(module) = pending.pop_front() {
        if seen.insert(module)
            && let Some(path) =
                search_paths.iter().find_map(|directory| find(directory, &cx[module]))
        {
            let text = std::fs::read_to_string(&path).map_err(|error| unreadable(&path, error))?;
            let interface = parse_interface(cx, &path.display().to_string(), text)?;
            pending.extend(&interface.imports);
            interfaces.push((module, interface));
        }
    }
    Ok(interfaces)
}

fn unreadable(path: &Path, reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("interface", format!("cannot read {}: {reason}", path.display()))
}

/// `M.swiftinterface`, or the public interface in `M.swiftmodule` that best fits this machine.
fn find(directory: &Path, module: &str) -> Option<PathBuf> {
    let single = directory.join(format!("{module}.swiftinterface"));
    if single.is_file() {
        return Some(single);
    }
    let bundle = directory.join(format!("{module}.swiftmodule"));
    let architecture = std::env::consts::ARCH;
    let is_native = |name: &str| {
        name.starts_with(architecture) || (architecture == "aarch64" && name.starts_with("arm64"))
    };
    let names =
        bundle.read_dir().ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let interfaces = names.filter(|name| name.ends_with(".swiftinterface"));
    interfaces
        .min_by_key(|name| (!is_native(name), name.len(), name.clone()))
        .map(|name| bundle.join(name))
}

/// Reads the interface `text`, which errors call `name`.
pub(super) fn parse_interface(
    cx: &Context,
    name: &str,
    text: String,
) -> Result<Declarations, Box<Diagnostic>> {
    let source = Arc::new(Source::new(name, text));
    let text = source.text();
    let mut s = Scanner::new(text, 0, text.len());
    let parsed = parse_declarations(&mut s, &mut TypeReader::for_text(cx, source.text().len()))
        .and_then(
            |declarations| {
                if s.at_end() { Ok(declarations) } else { Err(s.expected("a declaration")) }
            },
        );
    let mut declarations = parsed.map_err(|error| error.into_diagnostic(&source))?;
    declarations.types.retain(|ty| !is_reexport(cx, &ty.decl, &declarations.imports));
    let mut header = text.lines().take_while(|line| line.starts_with("//"));
    let may_evolve = header.any(|line| line.contains("-enable-library-evolution"));
    mark_as_library(&mut declarations, Origin::Interface, may_evolve);
    Ok(declarations)
}

/// Whether `decl` is a `typealias A = Other.A`, which hands on another module's type.
fn is_reexport(cx: &Context, decl: &Decl, imports: &[Name]) -> bool {
    let DeclKind::Alias(underlying) = decl.kind else { return false };
    match cx[underlying] {
        TypeKind::Member { base, name, .. } => {
            let is_import = |module| imports.contains(&module);
            name == decl.name && matches!(cx[base], TypeKind::Named { name, .. } if is_import(name))
        }
        _ => underlying == Type::CLASS_CONSTRAINT && decl.name == Name::ANY_OBJECT,
    }
}
