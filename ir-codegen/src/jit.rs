//! Compiles a module into memory, and calls it.

use cranelift_jit::{JITBuilder, JITModule};
use hashbrown::HashMap;
use ir_core::{Diagnostic, Module};

use crate::error::Error;
use crate::hosts::{self, HostFunction, Registration};
use crate::machine::{self, Export};
use crate::options::Options;
use crate::program::{Host, Program};
use crate::routine::Routine;

/// What to compile into memory, and what the embedder provides.
#[derive(Default)]
pub struct JitOptions {
    /// The functions that can be called.
    pub entries: Vec<String>,
    /// Closures that stand in for functions without a body.
    pub hosts: Vec<(String, HostFunction)>,
    /// C functions that do, or that [`crate::Runtime`] names, by their addresses.
    pub symbols: Vec<(String, *const u8)>,
    /// How to compile.
    pub code: Options,
}

impl JitOptions {
    /// Compiles the function `name`, and what it reaches.
    pub fn entry(name: &str) -> Self {
        Self { entries: vec![name.to_owned()], ..Self::default() }
    }

    /// Lets `function` stand in for the function `name`.
    pub fn with_host(
        mut self,
        name: &str,
        function: impl FnMut(&[i64]) -> Result<i64, String> + Send + 'static,
    ) -> Self {
        self.hosts.push((name.to_owned(), Box::new(function)));
        self
    }
}

/// Why a call has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The program has trapped, with this message. What it had allocated stays allocated.
    #[error("{0}")]
    Trap(String),
    /// It has not been started, for this reason.
    #[error("{0}")]
    NotCalled(String),
}

/// What one call has done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// Its result: an integer extended to 64 bits, the bits of a float, or 0 for anything else.
    pub outcome: Result<i64, Stop>,
    /// What it has written with `putchar`.
    pub output: Vec<u8>,
}

/// Takes the address of the arguments, leaves the result there, and returns null if it could not run.
type Launcher = extern "C" fn(*mut i64) -> *mut i64;

/// A compiled module, with its globals and its heap.
pub struct Jit {
    /// Where the program traps because the back end could not compile something.
    pub warnings: Vec<Diagnostic>,
    module: Option<JITModule>,
    /// The code of each entry, and how many numbers it takes.
    entries: HashMap<String, (*const u8, usize)>,
    free_all: *const u8,
    registration: Registration,
}

impl Jit {
    /// Compiles `module`, taken as a whole program.
    pub fn compile(module: &Module, options: JitOptions) -> Result<Self, Error> {
        let JitOptions { entries, hosts, symbols, code } = options;
        let (closures, functions) = hosts.into_iter().unzip();
        let (registration, isa) = (Registration::new(functions), machine::isa(false)?);
        let names = symbols.iter().map(|symbol| symbol.0.clone()).collect();
        let host = Host::Jit { key: registration.key, closures, symbols: names };
        let mut program = Program::new(module, &code, host, isa.frontend_config());

        let (mut roots, mut counts) = (Vec::new(), Vec::new());
        for name in &entries {
            roots.push(program.root(name, |program, function| {
                counts.push(program.abi_of(&Routine::Instance(function, Vec::new()))?.params.len());
                Ok(Routine::Launch(function))
            })?);
        }
        let free_all = program.request(Routine::FreeAll);
        roots.push(free_all.map_err(|obstacle| Error::Internal(obstacle.message().to_owned()))?);
        let warnings = program.finish(&roots)?;
        for name in [&code.runtime.allocate, &code.runtime.free] {
            if !["malloc", "free"].contains(&&**name)
                && symbols.iter().all(|symbol| symbol.0 != *name)
            {
                return Err(Error::System(format!("no address is given for `{name}`")));
            }
        }

        let mut builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        builder
            .symbols(hosts::mathematics())
            .symbol(hosts::HOOK, hosts::hook as *const u8)
            .symbols(symbols);
        let mut jit = JITModule::new(builder);
        let exports: Vec<Export> =
            roots.iter().map(|&routine| Export { routine, name: None }).collect();
        let ids = machine::define(program, &exports, &mut jit)?;
        jit.finalize_definitions()?;
        let free_all = jit.get_finalized_function(ids[entries.len()]);
        let addresses = ids.into_iter().map(|id| jit.get_finalized_function(id));
        let entries = entries.into_iter().zip(counts).zip(addresses);
        let entries = entries.map(|((name, count), code)| (name, (code, count))).collect();
        Ok(Self { warnings, module: Some(jit), entries, free_all, registration })
    }

    /// Calls the entry `name` on a thread of its own, which a trap ends. `arguments` has one
    /// number for each integer or float in its parameters; `main` needs none.
    ///
    /// # Safety
    ///
    /// Generated code is as unchecked as that of any compiler. The module must have no undefined
    /// behavior for these arguments, which `ir_interp` can test, and must fit its stack. Each
    /// address in [`JitOptions::symbols`] must be a C function of the type that is declared for it.
    #[allow(unsafe_code)]
    pub unsafe fn call(&mut self, name: &str, arguments: &[i64]) -> Call {
        let not_called = |why| Call { outcome: Err(Stop::NotCalled(why)), output: Vec::new() };
        let Some(&(code, count)) = self.entries.get(name) else {
            return not_called(format!("@{name} is not among the entries"));
        };
        if arguments.len() != count && !(name == "main" && arguments.is_empty()) {
            return not_called(format!(
                "@{name} takes {count} numbers, and is given {}",
                arguments.len()
            ));
        }
        let mut words = arguments.to_vec();
        words.resize(count.max(1), 0);
        // SAFETY: `code` is a finalized `Routine::Launch`, which has this type and uses no more
        // words than these. The caller vouches for what it runs.
        let launch = unsafe { std::mem::transmute::<*const u8, Launcher>(code) };
        if launch(words.as_mut_ptr()).is_null() {
            return not_called("no thread could be started".to_owned());
        }
        let progress = self.registration.take_progress();
        let trap = || Stop::Trap(String::from_utf8_lossy(&progress.message).into_owned());
        let outcome = if progress.has_trapped { Err(trap()) } else { Ok(words[0]) };
        Call { outcome, output: progress.output }
    }
}

impl Drop for Jit {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: `free_all` is a finalized `Routine::FreeAll`, which has this type and ignores its
        // argument. No call is under way, and no address of code or data has left this value.
        unsafe {
            std::mem::transmute::<*const u8, Launcher>(self.free_all)(std::ptr::null_mut());
            self.module.take().into_iter().for_each(|module| module.free_memory());
        }
    }
}
