//! Calls against their signatures, and references against what they name.

use ir_core::types::{FunctionTraits, FunctionType, Parameter};
use ir_core::{Flag, Imm, InstId, Name, Opcode, SilType, Site, ValueId};

use super::{Checked, Checker};

/// The type of the value that stands for `part`.
pub(super) fn type_passed(part: &Parameter) -> SilType {
    if part.convention.is_indirect() { SilType::address(part.ty) } else { SilType::object(part.ty) }
}

impl<'a> Checker<'a, '_> {
    #[inline]
    pub(super) fn call_or_reference(&mut self, inst: InstId, opcode: Opcode) -> Checked {
        use Opcode as O;
        match opcode {
            O::Apply | O::BeginApply | O::PartialApply => self.call(inst).map(drop),
            O::SlotApply => self.slot_apply(inst),
            O::ErrorParameter => self.error_parameter(inst),
            O::FunctionRef | O::DynamicFunctionRef | O::PrevDynamicFunctionRef => {
                self.function_ref(inst)
            }
            O::GlobalAddr | O::GlobalValue | O::AllocGlobal => self.global_ref(inst),
            O::KeyPath => self
                .view
                .functions_named_by(inst)
                .try_for_each(|name| self.function_type(inst, name).map(drop)),
            O::HopToExecutor | O::GetAsyncContinuation | O::GetAsyncContinuationAddr
                if !self.is_async() =>
            {
                self.misuse(
                    "wrong-call",
                    inst,
                    "suspends a function that is not async",
                    "make the function `@async`",
                )
            }
            _ => Ok(()),
        }
    }

    fn is_async(&self) -> bool {
        self.view.own_type().is_none_or(|own| own.traits.contains(FunctionTraits::ASYNC))
    }

    /// The arguments of the entry block, against the function's type.
    pub(super) fn parameters(&mut self) -> Checked {
        let Some(own) = self.own else { return Ok(()) };
        let (entry, view) = (self.view.entry(), self.view);
        let args = view.args(entry);
        self.expect_arity(entry.into(), own, args.len(), "the function's type has")?;
        args.iter().zip(passed_parts(own, args.len())).try_for_each(|(&arg, part)| {
            self.expect_passed(arg.into(), arg, part, "the function's type has")
        })
    }

    /// Checks a call or a `partial_apply`, and gives the callee's substituted type if that is known.
    pub(super) fn call(&mut self, call: InstId) -> Checked<Option<&'a FunctionType>> {
        let view = self.view;
        let [Imm::Substitutions(substitutions), Imm::Type(written), ..] = *view.imms(call) else {
            return Ok(None);
        };
        self.expect_operand(call, 0, written.ty)?;
        let Some(declared) = self.types.function(written.ty.ty()) else {
            return self.require_kind(call, 0, "a function", |_| false).map(|()| None);
        };
        let params = declared.generics.map_or(0, |generics| view.cx()[generics].params.len());
        let given = view.cx()[substitutions].len();
        self.expect_count(call, given, params, "generic argument", || "the callee takes".into())?;
        let Some(callee) = self.types.call_signature(written.ty.ty(), substitutions) else {
            return Ok(None);
        };
        let first = if view.opcode(call) == Opcode::SlotApply { 2 } else { 1 };
        let args = view.operands(call).slice(first, usize::MAX);
        if view.opcode(call) == Opcode::PartialApply {
            let most = callee.params.len().min(args.len());
            self.expect_count(call, args.len(), most, "argument", || "the callee takes".into())?;
        } else {
            self.call_form(call, callee)?;
            self.expect_arity(call.into(), callee, args.len(), "the callee takes")?;
        }
        for (arg, part) in args.zip(passed_parts(callee, args.len())) {
            self.expect_passed(arg.into(), view.value(arg), part, "the callee takes")?;
        }
        Ok(Some(callee))
    }

    fn call_form(&mut self, call: InstId, callee: &FunctionType) -> Checked {
        let (opcode, flags) = (self.view.opcode(call), self.view.flags(call));
        let takes_error = matches!(opcode, Opcode::TryApply | Opcode::SlotApply);
        let (problem, help) = if callee.coroutine.is_some() != (opcode == Opcode::BeginApply) {
            match callee.coroutine {
                Some(_) => ("calls a coroutine", "use `begin_apply`"),
                None => ("calls a function that is not a coroutine", "use `apply`"),
            }
        } else if takes_error && callee.error.is_none() {
            ("calls a function that cannot throw", "use `apply`")
        } else if !takes_error && callee.error.is_some() && !flags.has(Flag::NoThrow) {
            ("calls a function that may throw", "use `try_apply`, or mark the call `[nothrow]`")
        } else if callee.traits.contains(FunctionTraits::ASYNC)
            && !flags.has(Flag::NoAsync)
            && !self.is_async()
        {
            (
                "calls an async function from one that is not",
                "make the caller `@async`, or mark the call `[noasync]`",
            )
        } else {
            return Ok(());
        };
        self.misuse("wrong-call", call, problem, help)
    }

    fn expect_arity(
        &mut self,
        site: Site,
        function: &FunctionType,
        actual: usize,
        wants: &str,
    ) -> Checked {
        let expected = function.params.len() + function.indirect_results().count();
        if actual != expected && actual == function.params.len() && self.has_opaque_values() {
            return Ok(());
        }
        self.expect_count(site, actual, expected, "argument", || wants.to_owned())
    }

    #[inline]
    pub(super) fn expect_passed(
        &mut self,
        site: Site,
        value: ValueId,
        part: &Parameter,
        wants: &str,
    ) -> Checked {
        let (actual, mut expected) = (self.view.ty(value), type_passed(part));
        if expected.is_address()
            && !actual.is_address()
            && !actual.is_unknown()
            && !part.convention.is_inout()
            && self.has_opaque_values()
        {
            expected = expected.to_object();
        }
        self.expect_value(site, value, expected, || wants.to_owned())
    }

    fn function_type(&mut self, inst: InstId, name: Name) -> Checked<SilType> {
        let module = self.view.module;
        match module.find_function(name) {
            Some(id) => Ok(module.header(id).ty.ty),
            None => self.undefined(inst, "function", name, "sil"),
        }
    }

    fn undefined<T>(&mut self, inst: InstId, noun: &str, name: Name, keyword: &str) -> Checked<T> {
        let name = &self.view.cx()[name];
        self.fail("undefined-symbol", inst, format!("there is no {noun} @{name}"), |report| {
            report.help(format!("declare it with `{keyword} @{name} : $…`"));
        })
    }

    fn function_ref(&mut self, inst: InstId) -> Checked {
        let [Imm::Symbol(name), Imm::Type(written)] = *self.view.imms(inst) else { return Ok(()) };
        let declared = self.function_type(inst, name)?;
        self.expect_declared(inst, name, written.ty, declared)
    }

    fn global_ref(&mut self, inst: InstId) -> Checked {
        let (view, imms) = (self.view, self.view.imms(inst));
        let Some(&Imm::Symbol(name)) = imms.first() else { return Ok(()) };
        let Some(global) = view.module.find_global(name) else {
            return self.undefined(inst, "global", name, "sil_global");
        };
        let Some(&Imm::Type(written)) = imms.get(1) else { return Ok(()) };
        let stored = view.module.global(global).ty.ty;
        let is_address = view.opcode(inst) == Opcode::GlobalAddr;
        self.expect_declared(
            inst,
            name,
            written.ty,
            if is_address { stored.to_address() } else { stored },
        )
    }

    fn expect_declared(
        &mut self,
        inst: InstId,
        name: Name,
        written: SilType,
        declared: SilType,
    ) -> Checked {
        if written == declared || self.types.may_equal_sil(written, declared) {
            return Ok(());
        }
        let (name, declared) = (&self.view.cx()[name], self.show(declared));
        let message = format!(
            "@{name} is referred to as {}, but its declaration gives {declared}",
            self.show(written)
        );
        self.fail("type-mismatch", inst, message, |report| {
            report.help(format!("write `@{name} : {declared}`"));
        })
    }
}

/// What the last `count` arguments of a call of `function` stand for.
fn passed_parts(function: &FunctionType, count: usize) -> impl Iterator<Item = &Parameter> {
    let params = &function.params;
    let results = function.indirect_results().take(count.saturating_sub(params.len()));
    results.chain(&params[params.len().saturating_sub(count)..])
}
