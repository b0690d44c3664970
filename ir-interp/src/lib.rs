//! Runs SIL, with or without ownership, and checks every use of the heap.
//!
//! It judges the verifier and the optimizer, so it shares none of their reasoning: it depends
//! on `ir-core` and `ir-concrete` alone, and asks them nothing about ownership or memory effects.
//!
//! ```
//! use ir_interp::{RunOptions, Value, run};
//!
//! let text = "
//! sil @twice : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//! sil @answer : $@convention(thin) () -> Builtin.Int64 {
//! bb0:
//!   %0 = function_ref @twice : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//!   %1 = integer_literal $Builtin.Int64, 21
//!   %2 = apply %0(%1) : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//!   return %2 : $Builtin.Int64
//! }";
//! let source = ir_core::Source::new("answer.sil", text.to_owned());
//! let module = ir_text::read(source, &Default::default()).into_result().unwrap();
//!
//! let options = RunOptions::entry("answer").with_host("twice", |call| {
//!     Ok(Value::Int(2 * call.arguments[0].as_int().ok_or("not a number")?))
//! });
//! assert_eq!(run(&module, &options).outcome.unwrap(), Value::Int(42));
//! ```

mod calls;
mod casts;
mod closures;
mod entry;
mod execution;
mod external;
mod globals;
mod heap;
mod layout;
mod leaks;
mod library;
mod machine;
mod memory;
mod observe;
mod options;
mod release;
mod report;
mod translate;
mod value;
mod watch;
mod word;

use std::io::Write;

pub use execution::{Execution, Fault, FaultKind, Stats};
use hashbrown::HashMap;
use ir_core::{Function, FunctionId, Module};
pub use observe::{Moment, Observer, Region};
pub use options::{HostCall, HostFunction, Limits, RunOptions};
pub use value::Value;
pub use watch::{Divergence, Watch};

/// Runs `module`, and gathers what it prints in [`Execution::output`].
pub fn run(module: &Module, options: &RunOptions) -> Execution {
    run_with(module, options, None, HashMap::new())
}

/// Like [`run`], and calls `observer` before each instruction.
pub fn run_observed(module: &Module, options: &RunOptions, observer: Observer<'_>) -> Execution {
    run_with(module, options, Some(observer), HashMap::new())
}

/// Like [`run`], with an observer, and with bodies in place of those in the module.
fn run_with(
    module: &Module,
    options: &RunOptions,
    observer: Option<Observer<'_>>,
    earlier_bodies: HashMap<FunctionId, &Function>,
) -> Execution {
    let mut output = Vec::new();
    let mut machine = machine::Machine::new(module, options, &mut output);
    machine.observer = observer.map(|observer| observer as _);
    machine.earlier_bodies = earlier_bodies;
    let execution = machine.execute();
    Execution { output, ..execution }
}

/// Runs `module`, and writes what it prints to `output` as it goes.
pub fn run_to(module: &Module, options: &RunOptions, output: &mut dyn Write) -> Execution {
    machine::Machine::new(module, options, output).execute()
}
