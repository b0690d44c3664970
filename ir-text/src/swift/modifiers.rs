//! The attributes and modifiers that stand before a declaration.

use ir_core::DeclTraits;
use ir_core::types::Wrapper;

use crate::scanner::{Result, Scanner};

/// Attributes that start with a capital, as property wrappers do, but change no storage.
const PLAIN_ATTRIBUTES: [&str; 6] =
    ["MainActor", "IBOutlet", "IBInspectable", "GKInspectable", "NSCopying", "Sendable"];

/// What attributes and modifiers say about where a property keeps its value. Later ones win.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Storage {
    /// Its accessors decide.
    #[default]
    Unstated,
    /// In a property of another name and type, as for a property wrapper.
    Wrapped,
    /// Like `Wrapped`, for `lazy`.
    Lazy,
    /// In a field of its own: `@_hasStorage`.
    Stored,
    /// Outside the instance: `static` or `@NSManaged`.
    Elsewhere,
}

#[derive(Default)]
pub(super) struct Modifiers {
    pub traits: DeclTraits,
    pub has_access_level: bool,
    pub storage: Storage,
    /// `weak` or `unowned`.
    pub reference: Option<Wrapper>,
    pub indirect: bool,
    /// `@available(*, unavailable)`.
    pub unavailable: bool,
}

impl Modifiers {
    pub fn read(s: &mut Scanner<'_>) -> Result<Self> {
        let mut modifiers = Self::default();
        loop {
            if s.eat(b'@') {
                modifiers.attribute(s)?;
            } else if !modifiers.modifier(s)? {
                return Ok(modifiers);
            }
        }
    }

    fn attribute(&mut self, s: &mut Scanner<'_>) -> Result<()> {
        let mut name = s.identifier()?;
        while s.touches(b'.') {
            s.pos += 1;
            name = s.identifier()?;
        }
        if s.touches(b'<') {
            s.balanced()?;
        }
        let arguments = if s.peek() == b'(' { s.balanced()? } else { "" };
        match name {
            "frozen" | "_frozen" | "_fixed_layout" => self.traits |= DeclTraits::FROZEN,
            "usableFromInline" => self.traits |= DeclTraits::PUBLIC,
            "objc" => self.traits |= DeclTraits::OBJC,
            "_rawLayout" => self.traits |= DeclTraits::RAW_LAYOUT,
            "_marker" => self.traits |= DeclTraits::MARKER,
            "_eagerMove" => self.traits |= DeclTraits::EAGER_MOVE,
            "_hasStorage" | "sil_stored" => self.store(Storage::Stored),
            "NSManaged" => self.store(Storage::Elsewhere),
            "available" => self.unavailable |= arguments.starts_with("(*, unavailable"),
            _ if name.trim_start_matches('_').starts_with(char::is_uppercase)
                && !PLAIN_ATTRIBUTES.contains(&name) =>
            {
                self.store(Storage::Wrapped);
            }
            _ => {}
        }
        Ok(())
    }

    fn store(&mut self, storage: Storage) {
        self.storage = self.storage.max(storage);
    }

    fn modifier(&mut self, s: &mut Scanner<'_>) -> Result<bool> {
        let mut ahead = s.clone();
        let word = ahead.word().unwrap_or_default();
        let has_argument = ahead.peek() == b'(';
        match word {
            // `private(set)` says nothing about who sees the declaration.
            _ if let Some(traits) = access_level(word) => {
                if !has_argument {
                    self.traits |= traits;
                    self.has_access_level = true;
                }
            }
            "final" => self.traits |= DeclTraits::FINAL,
            "dynamic" => self.traits |= DeclTraits::DYNAMIC,
            "static" => {
                self.traits |= DeclTraits::FINAL;
                self.store(Storage::Elsewhere);
            }
            "class" if starts_member(ahead.peek_word()) => self.store(Storage::Elsewhere),
            "lazy" => self.store(Storage::Lazy),
            "indirect" => self.indirect = true,
            "weak" => self.reference = Some(Wrapper::Weak),
            "unowned" if ahead.rest().starts_with("(unsafe") => {
                self.reference = Some(Wrapper::Unmanaged)
            }
            "unowned" => self.reference = Some(Wrapper::Unowned),
            _ if is_plain_modifier(word) => {}
            _ => return Ok(false),
        }
        if has_argument {
            ahead.balanced()?;
        }
        *s = ahead;
        Ok(true)
    }
}

fn access_level(word: &str) -> Option<DeclTraits> {
    match word {
        "open" => Some(DeclTraits::PUBLIC | DeclTraits::OPEN),
        "public" | "package" => Some(DeclTraits::PUBLIC),
        "internal" => Some(DeclTraits::empty()),
        "private" | "fileprivate" => Some(DeclTraits::PRIVATE),
        _ => None,
    }
}

/// Whether `word` makes the `class` before it a modifier.
fn starts_member(word: &str) -> bool {
    matches!(word, "func" | "var" | "let" | "subscript" | "final" | "dynamic")
        || access_level(word).is_some()
        || is_plain_modifier(word)
}

fn is_plain_modifier(word: &str) -> bool {
    matches!(
        word,
        "mutating"
            | "nonmutating"
            | "override"
            | "required"
            | "convenience"
            | "optional"
            | "prefix"
            | "postfix"
            | "infix"
            | "__consuming"
            | "consuming"
            | "borrowing"
            | "nonisolated"
            | "isolated"
            | "distributed"
            | "async"
            | "_const"
            | "_local"
            | "_resultDependsOnSelf"
    )
}
