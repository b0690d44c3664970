//! The names that SIL can spell.

use super::error::{Misuse, Result};
use super::{MODULE_NAME, ModuleBuilder};

/// Swift's keywords, which a field or case spells in backticks.
const KEYWORDS: &str = "Any Protocol Self Type any as associatedtype async await break case catch \
    class continue default defer deinit do each else enum extension fallthrough false fileprivate \
    for func guard if import in indirect init inout internal is let nil operator precedencegroup \
    private protocol public repeat rethrows return self sil some static struct subscript super \
    switch throw throws true try typealias undef var where while";

/// The names of types and modules that the printed module relies on.
const RESERVED: &str = "AnyObject Builtin Copyable Escapable Never Optional Pack Swift Void \
    borrowing consuming isolated sending";

fn lists(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

pub(super) fn is_keyword(name: &str) -> bool {
    lists(KEYWORDS, name)
}

fn is_reserved(name: &str) -> bool {
    is_keyword(name) || lists(RESERVED, name) || name == MODULE_NAME
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[track_caller]
fn check(name: &str, is_allowed: impl Fn(char) -> bool) -> Result<()> {
    let starts_well = name.starts_with(|first: char| !first.is_numeric());
    match starts_well && name != "_" && name.chars().all(is_allowed) {
        true => Ok(()),
        false => Misuse::InvalidName(name.to_owned()).here(),
    }
}

/// Checks the name of a function or global.
#[track_caller]
pub(super) fn check_symbol(name: &str) -> Result<()> {
    check(name, |c| is_word(c) || c == '$')
}

/// Checks the name of a field, case or method.
#[track_caller]
pub(super) fn check_member(name: &str) -> Result<()> {
    check(name, is_word)
}

#[track_caller]
pub(super) fn check_type_name(name: &str) -> Result<()> {
    check(name, |c| is_word(c) && !is_reserved(name))
}

/// `text` with whatever a name cannot hold replaced.
pub(super) fn sanitized(text: &str) -> String {
    let name: String = text.chars().map(|c| if is_word(c) { c } else { '_' }).collect();
    let is_fit = name.starts_with(char::is_alphabetic) && !is_reserved(&name);
    if is_fit { name } else { format!("x_{name}") }
}

impl ModuleBuilder {
    /// A valid name like `text`, which no type, function or global has, and which no earlier call
    /// has given. Use it for names from the source, and for lambdas.
    pub fn unique_name(&mut self, text: &str) -> String {
        let (stem, module) = (sanitized(text), &self.module);
        let is_taken = |name: &str| {
            module.cx.find_name(name).is_some_and(|name| {
                module.find_function(name).is_some()
                    || module.find_global(name).is_some()
                    || module.decls().find(None, name).is_some()
            })
        };
        self.names.fresh(stem, is_taken)
    }
}

/// Hands out names that differ from each other.
#[derive(Default)]
pub(super) struct NameSupply(hashbrown::HashMap<String, u32>);

impl NameSupply {
    /// `stem`, with a number after it if need be.
    pub fn fresh(&mut self, stem: String, is_taken: impl Fn(&str) -> bool) -> String {
        let mut name = stem.clone();
        while self.0.contains_key(&name) || is_taken(&name) {
            let count = self.0.entry_ref(stem.as_str()).or_insert(1);
            *count += 1;
            name = format!("{stem}_{count}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
