//! Properties, enum cases and methods.

use ir_core::types::{TypeKind, Wrapper};
use ir_core::{Case, DeclKind, DeclTraits, Field, Method, Name, Type};

use super::modifiers::{Modifiers, Storage};
use super::parse::{Body, Parser};
use super::skip;
use crate::scanner::{Result, Scanner};

/// What follows the name of a property.
struct Binding {
    ty: Option<Type>,
    has_value: bool,
    is_computed: bool,
}

impl<'a> Parser<'_, 'a> {
    /// What follows `var` or `let`.
    pub(super) fn properties(
        &mut self,
        body: &mut Body,
        modifiers: &Modifiers,
        mutable: bool,
    ) -> Result<()> {
        let mut untyped = Vec::new();
        loop {
            if self.s.peek() == b'(' {
                self.s.balanced()?;
                body.owner.decl.traits |= DeclTraits::PARTIAL_LAYOUT;
            } else {
                untyped.push(self.s.identifier()?);
            }
            let binding = self.binding()?;
            let is_last = !self.s.eat(b',');
            // In `var a, b: Int`, the type is that of both.
            if binding.ty.is_some() || binding.has_value || is_last {
                for name in untyped.drain(..) {
                    let name = self.types.name(name);
                    self.add_property(
                        body,
                        modifiers,
                        Field { name, ty: Type::UNKNOWN, mutable },
                        &binding,
                    );
                }
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn binding(&mut self) -> Result<Binding> {
        let mut ty = if self.s.eat(b':') { Some(self.types.declared_type(self.s)?) } else { None };
        let has_value = self.s.eat(b'=');
        if has_value {
            let start = self.s.token_start();
            skip::expression(self.s)?;
            let value = Scanner::new(self.s.text(), start, self.s.token_end());
            ty = ty.or_else(|| self.type_of_value(value));
        }
        let is_computed = self.s.peek() == b'{' && !has_only_observers(self.s.balanced()?);
        Ok(Binding { ty, has_value, is_computed })
    }

    fn add_property(
        &mut self,
        body: &mut Body,
        modifiers: &Modifiers,
        field: Field,
        binding: &Binding,
    ) {
        let cx = self.types.cx;
        let constant = if field.mutable { DeclTraits::empty() } else { DeclTraits::FINAL };
        add_method(body, field.name, modifiers.traits | constant);
        if !matches!(body.owner.decl.kind, DeclKind::Struct | DeclKind::Class) {
            return;
        }
        match modifiers.storage {
            Storage::Elsewhere => {}
            Storage::Lazy => {
                body.hidden_fields.insert(format!("$__lazy_storage_$_{}", &cx[field.name]));
            }
            Storage::Unstated | Storage::Wrapped if binding.is_computed => {}
            Storage::Wrapped => _ = body.hidden_fields.insert(format!("_{}", &cx[field.name])),
            Storage::Unstated | Storage::Stored => {
                let ty = binding.ty.unwrap_or(Type::UNKNOWN);
                let is_wrapped = matches!(
                    cx[ty],
                    TypeKind::Wrapped(Wrapper::Weak | Wrapper::Unowned | Wrapper::Unmanaged, _)
                );
                let wrapper = modifiers.reference.filter(|_| !is_wrapped);
                let ty = wrapper.map_or(ty, |wrapper| cx.ty(TypeKind::Wrapped(wrapper, ty)));
                body.owner.decl.fields.push(Field { ty, ..field });
            }
        }
    }

    /// What follows `case`.
    pub(super) fn cases(&mut self, body: &mut Body, modifiers: &Modifiers) -> Result<()> {
        loop {
            let name = self.types.identifier(self.s)?;
            let payload =
                if self.s.peek() == b'(' { Some(self.types.declared_type(self.s)?) } else { None };
            let indirect = payload.is_some() && (body.indirect || modifiers.indirect);
            body.owner.decl.cases.push(Case { name, payload, indirect });
            if self.s.eat(b'=') {
                skip::expression(self.s)?;
            }
            if !self.s.eat(b',') {
                return Ok(());
            }
        }
    }

    /// What follows `func`, `init`, `deinit` or `subscript`.
    pub(super) fn method(
        &mut self,
        body: &mut Body,
        modifiers: &Modifiers,
        keyword: &str,
    ) -> Result<()> {
        let name = match keyword {
            "func" => self.function_name()?,
            _ => keyword,
        };
        if keyword == "deinit" {
            body.owner.decl.traits |= DeclTraits::DEINIT;
        } else if may_be_overridden(body, modifiers.traits) {
            add_method(body, self.types.cx.name(name), modifiers.traits);
        }
        skip::signature_and_body(self.s)
    }

    /// The type of an initial value that states it plainly: a literal, or `Type()`.
    fn type_of_value(&mut self, mut value: Scanner<'a>) -> Option<Type> {
        if let Some(literal) = type_of_literal(value.rest()) {
            return Some(self.types.named(self.types.cx.name(literal), []));
        }
        let ty = self.types.declared_type(&mut value).ok()?;
        (matches!(self.types.cx[ty], TypeKind::Named { .. }) && value.rest() == "()").then_some(ty)
    }

    /// An identifier or an operator.
    fn function_name(&mut self) -> Result<&'a str> {
        let rest = self.s.rest();
        let operator = rest.bytes().take_while(|byte| b"/=-+!*%<>&|^~?.".contains(byte)).count();
        if operator == 0 {
            return self.s.identifier();
        }
        self.s.pos += operator;
        Ok(&rest[..operator])
    }
}

/// A member of an extension is dispatched statically, unless Objective-C does it.
fn may_be_overridden(body: &Body, traits: DeclTraits) -> bool {
    match body.owner.decl.kind {
        DeclKind::Class => true,
        DeclKind::Opaque => traits.intersects(DeclTraits::OBJC | DeclTraits::DYNAMIC),
        _ => false,
    }
}

fn add_method(body: &mut Body, name: Name, traits: DeclTraits) {
    if may_be_overridden(body, traits) {
        body.owner.decl.methods.push(Method { name, traits });
    }
}

/// Whether the accessor block `{ ... }` only watches a stored property.
fn has_only_observers(block: &str) -> bool {
    let mut s = Scanner::new(block, 1, block.len());
    Modifiers::read(&mut s).is_ok() && matches!(s.peek_word(), "willSet" | "didSet")
}

/// The type that Swift infers for `value`, if that is one plain literal.
fn type_of_literal(value: &str) -> Option<&'static str> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let number = value.strip_prefix('-').unwrap_or(value);
    let mut s = Scanner::new(value, 0, value.len());
    match value {
        "true" | "false" => Some("Bool"),
        _ if is_digits(number) => Some("Int"),
        _ if number
            .split_once('.')
            .is_some_and(|(whole, part)| is_digits(whole) && is_digits(part)) =>
        {
            Some("Double")
        }
        _ if s.string().is_ok() && s.at_end() => Some("String"),
        _ => None,
    }
}
