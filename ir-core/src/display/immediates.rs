//! Writes the fields of instructions that are neither values nor blocks.

use super::Printer;
use crate::inst::{ComponentId, ComponentKind, DebugOperand, KeyPathComponent, Quoting};
use crate::{
    DebugInfo, DebugVariable, Imm, Integer, KeyPathPattern, Location, Member, TypedSymbol,
};

impl Printer<'_> {
    #[inline(never)]
    pub(super) fn immediate(&mut self, imm: Imm) {
        let cx = self.cx;
        match imm {
            // Lists of types and cases are spelled by the operands that go with them.
            Imm::Absent | Imm::Types(_) | Imm::Cases(_) => {}
            Imm::Type(ty) => self.sil_type(ty),
            Imm::Formal(ty) => self.bare_type(ty),
            Imm::Substitutions(list) => self.substitutions(list),
            Imm::Symbol(name) => _ = self.text("@").name(name),
            Imm::Member(member) => self.member(member, " : "),
            Imm::Integer(value) => self.integer(value),
            Imm::Index(index) => _ = self.number(index),
            Imm::String(text) => self.string(text),
            Imm::Builtin(builtin) => _ = self.quoted(builtin.text),
            Imm::Words(text) | Imm::Signature(_, text) => _ = self.name(text),
            Imm::Ownership(ownership) => _ = self.text("@").text(ownership.keyword()),
            Imm::Variable(variable) => self.variable(&cx[variable]),
            Imm::KeyPath(pattern) => self.key_path(&cx[pattern]),
        }
    }

    fn string(&mut self, text: crate::Name) {
        let quotes = if self.cx[text].contains('\n') { "\"\"\"" } else { "\"" };
        self.text(quotes).name(text).text(quotes);
    }

    fn integer(&mut self, value: Integer) {
        match value {
            Integer::Small(value) => self.number(value),
            Integer::Big(digits) => self.name(digits),
        };
    }

    /// Appends `#Type.member!kind`, and its signature after `separator` if it has one.
    pub fn member(&mut self, member: Member, separator: &str) {
        let member = self.cx[member];
        self.text("#");
        if let Some(owner) = member.owner {
            self.name(owner).text(".");
        }
        match member.quoting {
            Quoting::None => self.name(member.name),
            Quoting::Backticks => self.text("`").name(member.name).text("`"),
            Quoting::Double => self.quoted(member.name),
        };
        if let Some(kind) = member.kind {
            self.text("!").name(kind);
        }
        if let Some(signature) = member.signature {
            self.text(separator).bare_type(signature);
        }
    }

    /// Appends `@name : $Type`.
    pub fn typed_symbol(&mut self, symbol: TypedSymbol) {
        self.text("@").name(symbol.name).text(" : ").sil_type(symbol.ty);
    }

    /// Appends `loc "file":line:column`.
    pub fn location(&mut self, location: Location) {
        self.text(if location.implicit { "loc * " } else { "loc " }).quoted(location.file);
        self.text(":").number(location.line).text(":").number(location.column);
    }

    pub(super) fn debug_info(&mut self, info: DebugInfo) {
        if let Some(location) = info.location {
            self.text(", ").location(location);
        }
        if let Some(scope) = info.scope {
            self.text(", scope ").number(scope.0);
        }
    }

    fn variable(&mut self, variable: &DebugVariable) {
        let start = self.out.len();
        let next = |printer: &mut Self, word: &str| {
            printer.text(if printer.out.len() > start { ", " } else { "" }).text(word);
        };
        if let Some(binding) = variable.binding {
            next(self, binding.keyword());
        }
        if let Some(name) = variable.name {
            next(self, if variable.declared.is_some() { "(name " } else { "name " });
            self.quoted(name);
            if let Some(declared) = variable.declared {
                self.debug_info(declared);
                self.text(")");
            }
        }
        if let Some(argument) = variable.argument {
            next(self, "argno ");
            self.number(argument);
        }
        if variable.implicit {
            next(self, "implicit");
        }
        if let Some(ty) = variable.ty {
            next(self, "type ");
            self.sil_type(ty);
        }
        if !variable.expression.is_empty() {
            next(self, "expr ");
            self.separated(":", &variable.expression, |p, operand| match *operand {
                DebugOperand::Operator(name) => _ = p.name(name),
                DebugOperand::Member(member) => p.member(member, ""),
                DebugOperand::Integer(value) => p.integer(value),
                DebugOperand::Type(ty) => p.sil_type(ty),
            });
        }
    }

    fn key_path(&mut self, pattern: &KeyPathPattern) {
        if let Some(signature) = pattern.signature {
            self.name(signature).text(" ");
        }
        self.text("(");
        if let Some(objc) = pattern.objc {
            self.text("objc ").quoted(objc).text("; ");
        }
        self.text("root ").sil_type(pattern.root);
        for component in &pattern.components {
            self.text("; ").text(component.kind.keyword()).text(" ").key_path_component(component);
        }
        self.text(")");
    }

    fn component_id(&mut self, id: Option<ComponentId>) {
        match id {
            Some(ComponentId::Function(function)) => self.typed_symbol(function),
            Some(ComponentId::Member(member)) => self.member(member, " : "),
            Some(ComponentId::Property(member)) => self.text("#").member(member, " : "),
            None => {}
        }
    }

    fn key_path_component(&mut self, component: &KeyPathComponent) {
        if !matches!(
            component.kind,
            ComponentKind::GettableProperty | ComponentKind::SettableProperty
        ) {
            self.component_id(component.id);
            return self
                .text(if component.id.is_some() { " : " } else { ": " })
                .sil_type(component.ty);
        }
        self.sil_type(component.ty);
        self.text(",  id ").component_id(component.id);
        let function = |printer: &mut Self, label, function: Option<TypedSymbol>| {
            if let Some(function) = function {
                printer.text(label).typed_symbol(function);
            }
        };
        function(self, ", getter ", component.getter);
        function(self, ", setter ", component.setter);
        if !component.indices.is_empty() {
            self.text(", indices [").separated(", ", &component.indices, |p, index| {
                p.text("%$").number(index.operand).text(" : ").sil_type(index.formal);
                p.text(" : ").sil_type(index.lowered);
            });
            self.text("]");
        }
        function(self, ", indices_equals ", component.equals);
        function(self, ", indices_hash ", component.hash);
        if let Some((property, substitutions)) = component.external {
            self.text(", external ").member(property, "");
            self.substitutions(substitutions);
        }
    }
}
