//! Reads the entities at the top level of one chunk.

use std::ops::Range;

use hashbrown::HashMap;
use ir_core::{
    Attribute, BuiltinName, Context, DebugScope, Function, FunctionFlag, FunctionHeader, Global,
    Item, Linkage, Member, Name, ScopeId, ScopeParent, Stage, Verbatim, Written,
};
use smallvec::SmallVec;

use super::ReadOptions;
use super::body::Tables;
use super::evidence::Observations;
use super::lines::Lines;
use super::signs::DialectSigns;
use super::split::KEYWORDS;
use crate::scanner::{Result, Scanner, SyntaxError};
use crate::swift::{Declarations, parse_declarations};
use crate::types::TypeReader;

/// One entity, with its types still as spelled.
pub(super) enum Piece {
    Stage(Stage, usize),
    Swift(String, Option<Box<Declarations>>),
    Function(FunctionHeader, Option<Body>),
    Global(Box<Global>, usize),
    Item(Item),
    /// A syntax error, and the function that it is in.
    Error(SyntaxError, Option<Name>),
    /// The unknown instruction for which a function is kept as text.
    Unchecked(SyntaxError, Name),
}

/// The pieces of a chunk, which is mostly one entity.
pub(super) type PieceList = SmallVec<[Piece; 1]>;

/// The body of a function, and what it shows of undeclared types once it is resolved.
pub(super) struct Body {
    pub function: Box<Function>,
    pub observations: Option<Box<Observations>>,
}

/// Reads chunks, one after the other, on one thread.
pub(super) struct Reader<'a> {
    pub cx: &'a Context,
    pub text: &'a str,
    pub options: &'a ReadOptions,
    pub scanner: Scanner<'a>,
    /// The end of the current chunk.
    pub end: usize,
    pub types: TypeReader<'a>,
    pub members: HashMap<(&'a str, Option<Written>), Member>,
    pub builtins: HashMap<&'a str, BuiltinName>,
    pub lines: Lines,
    pub tables: Tables,
    pub signs: DialectSigns,
    pub pieces: PieceList,
    /// The function being read.
    pub function: Option<Name>,
}

impl<'a> Reader<'a> {
    pub fn new(cx: &'a Context, text: &'a str, options: &'a ReadOptions) -> Self {
        Self {
            cx,
            text,
            options,
            scanner: Scanner::new(text, 0, 0),
            end: 0,
            types: TypeReader::for_text(cx, text.len() / rayon::current_num_threads()),
            members: HashMap::new(),
            builtins: HashMap::new(),
            lines: Lines::new(text.len()),
            tables: Tables::default(),
            signs: DialectSigns::default(),
            pieces: PieceList::new(),
            function: None,
        }
    }

    /// The signs in the instructions and in the types so far.
    pub fn all_signs(&self) -> DialectSigns {
        DialectSigns { swift_5: self.signs.swift_5 || self.types.saw_swift5, ..self.signs }
    }

    /// Reads a chunk up to its end or its first error.
    pub fn chunk(&mut self, chunk: Range<usize>) -> PieceList {
        (self.scanner, self.end) = (Scanner::new(self.text, chunk.start, chunk.end), chunk.end);
        while !self.scanner.at_end() {
            self.function = None;
            match self.entity() {
                Ok(piece) => self.pieces.push(piece),
                Err(error) => {
                    self.pieces.push(Piece::Error(error, self.function));
                    break;
                }
            }
        }
        std::mem::take(&mut self.pieces)
    }

    /// The offset of the next token.
    #[inline]
    pub fn offset(&mut self) -> usize {
        self.scanner.skip_trivia();
        self.scanner.pos
    }

    fn entity(&mut self) -> Result<Piece> {
        let start = self.offset();
        let keyword = self.scanner.peek_word();
        if !KEYWORDS.contains(&keyword) {
            return self.swift(start, keyword);
        }
        self.scanner.word();
        let offset = Some(start as u32);
        Ok(match keyword {
            "sil" => self.function(start)?,
            "sil_stage" => Piece::Stage(
                self.keyword(Stage::from_keyword, "`raw`, `canonical` or `lowered`")?,
                start,
            ),
            "sil_global" => Piece::Global(Box::new(self.global()?), start),
            "sil_scope" => Piece::Item(Item::Scope(self.scope()?)),
            "sil_vtable" => Piece::Item(Item::VTable(Box::new(self.vtable(offset)?))),
            "sil_witness_table" => {
                Piece::Item(Item::WitnessTable(Box::new(self.witness_table(offset)?)))
            }
            "sil_default_witness_table" => {
                Piece::Item(Item::WitnessTable(Box::new(self.default_witness_table(offset)?)))
            }
            "sil_moveonlydeinit" => Piece::Item(Item::Deinit(self.deinit_table(offset)?)),
            _ => {
                let end = self.skip_line()?;
                Piece::Item(Item::Verbatim(self.verbatim(start..end)))
            }
        })
    }

    fn swift(&mut self, start: usize, first_word: &str) -> Result<Piece> {
        if first_word.starts_with("sil_") {
            let error = self.scanner.error(format!("unknown kind of entity `{first_word}`"));
            return Err(suggest(error, first_word, KEYWORDS));
        }
        let declarations = parse_declarations(&mut self.scanner, &mut self.types)?;
        if self.scanner.pos == start {
            return Err(self.scanner.expected("a function, a table or a declaration"));
        }
        // The comments at the end belong to whatever comes next.
        let mut text = self.text[start..self.scanner.pos].trim_end();
        while let Some((before, _)) = text
            .rsplit_once('\n')
            .filter(|(_, last)| last.trim_start().starts_with("//") && !last.contains("*/"))
        {
            text = before.trim_end();
        }
        Ok(Piece::Swift(text.to_owned(), Some(Box::new(declarations))))
    }

    /// The next word as one of a fixed set.
    pub fn keyword<T>(
        &mut self,
        parse: impl FnOnce(&str) -> Option<T>,
        expected: &str,
    ) -> Result<T> {
        self.optional_keyword(parse).ok_or_else(|| self.scanner.expected(expected))
    }

    pub fn optional_keyword<T>(&mut self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = parse(self.scanner.peek_word())?;
        self.scanner.word();
        Some(value)
    }

    /// Skips to the end of the line, and of the brackets that open on it or start the next one.
    /// Gives the end of the last token.
    pub fn skip_line(&mut self) -> Result<usize> {
        loop {
            let (end, new_line) = (self.scanner.pos, self.scanner.on_new_line());
            match self.scanner.peek() {
                b'(' | b'[' | b'{' => _ = self.scanner.balanced()?,
                _ if new_line || self.scanner.at_end() => return Ok(end),
                b')' | b']' | b'}' => return Ok(end),
                b'"' => _ = self.scanner.string()?,
                _ if self.scanner.word().is_some() => {}
                _ => self.scanner.pos += 1,
            }
        }
    }

    /// The text of `span`, with everything in it that could name a function.
    pub fn verbatim(&mut self, span: Range<usize>) -> Verbatim {
        let text = &self.text[span];
        let strings = text.split('"').skip(1).step_by(2);
        let symbols = text.split('@').skip(1).map(|rest| {
            rest.split(|c: char| c.is_ascii() && !super::immediates::is_symbol_byte(c as u8))
                .next()
                .unwrap_or(rest)
        });
        Verbatim {
            text: text.to_owned(),
            functions: strings.chain(symbols).map(|name| self.types.name(name)).collect(),
        }
    }

    pub fn modifiers(&mut self) -> Result<(Option<Linkage>, Vec<Attribute>)> {
        let linkage = self.optional_keyword(Linkage::from_keyword);
        let mut attributes = SmallVec::<[_; 8]>::new();
        while self.scanner.peek() == b'[' {
            let start = self.scanner.pos + 1;
            let mut ahead = Scanner::new(self.text, start, self.end);
            let flag = ahead.word().and_then(FunctionFlag::from_keyword);
            attributes.push(match flag.filter(|_| ahead.eat(b']')) {
                Some(flag) => {
                    self.scanner = ahead;
                    Attribute::Flag(flag)
                }
                None => self.attribute_with_text(start)?,
            });
        }
        self.signs.swift_5 |= attributes.contains(&Attribute::Flag(FunctionFlag::Serializable));
        Ok((linkage, attributes.drain(..).collect()))
    }

    /// Reads the attribute whose contents begin at `start`, and which is no flag.
    fn attribute_with_text(&mut self, start: usize) -> Result<Attribute> {
        let group = self.scanner.balanced()?;
        let rest = group[1..group.len() - 1].trim().strip_prefix("_semantics");
        Ok(match rest.and_then(|rest| rest.trim_start().strip_prefix('"')?.strip_suffix('"')) {
            Some(name) => Attribute::Semantics(self.types.name(name)),
            None => Attribute::Other(self.verbatim(start..self.scanner.pos - 1).into()),
        })
    }

    fn global(&mut self) -> Result<Global> {
        let (linkage, attributes) = self.modifiers()?;
        let symbol = self.typed_symbol()?;
        let initializer = if self.scanner.eat(b'=') {
            Some(Box::new(self.initializer(symbol.name)?))
        } else {
            None
        };
        Ok(Global { name: symbol.name, linkage, attributes, ty: symbol.ty, initializer })
    }

    fn scope(&mut self) -> Result<DebugScope> {
        let id = ScopeId(self.scanner.number()?);
        self.scanner.expect(b'{')?;
        let location = if self.scanner.eat_word("loc") { Some(self.location()?) } else { None };
        self.scanner.expect_word("parent")?;
        let parent = match self.scanner.peek() {
            b'@' => ScopeParent::Function(self.typed_symbol()?),
            _ => ScopeParent::Scope(ScopeId(self.scanner.number()?)),
        };
        let inlined_at = if self.scanner.eat_word("inlined_at") {
            Some(ScopeId(self.scanner.number()?))
        } else {
            None
        };
        self.scanner.expect(b'}')?;
        Ok(DebugScope { id, location, parent, inlined_at })
    }
}

/// Adds the nearest of the `known` words to an error about `word`.
pub(super) fn suggest<'k>(
    error: SyntaxError,
    word: &str,
    known: impl IntoIterator<Item = &'k str>,
) -> SyntaxError {
    match ir_core::nearest_name(word, known) {
        Some(nearest) => error.with_help(format!("did you mean `{nearest}`?")),
        None => error,
    }
}
