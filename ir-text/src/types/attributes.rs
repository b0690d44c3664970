//! The attributes and specifiers that stand before a type.

use ir_core::types::{
    Convention, Coroutine, FunctionTraits, MetatypeRepr, Representation, Wrapper,
};
use ir_core::{GenericsId, Name, nearest_name};

use super::TypeReader;
use crate::scanner::{Result, Scanner, SyntaxError};

/// Attributes that are part of the name of an archetype, and so are read with it.
const ARCHETYPES: [&str; 3] = ["opened", "pack_element", "_opaqueReturnTypeOf"];
/// Attributes of a parameter or result that are kept as text.
const OF_PARAMETERS: [&str; 11] = [
    "autoclosure",
    "escaping",
    "sil_isolated",
    "sil_sending",
    "sil_transferring",
    "sil_implicit_leading_param",
    "noDerivative",
    "lifetime",
    "_lifetime",
    "_inherit",
    "_scope",
];
/// Attributes of a function type that are kept as text.
const OF_FUNCTIONS: [&str; 6] =
    ["differentiable", "isolated", "unimplementable", "concurrent", "execution", "caller_isolated"];
/// Attributes that make no difference to a type in SIL.
const IGNORED: [&str; 8] = [
    "unchecked",
    "preconcurrency",
    "retroactive",
    "unsafe",
    "safe",
    "indirect",
    "captures_generics",
    "noImplicitCopy",
];

/// What an entry after `->` is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Result,
    Yield,
    Error,
}

/// What attributes say about a type as a parameter or result.
#[derive(Default)]
pub(super) struct Passing {
    pub convention: Option<Convention>,
    pub role: Role,
    /// Whether the convention or role is one that only SIL can spell.
    pub is_lowered: bool,
    pub annotations: Vec<Name>,
}

/// What attributes say about a function type.
#[derive(Default)]
pub(super) struct FunctionAttributes {
    pub repr: Option<Representation>,
    pub callee: Option<Convention>,
    pub coroutine: Option<Coroutine>,
    pub traits: FunctionTraits,
    pub annotations: Vec<Name>,
    pub generics: Option<GenericsId>,
    pub pattern: Option<GenericsId>,
}

/// Everything before a type, sorted by what it applies to.
#[derive(Default)]
pub(super) struct Attributes {
    pub passing: Passing,
    pub function: FunctionAttributes,
    pub metatype: Option<MetatypeRepr>,
    /// Outermost first.
    pub wrappers: Vec<Wrapper>,
    pub direct_pack: bool,
}

impl<'a> TypeReader<'a> {
    /// Reads attributes, specifiers and generic signatures, up to the type that they apply to.
    pub(super) fn attributes(&mut self, s: &mut Scanner<'a>) -> Result<Attributes> {
        let mut found = Attributes::default();
        loop {
            match s.peek() {
                b'@' if self.attribute(s, &mut found)? => {}
                b'<' if found.function.generics.is_none() => {
                    let generics = Some(self.leading_signature(s)?);
                    // `<A> in (A) -> () for <Int>` is how `@substituted` was first spelled.
                    if s.eat_word("in") {
                        found.function.pattern = generics;
                    } else {
                        found.function.generics = generics;
                    }
                }
                b'_' | b'a'..=b'z' if self.specifier(s, &mut found)? => {}
                _ => return Ok(found),
            }
        }
    }

    fn specifier(&mut self, s: &mut Scanner<'a>, found: &mut Attributes) -> Result<bool> {
        let mut ahead = s.clone();
        let word = ahead.word_here();
        if matches!(ahead.peek(), b',' | b')' | b'>' | b'.' | b'<' | b':' | 0) {
            return Ok(false);
        }
        match word {
            "inout" => found.passing.convention = Some(Convention::Inout),
            "__owned" | "consuming" => found.passing.convention = Some(Convention::Owned),
            "__shared" | "borrowing" | "_const" => {}
            "sending" | "transferring" | "isolated" => {
                found.passing.annotations.push(self.name(word))
            }
            "nonisolated" | "dependsOn" => skip_arguments(&mut ahead)?,
            _ => return Ok(false),
        }
        *s = ahead;
        Ok(true)
    }

    /// Reads the attribute at `@`, unless it belongs to an archetype.
    fn attribute(&mut self, s: &mut Scanner<'a>, found: &mut Attributes) -> Result<bool> {
        let start = s.pos;
        s.pos += 1;
        let word = s.identifier()?;
        let Attributes { passing, function, .. } = found;
        let mut pass = |role: Option<Role>, convention: Option<Convention>| {
            passing.role = role.unwrap_or(passing.role);
            passing.convention = convention.or(passing.convention);
            passing.is_lowered = true;
        };
        match word {
            "convention" => function.repr = self.convention(s)?,
            "substituted" => function.pattern = Some(self.leading_signature(s)?),
            "yields" => pass(Some(Role::Yield), None),
            "error" => pass(Some(Role::Error), Some(Convention::Owned)),
            "error_indirect" => pass(Some(Role::Error), Some(Convention::Out)),
            "error_unowned" => pass(Some(Role::Error), Some(Convention::Unowned)),
            "direct" => found.direct_pack = true,
            _ if let Some(convention) = Convention::from_keyword(word) => {
                pass(None, Some(convention))
            }
            _ if let Some(repr) = MetatypeRepr::from_keyword(word) => found.metatype = Some(repr),
            _ if let Some(callee) =
                word.strip_prefix("callee_").and_then(Convention::from_keyword) =>
            {
                function.callee = Some(callee);
            }
            _ if let Some(&(_, flag)) =
                FunctionTraits::WORDS.iter().find(|(known, _)| *known == word) =>
            {
                function.traits |= flag;
            }
            _ if let Some(kind) = Coroutine::from_keyword(word) => function.coroutine = Some(kind),
            _ if let Some(wrapper) = Wrapper::from_keyword(word) => {
                self.check_nesting(s, found.wrappers.len() + 1)?;
                found.wrappers.push(wrapper);
            }
            _ if ARCHETYPES.contains(&word) => {
                s.pos = start;
                return Ok(false);
            }
            _ if IGNORED.contains(&word) => {}
            _ if OF_PARAMETERS.contains(&word) => {
                passing.annotations.push(self.annotation(s, start)?)
            }
            // Global actors and result builders are types, and underscored attributes come and go.
            _ if OF_FUNCTIONS.contains(&word)
                || s.touches(b'.')
                || word.starts_with(|c: char| !c.is_lowercase()) =>
            {
                function.annotations.push(self.annotation(s, start)?);
            }
            _ => return Err(unknown_attribute(word, start)),
        }
        Ok(true)
    }

    /// The text of the attribute at `start`, whose first word has been read.
    fn annotation(&mut self, s: &mut Scanner<'a>, start: usize) -> Result<Name> {
        while s.touches(b'.') {
            s.pos += 1;
            s.identifier()?;
        }
        if s.touches(b'<') {
            s.balanced()?;
        }
        skip_arguments(s)?;
        Ok(self.spelling(s, start))
    }

    /// The `(thin)` of `@convention(thin)`; nothing for the default convention.
    fn convention(&mut self, s: &mut Scanner<'a>) -> Result<Option<Representation>> {
        s.expect(b'(')?;
        let start = s.token_start();
        let repr = match s.identifier()? {
            "swift" | "thick" => None,
            "thin" => Some(Representation::Thin),
            "method" => Some(Representation::Method),
            "c" => Some(Representation::C),
            "block" => Some(Representation::Block),
            "objc_method" => Some(Representation::ObjCMethod),
            "witness_method" => {
                s.expect(b':')?;
                let start = s.token_start();
                self.declared_type(s)?;
                Some(Representation::WitnessMethod(self.spelling(s, start)))
            }
            word if matches!(word, "closure" | "cxx_method")
                || word.starts_with("keypath_accessor_") =>
            {
                Some(Representation::Other(self.name(word)))
            }
            word => return Err(SyntaxError::new(start, format!("unknown convention `{word}`"))),
        };
        if s.eat(b',') {
            s.expect_word("cType")?;
            s.expect(b':')?;
            s.string()?;
        }
        s.expect(b')')?;
        Ok(repr)
    }
}

/// Skips a group in parentheses that follows without a space.
pub(super) fn skip_arguments(s: &mut Scanner<'_>) -> Result<()> {
    if s.touches(b'(') {
        s.balanced()?;
    }
    Ok(())
}

fn unknown_attribute(word: &str, offset: usize) -> SyntaxError {
    let known = (Convention::ALL.iter().map(|convention| convention.keyword()))
        .chain(MetatypeRepr::ALL.iter().map(|repr| repr.keyword()))
        .chain(Coroutine::ALL.iter().map(|kind| kind.keyword()))
        .chain(Wrapper::ALL.iter().map(|wrapper| wrapper.keyword()))
        .chain(FunctionTraits::WORDS.map(|(word, _)| word))
        .chain([
            "convention",
            "substituted",
            "yields",
            "error",
            "callee_guaranteed",
            "callee_owned",
        ])
        .chain(ARCHETYPES);
    let error = SyntaxError::new(offset, format!("unknown type attribute `@{word}`"));
    match nearest_name(word, known) {
        Some(nearest) => error.with_help(format!("did you mean `@{nearest}`?")),
        None => error,
    }
}
