//! Writes the declared types as Swift, which is where SIL keeps layouts.

use super::names::is_keyword;
use super::signature::formal_function;
use super::{Dispatched, ModuleBuilder};
use crate::types::{Convention, Parameter, TypeKind, Wrapper};
use crate::{Case, DeclKind, DeclTraits, Field, Name, Type};

impl ModuleBuilder {
    pub(super) fn swift_text(&self) -> String {
        let mut text = "import Builtin\nimport Swift".to_owned();
        for &ty in &self.declared {
            text += "\n\n";
            text += &self.declaration(ty);
        }
        text
    }

    fn spell(&self, ty: Type) -> String {
        self.module.types().display(ty)
    }

    fn member_name(&self, name: Name) -> String {
        let text = &self.module.cx[name];
        if is_keyword(text) { format!("`{text}`") } else { text.to_owned() }
    }

    fn declaration(&self, ty: Type) -> String {
        let id = self.id_of(ty);
        let decl = &self.module.decls()[id];
        let keyword = match decl.kind {
            DeclKind::Enum => "enum",
            DeclKind::Class => "class",
            DeclKind::Protocol => "protocol",
            _ => "struct",
        };
        let inherits: Vec<_> = decl.inherits.iter().map(|parent| self.spell(parent.ty)).collect();
        let colon = if inherits.is_empty() { "" } else { " : " };
        let mut lines =
            vec![format!("{keyword} {}{colon}{} {{", self.spell(ty), inherits.join(", "))];
        lines.extend(decl.fields.iter().map(|field| self.field(field)));
        lines.extend(decl.cases.iter().map(|case| self.case(case)));
        lines.extend(self.dispatch[&id].methods.iter().map(|(method, _)| self.method(ty, method)));
        lines.extend(decl.traits.contains(DeclTraits::DEINIT).then(|| "deinit".to_owned()));
        lines.join("\n  ") + "\n}"
    }

    fn field(&self, field: &Field) -> String {
        let storage = match self.module.cx[field.ty] {
            TypeKind::Wrapped(Wrapper::Weak, _) => "weak ",
            TypeKind::Wrapped(Wrapper::Unowned, _) => "unowned ",
            TypeKind::Wrapped(Wrapper::Unmanaged, _) => "unowned(unsafe) ",
            _ => "",
        };
        let binding = if field.mutable { "var" } else { "let" };
        let name = self.member_name(field.name);
        format!("@_hasStorage {storage}{binding} {name}: {}", self.spell(field.ty))
    }

    fn case(&self, case: &Case) -> String {
        let payload = match case.payload {
            None => String::new(),
            Some(ty) if ty != Type::UNIT && matches!(self.module.cx[ty], TypeKind::Tuple(_)) => {
                self.spell(ty)
            }
            Some(ty) => format!("({})", self.spell(ty)),
        };
        let modifier = if case.indirect { "indirect " } else { "" };
        format!("{modifier}case {}{payload}", self.member_name(case.name))
    }

    fn method(&self, owner: Type, method: &Dispatched) -> String {
        let cx = &self.module.cx;
        let function = formal_function(cx, &method.signature.to_function(cx));
        let param = |param: &Parameter| {
            let marker = match param.convention {
                Convention::Inout => "inout ",
                Convention::Owned => "__owned ",
                _ => "",
            };
            let escaping = if param.annotations.is_empty() { "" } else { "@escaping " };
            format!("_: {marker}{escaping}{}", self.spell(param.ty))
        };
        let params: Vec<_> = function.params.iter().map(param).collect();
        let throws = function.error.map(|error| format!(" throws({})", self.spell(error.ty)));
        let is_witness = method.owner != owner && self.is_protocol(method.owner);
        let modifier = match self.module.decls()[self.id_of(owner)].kind {
            // Only the witness table leads to a witness.
            DeclKind::Class if is_witness => "final ",
            DeclKind::Class if method.owner != owner => "override ",
            _ => "",
        };
        format!(
            "{modifier}func {}({}){} -> {}",
            self.member_name(method.name),
            params.join(", "),
            throws.unwrap_or_default(),
            self.spell(function.results[0].ty)
        )
    }
}
