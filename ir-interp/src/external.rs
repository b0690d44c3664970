//! Functions without a body: those of the host, and those that are built in.

use std::rc::Rc;

use ir_core::types::Convention;
use ir_core::{FunctionId, Implementation, Member, Type};

use crate::calls::Results;
use crate::heap::Storage;
use crate::layout::Layout;
use crate::machine::{Machine, Step, Stop, fault, trap, undefined, unsupported};
use crate::release::Task;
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

/// Takes the value of each argument, and gives the result.
pub type Native = Rc<dyn Fn(&mut Machine<'_>, &Signature, &[Words]) -> Step<Words>>;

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
    pub(crate) fn signature(&mut self, function: FunctionId, args: &[Type]) -> Step<Signature> {
        let (types, header) = (self.types, self.module.header(function));
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        let Some(ty) = types.call_signature(header.ty.ty.ty(), types.cx().type_list(&args)) else {
            return unsupported(format!("the type of @{} is not known", &types.cx()[header.name]));
        };
        let mut layout = |ty: Type| {
            let ty = self.resolve(ty, &[]);
            self.layout(ty)
        };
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
        let results = self.types.function(header.ty.ty.ty()).map_or(&[][..], |ty| &ty.results);
        let never_returns = results.iter().any(|result| self.types.is_uninhabited(result.ty));
        let action = match (self.options.hosts.get(name), runtime_function(name)) {
            (Some(host), _) => Action::Host(host.clone()),
            (_, Some(native)) => Action::Native(Rc::new(native)),
            _ if never_returns || name.starts_with("_swift_stdlib_report") => {
                let message = format!("@{name} stops the program");
                if self.signature(function, args).is_err() {
                    return trap(message);
                }
                Action::Native(Rc::new(move |m, signature, args| {
                    m.fatal_error(&message, signature, args)
                }))
            }
            _ => {
                return fault(
                    FaultKind::MissingFunction,
                    format!("@{name} is called, and has no body"),
                );
            }
        };
        Ok(External { signature: self.signature(function, args)?, action })
    }

    pub(crate) fn library_witness(&mut self, _ty: Type, _method: Member) -> Option<Word> {
        None
    }

    /// Traps with the first two texts among the arguments: what has failed, and why.
    fn fatal_error(
        &mut self,
        otherwise: &str,
        signature: &Signature,
        args: &[Words],
    ) -> Step<Words> {
        let mut texts = Vec::new();
        for ((_, layout), value) in signature.params.iter().zip(args).take(2) {
            if let (Some("StaticString"), [start, count, _]) =
                (self.library_name(layout.ty), &value[..])
            {
                texts.push(self.read_text(*start, count.bits));
            }
        }
        texts.retain(|text| !text.is_empty());
        trap(if texts.is_empty() { otherwise.to_owned() } else { texts.join(": ") })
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
        let (mut args, mut consumed) = (Vec::new(), Vec::new());
        for (convention, layout) in &signature.params {
            let value = match convention.is_indirect() {
                true if convention.is_consumed() => self.take(next(1)?[0], layout)?,
                true => self.read(next(1)?[0], layout)?,
                false => next(layout.words())?.into(),
            };
            self.check_alive(&value, FaultKind::UseAfterFree, "passed")?;
            consumed.extend(convention.is_consumed().then_some((args.len(), layout)));
            args.push(value);
        }
        let returned = signature.returned();
        let value = match &external.action {
            Action::Native(native) => native(self, signature, &args)?,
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

type RuntimeFunction = fn(&mut Machine<'_>, &Signature, &[Words]) -> Step<Words>;

/// The first word of the argument at `position`.
fn argument(args: &[Words], position: usize) -> Step<Word> {
    match args.get(position).and_then(|arg| arg.first()) {
        Some(&word) => Ok(word),
        None => undefined("the function has another type"),
    }
}

/// `word` as the result, unless the function is declared to have none.
fn result(signature: &Signature, word: Word) -> Step<Words> {
    Ok(Words::from_elem(word, signature.returned().words().min(1)))
}

/// The functions of C and of Swift's runtime that are built in.
fn runtime_function(name: &str) -> Option<RuntimeFunction> {
    Some(match name {
        "putchar" => |m, signature, args| {
            let byte = argument(args, 0)?.bits as u8;
            let failed =
                |error| fault(FaultKind::Output, format!("cannot write the output: {error}"));
            m.output.write_all(&[byte]).or_else(failed)?;
            result(signature, Word::plain(byte.into()))
        },
        "malloc" | "swift_slowAlloc" => |m, signature, args| {
            result(signature, m.allocate(argument(args, 0)?.bits, Storage::Heap)?)
        },
        "free" | "swift_slowDealloc" => |m, signature, args| {
            let pointer = argument(args, 0)?;
            m.tasks.extend((pointer.bits != 0).then_some(Task::Free(pointer)));
            result(signature, Word::ZERO)
        },
        "_swift_stdlib_has_malloc_size" => |_, signature, _| result(signature, Word::plain(1)),
        "_swift_stdlib_malloc_size" => |m, signature, args| {
            result(signature, Word::plain(m.heap.live(argument(args, 0)?)?.size.into()))
        },
        "swift_willThrowTypedImpl" | "swift_willThrow" => {
            |_, signature, _| result(signature, Word::ZERO)
        }
        _ => return None,
    })
}
