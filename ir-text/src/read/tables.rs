//! Reads vtables, witness tables and deinit tables.

use ir_core::{
    DeinitTable, Linkage, Member, Name, VTable, VTableEntry, VTableEntryKind, WitnessEntry,
    WitnessTable,
};

use super::item::Reader;
use crate::scanner::{Result, is_word_byte};

impl Reader<'_> {
    /// Reads `{ entry entry … }`.
    fn entries<T>(&mut self, mut entry: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.scanner.expect(b'{')?;
        let mut entries = Vec::new();
        while !self.scanner.eat(b'}') {
            entries.push(entry(self)?);
        }
        Ok(entries)
    }

    /// Reads `#Type.method: Signature :`, where the signature may be missing.
    fn requirement(&mut self) -> Result<Member> {
        let path = self.member_path()?;
        self.scanner.expect(b':')?;
        let start = self.scanner.pos;
        let signature = matches!(self.scanner.peek(), b'(' | b'<' | b'@')
            .then(|| self.types.formal_type(&mut self.scanner).ok())
            .flatten()
            .filter(|_| self.scanner.eat(b':'));
        if signature.is_none() {
            self.scanner.pos = start;
        }
        Ok(self.intern_member(path, signature))
    }

    fn function_or_nil(&mut self) -> Result<Option<Name>> {
        if self.scanner.eat_word("nil") { Ok(None) } else { self.symbol().map(Some) }
    }

    pub(super) fn vtable(&mut self, offset: Option<u32>) -> Result<VTable> {
        let (_, attributes) = self.modifiers()?;
        let specialized = self.scanner.eat(b'$');
        let class = self.types.formal_type(&mut self.scanner)?;
        Ok(VTable {
            offset,
            attributes,
            class,
            specialized,
            entries: self.entries(Self::vtable_entry)?,
        })
    }

    fn vtable_entry(&mut self) -> Result<VTableEntry> {
        let method = self.requirement()?;
        let linkage = self.optional_keyword(Linkage::from_keyword);
        let mut entry = VTableEntry {
            method,
            linkage,
            function: self.function_or_nil()?,
            kind: None,
            non_overridden: false,
        };
        while self.scanner.eat(b'[') {
            if self.scanner.eat_word("nonoverridden") {
                entry.non_overridden = true;
            } else {
                entry.kind = Some(self.keyword(
                    VTableEntryKind::from_keyword,
                    "`inherited`, `override` or `nonoverridden`",
                )?);
            }
            self.scanner.expect(b']')?;
        }
        Ok(entry)
    }

    pub(super) fn witness_table(&mut self, offset: Option<u32>) -> Result<WitnessTable> {
        let (linkage, attributes) = self.modifiers()?;
        let start = self.offset();
        let generics = if self.scanner.peek() == b'<' {
            Some(self.types.generics(&mut self.scanner)?.0)
        } else {
            None
        };
        let conforming = Some(self.types.formal_type(&mut self.scanner)?);
        self.scanner.expect(b':')?;
        self.skip_conformance()?;
        let text = &self.text[start..self.scanner.pos];
        // However deep in brackets, the last words are `Protocol module Name`.
        let words = text.rsplit(|c: char| c.is_ascii() && !is_word_byte(c as u8));
        let protocol = words.filter(|word| !word.is_empty()).nth(2).unwrap_or(text);
        let (title, protocol) = (self.one_line(text), self.types.name(protocol));
        let entries = self.witness_entries()?;
        Ok(WitnessTable {
            offset,
            linkage,
            attributes,
            title,
            generics,
            conforming,
            protocol,
            entries,
        })
    }

    /// Skips `P module M`, `specialize <…> (…)` or `inherit (…)`.
    fn skip_conformance(&mut self) -> Result<()> {
        if self.scanner.eat_word("specialize") || self.scanner.eat_word("inherit") {
            self.types.substitutions(&mut self.scanner)?;
            return self.scanner.balanced().map(drop);
        }
        self.types.formal_type(&mut self.scanner)?;
        self.scanner.expect_word("module")?;
        self.scanner.identifier().map(drop)
    }

    pub(super) fn default_witness_table(&mut self, offset: Option<u32>) -> Result<WitnessTable> {
        let (linkage, attributes) = self.modifiers()?;
        let start = self.offset();
        let mut protocol = self.scanner.identifier()?;
        while self.scanner.next_byte() == b'.' && self.scanner.eat(b'.') {
            protocol = self.scanner.identifier()?;
        }
        let (title, protocol) =
            (self.one_line(&self.text[start..self.scanner.pos]), self.types.name(protocol));
        let entries = self.witness_entries()?;
        Ok(WitnessTable {
            offset,
            linkage,
            attributes,
            title,
            generics: None,
            conforming: None,
            protocol,
            entries,
        })
    }

    /// The entries of a witness table, unless it is only declared.
    fn witness_entries(&mut self) -> Result<Option<Vec<WitnessEntry>>> {
        (self.scanner.peek() == b'{').then(|| self.entries(Self::witness_entry)).transpose()
    }

    fn witness_entry(&mut self) -> Result<WitnessEntry> {
        let start = self.offset();
        match self.scanner.word() {
            Some("method") => {
                Ok(WitnessEntry::Method(self.requirement()?, self.function_or_nil()?))
            }
            Some("no_default") => Ok(WitnessEntry::NoDefault),
            Some("associated_type") => {
                let name = self.scanner.identifier()?;
                self.scanner.expect(b':')?;
                Ok(WitnessEntry::AssociatedType(
                    self.types.name(name),
                    self.types.formal_type(&mut self.scanner)?,
                ))
            }
            Some(
                "base_protocol"
                | "associated_type_protocol"
                | "associated_conformance"
                | "conditional_conformance",
            ) => {
                let end = self.skip_line()?;
                Ok(WitnessEntry::Conformance(self.one_line(&self.text[start..end])))
            }
            _ => {
                self.scanner.pos = start;
                Err(self.scanner.expected("an entry of a witness table, or `}`"))
            }
        }
    }

    pub(super) fn deinit_table(&mut self, offset: Option<u32>) -> Result<DeinitTable> {
        let (_, attributes) = self.modifiers()?;
        let ty = self.types.formal_type(&mut self.scanner)?;
        self.scanner.expect(b'{')?;
        let function = self.symbol()?;
        self.scanner.expect(b'}')?;
        Ok(DeinitTable { offset, attributes, ty, function })
    }
}
