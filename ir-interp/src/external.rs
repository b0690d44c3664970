//! Functions without a body: those of the host, and those that are built in.

use std::rc::Rc;

use ir_concrete::library::Function;
use ir_core::types::Convention;
use ir_core::{FunctionId, Implementation, Type};

use crate::calls::Results;
use crate::layout::Layout;
use crate::library;
use crate::machine::{Machine, Step, Stop, fault, trap, undefined, unsupported};
use crate::word::{Word, Words};
use crate::{FaultKind, HostCall, HostFunction, Value};

/// The layouts of what a function takes and gives.
pub struct Signature {
    pub indirect_results: Vec<Rc<Layout>>,
    pub indirect_error: Option<Rc<Layout>>,
    pub params: Vec<(Convention, Rc<Layout>)>,
    pub result: Rc<Layout>,
    pub direct_error: Option<Rc<Layout>>,
}

/// What stands in for a function without a body.
pub struct External {
    pub signature: Signature,
    pub action: Action,
}

/// One call of a built-in function.
pub struct NativeCall<'a> {
    pub signature: &'a Signature,
    /// The value of each argument. Those that are consumed are destroyed after the call.
    pub values: &'a [Words],
    /// The address of each argument that is passed by one.
    pub addresses: &'a [Option<Word>],
}

/// A built-in function, which gives an owned result.
pub type Native = Rc<dyn Fn(&mut Machine<'_>, &NativeCall<'_>) -> Step<Words>>;

pub enum Action {
    Host(HostFunction),
    Native(Native),
}

impl Signature {
    /// The layout of the one result, whether that is direct or not.
    pub fn returned(&self) -> &Rc<Layout> {
        self.indirect_results.first().unwrap_or(&self.result)
    }
}

impl Machine<'_> {
    /// The layouts of the function type `ty` with the generic arguments `args`.
    pub(crate) fn signature(&mut self, ty: Type, args: &[Type]) -> Step<Signature> {
        let types = self.types;
        let ty = self.concrete.function_type(ty, args)?;
        let mut layout = |ty: Type| Step::Ok(self.concrete.layout(ty)?);
        let error = ty.error.as_ref().map(|error| layout(error.ty)).transpose()?;
        let by_address = ty.error.as_ref().is_some_and(|error| error.convention.is_indirect());
        let indirect = ty.results.iter().filter(|result| result.convention.is_indirect());
        Ok(Signature {
            indirect_results: indirect.map(|result| layout(result.ty)).collect::<Step<_>>()?,
            indirect_error: error.clone().filter(|_| by_address),
            params: ty
                .params
                .iter()
                .map(|p| Ok((p.convention, layout(p.ty)?)))
                .collect::<Step<_>>()?,
            result: layout(types.result_type(ty.direct_results()))?,
            direct_error: error.filter(|_| !by_address),
        })
    }

    /// What stands in for `function`.
    pub(crate) fn external(&mut self, function: FunctionId, args: &[Type]) -> Step<External> {
        let header = self.module.header(function);
        let name = &self.module.cx[header.name];
        if matches!(header.implementation, Implementation::Unread(_)) {
            return unsupported(format!("@{name} holds an unknown instruction"));
        }
        let ty = header.ty.ty.ty();
        let action = if let Some(host) = self.options.hosts.get(name) {
            Action::Host(host.clone())
        } else if let Some(function) = Function::named(name) {
            Action::Native(library::native(function))
        } else if self.concrete.stops_program(function) {
            let message = format!("@{name} stops the program");
            if self.signature(ty, args).is_err() {
                return trap(message);
            }
            Action::Native(library::fatal_error(message))
        } else {
            return fault(
                FaultKind::MissingFunction,
                format!("@{name} is called, and has no body"),
            );
        };
        Ok(External { signature: self.signature(ty, args)?, action })
    }

    /// Calls `external` with the `count` words after the registers of the running function.
    pub(crate) fn call_external(
        &mut self,
        external: &External,
        count: usize,
        results: Results,
    ) -> Step {
        let signature = &external.signature;
        let passed = Words::from_slice(&self.registers[self.top..][..count]);
        let mut rest = &passed[..];
        let mut next = |len: usize| {
            let misfit =
                || Stop::new(FaultKind::Undefined, "the arguments do not fit the function");
            rest.split_off(..len).ok_or_else(misfit)
        };
        let addresses =
            next(signature.indirect_results.len() + signature.indirect_error.iter().len())?;
        let (mut args, mut places, mut consumed) = (Vec::new(), Vec::new(), Vec::new());
        for (convention, layout) in &signature.params {
            let place = if convention.is_indirect() { Some(next(1)?[0]) } else { None };
            let value = match place {
                Some(place) if convention.is_consumed() => self.take(place, layout)?,
                Some(place) => self.read(place, layout)?,
                None => next(layout.words())?.into(),
            };
            places.push(place);
            self.heap.check_alive(&value, FaultKind::UseAfterFree, "passed")?;
            consumed.extend(convention.is_consumed().then_some((args.len(), layout)));
            args.push(value);
        }
        let returned = signature.returned();
        let value = match &external.action {
            Action::Native(native) => {
                native(self, &NativeCall { signature, values: &args, addresses: &places })?
            }
            Action::Host(host) => {
                let typed = args.iter().zip(&signature.params);
                let arguments: Vec<Value> =
                    typed.map(|(arg, param)| self.decode(arg, &param.1)).collect();
                let result = host(HostCall { arguments: &arguments, output: self.output });
                self.encode(&result.or_else(trap)?, returned)?
            }
        };
        match (&signature.indirect_results[..], results.normal) {
            _ if value.len() != returned.words() => {
                return undefined("the function has another type");
            }
            ([_], _) => self.write(addresses[0], &value, returned.size)?,
            ([], Some(to)) if to.len as usize == value.len() => {
                self.words_mut(to).copy_from_slice(&value)
            }
            ([], None) => {}
            _ => return unsupported("a function without a body cannot give these results"),
        }
        for (position, layout) in consumed.into_iter().rev() {
            self.schedule_destroy(&args[position], layout)?;
        }
        self.run_tasks()
    }
}
