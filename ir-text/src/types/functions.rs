//! Function types, from their effects and arrow on.

use ir_core::types::{
    Convention, FunctionTraits, FunctionType, Parameter, Pattern, Representation, TypeKind,
};
use ir_core::{Name, Type};

use super::attributes::{FunctionAttributes, Role};
use super::terms::{Element, Term};
use super::{Level, TypeReader};
use crate::scanner::{Result, Scanner};

/// Whether what follows a list in parentheses makes it the parameters of a function.
pub(super) fn at_arrow(s: &mut Scanner<'_>) -> bool {
    s.rest().starts_with("->") || matches!(s.peek_word(), "async" | "throws" | "rethrows")
}

impl<'a> TypeReader<'a> {
    /// Reads the rest of a function type whose parameters have been read.
    pub(super) fn function(
        &mut self,
        s: &mut Scanner<'a>,
        mut attributes: FunctionAttributes,
        params: Vec<Element>,
        level: Level,
    ) -> Result<Type> {
        if s.eat_word("async") {
            attributes.traits |= FunctionTraits::ASYNC;
        }
        let thrown = self.thrown_type(s)?;
        if !s.eat_str("->") {
            return Err(s.expected("`->`"));
        }
        let result = self.element(s, Level::Formal)?;
        let is_lowered = level == Level::Lowered
            || attributes.repr.is_some()
            || attributes.callee.is_some()
            || attributes.coroutine.is_some()
            || attributes.pattern.is_some()
            || attributes.traits.contains(FunctionTraits::NO_ESCAPE)
            || params
                .iter()
                .chain([&result])
                .chain(result.term.elements())
                .any(|part| part.passing.is_lowered);
        let mut function = FunctionType {
            generics: attributes.generics,
            pattern: None,
            repr: match attributes.repr {
                Some(repr) => repr,
                None if is_lowered => {
                    Representation::Thick(attributes.callee.unwrap_or(Convention::Unowned))
                }
                None => Representation::Formal,
            },
            coroutine: attributes.coroutine,
            traits: attributes.traits,
            annotations: attributes.annotations.into(),
            params: params.into_iter().map(|param| self.parameter(param)).collect(),
            results: Box::default(),
            yields: Box::default(),
            error: thrown.map(|ty| Parameter::new(Convention::Owned, ty)),
        };
        if is_lowered {
            self.split_results(s, result, &mut function)?;
        } else {
            function.results = [self.parameter(result)].into();
        }
        if let Some(generics) = attributes.pattern {
            s.expect_word("for")?;
            function.pattern = Some(Pattern { generics, args: self.arguments(s)? });
        }
        Ok(self.cx.ty(TypeKind::Function(Box::new(function))))
    }

    /// `throws`, `throws(E)` or nothing.
    fn thrown_type(&mut self, s: &mut Scanner<'a>) -> Result<Option<Type>> {
        if !s.eat_word("throws") && !s.eat_word("rethrows") {
            return Ok(None);
        }
        if !s.eat(b'(') {
            return Ok(Some(
                self.cx.ty(TypeKind::Existential([self.named(Name::ERROR, [])].into())),
            ));
        }
        let ty = self.declared_type(s)?;
        s.expect(b')')?;
        Ok(Some(ty).filter(|&ty| ty != self.named(Name::NEVER, [])))
    }

    /// Sorts what follows the arrow of a lowered type into results, yields and the error.
    fn split_results(
        &self,
        s: &Scanner<'a>,
        whole: Element,
        function: &mut FunctionType,
    ) -> Result<()> {
        let parts = match whole {
            Element { term: Term::List(mut parts), passing, .. } if !passing.is_lowered => {
                if let Some(first) = parts.first_mut() {
                    first.passing.annotations.splice(..0, passing.annotations);
                }
                parts
            }
            single => vec![single],
        };
        let (mut results, mut yields) = (Vec::new(), Vec::new());
        for part in parts {
            match part.passing.role {
                Role::Result => results.push(self.parameter(part)),
                Role::Yield => yields.push(self.parameter(part)),
                Role::Error if function.error.is_none() => {
                    function.error = Some(self.parameter(part))
                }
                Role::Error => {
                    let message = "this function type has more than one error result";
                    return Err(crate::scanner::SyntaxError::new(s.token_end() - 1, message));
                }
            }
        }
        (function.results, function.yields) = (results.into(), yields.into());
        Ok(())
    }

    fn parameter(&self, element: Element) -> Parameter {
        Parameter {
            convention: element.passing.convention.unwrap_or(Convention::Unowned),
            ty: self.finish(element.term),
            annotations: element.passing.annotations.into(),
        }
    }
}
