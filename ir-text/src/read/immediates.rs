//! Reads the fields of instructions that are neither values nor blocks.

use ir_core::inst::field::ImmKind;
use ir_core::inst::{Binding, DebugOperand, Quoting};
use ir_core::{
    BuiltinName, DebugInfo, DebugVariable, Imm, Integer, Location, Member, MemberRef, Name,
    ScopeId, TypedSymbol, Written,
};
use num_bigint::BigInt;

use super::item::Reader;
use crate::scanner::{Result, SyntaxError, is_word_byte, word_bytes};

/// How many digits an integer literal may have. Converting one takes quadratic time.
const MAX_DIGITS: usize = 20_000;

pub(super) fn is_symbol_byte(byte: u8) -> bool {
    is_word_byte(byte) || byte == b'.'
}

impl<'a> Reader<'a> {
    pub(super) fn immediate(&mut self, kind: ImmKind) -> Result<Imm> {
        Ok(match kind {
            ImmKind::Lowered => Imm::Type(self.types.sil_type(&mut self.scanner)?),
            ImmKind::Formal => Imm::Formal(self.types.formal_type(&mut self.scanner)?),
            ImmKind::Substitutions => {
                Imm::Substitutions(self.types.substitutions(&mut self.scanner)?)
            }
            ImmKind::Symbol => Imm::Symbol(self.symbol()?),
            ImmKind::Property => Imm::Member(self.property()?),
            ImmKind::Method => Imm::Member(self.method()?),
            ImmKind::Int => Imm::Integer(self.integer()?),
            ImmKind::Index => Imm::Index(self.scanner.number()?),
            ImmKind::Quoted => Imm::String(self.string()?),
            ImmKind::Word => {
                let word = self
                    .scanner
                    .word()
                    .ok_or_else(|| self.scanner.expected("a word or a number"))?;
                Imm::Words(self.types.name(word))
            }
            ImmKind::Indices => {
                let start = self.offset();
                while self.scanner.word().is_some() {}
                Imm::Words(self.one_line(&self.text[start..self.scanner.pos]))
            }
            ImmKind::BuiltinId => {
                let (text, cx) = (self.scanner.string()?, self.cx);
                Imm::Builtin(
                    *self.builtins.entry(text).or_insert_with(|| BuiltinName::new(text, cx)),
                )
            }
            ImmKind::Kind => {
                self.scanner.expect(b'@')?;
                Imm::Ownership(self.ownership()?)
            }
            ImmKind::Signature => {
                let (generics, text) = self.types.generics(&mut self.scanner)?;
                Imm::Signature(generics, text)
            }
            ImmKind::Variable => Imm::Variable(self.cx.variable(self.variable()?)),
            ImmKind::Pattern => Imm::KeyPath(self.cx.key_path(self.key_path()?)),
            // These are read with the operands or successors that go with them.
            ImmKind::TailTypes | ImmKind::Cases => Imm::Absent,
        })
    }

    /// Interns `text` with each run of white space made one space.
    pub(super) fn one_line(&mut self, text: &'a str) -> Name {
        if text.contains(['\n', '\t']) || text.contains("  ") || text.ends_with(' ') {
            return self.cx.name(&text.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        self.types.name(text)
    }

    /// Skips `, word`, if that comes next.
    #[inline]
    pub(super) fn eat_clause(&mut self, word: &str) -> bool {
        if self.scanner.peek() != b',' {
            return false;
        }
        let start = self.scanner.pos;
        let found = self.scanner.eat(b',') && self.scanner.eat_word(word);
        if !found {
            self.scanner.pos = start;
        }
        found
    }

    pub(super) fn string(&mut self) -> Result<Name> {
        let text = self.scanner.string()?;
        Ok(self.types.name(text))
    }

    /// Takes the [symbol bytes](is_symbol_byte) right at the scanner.
    fn symbol_here(&mut self) -> &'a str {
        self.scanner.take_until(|window| !(word_bytes(window) | window.has(0, b'.')))
    }

    pub(super) fn symbol(&mut self) -> Result<Name> {
        let name = if self.scanner.eat(b'@') { self.symbol_here() } else { "" };
        if name.is_empty() {
            return Err(self.scanner.expected("a name, such as `@main`"));
        }
        // Most are read once or twice, so the thread's own table would only cost.
        Ok(self.cx.name(name))
    }

    pub(super) fn typed_symbol(&mut self) -> Result<TypedSymbol> {
        let name = self.symbol()?;
        self.scanner.expect(b':')?;
        Ok(TypedSymbol { name, ty: self.types.sil_type(&mut self.scanner)? })
    }

    fn integer(&mut self) -> Result<Integer> {
        let start = self.offset();
        let negative = self.scanner.eat(b'-');
        let word = self.scanner.word().unwrap_or("");
        if let Ok(small) = self.text[start..self.scanner.pos].parse() {
            return Ok(Integer::Small(small));
        }
        if word.len() > MAX_DIGITS {
            return Err(SyntaxError::new(
                start,
                format!("an integer may have at most {MAX_DIGITS} digits"),
            ));
        }
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| Some((word.strip_prefix(prefix)?, radix)));
        let (digits, radix) = prefixed.unwrap_or((word, 10));
        let Some(magnitude) = BigInt::parse_bytes(digits.as_bytes(), radix) else {
            self.scanner.pos = start;
            return Err(self.scanner.expected("an integer"));
        };
        Ok(Integer::from_big(&if negative { -magnitude } else { magnitude }, self.cx))
    }

    /// Reads `#Type.member!kind`, and gives the text after the `#`.
    pub(super) fn member_path(&mut self) -> Result<&'a str> {
        self.scanner.expect(b'#')?;
        let start = self.scanner.pos;
        loop {
            match self.scanner.next_byte() {
                b'"' => _ = self.scanner.string()?,
                b'`' => _ = self.scanner.identifier()?,
                b'!' => self.scanner.pos += 1,
                // A local type stands in a context without a name: `<abstract function>`.
                b'<' if self.text[..self.scanner.pos].ends_with(['#', '>']) => {
                    _ = self.scanner.balanced()?
                }
                // A derivative names its signature.
                b'<' if self.text[..self.scanner.pos].ends_with('.') => {
                    _ = self.types.generics(&mut self.scanner)?
                }
                byte if is_symbol_byte(byte) => _ = self.symbol_here(),
                _ if self.scanner.pos == start => {
                    return Err(self.scanner.expected("the name of a member"));
                }
                _ => return Ok(&self.text[start..self.scanner.pos]),
            }
        }
    }

    pub(super) fn intern_member(&mut self, path: &'a str, signature: Option<Written>) -> Member {
        let cx = self.cx;
        *self.members.entry((path, signature)).or_insert_with(|| {
            let after_quotes = path.rfind(['"', '`']).map_or(0, |quote| quote + 1);
            let (path, kind) = path[after_quotes..].find('!').map_or((path, None), |bang| {
                (&path[..after_quotes + bang], Some(&path[after_quotes + bang + 1..]))
            });
            let quoted = [('"', Quoting::Double), ('`', Quoting::Backticks)].into_iter().find_map(
                |(quote, quoting)| {
                    let (owner, name) = path.strip_suffix(quote)?.rsplit_once(quote)?;
                    Some((owner.strip_suffix('.'), name, quoting))
                },
            );
            let plain = || {
                path.rsplit_once('.').map_or((None, path, Quoting::None), |(owner, name)| {
                    (Some(owner), name, Quoting::None)
                })
            };
            let (owner, name, quoting) = quoted.unwrap_or_else(plain);
            cx.member(MemberRef {
                owner: owner.map(|owner| cx.name(owner)),
                name: cx.name(name),
                quoting,
                kind: kind.map(|kind| cx.name(kind)),
                signature,
            })
        })
    }

    pub(super) fn property(&mut self) -> Result<Member> {
        let path = self.member_path()?;
        Ok(self.intern_member(path, None))
    }

    /// Reads a member and, unless a `$` type follows the colon, its signature.
    pub(super) fn method(&mut self) -> Result<Member> {
        let path = self.member_path()?;
        let start = self.scanner.pos;
        let signature = if self.scanner.eat(b':') && self.scanner.peek() != b'$' {
            Some(self.types.formal_type(&mut self.scanner)?)
        } else {
            self.scanner.pos = start;
            None
        };
        Ok(self.intern_member(path, signature))
    }

    /// Reads what follows `loc`.
    pub(super) fn location(&mut self) -> Result<Location> {
        let (implicit, file) = (self.scanner.eat(b'*'), self.string()?);
        let mut number = || self.scanner.expect(b':').and_then(|()| self.scanner.number());
        Ok(Location { file, line: number()?, column: number()?, implicit })
    }

    pub(super) fn debug_info(&mut self) -> Result<DebugInfo> {
        let location = if self.eat_clause("loc") { Some(self.location()?) } else { None };
        let scope =
            if self.eat_clause("scope") { Some(ScopeId(self.scanner.number()?)) } else { None };
        Ok(DebugInfo { location, scope })
    }

    pub(super) fn at_variable(&mut self) -> bool {
        self.scanner.peek() == b'('
            || matches!(
                self.scanner.peek_word(),
                "let" | "var" | "name" | "argno" | "implicit" | "type" | "expr"
            )
    }

    fn variable(&mut self) -> Result<DebugVariable> {
        let mut variable = DebugVariable::default();
        loop {
            let parenthesized = self.scanner.eat(b'(');
            match self.scanner.word().unwrap_or("") {
                "name" => variable.name = Some(self.string()?),
                "argno" => variable.argument = Some(self.scanner.number()?),
                "implicit" => variable.implicit = true,
                "type" => variable.ty = Some(self.types.sil_type(&mut self.scanner)?),
                "expr" => variable.expression = self.debug_expression()?,
                word => variable.binding = Binding::from_keyword(word),
            }
            if parenthesized {
                variable.declared = Some(self.debug_info()?);
                self.scanner.expect(b')')?;
            }
            let before_comma = self.scanner.pos;
            if !(self.scanner.eat(b',') && self.at_variable()) {
                self.scanner.pos = before_comma;
                return Ok(variable);
            }
        }
    }

    fn debug_expression(&mut self) -> Result<Vec<DebugOperand>> {
        let mut operands = Vec::new();
        while operands.is_empty() || self.scanner.eat(b':') {
            operands.push(match self.scanner.peek() {
                b'#' => DebugOperand::Member(self.property()?),
                b'$' => DebugOperand::Type(self.types.sil_type(&mut self.scanner)?),
                b'-' | b'0'..=b'9' => DebugOperand::Integer(self.integer()?),
                _ => {
                    let operator = self.scanner.identifier()?;
                    DebugOperand::Operator(self.types.name(operator))
                }
            });
        }
        Ok(operands)
    }
}
