//! What to run, within which limits, and with which functions of the host.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use crate::Value;

/// How to run a module.
#[derive(Clone)]
pub struct RunOptions {
    /// The function to call, without the `@`.
    pub entry: String,
    /// Its arguments. `main` needs none.
    pub arguments: Vec<Value>,
    /// When to give up.
    pub limits: Limits,
    /// What stands in for functions without a body, by name. These hide the built-in ones.
    pub hosts: BTreeMap<String, HostFunction>,
}

/// A function that the embedder supplies. An error traps with that message.
pub type HostFunction = Arc<dyn Fn(HostCall<'_>) -> Result<Value, String> + Send + Sync>;

/// One call of a [`HostFunction`]. The interpreter destroys the arguments that it consumes.
pub struct HostCall<'a> {
    /// The arguments; those passed by address have been read.
    pub arguments: &'a [Value],
    /// Where the program prints.
    pub output: &'a mut dyn Write,
}

/// What a run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How many instructions it may execute.
    pub fuel: u64,
    /// How many calls may be under way at once.
    pub depth: usize,
    /// How many bytes the interpreter may hold for the program's memory, registers and code.
    pub heap: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: u64::MAX, depth: 5_000_000, heap: 1 << 30 }
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self::entry("main")
    }
}

impl RunOptions {
    /// Calls `entry` without arguments, within the default limits.
    pub fn entry(entry: impl Into<String>) -> Self {
        Self {
            entry: entry.into(),
            arguments: Vec::new(),
            limits: Limits::default(),
            hosts: BTreeMap::new(),
        }
    }

    /// The same, stopping after `fuel` instructions.
    #[must_use]
    pub fn with_fuel(self, fuel: u64) -> Self {
        Self { limits: Limits { fuel, ..self.limits }, ..self }
    }

    /// The same, with `function` standing in for the bodiless function `name`.
    #[must_use]
    pub fn with_host(
        mut self,
        name: impl Into<String>,
        function: impl Fn(HostCall<'_>) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        self.hosts.insert(name.into(), Arc::new(function));
        self
    }
}
