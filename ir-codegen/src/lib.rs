//! Compiles a whole SIL program to machine code with Cranelift: to an executable, to an object
//! file, or into memory.
//!
//! Only what the entry reaches is compiled, once for each list of generic arguments. The runtime
//! is generated along with it, and needs only the few C functions that [`Runtime`] names.
//!
//! ```
//! use ir_codegen::{Jit, JitOptions};
//!
//! let text = "
//! sil @twice : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//! sil @quadruple : $@convention(thin) (Builtin.Int64) -> Builtin.Int64 {
//! bb0(%0 : $Builtin.Int64):
//!   %1 = function_ref @twice : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//!   %2 = apply %1(%0) : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//!   %3 = apply %1(%2) : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
//!   return %3 : $Builtin.Int64
//! }";
//! let source = ir_core::Source::new("quadruple.sil", text.to_owned());
//! let module = ir_text::read(source, &Default::default()).into_result().unwrap();
//!
//! let options = JitOptions::entry("quadruple").with_host("twice", |args| Ok(2 * args[0]));
//! let mut jit = Jit::compile(&module, options).unwrap();
//! // SAFETY: the module touches no memory.
//! let call = unsafe { jit.call("quadruple", &[10]) };
//! assert_eq!(call.outcome, Ok(40));
//! ```

mod abi;
mod census;
mod emit;
mod error;
mod hosts;
mod jit;
mod machine;
mod object;
mod options;
mod program;
mod repr;
mod routine;
mod runtime;
mod translate;
mod tune;

pub use error::Error;
pub use hosts::HostFunction;
pub use jit::{Call, Jit, JitOptions, Stop};
pub use object::{Object, ObjectOptions};
pub use options::{Options, Runtime};
