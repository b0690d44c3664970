//! Reads the header of a function, and hands its body on.

use ir_core::types::TypeEnv;
use ir_core::{EffectList, Function, FunctionFlag, FunctionHeader, Implementation, Name};

use super::body::{BodyError, BodyReader};
use super::item::{Body, Piece, Reader};
use crate::scanner::Result;

impl Reader<'_> {
    /// Reads what follows the `sil` at `start`.
    pub(super) fn function(&mut self, start: usize) -> Result<Piece> {
        let (linkage, attributes) = self.modifiers()?;
        let name = self.symbol()?;
        self.function = Some(name);
        self.scanner.expect(b':')?;
        let type_offset = self.offset();
        let ty = self.types.sil_type(&mut self.scanner)?;
        if ty.ty.is_address()
            || !matches!(self.cx[ty.ty.ty()], ir_core::types::TypeKind::Function(_))
        {
            return Err(crate::scanner::SyntaxError::new(
                type_offset,
                "a function needs a function type",
            ));
        }
        let mut header = FunctionHeader {
            name,
            linkage,
            attributes,
            ty,
            env: TypeEnv::default(),
            effects: Vec::new(),
            implementation: Implementation::External,
            offset: Some(start as u32),
        };
        let open = self.offset();
        if !self.scanner.eat(b'{') {
            return Ok(Piece::Function(header, None));
        }
        match self.effects_and_body(&mut header) {
            Ok(body) => Ok(Piece::Function(header, body)),
            Err(BodyError::UnknownInstruction(error)) if self.options.allow_unknown => {
                self.pieces.push(Piece::Unchecked(error, name));
                self.scanner.pos = open;
                self.scanner.balanced()?;
                header.effects.clear();
                header.implementation =
                    Implementation::Unread(self.verbatim(open..self.scanner.pos).into());
                Ok(Piece::Function(header, None))
            }
            Err(BodyError::UnknownInstruction(error) | BodyError::Syntax(error)) => {
                // Its callers can still be checked.
                self.pieces.push(Piece::Function(header, None));
                Err(error)
            }
        }
    }

    fn effects_and_body(
        &mut self,
        header: &mut FunctionHeader,
    ) -> std::result::Result<Option<Body>, BodyError> {
        while self.scanner.eat(b'[') {
            header.effects.push(self.effect_list()?);
        }
        if !header.effects.is_empty() && self.scanner.eat(b'}') {
            return Ok(None);
        }
        BodyReader::new(self, header.name, header.has(FunctionFlag::Ossa))
            .function()
            .map(|function| Some(Body { function: Box::new(function), observations: None }))
    }

    fn effect_list(&mut self) -> Result<EffectList> {
        let argument = match self.scanner.eat(b'%') {
            true => Some(self.scanner.number()?),
            false => self.scanner.expect_word("global").map(|()| None)?,
        };
        self.scanner.expect(b':')?;
        let rest = &self.text[self.scanner.pos..self.end];
        let Some(length) = rest.find([']', '\n']).filter(|&end| rest[end..].starts_with(']'))
        else {
            return Err(self.scanner.error("this list of effects is not closed on its line"));
        };
        self.scanner.pos += length + 1;
        let effects = rest[..length].split(',').map(str::trim).filter(|effect| !effect.is_empty());
        Ok(EffectList { argument, effects: effects.map(|effect| self.one_line(effect)).collect() })
    }

    /// Reads the `{ … }` of a global.
    pub(super) fn initializer(&mut self, name: Name) -> Result<Function> {
        self.scanner.expect(b'{')?;
        BodyReader::new(self, name, false)
            .initializer()
            .map_err(|(BodyError::Syntax(error) | BodyError::UnknownInstruction(error))| error)
    }
}
