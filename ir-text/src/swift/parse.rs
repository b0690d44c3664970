//! Declarations of types, extensions and imports.

use hashbrown::HashSet;
use ir_core::types::{Fact, Relation, Requirement};
use ir_core::{DeclKind, DeclTraits, Inherited, Name, Type, nearest_name};

use super::conditions::Conditions;
use super::modifiers::{Modifiers, Storage};
use super::{Declarations, Extension, TypeDecl, dotted_name, skip};
use crate::scanner::{Result, Scanner, SyntaxError};
use crate::types::{TypeReader, check_count};

/// How deep declarations may nest. The reader recurses, so this bounds its stack.
const MAX_NESTING: usize = 64;

/// How many stored properties or cases a type may have. They are searched one by one.
const MAX_STORED: usize = 50_000;

/// The words that a misspelled start of a declaration is compared with.
const KEYWORDS: &str = "struct class enum protocol extension typealias import func var let init \
    case sil sil_stage sil_global sil_scope sil_vtable sil_witness_table";

/// Reads declarations up to the end of `s`, or up to a keyword of SIL at the top level.
pub(crate) fn parse_declarations<'a>(
    s: &mut Scanner<'a>,
    types: &mut TypeReader<'a>,
) -> Result<Declarations> {
    let mut parser = Parser { s, types, file: Declarations::default(), nesting: 0 };
    let mut top_level = Body::new(TypeDecl::new(Name::SWIFT, DeclKind::Opaque));
    parser.declarations(&mut top_level)?;
    Ok(Declarations { types: top_level.owner.nested, ..parser.file })
}

pub(super) struct Parser<'p, 'a> {
    pub s: &'p mut Scanner<'a>,
    pub types: &'p mut TypeReader<'a>,
    file: Declarations,
    nesting: usize,
}

/// The type or extension whose members are being read.
pub(super) struct Body {
    pub owner: TypeDecl,
    /// Whether every case is `indirect`.
    pub indirect: bool,
    /// The access level of members that state none.
    default_access: DeclTraits,
    /// The names of the fields behind lazy and wrapped properties.
    pub hidden_fields: HashSet<String>,
}

impl Body {
    fn new(owner: TypeDecl) -> Self {
        Self {
            owner,
            indirect: false,
            default_access: DeclTraits::empty(),
            hidden_fields: HashSet::new(),
        }
    }

    fn stored_count(&self) -> usize {
        self.owner.decl.fields.len() + self.owner.decl.cases.len()
    }
}

impl Parser<'_, '_> {
    fn at_scope_end(&mut self) -> bool {
        let word = self.s.peek_word();
        self.s.at_end()
            || word == "sil"
            || word.starts_with("sil_")
            || (self.nesting > 0 && self.s.peek() == b'}')
    }

    fn declarations(&mut self, body: &mut Body) -> Result<()> {
        let mut conditions = Conditions::default();
        while !self.at_scope_end() {
            if self.s.eat(b';') {
                continue;
            }
            if self.s.peek() == b'#' {
                conditions.directive(self.s)?;
            } else if conditions.active() == Fact::No {
                let file = std::mem::take(&mut self.file);
                self.declaration(&mut Body::new(TypeDecl::new(
                    body.owner.decl.name,
                    body.owner.decl.kind,
                )))?;
                self.file = file;
            } else {
                let stored = body.stored_count();
                self.declaration(body)?;
                if conditions.active() == Fact::Unknown && body.stored_count() > stored {
                    body.owner.decl.traits |= DeclTraits::PARTIAL_LAYOUT;
                }
            }
        }
        conditions.finish()
    }

    fn declaration(&mut self, body: &mut Body) -> Result<()> {
        let mut modifiers = Modifiers::read(self.s)?;
        self.file.is_printed |= modifiers.storage == Storage::Stored;
        if !modifiers.has_access_level {
            modifiers.traits |= body.default_access;
        }
        let at_keyword = self.s.clone();
        let nominal = match self.s.word().unwrap_or_default() {
            "struct" => DeclKind::Struct,
            "enum" => DeclKind::Enum,
            "class" | "actor" => DeclKind::Class,
            "protocol" => DeclKind::Protocol,
            "typealias" => {
                return self.alias(&modifiers).map(|alias| body.owner.nested.push(alias));
            }
            "extension" if self.nesting == 0 => return self.extension(&modifiers),
            "import" if self.nesting == 0 => return self.import(),
            "associatedtype" if body.owner.decl.kind == DeclKind::Protocol => {
                return self.associated_type(body);
            }
            "case" if body.owner.decl.kind == DeclKind::Enum => {
                return self.cases(body, &modifiers);
            }
            keyword @ ("var" | "let") => {
                return self.properties(body, &modifiers, keyword == "var");
            }
            keyword @ ("func" | "init" | "deinit" | "subscript") => {
                return self.method(body, &modifiers, keyword);
            }
            "macro" | "precedencegroup" => return skip::signature_and_body(self.s),
            "operator" => return skip::line(self.s).map(drop),
            word => return Err(not_a_declaration(&at_keyword, word)),
        };
        self.nominal(nominal, &modifiers).map(|nominal| body.owner.nested.push(nominal))
    }

    fn import(&mut self) -> Result<()> {
        let mut module = self.s.identifier()?;
        if matches!(
            module,
            "struct" | "class" | "enum" | "protocol" | "typealias" | "func" | "var" | "let"
        ) {
            module = self.s.identifier()?;
        }
        self.file.imports.push(self.types.name(module));
        if self.s.touches(b'.') {
            skip::line(self.s)?;
        }
        Ok(())
    }

    /// The name and generic parameters of a type or alias.
    fn head(&mut self, kind: DeclKind, modifiers: &Modifiers) -> Result<TypeDecl> {
        let offset = self.s.token_start();
        let mut head = TypeDecl::new(self.types.identifier(self.s)?, kind);
        head.decl.offset = Some(offset);
        head.decl.traits = modifiers.traits;
        if self.s.peek() == b'<' {
            head.decl.generics = self.types.signature(self.s)?;
        }
        Ok(head)
    }

    fn alias(&mut self, modifiers: &Modifiers) -> Result<TypeDecl> {
        let mut alias = self.head(DeclKind::Opaque, modifiers)?;
        self.s.expect(b'=')?;
        alias.decl.kind = DeclKind::Alias(self.types.declared_type(self.s)?);
        self.types.where_clause(self.s, &mut alias.decl.generics.requirements)?;
        Ok(alias)
    }

    fn nominal(&mut self, kind: DeclKind, modifiers: &Modifiers) -> Result<TypeDecl> {
        let mut head = self.head(kind, modifiers)?;
        let decl = &mut head.decl;
        if kind == DeclKind::Protocol {
            // These name the primary associated types, which `P<A>` constrains.
            decl.associated_types =
                decl.generics.params.drain(..).map(|param| param.name).collect();
        }
        decl.inherits = self
            .inherited()?
            .into_iter()
            .map(|ty| Inherited { ty, conditions: Vec::new() })
            .collect();
        self.types.where_clause(self.s, &mut decl.generics.requirements)?;
        self.body(Body { indirect: modifiers.indirect, ..Body::new(head) })
    }

    fn extension(&mut self, modifiers: &Modifiers) -> Result<()> {
        let extended = self.types.declared_type(self.s)?;
        let path = dotted_name(self.types.cx, extended);
        let mut head =
            TypeDecl::new(path.as_ref().map_or(Name::SELF, |path| path[0]), DeclKind::Opaque);
        let inherited = self.inherited()?;
        let mut conditions = Vec::new();
        self.types.where_clause(self.s, &mut conditions)?;
        // An unavailable conformance says that the type does not conform.
        let available = inherited.into_iter().filter(|_| !modifiers.unavailable);
        head.decl.inherits =
            available.map(|ty| Inherited { ty, conditions: conditions.clone() }).collect();
        let additions = self.body(Body { default_access: modifiers.traits, ..Body::new(head) })?;
        self.file.extensions.extend(path.map(|path| Extension { path, additions }));
        Ok(())
    }

    /// `: A, B`, or nothing.
    fn inherited(&mut self) -> Result<Vec<Type>> {
        let mut inherited = Vec::new();
        while self.s.eat(if inherited.is_empty() { b':' } else { b',' }) {
            let is_class = self.s.eat_word("class");
            inherited.push(if is_class {
                Type::CLASS_CONSTRAINT
            } else {
                self.types.declared_type(self.s)?
            });
        }
        Ok(inherited)
    }

    fn body(&mut self, mut body: Body) -> Result<TypeDecl> {
        let start = self.s.token_start();
        self.s.expect(b'{')?;
        if self.nesting == MAX_NESTING {
            return Err(SyntaxError::new(
                start,
                format!("declarations nest more than {MAX_NESTING} levels deep"),
            ));
        }
        self.nesting += 1;
        self.declarations(&mut body)?;
        self.nesting -= 1;
        if !self.s.eat(b'}') {
            return Err(SyntaxError::new(start, "this `{` is never closed"));
        }
        if body.stored_count() > MAX_STORED {
            let message = format!("there are more than {MAX_STORED} stored properties or cases");
            return Err(SyntaxError::new(start, message));
        }
        let decl = &mut body.owner.decl;
        for field in &decl.fields {
            body.hidden_fields.remove(&self.types.cx[field.name]);
        }
        if !body.hidden_fields.is_empty() {
            decl.traits |= DeclTraits::PARTIAL_LAYOUT;
        }
        Ok(body.owner)
    }

    /// `associatedtype A : P = Default where ...`, whose bounds become requirements on `Self.A`.
    fn associated_type(&mut self, body: &mut Body) -> Result<()> {
        let protocol = &mut body.owner.decl;
        let name = self.types.identifier(self.s)?;
        check_count(self.s, protocol.associated_types.len(), "associated types")?;
        if !protocol.associated_types.contains(&name) {
            protocol.associated_types.push(name);
        }
        let base = self.types.named(Name::SELF, []);
        let subject =
            self.types.cx.ty(ir_core::types::TypeKind::Member { base, name, args: Box::default() });
        let bound = |constraint| Requirement { subject, relation: Relation::Conforms, constraint };
        protocol.generics.requirements.extend(self.inherited()?.into_iter().map(bound));
        if self.s.eat(b'=') {
            self.types.declared_type(self.s)?;
        }
        self.types.where_clause(self.s, &mut protocol.generics.requirements)
    }
}

fn not_a_declaration(s: &Scanner<'_>, word: &str) -> SyntaxError {
    let error = s.expected("a declaration");
    match nearest_name(word, KEYWORDS.split(' ')) {
        Some(keyword) if keyword == word => {
            error.with_help(format!("`{word}` is not allowed in this scope"))
        }
        Some(keyword) if word.len() > 2 => error.with_help(format!("did you mean `{keyword}`?")),
        _ => error,
    }
}
