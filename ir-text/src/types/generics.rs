//! Generic signatures and `where` clauses.

use ir_core::Type;
use ir_core::types::{GenericParam, Generics, ParamKind, Relation, Requirement, TypeKind};

use super::TypeReader;
use super::attributes::skip_arguments;
use crate::scanner::{Result, Scanner};

/// How many parameters, requirements or associated types one signature or protocol may have.
const MAX_COUNT: usize = 1000;

/// Refuses one more of `what` if there are `count` already.
pub(crate) fn check_count(s: &Scanner<'_>, count: usize, what: &str) -> Result<()> {
    if count >= MAX_COUNT {
        return Err(s.error(format!("there are more than {MAX_COUNT} {what}")));
    }
    Ok(())
}

impl<'a> TypeReader<'a> {
    /// One or more `<T, U : P where ...>`, each a level deeper than the last.
    pub fn signature(&mut self, s: &mut Scanner<'a>) -> Result<Generics> {
        let mut generics = Generics::default();
        for depth in 0.. {
            s.expect(b'<')?;
            while s.peek() != b'>' && s.peek_word() != "where" {
                self.generic_param(s, depth, &mut generics)?;
                if !s.eat(b',') {
                    break;
                }
            }
            self.where_clause(s, &mut generics.requirements)?;
            s.expect(b'>')?;
            if s.peek() != b'<' {
                break;
            }
        }
        Ok(generics)
    }

    fn generic_param(
        &mut self,
        s: &mut Scanner<'a>,
        depth: u32,
        generics: &mut Generics,
    ) -> Result<()> {
        check_count(s, generics.params.len(), "generic parameters")?;
        skip_attributes(s)?;
        let kind = match () {
            () if s.eat_word("each") => ParamKind::Pack,
            () if s.eat_word("let") => ParamKind::Value,
            () => ParamKind::Type,
        };
        let name = self.identifier(s)?;
        generics.params.push(GenericParam { name, depth, kind });
        if s.eat(b':') {
            let constraint = self.constraint(s)?;
            if kind != ParamKind::Value {
                let subject = self.named(name, []);
                generics.requirements.push(Requirement {
                    subject,
                    relation: Relation::Conforms,
                    constraint,
                });
            }
        }
        Ok(())
    }

    /// Adds the requirements of the `where` clause that comes next, if one does.
    pub fn where_clause(
        &mut self,
        s: &mut Scanner<'a>,
        requirements: &mut Vec<Requirement>,
    ) -> Result<()> {
        let mut more = s.eat_word("where");
        while more {
            check_count(s, requirements.len(), "requirements")?;
            let subject = self.declared_type(s)?;
            let relation = match () {
                () if s.eat_str("==") => Relation::Equals,
                () if s.eat(b':') => Relation::Conforms,
                () => return Err(s.expected("`:` or `==`")),
            };
            let constraint = self.constraint(s)?;
            if !self.is_pack_shape(subject) {
                requirements.push(Requirement { subject, relation, constraint });
            }
            more = s.eat(b',');
        }
        Ok(())
    }

    /// A type, or a layout such as `_Trivial(64)`, whose size says nothing about ownership.
    fn constraint(&mut self, s: &mut Scanner<'a>) -> Result<Type> {
        let ty = self.declared_type(s)?;
        skip_arguments(s)?;
        Ok(ty)
    }

    /// Whether `subject` is the `(repeat (each T, each U))` that says two packs are equally long.
    fn is_pack_shape(&self, subject: Type) -> bool {
        let is_tuple = |ty: Type| matches!(self.cx[ty], TypeKind::Tuple(_));
        match &self.cx[subject] {
            TypeKind::Expansion(pattern) => is_tuple(*pattern),
            TypeKind::Tuple(elements) => {
                matches!(elements[..], [only] if matches!(self.cx[only.ty], TypeKind::Expansion(pattern) if is_tuple(pattern)))
            }
            _ => false,
        }
    }
}

fn skip_attributes(s: &mut Scanner<'_>) -> Result<()> {
    while s.eat(b'@') {
        s.identifier()?;
    }
    Ok(())
}
