//! What the embedder chooses about the generated code and its runtime.

/// How to compile.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether counts and lazy initializers are safe for several threads. This also takes every
    /// object straight from [`Runtime::allocate`], since the free lists belong to no thread.
    pub atomic: bool,
    /// Whether small objects come from free lists in front of [`Runtime::allocate`].
    pub free_lists: bool,
    /// Whether objects are counted, so that it is a trap if the entry leaves some behind that no
    /// global keeps alive.
    pub check_leaks: bool,
    /// The bytes of stack that the entry runs on. Only those that it uses take memory.
    pub stack: u64,
    /// The C functions under the runtime.
    pub runtime: Runtime,
}

/// The names of the C functions under the runtime.
///
/// A JIT gathers output and traps itself, and uses only `allocate` and `free`.
#[derive(Clone, Debug)]
pub struct Runtime {
    /// `void *(size_t)`: memory that is aligned to 8 bytes, or null.
    pub allocate: String,
    /// `void (void *)`.
    pub free: String,
    /// `int (int)`: what the program's `putchar` is. `None` writes to C's standard output.
    pub put_byte: Option<String>,
    /// `void (const char *, size_t)`: takes one piece of the message of a trap. `None` writes it
    /// to standard error.
    pub report: Option<String>,
    /// `void (void)`: ends a trap, and must not return. `None` exits with status 1.
    pub stop: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            atomic: false,
            free_lists: true,
            check_leaks: false,
            stack: 1 << 30,
            runtime: Runtime::default(),
        }
    }
}

impl Default for Runtime {
    fn default() -> Self {
        let (allocate, free) = ("malloc".to_owned(), "free".to_owned());
        Self { allocate, free, put_byte: None, report: None, stop: None }
    }
}
