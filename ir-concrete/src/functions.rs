//! Finds functions, and puts generic arguments into their types.

use std::cell::RefCell;

use hashbrown::HashMap;
use ir_core::types::{FunctionType, Substitution};
use ir_core::{FunctionId, Name, SilType, Type, View, nearest_name};

use crate::{Concrete, Error, LocalType, Result};

/// The generic arguments of one body.
pub struct Specialization {
    bindings: Substitution,
    substituted: RefCell<HashMap<Type, Type>>,
}

impl Specialization {
    /// `view` with the generic arguments `args`.
    pub fn new(concrete: &Concrete<'_>, view: View<'_>, args: &[Type]) -> Self {
        let bindings = concrete.bindings(view.env().generics, args);
        Self { bindings, substituted: RefCell::default() }
    }

    /// The concrete type that the lowered type `ty` of the body stands for.
    pub fn lowered(&self, concrete: &mut Concrete<'_>, ty: Type, locals: &[LocalType]) -> Type {
        let substitute = || concrete.types.substitute(SilType::object(ty), &self.bindings).ty();
        let ty = *self.substituted.borrow_mut().entry(ty).or_insert_with(substitute);
        concrete.resolve(ty, locals)
    }

    /// The concrete type that the formal type `ty` of the body stands for.
    pub fn formal(&self, concrete: &mut Concrete<'_>, ty: Type, locals: &[LocalType]) -> Type {
        concrete.resolve(concrete.types.substitute_formal(ty, &self.bindings), locals)
    }
}

impl Concrete<'_> {
    /// The function that a user has asked for, with or without its `@`.
    pub fn entry(&self, name: &str) -> Result<FunctionId> {
        let (module, name) = (self.module, name.strip_prefix('@').unwrap_or(name));
        module.function_named(name).ok_or_else(|| {
            let known = module.bodies().map(|(_, view)| &module.cx[view.name()]);
            let hint = nearest_name(name, known).map(|near| format!("; did you mean @{near}?"));
            Error::MissingFunction(format!(
                "there is no function @{name}{}",
                hint.unwrap_or_default()
            ))
        })
    }

    /// The function that an instruction names.
    pub fn function(&self, name: Name) -> Result<FunctionId> {
        self.module.find_function(name).ok_or_else(|| {
            Error::MissingFunction(format!("there is no function @{}", &self.module.cx[name]))
        })
    }

    /// The function type `ty` with the generic arguments `args`, and nothing left to look up.
    pub fn function_type(&mut self, ty: Type, args: &[Type]) -> Result<FunctionType> {
        let types = self.types;
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        let signature = types.call_signature(ty, types.cx().type_list(&args)).ok_or_else(|| {
            let ty = types.display(ty);
            Error::Unsupported(format!("the generic arguments of {ty} are not known"))
        })?;
        Ok(signature.map_parts(|part| self.resolve(part, &[])))
    }

    /// How many generic arguments `function` takes.
    pub fn generic_parameter_count(&self, function: FunctionId) -> usize {
        let generics = self.module.header(function).env.generics;
        generics.map_or(0, |generics| self.module.cx[generics].params.len())
    }

    /// `bound` and the generic arguments that `function` still lacks: the last ones of a call's.
    pub fn with_arguments(&self, function: FunctionId, bound: &[Type], call: &[Type]) -> Vec<Type> {
        let missing = self.generic_parameter_count(function).saturating_sub(bound.len());
        [bound, &call[call.len().saturating_sub(missing)..]].concat()
    }
}
