//! Calls and closures.

use super::{Block, FunctionBuilder, SilTypes, Value};
use crate::build::error::{Misuse, Result};
use crate::build::{Dispatched, received_ownership, type_passed};
use crate::types::{Convention, Fact, FunctionType, Parameter, Representation, TypeKind};
use crate::{Flag, FunctionId, SilType, Target, Type, TypeList, ValueId, ValueList};

/// What is called. A [`FunctionId`], a [`Value`] and a pair of an object and a method convert to it.
#[derive(Clone, Copy, Debug)]
pub enum Callee<'d> {
    /// A function of the module.
    Function(FunctionId),
    /// A closure.
    Closure(Value),
    /// A method of a class, as the class of this object overrides it.
    Method(Value, &'d Dispatched),
}

impl From<FunctionId> for Callee<'_> {
    fn from(function: FunctionId) -> Self {
        Self::Function(function)
    }
}

impl From<Value> for Callee<'_> {
    fn from(closure: Value) -> Self {
        Self::Closure(closure)
    }
}

impl<'d> From<(Value, &'d Dispatched)> for Callee<'d> {
    fn from((object, method): (Value, &'d Dispatched)) -> Self {
        Self::Method(object, method)
    }
}

/// A call whose arguments fit.
struct Call<'d> {
    callee: Callee<'d>,
    ty: SilType,
    args: ValueList,
    result: Type,
    error: Option<Type>,
}

impl FunctionBuilder<'_> {
    /// Calls a function, closure or method, and gives its result, which is `()` if it has none.
    ///
    /// What the callee throws is thrown on to the caller, and the builder goes on in a new block.
    #[track_caller]
    pub fn call<'d>(&mut self, callee: impl Into<Callee<'d>>, args: &[Value]) -> Result<Value> {
        let mut call = self.check_call(callee.into(), args)?;
        let Some(error) = call.error else {
            let callee = self.emit_callee(&mut call);
            call.args.insert(0, callee);
            let id = self.append_call(&call.args, call.ty, call.result);
            return Ok(self.appended(id, call.result));
        };
        self.check_throws(error)?;
        Ok(self.emit_try(call, error, None))
    }

    /// Calls what may throw, and gives its result, going on in a new block. An error goes to
    /// `handler`, whose one parameter has its type.
    #[track_caller]
    pub fn try_call<'d>(
        &mut self,
        callee: impl Into<Callee<'d>>,
        args: &[Value],
        handler: Block,
    ) -> Result<Value> {
        let call = self.check_call(callee.into(), args)?;
        let Some(error) = call.error else {
            return self.builder.wrong_kind("a function that throws", call.ty.ty());
        };
        let params = self.destination(handler)?;
        if params[..] != [SilType::object(error)] {
            let found: Vec<Type> = params.iter().map(|param| param.ty()).collect();
            let [expected, found] =
                [error, self.builder.tuple(&found)].map(|it| self.builder.type_name(it));
            let what = "the parameter of the handler".to_owned();
            return Misuse::WrongType { what, expected, found }.here();
        }
        Ok(self.emit_try(call, error, Some(handler)))
    }

    fn function_type(&self, ty: SilType) -> Option<&FunctionType> {
        self.types().function(ty.ty()).filter(|it| it.generics.is_none() && it.coroutine.is_none())
    }

    fn describe(&self, callee: Callee<'_>) -> String {
        let module = &self.builder.module;
        match callee {
            Callee::Function(id) => format!("`@{}`", &module.cx[module.header(id).name]),
            Callee::Closure(_) => "the closure".to_owned(),
            Callee::Method(_, method) => format!("`{}`", self.member_name(method.member)),
        }
    }

    #[track_caller]
    fn check_call<'d>(&mut self, callee: Callee<'d>, args: &[Value]) -> Result<Call<'d>> {
        let ty = match callee {
            Callee::Function(id) => self.builder.header(id)?.ty.ty,
            Callee::Closure(closure) => self.object(closure).map(|_| closure.ty)?,
            Callee::Method(object, method) => {
                self.object(object)?;
                self.builder.check_type(method.ty.ty())?;
                if !self.builder.lineage(object.ty()).contains(&method.owner) {
                    return self.builder.not_inherited(object.ty(), method);
                }
                method.ty
            }
        };
        let Some(function) = self.function_type(ty) else {
            return self
                .builder
                .wrong_kind("a function that is neither generic nor a coroutine", ty.ty());
        };
        let result = match &function.results[..] {
            [only] if !only.convention.is_indirect() => only.ty,
            _ => self.types().result_type(function.direct_results()),
        };
        let error = function.error.as_ref().map(|error| error.ty);
        let mut expected = SilTypes::new();
        function.indirect_results().for_each(|result| expected.push(type_passed(result)));
        function.params.iter().for_each(|param| expected.push(type_passed(param)));
        if matches!(callee, Callee::Method(..)) {
            expected.pop();
        }
        let args = self.all_typed(args, &expected, "argument", |this| this.describe(callee))?;
        Ok(Call { callee, ty, args, result, error })
    }

    /// The function value to call. For a method, this adds the object to the arguments.
    fn emit_callee(&mut self, call: &mut Call<'_>) -> ValueId {
        match call.callee {
            Callee::Function(id) => self.append_reference(id),
            Callee::Closure(closure) => closure.id,
            Callee::Method(object, method) => {
                let object = self.as_superclass(object, method.owner);
                call.args.push(object);
                self.emit(|cursor| cursor.class_method(object, method.member, method.ty))
            }
        }
    }

    #[track_caller]
    fn emit_try(&mut self, mut call: Call<'_>, error: Type, handler: Option<Block>) -> Value {
        let callee = self.emit_callee(&mut call);
        let result = call.result;
        let (normal, failed) = (self.successor().id, self.successor().id);
        let [result, error] = [(normal, result), (failed, error)].map(|(block, ty)| {
            let ownership =
                received_ownership(&self.editor(), &Parameter::new(Convention::Owned, ty));
            self.add_param(block, ty, ownership.into())
        });
        let Call { args, ty, .. } = call;
        self.emit(|it| it.try_apply(callee, args, TypeList::EMPTY, ty, None, None, normal, failed));
        self.block = failed;
        self.emit(|cursor| match handler {
            Some(handler) => cursor.br(Target::new(handler.id, [error.id])),
            None => cursor.throw(error.id),
        });
        self.block = normal;
        result
    }

    /// A closure of `function`, which keeps `captures` alive and passes them as the last arguments.
    ///
    /// Its type is the [`closure_type`](crate::build::ModuleBuilder::closure_type) of the signature
    /// without those. The function should borrow what is captured. To share a variable, capture a cell.
    #[track_caller]
    pub fn closure(&mut self, function: FunctionId, captures: &[Value]) -> Result<Value> {
        let ty = self.builder.header(function)?.ty.ty;
        let is_plain = |it: &&FunctionType| it.repr != Representation::C;
        let Some(thin) = self.function_type(ty).filter(is_plain).cloned() else {
            return self.builder.wrong_kind("a plain function", ty.ty());
        };
        let captured = &thin.params[thin.params.len().saturating_sub(captures.len())..];
        let expected: SilTypes = captured.iter().map(type_passed).collect();
        let whole = |this: &Self| this.describe(Callee::Function(function));
        let ids = self.all_typed(captures, &expected, "capture", whole)?;
        for (param, &capture) in captured.iter().zip(captures) {
            if capture.is_address() {
                return self.wrong_kind("a value or a cell to capture", capture);
            }
            if param.convention.is_consumed()
                && self.types().properties(param.ty).copyable == Fact::No
            {
                return self.wrong_kind(
                    "a capture that is copyable, or that the function borrows",
                    capture,
                );
            }
        }
        let callee = self.append_reference(function);
        if captures.is_empty() {
            let thick =
                FunctionType { repr: Representation::Thick(Convention::Guaranteed), ..thin };
            let thick = self.builder.module.cx.ty(TypeKind::Function(Box::new(thick)));
            return Ok(
                self.emit_value(|it| it.thin_to_thick_function(callee, SilType::object(thick)))
            );
        }
        Ok(self.emit_value(|cursor| {
            cursor.flag(Flag::CalleeGuaranteed).partial_apply(callee, ids, TypeList::EMPTY, ty)
        }))
    }
}
