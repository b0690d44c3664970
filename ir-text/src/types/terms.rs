//! The grammar of types, from attributes down to names.

use ir_core::types::{
    BoxField, BoxType, BuiltinType, MetatypeRepr, TupleElement, TypeKind, Wrapper,
};
use ir_core::{GenericsId, Name, Type};

use super::attributes::{Attributes, Passing};
use super::functions::at_arrow;
use super::{Level, TypeReader};
use crate::scanner::{Result, Scanner, is_word_byte};

/// A type whose meaning may still depend on what surrounds it.
pub(super) enum Term {
    Type(Type),
    /// `P & Q` without `any`, whose `.Type` is an existential metatype.
    Composition(Type),
    /// `(A, B)`: a tuple, parameters or results.
    List(Vec<Element>),
}

impl Term {
    pub fn elements(&self) -> &[Element] {
        match self {
            Self::List(elements) => elements,
            _ => &[],
        }
    }
}

/// A type with what is said about it as an entry of a list.
pub(super) struct Element {
    pub label: Option<Name>,
    pub passing: Passing,
    pub term: Term,
}

impl<'a> TypeReader<'a> {
    pub(super) fn ty(&mut self, s: &mut Scanner<'a>, level: Level) -> Result<Type> {
        let element = self.element(s, level)?;
        Ok(self.finish(element.term))
    }

    /// The type that `term` is when it stands by itself.
    pub(super) fn finish(&self, term: Term) -> Type {
        let elements = match term {
            Term::Type(ty) | Term::Composition(ty) => return ty,
            Term::List(elements) => elements.into_iter(),
        };
        let elements: Box<[_]> = elements
            .map(|element| TupleElement { label: element.label, ty: self.finish(element.term) })
            .collect();
        match *elements {
            [TupleElement { label: None, ty }]
                if !matches!(self.cx[ty], TypeKind::Expansion(_)) =>
            {
                ty
            }
            _ => self.cx.ty(TypeKind::Tuple(elements)),
        }
    }

    /// A name with generic arguments, unresolved.
    pub fn named(&self, name: Name, args: impl Into<Box<[Type]>>) -> Type {
        self.cx.ty(TypeKind::Named { name, args: args.into() })
    }

    /// The type that is just the name `word`, mostly without touching what threads share.
    fn bare_name(&mut self, word: &'a str) -> Type {
        let cx = self.cx;
        let intern = || cx.ty(TypeKind::Named { name: cx.name(word), args: Box::default() });
        self.bare_names.get_or(word, intern)
    }

    /// A whole type with its attributes.
    pub(super) fn element(&mut self, s: &mut Scanner<'a>, level: Level) -> Result<Element> {
        self.nested(s, |this, s| {
            let Attributes { passing, function, metatype, wrappers, direct_pack } =
                this.attributes(s)?;
            let is_box = s.peek() == b'{';
            let mut term = if is_box {
                Term::Type(this.cell(s, function.generics)?)
            } else {
                this.composition(s)?
            };
            let needs_arrow = function.generics.is_some() || function.pattern.is_some();
            term = match term {
                Term::List(params) if needs_arrow || at_arrow(s) => {
                    Term::Type(this.function(s, function, params, level)?)
                }
                _ if needs_arrow && !is_box => {
                    return Err(
                        s.error("a generic signature must stand before a function or box type")
                    );
                }
                other => other,
            };
            if metatype.is_some() || !wrappers.is_empty() || direct_pack {
                term = Term::Type(this.attributed(
                    this.finish(term),
                    metatype,
                    &wrappers,
                    direct_pack,
                ));
            }
            Ok(Element { label: None, passing, term })
        })
    }

    fn attributed(
        &self,
        ty: Type,
        metatype: Option<MetatypeRepr>,
        wrappers: &[Wrapper],
        direct: bool,
    ) -> Type {
        let mut kind = self.cx[ty].clone();
        match &mut kind {
            TypeKind::Metatype { repr, .. } | TypeKind::ExistentialMetatype { repr, .. } => {
                *repr = metatype.or(*repr)
            }
            TypeKind::Pack { direct: own, .. } => *own |= direct,
            _ => {}
        }
        wrappers.iter().rfold(self.cx.ty(kind), |inner, &wrapper| self.wrapped(wrapper, inner))
    }

    fn wrapped(&self, wrapper: Wrapper, ty: Type) -> Type {
        self.cx.ty(match self.cx[ty] {
            // `@dynamic_self C.Type` is the metatype of the dynamic `Self`.
            TypeKind::Metatype { instance, repr } if wrapper == Wrapper::DynamicSelf => {
                TypeKind::Metatype { instance: self.wrapped(wrapper, instance), repr }
            }
            _ => TypeKind::Wrapped(wrapper, ty),
        })
    }

    /// `{ var T, let U } <Args>`.
    fn cell(&mut self, s: &mut Scanner<'a>, generics: Option<GenericsId>) -> Result<Type> {
        let fields = self.delimited(s, *b"{}", |this, s| {
            let mutable = s.eat_word("var");
            if !mutable && !s.eat_word("let") {
                return Err(s.expected("`var` or `let`"));
            }
            Ok(BoxField { mutable, ty: this.ty(s, Level::Lowered)? })
        })?;
        let args = if generics.is_some() { self.arguments(s)? } else { Box::default() };
        Ok(self.cx.ty(TypeKind::Box(Box::new(BoxType { generics, fields: fields.into(), args }))))
    }

    /// `A & B`, after `any`, `some` or `repeat` if one comes first.
    fn composition(&mut self, s: &mut Scanner<'a>) -> Result<Term> {
        if eat_keyword(s, "repeat") {
            let pattern = self.declared_type(s)?;
            return Ok(Term::Type(self.cx.ty(TypeKind::Expansion(pattern))));
        }
        let is_any = eat_keyword(s, "any");
        let is_some = !is_any && eat_keyword(s, "some");
        let mut term = self.postfixed(s)?;
        if s.peek() == b'&' {
            let mut members = vec![self.finish(term)];
            while s.eat(b'&') {
                let member = self.postfixed(s)?;
                members.push(self.finish(member));
            }
            term = Term::Composition(self.cx.ty(TypeKind::Existential(members.into())));
        }
        Ok(match term {
            _ if is_some => Term::Type(Type::UNKNOWN),
            _ if is_any => Term::Type(self.existential(self.finish(term))),
            _ => term,
        })
    }

    /// `any constraint`.
    fn existential(&self, constraint: Type) -> Type {
        match &self.cx[constraint] {
            TypeKind::Existential(_) | TypeKind::ExistentialMetatype { .. } => constraint,
            &TypeKind::Metatype { instance, repr } => self
                .cx
                .ty(TypeKind::ExistentialMetatype { instance: self.existential(instance), repr }),
            TypeKind::Named { name: Name::OPTIONAL, args } if let [payload] = **args => {
                self.named(Name::OPTIONAL, [self.existential(payload)])
            }
            _ => self.cx.ty(TypeKind::Existential([constraint].into())),
        }
    }

    /// A primary type with any `.Member`, `.Type`, `?` and `!` after it.
    fn postfixed(&mut self, s: &mut Scanner<'a>) -> Result<Term> {
        let mut term = self.primary(s)?;
        for suffixes in 0.. {
            self.check_nesting(s, suffixes)?;
            if s.touches(b'?') || s.touches(b'!') {
                s.pos += 1;
                term = Term::Type(self.named(Name::OPTIONAL, [self.finish(term)]));
            } else if !s.rest().starts_with("..") && s.eat(b'.') {
                term = Term::Type(self.member(s, term)?);
            } else {
                break;
            }
        }
        Ok(term)
    }

    /// What follows `base.`.
    fn member(&mut self, s: &mut Scanner<'a>, base: Term) -> Result<Type> {
        let is_composition =
            matches!(base.elements(), [Element { term: Term::Composition(_), .. }]);
        let base = self.finish(base);
        let kind = if s.eat_word("Type") {
            if is_composition {
                TypeKind::ExistentialMetatype { instance: base, repr: None }
            } else {
                TypeKind::Metatype { instance: base, repr: None }
            }
        } else if s.eat_word("Protocol") {
            TypeKind::Metatype { instance: self.existential(base), repr: None }
        } else {
            TypeKind::Member { base, name: self.identifier(s)?, args: self.optional_arguments(s)? }
        };
        Ok(self.cx.ty(kind))
    }

    fn primary(&mut self, s: &mut Scanner<'a>) -> Result<Term> {
        Ok(Term::Type(match s.peek() {
            b'(' => return Ok(Term::List(self.delimited(s, *b"()", Self::list_entry)?)),
            b'[' => self.collection(s)?,
            b'@' => self.nested(s, Self::archetype)?,
            b'~' => {
                s.pos += 1;
                let mut protocol = self.identifier(s)?;
                while s.eat(b'.') {
                    protocol = self.identifier(s)?;
                }
                self.cx.ty(TypeKind::Inverse(protocol))
            }
            b'-' | b'0'..=b'9' if !s.rest().starts_with("->") => {
                self.cx.ty(TypeKind::Integer(s.number()?))
            }
            b'e' if eat_keyword(s, "each") => {
                let pack = self.nested(s, Self::primary)?;
                self.cx.ty(TypeKind::Each(self.finish(pack)))
            }
            byte if is_word_byte(byte) || byte == b'`' => self.name_and_arguments(s)?,
            _ => return Err(s.expected("a type")),
        }))
    }

    fn name_and_arguments(&mut self, s: &mut Scanner<'a>) -> Result<Type> {
        let word = s.identifier()?;
        let kind = match word {
            "Builtin" if s.eat(b'.') => match (s.identifier()?, &*self.optional_arguments(s)?) {
                ("FixedArray", &[count, element]) => {
                    TypeKind::Builtin(BuiltinType::FixedArray(count, element))
                }
                (name, _) => TypeKind::Builtin(BuiltinType::from_name(name, self.cx)),
            },
            "Pack" if s.touches(b'{') => TypeKind::Pack {
                elements: self.delimited(s, *b"{}", Self::declared_type)?.into(),
                direct: false,
            },
            _ => match self.optional_arguments(s)? {
                args if args.is_empty() => return Ok(self.bare_name(word)),
                args => TypeKind::Named { name: self.name(word), args },
            },
        };
        Ok(self.cx.ty(kind))
    }

    /// `<A, B>`.
    pub(super) fn arguments(&mut self, s: &mut Scanner<'a>) -> Result<Box<[Type]>> {
        Ok(self.delimited(s, *b"<>", Self::declared_type)?.into())
    }

    fn optional_arguments(&mut self, s: &mut Scanner<'a>) -> Result<Box<[Type]>> {
        if s.peek() == b'<' && !s.on_new_line() { self.arguments(s) } else { Ok(Box::default()) }
    }

    /// `label name: T... = default`, where all but the type may be missing.
    fn list_entry(&mut self, s: &mut Scanner<'a>) -> Result<Element> {
        let mut ahead = s.clone();
        let label = optional_identifier(&mut ahead).filter(|_| {
            optional_identifier(&mut ahead);
            ahead.eat(b':')
        });
        if label.is_some() {
            *s = ahead;
        }
        let mut element = self.element(s, Level::Formal)?;
        element.label = label.filter(|&label| label != "_").map(|label| self.name(label));
        if s.eat_str("...") {
            element.term = Term::Type(self.named(Name::ARRAY, [self.finish(element.term)]));
        }
        if s.eat(b'=') {
            while !matches!(s.peek(), b',' | b')') {
                s.skip_token()?;
            }
        }
        Ok(element)
    }

    /// `[T]`, `[K : V]` or `[3 of T]`.
    fn collection(&mut self, s: &mut Scanner<'a>) -> Result<Type> {
        s.expect(b'[')?;
        let first = self.declared_type(s)?;
        let ty = if s.peek() == b']' {
            self.named(Name::ARRAY, [first])
        } else {
            let name = match () {
                () if s.eat(b':') => Name::DICTIONARY,
                () if s.eat_word("of") => self.name("InlineArray"),
                () => return Err(s.expected("`]`")),
            };
            let second = self.declared_type(s)?;
            self.named(name, [first, second])
        };
        s.expect(b']')?;
        Ok(ty)
    }

    /// An opened existential, a pack element or an opaque result type.
    fn archetype(&mut self, s: &mut Scanner<'a>) -> Result<Type> {
        let unexpected = s.clone();
        s.expect(b'@')?;
        let attribute = s.word_here();
        if !s.eat(b'(') {
            return Err(unexpected.expected("a type"));
        }
        let id = self.name(s.string()?);
        let kind = match attribute {
            "opened" => TypeKind::Opened { id, existential: self.opened_existential(s)? },
            "pack_element" => {
                s.expect(b')')?;
                let parenthesized = s.eat(b'(');
                eat_keyword(s, "each");
                let param = self.identifier(s)?;
                if parenthesized {
                    s.expect(b')')?;
                }
                TypeKind::PackElement { id, param }
            }
            "_opaqueReturnTypeOf" => {
                s.expect(b',')?;
                let index = s.number()?;
                s.expect(b')')?;
                s.identifier()?;
                TypeKind::Opaque { origin: id, index, args: self.optional_arguments(s)? }
            }
            _ => return Err(unexpected.expected("a type")),
        };
        Ok(self.cx.ty(kind))
    }

    /// What follows the id in `@opened("id", any P) Self` or in Swift 5's `@opened("id") P & Q`.
    fn opened_existential(&mut self, s: &mut Scanner<'a>) -> Result<Type> {
        if s.eat(b',') {
            let existential = self.declared_type(s)?;
            s.expect(b')')?;
            s.identifier()?;
            return Ok(existential);
        }
        s.expect(b')')?;
        self.saw_swift5 = true;
        let mut members = Vec::new();
        while members.is_empty() || s.eat(b'&') {
            let mut member = self.primary(s)?;
            let mut ahead = s.clone();
            while ahead.eat(b'.') && ahead.peek_word() != "Type" {
                member = Term::Type(self.member(&mut ahead, member)?);
                *s = ahead.clone();
            }
            members.push(self.finish(member));
        }
        Ok(self.cx.ty(TypeKind::Existential(members.into())))
    }
}

fn optional_identifier<'a>(s: &mut Scanner<'a>) -> Option<&'a str> {
    if s.peek() == b'`' { s.identifier().ok() } else { s.word() }
}

/// Takes `keyword` if a type follows it. Otherwise it is itself the name of a type.
#[inline]
fn eat_keyword(s: &mut Scanner<'_>, keyword: &str) -> bool {
    if s.peek() != keyword.as_bytes()[0] {
        return false;
    }
    let mut ahead = s.clone();
    let found = ahead.eat_word(keyword)
        && (is_word_byte(ahead.peek()) || b"([~@`".contains(&ahead.peek()))
        && !ahead.on_new_line();
    if found {
        *s = ahead;
    }
    found
}
