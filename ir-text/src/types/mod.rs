//! Reads types as they are spelled. What their names mean is decided later, by `ir_core::Types`.

mod attributes;
mod cache;
mod functions;
mod generics;
mod recent;
mod terms;
#[cfg(test)]
mod tests;

use ir_core::types::{Generics, SilType, Written};
use ir_core::{Context, GenericsId, Name, Type, TypeList};

use crate::scanner::{Result, Scanner};
use cache::{TextCache, cached, signature_key, type_key};
pub(crate) use generics::check_count;
use recent::Recent;

/// How deep the text of a type may nest. The reader recurses, so this bounds its stack.
const MAX_NESTING: usize = 128;

/// Whether a function type without conventions is one of SIL or of Swift.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Lowered,
    Formal,
}

/// Reads types for one thread, and remembers the text of those that it has read.
pub(crate) struct TypeReader<'a> {
    pub cx: &'a Context,
    /// Whether a type was spelled in a way that only Swift 5 prints.
    pub saw_swift5: bool,
    nesting: usize,
    names: Recent<'a, Name>,
    bare_names: Recent<'a, Type>,
    leading_signatures: TextCache<'a, GenericsId>,
    lowered_types: TextCache<'a, Written>,
    formal_types: TextCache<'a, Written>,
    lists: TextCache<'a, TypeList>,
    signatures: TextCache<'a, (GenericsId, Name)>,
}

impl<'a> TypeReader<'a> {
    pub fn new(cx: &'a Context) -> Self {
        Self::for_text(cx, 0)
    }

    /// A reader with room for what `bytes` of SIL mention. To grow, a table reads all its keys again.
    pub fn for_text(cx: &'a Context, bytes: usize) -> Self {
        Self {
            cx,
            saw_swift5: false,
            nesting: 0,
            names: Recent::for_text(bytes),
            bare_names: Recent::for_text(bytes),
            leading_signatures: TextCache::new(),
            lowered_types: TextCache::with_capacity(bytes / 2048),
            formal_types: TextCache::new(),
            lists: TextCache::new(),
            signatures: TextCache::new(),
        }
    }

    /// Interns `text`, mostly without touching what threads share.
    #[inline]
    pub fn name(&mut self, text: &'a str) -> Name {
        self.names.get_or(text, || self.cx.name(text))
    }

    /// Reads and interns an identifier.
    pub fn identifier(&mut self, s: &mut Scanner<'a>) -> Result<Name> {
        Ok(self.name(s.identifier()?))
    }

    /// `$T` or `$*T`.
    pub fn sil_type(&mut self, s: &mut Scanner<'a>) -> Result<Written> {
        if !s.eat(b'$') {
            return Err(s.expected("a type that starts with `$`"));
        }
        let is_address = s.eat(b'*');
        let written = cached(
            self,
            s,
            type_key,
            |this| &mut this.lowered_types,
            |this, s| this.written(s, Level::Lowered),
        )?;
        Ok(if is_address { Written { ty: written.ty.to_address(), ..written } } else { written })
    }

    /// A type of the source language, without `$`.
    pub fn formal_type(&mut self, s: &mut Scanner<'a>) -> Result<Written> {
        cached(
            self,
            s,
            type_key,
            |this| &mut this.formal_types,
            |this, s| this.written(s, Level::Formal),
        )
    }

    /// Like [`Self::formal_type`], for a type whose spelling is never printed.
    pub fn declared_type(&mut self, s: &mut Scanner<'a>) -> Result<Type> {
        self.ty(s, Level::Formal)
    }

    /// `<A, B>`, or nothing.
    pub fn substitutions(&mut self, s: &mut Scanner<'a>) -> Result<TypeList> {
        if s.peek() != b'<' {
            return Ok(TypeList::EMPTY);
        }
        cached(
            self,
            s,
            type_key,
            |this| &mut this.lists,
            |this, s| {
                let types = this.delimited(s, *b"<>", Self::formal_type)?;
                Ok(this.cx.type_list(&types))
            },
        )
    }

    /// A generic signature of one or more `<...>` groups, and its text.
    pub fn generics(&mut self, s: &mut Scanner<'a>) -> Result<(GenericsId, Name)> {
        cached(
            self,
            s,
            type_key,
            |this| &mut this.signatures,
            |this, s| {
                let start = s.token_start();
                let generics: Generics = this.signature(s)?;
                Ok((this.cx.generics(generics), this.spelling(s, start)))
            },
        )
    }

    /// The generic signature before a function or box type. Few differ, unlike those types.
    fn leading_signature(&mut self, s: &mut Scanner<'a>) -> Result<GenericsId> {
        cached(
            self,
            s,
            signature_key,
            |this| &mut this.leading_signatures,
            |this, s| Ok(this.cx.generics(this.signature(s)?)),
        )
    }

    fn written(&mut self, s: &mut Scanner<'a>, level: Level) -> Result<Written> {
        let start = s.token_start();
        let ty = SilType::object(self.ty(s, level)?);
        Ok(Written { ty, spelling: Some(self.spelling(s, start)) })
    }

    /// The text from `start` to the last token read, with each run of trivia as one space.
    fn spelling(&mut self, s: &Scanner<'a>, start: usize) -> Name {
        let text = &s.text()[start..s.token_end()];
        // Without an early exit, these loops take many bytes at a time.
        let bytes = text.as_bytes();
        let has_break = bytes.iter().fold(false, |any, &byte| any | (byte < b' ') | (byte == b'/'));
        let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
        if !pairs.fold(has_break, |any, (&left, &right)| any | ((left == b' ') & (right == b' '))) {
            return self.cx.name(text);
        }
        let mut tokens = Scanner::new(text, 0, text.len());
        let mut collapsed = String::with_capacity(text.len());
        while !tokens.at_end() {
            let from = tokens.pos;
            if tokens.token_end() < from {
                collapsed.push(' ');
            }
            if tokens.word().is_none() && (tokens.next_byte() != b'"' || tokens.string().is_err()) {
                tokens.pos = from + 1;
            }
            collapsed.push_str(&text[from..tokens.pos]);
        }
        self.cx.name(&collapsed)
    }

    /// Items between two brackets, separated by commas.
    fn delimited<T>(
        &mut self,
        s: &mut Scanner<'a>,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self, &mut Scanner<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        s.expect(open)?;
        let mut items = Vec::new();
        while !s.eat(close) {
            items.push(item(self, s)?);
            if !s.eat(b',') && s.peek() != close {
                return Err(s.expected(&format!("`,` or `{}`", char::from(close))));
            }
        }
        Ok(items)
    }

    /// Runs `read` one level deeper.
    fn nested<T>(
        &mut self,
        s: &mut Scanner<'a>,
        read: impl FnOnce(&mut Self, &mut Scanner<'a>) -> Result<T>,
    ) -> Result<T> {
        self.check_nesting(s, 1)?;
        self.nesting += 1;
        let result = read(self, s);
        self.nesting -= 1;
        result
    }

    fn check_nesting(&self, s: &Scanner<'a>, further: usize) -> Result<()> {
        if self.nesting + further > MAX_NESTING {
            return Err(s.error(format!("this type nests more than {MAX_NESTING} levels deep")));
        }
        Ok(())
    }
}
