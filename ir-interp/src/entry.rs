//! Calls the entry function, and sums up the run.

use crate::calls::Results;
use crate::heap::Storage;
use crate::machine::{Machine, RETURN_TO_HOST, Reg, Step, fault, unsupported};
use crate::word::{self, Words};
use crate::{Execution, FaultKind, Value};

/// Each call from the host takes some of its stack.
const MAX_HOST_CALLS: usize = 200;

impl Machine<'_> {
    pub(crate) fn execute(mut self) -> Execution {
        let outcome = self.call_entry().map_err(|stop| self.describe(*stop));
        let leaks = if outcome.is_ok() { self.leaks() } else { Vec::new() };
        Execution { outcome, output: Vec::new(), leaks, stats: self.stats }
    }

    fn call_entry(&mut self) -> Step<Value> {
        let (module, options) = (self.module, self.options);
        let name = options.entry.strip_prefix('@').unwrap_or(&options.entry);
        let function = self.concrete.entry(name)?;
        if self.concrete.generic_parameter_count(function) > 0 {
            return unsupported(format!("@{name} is generic, and so cannot be the entry"));
        }
        let signature = self.signature(module.header(function).ty.ty.ty(), &[])?;
        let is_main = name == "main" && options.arguments.is_empty();
        let (wanted, given) = (signature.params.len(), options.arguments.len());
        if wanted != given && !is_main {
            return unsupported(format!("@{name} takes {wanted} arguments, and is given {given}"));
        }
        let mut arguments = Words::new();
        for layout in signature.indirect_results.iter().chain(&signature.indirect_error) {
            arguments.push(self.allocate(layout.size, Storage::Stack)?);
        }
        for (position, (convention, layout)) in signature.params.iter().enumerate() {
            let value = match options.arguments.get(position) {
                Some(value) => self.encode(value, layout)?,
                None => word::zeros(layout.size),
            };
            match convention.is_indirect() {
                true => arguments.push(self.spill(&value, layout.size)?),
                false => arguments.extend(value),
            }
        }
        let code = self.callable(function, &[]);
        let error = signature.direct_error.as_ref().map_or(0, |layout| layout.words());
        let normal = signature.result.words();
        let direct = self.call_from_host(normal.max(error), |m, _| {
            let [normal, error] = [normal, error].map(|len| Some(Reg { at: 0, len: len as u32 }));
            m.call_with(code, &arguments, Results { normal, error })
        })?;
        let mut results = Vec::new();
        for (layout, &address) in signature.indirect_results.iter().zip(&arguments) {
            results.push((self.take(address, layout)?, layout));
        }
        if results.is_empty() || signature.result.size > 0 {
            results.push((direct[..normal].into(), &signature.result));
        }
        let mut values: Vec<Value> = Vec::new();
        for (words, layout) in results {
            self.heap.check_alive(&words, FaultKind::UseAfterFree, "returned")?;
            values.push(self.decode(&words, layout));
            self.call_from_host(0, |m, _| {
                m.schedule_destroy(&words, layout)?;
                m.run_tasks()
            })?;
        }
        Ok(if values.len() == 1 { values.remove(0) } else { Value::Aggregate(values) })
    }

    /// Runs the call that `start` begins to its end, and gives the `words` of its result.
    pub(crate) fn call_from_host(
        &mut self,
        words: usize,
        start: impl FnOnce(&mut Self, Results) -> Step,
    ) -> Step<Words> {
        if self.host_calls == MAX_HOST_CALLS {
            let message = "static initializers or built-in functions are nested too deeply";
            return fault(FaultKind::TooDeep, message);
        }
        self.host_calls += 1;
        let outer = (self.pc, self.base, self.top);
        self.make_room(words)?;
        (self.pc, self.base, self.top) = (RETURN_TO_HOST, self.top, self.top + words);
        let result = Reg { at: 0, len: words as u32 };
        start(self, Results::to(result))?;
        self.run_until_return()?;
        let value = self.words(result).into();
        (self.pc, self.base, self.top) = outer;
        self.host_calls -= 1;
        Ok(value)
    }
}
