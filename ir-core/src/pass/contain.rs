//! Turns a panic in a pass or check into an error that names it.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// A pass or check has panicked: a fault of its own, not of the input.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{pass}` failed{}: {message}", function.as_ref().map_or(String::new(), |name| format!(" on @{name}")))]
pub struct Crash {
    /// The pass or check.
    pub pass: &'static str,
    /// The function that it was working on.
    pub function: Option<String>,
    /// The message of the panic.
    pub message: String,
}

/// Runs `work` inside a tracing span for `pass` and `function`.
pub(super) fn contain<T>(
    pass: &'static str,
    function: Option<&str>,
    work: impl FnOnce() -> T,
) -> Result<T, Crash> {
    let _span = tracing::info_span!("pass", pass, function).entered();
    // After a panic the function may be half edited; the manager stops and reports it.
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Crash {
            pass,
            function: function.map(str::to_owned),
            message: message.unwrap_or("it panicked").to_owned(),
        }
    })
}
