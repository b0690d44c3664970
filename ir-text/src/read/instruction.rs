//! Reads the fields of an instruction by following the syntax of its row.

use ir_core::inst::field::ImmKind;
use ir_core::inst::syntax::{Annotation, ListStyle, Piece};
use ir_core::{Flag, Flags, Imm, Opcode, TypeList, Written};

use super::body::BodyReader;
use super::item::suggest;
use crate::scanner::{Result, Scanner};

fn eat_token(scanner: &mut Scanner<'_>, token: &str) -> bool {
    match token.as_bytes() {
        &[punctuation] if !punctuation.is_ascii_alphanumeric() => scanner.eat(punctuation),
        _ => scanner.eat_word(token),
    }
}

impl BodyReader<'_, '_> {
    /// Reads all that follows the mnemonic into `spec`, up to the location and scope.
    pub(super) fn fields(&mut self, opcode: Opcode) -> Result<()> {
        let spec = &mut self.spec;
        (spec.opcode, spec.flags) = (opcode, Flags::default());
        spec.operands.clear();
        spec.edges.clear();
        spec.imms.clear();
        spec.imms.resize(opcode.row().imm_count, Imm::Absent);
        self.annotations.clear();
        self.pieces(opcode.syntax())?;
        if self.reader.eat_clause("forwarding") {
            self.reader.scanner.expect(b':')?;
            self.reader.scanner.expect(b'@')?;
            self.spec.flags.ownership = Some(self.reader.ownership()?);
        }
        Ok(())
    }

    fn pieces(&mut self, pieces: &[Piece]) -> Result<()> {
        for piece in pieces {
            match *piece {
                Piece::Text(_, ref tokens) => {
                    if let Some(missing) =
                        tokens.iter().find(|token| !eat_token(&mut self.reader.scanner, token))
                    {
                        return Err(self.misfit(&format!("`{missing}`")));
                    }
                }
                Piece::Flags(ref allowed) => self.flags(allowed)?,
                Piece::Choice(ref allowed) => {
                    let Some(flag) = self.reader.optional_keyword(|word| {
                        Flag::from_keyword(word).filter(|flag| allowed.contains(flag))
                    }) else {
                        return Err(self.misfit(
                            &allowed
                                .iter()
                                .map(|flag| format!("`{flag}`"))
                                .collect::<Vec<_>>()
                                .join(" or "),
                        ));
                    };
                    self.spec.flags = self.reader.add_flag(self.spec.flags, flag)?;
                }
                Piece::Operand(position, annotation) => {
                    self.operand(annotation)?;
                    // Only `alloc_ref_dynamic` writes a list before a single operand.
                    if position + 1 < self.annotations.len() {
                        self.spec.operands[position..].rotate_right(1);
                        self.annotations[position..].rotate_right(1);
                        self.name_offsets.clear();
                    }
                }
                Piece::List(_, style) => self.list(style)?,
                Piece::Imm(position, kind) => {
                    self.spec.imms[position] = self.reader.immediate(kind)?
                }
                Piece::Block(_) => self.edge()?,
                Piece::Optional(ref inner) if self.is_ahead(inner) => self.pieces(inner)?,
                Piece::Optional(ref inner) => {
                    if let [.., Piece::Imm(position, ImmKind::Substitutions)] = **inner {
                        self.spec.imms[position] = Imm::Substitutions(TypeList::EMPTY);
                    }
                }
            }
        }
        Ok(())
    }

    fn misfit(&mut self, expected: &str) -> crate::scanner::SyntaxError {
        self.reader.scanner.expected(&format!("{expected} in `{}`", self.spec.opcode))
    }

    fn flags(&mut self, allowed: &[Flag]) -> Result<()> {
        loop {
            let start = self.reader.scanner.pos;
            if !self.reader.scanner.eat(b'[') {
                return Ok(());
            }
            let offset = self.reader.offset();
            let word = self.reader.scanner.word().unwrap_or("");
            // A bracket that holds more than a word is a field, or a type.
            if !self.reader.scanner.eat(b']') {
                self.reader.scanner.pos = start;
                return Ok(());
            }
            let long_init = word == "initialization";
            match if long_init { Some(Flag::Init) } else { Flag::from_keyword(word) }
                .filter(|flag| allowed.contains(flag))
            {
                Some(flag) => self.spec.flags = self.reader.add_flag(self.spec.flags, flag)?,
                None if self.reader.scanner.peek_word() == "in"
                    || self.spec.opcode == Opcode::DifferentiabilityWitnessFunction =>
                {
                    self.reader.scanner.pos = start;
                    return Ok(());
                }
                None => {
                    let error = crate::scanner::SyntaxError::new(
                        offset,
                        format!("`{}` has no attribute `[{word}]` here", self.spec.opcode),
                    );
                    return Err(suggest(error, word, allowed.iter().map(|flag| flag.keyword())));
                }
            }
            self.reader.signs.long_init |= long_init;
        }
    }

    #[inline]
    fn at_value(&mut self) -> bool {
        match self.reader.scanner.peek() {
            b'%' => true,
            b'u' => self.reader.scanner.peek_word() == "undef",
            _ => false,
        }
    }

    /// Whether the text goes on with an optional part.
    fn is_ahead(&mut self, pieces: &[Piece]) -> bool {
        let start = self.reader.scanner.pos;
        let mut ahead = false;
        for piece in pieces {
            let scanner = &mut self.reader.scanner;
            ahead = match piece {
                // A parenthesis on the next line starts the results of the next instruction.
                Piece::Text(_, tokens) if tokens.first() == Some(&"(") && scanner.on_new_line() => {
                    false
                }
                Piece::Text(_, tokens) if tokens.iter().all(|token| eat_token(scanner, token)) => {
                    continue;
                }
                Piece::Text(..) => false,
                Piece::Operand(..) | Piece::List(..) => self.at_value(),
                Piece::Imm(_, ImmKind::Formal) => !self.at_value(),
                Piece::Imm(_, ImmKind::Lowered) => scanner.peek() == b'$',
                Piece::Imm(_, ImmKind::Quoted) => scanner.peek() == b'"',
                Piece::Imm(_, ImmKind::Substitutions | ImmKind::Signature) => {
                    scanner.peek() == b'<'
                }
                Piece::Imm(_, ImmKind::Variable) => self.reader.at_variable(),
                _ => true,
            };
            break;
        }
        self.reader.scanner.pos = start;
        ahead
    }

    /// An operand that Swift always types stands before a colon, so a lone `: $T` after it
    /// is the instruction's own and not the operand's.
    #[inline]
    fn operand(&mut self, annotation: Annotation) -> Result<()> {
        let is_undef = self.reader.scanner.peek() == b'u' && self.reader.scanner.eat_word("undef");
        let named = if is_undef { None } else { Some(self.value()?) };
        let (scanner, mut written) = (&mut self.reader.scanner, Written::UNKNOWN);
        if annotation != Annotation::Never {
            let start = scanner.pos;
            if scanner.eat(b':') {
                written = self.reader.types.sil_type(scanner)?;
                if annotation == Annotation::Always && scanner.peek() != b':' {
                    (scanner.pos, written) = (start, Written::UNKNOWN);
                }
            }
            let signs = &mut self.reader.signs;
            *(if written == Written::UNKNOWN {
                &mut signs.untyped_operands
            } else {
                &mut signs.typed_operands
            }) += 1;
        }
        self.spec.operands.push(named.unwrap_or_else(|| self.assembler.undef(written)));
        self.annotations.push(written);
        Ok(())
    }

    /// Reads operands with commas between them, stopping before a comma that anything else follows.
    fn operands(&mut self, annotation: Annotation) -> Result<()> {
        let mut before_comma = self.reader.scanner.pos;
        while self.at_value() {
            self.operand(annotation)?;
            before_comma = self.reader.scanner.pos;
            if !self.reader.scanner.eat(b',') {
                return Ok(());
            }
        }
        self.reader.scanner.pos = before_comma;
        Ok(())
    }

    fn parenthesized(&mut self, annotation: Annotation) -> Result<()> {
        self.reader.scanner.expect(b'(')?;
        self.operands(annotation)?;
        self.reader.scanner.expect(b')')
    }

    fn edge(&mut self) -> Result<()> {
        let (block, before) = (self.block()?, self.annotations.len());
        if matches!(self.spec.opcode, Opcode::Br | Opcode::CondBr)
            && self.reader.scanner.peek() == b'('
        {
            self.parenthesized(Annotation::ByDialect)?;
        }
        self.spec.edges.push((block, (self.annotations.len() - before) as u32));
        Ok(())
    }

    fn list(&mut self, style: ListStyle) -> Result<()> {
        let typed = Annotation::ByDialect;
        let bare = |this: &mut Self| this.operand(Annotation::Never);
        match style {
            ListStyle::Plain(annotation) => self.operands(annotation),
            ListStyle::Yield if self.reader.scanner.peek() != b'(' => self.operand(typed),
            ListStyle::Tuple if self.spec.imms[0] != Imm::Absent => {
                self.parenthesized(Annotation::Never)
            }
            ListStyle::Yield | ListStyle::Tuple => self.parenthesized(typed),
            ListStyle::Object => self.object_elements(),
            ListStyle::Tail => self.tail_elements(),
            ListStyle::SwitchEnum => self.enum_cases(Self::edge),
            ListStyle::SelectEnum => self.enum_cases(bare),
            ListStyle::SwitchValue => self.cases(bare, Self::edge),
            ListStyle::SelectValue => self.cases(bare, bare),
        }
    }

    fn object_elements(&mut self) -> Result<()> {
        self.operands(Annotation::ByDialect)?;
        self.spec.imms[1] = Imm::Index(self.annotations.len() as u32);
        self.reader.scanner.eat(b',');
        if self.reader.scanner.eat(b'[') {
            self.reader.scanner.expect_word("tail_elems")?;
            self.reader.scanner.expect(b']')?;
            self.operands(Annotation::ByDialect)?;
        }
        Ok(())
    }

    fn tail_elements(&mut self) -> Result<()> {
        let mut types = Vec::new();
        while self.reader.scanner.eat(b'[') {
            self.reader.scanner.expect_word("tail_elems")?;
            types.push(self.reader.types.sil_type(&mut self.reader.scanner)?);
            self.reader.scanner.expect(b'*')?;
            self.operand(Annotation::ByDialect)?;
            self.reader.scanner.expect(b']')?;
        }
        self.spec.imms[0] = Imm::Types(self.reader.cx.type_list(&types));
        Ok(())
    }

    fn enum_cases(&mut self, outcome: impl Fn(&mut Self) -> Result<()>) -> Result<()> {
        let mut cases = Vec::new();
        self.cases(|this| this.reader.property().map(|case| cases.push(case)), outcome)?;
        self.spec.imms[0] = Imm::Cases(self.reader.cx.case_list(&cases));
        Ok(())
    }

    /// Reads `, case key: outcome` any number of times, and then perhaps `, default outcome`.
    fn cases(
        &mut self,
        mut key: impl FnMut(&mut Self) -> Result<()>,
        outcome: impl Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while self.reader.eat_clause("case") {
            key(self)?;
            self.reader.scanner.expect(b':')?;
            outcome(self)?;
        }
        if self.reader.eat_clause("default") { outcome(self) } else { Ok(()) }
    }
}
