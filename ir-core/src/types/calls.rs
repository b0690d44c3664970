//! Function types as a call sees them: with its generic arguments put in.

use super::evaluate::{Evaluator, Scope};
use super::memo::memo;
use super::{FunctionType, Parameter, Substitution, TypeKind, Types};
use crate::{Name, Type, TypeList};

impl<'a> Types<'a> {
    /// The type of `callee` with `substitutions` for its signature. An `@substituted` type stays one.
    ///
    /// There is none if `callee` is no function type, or takes another number of arguments.
    pub fn specialized(self, callee: Type, substitutions: TypeList) -> Option<FunctionType> {
        let function = self.function(callee)?;
        let args = &self.cx()[substitutions];
        let Some(generics) = function.generics.map(|generics| &self.cx()[generics]) else {
            return Some(function.clone());
        };
        if generics.params.len() != args.len() {
            return None;
        }
        let bindings = Substitution::for_signature(generics, args.iter().map(|arg| arg.ty.ty()));
        Some(FunctionType {
            generics: None,
            ..Evaluator::new(self).function_body(function, &Scope::of(&bindings))
        })
    }

    /// The type of `callee` with nothing left to substitute: the types of the very values passed.
    pub fn call_signature(self, callee: Type, substitutions: TypeList) -> Option<&'a FunctionType> {
        let function = self.function(callee)?;
        if function.generics.is_none() && function.pattern.is_none() {
            return Some(function);
        }
        // Without the caller's parameters in it, the answer serves every caller.
        let given = self.cx()[substitutions].iter().map(|given| given.ty.ty());
        let generics = given.chain([callee]).find_map(|ty| self.generics_for(ty));
        self.function(memo(&self.cache().calls, (generics, callee, substitutions), || {
            let types = self.under(generics);
            let Some(function) = types.specialized(callee, substitutions) else {
                return Type::UNKNOWN;
            };
            self.cx().ty(TypeKind::Function(Box::new(types.without_pattern(function))))
        }))
    }

    /// The type of the enclosing function, given as `ty`, in the terms of its own body.
    pub fn own_signature(self, ty: Type) -> Option<&'a FunctionType> {
        let cx = self.cx();
        let Some(generics) = self.env.generics else {
            return self.call_signature(ty, TypeList::EMPTY);
        };
        let own = |name: Name| self.canonical(cx.ty(TypeKind::Param(name))).into();
        let args: smallvec::SmallVec<[_; 4]> =
            cx[generics].params.iter().map(|param| own(param.name)).collect();
        self.call_signature(ty, cx.type_list(&args))
    }

    pub(super) fn without_pattern(self, mut function: FunctionType) -> FunctionType {
        let Some(pattern) = function.pattern.take() else { return function };
        let bindings = Substitution::for_signature(&self.cx()[pattern.generics], pattern.args);
        let mut evaluator = Evaluator::new(self);
        function.map_parts(|ty| evaluator.lowered(ty, &Scope::of(&bindings)))
    }

    /// The one value that carries `results`: the result itself, or a tuple of them.
    pub fn result_type<'p>(self, results: impl IntoIterator<Item = &'p Parameter>) -> Type {
        let types: smallvec::SmallVec<[Type; 4]> =
            results.into_iter().map(|result| result.ty).collect();
        match types[..] {
            [] => Type::UNIT,
            [only] => only,
            _ => self.cx().tuple(types),
        }
    }

    /// The type of the slot for what `function` throws: an optional of the error, or of `()` if
    /// the error itself goes through memory.
    pub fn error_slot(self, function: &FunctionType) -> Option<Type> {
        let error = function.error.as_ref()?;
        let payload = if error.convention.is_indirect() { Type::UNIT } else { error.ty };
        Some(self.named(crate::Name::OPTIONAL, &[payload]))
    }

    /// Whether `ty` has no values, as `Never` has none.
    pub fn is_uninhabited(self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Named { name: Name::NEVER, .. } => true,
            TypeKind::Tuple(elements) => {
                elements.iter().any(|element| self.is_uninhabited(element.ty))
            }
            _ => self
                .visible_layout(ty)
                .is_some_and(|decl| decl.kind == crate::DeclKind::Enum && decl.cases.is_empty()),
        }
    }
}
