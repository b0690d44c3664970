//! The embedder's side of a JIT: what generated code asks of it while it runs.
//!
//! Only numbers cross, so nothing here has to trust a pointer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;

/// A function of the embedder's, which stands in for one without a body.
///
/// It gets integers extended to 64 bits, and the bits of floats. An error is the message of a trap.
pub type HostFunction = Box<dyn FnMut(&[i64]) -> Result<i64, String> + Send>;

/// The name under which generated code calls [`hook`].
pub const HOOK: &str = "ossa.hook";

/// What generated code asks for. Each comes with one number.
#[derive(Clone, Copy)]
pub enum Request {
    Output,
    /// Adds a byte to the message of a trap.
    Report,
    Trap,
    /// Adds an argument for the next `Call`.
    Argument,
    /// Calls the host function at a position.
    Call,
    HasFailed,
}

/// What one call of generated code has done so far.
#[derive(Default)]
pub struct Progress {
    pub output: Vec<u8>,
    pub message: Vec<u8>,
    pub has_trapped: bool,
    arguments: Vec<i64>,
}

struct State {
    functions: Vec<HostFunction>,
    progress: Progress,
}

static STATES: LazyLock<Mutex<HashMap<u64, Arc<Mutex<State>>>>> = LazyLock::new(Mutex::default);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The entry of one JIT among those that [`hook`] serves.
pub struct Registration {
    pub key: u64,
    state: Arc<Mutex<State>>,
}

impl Registration {
    pub fn new(functions: Vec<HostFunction>) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
        let state = Arc::new(Mutex::new(State { functions, progress: Progress::default() }));
        lock(&STATES).insert(key, state.clone());
        Self { key, state }
    }

    pub fn take_progress(&self) -> Progress {
        std::mem::take(&mut lock(&self.state).progress)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&STATES).remove(&self.key);
    }
}

pub extern "C" fn hook(key: u64, request: usize, number: i64) -> i64 {
    use Request::*;
    let Some(state) = lock(&STATES).get(&key).cloned() else { return 0 };
    let State { functions, progress } = &mut *lock(&state);
    match [Output, Report, Trap, Argument, Call, HasFailed][request] {
        Output => progress.output.push(number as u8),
        Report => progress.message.push(number as u8),
        Trap => progress.has_trapped = true,
        Argument => progress.arguments.push(number),
        HasFailed => return progress.has_trapped.into(),
        Call => {
            let arguments = std::mem::take(&mut progress.arguments);
            let outcome = catch_unwind(AssertUnwindSafe(|| functions[number as usize](&arguments)));
            match outcome.unwrap_or_else(|_| Err("a host function has panicked".to_owned())) {
                Ok(result) => return result,
                Err(message) => (progress.message, progress.has_trapped) = (message.into(), true),
            }
        }
    }
    0
}

/// The functions of C's mathematics library that generated code may call. The embedder's program
/// need not be linked with that.
pub fn mathematics() -> Vec<(&'static str, *const u8)> {
    macro_rules! functions {
        ($($name:ident($($arg:ident),+) = $body:expr;)*) => {{
            $(extern "C" fn $name($($arg: f64),+) -> f64 { $body })*
            vec![$((stringify!($name), $name as *const u8)),*]
        }};
    }
    functions! {
        sin(x) = x.sin();
        cos(x) = x.cos();
        exp(x) = x.exp();
        exp2(x) = x.exp2();
        log(x) = x.ln();
        log2(x) = x.log2();
        log10(x) = x.log10();
        round(x) = x.round();
        fmod(x, y) = x % y;
    }
}
