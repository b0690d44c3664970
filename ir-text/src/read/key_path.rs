//! Reads the pattern of a `keypath` instruction.

use ir_core::inst::{ComponentId, ComponentKind, KeyPathComponent, KeyPathIndex};
use ir_core::{KeyPathPattern, Written};

use super::item::Reader;
use crate::scanner::Result;

impl Reader<'_> {
    pub(super) fn key_path(&mut self) -> Result<KeyPathPattern> {
        let signature = if self.scanner.peek() == b'<' {
            Some(self.types.generics(&mut self.scanner)?.1)
        } else {
            None
        };
        let mut pattern = KeyPathPattern {
            signature,
            objc: None,
            root: Written::UNKNOWN,
            components: Vec::new(),
        };
        self.scanner.expect(b'(')?;
        if self.scanner.eat_word("objc") {
            pattern.objc = Some(self.string()?);
            self.scanner.expect(b';')?;
        }
        self.scanner.expect_word("root")?;
        pattern.root = self.types.sil_type(&mut self.scanner)?;
        while self.scanner.eat(b';') {
            pattern.components.push(self.component()?);
        }
        self.scanner.expect(b')')?;
        Ok(pattern)
    }

    fn colon_and_type(&mut self) -> Result<Written> {
        self.scanner.expect(b':')?;
        self.types.sil_type(&mut self.scanner)
    }

    fn component(&mut self) -> Result<KeyPathComponent> {
        let kind = self.keyword(ComponentKind::from_keyword, "a component of a key path")?;
        let computed =
            matches!(kind, ComponentKind::GettableProperty | ComponentKind::SettableProperty);
        let id = if self.scanner.peek() == b'#' {
            Some(ComponentId::Member(self.property()?))
        } else {
            None
        };
        let ty =
            if computed { self.types.sil_type(&mut self.scanner)? } else { self.colon_and_type()? };
        let mut component = KeyPathComponent {
            kind,
            ty,
            id,
            getter: None,
            setter: None,
            indices: Vec::new(),
            equals: None,
            hash: None,
            external: None,
        };
        while computed && self.scanner.eat(b',') {
            let start = self.offset();
            match self.scanner.word().unwrap_or("") {
                "id" => component.id = Some(self.component_id()?),
                "getter" => component.getter = Some(self.typed_symbol()?),
                "setter" => component.setter = Some(self.typed_symbol()?),
                "indices" => component.indices = self.indices()?,
                "indices_equals" => component.equals = Some(self.typed_symbol()?),
                "indices_hash" => component.hash = Some(self.typed_symbol()?),
                "external" => {
                    component.external =
                        Some((self.property()?, self.types.substitutions(&mut self.scanner)?))
                }
                _ => {
                    self.scanner.pos = start;
                    return Err(self.scanner.expected("a part of a computed property"));
                }
            }
        }
        Ok(component)
    }

    fn component_id(&mut self) -> Result<ComponentId> {
        if self.scanner.peek() == b'@' {
            return self.typed_symbol().map(ComponentId::Function);
        }
        if self.scanner.rest().starts_with("##") && self.scanner.eat(b'#') {
            return self.property().map(ComponentId::Property);
        }
        self.method().map(ComponentId::Member)
    }

    fn indices(&mut self) -> Result<Vec<KeyPathIndex>> {
        let mut indices = Vec::new();
        self.scanner.expect(b'[')?;
        while indices.is_empty() || self.scanner.eat(b',') {
            self.scanner.expect(b'%')?;
            self.scanner.expect(b'$')?;
            indices.push(KeyPathIndex {
                operand: self.scanner.number()?,
                formal: self.colon_and_type()?,
                lowered: self.colon_and_type()?,
            });
        }
        self.scanner.expect(b']')?;
        Ok(indices)
    }
}
